"""The words and the links of a web page or an HTML mail, in time and memory that grow only with its size.

The standard's parsing is quadratic in depth, attributes and options, and copies unclosed tags without end.
So one pass over the tags comes first, and the parser gets them bare and a few at a time.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress

from textnb.content.allowance import Allowance
from textnb.content.html.elements import BLOCKS, FORMATTING, OpenElements
from textnb.content.html.styles import Marks, Style, Styles
from textnb.core import limits
from textnb.core.patterns import regex
from textnb.errors import CorpusError

_NAME_END = r"(?=[\s/>])"
_ATTRIBUTES = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))*+"""
_COMMENT = r"!--(?:-?>|.*?(?:--!?>|\Z))|(?:[!?]|/(?![a-zA-Z]))[^>]*+>?"
_FLAGS = re.IGNORECASE | re.DOTALL | re.ASCII
_RAW = "script|style|title|textarea|xmp|iframe|noembed|noframes"
# A comment, an element whose content is not markup, or a tag. To ignore case throughout would be slower.
_TOKEN = regex(
    rf"<(?:(?!(?i:{_RAW}){_NAME_END})(/?[a-zA-Z][^\s/>]*+{_ATTRIBUTES})>?|{_COMMENT}"
    rf"|(?P<raw>(?i:{_RAW}))({_ATTRIBUTES})>?(.*?)(?:</(?i:(?P=raw)){_NAME_END}[^>]*+>?|\Z))",
    re.DOTALL | re.ASCII,
)
# In SVG and XHTML this holds nothing, where HTML would take all that follows for its content.
_EMPTY_RAW = regex(rf"<(?:{_RAW})(?:\s[^<>]*+(?<=/)|/)>")
_FORMATTING_TAG = regex(rf"</?(?:{'|'.join(sorted(FORMATTING))}){_NAME_END}[^>]*+>?", re.IGNORECASE)
_NAME = regex(r"/?([^\s/]*+)", re.ASCII)
_ATTRIBUTE = regex(
    r"""(?:[\s/]++|(?!(?i:href|src|style|class|id|hidden|color|bgcolor|background|text|size|rel)(?![^\s/=]))"""
    r""".[^\s/=]*+(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|\S*+))?)*+"""
    r"""(?:(\w++)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S*+)))?|\Z)""",
    re.DOTALL | re.ASCII,
)
_UNSEEN = regex(rf"<(?:{_COMMENT}|(script|style){_NAME_END}.*?(?:</\1|\Z)[^>]*+>?)", _FLAGS)
_BLOCK = rf"/?(?:{'|'.join(sorted(sorted(BLOCKS), key=len))}){_NAME_END}"
_BLOCK_START = regex(rf"<(?={_BLOCK})", _FLAGS)
_BLOCK_TAGS = regex(rf"<{_BLOCK}[^<>]*+>(?:<[a-z/][^<>]*+>)*+", _FLAGS)
_OTHER_TAGS = regex(r"</?[a-zA-Z][^>]*+>?")
_LINK = regex(r"""=["']?(\w{1,9}://[^\s"'>]++)""")
# A letter or digit that is not in an entity, and an entity that stands for one.
_WORD = regex(r"(?:[\W_](?:(?<=&)#?\w++)?)*+\w")
_NUMBERED_LETTER = regex(r"&#(?:x0*+[4-7][\da-f]|0*+(?:6[5-9]|[7-9]\d|1[0-2]\d)|[1-9]\d{4})\b", _FLAGS)

# Ordinary mail has a title, and a line for readers with no frames. More text in such places is hidden.
_OFF_THE_PAGE = frozenset(["title", "iframe", "noembed", "noframes"])
_OFF_THE_PAGE_CHARACTERS = 200
_DROPPED = FORMATTING | {"select", "plaintext"}
# A noncharacter stands for "<" in text, which then cannot be a tag wherever the parser finds it.
_LESS = "\ufdd0"
# Without any of these, the parser gives a text back as it is.
_NEEDS_PARSING = regex(f"[&\0\r\ud800-\udfff\ufeff{_LESS}]")
# The parser's time for one piece grows with the square of this.
_PIECE = 2_000
# Tags up to this length are remembered from page to page.
_SHORT_TAG = 200


@dataclass(frozen=True)
class Html:
    text: str
    # The values of href and src, in the order of the page.
    links: tuple[str, ...]
    # Whether words were left out because a reader cannot see them.
    hides_words: bool = False


