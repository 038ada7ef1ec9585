"""`classify -o` and `label` on a workbook of 100,000 support tickets, in turns with an earlier release."""

import csv
import datetime
import itertools
import os
import pty
import random
import re
import statistics
import subprocess
import termios
import time
from pathlib import Path

import xlsxwriter

from benchmarks.common import TEXTNB, output_of, print_table, text_set, usage_of

_TURNS, _LABELS, _ANSWERS = 3, 10, 10
# The time that a quick person takes to read a row.
_READING_SECONDS = 1


def large_workbook(data, scratch):
    commands = {"textnb": TEXTNB}
    if earlier := os.environ.get("TEXTNB_EARLIER"):
        commands["The earlier release"] = Path(earlier).with_name("textnb")
    table, corpus = write_tickets(data, scratch)
    for name, command in commands.items():
        output_of(command, "train", corpus, "-m", scratch / name)

    def classifying(name):
        (output := scratch / "out.xlsx").unlink(missing_ok=True)
        return usage_of(commands[name], "classify", table, "-m", scratch / name, "-o", output)[:3]

    turns = [[*map(classifying, commands)] for _ in range(_TURNS)]
    columns = [
        [*map(min, zip(*runs, strict=True)), *_labelling(command, table, scratch / f"{name}.xlsx")]
        for (name, command), runs in zip(commands.items(), zip(*turns, strict=True), strict=True)
    ]
    works = [
        "`classify -o`, s",
        "Its CPU time, s",
        "Its memory, MB",
        "`label`, to the first question, s",
        "The median answer, s",
        "The slowest answer, s",
        "Stopping, s",
    ]
    rows = zip(works, *columns, strict=True)
    print_table(["Work", *commands], ([work, *(f"{n:.3g}" for n in figures)] for work, *figures in rows))


def write_tickets(data, scratch):
    """A workbook of six columns, in which each text is two queries of one intent, and a corpus of those."""
    pairs = [*zip(*text_set(data, "intents-en", "train"), strict=True)]
    labels = sorted({label for _, label in pairs})[:_LABELS]
    with (corpus := scratch / "queries.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *(pair for pair in pairs if pair[1] in labels)])
    queries = ([text for text, own in pairs if own == label] for label in labels)
    texts = [". ".join(two) for some in queries for two in itertools.product(some, repeat=2)]
    chance = random.Random(0)
    chance.shuffle(texts)
    # XlsxWriter writes the XML that Excel does, with shared strings.
    with xlsxwriter.Workbook(
        table := scratch / "tickets.xlsx", {"default_date_format": "yyyy-mm-dd"}
    ) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "date", "customer", "text", "amount", "channel"])
        for row, text in enumerate(texts, 1):
            day = datetime.date(2025, 1, 1) + datetime.timedelta(row // 300)
            customer, amount = f"Customer {chance.randrange(20_000)}", chance.randrange(50_000) / 100
            sheet.write_row(
                row, 0, [row, day, customer, text, amount, chance.choice(["mail", "chat", "phone"])]
            )
        sheet.autofilter(0, 0, len(texts), 5)
    return table, corpus


def _labelling(command, table, output):
    """The seconds to the first question, from the median and the slowest answer to the next, and to stop."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 100))
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    env = {**os.environ, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}

    def wait_after(keys, until=rb"labelled.*undo"):
        time.sleep(_READING_SECONDS if keys else 0)
        start, shown = time.perf_counter(), b""
        os.write(ours, keys.encode())
        while not re.search(until, shown, re.DOTALL):
            shown += os.read(ours, 65536)
        return time.perf_counter() - start

    with subprocess.Popen([command, "label", table, "-o", output], env=env, **terminal):
        os.close(theirs)
        first = wait_after("")
        answers = [wait_after(f"{'abc'[n % 3]}\r") for n in range(_ANSWERS)]
        stop = wait_after("\x04", rb"Added %d labels" % _ANSWERS)
    os.close(ours)
    return first, statistics.median(answers), max(answers), stop
