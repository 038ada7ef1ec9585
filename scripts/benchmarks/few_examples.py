"""What helps when labels are few: unlabelled texts, an automatic threshold, and an encoder."""

import functools
import json
import os
import random
import sys
import time
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.accuracy import judged
from benchmarks.chat import comments
from benchmarks.common import TEXTNB, median_ms, output_of, print_table, print_tenfold, text_set, usage_of
from benchmarks.labelling import DRAWS, FIRST, POOL, SETS
from textnb import Classifier
from textnb.core.progress import Progress
from textnb.features.encoder import DEFAULT_ENCODER, Encoder
from textnb.model.settings import Settings

INTENTS = ("intents-en", "intents-zh")
GUESSED = ("news-zh", "reviews-en", "intents-zh")
# Model-written names for the labels that are no everyday words, or are not in their texts' language.
NAMED = {
    "news-zh": {"game": "游戏", "society": "社会", "stocks": "股票", "finance": "财经", "sports": "体育"}
    | {"realty": "房产", "education": "教育", "politics": "时政", "science": "科技", "entertainment": "娱乐"},
    "intents-en": {},
    "intents-zh": {},
    "reuters": {"earn": "earnings", "acq": "acquisitions", "ship": "shipping", "crude": "crude oil"}
    | {"interest": "interest rates", "money-fx": "foreign exchange"},
    "reviews-zh": {"neg": "差评", "pos": "好评"},
}
_ONE_TEXT = "import sys, textnb; textnb.Classifier.load(sys.argv[1]).classify('hello')"


def unlabelled(data, _):
    def accuracies(name, seed):
        texts, labels = (np.array(column, object) for column in text_set(data, name, "train"))
        pool = random.Random(seed).sample(range(len(texts)), min(POOL, len(texts)))
        few, test = (texts[pool[:FIRST]], labels[pool[:FIRST]]), text_set(data, name, "test")
        both = Classifier().fit(*few), Classifier().fit(*few, unlabelled=texts[pool[FIRST:]])
        return [judged(classifier, *test)[0] for classifier in both]

    table = {name: np.mean([accuracies(name, seed) for seed in range(DRAWS)], axis=0) for name in SETS}
    table["**mean**"] = np.mean([*table.values()], axis=0)
    rows = ([name, f"{a:.1f}", f"{b:.1f}", f"{b - a:+.1f}"] for name, (a, b) in table.items())
    print_table(["Set", "100 labels", "with the rest unlabelled", "Gain"], rows)


def _honesty(classifier, texts, labels):
    """Percent right, calibration error, the share at 0.9 or more, and the share that is also right."""
    found = [*classifier.classify_many(texts)]
    sure = np.array([p.probability >= 0.9 for p in found])
    right = np.array([p.best == label for p, label in zip(found, labels, strict=True)])
    return [*judged(classifier, texts, labels), sure.mean(), (sure & right).mean()]


def guessed_rows(data, _):
    def figures(name, seed):
        pairs = [*zip(*text_set(data, name, "train"), strict=True)]
        random.Random(seed).shuffle(pairs)
        few, pool, fresh = (
            [*map(list, zip(*some, strict=True))] for some in (pairs[:100], pairs[100:2100], pairs[2100:4100])
        )
        classifier = Classifier().fit(*few, unlabelled=pool[0])
        return [*_honesty(classifier, *pool), judged(classifier, *fresh)[1]]

    def rows():
        for draws, seeds in (("0", [0]), ("10 to 19", range(10, 20))):
            table = {name: np.mean([figures(name, seed) for seed in seeds], axis=0) for name in GUESSED}
            table["**all**"] = np.mean([*table.values()], axis=0)
            for name, (accuracy, error, sure, right, fresh) in table.items():
                shares = [accuracy, error, 100 * sure, 100 * right / sure if sure else np.nan, fresh]
                yield [name, draws, *_shown(shares, (1, 3, 1, 1, 3))]

    columns = ["Set", "Seeds", "Accuracy", "Calibration error", "At 0.9 or more, %", "Of those, right"]
    print_table([*columns, "Calibration error on fresh texts"], rows())


