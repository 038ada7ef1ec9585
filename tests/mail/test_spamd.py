"""The server, as a process, with the real spamc and with the requests of clients that are not installed."""

import re
import socket
import subprocess
import threading
import zlib
from contextlib import ExitStack, contextmanager, suppress

import pytest
from mail.samples import TEXTNB, documents, mail, program, run, too_many_parts, trained

from textnb import TextnbError
from textnb.bayes.cutoffs import MailRule
from textnb.bayes.decision import Prediction
from textnb.core import limits
from textnb.core.progress import WarningProgress
from textnb.mail import spamd as server
from textnb.mail.spamd import Spamd, points
from textnb.model.shared import SharedModel

SPAM, HAM = mail("spam"), mail("ham")


@contextmanager
def serving(*arguments):
    with subprocess.Popen([*TEXTNB, "mail", "serve", *arguments], stderr=subprocess.PIPE) as process:
        try:
            yield re.fullmatch(r"Listening on (.*)\.\n", process.stderr.readline().decode())[1]
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spamd")
    trained(folder / "model")
    with serving("--socket", folder / "socket", "-m", folder / "model") as address:
        yield address
    assert not (folder / "socket").exists()


def spamc(path, raw, *flags):
    return run([program("spamc"), "-x", "-U", path, *flags], raw)


def connected(path):
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(20)
    client.connect(str(path))
    return client


def ask(path, request):
    with connected(path) as client, client.makefile("rb") as replies:
        client.sendall(request)
        client.shutdown(socket.SHUT_WR)
        return replies.read()


def test_check_and_its_kin(path):
    spam, ham, unsure = (spamc(path, raw, "-c") for raw in (SPAM, HAM, mail("unsure")))
    assert (spam.returncode, ham.returncode, unsure.returncode) == (1, 0, 0)
    assert re.fullmatch(rb"(10|[5-9])\.\d/5\.0\n", spam.stdout)
    assert spamc(path, b"", "-K").returncode == 0
    assert spamc(path, mail("unsure"), "-y").stdout == b"TEXTNB_UNSURE"
    assert b"textnb: ham; " in spamc(path, HAM, "-R").stdout
    assert [b"textnb: " in spamc(path, raw, "-r").stdout for raw in (SPAM, HAM)] == [True, False]


@pytest.mark.parametrize("flags", [[], ["--headers"]])
@pytest.mark.parametrize(
    "raw",
    [
        SPAM,
        HAM.replace(b"\n", b"\r\n"),
        b"From me 1:00\n" + HAM,
        b"A: b\n\r\none\n\ntwo\xff",
        too_many_parts(),
    ],
    ids=["spam", "crlf", "envelope", "mixed line endings", "past a limit"],
)
def test_spamc_gets_the_message_whole_and_no_forgery(path, raw, flags):
    first, _, rest = raw.partition(b"\n")
    forged = first + b"\nx-spam-flag: YES\r\nX-Spam-Status: Yes,\n forged\r\n" + rest
    output = spamc(path, forged, *flags).stdout
    assert re.sub(rb"(?m)^X-(Spam-[\w-]+|Textnb): .*\n", b"", output) == raw
    assert output.lower().count(b"x-spam-flag: yes") == output.count(b"X-Spam-Status: Yes") == (raw == SPAM)


def test_exim_finds_the_verdict_directly_after_the_status(path):
    reply = ask(path, b"REPORT SPAMC/1.2\r\nUser: nobody\r\nContent-length: %d\r\n\r\n%s" % (len(SPAM), SPAM))
    assert re.fullmatch(rb"SPAMD/1.1 0 EX_OK\r\nSpam: True ; \d+\.\d / 5\.0\r\n\r\n[ -~]+\n", reply)


def test_haraka_states_no_length(path):
    reply = ask(path, b"HEADERS SPAMC/1.4\r\nUser: ../../x\r\n\r\n" + SPAM)
    assert b"tests=TEXTNB_SPAM" in reply
    assert reply.endswith(SPAM.partition(b"\n\n")[0] + b"\n\n")


def compressed(data):
    return b"CHECK SPAMC/1.5\r\nCompress: zlib\r\nContent-length: %d\r\n\r\n%s" % (len(data), data)


