"""Several labels for one document, beside one linear SVM for each label."""

import json
import time

import numpy as np
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks import peers
from benchmarks.accuracy import spaced
from benchmarks.common import TEXTNB, print_table, usage_of
from textnb import Tagger


def _rows(path):
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    return [row["text"] for row in rows], [row["labels"] for row in rows]


def _trained(model, texts, labels):
    start = time.process_time()
    model.fit(texts, labels)
    return time.process_time() - start


def _figures(folder, scratch):
    (texts, labels), (tests, truth) = _rows(folder / "train.jsonl"), _rows(folder / "test.jsonl")
    columns = MultiLabelBinarizer().fit(labels + truth)
    vectorizer, svm = peers.on_given_words()["LinearSVC"]
    peer, tagger = make_pipeline(vectorizer, OneVsRestClassifier(svm)), Tagger()
    Tagger().fit(texts[:20], labels[:20])
    times = _trained(peer, spaced(texts), columns.transform(labels)), _trained(tagger, texts, labels)
    scores = [
        100 * f1_score(columns.transform(truth), found, average=average, zero_division=0)
        for found in (peer.predict(spaced(tests)), columns.transform(tagger.predict(tests)))
        for average in ("micro", "macro")
    ]
    used = usage_of(TEXTNB, "train", "--multi-label", folder / "train.jsonl", "-m", scratch / folder.name)
    return [*scores, *times, used.megabytes]


def three_sets(data, scratch):
    names = ("requests-en", "events-zh", "emotions-en")
    table = {name: _figures(data / "multi-label" / name, scratch) for name in names}
    rows = [
        [name, *"{:.1f} / {:.1f}|{:.1f} / {:.1f}|{:.2f}|{:.2f}|{:.0f}".format(*row).split("|")]
        for name, row in (table | {"**mean**": np.mean([*table.values()], axis=0)}).items()
    ]
    print_table(["Set", "LinearSVC", "textnb", "LinearSVC, s", "textnb, s", "textnb, MB"], rows)
