import json
from functools import partial
from pathlib import Path

import pytest
from support import facts, run

from textnb import Classifier

ROWS = "smoke,cough\n" + "yes,>=2\n" * 30 + "yes,<2\n" * 10 + "no,<2\n" * 60

net = partial(run, "net")
queried = partial(facts, "net", "query")


@pytest.fixture(autouse=True)
def _with_a_network(here):
    Path("t.csv").write_text(ROWS)
    net("fit", "t.csv", "--alpha", "0", "-o", "n.bif")


def test_query_and_joint():
    assert queried("n.bif", "smoke", "--given", "cough=<2") == pytest.approx({"yes": 1 / 7, "no": 6 / 7})
    assert net("query", "n.bif", "smoke", "--given", "cough=>=2").stdout.split()[2:] == [
        "no",
        "0",
        "yes",
        "1",
    ]
    assert net("joint", "n.bif", "smoke=yes", "cough=<2").stdout == "0.1\n"


def test_edges_are_learned_or_given():
    assert '"smoke" -> "cough"' in net("dot", "n.bif").stdout
    net("fit", "t.csv", "--edge", "cough", "smoke", "-o", "n.dot")
    assert '"cough" -> "smoke"' in Path("n.dot").read_text()


def test_network_goes_through_a_pipe_or_a_model_file():
    expected = pytest.approx({"yes": 41 / 102, "no": 61 / 102})
    assert queried("-", "smoke", input=net("fit", "t.csv").stdout) == expected
    net("fit", "t.csv", "-o", "n.model")
    assert queried("n.model", "smoke") == expected


def test_a_model_that_has_learned_is_replaced_only_by_force():
    with Classifier.open("m") as live:
        live.learn("lunch", "ham")
    assert "--force" in net("fit", "t.csv", "-o", "m", code=1).stderr
    assert Classifier.load("m").classes_.tolist() == ["ham"]
    net("fit", "t.csv", "-o", "m", "--force")
    assert [*queried("m", "smoke")] == ["no", "yes"]


def test_classify():
    lines = net("classify", "n.bif", "cough", "t.csv", "--threshold", "0.8", "--format", "jsonl").stdout
    assert [json.loads(line)["label"] for line in lines.splitlines()] == [None] * 40 + ["<2"] * 60


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        ("query n.bif smoke --given smoke=no --given cough=>=2", 1, "impossible"),
        ("query n.bif smoke --given cough", 2, "VARIABLE=STATE"),
        ("query n.bif cough --given smoke=no --given smoke=yes", 2, "both"),
        ("query n.bif cough --given smoke=maybe", 1, "no state 'maybe'"),
        ("query n.bif fever", 1, "no variable 'fever'"),
        ("query t.csv smoke", 1, "BIF"),
        ("query absent.bif smoke", 1, "no such file"),
        ("fit t.csv --edge smoke cough --edge 2 1", 1, "cycle"),
        ("fit t.csv --edge smoke fever", 1, "no column 'fever'"),
        ("fit t.csv -o t.csv", 1, "not a textnb model"),
        ("fit t.csv -o absent/n.bif", 1, "Cannot write"),
    ],
)
def test_errors(args, code, message):
    assert message in net(*args.split(), code=code).stderr
    assert Path("t.csv").read_text() == ROWS
