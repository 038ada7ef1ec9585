"""One label is one label, however it is spelled and wherever it is given."""

import pytest
from support import facts, records, run

from textnb import Classifier
from textnb.core.document import Document
from textnb.core.labels import label_key
from textnb.model.lessons import plan_lesson
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel
from textnb.model.training import count, finish

WIDE, NARROW = "财经（国内）", "财经(国内)"
TEXTS = ["央行下调利率", "主队绝杀对手"]
ALIKE = [(WIDE, NARROW), (NARROW, WIDE), ("1", "1.0"), ("1.0", "1"), (1, "1.0"), ("1", 1)]


def trained(label):
    return Classifier().fit(TEXTS, [label, type(label)(7)])


@pytest.mark.parametrize(
    ("one", "other"), [("01", "1"), ("1.10", "1.1"), ("1e0", "1"), ("10", "1"), ("a", "A")]
)
def test_labels_that_only_look_alike_stay_apart(one, other):
    assert label_key(one) != label_key(other)


@pytest.mark.parametrize(("first", "second"), ALIKE)
def test_the_library_keeps_the_first_spelling(first, second):
    labels = [*trained(first).classes_]
    assert [*Classifier().fit(TEXTS, [first, second]).classes_] == [first]
    assert trained(first).learn(TEXTS[0], second) == "known"
    assert [*trained(first).partial_fit(["油价下跌"], [second]).classes_] == labels
    assert [*Classifier.merge([trained(first), trained(second)]).classes_] == labels
    assert trained(first).classify(TEXTS[1], loss={(second, "7"): 1e9}).label == first


@pytest.mark.parametrize(("first", "second"), ALIKE)
def test_the_commands_use_the_models_spelling(tmp_path, monkeypatch, first, second):
    monkeypatch.chdir(tmp_path)
    trained(first).save("textnb.model")
    (tmp_path / "test.csv").write_text(f"text,label\n{TEXTS[0]},{second}\n{TEXTS[1]},7\n", "utf-8")
    (tmp_path / "loss.csv").write_text(f"true,decided,loss\n{second},7,1e9\n", "utf-8")
    assert records("learn", second, "--text", TEXTS[0])[0]["result"] == "known"
    assert facts("evaluate", "test.csv")["accuracy"] == 1
    assert records("classify", "--text", "绝杀", "--loss", "loss.csv")[0]["label"] == first


def test_training_respells_no_label(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text(f"text,label\n利率,{WIDE}\n银行,1.0\n", "utf-8")
    (tmp_path / "b.csv").write_text(f"text,label\n油价,{NARROW}\n股市,1\n", "utf-8")
    run("train", "a.csv", "b.csv")
    assert facts("info")["documents"] == {"1.0": 2, WIDE: 2}


def test_shards_may_spell_a_label_differently():
    empty = Model.empty(Settings(refine=True))
    shards = [
        count(
            [
                Document(f"{text} {n} {label}", label=(label, "x")[k])
                for n in range(9)
                for k, text in enumerate(TEXTS)
            ],
            empty,
        )
        for label in (WIDE, NARROW)
    ]
    assert finish(shards[0] + shards[1], empty).state.sizes() == {"x": 18, WIDE: 18}


def test_a_model_that_holds_two_spellings_stays_whole(tmp_path):
    path = tmp_path / "old.model"
    trained(WIDE).save(path)
    shared = SharedModel.open(path)
    delta = plan_lesson(shared.current(), [Document("油价下跌")], ("other",))[0]._replace(labels=[NARROW])
    shared._backend.change(lambda model: (delta, None))
    shared.close()
    old = Classifier.load(path)
    assert [*old.classes_] == [*Classifier.merge([old, old]).classes_] == ["7", NARROW, WIDE]
    assert (old.learn("油价下跌", NARROW), old.learn(TEXTS[0], WIDE)) == ("known", "known")
