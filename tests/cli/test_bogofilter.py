import io
import re
import subprocess
import sys
import syslog
from pathlib import Path

import pytest
from mail.samples import LocalBox, documents, mail, program, run, too_many_parts, trained, unstamped

from textnb.cli import bogofilter

SPAM, HAM, UNSURE = map(mail, ("spam", "ham", "unsure"))


def mbox(kind, numbers):
    return b"".join(b"From me Mon Jan  1 00:00:00 2024\n" + mail(kind, n) + b"\n" for n in numbers)


@pytest.fixture
def ours(here, monkeypatch, capsysbinary):
    """Runs the command, and gives its exit code, stdout and stderr."""
    monkeypatch.setenv("HOME", str(here))
    monkeypatch.delenv("BOGOFILTER_DIR", raising=False)

    def call(flags, input=b""):
        Path("stdin").write_bytes(input)
        with Path("stdin").open() as stdin, monkeypatch.context() as patch:
            patch.setattr(sys, "argv", ["textnb-bogofilter", *flags.split()])
            patch.setattr(sys, "stdin", stdin)
            with pytest.raises(SystemExit) as exit:
                bogofilter.main()
        return exit.value.code, *capsysbinary.readouterr()

    return call


@pytest.fixture
def model(here, monkeypatch):
    trained(here / "model")
    monkeypatch.setenv("TEXTNB_MODEL", str(here / "model"))
    return here / "model"


def _form(output):
    """The output less what must differ: the score and the version. Fixed decimals still count."""
    output = re.sub(rb"version=[\d.]+", b"version", output)
    output = re.sub(rb"(?<![SHU] )[01]\.(\d{6,})\b", lambda score: b"%d decimals" % len(score[1]), output)
    return re.sub(rb"\b([SHU]) [\d.e-]+", rb"\1 score", output)


def test_the_real_bogofilter_does_the_same(ours, here):
    Path("s").write_bytes(SPAM)
    Path("h").write_bytes(HAM)
    LocalBox(here / "md").deliver("INBOX", SPAM)
    both = mbox("spam", [1]) + mbox("ham", [1])
    cases = [("", SPAM), ("-s", mbox("spam", range(1000, 1010))), ("-T", HAM)]
    cases += [("--register-ham", mbox("ham", range(1000, 1010)))]
    for flags in ("", "-e", "-v", "-t", "-T", "-TT", "-p", "-p -e", "--unicode=yes", "-C -T -o 0.7,0.3"):
        cases += [(flags, raw) for raw in (SPAM, HAM.replace(b"\n", b"\r\n"), UNSURE)]
    cases += [(f"{form} -B s h md", b"") for form in ("", "-v", "-t", "-T", "-TT")]
    cases += [
        ("-T -b", b"s\nh\n"),
        ("-T -M", both),
        ("-p -M", both),
        ("-T -I s", b""),
        ("-T -o 0.9,0", UNSURE),
    ]
    cases += [(flags, SPAM) for flags in ("-s -n", "-S -s", "-u -s", "-T s", "-u -e -p", "-n", "-Ns", "-S")]
    for flags, input in cases:
        real = run([program("bogofilter"), "-d", "real", *flags.split()], input)
        code, output, _ = ours(f"-d ours {flags}", input)
        assert (code, _form(output)) == (real.returncode, _form(real.stdout)), flags


def test_the_first_lesson_makes_the_model(ours, here):
    assert ours("", SPAM)[0] == 3
    assert ours("-v --register-ham", HAM) == (0, b"", b"# 1 message\n")
    assert ours("-t", SPAM)[:2] == (2, b"U 0.500000\n")
    assert documents(here / ".bogofilter/textnb.model") == {"ham": 1}


def test_corrections_are_exact(ours, model):
    steps = [("-s", 10, 11), ("-s", 10, 11), ("-N", 10, 11), ("-Sn", 11, 10), ("-N", 10, 10), ("-Sn", 11, 10)]
    for flags, ham, spam in steps:
        assert (ours(flags, UNSURE)[0], documents(model)) == (0, {"ham": ham, "spam": spam}), flags
    ours("-s", b"")
    ours("-u", SPAM)
    ours("-u", b"Subject: never seen")
    assert documents(model) == {"ham": 11, "spam": 11}


@pytest.mark.parametrize("source", ["", "-B box"])
def test_an_mbox_is_read_on_after_a_message_past_a_limit(ours, model, source):
    data = mbox("spam", [1]) + b"From me 00:00\n" + too_many_parts() + mbox("spam", [2])
    Path("box").write_bytes(data)
    code, output, error = ours(f"-t -M {source}", data)
    assert (code, output.split()[::2], b"#2: the message has" in error) == (0, [b"S", b"U", b"S"], True)
    assert (ours(f"-s {source}", data)[0], documents(model)["spam"]) == (3, 12)


@pytest.mark.usefixtures("model")
def test_spam_past_a_limit_is_still_spam_and_good_mail_is_unsure(ours):
    assert [ours("", too_many_parts() + b"--b\n" + raw)[0] for raw in (SPAM, HAM)] == [0, 2]


