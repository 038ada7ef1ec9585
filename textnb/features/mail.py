"""What in a message is evidence: its text, its headers, its links, its parts and its layout."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import islice, repeat

from textnb.content.allowance import Allowance
from textnb.core import limits
from textnb.core.document import Document
from textnb.core.patterns import regex
from textnb.features.versions import HIDDEN, LATEST, FeatureVersion
from textnb.mailbox.body import is_text, read_body
from textnb.mailbox.charsets import decode_header
from textnb.mailbox.mime import Entity, parse_tree

# A long list of recipients would outvote the text.
_RECIPIENTS = 3

_VERDICT = (
    r" ?(?:(?:possible|probable|suspected) )?(?:spam(?:-test)?|junk|unsure|(?:疑似)?垃圾[邮郵]件)\??"
    r"(?:[ :=(]{1,3}[\d./]{1,12}%?\)?)? ?"
)
_SUBJECT_TAG = regex(rf"[\[{{(【]{_VERDICT}[\]}})】]|\*{{2,9}}{_VERDICT}\*{{2,9}}", re.IGNORECASE)
_ADDRESS = regex(rb"(?<![\w.+-])[\w.+-]++@[\w.-]++")
_PATTERN = bytes(ord("x") if bytes([byte]).isalnum() else byte for byte in range(256))
_WORD_BREAKS = bytes.maketrans(b"()[]<>,=:", b" " * 9)
_HOST = regex(rb"(?:[a-z0-9-]++\.)++[a-z]{2,}|\d++(?:\.\d++){3}")
_LOCAL_SOURCES = {b"localhost", b"localhost.localdomain", b"127.0.0.1"}
_MAILBOX_PROTOCOLS = {b"lmtp", b"imap", b"pop3"}
_LAYOUT_CHARACTERS = 3_000
_LAYOUT_LINES = 100
_WIDTHS = {width: str(width) for width in range(100)}

_LINK_HOST = regex(r"://(?:[^\s/@<>\"]{0,200}+@)?([A-Za-z0-9.%-]{1,253})")
_SUFFIX = regex(r"\.\w{1,8}$")
# Space, newline, tab, no-break space and wide space become letters, and all else the gaps between them.
_SPACE_LETTERS = bytes(
    dict(zip(b" \n\t\xa0\v", b"sntbw", strict=True)).get(byte, 0x20) for byte in range(256)
)

_Decode = Callable[[bytes], str]


def _whole(value: bytes, decode: _Decode) -> list[str]:
    return [decode(value)]


def _subject(value: bytes, decode: _Decode) -> list[str]:
    return [" ".join(_SUBJECT_TAG.sub(" ", decode(value)).split())]


def _recipients(value: bytes, _: _Decode) -> list[str]:
    return [address.decode() for address in _ADDRESS.findall(value)[:_RECIPIENTS]]


def _message_id(value: bytes, _: _Decode) -> list[str]:
    """The host, and the pattern of the part before it, which holds the date but marks the program."""
    unique, _at, host = b"".join(value.split()).strip(b"<>").partition(b"@")
    return [host.partition(b">")[0].decode("latin-1"), unique.translate(_PATTERN).decode("latin-1")]


def _list_name(value: bytes, _: _Decode) -> list[str]:
    """One word, since a list passes on spam too, and its many headers would vouch for it."""
    return [value.rpartition(b"<")[2].strip().partition(b".")[0].rstrip(b">").decode("latin-1")]


def _present(_value: bytes, _: _Decode) -> list[str]:
    return ["yes"]


def _relay_hosts(value: bytes, _: _Decode) -> list[str]:
    """The hosts of one hop, unless a filter, a fetcher or the delivery on this side added it."""
    words = value.partition(b";")[0].lower().translate(_WORD_BREAKS).split()
    if words[:1] != [b"from"] or not _MAILBOX_PROTOCOLS.isdisjoint(words):
        return []
    if not _LOCAL_SOURCES.isdisjoint(words[: words.index(b"by")] if b"by" in words else words):
        return []
    return [*filter(None, map(_as_host, words))]


@lru_cache(8192)
def _as_host(word: bytes) -> str | None:
    return word.decode() if _HOST.fullmatch(word) else None


# Header: (field, its values). The others may hold a verdict, a mail store's state or a date.
# Return-Path is left out because it is added only on delivery.
_READERS: dict[bytes, tuple[str, Callable[[bytes, _Decode], list[str]]]] = {
    b"subject": ("subject", _subject),
    b"from": ("from", _whole),
    b"reply-to": ("reply-to", _whole),
    b"to": ("to", _recipients),
    b"cc": ("to", _recipients),
    b"list-id": ("list", _list_name),
    b"x-mailer": ("mailer", _whole),
    b"user-agent": ("mailer", _whole),
    b"message-id": ("message-id", _message_id),
    b"in-reply-to": ("reply", _present),
    b"references": ("reply", _present),
    b"received": ("received", _relay_hosts),
}
_NAMES = (*_READERS,)


def _header_fields(message: Entity, decode: _Decode) -> Iterator[tuple[str, str]]:
    for name, value in message.headers(_NAMES):
        field, read = _READERS[name]
        for text in read(value, decode):
            yield field, text
            if field == "subject":
                # The field with no name shares the body's vocabulary, which is learned far sooner.
                yield "", text


def parse_message(raw: bytes, version: FeatureVersion = LATEST) -> Document:
    """The body as text, and fields from allow-listed headers, link hosts and attachment types.

    The result does not depend on the store that held the message or on any filter's verdict in it.
    Any bytes are accepted. Of a message past a limit less is read, and the result warns of that.
    """
    allowance = Allowance(restores=version.restores_mail)
    message = _unwrap_report(parse_tree(raw, allowance))
    body = read_body(message, allowance, version.read_html, see_through=version.sees_evasion)
    leaves = [part for part in message.walk() if not part.children]
    charset = next((part.charset for part in leaves if is_text(part) and part.charset), None)
    fields = [*_header_fields(message, partial(decode_header, label=charset, allowance=allowance))]
    for part in leaves:
        if not is_text(part):
            if part.start < limits.MAIL_ATTACHMENTS:
                fields.append(("attachment", _attachment_type(part, allowance)))
        # Plain text of no stated charset is the default, and so is no evidence.
        elif part.charset or part.kind != "text/plain":
            fields.append(("content-type", f"{part.kind} {part.charset or ''}".strip()))
    hosts = dict.fromkeys(_LINK_HOST.findall(" ".join([*body.links, body.text])))
    fields += [("link", host.lower().rstrip(".")) for host in islice(hosts, limits.MAIL_LINKS)]
    fields += _layout(body.text, version)
    if version.sees_evasion:
        fields += [("limit", limit) for limit in allowance.passed] + [HIDDEN] * body.hides_words
    fields = [field for field in dict.fromkeys(fields) if field[1]]
    return Document(body.text, tuple(fields), unread=tuple(allowance.passed.items()))


def _unwrap_report(message: Entity) -> Entity:
    """SpamAssassin's report_safe replaces spam with a report that has the original attached."""
    parts = message.children
    if len(parts) == 2 and parts[1].parameter(b"x-spam-type") == b"original" and parts[1].children:
        original = parts[1].children[0]
        original.later += message.later
        return original
    return message


