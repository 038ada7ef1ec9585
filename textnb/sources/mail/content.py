"""What in a message is evidence: its text, its headers, its links, its parts and its layout."""

import re

from textnb import limits
from textnb.document import Document
from textnb.sources.html import read_html
from textnb.sources.mail.charsets import decode_header
from textnb.sources.mail.headers import header_fields
from textnb.sources.mail.mime import Entity, parse_tree

_TEXT_BYTES = limits.MEGABYTE
_LAYOUT_CHARACTERS = 3_000
_LAYOUT_LINES = 100
_WIDTHS = {width: str(width) for width in range(100)}

_LINK_HOST = re.compile(r"://(?:[^\s/@<>\"]{0,200}+@)?([A-Za-z0-9.%-]{1,253})")
_SUFFIX = re.compile(r"\.\w{1,8}$")
# Space, newline, tab, no-break space and wide space become letters, and all else the gaps between them.
_SPACE_LETTERS = bytes(
    dict(zip(b" \n\t\xa0\v", b"sntbw", strict=True)).get(byte, 0x20) for byte in range(256)
)


def read_content(raw: bytes) -> Document:
    """The Document of a message that is within the size limit."""
    message = _unwrap_report(parse_tree(raw))
    texts: list[str] = []
    links: list[str] = []
    fields: list[tuple[str, str]] = []
    charset = None
    room = _TEXT_BYTES
    for part in message.leaves():
        # Saved mail may claim to be multipart and have no parts.
        if not part.kind.startswith(("text/", "multipart/")):
            fields.append(("attachment", _attachment_type(part)))
            continue
        charset = charset or part.charset
        text = part.text(max(room, 0))
        room -= len(text)
        if part.kind == "text/html":
            html = read_html(text)
            text = html.text
            links += html.links
        texts.append(text)
        # Plain text of no stated charset is the default, and so is no evidence.
        if part.charset or part.kind != "text/plain":
            fields.append(("content-type", f"{part.kind} {part.charset or ''}".strip()))
    body = "\n\n".join(filter(None, map(str.strip, texts)))
    fields += [("link", host.lower().rstrip(".")) for host in _LINK_HOST.findall(" ".join([*links, body]))]
    fields = [*header_fields(message.headers, charset), *fields, *_layout(body)]
    return Document(body, tuple(field for field in dict.fromkeys(fields) if field[1]))


def _unwrap_report(message: Entity) -> Entity:
    """SpamAssassin's report_safe replaces spam with a report that has the original attached."""
    parts = message.children
    if len(parts) == 2 and parts[1].parameters.get(b"x-spam-type") == b"original" and parts[1].children:
        return parts[1].children[0]
    return message


def _attachment_type(part: Entity) -> str:
    """The media type and the file name's suffix, which tells more when the type is octet-stream."""
    name = part.parameters.get(b"filename") or part.parameters.get(b"name", b"")
    suffix = _SUFFIX.search(decode_header(name, None))
    return f"{part.kind} {suffix[0].lower()}" if suffix else part.kind


def _layout(text: str) -> list[tuple[str, str]]:
    """How the text is wrapped and spaced. That marks the program or template that wrote it; words do not."""
    opening = text[:_LAYOUT_CHARACTERS]
    lines = opening.split("\n", _LAYOUT_LINES)[:_LAYOUT_LINES]
    # One line has no layout, and its width should not pass for evidence about a text of unknown words.
    if len(lines) < 2:
        return []
    spaces = opening.replace("\u3000", "\v").encode("latin-1", "replace").translate(_SPACE_LETTERS)
    return [
        ("line-width", " ".join([_WIDTHS.get(len(line), "long") for line in lines])),
        ("spacing", b" ".join(spaces.split()).decode()),
    ]
