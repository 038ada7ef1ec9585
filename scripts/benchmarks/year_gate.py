"""A gate that is left alone for a year, with careless moderators, a renamed folder, a restore and kills."""

import heapq
import json
import random
import re
import select
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.chat import comments, good_and_spam
from benchmarks.common import print_table
from textnb import Gate
from textnb.features.normalize import normalize

DAYS, QUARTER = 360, 90
# The days of the year's mishaps. No kill falls in a quarter's last month, so that a leak has time to show.
NEW_ID, RENAME, BACKUP, RESTORE = 130, 160, 200, 230
KILLS = [day for day in range(5, DAYS, 10) if day % QUARTER < 60]
SMALL_TALK = ["ok", "+1", "thanks", "hi", "lol", "好的", "哈哈哈", "谢谢"]
SILENT, UNMODERATED = range(110, 250), range(120, 240)


class Event(NamedTuple):
    """A message, or with a label a report of it."""

    day: float
    group: str
    text: str
    member: str
    is_spam: bool
    label: str = ""


def folded(text):
    """Copies that differ in case, width or spacing are one text to the gate."""
    return "".join(normalize(text).split())


def campaigns(spam):
    """The texts in families, each of which shares most of its four-letter runs with the first."""
    families = []
    for text in spam:
        plain = re.sub(r"[\W\dx]", "", text.lower())
        runs = {plain[n : n + 4] for n in range(len(plain))}
        alike = (texts for first, texts in families if 2 * len(runs & first) > min(len(runs), len(first)))
        if (family := next(alike, None)) is None:
            families.append((runs, family := []))
        family.append(text)
    return [texts for _, texts in families]


def year_of(group, good, spam, draw):
    """A group's messages. Each row of the data is sent once, and like spams only within one campaign.

    Only small talk recurs. Ten regulars write a third of the good messages, and the others come and go. Each
    month, a regular's account is stolen for eight campaigns. One campaign in ten has ten numbered copies.
    """
    regulars, senders = [f"regular{n}" for n in range(10)], ["founder"]
    good = good + draw.choices(SMALL_TALK, k=len(good) // 10)
    for n, text in enumerate(draw.sample(good, len(good))):
        senders.append(f"member{n}" if draw.random() < 0.25 else draw.choice(senders[-300:]))
        member = draw.choice(regulars) if draw.random() < 1 / 3 else senders[-1]
        yield Event(DAYS * n / len(good), group, text, member, False)
    families, spammers = campaigns(spam), ["spammer"]
    for n, texts in enumerate(draw.sample(families, len(families))):
        start = (DAYS - 1) * n / len(families)
        month, place = divmod(12 * n, len(families))
        if draw.random() < 0.1:
            texts = texts + [f"{texts[0]} {draw.randrange(1000)}" for _ in range(10)]
        for text in texts:
            known = spammers[-1], draw.choice(spammers[-100:])
            spammers += draw.choices([*known, f"spammer{len(spammers)}"], [4, 1, 5])
            member = regulars[month % 10] if place < 12 * 8 and text == texts[0] else spammers[-1]
            yield Event(start + draw.random(), group, text, member, True)


def messages(data, draw, splits):
    def both(name):
        parts = zip(*(good_and_spam(data, name, split) for split in splits), strict=True)
        return [[text for part in kind for text in part] for kind in parts]

    english = both("sms-en")
    groups = {
        "sms-en": english,
        "sms-zh": both("sms-zh"),
        "comments": (draw.sample(comments(data), 6000), english[1]),
        "unknown": both("unknown"),
    }
    events = (event for group, texts in groups.items() for event in year_of(group, *texts, draw))
    return [event for event in events if not (event.group == "unknown" and int(event.day) in SILENT)]


def reports_of(message, action, draw):
    """Moderators are away for the second month of each quarter, and from one group for four months on end."""
    day = int(message.day)
    if day % QUARTER // 30 == 1 or (message.group == "comments" and day in UNMODERATED):
        return
    if action == "block":
        label, chance = "ham", 0 if message.is_spam else 0.2
    elif message.is_spam:
        label, chance = "ham" if draw.random() < 0.03 else "spam", 0.6
    else:
        label, chance = "spam", 0.004
    if draw.random() < chance:
        for _ in range(1 + (draw.random() < 0.1)):
            member = message.member if draw.random() < 0.7 else ""
            yield message._replace(day=message.day + draw.expovariate(0.5), member=member, label=label)


class Bot:
    """`textnb pipe --gate`, in a process of its own."""

    def __init__(self, folder):
        self.folder, self.kills = folder, Counter()
        self.start()

    def start(self):
        command = [sys.executable, "-m", "textnb", "pipe", "--gate", self.folder]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def stop(self):
        with self.process:
            self.process.kill()

    def ask(self, request, kill=False):
        """With `kill`, the process dies as it writes, and the next one is asked again."""
        line, journal = json.dumps(request).encode() + b"\n", self.folder / "gate.db-journal"
        self.process.stdin.write(line)
        if kill:
            while not select.select([self.process.stdout], [], [], 0)[0]:
                with suppress(FileNotFoundError):
                    if journal.stat().st_size:
                        break
            self.stop()
            self.kills[journal.exists()] += 1
            self.start()
            self.process.stdin.write(line)
        return json.loads(self.process.stdout.readline())

    def megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) * 1024 / 1e6


