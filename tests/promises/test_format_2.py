"""What releases 1.1 and 1.2 store, made from the project's own corpora. Never make these files again."""

import dataclasses
import json
import pickle
import shutil
from pathlib import Path

import pytest
from mail.samples import LocalBox, mail
from promises.homes import unpack_home
from sorting.household import model, put, sort, text, undo
from support import ROOT, bag_of_letters, facts, records, run

from textnb import Classifier, Gate, Tagger
from textnb.core.document import Document, RawDocument
from textnb.features.keys import identities_of
from textnb.features.versions import VERSIONS
from textnb.mail import MailFilter
from textnb.model.settings import Settings
from textnb.tables import AODE, SPODE, TAN, BayesianNetwork, NaiveBayes


class Release:
    def __init__(self, folder, features, models):
        self.folder, self.features, self.models = Path(__file__).with_name(folder), VERSIONS[features], models
        self.expected, self.keys = (
            json.loads((self.folder / f"{name}.json").read_text("utf-8")) for name in ("expected", "keys")
        )


MODELS = ["text", "guessed", "pruned", "refined", "encoder", "multi-label", "mail"]
RELEASES = {
    "1.1": Release("format-2", 2, MODELS),
    "1.2": Release("release-1.2", 3, [*MODELS, "names", "intents", "repeats", "merged", "figures"]),
}
LATEST = RELEASES["1.2"]


@pytest.fixture(params=RELEASES)
def release(request):
    return RELEASES[request.param]


def given(name, value):
    return value.encode() if name == "mail" else value


def opened(name, path):
    opener = {"multi-label": Tagger, "mail": MailFilter}.get(name, Classifier)
    return opener.open(path, **({"encoder": bag_of_letters} if name == "encoder" else {}))


def assert_record(found, expected):
    for field, value in expected.items():
        if field in ("probability", "probabilities", "known"):
            assert found[field] == pytest.approx(value, rel=1e-6, abs=1e-300)
        elif field != "input":
            assert found[field] == value


def assert_scores(model, name, expected):
    for case in expected["scores"]:
        assert_record(dataclasses.asdict(model.classify(given(name, case["input"]))), case)


@pytest.mark.parametrize(("number", "name"), [(n, name) for n in RELEASES for name in RELEASES[n].models])
def test_a_stored_model_gives_the_same_scores_also_when_saved_again(number, name, tmp_path):
    folder, expected = RELEASES[number].folder, RELEASES[number].expected[name]
    with opened(name, shutil.copy(folder / f"{name}.model", tmp_path)) as model:
        assert_scores(model, name, expected)
        model.save(tmp_path / "again")
    with opened(name, tmp_path / "again") as model:
        assert_scores(model, name, expected)
        if "auto" in expected:
            found = model.classify_many([case["input"] for case in expected["scores"]], threshold="auto")
            assert [one.labels if name == "multi-label" else one.label for one in found] == expected["auto"]
        assert all(model.forget(given(name, document)) for document in expected["counted"])


def test_guesses_are_still_told_from_true_labels(release):
    assert sum(facts("info", "-m", release.folder / "guessed.model")["guessed"].values()) > 0


def test_a_model_remembers_its_columns(release, here):
    Path("t.csv").write_text(release.expected["columns"]["table"], "utf-8")
    (record,) = records("classify", "t.csv", "-m", release.folder / "columns.model")
    assert_record(record, *release.expected["columns"]["records"])


@pytest.mark.parametrize("name", ["text", "multi-label", "mail", "estimator"])
def test_a_pickle_gives_the_same_scores(release, name):
    model = pickle.loads((release.folder / "pickles" / f"{name}.pickle").read_bytes())
    assert_scores(getattr(model, "classifier_", model), name, release.expected[name])


def test_features_keep_their_keys(release):
    for case in release.keys:
        is_mail, content = case["kind"] == "mail", case["input"]
        if isinstance(content, list):
            start, repeated, times, end = content
            content = start + repeated * times + end
        featurizer = Settings(mail=is_mail).featurizer(version=release.features)
        document = (
            featurizer.read(RawDocument(content.encode()))
            if is_mail
            else Document(content, (*map(tuple, case.get("fields", ())),))
        )
        batch = featurizer.batch([document])
        assert " ".join(f"{key >> 16:012x}" for key in batch.keys.tolist()) == case["keys"], content[:80]
        assert identities_of(batch).tolist() == [case["identity"]]


def both_copies(name, cls):
    yield cls.load(LATEST.folder / f"{name}.model")
    yield pickle.loads((LATEST.folder / "pickles" / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("cls", [NaiveBayes, SPODE, TAN, AODE])
def test_a_classifier_of_rows_gives_the_same_scores(cls):
    name = cls.__name__.lower().removesuffix("bayes")
    case = LATEST.expected["tables"][name]
    for stored in both_copies(name, cls):
        assert_record(dataclasses.asdict(stored.classify(case["input"])), case)


def test_a_network_gives_the_same_posterior():
    for network in both_copies("network", BayesianNetwork):
        posterior = network.query("label", given={"size": "m", "colour": "r"})
        assert posterior == pytest.approx(LATEST.expected["network"])


def test_a_correction_in_a_labelled_table_is_told_from_the_guesses(here):
    table = (LATEST.folder / "labelled.csv").read_text("utf-8")
    Path("t.csv").write_text(table.replace(",travel,", ",holidays,", 1), "utf-8")
    run("learn", "--corpus", "t.csv", "-m", "new.model")
    assert facts("info", "-m", "new.model")["documents"] == {"holidays": 1}


def test_a_gate_keeps_its_members_cutoff_and_lessons(here, monkeypatch):
    unpack_home(LATEST.folder / "home.tar.gz", here, monkeypatch)
    with Gate.open("gate") as gate:
        for name, value in LATEST.expected["gate"]["status"].items():
            assert getattr(gate.status("-1"), name) == pytest.approx(value)
        verdict = gate.check("my new song", group="-1")
        assert verdict.probability == pytest.approx(LATEST.expected["gate"]["probability"])


@pytest.fixture
def home(release, here, monkeypatch):
    """A library and a mail account, each sorted once, moved to the current folder."""
    unpack_home(release.folder / "home.tar.gz", here, monkeypatch)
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
