"""Splice headers into a message's own bytes. Parsing it and writing it out again would alter it."""

import re
from collections.abc import Mapping

from textnb.bayes.cutoffs import spamicity
from textnb.bayes.decision import Prediction
from textnb.core.labels import is_spam
from textnb.core.patterns import regex
from textnb.mailbox.headers import split_headers

HEADER = "X-Textnb"

# What must stay in front: an envelope line, a line with a byte order mark, and lines that would
# otherwise read as the continuation of our header.
_OPENING = regex(rb"(?:(?:From |\xef\xbb\xbf).*+\n)?(?:[ \t].*+\n)*+")
_PLAIN_LABEL = regex(r"[\w./+-]+(?: [\w./+-]+)*", re.ASCII)


def splice(raw: bytes, headers: Mapping[str, str | None], *, last: bool = False) -> bytes:
    """Remove every copy of these headers, then add those that have a value, at the top or last."""
    if b"\r" in raw and b"\n" not in raw:
        return splice(raw.replace(b"\r", b"\n"), headers, last=last).replace(b"\n", b"\r")
    head, rest = split_headers(raw)
    start = rb"(?i:%s)[ \t]*+:" % b"|".join(re.escape(name.encode()) for name in headers)
    # Some readers take a bare CR for the end of a line, so a forgery can hide behind one.
    head = re.sub(rb"(?<=[^\r\n])(?:\r%s[^\r\n]*+)++" % start, b"", head)
    head = re.sub(rb"(?m)^%s.*+(?:\n[ \t].*+)*+\n?" % start, b"", head)
    opening = _OPENING.match(head)
    assert opening
    # Procmail puts an envelope line that ends in LF before a message that has CRLF.
    first_line = (head[opening.end() :] + rest[:2] or head).partition(b"\n")[0]
    added = "".join(f"{name}: {value}\n" for name, value in headers.items() if value is not None).encode()
    if first_line.endswith(b"\r"):
        added = added.replace(b"\n", b"\r\n")
    place = len(head) if last and head.endswith(b"\n") else opening.end()
    return b"".join([head[:place], added, head[place:], rest])


def describe(prediction: Prediction) -> str:
    """The value of our header. Filters search it for a label, so it names no label but the verdict."""
    parts = ["unsure" if prediction.label is None else _header_text(str(prediction.label))]
    if any(map(is_spam, prediction.probabilities)):
        parts.append(f"score={spamicity(prediction):.4f}")
    if prediction.reason:
        parts.append(f"reason={prediction.reason}")
    return "; ".join(parts)


def stamp(raw: bytes, prediction: Prediction) -> bytes:
    """The message with our header in place of any that it came with."""
    return splice(raw, {HEADER: describe(prediction)})


def _header_text(label: str) -> str:
    if _PLAIN_LABEL.fullmatch(label):
        return label
    from email.header import Header

    printable = "".join(character if character.isprintable() else " " for character in label)
    # RFC 2047 wants white space after an encoded word.
    return Header(printable, "utf-8", header_name=HEADER).encode() + " "
