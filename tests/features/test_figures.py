"""Numbers and dates in fields count by their kind, in new models."""

import decimal
import random
from dataclasses import replace
from datetime import date, timedelta

import pytest
from support import columns

from textnb import Classifier
from textnb.core.document import Document
from textnb.features.figures import figure_in
from textnb.features.versions import VERSIONS
from textnb.model.settings import Settings

NEW = Settings().featurizer()


def words(value, featurizer=NEW):
    return featurizer.words(Document("", (("a", value),)))


def accuracy(rows):
    clf = Classifier().fit(*columns(rows[:300]))
    texts, labels = columns(rows[300:])
    return (clf.predict(texts) == labels).mean()


@pytest.mark.parametrize(
    "spellings",
    [
        [
            "-1234.5",
            "-1,234.50",
            "−1.234,50",
            "-1 234,50",
            "(1,234.50)",
            "1234.50-",
            "-1.2345E+03",
            "-1'234.5",
            "1,234.50 DR",
        ],
        ["1234 €", "€1,234.00", "1.234 €", "€ 1234", "+1\u00a0234,00\u00a0€"],
        ["-$5", "$-5.00", "($5)"],
        ["-12", "-12,-", "-12.–", "12.00 Dr", "12,00 S", "-0000012.00"],
        [
            "2025-03-01",
            "1.3.25",
            "1 Mar 2025",
            "March 1, 2025",
            "2025年3月1日",
            "2025-03-01T10:00:00Z",
            "20250301",
        ],
    ],
)
def test_the_spelling_makes_no_difference(spellings):
    assert len({tuple(words(spelling)) for spelling in spellings}) == 1


@pytest.mark.parametrize(
    "form", ["Rs. {}", "RM{}", "Rp {}", "{} руб.", "{} eur", "{} lei", "人民币{}", "{}원"]
)
def test_a_currency_in_letters_leaves_a_number_a_number(form):
    assert {*words("-12.50")} <= {*words(form.format("-12.50"))}


def test_what_the_words_say():
    assert {"a≈:minus", "a≈:minus10to20", "a≈:minus12point5"} <= {*words("-12,50")}
    assert {"a≈:saturday", "a≈:march"} <= {*words("2025-03-01")}
    assert not {"a≈:saturday", "a≈:friday"} & {*words("01/03/2025")}


@pytest.mark.parametrize(
    "value", ["007", "1.2.3", "192.168.1.1", "+86 138 0013 8000", "room 12", "9" * 30, "1e-999"]
)
def test_other_values_with_digits_stay_words(value):
    assert words(value) == words(value, replace(NEW, version=VERSIONS[2]))


def test_an_older_model_keeps_its_words():
    assert words("-12.50", replace(NEW, version=VERSIONS[2])) == ["a:-", "a:12", "a:.", "a:50"]


def test_one_document_has_the_keys_that_it_has_among_many():
    document = Document("shop", (("a", "-12.50"), ("b", "7"), ("c", "01/03/2025")))
    assert NEW.batch([document]).keys.tolist() == NEW.batch([document], []).keys.tolist()


def test_the_amount_alone_tells_refunds_and_small_and_large_payments_apart():
    rng = random.Random(0)
    amounts = [round(rng.choice([1, -1, -1]) * 10 ** rng.uniform(0.3, 3.5), 2) for _ in range(900)]
    rows = [
        (
            {"text": f"shop {rng.randrange(20)}", "amount": a},
            "refund" if a > 0 else "small" if a > -70 else "large",
        )
        for a in amounts
    ]
    assert accuracy(rows) >= 0.97


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
def test_weekends_are_found_whichever_comes_first(form):
    days = [date(2023, 1, 1) + timedelta(n) for n in random.Random(0).sample(range(900), 600)]
    assert accuracy([({"text": "x", "on": f"{day:{form}}"}, int(day.weekday() > 4)) for day in days]) >= 0.97


def test_a_number_that_is_an_id_still_tells():
    rng = random.Random(0)
    members = [rng.randrange(5400, 5430) for _ in range(600)]
    noise = (" ".join(f"w{rng.randrange(2000)}" for _ in range(15)) for _ in members)
    assert accuracy([({"text": t, "member": m}, m % 3) for t, m in zip(noise, members, strict=True)]) >= 0.9


def test_an_amount_does_not_depend_on_the_hosts_decimal_context():
    amounts = ["9999.99", "1234567.89", "0." + "9" * 30]
    usual = [*map(figure_in, amounts)]
    with decimal.localcontext(prec=4, traps=[decimal.FloatOperation]):
        assert [*map(figure_in, amounts)] == usual
    assert "plus1234567point89" in usual[1].kinds
    assert "plus0point8to1" in usual[2].kinds
