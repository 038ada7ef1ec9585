"""Word, PowerPoint and OpenDocument files, which are XML in a zip archive."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser, fromstring

from textnb.content.files import Source, library_errors, open_zip, too_large
from textnb.core import limits
from textnb.core.progress import Notice
from textnb.errors import CorpusError, import_extra
from textnb.sources import formats
from textnb.sources.documents.whole import Piece, pieces_of

_BREAKS = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "noBreakHyphen": "-"}
# A second copy for older programs, the old place of moved text, a guide to pronunciation, a slide's number.
_UNREAD = ("Fallback", "moveFrom", "rt", "fld")
_OPEN_BREAKS = {"p": "\n", "h": "\n", "line-break": "\n", "tab": "\t", "s": " "}
_OPEN_UNREAD = ("tracked-changes", "annotation", "note-citation", "binary-data", "page-number", "ruby-text")


def read_docx(source: Source, encoding: str | None) -> Iterator[Piece]:
    """Headers, the body with what is embedded in it, notes and footers."""
    with library_errors(source, "a Word file"):
        body = _main_part(source, "a Word file")
        for part in [*_related(body, "header"), body, *_related(body, "footnotes", "endnotes", "footer")]:
            yield from _text_of(part)
        for part in _related(body, "aFChunk"):
            yield from _embedded(source.member(part.partname.filename, part.blob), encoding)


def read_pptx(source: Source, encoding: str | None) -> Iterator[Piece]:
    """Each slide in order, with its diagrams and its speaker's notes."""
    with library_errors(source, "a PowerPoint file"):
        deck = _main_part(source, "a PowerPoint file")
        parts = []
        for entry in _parsed(deck.blob).iterfind("{*}sldIdLst/{*}sldId"):
            slide = next(deck.related_parts[id] for name, id in entry.items() if name.endswith("}id"))
            parts += [slide, *_related(slide, "diagramData", "notesSlide")]
        for part in dict.fromkeys(parts):
            yield from _text_of(part)


def read_opendocument(source: Source, encoding: str | None) -> Iterator[Piece]:
    """A text's headers and footers, and the body of a text or a presentation."""
    with library_errors(source, "an OpenDocument file"), _open_document(source)[1] as archive:
        nodes = _parsed(archive.read("content.xml")).findall("{*}body")
        if "styles.xml" in archive.namelist() and nodes[0].find("{*}text") is not None:
            nodes[:0] = _parsed(archive.read("styles.xml")).findall("{*}master-styles")
    for node in nodes:
        for inner in _without(node, _OPEN_UNREAD):
            # Line breaks in the XML are only layout, and so is all the space between paragraphs.
            inner.text = _OPEN_BREAKS.get(_name(inner), "") + (inner.text or "").replace("\n", " ")
            inner.tail = "\n" * (_name(inner) in ("p", "h")) + (inner.tail or "").replace("\n", " ")
        yield from filter(None, map(str.strip, "".join(node.itertext()).split("\n")))


def _open_document(source: Source) -> tuple[bytes, zipfile.ZipFile]:
    data = source.read(limits.UNPACKED_SIZE)
    archive = open_zip(data, source.name)
    markup = sum(member.file_size for member in archive.infolist() if member.filename.endswith(".xml"))
    if markup > limits.DOCUMENT_SIZE:
        raise too_large(source.name, limits.DOCUMENT_SIZE, "its text with its markup")
    return data, archive


def _main_part(source: Source, kind: str) -> Any:
    """Word and PowerPoint files are packages of one standard, so python-docx opens both."""
    docx = import_extra("docx", "documents", f"{source.name}: reading {kind}")
    package = docx.package.Package.open(io.BytesIO(_open_document(source)[0]))
    return _related(package, "officeDocument")[0]


def _related(part: Any, *roles: str) -> list[Any]:
    links = [link for link in part.rels.values() if not link.is_external]
    parts = (link.target_part for role in roles for link in links if link.reltype.endswith(f"/{role}"))
    return [*dict.fromkeys(parts)]


class _WithoutEntities(TreeBuilder):
    def doctype(self, *declaration: object) -> None:
        raise ValueError("its XML has a DOCTYPE, whose entities could swell it past any limit")


def _parsed(xml: bytes) -> Element:
    return fromstring(xml, XMLParser(target=_WithoutEntities()))


def _text_of(part: Any) -> list[str]:
    """Walking the XML also reaches tables, text boxes and tracked insertions."""
    nodes = _without(_parsed(part.blob), _UNREAD)
    text = "".join(
        (node.text or "") if _name(node) == "t" else _BREAKS.get(_name(node), "") for node in nodes
    )
    return [text.strip()] if text.strip() else []


def _embedded(chunk: Source, encoding: str | None) -> Iterator[Piece]:
    """Programs that export to Word often put in a page or another file, for Word to convert when it opens."""
    try:
        chunk = formats.identified(chunk)
        if formats.format_of(chunk).kind not in ("text", "document", "unread"):
            raise CorpusError(f"{chunk.name}: this is no document.")
        yield from pieces_of(chunk, encoding)
    except CorpusError as error:
        yield Notice("warning", f"Left out an embedded file. {error}")


def _without(root: Element, unread: tuple[str, ...]) -> list[Element]:
    """All the nodes in order, once those with these names are emptied."""
    for node in [node for node in root.iter() if _name(node) in unread]:
        node.text, node[:] = None, []
    return [*root.iter()]


def _name(node: Element) -> str:
    return node.tag.rpartition("}")[2]
