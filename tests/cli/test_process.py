"""What only a real process shows: pipes, signals, terminals and imports."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support import python, run

TEXTNB = [sys.executable, "-m", "textnb"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}


@pytest.fixture(autouse=True)
def model(here):
    run("learn", "spam", "--text", "win cash"), run("learn", "ham", "--text", "lunch")


def imported_by(*arguments):
    code = """
import contextlib, io, sys
from textnb.cli import main
with contextlib.redirect_stdout(io.StringIO()):
    main(sys.argv[1:], standalone_mode=False)
print(*sys.modules)
"""
    return {*python(code, *arguments).split()}


def test_help_loads_no_numpy():
    assert "numpy" not in imported_by("--help")


def test_one_english_text_loads_nothing_heavy():
    Path("note.txt").write_text("win café", "utf-8")
    assert not {"scipy", "rich", "jieba", "rjieba", "opencc", "sklearn"} & imported_by("classify", "note.txt")


def test_train_and_classify_need_nothing_unix_only():
    code = """
import sys
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "resource", "termios", "syslog"]))
from textnb.cli import main
sys.stderr = sys.stdout
main(["train", "starter:spam", "-m", "new"], standalone_mode=False)
main(["classify", "--text", "恭喜您中奖了", "-m", "new"], standalone_mode=False)
"""
    assert "text:1\tspam" in python(code)


def test_a_co_process_answers_each_line_sees_lessons_and_ends_quietly_on_ctrl_c():
    with subprocess.Popen([*TEXTNB, "classify", "--lines", "--format", "jsonl"], **PIPES) as process:

        def ask(line):
            print(line, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())["label"]

        assert (ask("win"), ask(""), ask("发票")) == ("spam", None, None)
        run("learn", "invoice", "--text", "发票")
        assert ask("发票") == "invoice"
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, "")


def test_a_closed_pipe_ends_it_quietly():
    Path("many.txt").write_text("win\n" * 20_000)
    with subprocess.Popen([*TEXTNB, "classify", "--lines", "many.txt"], **PIPES) as process:
        assert process.stdout.readline().startswith("many.txt:1\tspam")
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (141, "")


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    environment.pop("NO_COLOR", None)
    with subprocess.Popen([*TEXTNB, *arguments], stdin=theirs, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # Linux reports the end of a terminal as an error.
            while more := os.read(ours, 65536):
                shown += more
    os.close(ours)
    return shown.decode()


def test_a_terminal_gets_a_table_highlights_and_a_progress_bar():
    assert "probabilities" in on_a_terminal("classify", "--text", "win")
    assert "32mWIN\x1b[0m" in on_a_terminal("explain", "--text", "WIN at last")
    assert "Evaluating" in on_a_terminal("evaluate", "starter:spam", "--folds", "2")
    assert "--text" in on_a_terminal("classify")


def test_lines_from_a_pipe_are_learned_as_they_come():
    with subprocess.Popen([*TEXTNB, "learn", "spam", "--lines"], **PIPES) as process:
        print("cheap pills", file=process.stdin, flush=True)
        assert process.stdout.readline() == "-:1\tnew\n"
        assert "\tspam\t" in run("classify", "--text", "pills").stdout
