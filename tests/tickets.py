"""Made-up tickets of three kinds, of which only some have a word of their kind's name."""

import random

TOPICS = {
    "refund": "refund money repay reimburse charge owed",
    "delivery": "delivery parcel courier late tracking van",
    "lost card": "lost card stolen wallet block missing",
}
NAMES = [*TOPICS]
FILLERS = "please my the help today now hello order about again".split()  # noqa: SIM905


def tickets(sizes=(40, 40, 40), seed=0):
    chance = random.Random(seed)
    labels = [label for label, size in zip(TOPICS, sizes, strict=True) for _ in range(size)]
    words = (chance.sample(TOPICS[label].split(), 3) + chance.sample(FILLERS, 3) for label in labels)
    return [" ".join(chance.sample(some, len(some))) for some in words], labels
