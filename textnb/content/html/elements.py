"""Which HTML elements are open at each point: the standard's main rules, at a constant cost for a tag."""

from dataclasses import dataclass

from textnb.content.html.styles import PLAIN, Look, Style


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
# No item of a list ends an item that lies outside one of these.
_LISTS = _SPECIAL - _names("address div p")
# What keeps a tag from reaching an open element: a scope, a special element, or a list.
_SCOPE, _BLOCK, _LIST = range(3)
# A start tag ends an open element of its kind, unless such a barrier lies between.
_ENDS_ITS_KIND = {"li": _LIST, "dd": _LIST, "option": _BLOCK, "a": _SCOPE, "button": _SCOPE}
_PARENTS = {"td": ("tr", "tbody"), "th": ("tr", "tbody"), "tr": ("tbody",)}
_OUTLAST_FORMATTING = FORMATTING | _SPECIAL
_MOST_REOPENED = 3
# With a start tag of any other name, an element opens and no more happens.
_RULED = _PARAGRAPH_ENDERS | _TABLE_PARTS | _VOID | _ENDS_ITS_KIND.keys() | _names("html head body")


@dataclass(slots=True)
class _Element:
    name: str
    kind: str
    style: Style | None
    look: Look
    # Formatting and self-closed tags do not count, since flat pages leave thousands of them open.
    depth: int
    # The place of the next open element of its kind further out, and of the nearest barrier of each sort.
    outer: int
    barriers: tuple[int, int, int]


class OpenElements:
    """The stack of open elements, with the look that each has by its style and its ancestors."""

    def __init__(self) -> None:
        self.top = _Element("body", "", None, PLAIN, 0, 0, (0, 0, 0))
        # That of text at this point.
        self.look = PLAIN
        self._stack = [self.top]
        # The place in the stack of the innermost element of each kind. The body's, 0, stands for none.
        self._places = {"table": 0, "p": 0}

    @property
    def keeps_gaps(self) -> bool:
        """Whether unseen spaces still set words apart. Layouts give whole blocks a font of no size."""
        look = self.look
        return not look.gone and (not look.tiny or self.top.name in _SPECIAL)

    def forget_background(self) -> None:
        self._restyle_body(Style(background=None))

    def start(self, name: str, style: Style | None, self_closing: bool) -> Look:
        """Open an element, after closing those that it ends, and give its look."""
        if name in _RULED:
            if name in _VOID and name != "hr":
                return self.look.under(style) if style else self.look
            if name in _TABLE_PARTS and name != "table":
                return self._start_table_part(name, style)
            if name in ("html", "head", "body"):
                if style and name != "head":
                    self._restyle_body(style)
                return PLAIN
            self._end_those_before(name)
        if name == "hr" or (self_closing and self._in_drawing(name)):
            return self.look.under(style)
        return self._push(name, style, self.look, not (self_closing or name in FORMATTING))

    def end(self, name: str) -> Look:
        """Close an element if it is within reach, and give the look of what ends here."""
        top = self.top
        kind = _KINDS.get(name, name)
        if kind == top.kind:
            # What `_close` does, for the usual case.
            stack = self._stack
            self._places[kind] = stack.pop().outer
            self.top = parent = stack[-1]
            self.look = stack[self._places["table"] - 1].look if parent.name in _ROWS else parent.look
            return top.look
        place = self._places.get(kind)
        if not place:
            return self.look
        look = self._stack[place].look
        if name in _TABLE_PARTS:
            if place >= self._places["table"]:
                self._close(place)
        else:
            reaches_far = name in _SPECIAL or name in FORMATTING or name == "a"
            self._close_within(kind, _SCOPE if reaches_far else _BLOCK)
        return look

    def _start_table_part(self, name: str, style: Style | None) -> Look:
        parent = self._places["table"]
        if not parent:
            return self.look
        for kind in _PARENTS.get(name, ()):
            if (place := self._places.get(kind, 0)) > parent:
                parent = place
        if parent + 1 < len(self._stack):
            self._close(parent + 1)
        return self._push(name, style, self.top.look, 1)

    def _end_those_before(self, name: str) -> None:
        kind = _KINDS.get(name, name)
        if kind in _ENDS_ITS_KIND:
            self._close_within(kind, _ENDS_ITS_KIND[kind])
        if name in _PARAGRAPH_ENDERS:
            self._close_within("p", _SCOPE)
            if name == "table" and self.top.name in _ROWS:
                self._close(self._places["table"])

    def _in_drawing(self, name: str) -> bool:
        return any(name == kind or self._places.get(kind) for kind in ("svg", "math"))

    def _restyle_body(self, style: Style) -> None:
        self._stack[0].look = self._stack[0].look.under(style)
        self._close(len(self._stack))

    def _push(self, name: str, style: Style | None, outer: Look, step: int) -> Look:
        stack, places, top = self._stack, self._places, self.top
        place, kind, barriers = len(stack), _KINDS.get(name, name), top.barriers
        if name in _SPECIAL:
            barriers = (
                place if name in _SCOPES else barriers[_SCOPE],
                place,
                place if name in _LISTS else barriers[_LIST],
            )
        look = outer.under(style) if style else outer
        self.top = _Element(name, kind, style, look, top.depth + step, places.get(kind, 0), barriers)
        stack.append(self.top)
        places[kind] = place
        # Text in a table but in no cell is shown before the table.
        self.look = stack[places["table"] - 1].look if name in _ROWS else look
        return look

    def _close_within(self, kind: str, barrier: int) -> None:
        place = self._places.get(kind)
        if not place or place < self.top.barriers[barrier]:
            return
        inner = self._stack[place + 1 :]
        self._close(place)
        if inner and kind not in _SCOPES:
            # Formatting outlasts the block that it began in, and a block outlasts the formatting around it.
            lasting = _OUTLAST_FORMATTING if kind in FORMATTING or kind == "a" else FORMATTING
            reopened = [e for e in inner if e.name in lasting and (e.style or e.name in _SPECIAL)]
            for element in reopened[-_MOST_REOPENED:]:
                self._push(element.name, element.style, self.look, element.name in _SPECIAL)

    def _close(self, place: int) -> None:
        """Close the element at this place, and those within it."""
        stack, places = self._stack, self._places
        while len(stack) > place:
            element = stack.pop()
            places[element.kind] = element.outer
        top = self.top = stack[-1]
        self.look = stack[places["table"] - 1].look if top.name in _ROWS else top.look