HtmlReader = Callable[[str, Allowance | None], Html]


def read_html(markup: str, allowance: Allowance | None = None) -> Html:
    """All the text: blocks are set apart, while inline tags and comments split no word.

    Past a limit, a page is a CorpusError, whose message the caller puts after the place. A mail comes
    with an `allowance`, in which the limit is noted, and the rest of it is read with its tags ignored.
    """
    return _Reader(_FORMATTING_TAG.sub("", markup), allowance, visible_only=False).read()


def read_visible_html(markup: str, allowance: Allowance | None = None) -> Html:
    """Like `read_html`, without the text that a reader cannot see."""
    return _Reader(markup, allowance, visible_only=True).read()


def read_possibly_visible_html(markup: str, allowance: Allowance | None = None) -> Html:
    """Like `read_visible_html`, but it knows more ways in which a text that seems hidden is seen."""
    return _Reader(_EMPTY_RAW.sub("", markup), allowance, visible_only=True, doubting=True).read()


class _Tag:
    """What a tag means wherever it stands, from what is between its brackets."""

    __slots__ = ("bare", "ends", "links", "marks", "name", "self_closing", "sheet", "shown", "src")

    def __init__(self, source: str) -> None:
        written = _NAME.match(source)
        assert written
        self.ends = ends = source[0] == "/"
        self.name = name = written[1].lower()
        self.self_closing = source[-1] == "/"
        # These add no words, and are what the parser is slowest at.
        self.bare = "" if name in _DROPPED else f"</{name}>" if ends else f"<{name}>"
        self.shown = "\n" + self.bare if name in BLOCKS else self.bare
        # Those that bear on links or on what is seen.
        attributes = {}
        for key, a, b, c in reversed(dict.fromkeys(_ATTRIBUTE.findall(source, written.end()))):
            if key:
                attributes[key.lower()] = a or b or c
        href, src = attributes.pop("href", None), attributes.pop("src", None)
        self.src = src or ""
        self.links = () if name in FORMATTING else (href,) * (href is not None) + (src,) * (src is not None)
        self.sheet = name == "link" and "stylesheet" in attributes.get("rel", "").lower()
        self.marks: Marks = name, href is not None, (*attributes.items(),)


_short_tag = lru_cache(8192)(_Tag)