def repeated_rows(data, _):
    def figures(name, seed):
        chance, pairs = random.Random(seed), [*zip(*text_set(data, name, "train"), strict=True)]
        pairs = chance.sample(pairs, 1500)
        rows = chance.choices(pairs, [1 / (n + 5) for n in range(len(pairs))], k=3000)
        rows = [(text, chance.choice(pairs)[1] if chance.random() < 0.1 else label) for text, label in rows]
        classifier, met = Classifier().fit(*zip(*rows[:1000], strict=True)), dict(rows[:1000])
        every, repeated, unseen = (
            judged(classifier, *zip(*(row for row in rows[1000:] if (row[0] in met) in kinds), strict=True))
            for kinds in ([True, False], [True], [False])
        )
        tuning = classifier._model.current().tuning
        on_rows = getattr(tuning, "accuracy_with_repeats", None) or np.nan
        return [100 * on_rows, every[0], 100 * tuning.accuracy, unseen[0], repeated[1], unseen[1]]

    def row(name):
        means = np.mean([figures(name, seed) for seed in range(10, 15)], axis=0)
        return [name, *_shown(means, (1, 1, 1, 1, 3, 3))]

    columns = ["Set", "Rows like these: estimate", "found", "Unseen texts: estimate", "found"]
    print_table([*columns, "Calibration error: repeated", "unseen"], map(row, ["intents-en", *GUESSED]))


def _draws(data, name, each):
    """So many training texts of each label, or with None all of them."""
    texts, labels = text_set(data, name, "train")
    if each is None:
        yield texts, labels
        return
    for seed in range(DRAWS):
        order, taken, chosen = random.Random(seed).sample(range(len(texts)), len(texts)), Counter(), []
        for n in order:
            taken[labels[n]] += 1
            if taken[labels[n]] <= each:
                chosen.append(n)
        yield [texts[n] for n in chosen], [labels[n] for n in chosen]


def _turned_away(classifier, data, name):
    """Percent of the valid queries, and of those out of scope."""
    splits = ["test", "out-of-scope-test"][: 1 + (name == "intents-en")]
    found = (classifier.classify_many(text_set(data, name, split)[0], threshold="auto") for split in splits)
    return [*(100 * np.mean([p.label is None for p in some]) for some in found), np.nan][:2]


def _shown(numbers, decimals):
    return ["" if np.isnan(x) else f"{x:.{n}f}" for x, n in zip(numbers, decimals, strict=True)]


def threshold(data, _):
    def row(name, each):
        shares = [_turned_away(Classifier().fit(*train), data, name) for train in _draws(data, name, each)]
        return [name, each or "all", *_shown(np.mean(shares, axis=0), (1, 1))]

    rows = (row(name, each) for name in INTENTS for each in (5, None))
    print_table(["Set", "Examples a label", "Valid queries turned away, %", "Out of scope, %"], rows)


@functools.cache
def _vectors(data):
    """The default encoder's vector of every text, worked out once."""
    texts = [
        text for name in INTENTS for split in ("train", "test") for text in text_set(data, name, split)[0]
    ]
    texts += text_set(data, "intents-en", "out-of-scope-test")[0]
    return dict(zip(texts, Encoder(DEFAULT_ENCODER, download=True).load(Progress())(texts), strict=True))


def encoder(data, _):
    def encode(texts):
        return np.array([_vectors(data)[text] for text in texts])

    def figures(name, texts, labels):
        tests, truth = text_set(data, name, "test")
        regression = LogisticRegression(max_iter=1000).fit(encode(texts), labels)
        blended = Classifier(encoder=encode).fit(texts, labels)
        return [
            judged(Classifier().fit(texts, labels), tests, truth)[0],
            100 * regression.score(encode(tests), truth),
            *judged(blended, tests, truth),
            *_turned_away(blended, data, name),
        ]

    def row(name, each):
        means = np.mean([figures(name, *train) for train in _draws(data, name, each)], axis=0)
        return [name, each or "all", *_shown(means, (1, 1, 1, 3, 1, 1))]

    columns = ["Set", "Examples a label", "Counts alone", "Logistic regression", "`--semantic`"]
    columns += ["Calibration error", "Valid turned away, %", "Out of scope, %"]
    print_table(columns, (row(name, each) for name in INTENTS for each in (5, 10, None)))


