"""The words and the links of a web page or an HTML mail."""

import re
from collections import Counter
from dataclasses import dataclass

from textnb import limits
from textnb.errors import CorpusError

_BLOCK_TAG = re.compile(
    r"<(?=/?(?:address|article|aside|blockquote|body|br|button|caption|center|d[dlt]|details|div|fieldset"
    r"|figcaption|figure|footer|form|h[1-6r]|header|li|main|nav|[ou]l|option|p|pre|section|summary"
    r"|table|t[dhr]|textarea|title)[\s/>])",
    re.IGNORECASE,
)
# These add no words, and the parser copies each one left open into every later paragraph.
_STYLE_TAG = re.compile(
    r"</?(?:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?=[\s/>])[^>]*+>?", re.IGNORECASE
)
_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<(/?)([a-z][^\s/>]*+)[^>]*+", re.IGNORECASE | re.DOTALL)
# Tags that need no end tag.
_UNPAIRED = re.compile(r"a|area|base|br|col|d[dt]|embed|hr|img|input|li|link|meta|option|p|source|t[dhr]|wbr")


@dataclass(frozen=True)
class Html:
    text: str
    # The values of href and src, in the order of the page.
    links: tuple[str, ...]


def read_html(markup: str) -> Html:
    """What a reader would see: blocks are set apart, while inline tags and comments split no word.

    Markup past a limit is a CorpusError, whose message the caller puts after the place.
    """
    from selectolax.lexbor import LexborHTMLParser

    markup = _STYLE_TAG.sub("", markup)
    _check_nesting(markup)
    page = LexborHTMLParser(_BLOCK_TAG.sub("\n<", markup))
    links = [node.attrs.get(name) for node in page.css(":is([href], [src])") for name in ("href", "src")]
    page.strip_tags(["script", "style"])
    lines = (page.root.text() if page.root else "").splitlines()
    return Html(
        text="\n".join(filter(None, map(str.strip, lines))),
        links=tuple(link.strip() for link in links if link),
    )


def _check_nesting(markup: str) -> None:
    tags = markup.count("<")
    if tags > limits.HTML_TAGS:
        raise CorpusError(f"the HTML has over {limits.HTML_TAGS:,} tags. Save it as plain text.")
    if tags <= limits.HTML_DEPTH:
        return
    unclosed: Counter[str] = Counter()
    depth = 0
    for slash, name in _TAG.findall(markup.lower()):
        if not name or _UNPAIRED.fullmatch(name) or (slash and not unclosed[name]):
            continue
        step = -1 if slash else 1
        unclosed[name] += step
        depth += step
        if depth > limits.HTML_DEPTH:
            raise CorpusError(f"the HTML is nested over {limits.HTML_DEPTH:,} deep. Save it as plain text.")
