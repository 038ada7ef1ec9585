"""Web pages, alone or saved with their pictures as MHTML."""

from codecs import BOM_UTF8
from collections.abc import Iterator

from textnb.content.allowance import Allowance
from textnb.content.files import Source, library_errors
from textnb.core import limits
from textnb.core.document import RawDocument
from textnb.core.patterns import regex
from textnb.errors import CorpusError
from textnb.mailbox.charsets import decode_html
from textnb.sources.documents.whole import Piece, read_plain

_LINE_END = regex(rb"(?:(?<![ \t])[ \t]++)?(?:\r\n?|\n)")


def read_page(source: Source, encoding: str | None) -> Iterator[Piece]:
    return (RawDocument(piece) if isinstance(piece, str) else piece for piece in read_plain(source, encoding))


def read_mht(source: Source, encoding: str | None) -> Iterator[Piece]:
    """The page and its frames."""
    from email import message_from_bytes

    # MIME ignores spaces at the end of a line, and the standard library does not.
    raw = _LINE_END.sub(b"\n", source.read(limits.MAIL_SIZE).removeprefix(BOM_UTF8).lstrip())
    with library_errors(source, "a saved web page"):
        pages = [part for part in message_from_bytes(raw).walk() if part.get_content_type() == "text/html"]
    if not pages:
        raise CorpusError(f"{source.name}: there is no page in it. Open it in a browser and save it as HTML.")
    for page in pages:
        data, charset = page.get_payload(decode=True), page.get_content_charset()
        assert isinstance(data, bytes)
        yield RawDocument(decode_html(data, encoding or charset, Allowance()))
