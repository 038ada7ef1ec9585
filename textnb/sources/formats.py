"""The table of formats, and how a file is matched to one: by its first bytes, and else by its name."""

import io
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from typing import Literal, NamedTuple

from textnb.content.decoding import is_binary
from textnb.content.files import Source, library_errors, open_zip, packing
from textnb.core import limits
from textnb.core.patterns import regex
from textnb.errors import CorpusError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
DELIMITED = (".csv", ".tsv", ".tab")
TABLES = (*WORKBOOKS, *JSON, *DELIMITED, ".arff")

# A "document" is one whose lines never stand alone. An "unread" format is known only to be named in an error.
Kind = Literal["text", "document", "mail", "table", "archive", "unread"]


class Format(NamedTuple):
    kind: Kind
    # As it reads after "this is".
    name: str
    suffixes: tuple[str, ...]
    # "module.function" in sources/documents, or for an unread format the way to convert it.
    reader: str = ""
    # A pattern for the first bytes, which no ordinary text matches.
    signature: bytes = b""
    # Whether it is text with markup, as which a table or a mail can begin too.
    markup: bool = False

    @property
    def holds_text(self) -> bool:
        """Whether the file's bytes may be text as they stand."""
        return self.markup or self.kind in ("text", "table")


def _format(kind: Kind, name: str, suffixes: str, reader: str = "", signature: bytes = b"") -> Format:
    return Format(kind, name, tuple(suffixes.split()), reader, signature)


_PAGE = rb"(?i:(?:\xef\xbb\xbf)?\s*+<(?:!doctype html|html)[\s>])"
# As Chrome, Internet Explorer and Word begin one.
_SAVED_PAGE = (
    rb"(?:\xef\xbb\xbf)?(?:From: [<\"]Saved by "
    rb"|MIME-Version: 1\.0\s++Content-Type: multipart/related;[^\n]*+(?:\n[ \t][^\n]*+)*+\n\r?\n)"
)
_IMAGE = rb"\x89PNG\r\n|\xff\xd8\xff[\xc0-\xef].{,99}\0|GIF8[79]a.{,9}\0|II\*\0|MM\0\*|RIFF.{4}WEBP"
_MEDIA = rb"ID3[\x02-\x04]\0|RIFF.{4}(?:WAVE|AVI )|OggS\0|fLaC\0|\x1a\x45\xdf\xa3|\0\0..ftyp(?:mp4|iso|qt|M4)"
_TO_WORD = "Open it and save it as .docx, or run: soffice --convert-to docx FILE"
_UNPACK = "Unpack it and name the folder."

TEXT = _format("text", "a text file", "", "whole.read_plain")
_PICTURE = _format(
    "document", "an image", ".png .jpg .jpeg .gif .bmp .tif .tiff .webp", "scans.read_picture", _IMAGE
)
FORMATS = (
    _format("text", "a text file", ".txt", "whole.read_plain"),
    Format("document", "a Markdown file", (".md", ".markdown"), "whole.read_plain", markup=True),
    Format("document", "a web page", (".html", ".htm", ".xhtml"), "pages.read_page", _PAGE, markup=True),
    Format("document", "a saved web page", (".mht", ".mhtml"), "pages.read_mht", _SAVED_PAGE, markup=True),
    _format("document", "a PDF", ".pdf", "pdf.read_pdf", rb"%PDF-\d\.\d[ \t]*[\r\n%]"),
    _format("document", "a Word file", ".docx .docm .dotx", "office.read_docx"),
    _format("document", "a PowerPoint file", ".pptx .pptm .ppsx", "office.read_pptx"),
    _format("document", "an OpenDocument file", ".odt .odp .ott", "office.read_opendocument"),
    _PICTURE,
    _format("mail", "an Outlook message", ".msg .oft", "outlook.read_msg"),
    _format("table", "a workbook", " ".join(WORKBOOKS)),
    _format("table", "a table", " ".join(suffix for suffix in TABLES if suffix not in WORKBOOKS)),
    _format("table", "a Parquet file", ".parquet", signature=rb"PAR1[\x15\x19]"),
    _format("archive", "a zip archive", ".zip", signature=rb"PK(?:\x03\x04|\x05\x06)"),
    _format("archive", "a tar archive", ".tar .tgz", signature=rb".{257}ustar(?:\x0000|  \0)"),
    _format("unread", "an RTF file", ".rtf", _TO_WORD, rb"\{\\rtf"),
    _format("unread", "a Word 97 or WPS file", ".doc .dot .wps", _TO_WORD),
    _format("unread", "a PowerPoint 97 file", ".ppt .pps .dps", _TO_WORD.replace("docx", "pptx")),
    _format("unread", "a Pages file", ".pages", "In Pages, export it to Word."),
    _format("unread", "a Keynote file", ".key", "In Keynote, export it to PowerPoint."),
    _format("unread", "a Numbers file", ".numbers", "In Numbers, export it to Excel or CSV."),
    _format("unread", "an e-book", ".epub .mobi .azw3", "Run calibre's: ebook-convert FILE FILE.txt"),
    _format("unread", "an XPS, OFD or CAJ file", ".xps .oxps .ofd .caj", "Open it and print it to PDF."),
    _format("unread", "an Outlook data file", ".pst .ost", "Make it mbox files: readpst FILE", rb"!BDN.{4}S"),
    _format("unread", "an SQLite database", ".sqlite", "Export a table as CSV.", rb"SQLite format 3\0"),
    _format("unread", "a 7-Zip archive", ".7z", _UNPACK, rb"7z\xbc\xaf\x27\x1c"),
    _format("unread", "a RAR archive", ".rar", _UNPACK, rb"Rar!\x1a\x07"),
    _format("unread", "a HEIC image", ".heic .heif", "Export it as JPEG.", rb"\0\0\0.ftyphei[cx]"),
    _format("unread", "sound or video", ".mp3 .m4a .wav .mp4 .mov .mkv", "Transcribe it first.", _MEDIA),
)
_BY_SUFFIX = {suffix: row for row in FORMATS for suffix in row.suffixes}
_SIGNED = [row for row in FORMATS if row.signature]
_SIGNATURES = regex(b"|".join(b"(%s)" % row.signature for row in _SIGNED), re.DOTALL)
_PAGE_START = regex(_PAGE)
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
# What marks each format that is stored as a zip archive or a compound file.
_OFFICE_FOLDERS = {"word": ".docx", "ppt": ".pptx", "xl": ".xlsx"}
_MEDIA_TYPES = {b".text": ".odt", b".presentation": ".odp", b".spreadsheet": ".ods", b"/epub": ".epub"}
_STREAMS = {
    "__properties_version1.0": ".msg",
    "WordDocument": ".doc",
    "PowerPoint Document": ".ppt",
    "Workbook": ".xls",
}