def _attachment_type(part: Entity, allowance: Allowance) -> str:
    """The media type and the file name's suffix, which tells more when the type is octet-stream."""
    name = part.parameter(b"filename") or part.parameter(b"name")
    suffix = _SUFFIX.search(decode_header(name[-limits.MAIL_HEADER_SIZE :], None, allowance))
    return f"{part.kind} {suffix[0].lower()}" if suffix else part.kind


def _layout(text: str, version: FeatureVersion) -> list[tuple[str, str]]:
    """How the text is wrapped and spaced. That marks the program or template that wrote it; words do not."""
    opening = text[:_LAYOUT_CHARACTERS]
    lines = opening.split("\n", _LAYOUT_LINES)[:_LAYOUT_LINES]
    # One line has no layout, and its width should not pass for evidence about a text of unknown words.
    if len(lines) < 2:
        return []
    spaces = opening.replace("\u3000", "\v").encode("latin-1", "replace").translate(_SPACE_LETTERS)
    spacing = b" ".join(spaces.split())
    if not version.may_count_repeats:
        # Most gaps are one space. Two of those in a row give the same features as any more do.
        spacing = spacing.replace(b" s s s s s s ", b" s s ").replace(b" s s s s ", b" s s ")
    widths = map(_WIDTHS.get, map(len, lines), repeat("long"))
    return [("line-width", " ".join(widths)), ("spacing", spacing.decode())]
