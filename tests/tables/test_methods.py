"""SPODE, TAN and AODE, and the laws that hold for every method."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn.metrics import mutual_info_score

from textnb.errors import ArgumentError, ArgumentTypeError, CorpusError, ModelError
from textnb.tables import AODE, SPODE, TAN, BayesianNetwork, NaiveBayes
from textnb.tables.densities import equal_cuts, supervised_cuts

every_method = pytest.mark.parametrize("method", [NaiveBayes, SPODE, TAN, AODE])
cells = st.sampled_from(["p", "q", "r", None])
numbers = st.sampled_from([None, 0.5, 1.0, 2.5, 7.0])
examples = st.lists(st.tuples(st.tuples(cells, cells, cells, numbers), st.sampled_from("abc")), min_size=2)


def random_table(size=300, width=5):
    random = np.random.default_rng(1)
    labels = random.integers(0, 3, size)
    columns = [random.integers(0, 3, size)]
    for _ in range(width - 1):
        copied = (columns[random.integers(len(columns))] + labels) % 3
        columns.append(np.where(random.random(size) < 0.6, copied, random.integers(0, 3, size)))
    return np.array(columns).T, labels


def slow_spode(rows, labels, row, parent):
    joint = {}
    for label in range(3):
        alike = rows[(labels == label) & (rows[:, parent] == row[parent])]
        factors = [((alike[:, n] == row[n]).sum() + 1) / (len(alike) + 3) for n in range(5) if n != parent]
        joint[label] = (len(alike) + 1) / (len(rows) + 3 * 3) * math.prod(factors)
    return joint


def test_spode_follows_its_formula():
    rows, labels = random_table()
    assert SPODE(parent=2).fit(rows, labels).joint(rows[0]) == pytest.approx(
        slow_spode(rows, labels, rows[0], 2)
    )


@pytest.mark.parametrize("support", [1, 100])
def test_aode_is_the_mean_of_the_supported_spodes(support):
    rows, labels = random_table()
    model = AODE(min_support=support).fit(rows, labels)
    row = rows[0]
    terms = [slow_spode(rows, labels, row, n) for n in range(5) if (rows[:, n] == row[n]).sum() >= support]
    assert (len(terms) == 5) == (support == 1)
    assert model.joint(row) == pytest.approx({c: np.mean([term[c] for term in terms]) for c in range(3)})


def test_without_a_parent_the_methods_are_naive_bayes():
    rows, labels = random_table()
    row = [None, *rows[0, 1:]]
    naive = pytest.approx(NaiveBayes().fit(rows, labels).joint(row))
    assert AODE(min_support=999).fit(rows, labels).joint(row) == naive
    assert SPODE(parent=0).fit(rows, labels).joint(row) == naive


def test_tan_takes_the_tree_of_most_conditional_information():
    rows, labels = random_table(width=7)
    weights = np.zeros((7, 7))
    for i, j, label in itertools.product(range(7), range(7), range(3)):
        own = rows[labels == label]
        weights[i, j] += (i < j) * len(own) * mutual_info_score(own[:, i], own[:, j])
    expected = {
        frozenset(str(n + 1) for n in edge) for edge in np.argwhere(minimum_spanning_tree(-weights).toarray())
    }
    assert set(map(frozenset, TAN().fit(rows, labels).parents.items())) == expected


@pytest.mark.parametrize("method", [SPODE, TAN, AODE])
def test_exclusive_or_is_learned(method):
    rows = np.random.default_rng(0).integers(0, 2, (200, 4))
    labels = rows[:, 2] ^ rows[:, 3]
    assert (method().fit(rows * 1.0, labels).predict(rows) == labels).all()


def test_super_parent_must_be_a_discrete_column(melons):
    with pytest.raises(ArgumentError, match="cannot be the super-parent"):
        SPODE(parent="好瓜").fit(melons)


@every_method
@pytest.mark.parametrize("alpha", [0, 1])
def test_joint_sums_to_one_over_all_rows(method, alpha):
    model = method(alpha).fit(*random_table(40, 3))
    assert sum(
        sum(model.joint(row).values()) for row in itertools.product(range(3), repeat=3)
    ) == pytest.approx(1)


@every_method
def test_explanation_makes_up_the_joint(method, melons):
    model = method(ignore="编号").fit(melons)
    row = {**melons[3], "根蒂": None}
    combine = sum if method is AODE else math.prod
    parts = model.explain(row).values()
    assert {label: combine(part[label] for part in parts) for label in "是否"} == pytest.approx(
        model.joint(row)
    )


@pytest.mark.parametrize(
    ("method", "options"), [(NaiveBayes, {}), (SPODE, {"parent": 1}), (TAN, {}), (AODE, {})]
)
@given(examples=examples, alpha=st.sampled_from([0, 1]), data=st.data())
def test_partial_fit_equals_fit(method, options, examples, alpha, data):
    rows, labels = zip(*examples, strict=True)
    cut = data.draw(st.integers(1, len(rows) - 1))
    whole, stepwise = (method(alpha, types={3: "normal"}, **options) for _ in range(2))
    whole.fit(rows, labels)
    stepwise.partial_fit(rows[:cut], labels[:cut]).partial_fit(rows[cut:], labels[cut:])
    assert stepwise.predict_proba(rows) == pytest.approx(whole.predict_proba(rows), abs=1e-6)


def test_partial_fit_refuses_bins_and_other_kinds_of_label(melons):
    with pytest.raises(ModelError, match="bins of '密度', '含糖率'"):
        TAN(ignore="编号").fit(melons).partial_fit(melons)
    model = NaiveBayes(ignore="编号").fit(melons)
    before = model.joint(melons[0])
    with pytest.raises(ArgumentTypeError, match="all str or all int"):
        model.partial_fit(melons, [1] * 17)
    assert model.joint(melons[0]) == before


@every_method
def test_saved_model_is_the_same_and_learns_on(method, melons, tmp_path):
    model = method(0.5, ignore=0, types={"密度": "exponential"}, numeric="normal").fit(melons[:12])
    model.save(tmp_path / "m")
    loaded = NaiveBayes.load(tmp_path / "m")
    assert type(loaded) is method
    assert (loaded.predict_proba(melons) == model.predict_proba(melons)).all()
    assert loaded.partial_fit(melons[12:]).joint(melons[0]) == model.partial_fit(melons[12:]).joint(melons[0])
    assert loaded.fit(melons).types == model.types


@every_method
def test_decision_rule(method, melons):
    model, row = method(ignore="编号").fit(melons), {"纹理": "清晰"}
    assert model.classify(row).label == "是"
    assert model.classify(row, loss={("否", "是"): 99}).label == "否"
    assert model.classify(row, threshold=0.99).reason == "low-probability"
    assert model.classify(row, min_known=0.5).reason == "unfamiliar"
    assert model.classify({}).reason == "no-evidence"
    assert model.predict([{}]).tolist() == ["否"]
    assert model.predict_proba([]).shape == (0, 2)


@every_method
def test_untrained_and_one_label(method):
    assert method().classify(["x"]).reason == "untrained"
    assert method().fit([["x", "y"]], ["a"]).classify(["x", "y"]).reason == "untrained"
    with pytest.raises(ModelError, match="Call fit"):
        method().predict([["x"]])


@every_method
def test_classify_many_refuses_at_the_call(method):
    with pytest.raises(ArgumentError, match="threshold"):
        method().fit(*random_table()).classify_many([], threshold=7)


@pytest.mark.parametrize("kind", [NaiveBayes, SPODE, TAN, AODE, BayesianNetwork])
def test_every_public_name_is_in_the_manual(kind):
    manual = (Path(__file__).parents[2] / "docs" / "tables.md").read_text(encoding="utf-8")
    assert [name for name in dir(kind()) if name[0] != "_" and f"`{name}" not in manual] == []


def test_too_many_counts_are_refused():
    ids = [f"id{n}" for n in range(5000)]
    with pytest.raises(CorpusError, match=r"'a', with 5,000 values"):
        AODE().fit({"a": ids, "b": ids}, [0, 1] * 2500)
    with pytest.raises(CorpusError, match="501 columns"):
        TAN().fit(np.zeros((2, 501)), [0, 1])


def test_bins_are_cut_where_the_label_changes_and_nowhere_else():
    numbers = np.arange(90.0)
    assert supervised_cuts(numbers, np.repeat([0, 1, 0], 30)) == [29.5, 59.5]
    assert supervised_cuts(numbers, np.arange(90) % 2) == []
    assert supervised_cuts(np.arange(9000.0), np.repeat([0, 1], 4500)) == [4499.5]
    assert equal_cuts(numbers, 3) == [29.5, 59.5]


WEKA = {
    NaiveBayes: [88.07, 82.18, 90.40, 89.61, 94.63, 91.81, 92.11, 64.44, 83.13],
    TAN: [89.91, 94.21, 93.83, 92.62, 100.00, 94.74, 92.11, 85.22, 85.87],
    AODE: [90.83, 88.89, 92.69, 92.87, 99.90, 91.23, 92.11, 88.06, 85.33],
}


@pytest.mark.parametrize("method", WEKA)
def test_accuracy_on_uci_tables_matches_weka(method, data):
    accuracies = []
    for name in ("vote", "car", "nursery", "chess", "mushroom", "soybean", "iris", "letter", "adult"):
        train, test = (data / "tables" / name / f"{split}.csv" for split in ("train", "test"))
        truth = [line.rpartition(",")[2].strip() for line in test.read_text().splitlines()[1:]]
        accuracies.append(100 * (method().fit(train).predict(test) == truth).mean())
    assert np.mean(accuracies) >= np.mean(WEKA[method]) - 0.5
