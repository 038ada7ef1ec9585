import json
import os
import resource
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from mail.samples import TEXTNB, LocalBox, mail, program, run, too_many_parts, trained, unstamped

from textnb import Classifier
from textnb.cli import main
from textnb.core import limits

SPAM = mail("spam")
FILTER = [*TEXTNB, "mail", "filter", "-m", "model"]


@pytest.fixture(autouse=True)
def _model(here):
    trained("model")
    Path("damaged").write_bytes(Path("model").read_bytes()[:5000])


def textnb_mail(*arguments, code=0, input=None):
    result = CliRunner().invoke(main, ["mail", *arguments], input, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def test_the_filter_replaces_a_forged_verdict(monkeypatch):
    monkeypatch.setenv("TEXTNB_MODEL", "model")
    result = textnb_mail("filter", input=b"x-textnb: ham\n" + SPAM)
    assert result.stdout_bytes.startswith(b"X-Textnb: spam; ")
    assert (unstamped(result.stdout_bytes), result.stderr) == (SPAM, "")
    assert textnb_mail("filter", "--spam-cutoff", "1", input=SPAM).stdout.startswith("X-Textnb: unsure; ")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "--model"),
        ("-m missing", "no model"),
        ("-m damaged", "damaged"),
        ("-m text", "text model"),
        ("-m model --nope", "--nope"),
        ("-m model stray", "stray"),
        ("-m model --spam-cutoff 0.1 --ham-cutoff 0.9", "cut-off"),
    ],
)
def test_any_failure_passes_the_mail_on(arguments, cause):
    trained("textnb.model")
    Classifier().save("text")
    result = textnb_mail("filter", *arguments.split(), input=SPAM)
    assert result.stdout_bytes == SPAM
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: SPAM + b" " * 300_000 + b"end", "larger than"),
        (lambda: too_many_parts() + b"--b\n" + SPAM, "1,000 parts"),
        (lambda: b"Content-Type: message/rfc822\n\n" * (limits.MAIL_DEPTH + 1) + SPAM, "100 deep"),
        (lambda: b"Content-Type: text/html\n" + SPAM + b"<div>" * (2 * limits.HTML_DEPTH), "1,000 deep"),
    ],
)
def test_mail_past_a_limit_is_judged_and_passed_on_whole(make, cause, monkeypatch):
    monkeypatch.setattr(limits, "MAIL_SIZE", 100_000)
    raw = make()
    result = textnb_mail("filter", "-m", "model", input=raw)
    assert result.stdout_bytes.startswith(b"X-Textnb: spam;")
    assert (unstamped(result.stdout_bytes) == raw, cause in result.stderr) == (True, True)


def test_a_broken_install_and_a_full_stderr_still_pass_the_mail_on(here):
    Path("numpy.py").write_text("raise ImportError('broken')")
    result = run(["sh", "-c", f"{shlex.join(FILTER)} 2>/dev/full"], SPAM)
    assert (result.returncode, result.stdout) == (0, SPAM)


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_write_that_fails_midway_defers_the_mail(unbuffered):
    result = run(
        ["sh", "-c", f"{shlex.join(FILTER)} > out"],
        SPAM,
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)),
    )
    assert (result.returncode, result.stderr.count(b"\n")) == (75, 1)


@pytest.mark.parametrize(("model", "folder"), [("model", "Junk"), ("missing", "In"), ("damaged", "In")])
def test_procmail_delivers_the_whole_mail(here, model, folder):
    Path("rc").write_text(
        f"MAILDIR={here}\nDEFAULT={here}/In/\n"
        f":0fw\n| {sys.executable} -m textnb mail filter -m {model}\n"
        ":0\n* ^X-Textnb: spam;\nJunk/\n"
    )
    assert run([program("procmail"), "-m", "./rc"], SPAM + b"\n").returncode == 0
    (delivered,) = (file.read_bytes() for file in here.glob(f"{folder}/new/*"))
    assert (unstamped(delivered) if folder == "Junk" else delivered) == SPAM + b"\n"


def test_sort_and_undo_say_what_they_did(here):
    box = LocalBox(here / "Maildir")
    box.deliver("INBOX", SPAM.replace(b"cheap", b"\x1b[2Jcheap", 1), mail("ham"))
    dry = textnb_mail("sort", "Maildir", "-m", "model", "--dry-run", "--format", "table")
    assert ("\x1b" in dry.stdout, dry.stderr) == (False, "Would move 1 message and learn 0 corrections.\n")
    result = textnb_mail("sort", "Maildir", "-m", "model", "--to", "spam=Bad", "--format", "jsonl")
    record = json.loads(result.stdout)
    assert (record["action"], record["label"], record["folder"]) == ("moved", "spam", "Maildir/.Bad")
    assert record["id"].startswith("Maildir/new/")
    assert textnb_mail("undo", "Maildir", "-m", "model").stderr.startswith("Brought back 1 message.\n")
    assert len(box.holds("INBOX")) == 2
    assert [*record] == ["action", "id", "label", "folder", "subject"]


def test_a_dry_run_that_moves_nothing_says_why(here):
    def why():
        return textnb_mail("sort", "Maildir", "-m", "model", "--dry-run").stderr.splitlines()[-1]

    box = LocalBox(here / "Maildir")
    assert why() == "In Maildir, there is no mail."
    box.deliver("INBOX", mail("ham", 1), mail("ham", 2), mail("unsure"))
    assert why() == "In Maildir, 2 messages: ham, which has no folder; 1 message: unsure."
    textnb_mail("sort", "Maildir", "-m", "model")
    assert "3 messages: left by an earlier run" in why()
    trained("model", ["ham"])
    assert "only one label" in why()


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("sort Maildir", 2, "--model"),
        ("sort Maildir -m model --to Junk", 2, "LABEL=FOLDER"),
        ("sort Maildir -m model --to spam=A --to spam=B", 2, "two folders"),
        ("sort Maildir -m model --watch --dry-run", 2, "cannot --watch"),
        ("sort Maildir -m missing", 1, "no model"),
        ("undo Maildir -m missing", 1, "missing.sort"),
        ("sort", 2, "No account is saved"),
        ("serve --socket s", 2, "--model-dir"),
        ("serve --socket s --model-dir model", 1, "Cannot keep models"),
        ("serve -m missing --socket s", 1, "no model"),
        ("serve -m model --socket ~nobody-at-all/s", 1, "Cannot listen"),
        ("serve -m model --socket s --port 0", 2, "not both"),
    ],
)
def test_mistakes(here, arguments, code, cause):
    LocalBox(here / "Maildir")
    assert cause in textnb_mail(*arguments.split(), code=code).stderr
    assert not [*here.glob("*.sort")]


def test_watching_a_maildir_until_told_to_stop(here):
    box = LocalBox(here / "Maildir")
    command = [*TEXTNB, "mail", "sort", "Maildir", "-m", "model", "--watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            for number in range(2):
                box.deliver("INBOX", mail("spam", number))
                assert process.stdout.readline().startswith(b"moved\t")
            # Between its runs, the watcher lets others have the memory.
            assert textnb_mail("undo", "Maildir", "-m", "model", "--dry-run").stdout.count("restored") == 1
        finally:
            process.terminate()
    assert (process.returncode, len(box.holds("Junk"))) == (0, 2)
