"""The usual names of columns, and which row of a table, if any, holds its names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from itertools import takewhile

_TEXT = "text message content review 内容 文本 內容"
_MAYBE_TEXT = (
    "texts body sentence comment document sms msg tweet utterance query question abstract description "
    "正文 评论 評論 短信 消息 句子 问题"
)
_TITLE = "title subject headline 标题 標題"
_MAYBE_TITLE = "summary 主题 主題 主旨"
_LABEL = "label labels category class 标签 类别 標籤 類別"
_MAYBE_LABEL = (
    "target tag tags categories topic intent sentiment polarity type spam y 分类 分類 类型 情感 意图"
)
_SERIAL = re.compile(r"(.* )?id|index|idx|no|unnamed \d+|序号|编号")
_SPLIT = re.compile(
    r"(\w+ )?(train(ing)?|test(ing)?|dev|val|valid|validation|eval)( \w+)?|(训练|测试|验证)集?"
)
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?")
_MISSING = ("", "?", "NA")
# No header is looked for below this row.
_TOP = 20
# The columns that we add to a table. They hold guesses, so they are read only when the user names them.
RESULT_COLUMNS = ("textnb_label", "textnb_probability")


def name_key(name: str) -> str:
    """A name without what people vary: "Review_Text " and "reviewText" are both "review text"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name[:200]))
    return " ".join(re.findall(r"[^\W_]+", words.casefold()))


def text_rank(name: str) -> int:
    """How surely a column of this name holds the text: 3 for a usual name, 0 for none."""
    return _rank(name, _TEXT, _MAYBE_TEXT) or int(name_key(name) in _TITLE.split())


def label_rank(name: str) -> int:
    """The same for the label."""
    if name in RESULT_COLUMNS:
        return 0
    stem, _, last = name_key(name).rpartition(" ")
    return _rank(name, _LABEL, _MAYBE_LABEL) or int(stem in _LABEL.split() and last in ("name", "index"))


def numbered_labels(names: list[str]) -> list[int]:
    """The indexes of names such as "label1" and "label2", or "标签" and "标签二"."""
    by_stem: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        by_stem.setdefault(name_key(name).rstrip("0123456789一二三四五六七八九十 "), []).append(index)
    stems = [stem for stem, indexes in by_stem.items() if len(indexes) > 1 and label_rank(stem)]
    return by_stem[max(stems, key=label_rank)] if stems else []


def is_title_name(name: str) -> bool:
    return bool(_rank(name, _TITLE, _MAYBE_TITLE))


def is_usual_name(cell: str) -> bool:
    return len(cell) < 20 and name_key(cell) in f"{_TEXT} {_LABEL}".split()


def is_serial_name(name: str) -> bool:
    return bool(_SERIAL.fullmatch(name_key(name)))


def is_split_name(name: str) -> bool:
    return bool(_SPLIT.fullmatch(name_key(name)))


def is_number(cell: str) -> bool:
    return len(cell) < 40 and bool(_NUMBER.fullmatch(cell))


def is_sentence(cell: str) -> bool:
    return len(cell.encode()) > 30 or len(cell.split()) > 4 or cell.endswith((*".!。！",))


def find_header(rows: list[list[str]], given: Collection[str]) -> int | None:
    """The index of the header among a table's first rows, stripped. `given` are names known to be in it."""
    filled = [len(row) - row.count("") for row in rows]
    if not any(filled):
        return None
    wanted = {name_key(name) for name in given if not name.isdecimal()} - {""}
    for index, row in enumerate(rows[:_TOP]):
        named = any(map(text_rank, row)) and any(map(label_rank, row)) and sum(map(is_usual_name, row))
        if (named and _could_be_names(row)) or (wanted and wanted <= set(map(name_key, row))):
            return index
        if RESULT_COLUMNS[0] in row:
            return index
    if len(rows[0]) == 1 and text_rank(rows[0][0]) == 3:
        return 0
    return _header_by_contrast(rows, filled)