class Year:
    def __init__(self, events, scratch, draw):
        self.events, self.scratch, self.draw, self.bot = sorted(events), scratch, draw, Bot(scratch / "gate")
        # The last acknowledged report of each text in each group, now and at the backup.
        self.acknowledged, self.backed_up = {}, {}
        # By quarter, group and whether it is spam.
        self.actions = defaultdict(Counter)
        self.kill_due = False

    def quarters(self):
        for day in range(DAYS):
            self.mishaps(day)
            while self.events and self.events[0].day < day + 1:
                self.deliver(heapq.heappop(self.events))
            if (day + 1) % QUARTER == 0:
                yield day // QUARTER

    def deliver(self, event):
        group = event.group + "+" * (event.group == "sms-zh" and event.day >= NEW_ID)
        request = {"op": "check", "text": event.text, "member": event.member or None, "group": group}
        if event.label:
            self.bot.ask(request | {"op": "report", "label": event.label}, self.kill_due)["outcome"]
            self.acknowledged[group, folded(event.text)] = event.label
            self.kill_due = False
            return
        action = self.bot.ask(request)["action"]
        self.actions[int(event.day) // QUARTER, event.group, event.is_spam][action] += 1
        for report in reports_of(event, action, self.draw):
            heapq.heappush(self.events, report)

    def mishaps(self, day):
        bot, backup = self.bot, self.scratch / "backup"
        self.kill_due |= day in KILLS
        if day == RENAME:
            bot.folder = bot.folder.rename(self.scratch / "renamed")
            if "error" not in bot.ask({"op": "report", "text": "Into the void", "label": "spam"}):
                raise SystemExit("A report was acknowledged while the folder was gone.")
            bot.stop()
            bot.start()
        elif day == BACKUP:
            shutil.copytree(bot.folder, backup)
            self.backed_up = self.acknowledged.copy()
        elif day == RESTORE:
            # Under the running bot. It undoes the reports since the backup, and no others.
            shutil.copytree(backup, bot.folder, dirs_exist_ok=True)
            self.acknowledged = self.backed_up

    def lost(self):
        """How many acknowledged reports another process does not find."""
        with Gate.open(self.bot.folder) as gate:
            kept = {
                (group, folded(lesson.text)): lesson.label
                for group in {group for group, _ in self.acknowledged}
                for lesson in gate.lessons(group)
                if lesson.reported
            }
        return len(self.acknowledged.items() - kept.items())

    def shares(self, quarter, groups):
        """Of spam, that blocked and that flagged; and the same of good messages."""
        for is_spam, decimals in (True, 1), (False, 2):
            actions = sum((self.actions[quarter, group, is_spam] for group in groups), Counter())
            yield from (f"{100 * actions[a] / actions.total():.{decimals}f}" for a in ("block", "flag"))


def left_alone(data, scratch, seed=0, splits=("train", "test")):
    draw = random.Random(seed)
    events = messages(data, draw, splits)
    year, groups = Year(events, scratch, draw), [*dict.fromkeys(event.group for event in events)]

    def row(quarter):
        stored = sum(path.stat().st_size for path in year.bot.folder.iterdir()) / 1e6
        reports = f"{year.lost()} of {len(year.acknowledged)}"
        return (
            quarter + 1,
            reports,
            *year.shares(quarter, groups),
            f"{stored:.1f}",
            f"{year.bot.megabytes():.0f}",
        )

    shares = ["Spam blocked, %", "flagged", "Good messages blocked, %", "flagged"]
    try:
        print_table(
            ["Quarter", "Reports lost", *shares, "Stored, MB", "Memory, MB"], map(row, year.quarters())
        )
    finally:
        year.bot.stop()
    print_table(
        ["Spam / good messages blocked, %", *(f"Quarter {n + 1}" for n in range(4))],
        ([group, *(" / ".join([*year.shares(n, [group])][::2]) for n in range(4))] for group in groups),
    )
    kills = year.bot.kills
    print(f"{len(events):,} messages; {kills.total()} kills, {kills[True]} in the middle of a write")
