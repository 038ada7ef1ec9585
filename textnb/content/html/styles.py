"""Whether a reader can see an element's text, by its attributes and the simple rules of style sheets.

What is not understood counts as seen: to take seen text for hidden would let spam pass unread.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Literal, NamedTuple

from textnb.content.allowance import Allowance
from textnb.core.patterns import regex

# Red, green and blue, or None if it is not known, as for a picture.
Colour = tuple[float, float, float] | None
Inherit = Literal["inherit"]

_TINY_PIXELS = 3
_FAINT_OPACITY = 0.1
# The greatest difference in a channel, out of 255, at which two colours cannot be told apart.
_ALIKE = 16
_FAR_LEFT_PIXELS, _FAR_RIGHT_PIXELS = -500, 3_000
_FONT_PIXELS = 16
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 38, "mm": 3.8, "rem": 16, "vw": 8, "vh": 8}
_FONT_SIZES = {"em": 1, "ex": 0.5, "%": 0.01}

_COMMENT = regex(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_ESCAPE = regex(r"&#0*+(\d{2,3});?|(?:&#x|\\)0*+([2-7][\da-f])[; ]?|\\(?=[g-z])")
_MOST_ESCAPES = 30
_DECLARATION = regex(
    r";\s*+(display|visibility|opacity|font(?:-size)?|color|background(?:-color|-image)?|overflow(?:-[xy])?"
    r"|(?:max-)?(?:width|height)|position|left|right|top|margin-(?:left|top)|text-indent|clip(?:-path)?"
    r"|transform)\s*+:\s*+([^;!]*+)(!\s*+important)?"
)
_SHORTHANDS = {"font": "font-size", "background": "background-color", "clip-path": "clip"}
_BLOCK = regex(r"([^{}]*+)(?:\{([^{}]*+)(?:\}|\Z)|([{}])|\Z)")
_SIMPLE_SELECTOR = regex(r"[\w-]*+(?:[.#][\w-]++)?")
_BRACKETS = regex(r"\[[^\]]*+\]?|\([^)]*+\)?|:++[\w-]*+")
_SUBJECT = regex(r"[.#]?[\w-]++")
_SOME_MEDIA = regex(r"""media\s*+=\s*+["']?+(?!(?:screen|all)(?:["'\s]|$)(?!\s*and))""", re.IGNORECASE)
_NUMBER = r"([-+]?(?:\d{1,20}+\.?\d{0,20}+|\.\d{1,20}+))"
_LENGTH = regex(rf"{_NUMBER}([a-z%]*+)")
_SIZE_IN_FONT = regex(r"(?<![^ ])(?:[\d.]++[a-z%]++|0(?![^ /]))")
_COLOUR_FUNCTION = regex(r"(rgb|hsl)a?\(([^)]*+)\)")
_HEX = regex(r"#?([\da-f]{6})([\da-f]{2})?|#([\da-f]{3})([\da-f])?", re.ASCII)
_NO_AREA = regex(r"rect\((?:[01](?:px)?[ ,]*+){4}\)|inset\((?:50|100)%\)|scale[xy]?\(0(?:, ?0)?\)")
# A declaration that would hide, and what else in its block undoes that: a gradient's letters, a fade-in,
# a box of fixed proportions. One can scroll down to what is placed far below the top.
_UNDONE_BY = {
    "color": regex(r"background-clip\s*+:\s*+text"),
    "opacity": regex(r"animation(?:-name)?\s*+:(?!\s*+none)"),
    "height": regex(r"(?:min-height|padding-top|padding-bottom)\s*+:\s*+[1-9]"),
    "top": regex(r"(?<![\w-])top\s*+:\s*+\d"),
}
# In a class's name, as in Tailwind's "md:block". A selector has a backslash before it.
_MARK_IN_NAME, _ESCAPED_MARK = regex(r"[^\w\s-]"), regex(r"\\[^\w\s-]")
_CLEAR = "transparent"
# A value that hides nothing, for a rule that may or may not apply.
_UNKNOWN = "unknown"


class Style(NamedTuple):
    """What an element changes of the look that it inherits."""

    gone: bool = False
    invisible: bool | Inherit = "inherit"
    # The font's size is this share of the parent's, and this many pixels.
    font: tuple[float, float] = (1, 0)
    colour: Colour | Literal["inherit", "transparent"] = "inherit"
    background: Colour | Inherit = "inherit"


_SEEN = Style(invisible=False, font=(0, _FONT_PIXELS), colour=None)


class Look(NamedTuple):
    # Not on the page at all, whatever the styles within it.
    gone: bool
    invisible: bool
    font_pixels: float
    colour: Colour | Literal["transparent"]
    background: Colour
    hides_text: bool

    @property
    def tiny(self) -> bool:
        return self.font_pixels <= _TINY_PIXELS

    def under(self, style: Style | None) -> "Look":
        """The look of a child with this style."""
        return _inherit(self, style) if style else self


PLAIN = Look(False, False, _FONT_PIXELS, (0, 0, 0), (255, 255, 255), False)


@lru_cache(4096)
def _inherit(outer: Look, style: Style) -> Look:
    gone = outer.gone or style.gone
    invisible = outer.invisible if style.invisible == "inherit" else style.invisible
    pixels = min(outer.font_pixels * style.font[0] + style.font[1], 1_000)
    colour = outer.colour if style.colour == "inherit" else style.colour
    back = outer.background if style.background == "inherit" else style.background
    blends_in = colour == "transparent" or bool(
        colour and back and all(abs(a - b) <= _ALIKE for a, b in zip(colour, back, strict=True))
    )
    return Look(
        gone, invisible, pixels, colour, back, gone or invisible or blends_in or pixels <= _TINY_PIXELS
    )


# The values by property, and by whether they are important.
_Block = dict[tuple[str, bool], str]
# For each property, its rank in the cascade and its value.
_Declared = dict[str, tuple[tuple[bool, int, int], str]]
# All of a tag that bears on its style: its name, whether it is a link, and its attributes.
Marks = tuple[str, bool, tuple[tuple[str, str], ...]]


class Styles:
    """The rules of one document. With `doubting`, more of what may show a text is heeded."""

    def __init__(self, allowance: Allowance, doubting: bool) -> None:
        self._allowance, self._doubting = allowance, doubting
        self._rules: dict[str, _Declared] = {}
        self._count = 0
        self._known: dict[Marks, Style | None] = {}

    def add_sheet(self, sheet: str, attributes: str) -> None:
        """Take the rules of a style element."""
        sheet = _ESCAPED_MARK.sub("_", sheet) if self._doubting else sheet
        for selector, declarations, certain in _rules(
            sheet, not _SOME_MEDIA.search(attributes), self._doubting
        ):
            self._allowance.styles -= 1
            if self._allowance.styles < 0:
                return
            self._count += 1
            if not declarations:
                continue
            if certain and _SIMPLE_SELECTOR.fullmatch(selector):
                weight = 100 * ("#" in selector) + 10 * ("." in selector) + selector[:1].isalpha()
                ranked = _ranked(declarations, weight, self._count)
            else:
                # It may show what a simple rule hides, so it counts for that alone.
                last = _BRACKETS.sub("", selector).replace(">", " ").replace("+", " ").rpartition(" ")[2]
                selector = (_SUBJECT.findall(last) or ["*"])[-1]
                ranked = _ranked(_showing(declarations), 999, self._count)
            _cascade(self._rules.setdefault(selector, {}), ranked)

    def of(self, marks: Marks, common: bool) -> Style | None:
        """The style of an element, or None if it changes nothing. A `common` one is worth remembering."""
        if marks in self._known:
            return self._known[marks]
        self._allowance.styles -= 1
        if self._allowance.styles < 0:
            return _SEEN
        declared = self._declared(marks) if self._rules else None
        if declared or not common:
            style = _work_out(marks, declared or {}, self._doubting)
        else:
            style = _unruled(marks, self._doubting)
        self._known[marks] = style
        return style

    def _declared(self, marks: Marks) -> _Declared:
        name, attributes = marks[0], dict(marks[2])
        classes = attributes.get("class", "").lower()
        classes = _MARK_IN_NAME.sub("_", classes) if self._doubting else classes
        selectors = [f".{word}" for word in classes.split()]
        selectors.append(f"#{attributes.get('id', '').lower()}")
        matching = self._rules.keys() & {"*", name, *selectors, *(name + one for one in selectors)}
        # An element of very many classes takes as long as several others.
        self._allowance.styles -= len(matching) // 10
        declared: _Declared = {}
        for selector in matching:
            _cascade(declared, self._rules[selector])
        return declared


def _work_out(marks: Marks, declared: _Declared, doubting: bool) -> Style | None:
    name, is_link, attributes = marks[0], marks[1], dict(marks[2])
    if "style" in attributes:
        _cascade(declared, _ranked(_declarations(_plain(attributes["style"]), doubting), 1_000, 0))
    values = _presentation(name, is_link, attributes) | {key: value for key, (_, value) in declared.items()}
    return _style(values) if values else None


@lru_cache(4096)
def _unruled(marks: Marks, doubting: bool) -> Style | None:
    """The style of an element that no rule selects, which is the same on every page."""
    return _work_out(marks, {}, doubting)


def _plain(css: str) -> str:
    def character(escape: re.Match[str]) -> str:
        return chr(int(escape[1])) if escape[1] else chr(int(escape[2], 16)) if escape[2] else ""

    css = css.lower()
    if "&#" in css or "\\" in css:
        css = _ESCAPE.sub(character, css, _MOST_ESCAPES)
    return _COMMENT.sub("", css)


def _declarations(css: str, doubting: bool) -> _Block:
    found: _Block = {}
    for name, value, important in dict.fromkeys(_DECLARATION.findall(f";{css}")[::-1]):
        if name == "font":
            size = _SIZE_IN_FONT.search(value)
            value = size[0] if size else _UNKNOWN
        found.setdefault((_SHORTHANDS.get(name, name), bool(important)), value[:100].strip())
    for key in found if doubting else ():
        if key[0] in _UNDONE_BY and _UNDONE_BY[key[0]].search(css):
            found[key] = _UNKNOWN
    return found


def _rules(sheet: str, certain: bool, doubting: bool) -> Iterator[tuple[str, _Block, bool]]:
    """Each selector, its declarations, and whether it holds on every screen, as one within @media may not."""
    depth = 0
    for block in _BLOCK.finditer(_plain(sheet)):
        selectors, body, brace = block.groups()
        depth = max(depth + (brace == "{") - (brace == "}"), 0)
        declarations = _declarations(body, doubting) if body else {}
        for selector in selectors.rpartition(";")[2].split(","):
            yield selector.strip(), declarations, certain and not depth


def _showing(declarations: _Block) -> _Block:
    colours = ("color", "background-color", "background-image")
    return {
        key: _UNKNOWN for key, value in declarations.items() if key[0] in colours or _shows(key[0], value)
    }


@lru_cache(256)
def _shows(name: str, value: str) -> bool:
    return not PLAIN.under(_style({name: value})).hides_text


def _ranked(declarations: _Block, weight: int, order: int) -> _Declared:
    ordered = sorted(declarations.items())
    return {name: ((important, weight, order), value) for (name, important), value in ordered}


def _cascade(declared: _Declared, more: _Declared) -> None:
    for name, ranked in more.items():
        if name not in declared or ranked > declared[name]:
            declared[name] = ranked


def _presentation(name: str, is_link: bool, attributes: Mapping[str, str]) -> dict[str, str]:
    """The style that an element has by its name and its older attributes. Any rule overrides it."""
    values = {}
    if "hidden" in attributes or name in ("datalist", "template"):
        values["display"] = "none"
    if name == "a" and is_link:
        values["color"] = _UNKNOWN
    elif colour := attributes.get({"font": "color", "body": "text"}.get(name, "")):
        values["color"] = colour[:100].strip().lower()
    if name == "font" and "size" in attributes:
        values["font-size"] = _UNKNOWN
    if name in ("button", "input", "select", "textarea", "mark"):
        values |= {"color": _UNKNOWN, "font-size": _UNKNOWN}
    if name in ("body", "table", "tbody", "thead", "tfoot", "tr", "td", "th", "marquee"):
        if colour := attributes.get("bgcolor"):
            values["background-color"] = colour[:100].strip().lower()
        if attributes.get("background"):
            values["background-image"] = _UNKNOWN
    return values


def _style(values: Mapping[str, str]) -> Style:
    background = _colour(values.get("background-color", _CLEAR))
    if values.get("background-image", "none") != "none":
        background = None
    visibility = values.get("visibility", "inherit")
    return Style(
        gone=_is_gone(values),
        invisible="inherit" if visibility == "inherit" else visibility in ("hidden", "collapse"),
        font=_font(values.get("font-size", "inherit")),
        colour=_colour(values.get("color", "inherit")),
        background="inherit" if background == "transparent" else background,
    )


def _is_gone(values: Mapping[str, str]) -> bool:
    moved = values.get("position") in ("absolute", "fixed", "relative")
    for name, value in values.items():
        if name in ("color", "background-color", "font-size"):
            continue
        if (name == "display" and value == "none") or (
            name in ("clip", "transform") and _NO_AREA.match(value)
        ):
            return True
        if not (length := _LENGTH.fullmatch(value)):
            continue
        number, unit = float(length[1]), length[2]
        pixels = number * (_PIXELS.get(unit) or (8 if unit == "%" else _FONT_PIXELS))
        if name == "opacity":
            gone = number * (0.01 if unit else 1) < _FAINT_OPACITY
        elif name.endswith(("width", "height")):
            overflow = values.get("overflow-x" if name.endswith("width") else "overflow-y")
            cuts_off = (overflow or values.get("overflow")) in ("hidden", "clip", "auto", "scroll")
            gone = pixels <= 1 and cuts_off
        elif name in ("left", "right", "top"):
            gone = moved and (pixels <= _FAR_LEFT_PIXELS or pixels >= _FAR_RIGHT_PIXELS)
        else:
            gone = name.startswith(("margin", "text")) and pixels <= _FAR_LEFT_PIXELS
        if gone:
            return True
    return False


@lru_cache(256)
def _font(value: str) -> tuple[float, float]:
    if value in ("inherit", "smaller", "larger"):
        return 1, 0
    length = _LENGTH.fullmatch(value)
    if length and (number := float(length[1])) >= 0:
        if length[2] in _FONT_SIZES:
            return number * _FONT_SIZES[length[2]], 0
        if length[2] in _PIXELS:
            return 0, number * _PIXELS[length[2]]
    return 0, _FONT_PIXELS


@lru_cache(256)
def _colour(value: str) -> Colour | Literal["inherit", "transparent"]:
    if value == "inherit":
        return "inherit"
    if value in (_CLEAR, "none"):
        return "transparent"
    channels = _channels(value)
    if channels is None:
        return None
    red, green, blue, opacity = channels
    return "transparent" if opacity < _FAINT_OPACITY else (red, green, blue) if opacity > 0.9 else None


def _channels(value: str) -> tuple[float, ...] | None:
    """Red, green and blue out of 255, and the opacity."""
    if digits := _HEX.fullmatch(value):
        short = "".join(2 * digit for digit in (digits[3] or "") + (digits[4] or ""))
        *rgb, opacity = bytes.fromhex((short or digits[1] + (digits[2] or "")).ljust(8, "f"))
        return *rgb, opacity / 255
    if function := _COLOUR_FUNCTION.fullmatch(value):
        numbers = [(float(number), unit == "%") for number, unit in _LENGTH.findall(function[2])]
        if len(numbers) not in (3, 4):
            return None
        alpha = [number / 100 if percent else number for number, percent in numbers[3:]] or [1]
        if function[1] == "rgb":
            return *(min(n * 2.55 if percent else n, 255) for n, percent in numbers[:3]), *alpha
        from colorsys import hls_to_rgb

        hue, saturation, lightness = (number for number, _ in numbers[:3])
        return *(255 * c for c in hls_to_rgb(hue / 360, lightness / 100, saturation / 100)), *alpha
    if value.isalpha() and value != _UNKNOWN:
        import webcolors

        with suppress(ValueError):
            return *webcolors.name_to_rgb(value), 1
    return None
