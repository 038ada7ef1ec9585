"""What choosing the texts to label is worth."""

import random

import numpy as np

from benchmarks.common import print_table, text_set
from textnb import Classifier

SETS = ["news-zh", "reuters", "intents-zh", "reviews-zh", "sms-en"]
POOL, FIRST, MORE, DRAWS = 3000, 100, 200, 2


def _at_random(classifier, texts, n):
    """The pool is already shuffled."""
    return [*range(n)]


# How to choose, and how many to label before training again.
WAYS = {
    "100 at random": (_at_random, 0),
    "200 more at random": (_at_random, MORE),
    "200 by `least_sure`, 20 at a time": (Classifier.least_sure, 20),
    "200 by one call": (Classifier.least_sure, MORE),
}


def _grown(texts, labels, choose, step):
    chosen = np.arange(len(texts)) < FIRST
    classifier = Classifier().fit(texts[chosen], labels[chosen])
    while step and chosen.sum() < FIRST + MORE:
        rest = (~chosen).nonzero()[0]
        chosen[rest[choose(classifier, texts[rest], step)]] = True
        classifier.fit(texts[chosen], labels[chosen])
    return classifier


def _accuracies(data, name, seed):
    texts, labels = (np.array(column, object) for column in text_set(data, name, "train"))
    tests, truth = text_set(data, name, "test")
    pool = random.Random(seed).sample(range(len(texts)), min(POOL, len(texts)))
    grown = (_grown(texts[pool], labels[pool], *way) for way in WAYS.values())
    return [100 * np.mean(classifier.predict(tests) == np.array(truth, object)) for classifier in grown]


def least_sure(data, _):
    table = {name: np.mean([_accuracies(data, name, n) for n in range(DRAWS)], axis=0) for name in SETS}
    table["**mean**"] = np.mean([*table.values()], axis=0)
    print_table(["Set", *WAYS], ([name, *(f"{x:.1f}" for x in row)] for name, row in table.items()))
