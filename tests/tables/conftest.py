import csv
from pathlib import Path

import pytest


@pytest.fixture
def watermelon():
    return Path(__file__).parents[2] / "corpora" / "watermelon.csv"


@pytest.fixture
def melons(watermelon):
    with watermelon.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
