import json
import math
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from scipy.special import ndtr
from support import (
    PROBES,
    assert_same_model,
    bag_of_letters,
    columns,
    corpora,
    distinct_corpora,
    facts,
    python,
    records,
    run,
    texts,
)

from textnb import Classifier, TextnbError
from textnb.features import encoder as encoders
from textnb.features.pretrained import bert
from textnb.model import sums

MEANINGS = [("refund", "money", "repay"), ("parcel", "order", "package"), ("volcano", "lava")]
TRAINING = (
    ["refund please", "a refund now", "refund it", "my parcel", "the parcel is late", "parcel lost"],
    [*"rrrppp"],
)


def meanings(some):
    """Synonyms share a dimension."""
    return [[*(sum(word in text for word in words) for words in MEANINGS), len(text) / 200] for text in some]


def counted(pairs):
    return Classifier(char_ngrams=True, encoder=bag_of_letters).partial_fit(*columns(pairs))


def test_vectors_know_what_counts_cannot():
    assert Classifier().fit(*TRAINING).classify("money").reason == "no-evidence"
    clf = Classifier(encoder=meanings).fit(*TRAINING)
    assert [(p.label, p.known) for p in clf.classify_many(["money", "order"])] == [("r", 0), ("p", 0)]
    assert clf.classify(" ").reason == "no-evidence"
    assert [clf.classify(text, threshold="auto").reason for text in ("lava", "repay me")] == [
        "unfamiliar",
        None,
    ]
    assert clf.learn("volcano", "v") == "new"
    assert clf.classify("lava").label == "v"


def test_an_untrained_blend_matches_hand_arithmetic():
    points = {"a": [1, 0], "b": [0, 1], "c": [0.6, 0.8]}
    clf = Classifier(encoder=lambda some: [points[text] for text in some])
    clf.learn("a", "x"), clf.learn("b", "y")
    # The squared distances are 0.8 and 0.4, in a sphere of scatter 0.5, at a weight of 8.
    assert clf.explain("c").evidence == [("(encoder)", pytest.approx(8 * (0.8 - 0.4) / 0.5, rel=1e-3))]


@given(distinct_corpora)
def test_learning_counting_and_merging_agree(pairs):
    taught = counted([])
    for text, label in reversed(pairs):
        taught.learn(text, "other"), taught.learn(text, label)
    assert_same_model(taught, counted(pairs))
    assert_same_model(Classifier.merge([counted(pairs[:2]), counted(pairs[2:])]), taught)


@given(corpora, texts)
def test_forgetting_any_spelling_undoes_learning_and_explanations_add_up(pairs, text):
    clf = Classifier(encoder=bag_of_letters).fit(*columns(pairs))
    before = pickle.loads(pickle.dumps(clf))
    clf.learn(f"{text} new", "d")
    why, (first, second, *_) = clf.explain(PROBES[-4]), clf.classify(PROBES[-4]).probabilities.values()
    assert sum(weight for _, weight in why.evidence) == pytest.approx(why.gap, abs=1e-9)
    assert math.log(first / second) == pytest.approx(why.gap, abs=1e-9)
    assert clf.forget(f"{text}  NEW")
    assert_same_model(clf, before)


def test_a_file_holds_the_vectors_and_knows_its_encoder(tmp_path, monkeypatch):
    monkeypatch.setattr(sums, "_RECENT_VECTORS", 2)
    path, memory = tmp_path / "m", Classifier(encoder=bag_of_letters)
    with Classifier.open(path, encoder=bag_of_letters) as live:
        for clf in (live, memory):
            clf.fit(*TRAINING).partial_fit(["win", "win"], ["w", "w"])
            clf.learn("lunch", "l"), clf.learn("win", "l"), clf.learn("my parcel", "r")
        assert_same_model(Classifier.load(path, encoder=bag_of_letters), memory)
    with pytest.raises(TextnbError, match="function as its encoder"):
        Classifier.load(path)
    for other in (meanings, lambda some: bag_of_letters(some)[:, ::-1]):
        with pytest.raises(TextnbError, match="not the one"):
            Classifier.load(path, encoder=other).classify("win")
        with pytest.raises(TextnbError, match="different encoders"):
            Classifier.merge([memory, Classifier(encoder=other)])
    with pytest.raises(TextnbError, match="encoder"):
        Classifier.merge([memory, Classifier()])


def test_unlabelled_texts_move_the_means_and_a_lesson_takes_its_guess_back():
    pool = ["money", "repay it", "order", "a package"]
    clf = Classifier(encoder=meanings, tune=False).fit(*TRAINING, unlabelled=pool)
    assert clf.classify("money order").known > 0
    for text in pool:
        clf.forget(text)
    assert repr(clf) == "<Classifier: 2 labels, 6 documents>"
    assert_same_model(clf, Classifier(encoder=meanings, tune=False).fit(*TRAINING), pool)


