"""Fields from an allow-list of headers. The others may hold a verdict, a mail store's state or a date."""

import re
from collections.abc import Callable, Iterable, Iterator

from textnb.sources.mail.charsets import decode_header

_LONGEST = 2_000
# A long list of recipients would outvote the text.
_RECIPIENTS = 3

_VERDICT = (
    r" ?(?:(?:possible|probable|suspected) )?(?:spam(?:-test)?|junk|unsure|(?:疑似)?垃圾[邮郵]件)\??"
    r"(?:[ :=(]{1,3}[\d./]{1,12}%?\)?)? ?"
)
_SUBJECT_TAG = re.compile(rf"[\[{{(【]{_VERDICT}[\]}})】]|\*{{2,9}}{_VERDICT}\*{{2,9}}", re.IGNORECASE)
_ADDRESS = re.compile(rb"(?<![\w.+-])[\w.+-]++@[\w.-]++")
_PATTERN = bytes(ord("x") if bytes([byte]).isalnum() else byte for byte in range(256))
_WORD_BREAKS = bytes.maketrans(b"()[]<>,=:", b" " * 9)
_HOST = re.compile(rb"(?:[a-z0-9-]++\.)++[a-z]{2,}|\d++(?:\.\d++){3}")
_LOCAL_SOURCES = {b"localhost", b"localhost.localdomain", b"127.0.0.1"}
_MAILBOX_PROTOCOLS = {b"lmtp", b"imap", b"pop3"}


def _whole(value: bytes, charset: str | None) -> list[str]:
    return [decode_header(value, charset)]


def _subject(value: bytes, charset: str | None) -> list[str]:
    return [" ".join(_SUBJECT_TAG.sub(" ", decode_header(value, charset)).split())]


def _recipients(value: bytes, _: str | None) -> list[str]:
    return [address.decode() for address in _ADDRESS.findall(value)[:_RECIPIENTS]]


def _message_id(value: bytes, _: str | None) -> list[str]:
    """The host, and the pattern of the part before it, which holds the date but marks the program."""
    unique, _at, host = b"".join(value.split()).strip(b"<>").partition(b"@")
    return [host.partition(b">")[0].decode("latin-1"), unique.translate(_PATTERN).decode("latin-1")]


def _list_name(value: bytes, _: str | None) -> list[str]:
    """One word, since a list passes on spam too, and its many headers would vouch for it."""
    return [value.rpartition(b"<")[2].strip().partition(b".")[0].rstrip(b">").decode("latin-1")]


def _present(_value: bytes, _: str | None) -> list[str]:
    return ["yes"]


def _relay_hosts(value: bytes, _: str | None) -> list[str]:
    """The hosts of one hop, unless a filter, a fetcher or the delivery on this side added it."""
    words = value.partition(b";")[0].lower().translate(_WORD_BREAKS).split()
    source = words[: words.index(b"by")] if b"by" in words else words
    if (
        words[:1] != [b"from"]
        or _LOCAL_SOURCES.intersection(source)
        or _MAILBOX_PROTOCOLS.intersection(words)
    ):
        return []
    return [word.decode() for word in words if b"." in word and _HOST.fullmatch(word)]


# Header: (field, its values). Return-Path is left out because it is added only on delivery.
_READERS: dict[bytes, tuple[str, Callable[[bytes, str | None], list[str]]]] = {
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


def header_fields(headers: Iterable[tuple[bytes, bytes]], charset: str | None) -> Iterator[tuple[str, str]]:
    """(field, value) pairs for headers with lower-case names. `charset` is that of the body."""
    for name, value in headers:
        if name in _READERS:
            field, read = _READERS[name]
            for text in read(value[:_LONGEST], charset):
                yield field, text
                if field == "subject":
                    # The field with no name shares the body's vocabulary, which is learned far sooner.
                    yield "", text
