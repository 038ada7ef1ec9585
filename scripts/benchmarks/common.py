"""Reading the data, timing, and printing."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

TEXTNB = Path(sys.executable).with_name("textnb")
# A child's peak starts from its parent's size, so each run is started from a small process.
_MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
figures = time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6
print(json.dumps(figures))
"""


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: bytes


def rows_of(path):
    """The texts and the labels of a JSON Lines file."""
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    return [row["text"] for row in rows], [row.get("label") for row in rows]


def text_set(data, name, split):
    return rows_of(data / "text" / name / f"{split}.jsonl")


def output_of(*command, **options):
    return subprocess.run([*map(str, command)], capture_output=True, check=True, **options).stdout


def usage_of(*command, **options):
    """What a command took, with the peak memory of its largest process, and the lines that it printed."""
    output, _, figures = (
        output_of(sys.executable, "-c", _MEASURE, *command, **options).rstrip().rpartition(b"\n")
    )
    return Usage(*json.loads(figures), output)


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


def print_tenfold(title, jobs):
    """Each job is a name, a usual size and a function from a size to a Usage. Size 0 is the start-up."""

    def row(name, size, run):
        start, *both = map(run, (0, size, 10 * size))
        cpu = " and ".join(f"{used.cpu_seconds - start.cpu_seconds:.1f}" for used in both)
        memory = " and ".join(f"{used.megabytes:.0f}" for used in both)
        return name, f"{size:,} and {10 * size:,}", cpu, memory, f"{start.megabytes:.0f}"

    columns = ["Sizes", "CPU past start-up, s", "Peak memory, MB", "At start-up, MB"]
    print_table([title, *columns], (row(*job) for job in jobs))