@pytest.mark.parametrize("result", [[], [[1], [2], [3]], [[math.nan]], "text", [[1, 2], [3]]])
def test_a_bad_encoder_is_a_clear_error(result):
    with pytest.raises(TextnbError, match="row for each text"):
        Classifier(encoder=lambda _: result).learn("a", "x")


def test_pairings_that_do_not_work_are_refused_by_name(here):
    for option in ("--refine", "--textbook", "--mail"):
        assert (
            f"encoder and {option[2:]}" in run("train", "starter:spam", "--semantic", option, code=2).stderr
        )
    assert (
        "encoder and cluster" in run("train", "starter:spam", "--semantic", "--cluster", "x", code=1).stderr
    )


def test_the_extra_is_named_and_is_not_imported_without_an_encoder(here, monkeypatch):
    code = "import sys, textnb; textnb.Classifier().fit([*'ab'], [1, 2]).classify('a'); print(*sys.modules)"
    assert not {"sentence_transformers", "torch", "huggingface_hub", "tokenizers"} & {*python(code).split()}
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    monkeypatch.setattr(encoders, "_loaded", {})
    assert '"semantic" extra' in run("train", "starter:intents", "--semantic", code=1).stderr


def test_the_commands_take_an_encoder(here, monkeypatch):
    monkeypatch.setitem(encoders._loaded, "toy", meanings)
    Path("t.csv").write_text("text,label\n" + "".join(map("{},{}\n".format, *TRAINING)))
    assert "blended with sentence vectors" in run("train", "t.csv", "--encoder", "toy").stdout
    assert facts("info")["settings"]["encoder"] == "toy"
    assert [
        r["label"] for r in records("classify", "--text", "money", "--text", "lava", "--threshold", "auto")
    ] == ["r", None]
    assert json.loads(run("pipe", input='{"op": "classify", "text": "order"}').stdout)["label"] == "p"
    assert facts("evaluate", "t.csv", "--folds", 3, "--encoder", "toy")["accuracy"] == 1


def test_a_command_encodes_each_text_once(here, monkeypatch):
    met = []
    monkeypatch.setitem(encoders._loaded, "toy", lambda some: met.extend(some) or meanings(some))
    Path("t.csv").write_text("text,label\n" + "".join(map("{},{}\n".format, *TRAINING)) * 2)
    run("evaluate", "t.csv", "--folds", 3, "--encoder", "toy")
    assert {*TRAINING[0]} <= {*met}
    assert len(met) == len({*met})


def test_vectors_that_were_kept_spare_a_later_run_the_work(monkeypatch):
    monkeypatch.setitem(encoders._loaded, "toy", lambda some: meanings(some))
    first = encoders.Encoder("toy", download=False)
    expected, probe = first.vectors(TRAINING[0]), meanings([encoders._PROBE])
    monkeypatch.setitem(
        encoders._loaded,
        "toy",
        lambda some: probe if some == [encoders._PROBE] else pytest.fail(f"{some} is encoded again"),
    )
    later = encoders.Encoder("toy", download=False)
    for text, vector in zip(TRAINING[0], expected, strict=True):
        later.recall(text, vector.astype("<i2").tobytes())
    assert np.array_equal(later.vectors(TRAINING[0]), expected)


def test_the_cache_is_bounded_and_drops_what_was_longest_unused(monkeypatch):
    def encode(some):
        met.extend(some)
        return np.eye(5)[["abcd".find(text) for text in some]]

    # Two vectors, each of five numbers and a count.
    monkeypatch.setattr(encoders, "_CACHE_BYTES", 24)
    monkeypatch.setitem(encoders._loaded, "toy", encode)
    encoder, met = encoders.Encoder("toy", download=False), []
    for some in ("abcc", "b", "d", "bc"):
        assert encoder.vectors([*some]).argmax(axis=1).tolist() == [*map("abcd".index, some)]
    assert met[1:] == [*"abcdc"]


def test_gelu_matches_the_normal_distribution():
    x = np.linspace(-30, 30, 10_000, dtype=np.float32).reshape(100, 100)
    assert bert.gelu(x.copy()) == pytest.approx(x * ndtr(x.astype(float)), rel=1e-6, abs=1e-6)


def test_an_encoder_may_return_a_sparse_array():
    from scipy.sparse import csr_array

    dense, sparse = (
        Classifier(encoder=encode).fit(["win cash", "lunch now"], ["spam", "ham"])
        for encode in (bag_of_letters, lambda texts: csr_array(bag_of_letters(texts)))
    )
    assert_same_model(dense, sparse)


def test_a_mistyped_encoder_is_neither_looked_for_online_nor_ignored(here, monkeypatch):
    monkeypatch.setitem(encoders._loaded, str(here / "typo"), meanings)
    Classifier(encoder="./typo").save("textnb.model")
    assert facts("info")["settings"]["encoder"] == str(here / "typo")
    assert "encoder must be" in run("train", "starter:intents", "--encoder", "", code=2).stderr
