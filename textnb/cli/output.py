"""Records and tables on stdout, and complaints on stderr. Users' text stays text in each format."""

import atexit
import csv
import functools
import gc
import io
import json
import os
import shutil
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from textnb.core.document import Record
from textnb.core.escapes import escaped, visible
from textnb.core.labels import is_formula
from textnb.errors import TextnbError

# A table's columns are sized to its rows, so a long one is shown in sections.
_SECTION = 200
# A last column of this name is cut to fit the terminal.
_CLIPPED, _LEAST_TEXT = "text", 12


def tsv_cell(text: str) -> str:
    return visible(text.replace("\\", "\\\\"))


def csv_cell(text: str) -> str:
    """A spreadsheet takes a cell that opens with an apostrophe for text."""
    cell = visible(text)
    return f"'{cell}" if is_formula(text) else cell


@functools.cache
def _encoder(indent: int | None) -> json.JSONEncoder:
    return json.JSONEncoder(ensure_ascii=False, indent=indent)


def json_line(value: object, indent: int | None = None) -> str:
    text = _encoder(indent).encode(value)
    # The only line breaks that JSON leaves bare are those of the indentation.
    return "\n".join(map(escaped, text.split("\n"))) if indent else escaped(text)


def say(line: str = "") -> None:
    """One line of a command's result."""
    sys.stdout.write(f"{visible(line)}\n")


def complain(kind: str, message: str) -> None:
    """One line on stderr. `kind` is "Error", "Warning" or empty."""
    sys.stderr.write(f"{kind}{': ' if kind else ''}{visible(message)}\n")


def sum_up(line: str) -> None:
    """A line of totals, after the records."""
    sys.stdout.flush()
    complain("", line)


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
    if format in LINES:
        write_lines(map(LINES[format], records), at_once=at_once)
        return
    spreadsheet = csv.writer(sys.stdout, lineterminator="\n")
    for number, record in enumerate(records):
        if number == 0:
            spreadsheet.writerow(map(csv_cell, record))
        spreadsheet.writerow([csv_cell(v) if isinstance(v, str) else _plain(v) for v in record.values()])
        if at_once:
            sys.stdout.flush()


def write_actions(
    records: Iterable[Record], format: str | None, *, as_row: Callable[[Record], Record], at_once: bool
) -> None:
    """Records of what was done. A table is written late, and must show them even after an error."""
    failures: list[BaseException] = []

    def until_failure() -> Iterator[Record]:
        try:
            yield from records
        except (TextnbError, KeyboardInterrupt) as error:
            failures.append(error)

    write_records(until_failure(), format, as_row=as_row, at_once=at_once)
    if failures:
        raise failures[0]


def _tsv_line(record: Record) -> str:
    return "\t".join([tsv_cell(_plain(value)) for value in record.values()])


# The formats in which a record's line depends on no other record.
LINES: dict[str, Callable[[Record], str]] = {"jsonl": json_line, "tsv": _tsv_line}


def write_lines(lines: Iterable[str], *, at_once: bool) -> None:
    for line in lines:
        sys.stdout.write(line + "\n")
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


def row_of(record: Record) -> Record:
    """A prediction's record, as a table shows it."""
    if "labels" in record:
        shown = ", ".join(map(str, record["labels"])) or f"none ({record['reason'] or 'taught'})"
        return {key: value for key, value in record.items() if key != "reason"} | {"labels": shown}
    shown = record["label"] if record["reason"] is None else f"unsure ({record['reason']})"
    rest = {key: value for key, value in record.items() if key not in ("best", "probability", "reason")}
    probable = {
        label: p for label, p in record["probabilities"].items() if p >= 0.005 or label == record["best"]
    }
    return rest | {"label": str(shown), "probabilities": probable}


def prepare_process() -> None:
    """Settings of the whole process, which a command may make and the library may not."""
    # Files and pipes get UTF-8, whatever the locale. A terminal keeps any encoding better than ASCII.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            keep = stream.isatty() and stream.encoding.lower() not in ("ascii", "ansi_x3.4-1968")
            stream.reconfigure(encoding=None if keep else "utf-8", errors="backslashreplace")
    # We multiply no large dense matrices, and starting these threads slows every command down.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Once glibc has freed a block this large, it reuses the memory of smaller ones. Otherwise each batch
    # takes its arrays from the system anew, which costs a tenth of the time, and more on several cores.
    bytes(32_000_000)
    # Reading makes many small objects and hardly any cycles, for which the usual 700 has Python look often.
    gc.set_threshold(100_000)
    # Python's last collection would go through every object of every library, only to end the process.
    atexit.register(gc.freeze)


def end_quietly_on_sigterm() -> None:
    """That is how a service manager stops us, and it takes any other exit code for a failure."""
    import click

    shared = click.get_current_context().meta

    def end(*_: object) -> None:
        # watchfiles turns whatever a handler raises into KeyboardInterrupt.
        shared["terminated"] = True
        sys.exit(0)

    signal.signal(signal.SIGTERM, end)
