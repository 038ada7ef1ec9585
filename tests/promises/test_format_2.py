"""What release 1.1 stores, made from the project's own corpora. Never make these files again."""

import dataclasses
import json
import pickle
import shutil
from pathlib import Path

import pytest
from mail.samples import LocalBox, mail
from promises.homes import unpack_home
from sorting.household import model, put, sort, text, undo
from support import ROOT, bag_of_letters, facts, records

from textnb import Classifier, Tagger
from textnb.core.document import Document, RawDocument
from textnb.features.keys import identities_of
from textnb.features.versions import VERSIONS
from textnb.mail import MailFilter
from textnb.model.settings import Settings

FOLDER = Path(__file__).with_name("format-2")
EXPECTED, KEYS = (json.loads((FOLDER / f"{name}.json").read_text("utf-8")) for name in ("expected", "keys"))
OPENERS = dict.fromkeys(["text", "guessed", "pruned", "refined", "encoder"], Classifier)
OPENERS |= {"multi-label": Tagger, "mail": MailFilter}


def given(name, value):
    return value.encode() if name == "mail" else value


def opened(name, path):
    return OPENERS[name].open(path, **({"encoder": bag_of_letters} if name == "encoder" else {}))


def assert_record(found, expected):
    for field, value in expected.items():
        if field in ("probability", "probabilities", "known"):
            assert found[field] == pytest.approx(value, rel=1e-6, abs=1e-300)
        elif field != "input":
            assert found[field] == value


def assert_scores(model, name):
    for case in EXPECTED[name]["scores"]:
        assert_record(dataclasses.asdict(model.classify(given(name, case["input"]))), case)


@pytest.mark.parametrize("name", OPENERS)
def test_a_stored_model_gives_the_same_scores_also_when_saved_again(name, tmp_path):
    with opened(name, shutil.copy(FOLDER / f"{name}.model", tmp_path)) as model:
        assert_scores(model, name)
        model.save(tmp_path / "again")
    with opened(name, tmp_path / "again") as model:
        assert_scores(model, name)
        if "auto" in EXPECTED[name]:
            found = model.classify_many(
                [case["input"] for case in EXPECTED[name]["scores"]], threshold="auto"
            )
            assert [one.labels if name == "multi-label" else one.label for one in found] == EXPECTED[name][
                "auto"
            ]
        assert all(model.forget(given(name, document)) for document in EXPECTED[name]["counted"])


def test_guesses_are_still_told_from_true_labels():
    assert sum(facts("info", "-m", FOLDER / "guessed.model")["guessed"].values()) > 0


def test_a_model_remembers_its_columns(here):
    Path("t.csv").write_text(EXPECTED["columns"]["table"], "utf-8")
    (record,) = records("classify", "t.csv", "-m", FOLDER / "columns.model")
    assert_record(record, *EXPECTED["columns"]["records"])


@pytest.mark.parametrize("name", ["text", "multi-label", "mail", "estimator"])
def test_a_pickle_gives_the_same_scores(name):
    model = pickle.loads((FOLDER / "pickles" / f"{name}.pickle").read_bytes())
    assert_scores(getattr(model, "classifier_", model), name)


@pytest.mark.parametrize("case", KEYS, ids=lambda case: case["kind"])
def test_features_keep_their_keys(case):
    is_mail, content = case["kind"] == "mail", case["input"]
    if isinstance(content, list):
        start, repeated, times, end = content
        content = start + repeated * times + end
    featurizer, fields = Settings(mail=is_mail).featurizer(version=VERSIONS[2]), case.get("fields", ())
    document = (
        featurizer.read(RawDocument(content.encode()))
        if is_mail
        else Document(content, (*map(tuple, fields),))
    )
    batch = featurizer.batch([document])
    assert " ".join(f"{key >> 16:012x}" for key in batch.keys.tolist()) == case["keys"]
    assert identities_of(batch).tolist() == [case["identity"]]


@pytest.fixture
def home(here, monkeypatch):
    """A library and a mail account, each sorted once, moved to the current folder."""
    unpack_home("home.tar.gz", here, monkeypatch)
    return here


def test_a_library_remembers_its_last_run_and_what_was_put_back(home):
    assert undo() == {"first.txt": "first.txt", "back.txt": "you have moved or deleted it"}
    assert (home / "in/first.txt").exists()
    put("in/new.txt", text("Hobbies/Sports", 60))
    done = sort()
    assert (done["new.txt"], (home / "in/back.txt").exists()) == ("Hobbies/Sports", True)
    assert facts("info", "-m", model())["documents"] == {
        "Bills": 6,
        "Hobbies/Sports": 6,
        "工作/会议": 6,
    }


def test_an_account_remembers_its_folders_its_last_run_its_earlier_mail_and_what_was_sent(home):
    box = LocalBox(home / "Maildir")
    assert [record["action"] for record in records("mail", "undo")] == ["restored"] * 2
    reply = (ROOT / "tests/mail/reply-zh-invoice.eml").read_bytes().partition(b"\n\n")[0]
    headers = [line for line in reply.splitlines(keepends=True) if line.startswith(b"In-Reply-To")]
    box.deliver("INBOX", mail("spam", 3), mail("bills", 3), b"".join(headers) + mail("spam", 4))
    done = {(record["action"], record["label"], record["rule"]) for record in records("mail", "sort")}
    assert done == {("moved", "spam", None), ("moved", "Bills", None), ("kept", "spam", "reply")}
    assert mail("spam", 1) in box.holds("INBOX")
