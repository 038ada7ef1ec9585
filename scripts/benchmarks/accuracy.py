"""How often textnb is right, and how well it knows when it is not."""

import json
import random
import re
from itertools import pairwise

import numpy as np
from sklearn.model_selection import StratifiedKFold

from benchmarks import peers
from benchmarks.common import TEXTNB, output_of, print_table, text_set
from textnb import Classifier
from textnb.core.document import Document
from textnb.evaluation.metrics import Trial, measure
from textnb.features.words import Tokenizer

SETS = "sms-en sms-zh news-zh newsgroups reuters reviews-en reviews-zh intents-en intents-zh".split()  # noqa: SIM905


def spaced(texts):
    tokenizer = Tokenizer()
    return [" ".join(tokenizer.words(text)) for text in texts]


def judged(classifier, texts, labels):
    """Accuracy in percent, and calibration error."""
    documents = [Document("", label=label) for label in labels]
    figures = measure([*map(Trial.of, documents, classifier.classify_many(texts))])
    return 100 * figures["accuracy"], figures["calibration_error"]


def nine_sets(data, scratch):
    def rows():
        table = []
        for name in SETS:
            (texts, labels), (tests, truth) = text_set(data, name, "train"), text_set(data, name, "test")
            words, test_words = spaced(texts), spaced(tests)
            others = [peer.fit(words, labels) for peer in peers.on_given_words().values()]
            others.append(peers.FastText(scratch, words, labels).fit())
            theirs = [100 * np.mean(np.array(peer.predict(test_words)) == truth) for peer in others]
            ours = [
                judged(Classifier(refine=refine).fit(texts, labels), tests, truth) for refine in (False, True)
            ]
            table.append([*theirs, *np.array(ours).T.ravel()])
            yield shown(name, table[-1])
        yield shown("**mean**", np.mean(table, axis=0))

    def shown(name, row):
        return [name, *(f"{x:.1f}" for x in row[:-2]), *(f"{x:.3f}" for x in row[-2:])]

    ours = ["textnb", "refined", "Calibration error", "refined"]
    print_table(["Set", *peers.on_given_words(), "fastText", *ours], rows())


def doubt(data, scratch):
    newsgroups = output_of(TEXTNB, "train", data / "text/newsgroups/train.jsonl", "-m", scratch / "model")
    rows = [
        ["The estimate of `train` for newsgroups", re.search(r"accuracy: (\S+)", newsgroups.decode())[1]],
        ["Flipped labels of news-zh in the top 4% of `audit`", f"{_audited(data, scratch):.1%}"],
        ["Wang and Manning's set-up on reviews-en (published: 79.0%)", f"{_wang_and_manning(data):.1%}"],
    ]
    print_table(["Check", "Result"], rows)


def _audited(data, scratch):
    texts, labels = text_set(data, "news-zh", "train")
    chance, names = random.Random(0), sorted({*labels})
    flipped = chance.sample(range(len(texts)), len(texts) // 50)
    for n in flipped:
        labels[n] = chance.choice([name for name in names if name != labels[n]])
    lines = [json.dumps({"text": text, "label": label}) for text, label in zip(texts, labels, strict=True)]
    (scratch / "flipped.jsonl").write_text("\n".join(lines))
    listed = output_of(
        TEXTNB, "audit", scratch / "flipped.jsonl", "-k", len(texts) // 25, "--format", "jsonl"
    )
    top = {int(json.loads(line)["id"].rpartition(":")[2]) - 1 for line in listed.splitlines()}
    return len(top & {*flipped}) / len(flipped)


def _wang_and_manning(data):
    splits = [text_set(data, "reviews-en", split) for split in ("train", "test")]
    texts, labels = (np.array([*a, *b], object) for a, b in zip(*splits, strict=True))
    classifier = Classifier.textbook(
        tokenizer=lambda text: {*text.split(), *map(" ".join, pairwise(text.split()))}
    )
    folds = StratifiedKFold(10, shuffle=True, random_state=0).split(texts, labels)
    right = [classifier.fit(texts[a], labels[a]).predict(texts[b]) == labels[b] for a, b in folds]
    return np.concatenate(right).mean()


def _taught(classifier, texts, labels):
    for text, label in zip(texts, labels, strict=True):
        classifier.learn(text, label)
    return classifier


def learning(data, _):
    rows = []
    for name in ("intents-en", "intents-zh"):
        train, test = text_set(data, name, "train"), text_set(data, name, "test")
        accuracy, error = judged(_taught(Classifier(), *train), *test)
        fitted = judged(Classifier().fit(*train), *test)[0]
        rows.append(
            [
                f"Accuracy on {name} (calibration error by `learn`: {error:.3f})",
                f"{accuracy:.1f}",
                f"{fitted:.1f}",
            ]
        )
    (texts, labels), (tests, truth) = (
        map(np.array, text_set(data, "intents-en", s)) for s in ("train", "test")
    )
    withheld = random.Random(0).sample(sorted({*labels}), 15)
    late, asked = np.isin(labels, withheld), np.isin(truth, withheld)
    for refine in (False, True):
        grown = _taught(Classifier(refine=refine).fit(texts[~late], labels[~late]), texts[late], labels[late])
        both = grown, Classifier(refine=refine).fit(texts, labels)
        recalls = [f"{judged(classifier, tests[asked], truth[asked].tolist())[0]:.1f}" for classifier in both]
        rows.append(
            [f"Recall of 15 labels of intents-en that `fit` never saw{', refined' * refine}", *recalls]
        )
    print_table(["Percent", "By `learn`", "By a full `fit`"], rows)
