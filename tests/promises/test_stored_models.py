"""Models of each released format, made from the project's own corpora. Never make these files again."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from support import facts, records, run

from textnb import Classifier, TextnbError
from textnb.core.document import Document, RawDocument
from textnb.features.keys import identities_of
from textnb.features.versions import VERSIONS
from textnb.mail import MailFilter
from textnb.model.settings import Settings
from textnb.tables import TAN, BayesianNetwork, NaiveBayes

FOLDER = Path(__file__).with_name("format-1")
EXPECTED, MORE, KEYS = (
    json.loads((FOLDER / f"{name}.json").read_text("utf-8")) for name in ("expected", "more-expected", "keys")
)
OPENERS = {
    "text": Classifier,
    "textbook": Classifier,
    "refined": Classifier,
    "mail": MailFilter,
    "table": NaiveBayes,
    "tan": TAN,
}


def given(name, value):
    return value.encode() if name == "mail" else value


def assert_scores(model, cases, name=""):
    for case in cases:
        prediction = model.classify(given(name, case["input"]))
        assert (prediction.label, prediction.taught) == (case["label"], case["taught"])
        assert prediction.known == pytest.approx(case["known"])
        probabilities = {str(label): p for label, p in prediction.probabilities.items()}
        assert probabilities == pytest.approx(case["probabilities"], rel=1e-9, abs=1e-300)


def copied(name, folder):
    return Path(shutil.copy(FOLDER / name, folder))


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchone()[0]


@pytest.mark.parametrize("name", OPENERS)
def test_a_stored_model_gives_the_same_scores(name):
    assert_scores(OPENERS[name].load(FOLDER / f"{name}.model"), EXPECTED[name], name)


@pytest.mark.parametrize("name", ["pruned", "journal"])
def test_a_pruned_model_and_one_with_a_journal_give_the_same_scores_also_when_saved_again(name, tmp_path):
    model = Classifier.load(FOLDER / f"{name}.model")
    assert_scores(model, MORE[name])
    model.save(tmp_path / "again")
    assert_scores(Classifier.load(tmp_path / "again"), MORE[name])


def test_a_pruned_model_knows_what_it_can_no_longer_forget():
    model, (before, _, after, *_) = Classifier.load(FOLDER / "pruned.model"), MORE["pruned"]
    assert model.forget(after["input"])
    with pytest.raises(TextnbError, match="pruned"):
        model.forget(before["input"])


def test_info_keeps_its_fields():
    shown = facts("info", "-m", FOLDER / "journal.model")
    assert dict([*shown.items()][: len(MORE["info"])]) == MORE["info"]


def test_files_are_read_as_they_were_when_the_model_learned_them(here):
    Path("files").mkdir()
    for name, text in MORE["files"].items():
        Path("files", name).write_bytes(text.encode())
    results = records("forget", "files", "-m", copied("files.model", here))
    assert [record["result"] for record in results] == ["forgotten"] * len(MORE["files"])


@pytest.mark.parametrize("name", ["text", "mail", "journal"])
def test_a_file_keeps_its_format_as_it_learns_is_compacted_and_is_pruned(name, tmp_path):
    path = copied(f"{name}.model", tmp_path)

    def form():
        manifest = json.loads(query(path, "SELECT json FROM manifest"))
        names = [*manifest["facts"], *manifest["facts"]["settings"], *(a["name"] for a in manifest["arrays"])]
        return query(path, "PRAGMA user_version"), sorted(manifest), sorted(names)

    before = form()
    assert before[0] == 1
    run("learn", "new", "--text", "f r e e money", "-m", path)
    assert form() == before
    with OPENERS.get(name, Classifier).open(path) as model:
        model.save(path)
    assert (form(), query(path, "SELECT count(*) FROM journal")) == (before, 0)
    run("prune", "-m", path)
    assert form() == before


def test_a_stored_network_gives_the_same_posterior():
    case = EXPECTED["network"]
    network = BayesianNetwork.load(FOLDER / "network.model")
    assert network.query(case["target"], given=case["given"]) == pytest.approx(case["posterior"], rel=1e-9)


@pytest.mark.parametrize("name", ["text", "refined", "mail"])
def test_a_stored_model_still_knows_its_documents_and_words(name, tmp_path):
    path = shutil.copy(FOLDER / f"{name}.model", tmp_path)
    assert all(facts("info", "-m", path)["words"].values())
    with OPENERS[name].open(path) as model:
        for case in EXPECTED[name]:
            assert model.forget(given(name, case["input"])) == case["counted"]


@pytest.mark.parametrize("case", EXPECTED["keys"] + KEYS, ids=lambda case: case["kind"])
def test_features_keep_their_keys(case):
    mail, text = case["kind"] == "mail", case["input"]
    if isinstance(text, list):
        start, repeated, times, end = text
        text = start + repeated * times + end
    featurizer = Settings(mail=mail).featurizer(version=VERSIONS[1])
    batch = featurizer.batch([featurizer.read(RawDocument(text.encode())) if mail else Document(text)])
    assert " ".join(f"{key >> 16:012x}" for key in batch.keys.tolist()) == case["keys"]
    assert identities_of(batch).tolist() == [case["identity"]]


def test_a_sorter_remembers_what_was_rescued_undone_and_last_moved(tmp_path):
    for name, text in MORE["sorter"].items():
        for folder in ("new", "cur", "tmp"):
            (tmp_path / name.partition("/new/")[0].removesuffix("/maildirfolder") / folder).mkdir(
                parents=True, exist_ok=True
            )
        (tmp_path / name).write_bytes(text.encode())
    model = copied("sorter.model", tmp_path)
    # The memory names folders by URL, and lets go of a message some time after it was last seen.
    with closing(sqlite3.connect(shutil.copy(FOLDER / "sorter.sort", f"{model}.sort"))) as db, db:
        places = "mail.folder pinned.folder last_run.inbox last_run.folder inboxes.inbox inboxes.basis"
        for table, column in (place.split(".") for place in places.split()):
            db.execute(f"UPDATE {table} SET {column} = replace({column}, 'HOME', ?)", [tmp_path.as_uri()])
        db.execute("UPDATE mail SET since = ? WHERE since NOTNULL", [time.time()])

    assert records("mail", "sort", tmp_path / "Maildir", "-m", model) == []
    assert [r["action"] for r in records("mail", "undo", tmp_path / "Maildir", "-m", model)] == ["restored"]
    (junked,) = (tmp_path / "Maildir/.Junk/new").iterdir()
    assert junked.read_bytes().endswith(b"s4x\n")
    junked.rename(tmp_path / "Maildir/new" / junked.name)
    assert [r["action"] for r in records("mail", "sort", tmp_path / "Maildir", "-m", model)] == ["learned"]