def test_compression_is_bounded(path):
    assert b"Spam: True" in ask(path, compressed(zlib.compress(SPAM)))
    assert ask(path, compressed(zlib.compress(bytes(limits.MAIL_SIZE + 9), 1))).startswith(b"SPAMD/1.0 65 ")


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", 76),
        (b"x" * 500_000, 76),
        (b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * 99, 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", 76),
        (b"PROCESS SPAMC/1.5\r\nContent-length: 9\r\n\r\nshort", 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: 99999999999\r\n\r\n", 65),
        (compressed(b"plain"), 76),
        (compressed(zlib.compress(SPAM)[:-9]), 76),
        (b"TELL SPAMC/1.5\r\nMessage-class: spam\r\nSet: local\r\n\r\n" + HAM, 69),
    ],
    ids=range(9),
)
def test_refusals(path, sent, code):
    assert re.fullmatch(rb"SPAMD/1.0 %d [ -~]+\r\n" % code, ask(path, sent))


def test_telling_over_tcp_and_a_model_that_goes_missing(model):
    with serving("--port", "0", "--allow-tell", "-m", model) as address:
        host, port = address.split(":")
        command = [program("spamc"), "-d", host, "-p", port]
        replies = [run([*command, "-L", "spam"], HAM).stdout for _ in range(2)]
        assert [b"already" in reply for reply in replies] == [False, True]
        assert (run([*command, "-c"], HAM).returncode, documents(model)["spam"]) == (1, 11)
        assert b"successfully" in run([*command, "-L", "forget"], HAM).stdout
        run([*command, "-L", "spam"], b"X-Nothing: here\n\n")
        assert documents(model)["spam"] == 10
        model.unlink()
        assert run(command, SPAM).stdout == SPAM
        trained(model)
        assert run([*command, "-c"], SPAM).returncode == 1
    assert host == "127.0.0.1"


def test_silent_clients_hold_a_place_only_until_their_time_is_up(model, here, monkeypatch):
    def serve():
        with suppress(OSError):
            server.serve(listener, Spamd(SharedModel.load(model), MailRule(), False, WarningProgress()))

    monkeypatch.setattr(server, "CONNECTIONS", 2)
    monkeypatch.setattr(server, "REQUEST_SECONDS", 1.0)
    with server.listening(here / "s") as listener, ExitStack() as stack:
        (thread := threading.Thread(target=serve, daemon=True)).start()
        silent = [stack.enter_context(connected(here / "s")) for _ in range(2)]
        assert ask(here / "s", b"PING SPAMC/1.5\r\n\r\n") == b"SPAMD/1.5 0 PONG\r\n"
        assert [client.recv(1) for client in silent] == [b"", b""]
        listener.shutdown(socket.SHUT_RDWR)
        thread.join()


def test_only_a_dead_servers_socket_is_replaced(here):
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind("s")
    (here / "file").write_text("keep")
    with server.listening(here / "s"):
        for taken in ("s", "file"):
            with pytest.raises(TextnbError, match="already in use"), server.listening(here / taken):
                pass
        assert (here / "s").is_socket()
    assert (here / "file").read_text() == "keep"


@pytest.mark.parametrize(
    ("label", "spam", "expected"),
    [
        ("ham", 0, 0),
        (None, 0.4, 2.5),
        (None, 0.7999, 4.9),
        ("spam", 0.8, 5),
        ("spam", 0.9, 7.5),
        ("spam", 1, 10),
    ],
)
def test_points_agree_with_the_verdict_as_rounded(label, spam, expected):
    prediction = Prediction(label, "spam", spam, {"spam": spam, "ham": 1 - spam}, 1.0)
    assert points(prediction, MailRule(spam_cutoff=0.8)) == expected


def test_each_user_has_a_model_whose_name_stays_in_the_folder(here):
    trained("shared")
    names = ["ann", "Ann", "../up", "/abs", ".", "a%2Fb", "a/b", "用户", "x" * 300]
    with serving("--socket", here / "s", "-m", "shared", "--model-dir", "users", "--allow-tell") as path:
        for name in names:
            head = f"TELL SPAMC/1.5\r\nUser: {name}\r\nMessage-class: spam\r\nSet: local\r\n\r\n"
            assert b"DidSet" in ask(path, head.encode() + HAM)
        assert [spamc(path, HAM, "-c", "-u", user).returncode for user in ("ann", "bob")] == [1, 0]
        assert spamc(path, SPAM, "-c", "-u", "bob").returncode == 1
    assert sorted(file.name for file in here.iterdir()) == ["shared", "users"]
    models = [*(here / "users").iterdir()]
    assert (len(models), {file.stat().st_mode & 0o777 for file in models}) == (len(names), {0o600})
    assert (documents("users/ann.model")["spam"], documents("shared")["spam"]) == (11, 10)
