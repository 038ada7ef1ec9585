"""The spam gate: disguised spam, the starter set, and a replay of groups through Gate."""

import csv
import random
import re
import shutil
import sqlite3
import string
import sys
import time
from collections import defaultdict
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, print_tenfold, rows_of, text_set, usage_of
from textnb import Classifier, Gate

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


def traffic(good, spam, seed, size=2000):
    """A group's messages as (text, member, whether it is spam, how much later it would be reported).

    15% are spam, and 40% of that is from the last spammer. A fifth of the good ones are from newcomers, and
    the rest from earlier members, the more the busier. 70% of spam would be reported, 5 to 100 messages late.
    """
    draw = random.Random(seed)
    good, spam = draw.sample(good, len(good)), draw.sample(spam, len(spam))
    senders, spammer, messages = [], None, []
    while good and spam and len(messages) < size:
        if draw.random() < 0.15:
            spammer = spammer if spammer and draw.random() < 0.4 else f"spammer{len(messages)}"
            messages.append(
                (spam.pop(), spammer, True, draw.randint(5, 100) if draw.random() < 0.7 else None)
            )
        else:
            senders.append(
                draw.choice(senders) if senders and draw.random() > 0.2 else f"member{len(messages)}"
            )
            messages.append((good.pop(), senders[-1], False, None))
    return messages


def replayed(gate, messages):
    """The shares of late spam blocked, of all good messages blocked, and of late good messages flagged."""
    actions, reports = [], defaultdict(list)
    for now, (text, member, _, delay) in enumerate(messages):
        actions.append(gate.check(text, member).action)
        if delay and actions[-1] != "block":
            reports[now + delay].append((text, member))
        for reported, sender in reports.pop(now, []):
            gate.report(reported, "spam", sender)
    blocked, flagged = np.array(actions) == "block", np.array(actions) == "flag"
    spam, late = np.array([message[2] for message in messages]), np.arange(len(actions)) >= len(actions) // 2
    return blocked[spam & late].mean(), blocked[~spam].mean(), flagged[~spam & late].mean()


def good_and_spam(data, name, split):
    """With "unknown", sms-en in the Georgian alphabet: a language that the starter set knows no word of."""
    texts, labels = text_set(data, "sms-en" if name == "unknown" else name, split)
    if name == "unknown":
        letters = {ord(c): 0x10D0 + n for n, c in enumerate(string.ascii_lowercase + string.digits)}
        texts = [text.lower().translate(letters) for text in texts]
    return [[t for t, label in zip(texts, labels, strict=True) if label == kind] for kind in ("ham", "spam")]


def replay(data, scratch, split="test"):
    def row(name):
        figures = []
        for seed in range(3):
            with Gate.open(scratch / f"{name}-{seed}") as gate:
                figures.append(replayed(gate, traffic(*good_and_spam(data, name, split), seed)))
        return [name, *(f"{share:.2%}" for share in np.mean(figures, axis=0))]

    columns = ["Spam blocked, second half", "Good messages blocked", "Good messages flagged, second half"]
    print_table(["`Gate`", *columns], map(row, ("sms-en", "sms-zh", "unknown")))
    usage = _in_a_process(many_groups, data, scratch / "groups")
    median, mean = map(float, usage.output.split())
    print_table(
        ["1,000 groups, 3 of them busy", "Median check, CPU ms", "Mean check, CPU ms", "Peak memory, MB"],
        [["sms-en and sms-zh", f"{median:.1f}", f"{mean:.1f}", f"{usage.megabytes:.0f}"]],
    )


def _in_a_process(function, *arguments):
    code = f"import sys; from benchmarks import chat; chat.{function.__name__}(*sys.argv[1:])"
    return usage_of(sys.executable, "-c", code, *arguments, cwd=Path(__file__).parents[1])


def many_groups(data, folder):
    """Prints the median and mean CPU time of a check. A busy group has 2,000 messages, a quiet one 10."""
    sets, times = [good_and_spam(Path(data), name, "train") for name in ("sms-en", "sms-zh")], []
    with Gate.open(folder) as gate:
        for group in range(1000):
            for text, member, _, delay in traffic(*sets[group % 2], group, 2000 if group < 3 else 10):
                start = time.process_time()
                action = gate.check(text, member, group).action
                times.append(1000 * (time.process_time() - start))
                if delay and action != "block":
                    gate.report(text, "spam", member, group)
    print(np.median(times), np.mean(times))


def comments(data):
    return rows_of(data / "multi-label" / "emotions-en" / "train.jsonl")[0]


def tenfold(data, scratch):
    def run(job, size):
        folder = shutil.copytree(
            scratch / ("busy" if job == "busy groups" else "new"), scratch / f"{job}{size}"
        )
        used = _in_a_process(timed, data, folder, job, size)
        return used._replace(cpu_seconds=float(used.output))

    Gate.open(scratch / "new").close()
    _in_a_process(timed, data, scratch / "busy", "messages", 2000)
    with closing(sqlite3.connect(scratch / "busy" / "gate.db")) as db, db:
        # A hundred groups with the lessons of that one.
        lesson = "digest, source, member, first, due, content"
        for n in range(100):
            id = db.execute(
                "INSERT INTO groups (name, checked, settled) VALUES (?, 2000, 2000)", [n]
            ).lastrowid
            copies = f"SELECT {id}, {lesson} FROM lessons WHERE group_id = 1"
            db.execute(f"INSERT INTO lessons (group_id, {lesson}) {copies}")
    sizes = {"messages": 2000, "members": 1000, "quiet groups": 1000, "busy groups": 10}
    print_tenfold("`Gate`", [(job.capitalize(), size, partial(run, job)) for job, size in sizes.items()])


def timed(data, folder, job, size):
    """Prints a job's CPU time. A member or a quiet group has one message; busy groups take twenty turns."""
    good, spam, size = comments(Path(data)), good_and_spam(Path(data), "sms-en", "train")[1], int(size)
    with Gate.open(folder) as gate:
        start = time.process_time()
        if job == "messages" and size:
            replayed(gate, traffic(good, [f"{text} {n}" for n in range(6) for text in spam], 0, size))
        else:
            for n, text in enumerate(good[: 20 * size if job == "busy groups" else size]):
                gate.check(text, n, None if job == "members" else n % size)
        print(time.process_time() - start)
