import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textnb.errors import ArgumentError, ModelError
from textnb.tables import BayesianNetwork, NaiveBayes
from textnb.tables.structure import bic, hill_climb

LAWN = """network lawn { }
variable rain { type discrete [ 2 ] { yes, no }; }
variable hose { type discrete [ 2 ] { on, off }; }
variable grass { type discrete [ 2 ] { wet, dry }; }
probability ( rain ) { table 0.2, 0.8; }
probability ( hose ) { table 0.4, 0.6; }
probability ( grass | rain, hose ) {
  (yes, on) 0.9, 0.1; (no, on) 0.7, 0.3; (yes, off) 0.8, 0.2; (no, off) 0, 1;
}
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "n.bif").write_text(text, encoding="utf-8")
        return BayesianNetwork.load(tmp_path / "n.bif")

    return read


def random_network(random, size):
    variables = {}
    for name in map(str, random.permutation(size)):
        parents = [other for other in variables if random.random() < 0.5]
        states = [*"abc"[: random.integers(1, 4)]]
        shape = [len(variables[parent][0]) for parent in parents]
        variables[name] = (states, parents, random.dirichlet(np.ones(len(states)), shape))
    return variables


def worlds(variables):
    for states in itertools.product(*(states for states, _, _ in variables.values())):
        world = dict(zip(variables, states, strict=True))
        yield (
            world,
            math.prod(
                table[tuple("abc".index(world[member]) for member in (*parents, name))]
                for name, (_, parents, table) in variables.items()
            ),
        )


@given(st.integers(0, 10**6), st.integers(1, 7))
def test_elimination_equals_enumeration(seed, size):
    random = np.random.default_rng(seed)
    variables = random_network(random, size)
    network = BayesianNetwork.from_tables(variables)
    evidence = {
        name: random.choice(states) for name, (states, _, _) in variables.items() if random.random() < 0.4
    }
    fitting = [(world, p) for world, p in worlds(variables) if evidence.items() <= world.items()]
    total = sum(p for _, p in fitting)
    assert network.joint(evidence) == pytest.approx(total)
    assert network.joint(fitting[0][0]) == pytest.approx(fitting[0][1])
    for target, (states, _, _) in variables.items():
        expected = {
            state: sum(p for world, p in fitting if world[target] == state) / total for state in states
        }
        assert network.query(target, given=evidence) == pytest.approx(expected)


def test_published_networks_match_pyagrum(data):
    queries = json.loads((data / "networks" / "queries.json").read_text())
    assert len(queries) == 24
    for query in queries:
        network = BayesianNetwork.load(data / "networks" / f"{query['network']}.bif")
        assert network.query(query["target"], query["evidence"]) == pytest.approx(
            query["posterior"], abs=1e-6
        )


def test_much_evidence_does_not_underflow():
    signs = {f"s{n}": ([0, 1], "c", [[0.01, 0.99], [0.02, 0.98]][:: n % 2 or -1]) for n in range(1001)}
    network = BayesianNetwork.from_tables({"c": ("ab", [], [0.5, 0.5]), **signs})
    assert network.query("c", dict.fromkeys(signs, 0))["a"] == pytest.approx(2 / 3)


def test_factor_too_large_is_refused():
    roots = {str(n): ("abcd", [], [0.25] * 4) for n in range(20)}
    links = {f"{i}-{j}": ("xy", [i, j], np.full((16, 2), 0.5)) for i, j in itertools.combinations(roots, 2)}
    with pytest.raises(ModelError, match="too large for memory"):
        BayesianNetwork.from_tables(roots | links).query("0", dict.fromkeys(links, "x"))
    with pytest.raises(ModelError, match="too large for memory"):
        BayesianNetwork([(n, 0) for n in range(1, 30)]).fit(np.eye(30))


def test_impossible_evidence_and_unknown_names(read):
    network = read(LAWN)
    impossible = {"rain": "no", "hose": "off", "grass": "wet"}
    assert network.joint(impossible) == 0
    with pytest.raises(ModelError, match="evidence is impossible"):
        network.query("rain", impossible)
    with pytest.raises(ArgumentError, match="no variable 'snow'"):
        network.query("snow")
    with pytest.raises(ArgumentError, match=r"no state 'damp'. It has 'wet', 'dry'"):
        network.query("rain", {"grass": "damp"})


def test_any_variable_can_be_classified(read):
    network = read(LAWN)
    rain = network.classify({"grass": "wet", "hose": "?", "rain": "yes"}, "rain")
    assert (rain.label, rain.known) == ("no", 0.5)
    assert rain.probability == pytest.approx(0.8 * 0.4 * 0.7 / (0.8 * 0.4 * 0.7 + 0.2 * 0.84))
    assert network.classify({"grass": "wet"}, "rain", loss={("yes", "no"): 5}).label == "yes"
    assert network.predict([("no", "off"), ("yes", "on")], "grass").tolist() == ["dry", "wet"]


def test_names_and_states_that_are_not_text():
    network = BayesianNetwork.from_tables(
        {0: ([True, False], [], [0.2, 0.8]), 1: ([0, 1], [0], [[0.9, 0.1], [0.15, 0.85]])}
    )
    assert network.query("0", pd.Series({"1": 0})) == pytest.approx({"True": 0.6, "False": 0.4})
    assert network.classify({1: 0}, "0", loss={(False, True): 2}).label == "False"
    for target in (0, ["0"]):
        with pytest.raises(ArgumentError, match="one variable, as text"):
            network.query(target)
    with pytest.raises(ArgumentError, match="no variable '2'"):
        network.classify_many([], "2")


def test_star_structure_is_naive_bayes(melons):
    ignore, columns = ["编号", "密度", "含糖率"], ["色泽", "根蒂", "敲声", "纹理", "脐部", "触感"]
    network = BayesianNetwork([("好瓜", name) for name in columns], ignore=ignore).fit(melons)
    row = {name: melons[0][name] for name in columns}
    naive = NaiveBayes(ignore=ignore).fit(melons)
    assert network.joint({**row, "好瓜": "是"}) == pytest.approx(naive.joint(row)["是"])


def test_cycle_is_named():
    with pytest.raises(ModelError, match=r"cycle: '.' -> '.' -> '.' -> '.'"):
        BayesianNetwork({"a": "b", "b": ["c"], "c": "a"})


def test_hill_climbing_finds_a_known_structure():
    random = np.random.default_rng(0)
    a, b, apart = random.random((3, 3000)) < 0.5
    c = (a | b) ^ (random.random(3000) < 0.1)
    d = np.where(random.random(3000) < 0.2, None, c ^ (random.random(3000) < 0.1))
    table = {"a": a, "b": b, "c": c, "d": d, "apart": apart}
    assert set(BayesianNetwork().fit(table).edges) == {("a", "c"), ("b", "c"), ("c", "d")}
    assert (
        max(len(node.parents) for node in BayesianNetwork(max_parents=1).fit(table).variables.values()) == 1
    )


def test_bic_by_hand():
    rows = [np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1])]
    assert bic(rows, [2, 2], 1, [0]) == pytest.approx(math.log(2 / 3 * 2 / 3 * 1 / 3) - math.log(4) / 2 * 2)


@given(st.integers(0, 10**6))
def test_no_single_move_improves_the_learned_graph(seed):
    random = np.random.default_rng(seed)
    options, weights = zip(*worlds(random_network(random, 4)), strict=True)
    sample = np.array([[*world.values()] for world in options])[random.choice(len(options), 500, p=weights)]
    rows = [np.unique(column, return_inverse=True)[1] for column in random.permutation(sample.T)]
    sizes = [column.max() + 1 for column in rows]

    def score(edges):
        matrix = np.array([[(i, j) in edges for j in range(4)] for i in range(4)])
        if np.linalg.matrix_power(matrix, 4).any():
            return -math.inf
        return sum(bic(rows, sizes, child, [*matrix[:, child].nonzero()[0]]) for child in range(4))

    found = {(parent, child) for child, parents in enumerate(hill_climb(rows, 3)) for parent in parents}
    assert score(found) > -math.inf
    for edge in itertools.permutations(range(4), 2):
        assert max(score(found ^ {edge}), score(found - {edge} | {edge[::-1]})) <= score(found) + 1e-5


@pytest.mark.parametrize("name", ["n.bif", "n.model"])
def test_saved_network_keeps_odd_names_and_bins(tmp_path, name):
    odd = ['a "b"', "c, d", "e//f", "{g};", "back\\", "property", "好"]
    table = {'my (x) | "y"': odd * 10, "size": [n % 7 + n / 100 for n in range(70)]}
    network = BayesianNetwork([[*table]]).fit(table)
    network.save(tmp_path / name)
    loaded = BayesianNetwork.load(tmp_path / name)
    assert loaded.to_bif() == network.to_bif()
    assert set(loaded.query(next(iter(table)))) == set(odd)
    lowest = loaded.variables["size"].states[0]
    assert loaded.joint({"size": 0.3}) == loaded.joint({"size": "0,3"}) == loaded.joint({"size": lowest}) > 0
    assert '"my (x) | \\"y\\"" -> "size";' in loaded.to_dot()
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("network lawn { }", '\ufeff// a note\nnetwork "my lawn" { property "a; b" ; } /* more\n{ */'),
        ("{ yes, no };", '{ "yes" "no" }; property position = (1, 2);'),
        ("table 0.2, 0.8", "default 2e-1 .8"),
        ("(no, off) 0, 1", "default 0, 1"),
        (LAWN[LAWN.index("( grass") :], '("grass" "rain" "hose") { table .9 .8 .7 0 .1 .2 .3 1; }'),
        ("\n", "\r\n"),
    ],
)
def test_dialects_of_bif(read, old, new):
    assert read(LAWN.replace(old, new)).to_bif() == read(LAWN).to_bif()


def test_bare_states_may_hold_spaces(read):
    assert [*read(LAWN.replace("off", "turned off")).query("hose")] == ["on", "turned off"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.2, 0.8", "0.2, 0.7", "'rain' are missing, negative or do not add up"),
        ("0.2, 0.8", "-0.2, 1.2", "negative"),
        ("0.2, 0.8", "0.2", "n.bif:5: Expected 2 probabilities"),
        ("0.2, 0.8", "0.2, x", "n.bif:5: Expected numbers"),
        ("(no, off) 0, 1;", "", "'grass' given rain=no, hose=off are missing"),
        ("(no, off)", "(no, on)", "given twice"),
        ("(no, off)", "(no, of)", "n.bif:8: 'hose' has no state 'of'"),
        ("| rain", "| snow", "no variable 'snow'"),
        ("[ 2 ] { on", "[ 3 ] { on", "n.bif:3: 'hose' lists 2 states"),
        ("wet, dry", "wet, wet", "state 'wet' twice"),
        ("( rain ) { table", "( rain | grass ) { default", "cycle"),
        ("probability ( hose ) { table 0.4, 0.6; }", "", "no probability block for 'hose'"),
        ("network", "<?xml", "n.bif:1: .* BIF file"),
    ],
)
def test_faults_in_bif_are_placed(read, old, new, message):
    with pytest.raises(ModelError, match=message):
        read(LAWN.replace(old, new))


def test_bif_cut_short_anywhere_is_refused(read):
    for end in range(len(LAWN) - 1):
        with pytest.raises(ModelError):
            read(LAWN[:end])


def test_a_table_whose_axes_are_in_another_order_is_refused():
    roots = {"a": (["x", "y"], [], [0.5, 0.5]), "b": (["p", "q", "r"], [], [0.2, 0.3, 0.5])}
    table = np.random.default_rng(0).dirichlet([1, 1], (2, 3))
    for same in table, table.reshape(6, 2):
        network = BayesianNetwork.from_tables(roots | {"c": (["0", "1"], ["a", "b"], same)})
        assert network.query("c", {"a": "y", "b": "p"})["0"] == pytest.approx(table[1, 0, 0])
    with pytest.raises(ModelError, match=r"shape \[3, 2, 2\]"):
        BayesianNetwork.from_tables(roots | {"c": (["0", "1"], ["b", "a"], table)})


def test_a_variable_may_have_many_parents_of_few_states():
    rows = [[0] * 60 + [state] for state in "aab"] + [[None] + [0] * 59 + ["b"]]
    network = BayesianNetwork([(n, 60) for n in range(60)], alpha=0).fit(rows)
    assert network.query("61") == pytest.approx({"a": 2 / 3, "b": 1 / 3})
