"""The spam gate: disguised spam, the starter set, and the example bot."""

import asyncio
import csv
import re
import string
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, text_set
from textnb import Classifier

LOSS = {("ham", "spam"): 20}


def _letters(new):
    table = str.maketrans(string.ascii_lowercase, new)
    return lambda text: text.lower().translate(table)


def _alphabet(start):
    return _letters("".join(chr(start + n) for n in range(26)))


def _in_words(mark, gap=" "):
    return lambda text: gap.join(mark.join(word) for word in text.split())


def _between_han(marks):
    return lambda text: re.sub("(?<=[一-鿿])(?=[一-鿿])", lambda gap: marks[gap.start() % len(marks)], text)


DISGUISES = {
    "plain": str,
    "Cyrillic look-alikes": lambda text: text.translate(str.maketrans("aceiopxyACEOP", "асеіорхуАСЕОР")),
    "small capitals": _letters("ᴀʙᴄᴅᴇғɢʜɪᴊᴋʟᴍɴᴏᴘǫʀsᴛᴜᴠᴡxʏᴢ"),
    "boxed letters": _alphabet(0x1F170),
    "circled letters": _alphabet(0x1F150),
    "struck through": lambda text: "".join(f"{character}\u0336" for character in text),
    "spaced letters": _in_words(" ", "  "),
    "spaced, with no gap between words": _in_words(" "),
    "dotted letters": _in_words("."),
    "`*` between all characters": "*".join,
    "`*` between Han": _between_han("*"),
    "mixed symbols between Han": _between_han("*#★~"),
}


def disguises(data, _, split="test"):
    columns = []
    for name in ("sms-en", "sms-zh"):
        classifier = Classifier().fit(*text_set(data, name, "train"))
        spam = [text for text, label in zip(*text_set(data, name, split), strict=True) if label == "spam"]
        found = (classifier.classify_many(map(disguise, spam)) for disguise in DISGUISES.values())
        columns.append([f"{100 * np.mean([p.label == 'spam' for p in some]):.1f}" for some in found])
    print_table(["Spam caught, %", "sms-en", "sms-zh"], zip(DISGUISES, *columns, strict=True))


def starter(data, _, split="test"):
    with (Path(__file__).parents[2] / "corpora" / "spam.tsv").open(encoding="utf-8", newline="") as file:
        labels, texts = zip(*[*csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)][1:], strict=True)
    classifier, rows = Classifier().fit(texts, labels), []
    for name in ("sms-en", "sms-zh", "intents-en", "intents-zh", "news-zh"):
        tests, truth = text_set(data, name, split)
        blocked = np.array([p.label == "spam" for p in classifier.classify_many(tests, loss=LOSS)])
        spam = np.array(truth) == "spam"
        rows.append(
            [name, f"{blocked[~spam].mean():.1%}", f"{blocked[spam].mean():.1%}" if spam.any() else ""]
        )
    print_table(["`starter:spam` at a loss of 20", "Good text blocked", "Spam caught"], rows)


def replay(data, scratch, split="test"):
    from chat_bot import Gate

    async def blocked_of(folder, texts, labels):
        with Gate.opened(folder) as gate:
            verdicts = []
            for number, (text, label) in enumerate(zip(texts, labels, strict=True)):
                message = await gate.check(f"member{number}", text)
                verdicts.append(message.blocked)
                if label == "spam" and not message.blocked:
                    await gate.correct(message, "spam")
            return np.array(verdicts)

    rows = []
    for name in ("sms-en", "sms-zh"):
        texts, labels = text_set(data, name, split)
        blocked, spam = asyncio.run(blocked_of(scratch / name, texts, labels)), np.array(labels) == "spam"
        late = spam & (np.arange(len(spam)) >= len(spam) // 2)
        rows.append(
            [name, f"{blocked[~spam].mean():.2%}", f"{blocked[late].mean():.1%}", blocked.argmax() + 1]
        )
    print_table(
        ["The example bot", "Good messages blocked", "Spam blocked in the second half", "First block"], rows
    )
