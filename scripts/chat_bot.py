"""A small chat bot: intents with a fallback, a spam gate, and a moderator who corrects both.

    python scripts/chat_bot.py MODEL_FOLDER

Type a message a line. As the moderator, type /spam or /ham to correct the verdict on the last message,
or /intent NAME to say what it meant. The corrections are kept in the folder.
"""

import asyncio
import csv
import sys
from pathlib import Path

from textnb import Classifier, TextnbError

CORPORA = Path(__file__).resolve().parents[1] / "corpora"


def opened(path: Path, starter: str) -> Classifier:
    """The model at `path`, trained on a starter set if it is new."""
    model = Classifier.open(path)
    if not len(model.classes_):
        with (CORPORA / f"{starter}.tsv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
        model.fit([row["text"] for row in rows], [row["label"] for row in rows])
    return model


class Bot:
    """Each call to a model runs in a thread, since it may wait for the disk or for another process."""

    def __init__(self, spam: Classifier, intents: Classifier) -> None:
        self.spam, self.intents = spam, intents
        self.last: str | None = None

    async def reply(self, message: str) -> str:
        if message.startswith("/"):
            return await self.correct(*message.split(maxsplit=1))
        self.last = message
        # Blocking a real person is twenty times as bad as letting one spam through.
        verdict = await asyncio.to_thread(self.spam.classify, message, loss={("ham", "spam"): 20})
        if verdict.label == "spam":
            return "(blocked as spam)"
        intent = await asyncio.to_thread(self.intents.classify, message, threshold=0.6, min_known=0.3)
        if intent.label is None:
            return "Sorry, I did not understand. 抱歉，我没听懂。"
        return f"(handled as {intent.label})"

    async def correct(self, command: str, name: str = "") -> str:
        lessons = {"/spam": (self.spam, "spam"), "/ham": (self.spam, "ham"), "/intent": (self.intents, name)}
        if command not in lessons or self.last is None:
            return "After a message, type /spam, /ham or /intent NAME."
        model, label = lessons[command]
        try:
            outcome = await asyncio.to_thread(model.learn, self.last, label)
        except TextnbError as error:
            return f"(not learned: {error})"
        return f"(learned as {label}: {outcome})"


async def chat(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (
        opened(folder / "spam.model", "spam") as spam,
        opened(folder / "intents.model", "intents") as intents,
    ):
        bot = Bot(spam, intents)
        # A real bot would take these from its chat service.
        while line := await asyncio.to_thread(sys.stdin.readline):
            if line.strip():
                print(await bot.reply(line.strip()), flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    asyncio.run(chat(Path(sys.argv[1])))
