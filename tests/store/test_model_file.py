import io
import pickle
import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from support import PROBES, ROOT, assert_same_model, python, starter

from textnb import Classifier, Tagger, TextnbError, store


@pytest.fixture
def saved(tmp_path):
    """A model file with both a snapshot and a journal."""
    Classifier().fit(["win cash now", "lunch meeting", "free cash"], ["spam", "ham", "spam"]).save(
        tmp_path / "m"
    )
    with Classifier.open(tmp_path / "m") as live:
        live.learn("lunch now", "ham")
    return tmp_path / "m"


def test_save_makes_exactly_the_named_file(tmp_path):
    Classifier().save(tmp_path / "我的 ?#%20.model")
    assert [path.name for path in tmp_path.iterdir()] == ["我的 ?#%20.model"]


@pytest.mark.parametrize("content", [b"x", b"my notes\n" * 100])
def test_a_file_that_is_no_model_is_neither_read_nor_replaced(tmp_path, content):
    (tmp_path / "m").write_bytes(content)
    for call in (Classifier.load, Classifier.open, Classifier().save):
        with pytest.raises(TextnbError, match="not a textnb model"):
            call(tmp_path / "m")
    assert (tmp_path / "m").read_bytes() == content


@pytest.mark.parametrize("name", ["missing", "missing/m", "."])
def test_a_missing_model_is_an_error(tmp_path, name):
    with pytest.raises(TextnbError):
        Classifier.load(tmp_path / name)
    assert not any(tmp_path.iterdir())


def test_a_newer_format_is_refused_and_left_alone(saved):
    with closing(sqlite3.connect(saved)) as db:
        db.execute("PRAGMA user_version = 99")
    before = saved.read_bytes()
    for call in (Classifier.load, Classifier.open, Classifier().save):
        with pytest.raises(TextnbError, match="Upgrade"):
            call(saved)
    assert saved.read_bytes() == before


def test_a_changed_number_of_the_format_changes_no_score(tmp_path):
    tagger = Tagger().fit(["win cash", "lunch now", "win lunch"], [["a"], ["b"], ["a", "b"]])
    tagger.save(tmp_path / "m")
    with closing(sqlite3.connect(tmp_path / "m")) as db:
        db.execute("PRAGMA user_version = 0")
    assert (Tagger.load(tmp_path / "m").predict_proba(PROBES) == tagger.predict_proba(PROBES)).all()


def test_damage_gives_an_error_or_the_same_scores(saved):
    whole, expected, chance = (
        saved.read_bytes(),
        Classifier.load(saved).predict_proba(PROBES),
        random.Random(0),
    )
    places = [*range(120), *chance.sample([n for n, byte in enumerate(whole) if byte], 500)]
    damaged = [whole[:n] + bytes([whole[n] ^ 1 << chance.randrange(8)]) + whole[n + 1 :] for n in places]
    refused = 0
    for content in [*damaged, *(whole[:n] for n in range(0, len(whole), 509))]:
        saved.write_bytes(content)
        try:
            assert (Classifier.load(saved).predict_proba(PROBES) == expected).all()
        except TextnbError as error:
            refused += 1
            assert "\n" not in str(error)  # noqa: PT017
    assert refused > 400


def test_a_full_disk_leaves_the_old_model_whole(saved):
    """A limit on the size of files stands in for the disk."""
    before = Classifier.load(saved)
    code = """
import os, resource, signal, sys, textnb
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
text = " ".join(f"w{n}" for n in range(20_000))
big, live = textnb.Classifier().fit([text], ["big"]), textnb.Classifier.open(sys.argv[1])
resource.setrlimit(resource.RLIMIT_FSIZE, (2 * os.path.getsize(sys.argv[1]),) * 2)
for call in (lambda: big.save(sys.argv[1]), lambda: live.learn(text, "big")):
    try:
        call()
    except textnb.TextnbError as error:
        print("as it was" in str(error), *live.classes_)
"""
    assert python(code, saved) == "True ham spam\n" * 2
    assert_same_model(Classifier.load(saved), before)


@pytest.mark.slow
def test_kills_lose_nothing():
    done = subprocess.run(
        [sys.executable, ROOT / "scripts" / "crash_test.py", "8"], capture_output=True, text=True, check=False
    )
    assert done.stdout.endswith(" acknowledged, 0 lost, 0 unreadable\n"), done.stderr
    assert "\n0 acknowledged" not in done.stdout


def test_a_smaller_model_gives_the_space_back(tmp_path):
    clf = Classifier().fit(*starter("spam"))
    clf.save(tmp_path / "m")
    before = (tmp_path / "m").stat().st_size
    clf.prune(5).save(tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < before / 4


def test_the_dictionary_is_part_of_the_model(tmp_path):
    clf = Classifier(user_words=["欢迎光临本店"], stop_words=["的"]).fit(
        ["欢迎光临本店", "本店的"], ["a", "b"]
    )
    clf.save(tmp_path / "m")
    assert_same_model(Classifier.load(tmp_path / "m"), clf, ["欢迎光临本店", "欢迎的本店"])


def test_a_tokenizer_function_must_be_given_again(tmp_path):
    clf = Classifier(tokenizer=list).fit(["win", "lunch"], ["a", "b"])
    clf.save(tmp_path / "m")
    with pytest.raises(TextnbError, match="tokenizer="):
        Classifier.load(tmp_path / "m")
    assert_same_model(Classifier.load(tmp_path / "m", tokenizer=list), clf)
    with Classifier.open(tmp_path / "m", tokenizer=list) as live:
        assert_same_model(live, clf)


@pytest.mark.parametrize(
    ("where", "name", "value", "named"),
    [
        ("settings", "colour", "red", "setting 'colour'"),
        ("formula", "variant", "novel", "setting 'novel'"),
        ("calibration", "skew", 1, "setting 'skew'"),
        (None, "features", 99, "feature version 99"),
        (None, "forest", {}, "part 'forest'"),
    ],
)
def test_what_a_later_release_added_is_refused_by_name(tmp_path, where, name, value, named):
    Classifier().fit(["a", "b"], ["x", "y"]).save(tmp_path / "m")
    snapshot = store.load(tmp_path / "m", "text")
    (snapshot.metadata[where] if where else snapshot.metadata)[name] = value
    store.save(tmp_path / "m", snapshot)
    with pytest.raises(TextnbError, match=f"{named}.*Upgrade"):
        Classifier.load(tmp_path / "m")


def test_a_pickle_names_only_public_classes(tmp_path):
    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    named, clf = set(), Classifier(refine=True).fit(["win", "lunch"], ["x", "y"])
    with Classifier.open(tmp_path / "m") as live:
        Watching(io.BytesIO(pickle.dumps([clf, live, clf.classify("win"), clf.explain("win")]))).load()
    assert named == {"textnb.Classifier", "textnb.Prediction", "textnb.Explanation"}
