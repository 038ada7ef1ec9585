"""What in a message is evidence: its text, and fields from its headers, links and attachments."""

import re
from collections.abc import Iterator

from textnb.document import Document
from textnb.sources.html import read_html
from textnb.sources.mail.charsets import decode_header
from textnb.sources.mail.mime import Entity, parse_tree

_Field = tuple[str, str]

_BYTES_READ = 1_000_000

# An allow-list: other headers hold a filter's verdict, a mail store's state or the date.
_WHOLE_HEADERS = {
    "from",
    "reply-to",
    "to",
    "cc",
    "sender",
    "return-path",
    "x-mailer",
    "user-agent",
    "list-id",
}
_SPAM_WORD = (
    r"(?:(?:possible|probable|suspected|maybe) )?(?:spam|junk|unsure|(?:疑似)?垃圾[邮郵]件)(?:-test)?\??"
)
_SCORE = r"(?:[ :=(]{1,3}[\d./]{1,12}%?\)?)?"
_SUBJECT_TAG = re.compile(
    rf"[\[{{(【] ?{_SPAM_WORD}{_SCORE} ?[\]}})】]|\*{{2,9}} ?{_SPAM_WORD}{_SCORE} ?\*{{2,9}}", re.IGNORECASE
)
_HOST = re.compile(r"(?<![\w.@-])[a-z0-9-]++(?:\.[a-z0-9-]++)++")
_LINK_HOST = re.compile(r"://(?:[^\s/@<>\"]{0,200}+@)?([A-Za-z0-9.%-]{1,253})")
_SUFFIX = re.compile(r"\.(\w{1,8})$")


def read_content(raw: bytes) -> Document:
    """The Document of a message that is within the size limit."""
    message = _unwrap_report(parse_tree(raw))
    texts = []
    links: list[str] = []
    fields: list[_Field] = []
    charset = None
    room = _BYTES_READ
    for part in message.leaves():
        # Saved mail may claim to be multipart and have no parts.
        if part.kind.startswith(("text/", "multipart/")):
            charset = charset or part.charset
            text = part.text(max(room, 0))
            room -= len(text)
            if part.kind == "text/html":
                html = read_html(text)
                text = html.text
                links += html.links
            texts.append(text)
        else:
            fields.append(("attachment", _attachment_type(part)))
    body = "\n\n".join(filter(None, map(str.strip, texts)))
    fields += [("link", host.lower()) for host in _LINK_HOST.findall(" ".join([*links, body]))]
    return Document(body, tuple(dict.fromkeys([*_header_fields(message, charset), *fields])))


def _unwrap_report(message: Entity) -> Entity:
    """SpamAssassin's report_safe replaces spam with a report that has the original attached."""
    parts = message.children
    if len(parts) == 2 and parts[1].parameters.get(b"x-spam-type") == b"original" and parts[1].children:
        return parts[1].children[0]
    return message


def _attachment_type(part: Entity) -> str:
    suffix = _SUFFIX.search(
        decode_header(part.parameters.get(b"filename") or part.parameters.get(b"name", b""), None)
    )
    return part.kind + (suffix[0].lower() if suffix else "")


def _header_fields(message: Entity, charset: str | None) -> Iterator[_Field]:
    for key, value in message.headers:
        name = key.decode()
        if name in _WHOLE_HEADERS:
            yield name, decode_header(value, charset)
        elif name == "subject":
            yield (
                name,
                " ".join(_SUBJECT_TAG.sub(" ", decode_header(value, charset)).split()),
            )
        elif name == "received":
            yield from (
                (name, host) for host in _HOST.findall(value.decode("latin-1").partition(";")[0].lower())
            )
        elif name == "message-id":
            yield name, value.decode("latin-1").partition("@")[2].strip("> \n")
    yield "content-type", message.kind