@pytest.mark.usefixtures("model")
def test_a_batch_that_ends_past_a_limit_has_not_failed(ours):
    Path("large").write_bytes(too_many_parts())
    Path("s").write_bytes(SPAM)
    code, output, _ = ours("-T -b", b"s\nlarge\n")
    assert (code, output.split()[1::3]) == (0, [b"S", b"U"])
    assert [ours(flags)[0] for flags in ("-B large", "-s -B s large")] == [2, 3]


def test_mail_that_thunderbird_has_moved_away_is_not_learned(ours, model):
    moved = mbox("spam", [1]).replace(b"Subject", b"X-Mozilla-Status: 0009\nSubject")
    Path("Inbox").write_bytes(moved + mbox("ham", [1]))
    assert (ours("-n -B Inbox")[0], documents(model)["ham"]) == (0, 11)


@pytest.mark.usefixtures("model")
def test_scoring_in_batches_gives_what_scoring_one_by_one_does(ours):
    files = {"s": SPAM, "-": HAM, "empty": b"", "u": UNSURE}
    for name, raw in files.items():
        Path(name).write_bytes(raw)
    paths = [*files, "missing", "s"]
    together = ours(f"-T -B {' '.join(paths)}")
    assert together == ours("-T -b", "\n".join(paths).encode())
    assert together[1].split()[1::3] == b"S H U U U S".split()


def test_lessons_go_to_the_labels_that_the_model_has(ours, model):
    trained(model, ["ham", "bills", "spam"], ["home", "bills", "垃圾邮件"])
    ours("-s", SPAM)
    ours("-n", mail("bills"))
    assert documents(model) == {"home": 10, "bills": 11, "垃圾邮件": 11}
    assert ours("-v", HAM)[1].startswith(b"X-Bogosity: Ham, tests=bogofilter, spamicity=0.0")


@pytest.mark.usefixtures("model")
def test_passing_through_drops_a_forgery_and_never_the_mail(ours):
    assert unstamped(ours("-p -e", b"x-bogosity: Ham\n" + SPAM)[1], b"X-Bogosity") == SPAM
    for flags, code in (("-p -e -d none", 0), ("-p -d none", 3), ("-e -p -R", 3), ("-pe -o 7", 0)):
        assert ours(flags, SPAM)[:2] == (code, SPAM), flags


@pytest.mark.usefixtures("model")
def test_files_in_place_of_streams(ours):
    Path("in").write_bytes(SPAM)
    assert ours("-p -I in -O out")[:2] == (0, b"")
    assert unstamped(Path("out").read_bytes(), b"X-Bogosity") == SPAM
    assert (ours("-p -I in -O ./in")[0], Path("in").read_bytes()) == (3, SPAM)


@pytest.mark.parametrize("flag", ["-R", "-m", "-c", "--robs", "--spam-subject-tag"])
def test_a_flag_that_we_lack_is_refused_by_name(ours, flag):
    code, _, error = ours(f"{flag} 1", SPAM)
    assert (code, f" {flag} ".encode() in error) == (3, True)


@pytest.mark.usefixtures("model")
def test_evidence_and_the_log(ours, monkeypatch):
    monkeypatch.setattr(syslog, "syslog", lambda _, line: log.write(line))
    log = io.StringIO()
    header, *evidence = ours("-l -vv", SPAM)[1].decode().splitlines()
    assert (log.getvalue(), len(evidence)) == (header, 20)
    assert ours("-V")[1].startswith(b"textnb-bogofilter version ")


@pytest.mark.usefixtures("model")
def test_claws_gets_a_line_for_each_path_before_it_sends_the_next():
    Path("垃 圾").write_bytes(SPAM)
    command = [sys.executable, "-c", "from textnb.cli.bogofilter import main; main()", "-T", "-b"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        for path, verdict in (("垃 圾", "S"), ("missing", "U"), ("垃 圾", "S")):
            process.stdin.write(f"{path}\n".encode())
            assert re.fullmatch(rf"{path} {verdict} [\d.]+\n", process.stdout.read(999).decode())
        process.communicate()
    assert process.returncode == 3


@pytest.mark.parametrize("mode", [0o600, 0o644])
@pytest.mark.parametrize(
    ("flags", "written"),
    [
        ("-p -I in -O new", "new"),
        ("-p -I in -O old", "old"),
        ("-n -B in", "model"),
        ("-s -I in", "model"),
        ("-p -u -I in", "model"),
    ],
)
def test_what_it_writes_is_no_more_open_than_the_mail(ours, model, flags, written, mode):
    Path("in").write_bytes(SPAM), Path("in").chmod(mode)
    Path("old").touch(), Path("old").chmod(0o644), model.chmod(0o644)
    assert ours(flags)[0] == 0
    # A new file also lacks what the umask took from this one.
    expected = mode & Path("stdin").stat().st_mode if written == "new" else mode
    assert Path(written).stat().st_mode & 0o777 == expected
    assert written == "model" or model.stat().st_mode & 0o777 == 0o644