def format_of(source: Source) -> Format:
    """The format that the source's suffix stands for. Pass it through `identified` first."""
    return _BY_SUFFIX.get(source.suffix, TEXT)


def may_be_mail(source: Source) -> bool:
    """Only a file whose suffix tells nothing is looked into for mail headers."""
    return source.suffix not in _BY_SUFFIX


def identified(source: Source) -> Source:
    """The source with the suffix that its content calls for, where its name has none or a wrong one."""
    head = source.head()
    if not source.packed and packing(head):
        source = source._replace(packed=True)
        head = source.head()
    named = format_of(source)
    suffix = _suffix_by_content(source, head)
    if suffix is None:
        # Programs also write plain text as .doc, .msg and the like.
        plain = (named is _PICTURE or named.kind in ("unread", "archive", "mail")) and not _is_binary(head)
        return source._replace(suffix="") if plain else source
    found = _BY_SUFFIX[suffix]
    if found is named or (found.markup and (named.kind == "table" or source.suffix == ".eml")):
        return source
    return source._replace(suffix=suffix)


def opens_like_html(head: bytes) -> bool:
    return _PAGE_START.match(head) is not None


def unread(source: Source) -> CorpusError:
    """The error for a format that we only know by name."""
    row = format_of(source)
    return CorpusError(f"{source.name}: this is {row.name}, which textnb does not read. {row.reader}")


def _is_binary(head: bytes) -> bool:
    return not head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) and is_binary(head.decode("latin-1"))


def _suffix_by_content(source: Source, head: bytes) -> str | None:
    if head.startswith(_COMPOUND_FILE):
        return _compound_suffix(source)
    match = _SIGNATURES.match(head)
    if match is None or match.lastindex is None:
        return None
    suffix = _SIGNED[match.lastindex - 1].suffixes[0]
    return _zip_suffix(source) if suffix == ".zip" else suffix


def _zip_suffix(source: Source) -> str | None:
    named = format_of(source)
    with (
        library_errors(source, named.name if named.kind != "text" else "a zip archive"),
        open_zip(source.read(limits.UNPACKED_SIZE), source.name) as archive,
    ):
        names = archive.namelist()
        if "[Content_Types].xml" in names:
            folders = {name.partition("/")[0] for name in names}
            return next((suffix for name, suffix in _OFFICE_FOLDERS.items() if name in folders), None)
        if "mimetype" in names:
            media_type = archive.open("mimetype").read(100)
            return next((suffix for mark, suffix in _MEDIA_TYPES.items() if mark in media_type), None)
    # Such as Pages: a zip archive with nothing else to know it by.
    return None if named.kind == "unread" or source.suffix in WORKBOOKS else ".zip"


def _compound_suffix(source: Source) -> str | None:
    import olefile

    with (
        library_errors(source, "an Office file"),
        olefile.OleFileIO(io.BytesIO(source.read(limits.UNPACKED_SIZE))) as file,
    ):
        if file.exists("EncryptedPackage"):
            raise CorpusError(f"{source.name}: the file has a password. Open it and save a copy without one.")
        return next((suffix for stream, suffix in _STREAMS.items() if file.exists(stream)), None)
