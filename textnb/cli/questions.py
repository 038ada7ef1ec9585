"""The dialogue of `textnb label`: showing a row, and reading a key or a label."""

from collections.abc import Sequence
from enum import Enum, auto
from functools import partial

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.validation import Validator

from textnb.cli.explain import highlight
from textnb.cli.output import complain, say, visible, write_table
from textnb.core.labels import clean_label
from textnb.errors import TextnbError
from textnb.labelling.sitting import Labelling, Question

_KEYS = "123456789"
_TELLING_WORDS, _FIELD_CHARACTERS = 5, 200


class _Keystroke(Enum):
    SKIP = auto()
    UNDO = auto()
    STOP = auto()


def ask_all(sitting: Labelling) -> None:
    prompt: PromptSession[str | _Keystroke] = PromptSession(erase_when_done=True, reserve_space_for_menu=4)
    # Between two prompts too, so that keys typed ahead are not echoed and Ctrl-C waits for a save.
    with prompt.input.raw_mode():
        while True:
            choices = _show(sitting, sitting.question) if sitting.question else _show_end(sitting)
            reply = _read(prompt, sitting, choices)
            if reply is _Keystroke.STOP:
                return
            try:
                say(_act(sitting, reply))
            except TextnbError as error:
                complain("Error", str(error))


def _act(sitting: Labelling, reply: str | _Keystroke) -> str:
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


def _show(sitting: Labelling, question: Question) -> dict[str, str]:
    row, probabilities, (why, text, words) = question
    labelled, lately = sitting.labelled, sitting.lately()
    right = f", guessed {sum(lately)} of the last {len(lately)}" if lately else ""
    say()
    say(f"{row.id} ({len(labelled):,} of {sitting.total:,} labelled{right})")
    for name, value in row.fields:
        say(f"{name}: {value[:_FIELD_CHARACTERS]}")
    highlight(text, words)
    choices = _choices([*probabilities], [*dict.fromkeys(str(other.label) for other in labelled)])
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
    return choices


def _show_end(sitting: Labelling) -> dict[str, str]:
    say()
    say("Every row is labelled." if len(sitting.labelled) == sitting.total else "Only skipped rows are left.")
    return {}


def _read(
    prompt: PromptSession[str | _Keystroke], sitting: Labelling, choices: dict[str, str]
) -> str | _Keystroke:
    """On an empty line, one key answers. Anything else begins a label."""
    line, keys = prompt.default_buffer, KeyBindings()
    labels = [*sitting.question.probabilities] if sitting.question else []
    at_once: dict[str, str | _Keystroke] = {"left": _Keystroke.UNDO, **choices}
    if not sitting.question:
        at_once["enter"], hint = _Keystroke.STOP, "Enter: finish  ←: undo"
    else:
        at_once["right"], hint = _Keystroke.SKIP, "type a label  →: skip  ←: undo  Ctrl-D: stop"
    if labels:
        at_once["enter"], hint = labels[0], f"Enter: accept  digit: pick  {hint}"

    def reply(event: KeyPressEvent, given: str | _Keystroke) -> None:
        event.app.exit(result=given)

    for key, given in at_once.items():
        keys.add(key, filter=Condition(lambda: not line.text))(partial(reply, given=given))

    def remark() -> str:
        return "new label" if clean_label(line.text) and sitting.spelled(line.text) not in labels else ""

    shown = {label: visible(label) for label in labels}
    completer = WordCompleter(labels, ignore_case=True, display_dict=shown, sentence=True, match_middle=True)
    try:
        return prompt.prompt(
            "> ",
            key_bindings=keys,
            completer=completer,
            placeholder=[("ansibrightblack", hint)],
            rprompt=remark,
            validator=Validator.from_callable(
                lambda text: bool(sitting.question and clean_label(text)), hint
            ),
            validate_while_typing=False,
        )
    except (EOFError, KeyboardInterrupt):
        return _Keystroke.STOP
