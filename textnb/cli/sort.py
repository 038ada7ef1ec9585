"""`textnb sort` and `undo`: keeping a folder of files sorted."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import PurePath

import click

from textnb.cli import options
from textnb.cli.output import end_quietly_on_sigterm, sum_up, write_records
from textnb.cli.progress import reporting
from textnb.core.document import Record
from textnb.errors import TextnbError, plural
from textnb.sorting import THRESHOLD, SortingThreshold, watching
from textnb.sorting.sorter import FileEvent, FileSorter

_model = click.option(
    "-m",
    "--model",
    "model_path",
    type=options.PATH,
    metavar="FILE",
    help="Keep the model here, and the sorter's memory beside it.  [default: LIBRARY/.textnb/model]",
)
_dry_run = click.option("--dry-run", is_flag=True, help="Show what would be done, and change nothing.")


@click.command()
@click.argument(
    "inboxes", metavar="INBOX...", nargs=-1, required=True, type=options.PATH, callback=options.matching
)
@click.option(
    "--into",
    "library",
    type=options.PATH,
    metavar="LIBRARY",
    required=True,
    help="The folder whose folders you have filed examples in.",
)
@click.option(
    "--threshold",
    type=options.SHARE_OR_AUTO,
    metavar="P",
    default=THRESHOLD,
    help="Move a file only at this probability or above. A lower one also lets less familiar files move. "
    f"auto is the one that turned away 5% in training, if stricter than the default.  [default: {THRESHOLD}]",
)
@_dry_run
@click.option("--watch", is_flag=True, help="Keep running, and sort files as they come.")
@options.encoder
@_model
@options.records_format
def sort(
    inboxes: tuple[str, ...],
    library: str,
    threshold: SortingThreshold,
    dry_run: bool,
    watch: bool,
    encoder: str | bool,
    model_path: str | None,
    format: str | None,
) -> None:
    """Move files into the folders of a library, and learn from your own filing.

    Each folder of LIBRARY that holds files is a label: there is no step of training. A file stays if textnb
    is unsure of it, if it is unlike the library, or if you put it back. Nothing is overwritten or deleted.
    The records have file, to, folder, probability, words and reason.

    \b
    Examples:
      textnb sort ~/Downloads --into ~/Documents --dry-run
      textnb sort ~/Downloads ~/Desktop --into ~/Documents --watch
    """
    if watch and dry_run:
        raise click.UsageError("A dry run remembers nothing, so it cannot --watch. Leave one of them out.")
    with reporting() as progress:
        sorter = FileSorter(library, progress, inboxes, model_path, threshold, dry_run, encoder)
        if watch:
            end_quietly_on_sigterm()
        as_row = partial(_sorted_row, whole_path=len(inboxes) > 1)
        moved, left = _report(
            watching.watch(sorter) if watch else sorter.sort(), format, as_row, at_once=watch
        )
        sum_up(f"Would move {moved} and leave {left}." if dry_run else f"Moved {moved} and left {left}.")


@click.command()
@click.argument("library", type=options.PATH)
@_dry_run
@_model
@options.records_format
def undo(library: str, dry_run: bool, model_path: str | None, format: str | None) -> None:
    """Bring back the files that the last sort moved.

    Run it again for the sort before. A file that you have moved or changed since is left alone. What comes
    back is not sent to the same folder again, unless you give `sort` another --threshold.

    \b
    Example:
      textnb undo ~/Documents
    """
    with reporting() as progress:
        moved, left = _report(
            FileSorter(library, progress, (), model_path, dry_run=dry_run).undo(), format, _undone_row
        )
        brought, kept = ("Would bring", "leave") if dry_run else ("Brought", "left")
        sum_up(f"{brought} back {moved} and {kept} {left}.")


def _report(
    events: Iterable[FileEvent],
    format: str | None,
    as_row: Callable[[Record], Record],
    *,
    at_once: bool = False,
) -> tuple[str, str]:
    """Write a record for each file, and count those that moved and those that stayed."""
    moved: Counter[bool] = Counter()
    failures: list[BaseException] = []

    def records() -> Iterator[Record]:
        try:
            for event in events:
                moved[event.to is not None] += 1
                yield event.record()
        except (TextnbError, KeyboardInterrupt) as error:
            failures.append(error)  # A table is written late, and must still show what has moved.

    write_records(records(), format, as_row=as_row, at_once=at_once)
    if failures:
        raise failures[0]
    return plural(moved[True], "file"), f"{moved[False]:,}"


def _sorted_row(record: Record, *, whole_path: bool) -> Record:
    """Short enough for a terminal: a name and a folder in place of two paths, and one column for why."""
    name, folder = PurePath(record["file"]).name, record["folder"]
    if record["to"]:
        new_name = PurePath(record["to"]).name
        to, why = f"{folder}/{new_name * (new_name != name)}", record["words"]
    else:
        to, why = "(stays)", record["reason"] + (f" (nearest: {folder})" if record["words"] else "")
    return {
        "file": record["file"] if whole_path else name,
        "to": to,
        "probability": record["probability"],
        "why": why,
    }


def _undone_row(record: Record) -> Record:
    return {"file": record["file"], "to": record["to"] or f"(stays: {record['reason']})"}