def _named(data, name):
    """A pool of 2,000 texts and their labels' names, 100 more of both, and all the names."""
    texts, labels = text_set(data, name, "train")
    names = {label: NAMED[name].get(label, label.replace("_", " ")) for label in labels}
    pairs = [(text, names[label]) for text, label in zip(texts, labels, strict=True)]
    random.Random(0).shuffle(pairs)
    pool, few = ([*map(list, zip(*some, strict=True))] for some in (pairs[:2000], pairs[2000:2100]))
    return pool, few, sorted(names.values())


def names(data, _, encode=True):
    def figures(name):
        (texts, truth), few, given = _named(data, name)
        alone = Classifier(encoder=encode).fit([], [], unlabelled=texts, names=given)
        sureness = alone.predict_proba(texts).max(axis=1)
        right = (alone.predict(texts) == np.array(truth, object))[(-sureness).argsort()]
        vectors = Settings(encoder=encode).new_encoder().vectors
        nearest = np.array(given)[(vectors(texts) @ vectors(given).T).argmax(axis=1)]
        others = (
            Classifier().fit([], [], unlabelled=texts, names=given),
            Classifier(encoder=encode).fit(*few),
            Classifier(encoder=encode).fit(*few, unlabelled=texts, names=given),
        )
        shares = np.mean(nearest == truth), right.mean(), right[: len(right) // 2].mean()
        return [*(100 * share for share in shares), *(judged(each, texts, truth)[0] for each in others)]

    table = {name: figures(name) for name in NAMED}
    table["**mean**"] = np.mean([*table.values()], axis=0)
    columns = ["Set", "Nearest name", "Names", "Their surest half", "Names, no encoder", "100 labels", "Both"]
    print_table(columns, ([name, *_shown(row, [1] * 6)] for name, row in table.items()))


def names_tenfold(data, scratch):
    """`classify --names`, on queries and then comments, with the names of intents and then pairs of them."""
    queries, labels = text_set(data, "intents-en", "train")
    texts, intents = random.Random(0).sample(queries, len(queries)) + comments(data), sorted({*labels})
    given = intents + [f"{a} {b}" for a, b in combinations(intents, 2)][::10]

    def run(n_texts, n_names, *options):
        path, names = scratch / "texts.jsonl", ",".join(given[: n_names or 2])
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts[: n_texts or 2]))
        return usage_of(TEXTNB, "classify", path, "--names", names, "-j", 1, *options)

    jobs = [
        ("Texts, with 15 names", 2000, lambda size: run(size, 15)),
        ("Names, with 2,000 texts", 100, lambda size: run(2000, size)),
        ("Texts, with 15 names and `--semantic`", 100, lambda size: run(size, 15, "--semantic")),
    ]
    print_tenfold("`--names`", jobs)


def few_intents(data, _, encode=True):
    def shares(pairs, each, encoder, seed):
        chance, by_label = random.Random(seed), {}
        for text, label in chance.sample(pairs, len(pairs)):
            by_label.setdefault(label, []).append(text)
        own = chance.sample(sorted(label for label, texts in by_label.items() if len(texts) > 15), 5)
        train = [(text, label) for label in own for text in by_label[label][:each]]
        classifier = Classifier(encoder=encoder).fit(*zip(*train, strict=True))
        valid = [text for label in own for text in by_label[label][each : each + 25]]
        others = [text for text, label in pairs if label not in own][:200]
        found = (classifier.classify_many(texts, threshold="auto") for texts in (valid, others))
        return [100 * np.mean([p.label is None for p in some]) for some in found]

    def row(name, each):
        pairs = [*zip(*_named(data, name)[0], strict=True)]
        means = (np.mean([shares(pairs, each, e, seed) for seed in range(20, 30)], 0) for e in (None, encode))
        return [name, each, *("{:.0f} / {:.0f}".format(*mean) for mean in means)]

    columns = ["Set", "Examples a label", "Counts alone", "`--semantic`"]
    print_table(columns, (row(name, each) for name in INTENTS for each in (5, 10)))


def _setfit(texts, labels, scratch):
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(DEFAULT_ENCODER)
    arguments = TrainingArguments(str(scratch), num_iterations=5, save_strategy="no", report_to="none")
    Trainer(model, arguments, Dataset.from_dict({"text": texts, "label": labels})).train()
    return model.predict


