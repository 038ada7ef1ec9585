"""The gate as bots use it: the two examples, the pipe, and a replay of real messages."""

import asyncio
import json
import runpy
import shutil
import subprocess
import sys

import pytest
from support import ROOT, run
from telegram import Update
from telegram.ext import Application
from telegram.request import BaseRequest

PRIZE, PLAIN = "恭喜您中奖了，点击链接领取奖金", "what time do you open on Sunday"


@pytest.mark.slow
def test_the_chat_bot_takes_corrections_at_once_and_keeps_them(folder, tmp_path):
    copy = shutil.copy(ROOT / "scripts" / "chat_bot.py", tmp_path)

    def chat(*lines):
        command = [sys.executable, "-X", "utf8", copy, folder]
        return subprocess.check_output(command, input="\n".join(lines), encoding="utf-8").splitlines()

    odd = "qwzx vbnk"
    early, flagged, fallback, learned, understood, answered, _ = chat(
        "/spam", PRIZE, odd, "/intent magic", odd, f"@ann {PLAIN}", "/spam"
    )
    assert (flagged, learned) == ("(flagged as spam)", "(learned as magic: new)")
    assert (early[:15], fallback[:5]) == ("After a message", "Sorry")
    assert (understood, answered) == ("(handled as magic)", "(handled as opening_hours)")
    blocked, *innocent = chat(PLAIN, odd, "+1", "1", "https://github.com/python/cpython")
    assert (blocked, innocent[0]) == ("(blocked as spam)", "(handled as magic)")
    assert [reply for reply in innocent if "spam" in reply] == []


GROUP, ADMIN = {"id": -1001, "type": "supergroup"}, 1


def user(id):
    return {"id": id, "is_bot": False, "first_name": "A", "username": f"user{id}"}


def message(id, sender, text, **more):
    command = [{"type": "bot_command", "offset": 0, "length": len(text.partition(" ")[0])}] * text.startswith(
        "/"
    )
    return {
        "message_id": id,
        "date": 1,
        "chat": GROUP,
        "from": user(sender),
        "text": text,
        "entities": command,
    } | more


class FakeTelegram(BaseRequest):
    """Answers in the place of the network, and notes which messages the bot deletes or replies to."""

    read_timeout = None

    def __init__(self):
        self.acts = []

    async def initialize(self):
        self.acts.clear()

    async def shutdown(self):
        """It holds nothing."""

    async def do_request(self, url, method, request_data=None, **_):
        name, given = url.rpartition("/")[2], request_data.parameters
        if name in ("sendMessage", "deleteMessage"):
            self.acts.append((name, given.get("reply_parameters", given)["message_id"]))
        results = {
            "getMe": user(99),
            "getChatAdministrators": [{"status": "creator", "user": user(ADMIN), "is_anonymous": False}],
            "sendMessage": message(0, 99, "sent"),
            "deleteMessage": True,
        }
        return 200, json.dumps({"ok": True, "result": results[name]}).encode()


def test_the_telegram_bot_obeys_administrators_alone(gate, folder, monkeypatch):
    telegram, plain = FakeTelegram(), message(2, 7, PLAIN)
    builder = Application.builder().request(telegram).updater(None)
    monkeypatch.setattr(Application, "builder", lambda: builder)
    monkeypatch.setattr(Application, "run_polling", lambda _: None)
    monkeypatch.setenv("TELEGRAM_TOKEN", "1:made-up")
    monkeypatch.chdir(folder.parent)
    app = runpy.run_path(ROOT / "scripts" / "telegram_bot.py", run_name="__main__")["app"]
    topic = message(9, 8, "", forum_topic_created={"name": "Help", "icon_color": 0})
    picture = message(11, 5, "")
    messages = [
        message(1, 6, PRIZE),
        plain,
        message(3, 8, "/spam", reply_to_message=plain),
        message(4, 7, PLAIN),
        message(5, ADMIN, "/spam", reply_to_message=plain),
        message(6, 9, "", caption=PLAIN),
        message(7, ADMIN, f"/ham@user99 {PLAIN}", reply_to_message=topic),
        message(8, 7, PLAIN),
        picture,
        message(12, ADMIN, "/spam", reply_to_message=picture),
    ]

    async def deliver():
        async with app:
            for each in messages:
                await app.process_update(Update.de_json({"update_id": 1, "message": each}, app.bot))

    asyncio.run(deliver())
    assert telegram.acts == [("sendMessage", 1), *(("deleteMessage", id) for id in (2, 6, 7, 11))]
    assert gate.status(GROUP["id"]).checked == 6


def test_the_pipe_serves_the_same_gate(gate, folder):
    spam = {"text": PLAIN, "fields": {"name": "Al"}, "member": 42, "group": -1001}
    good = [
        {"op": "check", "id": 1, "text": PRIZE},
        {"op": "report", "label": "spam", **spam},
        {"op": "check", **spam, "group": "-1001"},
        {"op": "status", "group": -1001},
    ]
    changes = [
        {"op": "classify"}, {"op": "report"}, {"op": "report", "label": []}, {"text": None}, {"member": True},
        {"group": {}}, {"threshold": 0.5}, {"fields": {"text": "a"}},
    ]  # fmt: skip
    lines = "\n".join(map(json.dumps, [*({"op": "check", **spam, **c} for c in changes), *good]))
    *errors, flagged, reported, blocked, status = map(
        json.loads, run("pipe", "--gate", folder, input=lines).stdout.splitlines()
    )
    assert [[*error] for error in errors] == [["id", "error"]] * len(changes)
    assert flagged == {"id": 1, **vars(gate.check(PRIZE))}
    assert (reported["outcome"], blocked["action"]) == ("new", "block")
    assert status == {"id": None, **vars(gate.status("-1001"))}
    assert "neither --model" in run("pipe", "--gate", folder, "-m", "spam.model", code=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sms-en", "sms-zh", "unknown"])
def test_a_replay_with_late_and_missing_reports(gate, data, name, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from benchmarks.chat import good_and_spam, replayed, traffic

    spam_blocked, good_blocked, good_flagged = replayed(gate, traffic(*good_and_spam(data, name, "train"), 0))
    assert spam_blocked >= 0.82
    assert good_blocked <= 0.007
    assert good_flagged <= 0.05
