"""Reading the data, timing, and printing."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

TEXTNB = Path(sys.executable).with_name("textnb")


def rows_of(path):
    """The texts and the labels of a JSON Lines file."""
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    return [row["text"] for row in rows], [row.get("label") for row in rows]


def text_set(data, name, split):
    return rows_of(data / "text" / name / f"{split}.jsonl")


def output_of(*command, **options):
    return subprocess.run([*map(str, command)], capture_output=True, check=True, **options).stdout


def seconds(work, runs=3, summary=min):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return summary(times)


def median_ms(work, items):
    remaining = iter(items)
    return 1000 * seconds(lambda: work(next(remaining)), len(items), statistics.median)


def print_table(columns, rows):
    """Markdown. A row may be a generator's, and is shown as soon as it is measured."""
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
