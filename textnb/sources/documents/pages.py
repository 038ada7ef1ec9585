"""Web pages, alone or saved with their pictures as MHTML."""

from collections.abc import Iterator

from textnb import limits
from textnb.document import Markup
from textnb.errors import CorpusError
from textnb.sources.documents.whole import Piece, read_plain
from textnb.sources.files import Source
from textnb.sources.mail.charsets import decode_text


def read_page(source: Source, encoding: str | None) -> Iterator[Piece]:
    return (Markup(piece) if isinstance(piece, str) else piece for piece in read_plain(source, encoding))


def read_mht(source: Source, encoding: str | None) -> Iterator[Piece]:
    """The page and its frames."""
    from email import message_from_bytes

    message = message_from_bytes(source.read(limits.MAIL_SIZE).removeprefix(b"\xef\xbb\xbf").lstrip())
    pages = [part for part in message.walk() if part.get_content_type() == "text/html"]
    if not pages:
        raise CorpusError(f"{source.name}: there is no page in it. Open it in a browser and save it as HTML.")
    for page in pages:
        data, charset = page.get_payload(decode=True), page.get_content_charset()
        assert isinstance(data, bytes)
        yield Markup(decode_text(data, encoding or charset))
