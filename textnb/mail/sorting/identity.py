"""What tells one delivery of a message from every other, wherever it is moved.

The model's own identity for a message would not do: it changes when training changes the features.
"""

import hashlib
import re
from email.utils import parsedate_tz

from textnb.mail.stamping import halves
from textnb.sources.mail.charsets import decode_header

# What `by_headers` reads.
HEADERS = ("Message-ID", "Date", "From", "Subject", "Received")
# What filters, mail clients and synchronisers add to a stored message.
_CHANGEABLE = re.compile(rb"(?im)^(?:From |x-[^\s:]*+:|status:|content-length:|lines:).*+\n(?:[ \t].*+\n)*+")
_HEADER = re.compile(rb"(?m)^([\w-]++)[ \t]*+:(.*+(?:\n[ \t].*+)*+)")
_ADDRESS = re.compile(rb"(?<![\w.+-])[\w.+-]++@[\w.-]++")
_LONGEST = 2_000
# Well within what is read of a message when only its start is.
_OPENING_BYTES = 16_000


def headers_of(raw: bytes) -> dict[str, list[bytes]]:
    """The values of a message's headers, by their names in lower case."""
    found: dict[str, list[bytes]] = {}
    for name, value in _HEADER.findall(halves(raw)[0]):
        found.setdefault(name.decode().lower(), []).append(b" ".join(value.split()))
    return found


def by_headers(raw: bytes) -> bytes | None:
    """A digest that needs no body, and holds when a server such as Exchange writes the message anew.

    A second delivery has other Received lines. None if there is no Message-ID.
    """
    headers = headers_of(raw)
    id, date, sender, subject = (headers.get(name.lower(), [b""])[0][:_LONGEST] for name in HEADERS[:-1])
    if not id.strip(b"<> "):
        return None
    moment = parsedate_tz(date.decode("latin-1"))
    facts = (
        id,
        # The minute and second, which are the same in most time zones.
        moment[4:6] if moment else date,
        _ADDRESS.findall(sender.lower()),
        "".join(
            (decode_header(subject, None) if b"=?" in subject else subject.decode(errors="replace")).split()
        ),
        [hop.replace(b" ", b"") for hop in headers.get("received", [])],
    )
    return _hashed(ascii(facts).encode())


def by_opening(raw: bytes) -> bytes:
    """For a message that may have been cut short."""
    return by_headers(raw) or by_bytes(raw, _OPENING_BYTES)


def by_bytes(raw: bytes, most: int | None = None) -> bytes:
    """A digest of all that moving leaves alone on most servers, up to `most` bytes of the body."""
    head, rest = halves(raw.replace(b"\r\n", b"\n"))
    return _hashed(_CHANGEABLE.sub(b"", head) + rest[:most].rstrip(b"\n"))


def _hashed(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]
