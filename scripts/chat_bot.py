"""A small chat bot: a spam gate that earns the right to block, intents with a fallback, and a moderator.

    python scripts/chat_bot.py FOLDER

Type a message a line, with "@NAME " in front to say who sent it. As the moderator, type /spam or /ham to
correct the verdict on the last message, or /intent NAME to say what it meant. The folder keeps its lessons.
"""

import asyncio
import json
import subprocess
import sys
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from textnb import Classifier, TextnbError

# The probability of spam above which a message is flagged: at first, and at the very least.
FIRST_CUTOFF, LOWEST_CUTOFF = 0.95, 0.7
# Nobody reports what was blocked, so above this the gate takes its own word for it.
CERTAIN = 0.99
# A message counts as good once this many more have come and nobody has reported it.
GRACE = 20
# The gate measures itself on the latest good messages, and blocks once it has met enough.
WINDOW, ENOUGH = 500, 400


def opened(path: Path, starter: str) -> Classifier:
    """The model at `path`, trained on a starter set unless you have put one of your own there."""
    if not path.exists():
        train = [sys.executable, "-m", "textnb", "train", f"starter:{starter}", "-m", str(path)]
        subprocess.run(train, check=True, stdout=subprocess.DEVNULL)
    return Classifier.open(path)


@dataclass
class Message:
    member: str
    text: str
    # Of spam.
    probability: float
    flagged: bool
    blocked: bool
    # What a moderator has called it.
    label: str | None = None


class Gate:
    """People report spam and never good messages, so the gate has to learn those by itself.

    Each call to the model runs in a thread, since it may wait for the disk or for another process.
    """

    def __init__(self, model: Classifier, standing: dict[str, int], scores: list[float]) -> None:
        self.model = model
        # Each member's good messages less their spam. Below zero, nothing is learned from them as good.
        self.standing = standing
        # For each of the latest good messages, its probability of spam before the model had learned it.
        self.scores = deque(scores, WINDOW)
        self.waiting: deque[Message] = deque()

    @classmethod
    @contextmanager
    def opened(cls, folder: Path) -> Iterator["Gate"]:
        folder.mkdir(parents=True, exist_ok=True)
        record, draft = folder / "gate.json", folder / "gate.json.new"
        with opened(folder / "spam.model", "spam") as model:
            gate = cls(model, *(json.loads(record.read_text()) if record.exists() else ({}, [])))
            try:
                yield gate
            finally:
                draft.write_text(json.dumps([gate.standing, [*gate.scores]]))
                draft.replace(record)

    @property
    def blocking(self) -> bool:
        return len(self.scores) >= ENOUGH

    @property
    def cutoff(self) -> float:
        """So high that at most one of the latest good messages would have been blocked."""
        return max(LOWEST_CUTOFF, sum(sorted(self.scores)[-2:]) / 2) if self.blocking else FIRST_CUTOFF

    async def check(self, member: str, text: str) -> Message:
        verdict = await asyncio.to_thread(self.model.classify, text)
        probability = verdict.probabilities["spam"]
        flagged = verdict.label == "spam" and (verdict.taught or probability > self.cutoff)
        message = Message(member, text, probability, flagged, flagged and (self.blocking or verdict.taught))
        # Nobody sees a blocked message, so nobody's silence says that it was good.
        if not message.blocked:
            self.waiting.append(message)
        elif probability > CERTAIN:
            await asyncio.to_thread(self.model.learn, text, "spam")
        if len(self.waiting) > GRACE:
            old = self.waiting.popleft()
            if old.label is None and self.standing.get(old.member, 0) >= 0:
                await self.correct(old, "ham")
        return message

    async def correct(self, message: Message, label: str) -> str:
        outcome = await asyncio.to_thread(self.model.learn, message.text, label)
        if message.label != label:
            message.label = label
            self.standing[message.member] = self.standing.get(message.member, 0) + (
                1 if label == "ham" else -1
            )
            if label == "ham":
                self.scores.append(message.probability)
        return outcome


class Bot:
    def __init__(self, gate: Gate, intents: Classifier) -> None:
        self.gate, self.intents = gate, intents
        self.last: Message | None = None

    async def reply(self, line: str) -> str:
        if line.startswith("/"):
            return await self.correct(*line.split(maxsplit=1))
        # A line with no name is from somebody new.
        member, _, text = line.partition(" ") if line.startswith("@") else (f"@{uuid.uuid4()}", "", line)
        self.last = await self.gate.check(member, text)
        if self.last.flagged:
            return "(blocked as spam)" if self.last.blocked else "(flagged as spam)"
        intent = await asyncio.to_thread(self.intents.classify, text, threshold="auto")
        if intent.label is None:
            return "Sorry, I did not understand. 抱歉，我没听懂。"
        return f"(handled as {intent.label})"

    async def correct(self, command: str, name: str = "") -> str:
        if command not in ("/spam", "/ham", "/intent") or self.last is None:
            return "After a message, type /spam, /ham or /intent NAME."
        try:
            if command == "/intent":
                outcome = await asyncio.to_thread(self.intents.learn, self.last.text, name)
            else:
                outcome = await self.gate.correct(self.last, name := command[1:])
        except TextnbError as error:
            return f"(not learned: {error})"
        return f"(learned as {name}: {outcome})"


async def chat(folder: Path) -> None:
    with Gate.opened(folder) as gate, opened(folder / "intents.model", "intents") as intents:
        bot = Bot(gate, intents)
        # A real bot would take these from its chat service.
        while line := await asyncio.to_thread(sys.stdin.readline):
            if line.strip():
                print(await bot.reply(line.strip()), flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    asyncio.run(chat(Path(sys.argv[1])))
