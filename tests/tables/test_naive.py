import math

import numpy as np
import pytest
from scipy import stats
from sklearn.naive_bayes import CategoricalNB

from textnb.errors import ArgumentError, CorpusError
from textnb.tables import NaiveBayes

X1 = [1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3]
X2 = [1, 2, 2, 1, 1, 1, 2, 2, 3, 3, 3, 2, 2, 3, 3]
Y = [-1, -1, 1, 1, -1, -1, -1, 1, 1, 1, 1, 1, 1, 1, -1]


@pytest.mark.parametrize(("alpha", "good", "bad"), [(0, 0.0523787, 6.85842e-5), (1, 0.0256310, 7.72236e-5)])
def test_first_watermelon(watermelon, melons, alpha, good, bad):
    model = NaiveBayes(alpha, ignore="编号").fit(watermelon)
    assert model.joint(melons[0]) == pytest.approx({"是": good, "否": bad}, rel=2e-6)
    assert model.classify(melons[0]).probability == pytest.approx(good / (good + bad))
    assert model.warnings == []


@pytest.mark.parametrize("categorical", [True, [0, 1], ["1", "2"], ()])
@pytest.mark.parametrize(("alpha", "joint"), [(0, {1: 1 / 45, -1: 1 / 15}), (1, {1: 5 / 153, -1: 28 / 459})])
def test_two_categorical_columns_by_hand(categorical, alpha, joint):
    model = NaiveBayes(alpha=alpha, categorical=categorical).fit(zip(X1, X2, strict=True), Y)
    assert model.joint((2, 1)) == pytest.approx(joint)
    assert model.classify((2, 1)).label == -1


def test_categories_match_scikit_learn():
    random = np.random.default_rng(0)
    rows, labels = random.integers(0, 6, (200, 4)), random.integers(0, 3, 200)
    theirs = CategoricalNB(alpha=0.5, class_prior=(np.bincount(labels) + 0.5) / 201.5).fit(rows, labels)
    ours = NaiveBayes(0.5, categorical=True).fit(rows, labels)
    assert ours.predict_proba(rows) == pytest.approx(theirs.predict_proba(rows))


def test_two_normals_are_told_apart():
    random = np.random.default_rng(0)
    train, fresh = (random.normal(np.repeat([(0, 2), (3, 6)], n, axis=0)) for n in (200, 5000))
    model = NaiveBayes().fit(train, np.repeat([0, 1], 200))
    assert (model.predict(fresh) == np.repeat([0, 1], 5000)).mean() >= 0.98


@pytest.mark.parametrize(
    ("kind", "source", "density"),
    [
        ("normal", stats.norm(5, 7), lambda x: stats.norm(x.mean(), x.std(ddof=1)).pdf),
        ("exponential", stats.expon(scale=3), lambda x: stats.expon(scale=x.mean()).pdf),
        ("poisson", stats.poisson(4), lambda x: stats.poisson(x.mean()).pmf),
        ("geometric", stats.geom(0.3), lambda x: stats.geom(1 / x.mean()).pmf),
        ("geometric", stats.geom(0.3, loc=-1), lambda x: stats.geom(1 / (x.mean() + 1), loc=-1).pmf),
        ("binomial:20", stats.binom(20, 0.2), lambda x: stats.binom(20, x.mean() / 20).pmf),
        ("binomial", stats.binom(4, 0.7), lambda x: stats.binom(4, x.mean() / 4).pmf),
    ],
)
def test_densities_match_scipy(kind, source, density):
    numbers = source.rvs(100, random_state=0)
    model = NaiveBayes(0, types={"x": kind}).fit({"x": numbers}, ["a"] * 30 + ["b"] * 70)
    expected = {"a": 0.3 * density(numbers[:30])(3), "b": 0.7 * density(numbers[30:])(3)}
    assert model.joint({"x": 3}) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("kind", ["normal", "exponential", "poisson", "geometric", "binomial"])
