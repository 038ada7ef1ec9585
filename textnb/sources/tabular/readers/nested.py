"""Where the rows are in a JSON or YAML value: tables, lists of intents, and chats."""

import re
import shlex
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from textnb.content.files import Source
from textnb.core.patterns import regex
from textnb.errors import CorpusError, listed
from textnb.sources.tabular.layout.headers import is_split_name, label_rank, name_key, text_rank
from textnb.sources.tabular.readers.exports import CHATS, Export, export_of, joined_pieces

# The keys under which Rasa, Watson, Alexa and the like keep their intents or examples.
_WRAPPERS = ("nlu", "rasa_nlu_data", "common_examples", "interactionModel", "languageModel", "intents")
_PHRASES = regex(r"(\w+ )?(patterns|examples|utterances|phrases|samples|questions|queries|texts)|问法|语料")
# Rasa's [text](entity), [text]{"entity": ...} and [text][{...}, {...}].
_ENTITY = regex(r"\[([^\][]*+)\](?:\([^()]*+\)|\{[^{}]*+\}|\[\{[^\][]*+\])")
# SNIPS's YAML has them the other way round: [slot:entity](text), or with no text.
_SLOT = regex(r"\[[^\][]*+\](?:\(([^()]*+)\))?")
_COMMENT = regex(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_HEADING = regex(r"#++ *+(?:intent *+:(.++))?")


def load_markdown(source: Source, encoding: str | None) -> list[Any]:
    """The examples under each "## intent:" of Rasa's Markdown. Its other sections have no label."""
    rows, label = [], None
    for line in map(str.strip, _COMMENT.sub("", source.text(encoding)[0]).splitlines()):
        if heading := _HEADING.match(line):
            label = heading[1]
        elif label and line.startswith(("-", "*", "+")):
            rows.append({"label": label, "text": _example(line[1:])})
    return rows


def load_yaml(source: Source, encoding: str | None) -> list[Any]:
    """The file's documents. A "---" at its end opens an empty one, which is left out."""
    import yaml

    # Every value stays a string, so the intent "no" is not False.
    class Loader(yaml.BaseLoader):
        def compose_node(self, parent: Any, index: Any) -> Any:
            # A few lines of these can stand for gigabytes.
            if self.check_event(yaml.AliasEvent):
                raise CorpusError(f"{source.name}: YAML aliases (*name) are not read. Write them out.")
            return super().compose_node(parent, index)

    try:
        return [*filter(None, yaml.load_all(source.text(encoding)[0], Loader))]
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{source.name}:{mark.line + 1}" if mark else source.name
        cause = getattr(error, "problem", error)
        raise CorpusError(f"{place}: not valid YAML ({cause}). Correct it there.") from error


def are_rows(values: list[Any], name: str) -> bool:
    """Whether each of these values is one row as it stands."""
    return rows_in(values, name) == values if len(values) == 1 else not _phrases_key(values)


def rows_in(values: list[Any], name: str) -> list[Any]:
    """The rows in a file's values."""
    value = values[0] if len(values) == 1 else values
    while isinstance(value, dict) and (key := next((k for k in _WRAPPERS if _wraps(value, k)), None)):
        value = value[key]
    if isinstance(value, dict):
        _refuse_splits(value, name)
        chats = _chats(value)
        value = [row for chat in chats for row in _messages(*chat)] if chats else _rows_in_object(value)
    rows = value if isinstance(value, list) else [value]
    return [*_examples(rows, key)] if (key := _phrases_key(rows)) else rows


def _wraps(value: dict[str, Any], key: str) -> bool:
    return isinstance(value.get(key), dict) or _holds(value.get(key), dict)


def _holds(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], kind)


def _refuse_splits(value: dict[str, Any], name: str) -> None:
    splits = [key for key, item in value.items() if is_split_name(key) and isinstance(item, list | dict)]
    if len(splits) > 1:
        first = "train" if "train" in splits else splits[0]
        pick = shlex.quote(f".{first}" if first.isascii() and first.isidentifier() else f'.["{first}"]')
        raise CorpusError(
            f"{name}: it holds the splits {listed(splits)}, which are not labels. "
            f"Pick one and save it apart, as with: jq {pick} {shlex.quote(name)} > {shlex.quote(first)}.json"
        )


