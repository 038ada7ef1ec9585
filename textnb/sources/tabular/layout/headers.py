"""The usual names of columns, and what kind of value a cell holds."""

import re
import unicodedata

from textnb.core.patterns import regex

_TEXT = "text message content review 内容 文本 內容"
_MAYBE_TEXT = (
    "texts body sentence comment document sms msg tweet utterance query question abstract description "
    "正文 评论 評論 短信 消息 句子 问题"
)
_TITLE = "title subject headline 标题 標題"
_MAYBE_TITLE = "summary 主题 主題 主旨"
_LABEL = "label labels category class 标签 类别 標籤 類別"
_MAYBE_LABEL = (
    "target tag tags categories topic intent intents sentiment polarity type spam y 分类 分類 类型 情感 意图"
)
_USUAL_NAMES = f"{_TEXT} {_LABEL}".split()
_SERIAL = regex(r"(.* )?id|index|idx|no|unnamed \d+|序号|编号")
_SPLIT = regex(r"(\w+ )?(train(ing)?|test(ing)?|dev|val|valid|validation|eval)( \w+)?|(训练|测试|验证)集?")
_NUMBER = regex(r"[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?")
_DIGIT = regex(r"\d")
_DATE = regex(
    r"\d{1,4}[-/.年]\d{1,2}[-/.月]\d{1,4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d\d|[A-Za-z]{3,9} \d\d?, \d{4}"
    r"|(19|20)\d\d[01]\d[0-3]\d\b"
)
_AMOUNT = regex(r"(?:[A-Z]{3} )?[-+−($€£¥￥ ]*\d[\d.,:'\s]*(?:[A-Z]{1,3}|\W{1,2}|元)?")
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
    return len(cell) < 20 and name_key(cell) in _USUAL_NAMES


def is_serial_name(name: str) -> bool:
    return bool(_SERIAL.fullmatch(name_key(name)))


def is_split_name(name: str) -> bool:
    return bool(_SPLIT.fullmatch(name_key(name)))


def is_number(cell: str) -> bool:
    return len(cell) < 40 and bool(_NUMBER.fullmatch(cell))


def is_date(cell: str) -> bool:
    """Whether this is a date, with or without its time."""
    return len(cell) < 40 and bool(_DATE.match(cell))


def is_figure(cell: str) -> bool:
    """Whether this is a number, a date, a time or an amount of money."""
    if len(cell) >= 40 or not _DIGIT.search(cell):
        return False
    return is_number(cell) or is_date(cell) or bool(_AMOUNT.fullmatch(cell))


def is_sentence(cell: str) -> bool:
    return len(cell.encode()) > 30 or len(cell.split()) > 4 or cell.endswith((*".!。！",))


def _rank(name: str, usual: str, possible: str) -> int:
    key = name_key(name) if len(name) < 40 else ""
    if key in usual.split():
        return 3
    # "review text" and "评论内容" end in a usual name.
    ends = tuple(f" {word}" if word.isascii() else word for word in usual.split())
    return 2 if key in possible.split() or key.endswith(ends) else 0
