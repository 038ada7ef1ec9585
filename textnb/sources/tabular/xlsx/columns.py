"""Making room for new columns in a sheet: inside its filter or table, and in plain sight."""

import html
import re
from collections.abc import Callable, Sequence
from functools import partial

from textnb.core.patterns import regex
from textnb.errors import CorpusError
from textnb.sources.tabular.xlsx.parts import WORKBOOK, ExcelTable, Package
from textnb.sources.tabular.xlsx.references import LAST_COLUMN, Area, Insertion, column_letters, references
from textnb.sources.tabular.xlsx.sheet import SheetXml, attribute, tags, without

_RANGE = regex(r"""(<(?:\w+:)?(?:table|autoFilter|sortState)\s(?:[^>]*?\s)?ref=["'])([^"']+)""")
_FILTER_NAME = regex(r"""(_xlnm\._FilterDatabase["'][^>]*>)([^<]*!)([$A-Z0-9:]+)(?=<)""")
_TABLE_COLUMNS = regex(r"<(\w+:|)tableColumns\b[^>]*>(.*)(?=</\1tableColumns>)", re.DOTALL)
_WIDTHS = regex(r"<(\w+:|)cols\b[^>]*?(?:/>|>.*</\1cols>)", re.DOTALL)
# Each has what comes before some references, and then those.
_IN_TEXT = regex(
    r"(<(?:\w+:)?(?:f|formula[12]?|sqref|definedName|\w+Formula|Fmla\w+)(?:\s[^>]*+)?(?<!/)>)([^<]+)"
)
_IN_ATTRIBUTE = regex(
    r"""(\s(?:r|r1|r2|ref|sqref|activeCell|topLeftCell|location)=(?P<quote>["']))(.*?)(?=(?P=quote)[^<>]*+>)"""
)
# Drawings and comments count columns from 0.
_ANCHOR = regex(r"(<(?:\w+:)?(?:col|Column)>)(\d+)")
_ATTACHED = ("table", "comments", "threadedComment", "drawing", "vmlDrawing", "pivotTable")


def make_room(package: Package, sheet: str, text: int, rows: range, names: Sequence[str]) -> Insertion:
    """Prepare empty columns for these rows, after the `edge` of the insertion that is returned.

    A filter or table over the column `text` grows over them, or sorting by it would leave them behind.
    """
    path = package.sheets()[sheet]
    xml, tables = package.sheet(path), package.tables(path)
    top, bottom = rows[0], rows[-1]
    filters = [Area.of(ref) for tag in tags(xml.after, "autoFilter")[:1] if (ref := attribute(tag, "ref"))]
    ranges = [*filters, *(table.area for table in tables)]
    ours = [a for a in ranges if a.left <= text <= a.right and a.top <= bottom and a.bottom >= top]
    taken = xml.filled_columns()
    for area in [*(table.area for table in tables), *xml.merged()]:
        if area.top <= bottom and area.bottom >= top:
            taken.update(range(area.left, area.right + 1))
    # A filter may reach past the last column that is in use.
    reach = max((area.right for area in ours), default=LAST_COLUMN)
    edge = max((column for column in taken if column <= reach), default=0)
    if max([edge, *taken]) + len(names) > LAST_COLUMN:
        raise CorpusError("the sheet has no room for more columns. Delete those that you do not need.")
    if any(table.area in ours and table.area.right != edge for table in tables):
        raise CorpusError("the sheet has tables of different widths. Give each a sheet of its own.")
    # If there is room already, nothing moves.
    crowded = taken.intersection(range(edge + 1, edge + len(names) + 1))
    insertion = Insertion(sheet, edge, len(names) if crowded else 0)
    if crowded:
        _insert(package, insertion)
        xml = package.sheet(path)
    short = [area._replace(right=insertion.column(area.right)) for area in ours]
    grow = partial(_grown, [area for area in short if area.right < edge + len(names)], edge + len(names))
    xml.before = _with_widths(xml, edge + 1, names)
    xml.after = _RANGE.sub(lambda found: found[1] + grow(found[2]), xml.after)
    package[path] = xml
    # LibreOffice takes a filter's range from this hidden name.
    package[WORKBOOK] = _FILTER_NAME.sub(
        lambda found: found[1] + found[2] + (grow(found[3]) if _is_on(sheet, found[2]) else found[3]),
        package[WORKBOOK],
    )
    for table in tables:
        if table.area in ours:
            grown = _RANGE.sub(lambda found: found[1] + grow(found[2]), package[table.path])
            package[table.path] = _with_table_columns(grown, table, names)
    return insertion


def _is_on(sheet: str, prefix: str) -> bool:
    return next(references(f"{html.unescape(prefix)}A1")).sheet == sheet


def _grown(ranges: list[Area], right: int, reference: str) -> str:
    """The reference out to the column `right`, if it is to rows of one of these ranges."""
    area = Area.of(reference)
    if not any(a.holds((area.top, area.left)) and a.right == area.right for a in ranges):
        return reference
    first, _, last = reference.partition(":")
    return f"{first}:{re.sub('[A-Z]+', column_letters(right), last or first)}"


