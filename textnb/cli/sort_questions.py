"""The dialogue of `textnb sort --ask`."""

from functools import partial

from textnb.cli.output import say, write_table
from textnb.cli.questions import Turn, converse
from textnb.sorting.asking import Asking

_EXCERPT = 300


def ask_about_files(asking: Asking) -> None:
    converse(asking, partial(_show, asking), "folder")


def _show(asking: Asking) -> Turn | None:
    question = asking.question()
    say()
    if question is None:
        say("That was the last file.")
        return None
    say(f"{question.file} ({len(asking.answers) + 1:,} of {len(asking.stayed):,}): {question.reason}")
    if question.text:
        say(" ".join(question.text.split())[:_EXCERPT])
    choices = {str(key): folder for key, folder in enumerate(question.choices, 1)}
    rows = [(f"  {key}", folder, f"{question.choices[folder]:4.0%}") for key, folder in choices.items()]
    write_table(["key", "folder", "probability"], rows, header=False)
    # Otherwise the "2" of "2025/Taxes" would pick the second.
    at_once = not any(folder.startswith((*choices,)) for folder in question.folders)
    return Turn(choices, [*dict.fromkeys([*question.choices, *question.folders])], at_once)
