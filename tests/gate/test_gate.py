"""The gate's rules, and what it keeps."""

import itertools
import json
import os
import random
import shutil
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from support import bag_of_letters, python

from textnb import Classifier, Gate, TextnbError
from textnb.core import limits
from textnb.gate import scoring

PRIZE = "恭喜您中奖了，点击链接领取奖金"
_WHO = ["the goalkeeper", "my sister", "our coach", "the neighbour", "her dog", "that referee", "your dad"]
_DID = ["forgot", "brought", "cleaned", "borrowed", "dropped", "painted", "hid", "mended"]
_WHAT = ["the ladder", "my boots", "a kettle", "the old bench", "his umbrella", "those cones", "the van"]
TALK = [" ".join(words) for words in itertools.product(_WHO, _DID, _WHAT)]
random.Random(0).shuffle(TALK)
# In a language of which the starter set has no word.
OFFERS = [
    f"{start} {middle} {end}"
    for start in ("სწრაფი ფული", "დიდი მოგება", "უფასო საჩუქარი")
    for middle in ("სახლიდან ყოველდღე", "ყველასთვის ახლავე", "მხოლოდ დღეს")
    for end in ("მომწერეთ პირადში", "გადადით ბმულზე")
]


def talk(gate, texts, group=None):
    return [gate.check(text, n % 8, group).action for n, text in enumerate(texts)]


@pytest.fixture(scope="module")
def _settled_folder(_new_folder, tmp_path_factory):
    folder = shutil.copytree(_new_folder, tmp_path_factory.mktemp("settled") / "gate")
    talk(Gate.open(folder), TALK[:160])
    return folder


@pytest.fixture
def settled(_settled_folder, tmp_path):
    """A gate whose default group has eight trusted members, 0 to 7, and a cut-off."""
    return Gate.open(shutil.copytree(_settled_folder, tmp_path / "settled"))


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def test_it_only_flags_until_it_has_measured_this_group(settled):
    first = settled.check(PRIZE, "new", "another group")
    assert (first.action, settled.status("another group").cutoff) == ("flag", None)
    assert any(f"{word!r}" in first.reason for word in ("中奖", "奖金", "领取"))
    assert "only flags" in first.reason
    status, verdict = settled.status(), settled.check(PRIZE, "new")
    assert (status.blocking, status.checked, status.good, status.trusted) == (True, 160, 96, 8)
    assert verdict.action == "block"
    assert verdict.probability > status.cutoff >= 0.5
    assert settled.check(PRIZE, 3).action == "flag"
    assert settled.check(TALK[200], "new too").action == "allow"


def test_reports_teach_a_language_to_their_own_group_alone(settled):
    before = settled.check(OFFERS[-1], group="other")
    assert settled.check(OFFERS[-1]).action == "allow"
    for text in OFFERS[:12]:
        settled.report(text, "spam")
    assert {settled.check(text).action for text in OFFERS[12:]} == {"block"}
    assert settled.check(OFFERS[-1], group="other") == before
    assert settled.check(OFFERS[0], group="other").action == "allow"


@pytest.mark.parametrize("group", [None, "new"])
def test_many_spam_reports_do_not_turn_it_against_the_groups_own_words(settled, group):
    for text in TALK[300:330]:
        settled.report(f"{' '.join(reversed(text.split()))} win cash", "spam", group=group)
    actions = [settled.check(text, group=group).action for text in TALK[200:250]]
    assert actions.count("allow") >= 47


def test_a_reported_text_is_blocked_at_once_and_its_near_copies_are_flagged(gate):
    text = "the van with the old bench leaves from my sister at noon"
    assert [gate.report(text, "spam"), gate.report(text, "spam")] == ["new", "known"]
    for copy in text, text.upper(), text.replace("van", "v\u200ban  "), {"text": text, "name": "Al"}:
        assert gate.check(copy, "al").action == "block"
    for varied in f"{text} 123", text.replace("noon", "ten"), text.replace("e", "е"), f"{text} {TALK[0]}":
        assert "much like a text that was reported" in gate.check(varied).reason
    assert gate.check("the van leaves at noon").action == "allow"
    assert gate.status().spam == 1


def test_a_wrong_block_is_mended_by_a_report(settled):
    assert settled.check(PRIZE, "winner").action == "block"
    assert settled.report(PRIZE, "ham", "winner") == "new"
    assert settled.check(PRIZE, "winner").action == "allow"