def _with_table_columns(xml: str, table: ExcelTable, names: Sequence[str]) -> str:
    columns = _TABLE_COLUMNS.search(xml)
    if not columns:
        raise ValueError("a table has no columns")
    if repeated := [name for name in names if name.lower() in map(str.lower, table.columns)]:
        raise CorpusError(f"its table has a column {repeated[0]!r} already. Rename that column.")
    p, ids = columns[1], [int(attribute(tag, "id")) for tag in tags(columns[2], "tableColumn")]
    more = (
        f'<{p}tableColumn id="{n}" name="{html.escape(name)}"/>' for n, name in enumerate(names, max(ids) + 1)
    )
    listing = f'<{p}tableColumns count="{len(ids) + len(names)}">{columns[2]}{"".join(more)}'
    return xml[: columns.start()] + listing + xml[columns.end() :]


def _with_widths(xml: SheetXml, first: int, names: Sequence[str]) -> str:
    """The XML before the cells, with the new columns as wide as their names, not hidden and in no group."""
    last = first + len(names) - 1
    spans = [(n, n, f' width="{len(name) + 4}" customWidth="1"') for n, name in enumerate(names, first)]
    for start, end, rest in _column_spans(xml):
        spans += [(start, min(end, first - 1), rest), (max(start, last + 1), end, rest)]
    return _with_column_spans(xml, spans)


def _column_spans(xml: SheetXml) -> list[tuple[int, int, str]]:
    """The first and last column of each run that has a format, and its other attributes."""
    return [
        (
            int(attribute(tag, "min")),
            int(attribute(tag, "max")),
            without(tag, "min", "max").partition("col")[2].rstrip("/>"),
        )
        for tag in tags(xml.before, "col")
    ]


def _with_column_spans(xml: SheetXml, spans: list[tuple[int, int, str]]) -> str:
    p = xml.prefix
    runs = "".join(f'<{p}col min="{a}" max="{b}"{rest}/>' for a, b, rest in sorted(spans) if a <= b)
    return _WIDTHS.sub("", xml.before) + (f"<{p}cols>{runs}</{p}cols>" if runs else "")


def _insert(package: Package, insertion: Insertion) -> None:
    """Move what is beside a table to the right, with all that refers to it, as a spreadsheet program does."""
    sheets = package.sheets()
    own = sheets[insertion.sheet]
    _refuse_to_break(package, insertion)
    for name, path in sheets.items():
        xml = package.sheet(path)
        # The cells that share a formula may no longer lie in step with those that they read.
        moving: dict[int, set[int]] = {}
        for (row, column), (text, group, _) in xml.formulas.items():
            if group and (insertion.applied(text, name) != text or (path == own and column > insertion.edge)):
                moving.setdefault(column, set()).add(row)
        xml.detach(moving)
        if path == own:
            staying = [span for span in _column_spans(xml) if span[0] + insertion.columns <= LAST_COLUMN]
            spans = [(insertion.column(a), insertion.column(b), rest) for a, b, rest in staying]
            xml.before = _with_column_spans(xml, spans)
        if moving or path == own:
            package[path] = "".join(xml.blocks())
    attached = {own, *package.related(own, *_ATTACHED).values()}
    for path in package.paths:
        if path.startswith("xl/") and path.endswith((".xml", ".vml")) and "sharedStrings" not in path:
            text = old = package[path]
            reads_sheet = any(
                attribute(tag, "sheet").lower() == insertion.sheet for tag in tags(text, "worksheetSource")
            )
            home = insertion.sheet if path in attached or reads_sheet else ""
            for pattern in _IN_TEXT, _IN_ATTRIBUTE:
                text = pattern.sub(partial(_rewritten, partial(insertion.applied, home=home)), text)
            if path in attached:
                text = _ANCHOR.sub(lambda found: f"{found[1]}{insertion.column(int(found[2]) + 1) - 1}", text)
            if text != old:
                package[path] = text


def _rewritten(change: Callable[[str], str], found: re.Match[str]) -> str:
    old = html.unescape(found.groups()[-1])
    new = change(old)
    return found[0] if new == old else found[1] + html.escape(new).replace("&#x27;", "&apos;")


def _refuse_to_break(package: Package, insertion: Insertion) -> None:
    """Some things find their cells by counting or by a text, and some cannot be split."""
    sheet, edge, _ = insertion
    sheets = package.sheets()
    whole = [table.area for table in package.tables(sheets[sheet])]
    for path in package.related(sheets[sheet], "pivotTable").values():
        whole += [Area.of(attribute(tag, "ref")) for tag in tags(package[path], "location")]
    breaks = bool(package.related(WORKBOOK, "vbaProject"))
    for home, path in sheets.items():
        for text, _, array in package.sheet(path).formulas.values():
            found = [*references(text)]
            functions = {reference.name for reference in found}
            areas = [Area.of(r.area) for r in found if r.area and (r.sheet or home) == sheet]
            whole += areas if functions & {"vlookup", "index"} else []
            whole += [array] if array and home == sheet else []
            may_read_sheet = home == sheet or sheet in text.lower()
            breaks |= may_read_sheet and bool(functions & {"indirect", "offset"})
            breaks |= any(":" in reference.sheet for reference in found)
    if breaks or any(area.left <= edge < area.right for area in whole):
        raise CorpusError(
            "the cells beside the table are in the way, and moving them could break a formula, table or "
            f"macro. Insert {insertion.columns} empty column{'s' * (insertion.columns > 1)} after column "
            f"{column_letters(edge)}."
        )
