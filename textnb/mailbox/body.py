"""The text of a message's parts: plain text, HTML, invitations and Outlook's winmail.dat."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from textnb.content.allowance import Allowance
from textnb.content.html.text import Html, HtmlReader
from textnb.core import limits
from textnb.core.patterns import regex
from textnb.mailbox.charsets import decode_html, decode_text
from textnb.mailbox.mime import Entity

_CALENDAR_TEXT = regex(
    r'(?im)^(?:summary|description|location|comment|url)(?:;(?:"[^"\n]*+"|[^:"\n])*+)?:(.*+)'
)
_SIGNATURE_LINE = "-- "
_TNEF_SIGNATURE = b"\x78\x9f\x3e\x22"
# The level, the name and the size of an attribute, which its data and a checksum of two bytes follow.
_TNEF_ATTRIBUTE = struct.Struct("<BHxxI")
_TNEF_BODY = (1, 0x800C)
_TNEF_UNREAD = (
    "its text is in winmail.dat, in a form that is not read. Ask the sender for HTML or plain text."
)

# A run of letters, or two Han characters. Addresses are left out, since HTML keeps them in its tags.
_WORD = regex(r"://\S++|([\u3400-\u9fff]{2}|[^\W\d_\u3400-\u9fff]{3,}+)")
# The plain alternative is padding if more of its distinct words than this many, and than this share,
# are not in the HTML. Ordinary mail has a line or two there for readers who cannot see HTML.
_FOREIGN_WORDS = 25
_FOREIGN_SHARE = 0.4
_LONGEST_WORD = 1_000


def is_text(part: Entity) -> bool:
    # Saved mail may claim to be multipart and have no parts.
    return not part.children and part.kind.startswith(("text/", "multipart/"))


def read_body(message: Entity, allowance: Allowance, read_html: HtmlReader, *, see_through: bool) -> Html:
    """With `see_through`, text behind padding is read, and a plain alternative that is padding is not."""
    read: dict[Entity, Html] = {}
    cut = []
    room = limits.MAIL_TEXT
    for part in filter(is_text, message.walk()):
        if part.size > room:
            cut.append(part)
        source = _decoded(part, part.content(room), allowance)
        room = max(room - len(source), 0)
        if (
            allowance.restores
            and part.kind == "text/plain"
            and part.parameter(b"format").lower() == b"flowed"
        ):
            source = _unflowed(source, delete_space=part.parameter(b"delsp").lower() == b"yes")
        read[part] = _read(part, source, allowance, read_html)
    whole = read.copy()
    if cut:
        megabytes = limits.MAIL_TEXT // limits.MEGABYTE
        allowance.passed["text"] = f"the message has over {megabytes} MB of text, so not all of it was read."
    if cut and see_through:
        whole |= _read_on(cut, allowance, read_html)
    padding = {*_padding(message, whole)} if see_through else set()
    shown = [html for part, html in read.items() if part not in padding]
    text = "\n\n".join(filter(None, (html.text.strip() for html in shown)))
    if cut and see_through:
        text = "\n\n".join([text, _new_words(text, [whole[p].text for p in cut if p not in padding])]).strip()
    for part in () if text else message.walk():
        if part.kind.endswith("ms-tnef"):
            text = decode_text(_tnef_body(part.content(limits.MAIL_TEXT)), part.charset, allowance)
            text = text.replace("\r\n", "\n").strip("\0 \n")
            if not text:
                allowance.passed["winmail"] = _TNEF_UNREAD
            break
    links = tuple(link for html in shown for link in html.links)
    return Html(text, links, bool(padding) or any(html.hides_words for html in whole.values()))


def _read_on(parts: list[Entity], allowance: Allowance, read_html: HtmlReader) -> dict[Entity, Html]:
    """Parts that were cut short, the smallest first. Of one that is still too long, the end is read too."""
    allowance = replace(allowance, tags=limits.MAIL_TAGS, styles=limits.MAIL_STYLES)
    read, room = {}, limits.MAIL_PADDING
    for part in sorted(parts, key=lambda part: part.size):
        ends = [part.content(room)]
        if part.size > room > 0:
            ends.append(part.content(limits.MAIL_WORDS, last=True))
        room = max(room - part.size, 0)
        found = [_read(part, _decoded(part, data, allowance), allowance, read_html) for data in ends]
        read[part] = replace(found[0], text="\n".join(html.text for html in found))
    return read


def _decoded(part: Entity, data: bytes, allowance: Allowance) -> str:
    if part.kind == "text/calendar":
        # A line may be folded within a character.
        data = data.replace(b"\r\n", b"\n").replace(b"\n ", b"").replace(b"\n\t", b"")
    decode = decode_html if part.kind == "text/html" else decode_text
    text = decode(data, part.charset, allowance)
    return text.replace("\r\n", "\n") if "\r" in text else text


def _unflowed(text: str, *, delete_space: bool) -> str:
    """RFC 3676: a line that ends in a space goes on in the next, if that is quoted as deeply."""
    pieces: list[str] = []
    open_quotes = None
    for line in text.split("\n"):
        rest = line.lstrip(">")
        quotes, rest = line[: len(line) - len(rest)], rest.removeprefix(" ")
        if quotes != open_quotes or rest == _SIGNATURE_LINE:
            pieces.append(f"\n{quotes} " if quotes else "\n")
        flows = rest.endswith(" ") and rest != _SIGNATURE_LINE
        pieces.append(rest[:-1] if flows and delete_space else rest)
        open_quotes = quotes if flows else None
    return "".join(pieces)[1:]


def _read(part: Entity, source: str, allowance: Allowance, read_html: HtmlReader) -> Html:
    if part.kind == "text/html" and source:
        return read_html(source, allowance)
    if part.kind == "text/calendar" and (values := _CALENDAR_TEXT.findall(source)):
        source = "\n".join(values)
        for escape, character in (r"\\", "\0"), (r"\n", "\n"), (r"\N", "\n"), (r"\,", ","), (r"\;", ";"):
            source = source.replace(escape, character)
        source = source.replace("\0", "\\")
    return Html(source, ())


def _tnef_body(data: bytes) -> bytes:
    place = 6 if data.startswith(_TNEF_SIGNATURE) else len(data)
    while place + _TNEF_ATTRIBUTE.size <= len(data):
        level, name, size = _TNEF_ATTRIBUTE.unpack_from(data, place)
        place += _TNEF_ATTRIBUTE.size
        if (level, name) == _TNEF_BODY:
            return data[place : place + size]
        place += size + 2
    return b""


def _padding(message: Entity, read: dict[Entity, Html]) -> Iterator[Entity]:
    """The alternatives that no mail program shows, and that are no copy of the HTML that it does show."""
    stack = [message]
    while stack:
        part = stack.pop()
        last = [*part.children[-1].walk()] if part.kind == "multipart/alternative" and part.children else []
        if not any(inner.kind == "text/html" for inner in last):
            stack += [] if last else part.children
            continue
        shown = _words(read[inner].text for inner in last if inner in read)
        for other in (inner for child in part.children[:-1] for inner in child.walk() if inner in read):
            words = _words([read[other].text])
            if len(words - shown) > max(_FOREIGN_WORDS, _FOREIGN_SHARE * len(words)):
                yield other


def _words(texts: Iterable[str]) -> set[str]:
    return {*_WORD.findall(" ".join(islice(_distinct(texts), limits.MAIL_WORDS // 5)).lower())}


def _distinct(texts: Iterable[str]) -> Iterator[str]:
    """What stands between spaces, each time that it is new. A long text is split a little at a time."""
    seen: set[str] = set()
    for text in texts:
        for start in range(0, len(text), limits.MAIL_WORDS):
            words = [
                w for w in dict.fromkeys(text[start : start + limits.MAIL_WORDS].split()) if w not in seen
            ]
            seen.update(words)
            yield from words


def _new_words(text: str, further: list[str]) -> str:
    """Padding repeats itself, so what lies behind it can be read at little cost."""
    known: set[str] = set()
    new: list[str] = []
    room = limits.MAIL_WORDS
    for texts in [text], further:
        for word in _distinct(texts):
            if word not in known:
                known.add(word)
                room -= min(len(word), _LONGEST_WORD)
                if room < 0:
                    return " ".join(new)
                new += [word[-_LONGEST_WORD:]] if texts is further else []
    return " ".join(new)