@pytest.mark.parametrize("named", [3, "3", np.int64(3), None])
def test_a_trusted_member_loses_trust_at_the_first_report_until_it_is_reversed(settled, named):
    assert settled.check(PRIZE, 3).action == "flag"
    assert settled.report(PRIZE, "spam", named) == "moved"
    assert [lesson.text for lesson in settled.lessons() if lesson.member == "3"] == [PRIZE]
    assert settled.check("WINNER! Claim your free cash prize now", 3).action == "block"
    assert settled.check(TALK[200], 3).action == "allow"
    assert TALK[200] not in [lesson.text for lesson in settled.lessons()]
    assert settled.status().trusted == 7
    assert settled.report(PRIZE, "ham") == "moved"
    assert (settled.status().trusted, settled.status().spam) == (8, 0)


def test_trust_comes_back_only_when_every_report_is_reversed(settled):
    settled.report("one", "spam", 3), settled.report("two", "spam", 3), settled.report("two", "spam", 4)
    settled.report("two", "ham")
    assert settled.status().trusted == 7


def test_a_reported_member_is_forgiven_after_ten_allowed_messages_in_a_row(settled):
    settled.report(TALK[0], "spam", 3)
    for text in *TALK[200:209], PRIZE, *TALK[210:219]:
        settled.check(text, 3)
    assert settled.status().trusted == 7
    settled.check(TALK[219], 3)
    assert settled.status().trusted == 8
    assert settled.check(TALK[0], 3).action == "block"


def test_the_report_of_a_blank_message_costs_trust_and_is_no_lesson(settled):
    assert [settled.report(" ", label, 3) for label in ("ham", "spam")] == ["known", "known"]
    status = settled.status()
    assert (status.trusted, status.spam) == (7, 0)
    assert [lesson for lesson in settled.lessons() if lesson.reported or lesson.member == "3"] == []


def test_the_report_of_a_greeting_lapses_and_a_repeated_report_is_a_fresh_one(gate, monkeypatch):
    monkeypatch.setattr("textnb.gate.gate._BRIEF_BLOCK", 2)
    monkeypatch.setattr(limits, "GATE_LESSONS", 2)
    gate.report("hi", "spam"), gate.report(TALK[0], "spam")
    assert [gate.check("Hi").action for _ in range(4)] == ["block", "block", "block", "allow"]
    assert gate.check(TALK[0]).action == "block"
    gate.report("hi", "spam"), gate.report(TALK[1], "spam")
    assert [gate.check(text).action for text in ("hi", TALK[0])] == ["block", "allow"]


def test_the_unreported_spam_of_a_stolen_account_does_not_raise_the_cutoff(settled, monkeypatch):
    # As it has a fifth of a full window of good messages.
    monkeypatch.setattr(scoring, "_SHARES", scoring._SHARES._replace(block=0.03))
    for n in range(6):
        assert settled.check(f"{PRIZE} {n}", 3).action == "flag"
    settled.report(TALK[-1], "ham")
    assert settled.check(PRIZE[:-2], "new").action == "block"


def test_unreported_spam_is_not_learned_as_good_in_a_hurry(settled):
    settled.report(OFFERS[0], "spam")
    before = settled.check(PRIZE).probability
    for n in range(3):
        (
            settled.check(PRIZE, 3),
            settled.check(f"{PRIZE} {n}", "spammer"),
            settled.check(OFFERS[n + 1], "other"),
        )
    settled.report(OFFERS[0], "spam")
    assert settled.check(PRIZE).probability == before
    assert {"spammer", "other"}.isdisjoint(lesson.member for lesson in settled.lessons())


def test_nobody_earns_trust_with_no_id_or_by_blocked_or_flagged_messages(gate):
    assert ["passes each message's member" in gate.check(PRIZE, id).reason for id in (None, 1)] == [
        True,
        False,
    ]
    assert gate.check(PRIZE, 1).action == "flag"
    gate.report(PRIZE, "spam")
    for text in TALK[:35]:
        gate.check(text), gate.check(text, ""), gate.check(PRIZE, "spammer")
    assert (gate.status().trusted, len(gate.lessons())) == (0, 1)


