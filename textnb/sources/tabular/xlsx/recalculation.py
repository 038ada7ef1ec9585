"""Making a spreadsheet program work out anew the formulas that depend on cells which we have set.

Excel does so when the workbook asks. LibreOffice ignores that, and only works out formulas that have no
stored result. All other results must stay, since they are all that textnb or pandas can read of a formula.
"""

import re
from bisect import bisect_left, insort
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple
from xml.etree import ElementTree

from textnb.core.patterns import regex
from textnb.sources.tabular.xlsx.parts import WORKBOOK, Package
from textnb.sources.tabular.xlsx.references import LAST_ROW, Area, Place, references
from textnb.sources.tabular.xlsx.sheet import tags, without

# Where the schema puts calcPr: after the last of these.
_BEFORE_SETTINGS = regex(
    r".*<(?:/(\w+:|)(?:sheets|functionGroups|externalReferences|definedNames)"
    r"|(\w+:|)(?:functionGroups|externalReferences|definedNames)\b[^>]*/)>",
    re.DOTALL,
)
# An area, with the name of its sheet.
_Source = tuple[str, Area]


class _Formula(NamedTuple):
    sheet: str
    place: Place
    # Its own, or all those of an array.
    cells: list[Place]
    sources: list[_Source]


class Dependents:
    """The formulas of a workbook that read some columns of one sheet, directly or through other formulas."""

    def __init__(self, package: Package, sheet: str, columns: Collection[int]) -> None:
        """It also makes the workbook ask to be worked out anew."""
        # Excel offers a repair if this list of formulas is out of date, and makes a new one if there is none.
        for path in package.related(WORKBOOK, "calcChain").values():
            package.remove(path, WORKBOOK)
        self._sheet, names, paths = sheet, _Names(package), package.sheets()
        sheets = {
            n: package.sheet(path) for n, path in paths.items() if n == sheet or tags(package[path], "f")
        }
        formulas = [
            _Formula(
                name,
                place,
                xml.cells_in(array) if array else [place],
                [*names.sources(text, name, place, set())],
            )
            for name, xml in sheets.items()
            for place, (text, _, array) in xml.formulas.items()
        ]
        if formulas:
            package[WORKBOOK] = _asking_for_recalculation(package[WORKBOOK])
        whole = _CellSet(sheet, dict.fromkeys(columns, range(1, LAST_ROW + 1)))
        self._formulas = [*_reading(whole, formulas)]
        # Those that hold the formulas, by name.
        self.sheets = {formula.sheet: sheets[formula.sheet] for formula in self._formulas}

    def of(self, cells: Mapping[int, Collection[int]]) -> Iterator[tuple[str, Place]]:
        """The sheet and place of each formula that reads one of these cells: the rows of each column."""
        if self._formulas:
            yield from (
                (found.sheet, found.place) for found in _reading(_CellSet(self._sheet, cells), self._formulas)
            )


def _asking_for_recalculation(xml: str) -> str:
    for tag in tags(xml, "calcPr"):
        asking = without(tag, "fullCalcOnLoad").replace("calcPr", 'calcPr fullCalcOnLoad="1"', 1)
        return xml if 'fullCalcOnLoad="1"' in tag else xml.replace(tag, asking)
    return _BEFORE_SETTINGS.sub(r'\g<0><\1\2calcPr fullCalcOnLoad="1"/>', xml, 1)


class _CellSet:
    """A set of cells that can tell quickly whether an area holds any."""

    def __init__(self, sheet: str, cells: Mapping[int, Collection[int]]) -> None:
        # By sheet and column, the rows in order. A range is a whole column.
        self._rows = {
            sheet: {n: rows if isinstance(rows, range) else sorted(rows) for n, rows in cells.items()}
        }

    def add(self, sheet: str, place: Place) -> None:
        if isinstance(rows := self._rows.setdefault(sheet, {}).setdefault(place[1], []), list):
            insort(rows, place[0])

    def meets(self, sheet: str, area: Area) -> bool:
        return any(
            area.left <= column <= area.right
            and bisect_left(rows, area.top) < bisect_left(rows, area.bottom + 1)
            for column, rows in self._rows.get(sheet, {}).items()
        )


def _reading(stale: _CellSet, pending: list[_Formula]) -> Iterator[_Formula]:
    """The formulas that read a stale cell, directly or through other formulas."""
    while True:
        fresh = []
        for formula in pending:
            if not any(stale.meets(*source) for source in formula.sources):
                fresh.append(formula)
                continue
            yield formula
            for cell in formula.cells:
                stale.add(formula.sheet, cell)
        if len(fresh) == len(pending):
            return
        # By turns down and up, so that a long chain of formulas takes one pass whichever way it runs.
        pending = fresh[::-1]


class _Names:
    """What the names in a workbook's formulas stand for."""

    def __init__(self, package: Package) -> None:
        paths = package.sheets()
        self._sheets = [*paths]
        self._tables = [(sheet, table) for sheet, path in paths.items() for table in package.tables(path)]
        self._defined: dict[str, list[str]] = {}
        for node in ElementTree.fromstring(package[WORKBOOK]).iterfind(".//{*}definedName"):
            self._defined.setdefault(node.attrib["name"].lower(), []).append(node.text or "")

    def sources(self, formula: str, home: str, place: Place, seen: set[str]) -> Iterator[_Source]:
        """The areas that a formula at this place reads. `seen` has the names that were followed."""
        for sheet, area, name, columns in references(formula):
            if area:
                yield from (
                    (one, Area.of(area)) for one in (self._sheets if ":" in sheet else [sheet or home])
                )
            elif name in self._defined and name not in seen:
                seen.add(name)
                for meaning in self._defined[name]:
                    yield from self.sources(meaning, home, place, seen)
            else:
                yield from self._in_tables(name, columns, home, place)

    def _in_tables(self, name: str, columns: str, home: str, place: Place) -> Iterator[_Source]:
        # In brackets, "'" takes the meaning from the next character.
        columns = re.sub("'(.)", r"\1", columns).lower()
        for sheet, table in self._tables:
            if table.name == name or (not name and sheet == home and table.area.holds(place)):
                area = table.area
                named = [n for n, own in enumerate(table.columns, area.left) if f"[{own.lower()}]" in columns]
                if "[#this row]" in columns:
                    area = area._replace(top=place[0], bottom=place[0])
                yield sheet, area._replace(left=named[0], right=named[-1]) if named else area
