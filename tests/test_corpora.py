"""The starter sets keep the promises of corpora/README.md."""

import csv
import re
import unicodedata
from collections import Counter
from pathlib import Path

import pytest

CORPORA = Path(__file__).parent.parent / "corpora"
MINIMUM_SIZES = {"mail": 400, "spam": 3500, "topics": 420, "intents": 400}

HAN = re.compile(r"[\u4e00-\u9fff]")
HOST = re.compile(r"(?:[a-z0-9-]+\.)+[a-z]{2,}")
EXAMPLE_HOST = re.compile(r"(?:.+\.)?example(?:\.com|\.org|\.net)?")
PHONE = re.compile(r"\d(?:[ -]?\d){6,}")
FICTIONAL_PHONE = re.compile(r"555-01\d\d|07700 900\d{3}")

pytestmark = pytest.mark.parametrize("name", MINIMUM_SIZES)


def read(name):
    with (CORPORA / f"{name}.tsv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
    assert header == ["label", "text"]
    return rows


def find_all(pattern, name):
    return [found for _, text in read(name) for found in pattern.findall(text.lower())]


def test_set_is_large_enough(name):
    assert len(read(name)) >= MINIMUM_SIZES[name]


def test_texts_read_the_same_under_any_quoting_rule(name):
    assert [text for _, text in read(name) if not text or text != text.strip() or '"' in text] == []


def test_no_text_repeats_even_ignoring_case_and_punctuation(name):
    folded = Counter(
        re.sub(r"\W", "", unicodedata.normalize("NFKC", text).casefold()) for _, text in read(name)
    )
    assert [text for text, copies in folded.items() if copies > 1] == []


def test_every_label_is_about_half_chinese(name):
    rows = read(name)
    chinese = Counter(label for label, text in rows if HAN.search(text))
    for label, size in Counter(label for label, _ in rows).items():
        assert 0.4 <= chinese[label] / size <= 0.6, label


def test_every_label_appears_early(name):
    labels = [label for label, _ in read(name)]
    assert set(labels[:20]) == set(labels)


def test_links_use_example_hosts(name):
    assert [host for host in find_all(HOST, name) if not EXAMPLE_HOST.fullmatch(host)] == []


def test_phone_numbers_are_fictional(name):
    assert [number for number in find_all(PHONE, name) if not FICTIONAL_PHONE.fullmatch(number)] == []


def test_readme_gives_the_true_size_and_labels(name):
    readme = (CORPORA / "README.md").read_text(encoding="utf-8")
    size, labels = re.search(rf"^\| `{name}` \| (\d+) \|.*\|(.*)\|$", readme, re.MULTILINE).groups()
    rows = read(name)
    assert int(size) == len(rows)
    assert set(re.findall(r"`(\w+)`", labels)) == {label for label, _ in rows}
