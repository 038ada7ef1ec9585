"""Kill a process at random moments while it learns, compacts its journal and saves; then look for losses.

python scripts/crash_test.py [KILLS]
"""

import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from textnb import Classifier, TextnbError


def text(number: int) -> str:
    """Long enough that the journal is compacted every few lessons."""
    return " ".join(f"w{number}x{n}" for n in range(1000))


def work(folder: Path, first: int) -> None:
    """Print the number of each lesson once it is acknowledged, and go on until killed."""
    with Classifier.open(folder / "live.model", char_ngrams=False) as live:
        print("ready", flush=True)
        for number in range(first, first + 1000):
            live.learn(text(number), number % 3)
            print(number, flush=True)
            if number % 10 == 0:
                live.save(folder / "copy.model")
            if number % 10 == 5:
                live.save(folder / "live.model")


def kill_once(folder: Path, first: int, delay: float) -> list[int]:
    """The lessons that were acknowledged before the kill."""
    command = [sys.executable, __file__, "--work", str(folder), str(first)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as worker:
        if worker.stdout.readline() != "ready\n":
            raise SystemExit("The worker could not open the model.")
        time.sleep(delay)
        worker.kill()
        return [int(line) for line in worker.stdout if line.endswith("\n")]


def main(kills: int) -> int:
    chance, seen = random.Random(0), Counter()
    with tempfile.TemporaryDirectory() as name:
        folder, acknowledged = Path(name), []
        Classifier().fit(["a", "b"], [0, 1]).save(folder / "copy.model")
        for kill in range(kills):
            acknowledged += kill_once(folder, 1000 * kill, chance.uniform(0, 0.5))
            seen["kills in the middle of a write"] += any(folder.glob("*-journal"))
            try:
                Classifier.load(folder / "copy.model")
                predictions = Classifier.load(folder / "live.model").classify_many(map(text, acknowledged))
            except TextnbError:
                seen["unreadable"] += 1
                continue
            for number, prediction in zip(acknowledged, predictions, strict=True):
                seen["lost"] += (prediction.label, prediction.taught, prediction.known) != (
                    number % 3,
                    True,
                    1,
                )
    print(f"{kills} kills, {seen['kills in the middle of a write']} in the middle of a write")
    print(f"{len(acknowledged)} acknowledged, {seen['lost']} lost, {seen['unreadable']} unreadable")
    return 1 if seen["lost"] or seen["unreadable"] else 0


if __name__ == "__main__":
    if sys.argv[1:2] == ["--work"]:
        work(Path(sys.argv[2]), int(sys.argv[3]))
    else:
        sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100))
