import email
import email.policy
import pickle
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mail.samples import documents, mail, trained, unstamped

from textnb import Classifier, TextnbError
from textnb.mail import MailFilter
from textnb.mail.stamping import splice


@pytest.fixture(scope="module")
def ready():
    return trained()


def test_three_verdicts(ready):
    assert [ready.classify(mail(kind)).label for kind in ("spam", "ham", "unsure")] == ["spam", "ham", None]
    assert ready.classify(mail("spam"), spam_cutoff=1).reason == "low-probability"


def test_learning_is_exact_and_ignores_our_stamp():
    model = trained()
    before, raw = model.classify(mail("ham")).probabilities, mail("spam", 1)
    stamped = model.stamp(raw)
    outcomes = model.learn(raw, "spam"), model.learn(stamped, "ham"), model.learn(raw, "ham")
    assert outcomes == ("new", "moved", "known")
    assert model.classify(raw).label == "ham"
    assert (model.forget(stamped), model.forget(raw)) == (True, False)
    assert model.classify(mail("ham")).probabilities == pytest.approx(before)


def test_one_label_is_not_enough():
    assert trained(kinds=["spam"]).classify(mail("spam")).reason == "untrained"
    assert MailFilter().stamp(b"A: b\n\n") == b"X-Textnb: unsure; reason=untrained\nA: b\n\n"


def test_an_open_model_is_private_and_shared(tmp_path):
    path = tmp_path / "m"
    with MailFilter.open(path) as one, MailFilter.open(path) as other:
        one.learn(mail("spam"), "spam")
        assert other.learn(mail("spam"), "spam") == "known"
        assert pickle.loads(pickle.dumps(other)).classify(mail("spam")).label == "spam"
    assert path.stat().st_mode & 0o777 == 0o600
    MailFilter.load(path).forget(mail("spam"))
    assert documents(path) == {"spam": 1}


def test_wrong_kinds_name_the_right_call(tmp_path, model):
    Classifier().save(tmp_path / "text")
    with pytest.raises(TextnbError, match="Classifier"):
        MailFilter.open(tmp_path / "text")
    with pytest.raises(TextnbError, match="MailFilter"):
        Classifier.load(model)
    with pytest.raises(TypeError, match="must be bytes"):
        MailFilter().classify("Subject: hello")


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (b"", b"X: 1\n"),
        (b"A: b", b"X: 1\nA: b"),
        (b"\r\nbody", b"X: 1\r\n\r\nbody"),
        (b"A: b\r\n\r\n\0\xff", b"X: 1\r\nA: b\r\n\r\n\0\xff"),
        (b"A: b\rx: 0\r\rx: 0\r", b"X: 1\rA: b\r\rx: 0\r"),
        (b"From me\nA: b\r\n\r\n", b"From me\nX: 1\r\nA: b\r\n\r\n"),
        (b"\xef\xbb\xbfA: b\n c\nD: e\n", b"\xef\xbb\xbfA: b\n c\nX: 1\nD: e\n"),
        (b" forged tail\nA: b\n", b" forged tail\nX: 1\nA: b\n"),
        (b"x: 0\nA: b\nX \t: 0\n\tmore\nXY: c\n\nX: body\n", b"X: 1\nA: b\nXY: c\n\nX: body\n"),
        (b"A: b\rX: 0\rx: 0\n\nbody", b"X: 1\nA: b\n\nbody"),
        (b"A: b\nX: 0", b"X: 1\nA: b\n"),
    ],
)
def test_splicing(raw, expected):
    assert splice(raw, {"X": "1"}) == expected


def test_a_last_header_is_never_glued_to_another():
    assert splice(b"A: b\n\nc", {"X": "1"}, last=True) == b"A: b\nX: 1\n\nc"
    assert splice(b"A: b", {"X": "1"}, last=True) == b"X: 1\nA: b"


_PIECES = [b"\n", b"\r\n", b"\r", b" ", b"\t", b"From ", b"A: b", b":", b"\xef\xbb\xbf", b"\0", b"\xff"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(_PIECES)).map(b"".join), st.booleans())
def test_splicing_only_inserts(raw, last):
    stamped = splice(raw, {"X": "1"}, last=last)
    assert any(stamped.replace(b"X: 1" + end, b"") == raw for end in (b"\n", b"\r\n", b"\r"))


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([b"\n", b"\r\n", b"A: b", b"A: b\r", b" c", b"x: 0", b"X : 0"])).map(b"".join)
)
def test_the_standard_library_finds_no_forgery(raw):
    assert email.message_from_bytes(splice(b"To: me\n" + raw, {"X": "1"})).get_all("X") == ["1"]


@pytest.mark.parametrize("label", ["账单", "a\r\nBcc: b", "x; score=1", "长" * 200])
def test_any_label_stays_text_in_one_header(label):
    stamped = trained(kinds=["bills", "spam"], names=[label, "spam"]).stamp(mail("bills"))
    message = email.message_from_bytes(stamped, policy=email.policy.default)
    assert message.keys() == ["X-Textnb", "Subject", "Date"]
    assert message["X-Textnb"].startswith(label.replace("\r\n", "  ") + " ; score=0.0")
    assert all(line.isascii() and len(line) < 998 for line in stamped.partition(b"\n\n")[0].split(b"\n"))


def test_only_spam_has_the_word_in_its_header(ready):
    headers = [ready.stamp(mail("spam"), spam_cutoff=cutoff).split(b"\n")[0] for cutoff in (0.5, 1)]
    assert re.fullmatch(rb"X-Textnb: spam; score=[01]\.\d{4}", headers[0])
    assert re.fullmatch(rb"X-Textnb: unsure; score=[01]\.\d{4}; reason=low-probability", headers[1])


def test_real_mail_keeps_every_byte(ready, data):
    files = sorted(file for file in (data / "mail").rglob("*") if file.is_file())[::40]
    assert len(files) > 200
    for file in files:
        assert unstamped(ready.stamp(file.read_bytes())) == file.read_bytes(), file