def test_lessons_can_be_listed_and_taken_back_and_leave_no_trace(settled, tmp_path):
    before = settled.check(OFFERS[1])
    message = {"text": OFFERS[0], "name": "Zebedee"}
    settled.report(message, "spam", "mallory")
    assert vars(settled.lessons()[-1]) == {
        "text": message,
        "label": "spam",
        "member": "mallory",
        "reported": True,
    }
    assert [settled.forget(OFFERS[0]), settled.forget(OFFERS[0])] == [1, 0]
    assert settled.check(OFFERS[1]) == before
    theirs = [lesson.text for lesson in settled.lessons() if lesson.member == "5"]
    assert theirs[0].encode() in on_disk(tmp_path / "settled")
    assert settled.forget(member=5) == len(theirs)
    settled.forget(member="mallory")
    stored = on_disk(tmp_path / "settled")
    assert [text for text in (*theirs, *OFFERS, "Zebedee", "mallory") if text.encode() in stored] == []


@pytest.mark.slow
def test_what_it_keeps_is_bounded(gate, folder, monkeypatch):
    for name, most in {"LESSONS": 30, "CHARACTERS": 9000, "MEMBERS": 10, "GROUPS": 3}.items():
        monkeypatch.setattr(limits, f"GATE_{name}", most)
    draw, sizes, texts = random.Random(0), [], []
    for n in range(400):
        texts.append(f"<{n}> " * draw.choice([1, 5, 30, 200]))
        gate.check(texts[-1], n % 4 if n % 2 else f"newcomer {n}")
        if n % 4 == 0:
            gate.report(texts[-1], "spam", f"newcomer {n}", draw.choice([None, n]))
        sizes.append((folder / "gate.db").stat().st_size)
    assert sizes[-1] <= 1.15 * sizes[250]
    assert gate.status().trusted == 2
    kept = {lesson.text for group in (None, *range(0, 400, 4)) for lesson in gate.lessons(group)}
    stored = on_disk(folder)
    assert {text for text in texts if text.split()[0].encode() in stored} == kept


def test_odd_texts(gate):
    for blank in "", " \n", "\u200b", {"text": ""}:
        assert gate.check(blank, 1).action == "allow"
    padded = "." * 30_000_000 + PRIZE
    for text in (
        padded,
        "cut \ud83d",
        "a\0b",
        {"text": "", "sticker": 7},
        {"text": "x", "a" * 999: ["b"] * 999},
    ):
        gate.report(text, "spam", "\ud83d")
        assert gate.check(text, "\ud83d").action == "block"
    assert gate.check({"text": "", "sticker": 8}).action == "allow"
    assert gate.lessons()[0].text.endswith(PRIZE)
    assert [gate.forget(lesson.text) for lesson in gate.lessons()] == [1] * 5


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda gate: gate.check(None), "must be a str"),
        (lambda gate: gate.check("a", member=object()), "member must be an id"),
        (lambda gate: gate.check("a", group=1.5), "group must be an id"),
        (lambda gate: gate.check("a", member=True), "member must be an id"),
        (lambda gate: gate.status("x" * 201), "at most 200"),
        (lambda gate: gate.report("spam", "Buy now"), '"spam" or "ham"'),
        (lambda gate: gate.forget(), "either a text or a member"),
        (lambda gate: Gate.open(""), "name of a folder"),
    ],
)
def test_bad_arguments_are_named_and_change_nothing(gate, folder, call, said):
    before = on_disk(folder)
    with pytest.raises(TextnbError, match=said):
        call(gate)
    assert on_disk(folder) == before


def test_bad_folders(folder, tmp_path):
    with pytest.raises(TextnbError, match="is a file"):
        Gate.open(folder / "spam.model")
    Classifier().fit(["a", "b"], ["yes", "no"]).save(tmp_path / "spam.model")
    with pytest.raises(TextnbError, match="a gate needs 'spam'"):
        Gate.open(tmp_path)
    for pragma, said in ("user_version = 2", "newer textnb"), ("application_id = 1", "not a gate's file"):
        with closing(sqlite3.connect(folder / "gate.db")) as db:
            db.execute(f"PRAGMA {pragma}")
        with pytest.raises(TextnbError, match=said):
            Gate.open(folder)
    (folder / "gate.db").write_bytes(b"damaged " * 99)
    with pytest.raises(TextnbError, match="is damaged"):
        Gate.open(folder)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
