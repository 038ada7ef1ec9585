"""The dialogue of `textnb label`: showing a row, and reading a key or a label. `sort --ask` reads so too."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import partial
from typing import NamedTuple, Protocol

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.validation import Validator

from textnb.cli.explain import highlight
from textnb.cli.output import complain, say, write_table
from textnb.core.escapes import visible
from textnb.core.labels import clean_label
from textnb.errors import TextnbError
from textnb.evaluation.metrics import wilson_interval
from textnb.labelling.sitting import Labelling, Question

_KEYS = "123456789"
_TELLING_WORDS, _FIELD_CHARACTERS = 5, 200


class _Keystroke(Enum):
    SKIP = auto()
    UNDO = auto()
    STOP = auto()


class Sitting(Protocol):
    def spelled(self, typed: str, /) -> str: ...
    def answer(self, typed: str, /) -> str: ...
    def skip(self) -> None: ...
    def undo(self) -> bool: ...


class Turn(NamedTuple):
    """The answers that a question offers."""

    by_key: dict[str, str]
    # All that typing can find, the likeliest first.
    known: list[str]
    # Whether a key answers without Enter.
    at_once: bool = True


def ask_all(sitting: Labelling) -> None:
    converse(
        sitting, lambda: _show(sitting, sitting.question) if sitting.question else _show_end(sitting), "label"
    )


def converse(sitting: Sitting, show: Callable[[], Turn | None], noun: str) -> None:
    """`show` writes the next question, and gives None when there is none left."""
    prompt: PromptSession[str | _Keystroke] = PromptSession(erase_when_done=True, reserve_space_for_menu=4)
    # Between two prompts too, so that keys typed ahead are not echoed and Ctrl-C waits for a save.
    with prompt.input.raw_mode():
        while True:
            reply = _read(prompt, sitting, show(), noun)
            if reply is _Keystroke.STOP:
                return
            try:
                say(_act(sitting, reply))
            except TextnbError as error:
                complain("Error", str(error))


def describe_measure(sitting: Labelling) -> str | None:
    if not (hits := sitting.measured()):
        return None
    low, high = wilson_interval(sum(hits), len(hits))
    return (
        f"It guessed {sum(hits)} of {len(hits)} random rows: an accuracy of {sum(hits) / len(hits):.0%} "
        f"(95% interval {low:.0%} to {high:.0%})."
    )


def _act(sitting: Sitting, reply: str | _Keystroke) -> str:
    if isinstance(reply, str):
        return f"> {sitting.answer(reply)}"
    if reply is _Keystroke.SKIP:
        sitting.skip()
        return "Skipped."
    return "Undone." if sitting.undo() else "There is nothing to undo."


def _choices(likeliest: Sequence[str], in_order: Sequence[str]) -> dict[str, str]:
    """Each key's label, the likeliest first. While there are keys for all, a label keeps its own."""
    if all(len(label) == 1 and label in f"0{_KEYS}" for label in likeliest):
        return {label: label for label in likeliest}
    if len(likeliest) <= len(_KEYS):
        return {_KEYS[in_order.index(label)]: label for label in likeliest}
    return dict(zip(_KEYS, likeliest, strict=False))


def _show(sitting: Labelling, question: Question) -> Turn:
    row, probabilities, (why, text, words) = question
    labelled, lately = sitting.labelled, sitting.lately()
    right = f", guessed {sum(lately)} of the last {len(lately)}" if lately else ""
    if len(sitting.answers) == len(sitting.measured()) and (measure := describe_measure(sitting)):
        say(measure)
    say()
    say(f"{row.id} ({len(labelled):,} of {sitting.total:,} labelled{right})")
    for name, value in sitting.beside_text(row):
        say(f"{name}: {value[:_FIELD_CHARACTERS]}")
    highlight(text, words)
    choices = _choices([*probabilities], sitting.labels)
    # Terms such as "(prior)" are no words of the row.
    terms = [(name, weight) for name, weight in why.evidence if name[:1] + name[-1:] != "()"]
    telling = {
        label: ", ".join([name for name, weight in terms if sign * weight > 0][:_TELLING_WORDS])
        for label, sign in ((why.best, 1), (why.rival, -1))
    }
    if choices:
        rows = [
            (f"  {key}", label, f"{probabilities[label]:4.0%}", telling.get(label, ""))
            for key, label in choices.items()
        ]
        write_table(["key", "label", "probability", "text"], rows, header=False)
    return Turn(choices, [*probabilities])


def _show_end(sitting: Labelling) -> Turn | None:
    say()
    say("Every row is labelled." if len(sitting.labelled) == sitting.total else "Only skipped rows are left.")
    return None


def _read(
    prompt: PromptSession[str | _Keystroke], sitting: Sitting, turn: Turn | None, noun: str
) -> str | _Keystroke:
    """On an empty line, one key answers. Anything else begins a label."""
    line, keys = prompt.default_buffer, KeyBindings()
    choices, labels, quick = turn or Turn({}, [])
    at_once: dict[str, str | _Keystroke] = {"left": _Keystroke.UNDO, **(choices if quick else {})}
    if not turn:
        at_once["enter"], hint = _Keystroke.STOP, "Enter: finish  ←: undo"
    else:
        at_once["right"], hint = _Keystroke.SKIP, f"type a {noun}  →: skip  ←: undo  Ctrl-D: stop"
    if labels:
        at_once["enter"], hint = labels[0], f"Enter: accept  digit{'' if quick else ', Enter'}: pick  {hint}"

    def reply(event: KeyPressEvent, given: str | _Keystroke) -> None:
        event.app.exit(result=given)

    for key, given in at_once.items():
        keys.add(key, filter=Condition(lambda: not line.text))(partial(reply, given=given))

    def remark() -> str:
        is_new = clean_label(line.text) and sitting.spelled(line.text) not in labels
        return f"new {noun}" if is_new and (quick or line.text not in choices) else ""

    shown = {label: visible(label) for label in labels}
    completer = WordCompleter(labels, ignore_case=True, display_dict=shown, sentence=True, match_middle=True)
    try:
        given = prompt.prompt(
            "> ",
            key_bindings=keys,
            completer=completer,
            placeholder=[("ansibrightblack", hint)],
            rprompt=remark,
            validator=Validator.from_callable(lambda text: bool(turn and clean_label(text)), hint),
            validate_while_typing=False,
        )
    except (EOFError, KeyboardInterrupt):
        return _Keystroke.STOP
    return given if quick or isinstance(given, _Keystroke) else choices.get(given, given)