def encoder_costs(data, scratch):
    from sentence_transformers import SentenceTransformer

    (texts, labels), (tests, truth) = (
        next(_draws(data, "intents-zh", 5)),
        text_set(data, "intents-zh", "test"),
    )
    encode, classifier = SentenceTransformer(DEFAULT_ENCODER).encode, Classifier(encoder=True)
    classifier.fit(texts[:10], labels[:10])

    def regression():
        fitted = LogisticRegression(max_iter=1000).fit(encode(texts), labels)
        return lambda texts: fitted.predict(encode(texts))

    def row(name, fit):
        start = time.process_time()
        predict = fit()
        trained = time.process_time()
        accuracy = 100 * np.mean(np.array(predict(tests)) == truth)
        return (
            name,
            f"{accuracy:.1f}",
            f"{trained - start:.1f}",
            f"{len(tests) / (time.process_time() - trained):.0f}",
        )

    ways = {
        "`--semantic`": lambda: classifier.fit(texts, labels).predict,
        "Logistic regression": regression,
        "SetFit": lambda: _setfit(texts, labels, scratch),
    }
    print_table(["", "Accuracy", "Training, s", "Texts a second"], (row(*way) for way in ways.items()))

    classifier.save(scratch / "model")
    used = usage_of(sys.executable, "-c", _ONE_TEXT, scratch / "model")
    before, new = classifier.predict_proba(tests[:100]), [*{*tests[100:200]} - {*texts}]
    rows = [
        ["Start and classify one text", f"{used.cpu_seconds:.1f} s, {used.megabytes:,.0f} MB"],
        ["`classify`", f"{median_ms(classifier.classify, new):.0f} ms"],
        ["`learn`", f"{median_ms(lambda text: classifier.learn(text, labels[0]), new):.0f} ms"],
    ]
    for text in new:
        classifier.forget(text)
    change = np.abs(classifier.predict_proba(tests[:100]) - before).max()
    print_table(
        ["Work", "Cost"], [*rows, ["Largest change of a probability after `forget`", f"{change:.0e}"]]
    )


def encoder_releases(data, scratch):
    """Both releases use a model that the earlier one trained, and take turns."""
    if not (python := os.environ.get("TEXTNB_EARLIER")):
        print("Set TEXTNB_EARLIER to the Python of a venv that has an earlier textnb[semantic].")
        return
    commands, model = (Path(python).with_name("textnb"), TEXTNB), scratch / "model"
    tests = text_set(data, "intents-zh", "test")[0][:500]

    def lines(records):
        return "".join(json.dumps(record) + "\n" for record in records).encode()

    pairs = zip(*next(_draws(data, "intents-zh", 5)), strict=True)
    (scratch / "few.jsonl").write_bytes(lines({"text": text, "label": label} for text, label in pairs))
    (scratch / "new.jsonl").write_bytes(lines({"text": text} for text in tests))
    output_of(commands[0], "train", scratch / "few.jsonl", "--semantic", "-m", model)

    def row(name, turns, *arguments, **options):
        runs = [[usage_of(c, *arguments, "-m", model, **options) for c in commands] for _ in range(turns)]
        old, new = (min(some, key=lambda used: used.cpu_seconds) for some in zip(*runs, strict=True))
        labels = ([json.loads(line)["label"] for line in used.output.splitlines()] for used in (old, new))
        same = [ours == theirs for ours, theirs in zip(*labels, strict=True)]
        costs = (f"{used.cpu_seconds:.1f} s, {used.megabytes:,.0f} MB" for used in (old, new))
        ratios = f"{new.cpu_seconds / old.cpu_seconds:.2f}, {new.megabytes / old.megabytes:.2f}"
        return name, *costs, ratios, f"{sum(same)} of {len(same)}"

    def rows():
        classify = "classify", "--format", "jsonl"
        yield row("`classify`, one Chinese text", 2, *classify, "--text", tests[0])
        requests = lines({"op": "classify", "text": text} for text in tests[:100])
        yield row("A router: `pipe`, 100 messages in turn", 1, "pipe", input=requests)
        yield row("`classify`, 500 texts", 1, *classify, scratch / "new.jsonl")

    print_table(["Work", "Earlier", "Now", "Ratios", "Same label"], rows())
