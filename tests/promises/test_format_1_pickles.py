"""The pickles of release 1.0, which scripts/upgrade_pickle.py rewrites."""

import dataclasses
import json
import pickle
import shutil
import subprocess
import sys

import joblib
import pytest
from promises.test_stored_models import FOLDER, MORE, assert_scores
from support import ROOT, python

from textnb import Classifier

SCRIPT = ROOT / "scripts/upgrade_pickle.py"
# Starting Python takes longer than upgrading does, so one process takes them all.
UPGRADE_ALL = """
import pathlib, runpy, sys
script = runpy.run_path(sys.argv[1])
script["accept_old_pickles"]()
for old in pathlib.Path(sys.argv[2]).iterdir():
    pathlib.Path(sys.argv[3], old.stem).write_bytes(script["rewritten"](old.read_bytes()))
"""


@pytest.fixture(scope="module")
def unpickled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgraded")
    python(UPGRADE_ALL, SCRIPT, FOLDER / "pickles", folder, cwd=folder)
    return lambda name: pickle.loads((folder / name).read_bytes())


def upgrade(old, new):
    return subprocess.run([sys.executable, SCRIPT, old, new], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("name", MORE["pickles"])
def test_an_upgraded_pickle_gives_the_same_scores(name, unpickled):
    model = unpickled(name)
    assert_scores(getattr(model, "classifier_", model), MORE["pickles"][name], name)


def test_it_still_learns_and_forgets(unpickled):
    model, (trained, _, _, _, taught, *_) = unpickled("classifier"), MORE["pickles"]["classifier"]
    assert (model.learn(trained["input"], "other"), model.forget(taught["input"])) == ("moved", True)
    assert "science" not in model.classes_


def test_results_networks_and_untrained_tables_are_upgraded(unpickled):
    assert json.loads(json.dumps([*map(dataclasses.asdict, unpickled("results"))])) == MORE["results"]
    assert unpickled("network").query("label", given={"size": "s"}) == pytest.approx(MORE["pickled network"])
    table = unpickled("untrained-table").fit([["a"], ["b"]], ["x", "y"])
    assert table.classify(["a"]).probability == pytest.approx(1.5 / 2)


def test_the_pickle_of_an_opened_model_opens_its_file(here):
    shutil.copy(FOLDER / "journal.model", here)
    assert upgrade(FOLDER / "pickles/opened.pickle", "new").returncode == 0
    with pickle.loads((here / "new").read_bytes()) as model:
        assert_scores(model, MORE["journal"])
        model.learn("on disk", "new")
    assert "new" in Classifier.load("journal.model").classes_


@pytest.mark.parametrize("name", ["pipeline.joblib", "pipeline.joblib.gz"])
def test_a_pipeline_in_a_joblib_file_keeps_the_functions_of_its_program(name, here, monkeypatch):
    assert upgrade(FOLDER / name, name).stdout == f"Wrote {name}.\n"
    monkeypatch.setattr(sys.modules["__main__"], "words", str.split, raising=False)
    stored = joblib.load(name)
    assert stored["weights"].tolist() == [0, 1, 2]
    assert stored["pipeline"].get_params()["textclassifier__encoder"] is None
    # (1 + 1) / (3 + 5) against (0 + 1) / (2 + 5), as the textbook has it.
    assert stored["textbook"].classify("cash").probability == pytest.approx(7 / 11)
    assert stored["pipeline"].predict(["win now", "lunch"]).tolist() == ["spam", "ham"]


def test_what_cannot_be_upgraded_is_named_and_nothing_is_overwritten(here):
    (here / "notes").write_text("not a pickle")
    for old, new, cause in [
        ("notes", "new", "notes cannot be read as a pickle"),
        ("missing", "new", "missing: No such file"),
        (FOLDER / "pickles/classifier.pickle", "notes", "notes exists"),
    ]:
        done = upgrade(old, new)
        assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert [(path.name, path.read_text()) for path in here.iterdir()] == [("notes", "not a pickle")]


def test_importing_textnb_adds_no_import_hook():
    assert python("import sys; n = len(sys.meta_path); import textnb; print(len(sys.meta_path) - n)") == "0\n"
