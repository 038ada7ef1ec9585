"""An Outlook .msg file as an ordinary message. [MS-OXMSG] has the layout, and [MS-OXPROPS] the numbers."""

import io
import mimetypes
import re
import struct
from base64 import encodebytes
from collections.abc import Iterator
from email.header import Header
from email.utils import encode_rfc2231, formataddr
from typing import Any

import olefile

from textnb.content.files import Source, library_errors
from textnb.core import limits
from textnb.core.document import RawDocument
from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.mailbox.charsets import decode_text
from textnb.sources.documents.whole import Piece

_SUBJECT, _HEADERS, _BODY, _RTF, _HTML = "0037", "007D", "1000", "1009", "1013"
# A person's name, Internet address, and address of any kind.
_SENDER, _RECIPIENT = ("0C1A", "5D01", "0C1F"), ("3001", "39FE", "3003")
_FILE_NAME, _SHORT_FILE_NAME, _MEDIA_TYPE, _DATA = "3707", "3704", "370E", "3701"
# The tags of the code pages of 8-bit text, and of the HTML body.
_TEXT_PAGE, _HTML_PAGE = 0x3FFD0003, 0x3FDE0003
_BOUNDARY = "=_textnb_outlook"
# The headers that came with the message describe a body that Outlook has taken apart.
_HEADER = regex(r"^(?!content-|mime-version:)[\w-]+:.*(?:\n[ \t].*)*", re.IGNORECASE | re.MULTILINE)


class _Properties:
    """Those of the message, or of one of its recipients or attachments."""

    def __init__(self, file: Any, encoding: str | None, folder: str = "") -> None:
        self._file, self._encoding, self._folder = file, encoding, folder

    def data(self, number: str, *kinds: str) -> bytes:
        paths = (f"{self._folder}__substg1.0_{number}{kind}" for kind in kinds)
        return next((self._file.openstream(path).read() for path in paths if self._file.exists(path)), b"")

    def text(self, *numbers: str) -> str:
        """The first of these properties that has a value, be it in UTF-16 or in 8 bits."""
        texts = (
            self.data(number, "001F").decode("utf-16-le", "replace")
            or decode_text(self.data(number, "001E", "0102").rstrip(b"\0"), self._encoding)
            for number in numbers
        )
        return next(filter(None, (text.rstrip("\0").replace("\r\n", "\n") for text in texts)), "")

    def each(self, prefix: str) -> list["_Properties"]:
        folders = (entry.name for entry in self._file.root.kids if entry.name.startswith(prefix))
        return [_Properties(self._file, self._encoding, f"{folder}/") for folder in folders]

    def person(self, name: str, *addresses: str) -> str:
        address = self.text(*addresses)
        return formataddr((self.text(name), address if address.isascii() and "@" in address else ""))


def read_msg(source: Source, encoding: str | None) -> Iterator[Piece]:
    with (
        library_errors(source, "an Outlook message"),
        olefile.OleFileIO(io.BytesIO(source.read(limits.MAIL_SIZE))) as file,
    ):
        message, page = (_Properties(file, encoding or _code_page(file, n)) for n in (_TEXT_PAGE, _HTML_PAGE))
        bodies = {"plain": message.text(_BODY), "html": page.text(_HTML)}
        if not any(bodies.values()) and message.data(_RTF, "0102"):
            fix = "In Outlook, save it as text or HTML."
            yield Notice("warning", f"{source.name}: its body is only in RTF, and is left out. {fix}")
        texts = [_leaf(f"text/{kind}; charset=utf-8", text.encode()) for kind, text in bodies.items() if text]
        parts = [_multipart("alternative", texts)] if len(texts) > 1 else texts or ["\n"]
        parts += map(_attachment, message.each("__attach_"))
        body = _multipart("mixed", parts) if len(parts) > 1 else parts[0]
        yield RawDocument("\n".join([*_headers(message), "MIME-Version: 1.0", body]).encode())


def _code_page(file: Any, tag: int) -> str | None:
    entries = file.openstream("__properties_version1.0").read()[32:]
    numbers = dict(struct.iter_unpack("<I4xI4x", entries[: len(entries) // 16 * 16]))
    return f"cp{numbers[tag]}" if tag in numbers else None


def _headers(message: _Properties) -> list[str]:
    """Those that it arrived with. A message that was sent or drafted here has only properties."""
    lines = _HEADER.findall(message.text(_HEADERS).strip().partition("\n\n")[0])
    present = {line.partition(":")[0].lower() for line in lines}
    subject = " ".join(message.text(_SUBJECT).split())
    made = {
        "From": message.person(*_SENDER),
        "To": ", ".join(recipient.person(*_RECIPIENT) for recipient in message.each("__recip_")),
        "Subject": subject if subject.isascii() else Header(subject, "utf-8").encode(),
    }
    return lines + [f"{n}: {' '.join(v.split())}" for n, v in made.items() if v and n.lower() not in present]


def _attachment(attachment: _Properties) -> str:
    name = attachment.text(_FILE_NAME, _SHORT_FILE_NAME)
    kind = "".join(attachment.text(_MEDIA_TYPE).split()) or mimetypes.guess_type(name)[0]
    disposition = f"Content-Disposition: attachment; filename*={encode_rfc2231(name, 'utf-8')}\n"
    return disposition + _leaf(kind or "application/octet-stream", attachment.data(_DATA, "0102"))


def _leaf(kind: str, data: bytes) -> str:
    return f"Content-Type: {kind}\nContent-Transfer-Encoding: base64\n\n{encodebytes(data).decode()}"


def _multipart(kind: str, parts: list[str]) -> str:
    boundary = f"{_BOUNDARY}_{kind}"
    inner = "".join(f"--{boundary}\n{part}\n" for part in parts)
    return f'Content-Type: multipart/{kind}; boundary="{boundary}"\n\n{inner}--{boundary}--\n'
