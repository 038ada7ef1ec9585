"""What tells one delivery of a message from every other, wherever it is moved.

The model's own identity for a message would not do: it changes when training changes the features.
"""

import hashlib
from email.utils import parsedate_tz

from textnb.core.patterns import regex
from textnb.mailbox.charsets import decode_header
from textnb.mailbox.headers import headers_of, split_headers

# What `by_headers` reads.
HEADERS = ("Message-ID", "Date", "From", "Subject", "Received")
# What filters, mail clients and synchronisers add to a stored message.
_CHANGEABLE = regex(rb"(?im)^(?:From |x-[^\s:]*+:|status:|content-length:|lines:).*+\n(?:[ \t].*+\n)*+")
_ADDRESS = regex(rb"(?<![\w.+-])[\w.+-]++@[\w.-]++")
_LONGEST = 2_000
# Well within what is read of a message when only its start is.
_OPENING_BYTES = 10_000


def by_headers(raw: bytes) -> bytes | None:
    """A digest that needs no body, and holds when a server such as Exchange writes the message anew.

    A second delivery has other Received lines. None if there is no Message-ID.
    """
    id, rest = _stable_headers(raw)
    return _hashed(id + rest) if id else None


def by_opening(raw: bytes) -> bytes:
    """That digest, or else one with the start of the body in place of the Message-ID."""
    id, rest = _stable_headers(raw)
    return _hashed(
        (id or b"".join(split_headers(raw)[1][: 3 * _OPENING_BYTES].split())[:_OPENING_BYTES]) + rest
    )


def _stable_headers(raw: bytes) -> tuple[bytes, bytes]:
    """The Message-ID, and what the other headers say, however they are folded and encoded."""
    headers = headers_of(raw)
    id, date, sender, subject = (headers.get(name.lower(), [b""])[0][:_LONGEST] for name in HEADERS[:-1])
    moment = parsedate_tz(date.decode("latin-1"))
    words = decode_header(subject, None) if b"=?" in subject else subject.decode(errors="replace")
    facts = (
        # The minute and second, which are the same in most time zones.
        moment[4:6] if moment else date,
        _ADDRESS.findall(sender.lower()),
        "".join(words.split()),
        [hop.replace(b" ", b"") for hop in headers.get("received", [])],
    )
    return id.strip(b"<> "), ascii(facts).encode()


def by_bytes(raw: bytes) -> bytes:
    """The digest in a memory that release 1 made: of all that moving leaves alone on most servers."""
    head, rest = split_headers(raw.replace(b"\r\n", b"\n"))
    return _hashed(_CHANGEABLE.sub(b"", head) + rest.rstrip(b"\n"))


def _hashed(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]
