"""Models of each released format, made from the project's own corpora. Never make these files again."""

import json
import shutil
from pathlib import Path

import pytest
from support import facts

from textnb import Classifier
from textnb.classifier.settings import Settings
from textnb.document import Document
from textnb.mail import MailFilter
from textnb.sources.mail import parse_message
from textnb.tables import TAN, BayesianNetwork, NaiveBayes

FOLDER = Path(__file__).with_name("format-1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))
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


@pytest.mark.parametrize("name", OPENERS)
def test_a_stored_model_gives_the_same_scores(name):
    model = OPENERS[name].load(FOLDER / f"{name}.model")
    for case in EXPECTED[name]:
        prediction = model.classify(given(name, case["input"]))
        assert (prediction.label, prediction.taught) == (case["label"], case["taught"])
        assert prediction.known == pytest.approx(case["known"])
        assert prediction.probabilities == pytest.approx(case["probabilities"], rel=1e-9, abs=1e-300)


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


@pytest.mark.parametrize("case", EXPECTED["keys"], ids=lambda case: case["kind"])
def test_features_keep_their_keys(case):
    mail = case["kind"] == "mail"
    document = parse_message(case["input"].encode()) if mail else Document(case["input"])
    batch = Settings(mail=mail).featurizer().batch([document])
    assert " ".join(f"{key >> 16:012x}" for key in batch.keys.tolist()) == case["keys"]
    assert batch.identities().tolist() == [case["identity"]]