def test_constant_lone_and_absent_values_give_finite_probabilities(kind):
    rows = {"x": [0, 0, 0, 4, 4, 2, None], "same": [7] * 7, "empty": [None] * 7}
    model = NaiveBayes(types=dict.fromkeys(rows, kind)).fit(rows, list("aaabbcd"))
    assert model.predict([{"x": 0}]) == ["a"]
    probabilities = model.predict_proba([{"x": x, "same": 1e9, "empty": 1} for x in (0, 1, 4, 1e99)])
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities[1] == pytest.approx(model.predict_proba([{"x": 1}])[0])


@pytest.mark.parametrize(("kind", "value"), [("poisson", 1.5), ("exponential", -1), ("binomial:5", 6)])
def test_impossible_number_is_refused_in_training_and_left_out_later(kind, value):
    with pytest.raises(CorpusError, match=rf"Row 3: '{value}' in column 'x' cannot come from"):
        NaiveBayes(types={"x": kind}).fit({"x": [1, 2, value]}, list("aab"))
    model = NaiveBayes(types={"x": kind}).fit({"x": [1, 2, 4]}, list("aab"))
    assert model.classify({"x": value}).reason == "no-evidence"


@pytest.mark.parametrize("blank", [None, math.nan, "", "?", "NA", "紫色"])
def test_missing_and_unseen_values_are_left_out(melons, blank):
    whole = NaiveBayes(ignore="编号").fit(melons)
    without = NaiveBayes(ignore=["编号", "色泽", "密度"]).fit(melons)
    row = {**melons[0], "色泽": blank, "密度": blank}
    assert whole.joint(row) == pytest.approx(without.joint(row))
    assert whole.classify(row).known == 6 / 8


def test_missing_training_value_is_not_in_the_denominator():
    model = NaiveBayes().fit(["x", "x", None, "y"], list("aaab"))
    assert model.joint(["x"]) == pytest.approx({"a": 4 / 6 * 3 / 4, "b": 2 / 6 * 1 / 3})


def test_row_that_every_label_rules_out_is_a_tie():
    model = NaiveBayes(0).fit([("x", "p"), ("y", "q")], ["a", "b"])
    assert model.joint(("x", "q")) == {"a": 0, "b": 0}
    assert model.classify(("x", "q")).reason == "tie"
    assert model.classify(("x", "p")).probabilities == {"a": 1, "b": 0}


def test_explanation_names_each_factor(melons):
    factors = NaiveBayes(0, ignore="编号").fit(melons).explain({"色泽": "青绿", "密度": 0.697})
    assert factors == {
        "P(c)": pytest.approx({"是": 8 / 17, "否": 9 / 17}),
        "P(色泽=青绿 | c)": pytest.approx({"是": 3 / 8, "否": 3 / 9}),
        "P(密度=0.697 | c)": pytest.approx({"是": 1.959, "否": 1.203}, abs=5e-4),
    }


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": -1},
        {"alpha": math.nan},
        {"alpha": "1"},
        {"numeric": "poisson"},
        {"types": {"x": "cauchy"}},
        {"types": {"x": "binomial:0"}},
        {"types": ["x"]},
        {"categorical": [True, False]},
    ],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(ArgumentError):
        NaiveBayes(**options)


def test_further_rows_join_the_labels_that_one_fit_would_join(tmp_path):
    (tmp_path / "a.csv").write_text("a,label\nx,spam\ny,1\n")
    (tmp_path / "b.csv").write_text("a,label\nx,Spam\ny,1.0\n")
    model = NaiveBayes().fit(tmp_path / "a.csv").partial_fit(tmp_path / "b.csv")
    assert model.classes_.tolist() == ["1", "spam"]
    assert model.classify(["x"]).probability == pytest.approx(3 / 4)
    assert model.partial_fit([["x"]], ["Spam"]).classes_.tolist() == ["1", "Spam", "spam"]
