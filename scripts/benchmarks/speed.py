"""Speed on one core, and the time of one call."""

import pickle
import statistics
import sys

from benchmarks import peers
from benchmarks.accuracy import spaced
from benchmarks.common import TEXTNB, median_ms, output_of, print_table, rows_of, seconds, text_set
from textnb import Classifier

_SCRIPT = """
import pickle, sys
with open(sys.argv[1], "rb") as model, open(sys.argv[2]) as text:
    print(pickle.load(model).predict_proba([text.read()]))
"""


def _row(work, ours, *theirs):
    cells = [f"{other:.2f} s ({other / ours:.1f}×)" if other else "" for other in theirs]
    return [work, f"{ours:.2f} s", *cells]


def throughput(data, scratch):
    def rows():
        (texts, labels), (tests, _) = (
            text_set(data, "newsgroups", "train"),
            text_set(data, "newsgroups", "test"),
        )
        untuned, tuned, peer = Classifier(tune=False), Classifier(), peers.words_and_pairs()
        fast, words = peers.FastText(scratch, spaced(texts), labels), spaced(tests)
        theirs = seconds(lambda: peer.fit(texts, labels)), seconds(fast.fit, 1)
        yield _row("Train newsgroups, untuned", seconds(lambda: untuned.fit(texts, labels)), *theirs)
        yield _row("Train newsgroups, tuned", seconds(lambda: tuned.fit(texts, labels)), *theirs)
        theirs = seconds(lambda: peer.predict_proba(tests)), seconds(lambda: fast.predict(words))
        yield _row("Classify newsgroups", seconds(lambda: tuned.predict_proba(tests)), *theirs)
        untuned.save(scratch / "model")
        sizes = (scratch / "model").stat().st_size, len(pickle.dumps(peer))
        yield ["Size of that model", *(f"{size / 1e6:.0f} MB" for size in sizes), ""]

        articles, topics = rows_of(data / "articles" / "articles-zh.jsonl")
        times = [
            seconds(lambda classifier=classifier: classifier.fit(articles, topics).predict_proba(articles))
            for classifier in (untuned, peers.words_and_pairs(chinese=True))
        ]
        yield _row("Train and classify articles-zh, untuned", *times, None)
        yield _row("One short file, whole process", *_whole_processes(data, scratch), None)

    print_table(["Work", "textnb", "scikit-learn", "fastText"], rows())


def _whole_processes(data, scratch):
    messages = text_set(data, "sms-en", "train")
    Classifier().fit(*messages).save(scratch / "sms")
    (scratch / "pickle").write_bytes(pickle.dumps(peers.words_and_pairs().fit(*messages)))
    (scratch / "note.txt").write_text("Free entry in a weekly draw, text WIN to claim")
    commands = (
        [TEXTNB, "classify", "-m", scratch / "sms"],
        [sys.executable, "-c", _SCRIPT, scratch / "pickle"],
    )
    return [seconds(lambda c=c: output_of(*c, scratch / "note.txt"), 11, statistics.median) for c in commands]


def latency(data, scratch):
    (texts, labels), messages = (
        text_set(data, "newsgroups", "train"),
        text_set(data, "sms-en", "test")[0][:500],
    )

    def lesson(classifier):
        return lambda text: (classifier.learn(text, labels[0]), classifier.classify(text))

    def rows():
        for variant in ("weighted", "multinomial", "complement", "bernoulli", "robinson"):
            full, tenth = (Classifier(variant, tune=False).fit(texts[::n], labels[::n]) for n in (1, 10))
            times = [median_ms(work, messages) for work in (full.classify, lesson(full), lesson(tenth))]
            yield [variant, *(f"{ms:.2f}" for ms in times)]
        Classifier().fit(texts, labels).save(scratch / "model")
        with Classifier.open(scratch / "model") as live:
            times = [median_ms(work, messages) for work in (live.classify, lesson(live))]
        yield ["Default, through `open`", *(f"{ms:.2f}" for ms in times), ""]
        peer = peers.word_counts().fit(texts, labels)
        yield [
            "scikit-learn, word counts",
            f"{median_ms(lambda text: peer.predict_proba([text]), messages):.2f}",
            "",
            "",
        ]

    print_table(
        ["Median, ms", "Classify", "Learn, then classify", "The same on a tenth of the corpus"], rows()
    )
