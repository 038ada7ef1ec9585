"""Which HTML elements are open at each point: the standard's main rules, at a constant cost for a tag."""

from collections import defaultdict
from dataclasses import dataclass

from textnb.sources.documents.styles import PLAIN, Look, Style


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


FORMATTING = _names("b big code em font i nobr s small strike strong tt u")
_PARAGRAPH_ENDERS = _names(
    "address article aside blockquote center dd details div dl dt fieldset figcaption figure footer form "
    "h1 h2 h3 h4 h5 h6 header hr li main nav ol p pre section summary table ul"
)
BLOCKS = _PARAGRAPH_ENDERS | _names("body br button caption option td textarea th title tr")
_VOID = _names("area base basefont bgsound br col embed frame hr img input link meta param source track wbr")
_ROWS = _names("table tbody tfoot thead tr")
_TABLE_PARTS = _ROWS | _names("caption td th")
# No end tag reaches past one of these, unless it is of a table.
_SCOPES = _names("applet caption marquee object table td template th")
# No end tag of an inline element reaches past one of these.
_SPECIAL = _PARAGRAPH_ENDERS | _TABLE_PARTS | _SCOPES | _names("button select")
# The elements of one kind end one another.
_KINDS = {"dt": "dd", "th": "td", "thead": "tbody", "tfoot": "tbody"} | {f"h{n}": "h1" for n in range(2, 7)}
# A start tag ends an open element of its kind, unless one of these lies between.
_ENDS_ITS_KIND = {"li": "list", "dd": "list", "option": "special", "a": "scope", "button": "scope"}
_PARENTS = {"td": ("tr", "tbody"), "tr": ("tbody",)}
_MOST_REOPENED = 3


@dataclass(slots=True)
class _Element:
    name: str
    style: Style | None
    look: Look
    # Formatting and self-closed tags do not count, since flat pages leave thousands of them open.
    depth: int
    # The lists of places that it is in.
    lists: tuple[list[int], ...]


class OpenElements:
    """The stack of open elements, with the look that each has by its style and its ancestors."""

    def __init__(self) -> None:
        self.top = _Element("body", None, PLAIN, 0, ())
        self._stack = [self.top]
        # Places in the stack, by kind of element. The body's stands for none.
        self._places: defaultdict[str, list[int]] = defaultdict(lambda: [0])
        self._barriers = {"scope": [0], "special": [0], "list": [0]}
        self._lists: dict[str, tuple[list[int], ...]] = {}

    @property
    def look(self) -> Look:
        """That of text at this point. Text in a table but in no cell is shown before the table."""
        top = self.top
        return self._stack[self._places["table"][-1] - 1].look if top.name in _ROWS else top.look

    @property
    def keeps_gaps(self) -> bool:
        """Whether unseen spaces still set words apart. Layouts give whole blocks a font of no size."""
        look = self.look
        return not look.gone and (not look.tiny or self.top.name in _SPECIAL)

    def forget_background(self) -> None:
        self._restyle_body(Style(background=None))

    def start(self, name: str, style: Style | None, *, self_closing: bool) -> Look:
        """Open an element, after closing those that it ends, and give its look."""
        if name in ("html", "head", "body"):
            if style and name != "head":
                self._restyle_body(style)
            return PLAIN
        kind = _KINDS.get(name, name)
        if name in _TABLE_PARTS and name != "table":
            if not (table := self._places["table"][-1]):
                return self.look
            parent = table
            for other in _PARENTS.get(kind, ()):
                if (place := self._places[other][-1]) > parent:
                    parent = place
            self._close(parent + 1)
            return self._push(name, style, self.top.look, 1)
        if kind in _ENDS_ITS_KIND:
            self._close_within(kind, _ENDS_ITS_KIND[kind])
        if name in _PARAGRAPH_ENDERS:
            self._close_within("p", "scope")
            if name == "table" and self.top.name in _ROWS:
                self._close(self._places["table"][-1])
        in_drawing = self_closing and (name in ("svg", "math") or self._is_open("svg", "math"))
        if name in _VOID or in_drawing:
            return self.look.under(style)
        return self._push(name, style, self.look, not (self_closing or name in FORMATTING))

    def end(self, name: str) -> Look:
        """Close an element if it is within reach, and give the look of what ends here."""
        kind = _KINDS.get(name, name)
        place = self._places[kind][-1]
        if not place:
            return self.look
        look = self._stack[place].look
        if name in _TABLE_PARTS:
            if place >= self._places["table"][-1]:
                self._close(place)
        else:
            reaches_far = name in _SPECIAL or name in FORMATTING or name == "a"
            self._close_within(kind, "scope" if reaches_far else "special")
        return look

    def _is_open(self, *kinds: str) -> bool:
        return any(self._places[kind][-1] for kind in kinds)

    def _restyle_body(self, style: Style) -> None:
        self._stack[0].look = self._stack[0].look.under(style)

    def _push(self, name: str, style: Style | None, outer: Look, step: int) -> Look:
        if name not in self._lists:
            stops = {"scope": name in _SCOPES, "special": name in _SPECIAL}
            stops["list"] = stops["special"] and name not in ("address", "div", "p")
            barriers = (self._barriers[barrier] for barrier in stops if stops[barrier])
            self._lists[name] = (self._places[_KINDS.get(name, name)], *barriers)
        lists = self._lists[name]
        for places in lists:
            places.append(len(self._stack))
        look = outer.under(style) if style else outer
        self.top = _Element(name, style, look, self.top.depth + step, lists)
        self._stack.append(self.top)
        return look

    def _close_within(self, kind: str, barrier: str) -> None:
        place = self._places[kind][-1]
        if not place or place < self._barriers[barrier][-1]:
            return
        inner = self._stack[place + 1 :]
        self._close(place)
        if inner and kind not in _SCOPES:
            # Formatting outlasts the block that it began in, and a block outlasts the formatting around it.
            lasting = FORMATTING if kind not in FORMATTING and kind != "a" else FORMATTING | _SPECIAL
            reopened = [e for e in inner if e.name in lasting and (e.style or e.name in _SPECIAL)]
            for element in reopened[-_MOST_REOPENED:]:
                self._push(element.name, element.style, self.look, element.name in _SPECIAL)

    def _close(self, place: int) -> None:
        stack = self._stack
        while len(stack) > place:
            for places in stack.pop().lists:
                places.pop()
        self.top = stack[-1]
