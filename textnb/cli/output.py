"""Records and tables on stdout, and complaints on stderr."""

import csv
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from textnb.cli.escaping import csv_cell, json_line, tsv_cell, visible

Record = Mapping[str, Any]

# A table's columns are sized to its rows, so a long one is shown in sections.
_SECTION = 200
# A last column of this name is cut to fit the terminal.
_CLIPPED, _LEAST_TEXT = "text", 12


def say(line: str = "") -> None:
    """One line of a command's result."""
    sys.stdout.write(f"{visible(line)}\n")


def complain(kind: str, message: str) -> None:
    """One line on stderr. `kind` is "Error", "Warning" or empty."""
    sys.stderr.write(f"{kind}{': ' if kind else ''}{visible(message)}\n")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def write_json(value: object) -> None:
    sys.stdout.write(json_line(value, indent=2) + "\n")


def chosen_format(format: str | None) -> str:
    return format or ("table" if sys.stdout.isatty() else "tsv")


def write_records(
    records: Iterable[Record],
    format: str | None,
    *,
    as_row: Callable[[Record], Record] | None = None,
    at_once: bool = False,
) -> None:
    """Write records that all have the same keys.

    `as_row` gives the record that a table shows, where a person wants other columns than a program does.
    With `at_once`, each is flushed before the next is asked for.
    """
    format = chosen_format(format)
    if format == "table":
        rows = iter(map(as_row, records) if as_row else records)
        header = True
        while section := list(islice(rows, 1 if at_once else _SECTION)):
            write_table([*section[0]], [[*row.values()] for row in section], header=header)
            header = not at_once
            sys.stdout.flush()
        return
    spreadsheet = csv.writer(sys.stdout, lineterminator="\n")
    for number, record in enumerate(records):
        if format == "jsonl":
            sys.stdout.write(json_line(record) + "\n")
        elif format == "tsv":
            sys.stdout.write("\t".join([tsv_cell(_plain(value)) for value in record.values()]) + "\n")
        else:
            if number == 0:
                spreadsheet.writerow(map(csv_cell, record))
            spreadsheet.writerow([csv_cell(v) if isinstance(v, str) else _plain(v) for v in record.values()])
        if at_once:
            sys.stdout.flush()


def _plain(value: object) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else json_line(_rounded(value))


def _rounded(value: object) -> object:
    if isinstance(value, dict):
        return {key: _rounded(inner) for key, inner in value.items()}
    return float(f"{value:.6g}") if isinstance(value, float) else value


def columns_on_screen() -> int:
    """How wide a line may be."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize


def write_table(columns: Sequence[str], rows: Sequence[Sequence[object]], *, header: bool = True) -> None:
    """Aligned columns, Chinese included. Numbers go to the right, and a float has three decimals.

    A row stays on one line. rich's Table would fold names and even numbers, and takes a millisecond a row.
    """
    from rich.cells import cell_len, set_cell_size

    lines = [[*map(_shown, row)] for row in ([columns, *rows] if header else rows)]
    widths = [max(map(cell_len, cells)) for cells in zip(*lines, strict=True)]
    numeric = [any(isinstance(row[n], int | float) for row in rows) for n in range(len(columns))]
    room = max(columns_on_screen() - sum(widths[:-1]) - 2 * len(widths) + 1, _LEAST_TEXT)
    for cells in lines:
        if columns[-1] == _CLIPPED and cell_len(cells[-1]) > room:
            cells[-1] = set_cell_size(cells[-1], room - 1) + "…"
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True)]
        padded = [
            gap + cell if right else cell + gap for cell, gap, right in zip(cells, gaps, numeric, strict=True)
        ]
        sys.stdout.write("  ".join(padded).rstrip(" ") + "\n")


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{_shown(str(key))} {_shown(inner)}" for key, inner in value.items())
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else visible(str(value))