def _rows_in_object(value: dict[str, Any]) -> list[Any]:
    named = any(map(text_rank, value))
    # pandas writes {"columns": [...], "data": [[...]]}, or {column: {row: cell}}, or {row: {column: cell}}.
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [value["columns"], *value["data"]]
    tables = [item for item in value.values() if _holds(item, dict)]
    if tables and len(tables) == len(value) and all(_is_in_pieces(table[0]) for table in tables):
        return [{"label": label, "text": _example(text)} for label, texts in value.items() for text in texts]
    # Beside the texts, there may be a list of their authors.
    tables = [table for table in tables if any(map(text_rank, table[0]))] or tables
    tables = tables or [item for item in value.values() if _holds(item, list)]
    # A title beside them is that of all the texts.
    if len(tables) == 1 and (not named or (_has_text(tables[0][0]) and max(map(text_rank, value)) == 1)):
        return [*tables[0]]
    records = [item for item in value.values() if isinstance(item, dict)]
    if records and len(records) == len(value):
        if all(key.isdecimal() for key in value):
            return records
        labelled = [{"label": label} | item for label, item in value.items()]
        if _phrases_key(labelled):
            return labelled
        if not named and all(map(_has_text, records)):
            return records
    # A service's answer has them a level down.
    inner = [item for record in records for item in record.values() if _holds(item, dict)]
    if len(inner) == 1 and not (tables or named or any(map(label_rank, value))):
        return [*inner[0]]
    if not value or not all(isinstance(item, list | dict) for item in value.values()):
        return [value]
    by_column = named and (len(value) == 1 or any(map(label_rank, value)))
    if all(isinstance(item, list) for item in value.values()) and not by_column:
        pairs = ((label, text) for label, texts in value.items() for text in texts)
        return [{"label": label} | (text if _has_text(text) else {"text": text}) for label, text in pairs]
    columns = [list(item.values()) if isinstance(item, dict) else item for item in value.values()]
    return [dict(zip(value, row, strict=True)) for row in zip_longest(*columns)]


def _label_key(row: Any) -> str | None:
    if not isinstance(row, dict):
        return None
    keys = [
        key for key, item in row.items() if isinstance(item, str | int) and (label_rank(key) or key == "name")
    ]
    # SNIPS writes "type: intent" beside the name.
    keys = [key for key in keys if (key, row[key]) != ("type", "intent")]
    return max(keys, key=lambda key: (key == "intent", label_rank(key), key != "type"), default=None)


def _phrases_key(rows: list[Any]) -> str | None:
    """If each row is an intent, the key of its many texts."""
    intents = [row for row in rows[:1000] if _label_key(row)]
    # A row that has a text of its own is a document. An intent may have a description.
    own = [key for row in intents[:1] for key, item in row.items() if isinstance(item, str)]
    if any(text_rank(key) > 1 and key != "description" for key in own):
        return None
    for key in dict.fromkeys(key for row in intents[:20] for key in row):
        lists = [row[key] for row in intents if isinstance(row.get(key), list)]
        if _PHRASES.fullmatch(name_key(key)) and (lists or key == "examples"):
            return str(key)
        # A list under "text" may also be the words of one text. Then labels recur, and no item has a space.
        spaced = any(isinstance(item, str) and " " in item.strip() for items in lists for item in items)
        if text_rank(key) and spaced and len({row[_label_key(row)] for row in intents}) == len(intents):
            return str(key)
    return None


def _examples(intents: list[Any], key: str) -> Iterator[dict[str, Any]]:
    # Rasa lists synonyms, patterns and lookup tables among its intents. Those have no label.
    for intent in intents:
        if not (label := _label_key(intent)):
            continue
        texts = intent.get(key) or []
        if not isinstance(texts, list):
            texts = [line.strip().removeprefix("- ") for line in str(texts).split("\n") if line.strip()]
        for example in texts:
            yield {"label": intent[label], "text": _example(example, snips=intent.get("type") == "intent")}


def _example(example: Any, *, snips: bool = False) -> Any:
    """Its text, without entity marks."""
    if _is_in_pieces(example):
        return joined_pieces(example["data"])
    text = example.get("text", example) if isinstance(example, dict) else example
    return (_SLOT if snips else _ENTITY).sub(r"\1", text) if isinstance(text, str) else text


def _has_text(value: Any) -> bool:
    return isinstance(value, dict) and any(map(text_rank, value))


def _is_in_pieces(example: Any) -> bool:
    """As SNIPS and Dialogflow have it: {"data": [{"text": "play "}, {"text": "jazz", "entity": "genre"}]}."""
    return isinstance(example, dict) and _holds(example.get("data"), dict) and "text" in example["data"][0]


def _chats(value: dict[str, Any]) -> list[tuple[dict[str, Any], Export]]:
    """One chat, or those of a whole Telegram account, each with the export that it is."""
    groups = [value.get(key) for key in ("chats", "left_chats")]
    lists = [group["list"] for group in groups if isinstance(group, dict) and _holds(group.get("list"), dict)]
    return [
        (chat, export)
        for chat in [chat for chats in lists for chat in chats] or [value]
        if isinstance(chat, dict) and _holds(chat.get("messages"), dict)
        if (export := export_of(chat["messages"][0], CHATS)) and {"type", "participants"} & chat.keys()
    ]


def _messages(chat: dict[str, Any], export: Export) -> Iterator[dict[str, Any]]:
    """Those that have text."""
    rows = (export.row(message) for message in chat["messages"] if isinstance(message, dict))
    return ({"chat": chat.get("name"), **row} for row in rows if row["text"].strip())