@pytest.mark.parametrize(("other", "mode"), [("intents.model", 0o700), ("notes.txt", 0o755)])
def test_it_is_private_but_leaves_a_folder_of_other_things_open(folder, other, mode):
    (folder / other).touch()
    (folder / "gate.db").unlink()
    folder.chmod(0o755), (folder / "spam.model").chmod(0o644)
    Gate.open(folder)
    modes = [stat.S_IMODE((folder / name).stat().st_mode) for name in ("", "gate.db", "spam.model")]
    assert modes == [mode, 0o600, 0o600]


def test_a_folder_of_the_old_example_bot_opens_with_its_lessons(folder):
    (folder / "gate.db").unlink()
    with Classifier.open(folder / "spam.model") as old:
        old.learn(OFFERS[0], "spam")
    (folder / "gate.json").write_text(json.dumps([{"@ann": 30, "@bob": 1, "@eve": -1}, [0.01]]))
    gate = Gate.open(folder)
    assert [gate.check(text, group=7).action for text in OFFERS[:2]] == ["block", "flag"]
    assert gate.status().trusted == 1
    gate.forget(member="@ann"), gate.report(OFFERS[0], "ham")
    again = Gate.open(folder)
    assert (again.status().trusted, again.check(OFFERS[0]).action) == (0, "allow")


def test_an_encoder_can_be_added_to_a_gate_that_has_lessons(settled, tmp_path):
    folder = tmp_path / "settled"
    for text in OFFERS[:12]:
        settled.report(text, "spam")
    with pytest.raises(TextnbError, match="no encoder"):
        Gate.open(folder, encoder=bag_of_letters)
    (folder / "spam.model").unlink()
    gate = Gate.open(folder, encoder=bag_of_letters)
    assert [gate.check(text).action for text in (OFFERS[-1], TALK[200])] == ["block", "allow"]
    # With no word that it knows, only the vectors can tell these apart.
    offer, good = (gate.check(text.replace(" ", "")[::-1]).probability for text in (OFFERS[0], TALK[0]))
    assert offer > 0.5 > good
    with pytest.raises(TextnbError, match="encoder=function"):
        Gate.open(folder)


def test_gates_and_threads_on_one_folder_are_one_gate(settled, tmp_path):
    gates = [settled, Gate.open(tmp_path / "settled")]

    def work(n):
        gates[n % 2].check(TALK[200 + n], n % 8)
        gates[n % 2].report(OFFERS[n % 12], "spam", f"spammer {n}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(16)))
    gates.append(Gate.open(tmp_path / "settled"))
    assert len({gate.status() for gate in gates}) == len({gate.check(OFFERS[-1]) for gate in gates}) == 1
    assert (settled.status().checked, settled.status().spam, settled.status().good) == (179, 12, 112)


def test_a_kill_loses_no_report_that_had_returned(folder):
    code = """
import itertools, os, sys, textnb
gate = textnb.Gate.open(sys.argv[1])
for n in itertools.count():
    gate.report(text := f"offer {os.getpid()} {n}", "spam", text)
    print(text, flush=True)
"""
    command, done = [sys.executable, "-c", code, folder], []
    for worker in [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]:
        with worker:
            done += [worker.stdout.readline().strip() for _ in range(10)]
            worker.kill()
    assert {*done} <= {lesson.text for lesson in Gate.open(folder).lessons()}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_open_loads_everything_and_a_fork_beside_a_busy_thread_can_go_on(settled, tmp_path):
    code = """
import os, signal, sys, textnb, threading, warnings
warnings.simplefilter("ignore", DeprecationWarning)
gate = textnb.Gate.open(sys.argv[1])
loaded = {*sys.modules}
gate.report("加微信領紅包", "spam", 1), gate.check({"text": "ꜰʀᴇᴇ c a s h 中奖", "n": 1}), gate.status()
print(*{*sys.modules} - loaded)
done = threading.Event()
def busy():
    while not done.wait(0.001):
        gate.check("hello", 2)
threading.Thread(target=busy).start()
for n in range(3):
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(gate.report(f"offer {n}", "spam") != "new")
    print(os.waitpid(child, 0)[1], gate.check(f"offer {n}").action)
done.set()
"""
    assert python(code, tmp_path / "settled").split() == ["0", "block"] * 3
