"""The exports of other programs: how each is known, and where its text and labels are."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from textnb.core.patterns import regex
from textnb.sources.tabular.layout.headers import label_rank
from textnb.sources.tabular.readers.records import part_of, record_in

# A row by the names of its columns. Its values are JSON's, or the cells of a table.
Row = dict[str, Any]

_STUDIO_NOTES = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"}
_TELEGRAM_NOTES = ("id", "date", "from", "from_id", "forwarded_from")
_MESSENGER_NOTICE = regex(
    r".* sent (an attachment|a (photo|video|sticker|link|voice message|GIF( from .+)?))\."
    r"|(.* )?[Rr]eacted \S+ to your message ?|Liked a message|You are now connected on Messenger\.?"
)


class Export(NamedTuple):
    # As `train` names it.
    name: str
    # The keys or columns that mark it.
    marks: str
    # From one of its records to a plain row. No label is None there, and "none of the labels" is [].
    row: Callable[[Row], Row] = dict
    # For marks that other tables have too, a test of the first record.
    fits: Callable[[Row], bool] = bool
    # Whether it joins a row's labels with "#".
    hashed: bool = False
    # Whether a row with no label was turned down, and so is no example of a label given to the whole file.
    answered: bool = False

    @property
    def rewrites(self) -> bool:
        return self.row is not dict


def _value(cell: Any) -> Any:
    return (record_in(cell) or cell) if isinstance(cell, str) else cell


def _chosen(value: Any) -> list[str]:
    """What was picked in one of Label Studio's Choices or Taxonomy controls."""
    if isinstance(value, list):
        return [label for item in value for label in _chosen(item)]
    paths = value.get("taxonomy") if isinstance(value, dict) else None
    if isinstance(paths, list):
        return ["/".join(map(str, part_of(path, ""))) for path in paths]
    return [*map(str, part_of(value, ".choices"))]


def _records(value: Any) -> list[Row]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _studio_task(task: Row) -> Row:
    """The task's data, a column for each control, and all their choices as the label."""
    annotations = _records(_value(task.get("annotations") or task.get("completions")))
    done = [one for one in annotations if not (one.get("was_cancelled") or one.get("skipped"))]
    answers = [
        {
            str(result.get("from_name")): chosen
            for result in results
            if (chosen := _chosen(result.get("value")))
        }
        for one in [one for one in done if one.get("ground_truth")] or done
        for results in [_records(one.get("result"))]
    ]
    # What most annotators chose, and in a tie the last of them.
    answer = max(reversed(answers[-100:]), key=answers.count, default=None)
    data = _value(task["data"])
    row = {**(data if isinstance(data, dict) else {"text": data}), "label": None}
    if answer is not None:
        # With its own name beside "label", a control called "category" would leave the choice open.
        row |= {name: chosen for name, chosen in answer.items() if len(answer) > 1 or label_rank(name) < 3}
        row["label"] = answer.get("label") or [label for chosen in answer.values() for label in chosen]
    return row


def _studio_row(row: Row) -> Row:
    return {name: _chosen(_value(cell)) or cell for name, cell in row.items() if name not in _STUDIO_NOTES}


def _prodigy_task(task: Row) -> Row:
    """The options that were ticked, or else the label that was asked about, unless it was turned down."""
    label = task.get("accept") or task.get("label")
    return task | {"label": None if task["answer"] in ("reject", "ignore") else label}


def _is_answered(task: Row) -> bool:
    return task["answer"] in ("accept", "reject", "ignore")


def joined_pieces(pieces: Any) -> str:
    """Telegram cuts a text wherever the style changes, even inside a word, and SNIPS at each entity."""
    pieces = pieces if isinstance(pieces, list) else [pieces or ""]
    return "".join(str(piece.get("text", "") if isinstance(piece, dict) else piece) for piece in pieces)


def _telegram_message(message: Row) -> Row:
    own = {key: item for key, item in message.items() if key in _TELEGRAM_NOTES or label_rank(key) == 3}
    return own | {"text": joined_pieces(message.get("text"))}


def _messenger_message(message: Row) -> Row:
    own = {key: item for key, item in message.items() if label_rank(key) == 3}
    text = _from_escaped_bytes(message.get("content"))
    event = "call_duration" in message or message.get("type") in ("Call", "Subscribe", "Unsubscribe")
    notice = event or _MESSENGER_NOTICE.fullmatch(text)
    sender = _from_escaped_bytes(message.get("sender_name"))
    return own | {"from": sender, "timestamp_ms": message.get("timestamp_ms"), "text": "" if notice else text}


def _from_escaped_bytes(value: Any) -> str:
    """Facebook escapes each byte of UTF-8 as if it were a character."""
    with suppress(UnicodeError):
        return str(value or "").encode("latin-1").decode()
    return str(value)


_ACCEPTED = "Prodigy's export, where only an accepted answer is a label"
EXPORTS = (
    Export("Label Studio's export", "id data annotations", _studio_task, lambda task: "text" not in task),
    Export("Label Studio's export", "id data completions", _studio_task),
    Export("Label Studio's export", "annotation_id annotator id", _studio_row),
    Export(_ACCEPTED, "answer label", _prodigy_task, _is_answered, answered=True),
    Export(_ACCEPTED, "answer accept", _prodigy_task, _is_answered, answered=True),
    Export("doccano's export", "id label Comments", hashed=True),
    Export("doccano's export", "id data label", hashed=True),
    Export("doccano's export", "text cats entities", lambda row: {"label": row["cats"]} | row),
)
# These are known only among the "messages" of a chat.
CHATS = (
    Export("Telegram's export", "type date text", _telegram_message),
    Export("Messenger's export", "sender_name timestamp_ms", _messenger_message),
    Export("Messenger's export", "sender_name timestamp", _messenger_message),
)


def export_of(first: Row, among: tuple[Export, ...] = EXPORTS) -> Export | None:
    """The export whose first record this is."""
    return next((one for one in among if {*one.marks.split()} <= first.keys() and one.fits(first)), None)
