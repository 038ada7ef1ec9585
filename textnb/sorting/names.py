"""What names say: that of a file about its folder, and that of a folder about its files."""

import functools
import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from textnb.content.decoding import decode
from textnb.core.document import Document
from textnb.core.patterns import regex
from textnb.sorting.dates import MONTHS

# Put before a type, so that it is no word of a name.
TYPE = "filetype"
WORD = regex(r"(?![a-zA-Z](?![^\W\d_]))[^\W\d_]+")

_CODE = regex(r"(?<![a-z])(?=[a-f]*\d)[\da-f]{6,}(?![a-z])", re.IGNORECASE)
_CAMEL_CASE = regex(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_SUFFIX = regex(r"\.\d?[a-zA-Z][a-zA-Z\d]{,7}")
# What cameras, scanners, chat programs and browsers call any file, and the words that join others.
_SAYS_NOTHING = regex(
    r"(?<![a-z])(?:img|dsc[fn]?|dji|pxl|mvimg|gopr|vid|mov|mp|pano|hdr|portrait|burst|cover|wa|wx|mmexport"
    r"|whats ?app|we ?chat|weixin|signal|telegram|camera|images?|photos?|picture|video|audio|recording"
    r"|screen(?: ?shot)?|cam ?scanner|adobe scan|scan(?:ned)?|document|doc|file|download|attachment"
    r"|untitled|edited|new|copy|final|at|[ap]m|of|the|and|for|to|from|in|on|my"
    rf"|{'|'.join(MONTHS)}|{'|'.join(month[:3] for month in MONTHS)})(?![a-z])"
    r"|微信|企业微信|qq|图片|照片|视频|截图|截屏|屏幕快照|屏幕|扫描全能王|扫描件?|新建|文本|文档|文件|副本|未命名|[上下]午"
    r"|(?<=\d)[年月日]",
    re.IGNORECASE,
)
# Chinese has no spaces, so there a word is any two characters in a row.
_TERM = regex(r"(?=([\u4e00-\u9fff]{2}))|(?<![a-z])([a-z]{2,})")
# A folder is named for an issuer if this share of its texts have that name.
_NEARLY_ALL = 0.9
# How much later in a text than in any example's the name may first come, in characters.
_LEEWAY = 100


class Name(NamedTuple):
    """What a file's name and kind say. Serial numbers, dates, hashes and single letters say nothing."""

    words: str
    type: str

    @classmethod
    @functools.lru_cache(maxsize=20_000)
    def of(cls, name: str, kind: str) -> "Name":
        name = _as_text(name)
        suffix = suffix if _SUFFIX.fullmatch(suffix := PurePath(name).suffix) else ""
        stem = _CAMEL_CASE.sub(" ", _CODE.sub(" ", name.removesuffix(suffix)))
        types = dict.fromkeys(filter(None, (suffix[1:].lower(), kind)))
        words = WORD.findall(_SAYS_NOTHING.sub(" ", stem))
        return cls(" ".join(words), " ".join(f"{TYPE}{t}" for t in types))

    def document(self, label: str | None = None) -> Document:
        return Document(self.words, (("", self.type),), label=label)


class Issuer:
    """The words of a folder's path that its texts bear too, as the statements in "Bank/HSBC" say "HSBC".

    Another bank's statement is alike in all else. It may name this bank too, but not in its heading.
    """

    def __init__(self, subject: str, texts: Sequence[str]) -> None:
        self._latest = {}
        folded = [_folded(text) for text in texts if text]
        for chinese, english in _TERM.findall(_folded(_as_text(subject))):
            term = re.compile(chinese or rf"(?<![a-z]){english}(?![a-z])")
            found = [match.start() for text in folded if (match := term.search(text))]
            if found and len(found) >= _NEARLY_ALL * len(folded):
                self._latest[term] = 2 * max(found) + _LEEWAY

    def is_named_in(self, name: str, text: str) -> bool:
        name, text = _folded(_as_text(name)), _folded(text)
        return all(
            term.search(name) or ((match := term.search(text)) and match.start() <= latest)
            for term, latest in self._latest.items()
        )


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def _as_text(name: str) -> str:
    """A name from a Chinese Windows archive is in GBK."""
    return name if name.isascii() else decode(os.fsencode(name), None, errors="replace")
