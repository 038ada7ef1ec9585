import json
import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from fatal_part import Fatal, read_all
from sources.reading import corpus_parts
from support import python, run, starter

from textnb import Classifier, TextnbError
from textnb.bulk import classifying as scoring
from textnb.bulk.pool import mapped
from textnb.bulk.training import train_parts
from textnb.core.progress import BufferedProgress
from textnb.model.settings import Settings
from textnb.model.storage import snapshot_of
from textnb.store import load


def contents(snapshot):
    return json.dumps(snapshot.metadata), {name: array.tobytes() for name, array in snapshot.arrays.items()}


@pytest.fixture
def corpus(here):
    """Several tables, and so several parts, which list their labels in different orders."""
    rows = [*zip(*starter("topics"), strict=True)]
    random.Random(0).shuffle(rows)
    names = [f"{n}.jsonl" for n in range(5)]
    for n, name in enumerate(names):
        lines = [json.dumps({"text": text, "label": label}) for text, label in rows[n::4]]
        Path(name).write_text("\n".join(lines))
    return names


def started_by(method, *arguments):
    code = """
import multiprocessing, sys
from textnb.cli import main
multiprocessing.set_start_method(sys.argv[1])
sys.stderr = sys.stdout
main(sys.argv[2:])
"""
    return python(code, method, *arguments)


@pytest.mark.parametrize(("method", "options"), [("fork", ["--refine"]), ("spawn", [])])
@pytest.mark.slow
def test_any_number_of_jobs_gives_the_same_model_and_answers(corpus, method, options):
    run("train", *corpus, *options, "-j", 1)
    started_by(method, "train", *corpus, *options, "-j", 3, "-m", "parallel")
    assert contents(load("parallel", "text")) == contents(load("textnb.model", "text"))
    Path("long.txt").write_text("央行 rates\n" * 10)
    command = ["classify", "long.txt", "--lines", "long.txt", "--text", "goal"]
    assert started_by(method, *command, "-j", 2) == run(*command, "-j", 1).stdout
    command = ["evaluate", *corpus, "--format", "json"]
    assert started_by(method, *command, "-j", 2).endswith(run(*command, "-j", 1).stdout)


@pytest.mark.parametrize("format", ["tsv", "jsonl", "csv", "table"])
def test_workers_classify_among_150_labels_as_one_process_does(corpus, monkeypatch, format):
    texts = starter("topics")[0]
    Classifier(tune=False).fit(texts, [f"c{n % 150}" for n in range(len(texts))]).save("textnb.model")
    command, workers = ["classify", *corpus, "--format", format], []
    monkeypatch.setattr(scoring, "mapped", lambda *given: workers.append(given[2]) or mapped(*given))
    monkeypatch.setattr("textnb.sources.folders.PART_SIZE", 1000)
    assert run(*command, "-j", 2).stdout == run(*command, "-j", 1).stdout
    assert workers == [2]


def test_a_killed_worker_is_a_clear_error(tmp_path):
    with pytest.raises(TextnbError, match="--jobs 1"):
        list(mapped(read_all, [Fatal(tmp_path / "killed")] * 2, 2, BufferedProgress()))


@pytest.fixture
def cluster(tmp_path_factory):
    """The address of a real Dask scheduler on loopback, with two workers."""
    folder = tmp_path_factory.mktemp("dask")
    file = folder / "scheduler.json"
    common = [
        "--scheduler-file",
        file,
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    worker = ["worker", *common, "--nthreads", "1", "--no-nanny", "--local-directory", folder]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, Path(__file__).parents[1:3]))}
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments], cwd=folder, env=environment, stderr=subprocess.DEVNULL
        )
        for arguments in (["scheduler", *common, "--port", "0"], worker, worker)
    ]
    try:
        from distributed import Client

        with Client(scheduler_file=str(file), timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_a_cluster_gives_the_same_model_even_if_a_worker_is_killed(corpus, cluster, here):
    address, workers = cluster
    run("train", *corpus, "-j", 1)
    expected = contents(load("textnb.model", "text"))
    run("train", *corpus, "--cluster", address, "-m", "clustered")
    assert contents(load("clustered", "text")) == expected

    parts = [*corpus_parts(*corpus), Fatal(here / "killed")]
    model = train_parts(parts, Settings(char_ngrams=True), BufferedProgress(), None, address)
    assert contents(snapshot_of(model))[1] == expected[1]
    assert sorted(worker.poll() or 0 for worker in workers) == [-signal.SIGKILL, 0]


def test_a_bad_address_is_a_clear_error(corpus):
    assert "Check the address" in run("train", *corpus, "--cluster", "nonsense://", code=1).stderr