class _Reader:
    def __init__(
        self, markup: str, allowance: Allowance | None, *, visible_only: bool, doubting: bool = False
    ) -> None:
        self._doubting = doubting
        self._markup, self._visible_only, self._is_page = markup, visible_only, allowance is None
        self._allowance = allowance or Allowance(tags=limits.HTML_TAGS, styles=limits.HTML_TAGS)
        self._styles = Styles(self._allowance, doubting)
        self._open = OpenElements()
        self._known: dict[str, tuple[_Tag, Style | None]] = {}
        # For the parser: escaped text, and tags without their attributes.
        self._bare: list[str] = []
        self._links: list[str] = []
        self._hides_words = self._too_deep = False
        self._room_off_the_page = _OFF_THE_PAGE_CHARACTERS

    def read(self) -> Html:
        allowance = self._allowance
        # For each token, the text before it and its four groups. Then the rest.
        tokens = _TOKEN.split(self._markup, allowance.tags) if allowance.tags else [self._markup]
        last = tokens.pop()
        # A tag that the page's end cuts short is none.
        if tokens and not last and not self._markup.endswith(">"):
            tokens[-4] = ""
        allowance.tags -= len(tokens) // 5
        rest = _TOKEN.search(last)
        if rest:
            most = limits.HTML_TAGS if self._is_page else limits.MAIL_TAGS
            self._passed("tags", f"the HTML has over {most:,} tags")
        if self._visible_only:
            self._add_sheets(tokens)
        self._walk(tokens)
        self._text(last[: rest.start()] if rest else last)
        if rest:
            self._flat(last[rest.start() :])
        if allowance.styles < 0:
            cause = f"the HTML has over {limits.MAIL_STYLES:,} styles"
            allowance.passed["styles"] = f"{cause}, so the rest of it was read whether hidden or not."
        lines = "".join(_parse(self._bare)).splitlines()
        links = "\n".join([link.replace("\n", " ").replace("<", _LESS) for link in self._links])
        links = "".join(_parse([links])) if _NEEDS_PARSING.search(links) else links
        return Html(
            text="\n".join(filter(None, map(str.strip, lines))),
            links=tuple(filter(None, map(str.strip, links.split("\n")))),
            hides_words=self._hides_words,
        )

    def _add_sheets(self, tokens: list[str]) -> None:
        places = compress(range(2, len(tokens), 5), tokens[2::5])
        sheets = [(tokens[n + 2], tokens[n + 1]) for n in places if tokens[n].lower() == "style"]
        for sheet, attributes in sheets:
            self._styles.add_sheet(sheet, attributes)
        if self._doubting and sheets:
            # A page has these elements even where their tags are left out.
            for name in ("html", "body"):
                if not re.search(rf"<{name}{_NAME_END}", self._markup, re.IGNORECASE):
                    self._open.start(name, self._styles.of((name, False, ()), True), False)
            if self._is_page and any("@import" in sheet for sheet, _ in sheets):
                self._open.forget_background()

    def _passed(self, limit: str, cause: str) -> None:
        if self._is_page:
            raise CorpusError(f"{cause}. Save it as plain text.")
        self._allowance.passed[limit] = f"{cause}, so the rest of it was read as plain text."

    def _walk(self, tokens: Iterable[str]) -> None:
        """Take texts and tokens, as _TOKEN splits them. This loop is most of the time that a page takes."""
        opened, known, add = self._open, self._known, self._bare.append
        for text, source, raw, attributes, content in zip(*[iter(tokens)] * 5, strict=True):
            if text:
                if "<" in text or opened.look.hides_text:
                    self._text(text)
                else:
                    add(text)
            if not source:
                if raw:
                    self._raw(raw.lower(), attributes, content)
                continue
            tag, style = known.get(source) or self._meaning(source)
            if tag.ends:
                gone = opened.end(tag.name).gone
            else:
                gone = opened.start(tag.name, style, tag.self_closing).gone
                if opened.top.depth > limits.HTML_DEPTH and not self._too_deep:
                    self._passed("nesting", f"the HTML is nested over {limits.HTML_DEPTH:,} deep")
                    self._too_deep = True
                if tag.links:
                    # A hidden image is still fetched, but nobody follows a hidden link.
                    self._links += [tag.src] if gone else tag.links
            if self._too_deep:
                if not gone and tag.name in BLOCKS:
                    add("\n")
            elif bare := tag.bare if gone else tag.shown:
                add(bare)

    def _meaning(self, source: str) -> tuple[_Tag, Style | None]:
        short = len(source) <= _SHORT_TAG
        tag = _short_tag(source) if short else _Tag(source)
        meaning = tag, self._styles.of(tag.marks, short) if self._visible_only and not tag.ends else None
        if tag.sheet and self._is_page and not tag.ends:
            # It acts each time that it is met, and so is not remembered.
            self._open.forget_background()
        else:
            self._known[source] = meaning
        return meaning

    def _raw(self, name: str, attributes: str, content: str) -> None:
        if name in ("script", "style"):
            self._links.append(_Tag(name + attributes).src)
            return
        if self._visible_only and name in _OFF_THE_PAGE:
            length = len(_OTHER_TAGS.sub("", content).strip())
            if length > self._room_off_the_page:
                self._hides_words = True
                return
            self._room_off_the_page -= length
        self._walk(["", name + attributes, "", "", ""])
        self._text(_BLOCK_START.sub("\n<", _FORMATTING_TAG.sub("", content)))
        self._walk(["", f"/{name}", "", "", ""])

    def _text(self, text: str) -> None:
        if self._open.look.hides_text:
            words = _WORD.match(text) or _NUMBERED_LETTER.search(text)
            self._hides_words |= bool(words)
            if words or not self._open.keeps_gaps:
                return
        self._bare.append(text.replace("<", _LESS))

    def _flat(self, markup: str) -> None:
        self._links += _LINK.findall(markup)
        text = _OTHER_TAGS.sub("", _BLOCK_TAGS.sub("\n", _UNSEEN.sub("", markup)))
        self._bare.append(text.replace("<", _LESS))


def _parse(bare: list[str]) -> Iterator[str]:
    """The text, with its entities read, and in the order in which a browser shows a malformed table."""
    from selectolax.lexbor import LexborHTMLParser

    for start in range(0, len(bare), _PIECE):
        root = LexborHTMLParser("<body>" * bool(start) + "".join(bare[start : start + _PIECE])).root
        yield root.text().replace(_LESS, "<") if root else ""