def follows_data(rows: list[list[str]], header: int) -> bool:
    """Whether the rows above the header are data, as after a sort: each has a label that occurs below."""
    for column, name in enumerate(rows[header]):
        if header and label_rank(name):
            below = {row[column] for row in rows[header + 1 :] if len(row) > column} - {""}
            width = len(rows[header])
            return all(len(row) == width and all(row) and row[column] in below for row in rows[:header])
    return False


def _header_by_contrast(rows: list[list[str]], filled: list[int]) -> int | None:
    """A header is a row of names that is unlike the rows below it."""
    widths = sorted(filter(None, filled))
    width = widths[(len(widths) - 1) // 2]
    top = range(min(_TOP, len(rows)))
    # Titles fill fewer cells than the table does. pandas leaves the name of its index empty.
    full = [index for index in top if filled[index] > width / 2]
    if not full:
        return None
    if _counts_columns(rows[full[0]]):
        return full[0]
    kinds = _kinds(rows)
    above = list(takewhile(lambda index: _likeness(rows, index, kinds) <= 0, full)) if kinds else full[:1]
    names = [index for index in above if _could_be_names(rows[index])]
    for index in names:
        if any(map(is_usual_name, rows[index])):
            return index
    # Of notes, an empty row and a header, take the header.
    usual_length = sorted(map(len, rows))[len(rows) // 2]
    starts = [index for index in names if index - 1 not in full and len(rows[index]) <= usual_length]
    if not starts:
        return None
    row = rows[starts[-1]]
    if kinds and width > 1:
        return starts[-1] if _likeness(rows, starts[-1], kinds) < 0 and not _rare_label(row, kinds) else None
    return starts[-1] if width > 2 or any(map(text_rank, row)) else None


def _counts_columns(row: list[str]) -> bool:
    """Whether these are names that a program made up: "0", "1" or "V1", "V2"."""
    names = [cell for cell in row if cell]
    stem = names[0][:-1]
    counted = ([f"{stem}{number}" for number in range(first, first + len(names))] for first in (0, 1))
    # Bare numbers from 1 are as likely to be data.
    return (
        len(names) > 1 and (stem.replace("_", " ").strip().isalpha() or names[0] == "0") and names in counted
    )


def _rare_label(row: list[str], kinds: dict[int, Counter[str] | None]) -> bool:
    """Whether the row may be a short text whose label, like some others, occurs only once."""
    others_too = all(values and list(values.values()).count(1) > 1 for values in kinds.values())
    wordy = any(len(cell.encode()) > 12 and (" " in cell or not cell.isascii()) for cell in row)
    return others_too and wordy and not any(map(text_rank, row))


def _kinds(rows: list[list[str]]) -> dict[int, Counter[str] | None]:
    """The columns by which data can be told from names: numbers (None), and values that recur (counted)."""
    kinds: dict[int, Counter[str] | None] = {}
    for column in range(min(100, max(map(len, rows)))):
        values = Counter(row[column] for row in rows if len(row) > column and row[column] not in _MISSING)
        others = values.total() - 1
        numbers = sum(count for value, count in values.items() if is_number(value))
        if numbers and numbers >= 0.8 * others:
            kinds[column] = None
        elif others > 2 and sum(count for count in values.values() if count > 1) >= 0.7 * others:
            kinds[column] = values
    return kinds


def _likeness(rows: list[list[str]], index: int, kinds: dict[int, Counter[str] | None]) -> int:
    """Columns in which this row looks like data, less those in which it does not."""
    row = rows[index]
    return sum(
        1 if (is_number(row[column]) if values is None else values[row[column]] > 1) else -1
        for column, values in kinds.items()
        if column < len(row) and row[column] not in _MISSING
    )


def _could_be_names(row: list[str]) -> bool:
    names = [cell for cell in row if cell]
    return 2 * sum(map(is_sentence, names)) < len(names) and 2 * sum(map(is_number, names)) < len(names)


def _rank(name: str, usual: str, possible: str) -> int:
    key = name_key(name) if len(name) < 40 else ""
    if key in usual.split():
        return 3
    # "review text" and "评论内容" end in a usual name.
    ends = tuple(f" {word}" if word.isascii() else word for word in usual.split())
    return 2 if key in possible.split() or key.endswith(ends) else 0
