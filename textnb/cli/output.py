"""Records and tables on stdout, and complaints on stderr."""

import csv
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from textnb.cli.escaping import csv_cell, json_line, tsv_cell, visible

if TYPE_CHECKING:
    from rich.console import RenderableType

Record = Mapping[str, Any]

# A table's columns are sized to its rows, so a long one is shown in sections.
_SECTION = 200
# Columns that give way first on a narrow terminal.
_CLIPPED = ("text",)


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


def write_table(columns: Sequence[str], rows: Sequence[Sequence[object]], *, header: bool = True) -> None:
    """Aligned columns, Chinese included. Numbers go to the right, and a float has three decimals."""
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, show_header=header)
    for n, name in enumerate(columns):
        numeric = any(isinstance(row[n], int | float) for row in rows)
        table.add_column(
            Text(visible(name)),
            justify="right" if numeric else "left",
            overflow="ellipsis" if name in _CLIPPED else "fold",
        )
    clipped = [name in _CLIPPED for name in columns]
    for row in rows:
        table.add_row(*(Text(_shown(v), no_wrap=clip) for v, clip in zip(row, clipped, strict=True)))
    write_rich(table)


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{_shown(str(key))} {_shown(inner)}" for key, inner in value.items())
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else visible(str(value))


def write_rich(renderable: "RenderableType") -> None:
    """Fitted to the terminal, if there is one. Its text must already be `visible`."""
    from rich.console import Console

    console = Console(
        width=None if sys.stdout.isatty() else 100_000, markup=False, emoji=False, highlight=False
    )
    with console.capture() as capture:
        console.print(renderable)
    sys.stdout.writelines(line.rstrip(" ") + "\n" for line in capture.get().splitlines())
