"""A pickle of each public class, as release 1.1 wrote it. Never make these files again."""

import dataclasses
import json
import pickle
import shutil
from pathlib import Path

import pytest
from support import python

from textnb import Classifier, Explanation, Prediction, Tagger, Tags, TextnbError
from textnb.mail import MailFilter
from textnb.tables import AODE, SPODE, TAN, NaiveBayes

FOLDER = Path(__file__).with_name("format-2") / "pickles"
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))


def unpickled(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def test_each_loads_in_a_program_that_has_imported_nothing_of_ours():
    files = [file for file in FOLDER.glob("*.pickle") if not file.stem.startswith("opened")]
    code = "import pathlib, pickle, sys\nfor name in sys.argv[1:]:\n"
    code += "    print(type(pickle.loads(pathlib.Path(name).read_bytes())).__name__)"
    assert len(python(code, *files).split()) == len(files) > 10


@pytest.mark.parametrize(
    ("name", "cls"), [("naive", NaiveBayes), ("spode", SPODE), ("tan", TAN), ("aode", AODE)]
)
def test_a_classifier_of_rows_gives_the_same_scores(name, cls):
    model, case = unpickled(name), EXPECTED[name]
    found = model.classify(case["input"])
    assert (type(model), found.label) == (cls, case["label"])
    assert found.probabilities == pytest.approx(case["probabilities"])


def test_a_network_gives_the_same_posterior():
    posterior = unpickled("network").query("label", given={"size": "m", "colour": "r"})
    assert posterior == pytest.approx(EXPECTED["network"])


def test_textbook_and_untrained_classifiers_keep_their_settings():
    assert unpickled("textbook").classify("win").probability == pytest.approx(2 / 3)
    assert unpickled("empty").learn("win cash", "spam") == "new"
    table = unpickled("untrained-table").fit([["a"], ["b"]], ["x", "y"])
    assert table.classify(["a"]).probability == pytest.approx(1.5 / 2)


@pytest.mark.parametrize(
    ("name", "cls", "text", "label"),
    [
        ("text", Classifier, "on disk", "new"),
        ("multi-label", Tagger, "on disk", ["new"]),
        ("mail", MailFilter, b"Subject: on disk\n\n", "new"),
    ],
)
def test_an_opened_model_opens_its_file(name, cls, text, label, here):
    # The pickle states the length of its path, so the current folder is spelled to be as long.
    data = (FOLDER / f"opened-{name}.pickle").read_bytes().replace(b"/tmp/home/", b"./././././")
    shutil.copy(FOLDER.parent / f"{name}.model", here)
    with pickle.loads(data) as model:
        assert type(model) is cls
        model.learn(text, label)
    assert cls.load(f"{name}.model").forget(text)


def test_results_and_errors_keep_their_classes_and_values():
    results = unpickled("results")
    assert [*map(type, results.values())] == [Prediction, Explanation, Tags, Prediction, Prediction]
    values = {name: dataclasses.asdict(result) for name, result in results.items()}
    assert json.loads(json.dumps(values)) == EXPECTED["results"]
    error = unpickled("error")
    assert (isinstance(error, TextnbError), str(error)) == (True, EXPECTED["error"])
