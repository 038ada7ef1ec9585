import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, label_sizes, records, run


def replies(*requests):
    lines = [r if isinstance(r, bytes) else json.dumps(r).encode() for r in requests]
    return [json.loads(line) for line in run("pipe", input=b"\n".join(lines)).stdout.splitlines()]


def test_a_bot_learns_classifies_explains_and_forgets(here):
    assert replies({"op": "classify", "text": "win"})[0]["reason"] == "untrained"
    assert not Path("textnb.model").exists()
    spam = {"text": "win\ncash", "fields": {"member": "new"}}
    outcomes = replies(
        {"op": "learn", "id": 1, "label": "ham", **spam},
        {"op": "learn", "id": "b", "label": "spam", **spam},
        {"op": "learn", "id": [3], "label": "spam", **spam},
        {"op": "learn", "label": "ham", "text": "lunch"},
        {"op": "forget", "text": "win\ncash"},
    )
    assert [[*reply.values()] for reply in outcomes] == [
        [1, "new"], ["b", "moved"], [[3], "known"], [None, "new"], [None, "never-learned"]
    ]  # fmt: skip
    plain, why, unsure, careful, by_field, forgotten = replies(
        {"op": "classify", "id": "text:1", "text": "win"},
        {"op": "explain", "id": "text:1", "text": "win"},
        {"op": "classify", "text": "win", "threshold": 1},
        {"op": "classify", "text": "win", "loss": [["ham", "spam", 1e9]]},
        {"op": "classify", "text": "", "fields": {"member": "new"}},
        {"op": "forget", **spam},
    )
    assert (unsure["reason"], careful["label"], by_field["label"]) == ("low-probability", "ham", "spam")
    assert forgotten["outcome"] == "forgotten"
    replies({"op": "learn", "label": "spam", **spam})
    assert [[*plain.items()]] == [[*r.items()] for r in records("classify", "--text", "win")]
    assert [why] == records("explain", "--text", "win")


def test_each_bad_line_gets_an_error_and_the_rest_go_on(here):
    run("learn", "spam", "--text", "win"), run("learn", "ham", "--text", "lunch")
    ask = {"op": "classify", "id": 7, "text": "win"}
    unreadable = [b"", b"{", b"\xff", b"[1]", b'{"id": NaN}', b'{"id": 1e999}', b"[" * 100_000]
    changes = [
        {"op": []}, {"text": 1}, {"colour": 1}, {"fields": []}, {"fields": {"": 1}}, {"threshold": "x"},
        {"min_known": 2}, {"loss": [1]}, {"loss": [[[], 1, 1]]}, {"loss": [["x", "ham", 1]]},
        {"loss": [["spam", "ham", 10**400]]}, {"op": "learn"}, {"op": "learn", "label": 1.5},
        {"threshold": True}, {"threshold": False}, {"min_known": True},
    ]  # fmt: skip
    *errors, last = replies(*unreadable, *(ask | change for change in changes), ask | {"text": "win \ud800"})
    assert [[*error] for error in errors] == [["id", "error"]] * (len(unreadable) + len(changes))
    assert [error["id"] for error in errors] == [None] * len(unreadable) + [7] * len(changes)
    assert last["label"] == "spam"


def test_the_node_client_of_the_docs(here):
    node = shutil.which("node") or pytest.skip("install Node.js to run the client")
    Path("bot.mjs").write_text(
        re.findall(r"```js\n(.*?)```", (ROOT / "docs/chat-bots.md").read_text("utf-8"), re.S)[0], "utf-8"
    )
    run("train", "starter:spam", "-m", "spam.model")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    assert subprocess.check_output([node, "bot.mjs"], env=environment, text=True).split() == ["spam", "new"]


def test_learn_and_info_warn_of_one_sided_lessons(here):
    run("train", "starter:spam")
    lines = "".join(f"cheap pills {n}\n" for n in range(30))
    assert "30 of the model's 30 lessons are 'spam'" in run("learn", "spam", "--lines", input=lines).stderr
    assert "lessons are 'spam'" in run("info").stderr
    assert run("learn", "ham", "--lines", input=lines.replace("cheap pills", "lunch at")).stderr == ""


def test_a_reply_has_as_many_probabilities_as_asked_for(here):
    replies(*({"op": "learn", "text": label, "label": label} for label in "abcde"))
    request = json.dumps({"op": "classify", "text": "a"})
    shown = [json.loads(run("pipe", *k, input=request).stdout)["probabilities"] for k in ([], ["-k", 0])]
    assert [*map(len, shown)] == [3, 5]


def test_a_model_that_another_process_is_starting_takes_lessons(here):
    Path("textnb.model").touch()
    requests = [{"op": "classify", "text": "hi"}, {"op": "learn", "text": "hi", "label": "a"}]
    replies = [*map(json.loads, run("pipe", input="\n".join(map(json.dumps, requests))).stdout.splitlines())]
    assert (replies[0]["reason"], replies[1]["outcome"]) == ("untrained", "new")


def test_two_processes_start_one_model_and_lose_no_lesson(here):
    command = [sys.executable, "-m", "textnb", "pipe"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **pipes) as one, subprocess.Popen(command, **pipes) as other:
        for process in one, other:
            process.stdin.write(b'{"op": "classify", "text": "hi"}\n')
            process.stdin.flush()
            process.stdout.readline()
        for process, label in (one, "a"), (other, "b"):
            for n in range(20):
                process.stdin.write(
                    b'{"op": "learn", "text": "%s%dx", "label": "%s"}\n'
                    % ((label.encode(), n, label.encode()))
                )
            process.stdin.close()
        assert b"error" not in one.stdout.read() + other.stdout.read()
    assert label_sizes() == {"a": 20, "b": 20}
