"""A small chat bot: a spam gate, intents with a fallback, and a moderator.

    python scripts/chat_bot.py FOLDER

Type a message a line, with "@NAME " in front to say who sent it. As the moderator, type /spam or /ham to
correct the verdict on the last message, or /intent NAME to say what it meant. The folder keeps its lessons.
"""

import subprocess
import sys
from pathlib import Path

from textnb import Classifier, Gate, TextnbError


def answer(gate: Gate, intents: Classifier, text: str, member: str | None) -> str:
    verdict = gate.check(text, member)
    if verdict.action != "allow":
        return "(blocked as spam)" if verdict.action == "block" else "(flagged as spam)"
    intent = intents.classify(text, threshold="auto").label
    return "Sorry, I did not understand. 抱歉，我没听懂。" if intent is None else f"(handled as {intent})"


def correct(gate: Gate, intents: Classifier, line: str, text: str, member: str | None) -> str:
    match line.split(maxsplit=1):
        case ["/spam" | "/ham"] if text:
            return f"(learned as {line[1:]}: {gate.report(text, line[1:], member)})"
        case ["/intent", name] if text:
            return f"(learned as {name}: {intents.learn(text, name)})"
    return "After a message, type /spam, /ham or /intent NAME."


def chat(folder: Path) -> None:
    with Gate.open(folder) as gate:
        if not (path := folder / "intents.model").exists():
            train = [sys.executable, "-m", "textnb", "train", "starter:intents", "-m", path]
            subprocess.run(train, check=True, capture_output=True)
        with Classifier.open(path) as intents:
            member, text = None, ""
            for line in filter(None, map(str.strip, sys.stdin)):
                try:
                    if line.startswith("/"):
                        print(correct(gate, intents, line, text, member), flush=True)
                    else:
                        member, _, text = line.partition(" ") if line.startswith("@") else (None, "", line)
                        print(answer(gate, intents, text, member), flush=True)
                except TextnbError as error:
                    print(f"(error: {error})", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    chat(Path(sys.argv[1]).expanduser())
