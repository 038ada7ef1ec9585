"""`textnb sort` and `undo`: keeping a folder of files sorted."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import PurePath

import click

from textnb.cli import options
from textnb.cli.output import end_quietly_on_sigterm, sum_up, write_actions
from textnb.cli.progress import reporting
from textnb.core.document import Record
from textnb.errors import plural
from textnb.sorting import THRESHOLD, SortingThreshold, undoing, watching
from textnb.sorting.asking import Asking
from textnb.sorting.events import FileEvent
from textnb.sorting.sorter import FileSorter

_model = click.option(
    "-m",
    "--model",
    "model_path",
    type=options.PATH,
    metavar="FILE",
    help="Keep the model here, and the sorter's memory beside it.  [default: in your data folder]",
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
@click.option(
    "--ask", is_flag=True, help="Then go through the files that stayed, and ask where each belongs."
)
@click.option(
    "--exclude",
    metavar="GLOB",
    multiple=True,
    help="Leave such folders and files alone, from now on. The syntax is gitignore's, as in "
    "LIBRARY/.textnbignore. May be repeated. An empty one clears those of earlier runs.",
)
@options.encoder
@click.option("--no-semantic", is_flag=True, help="Stop using the encoder that an earlier run was given.")
@_model
@options.records_format
def sort(
    inboxes: tuple[str, ...],
    library: str,
    threshold: SortingThreshold,
    dry_run: bool,
    watch: bool,
    ask: bool,
    exclude: tuple[str, ...],
    encoder: str | bool,
    no_semantic: bool,
    model_path: str | None,
    format: str | None,
) -> None:
    """Move files into the folders of a library, and learn from your own filing.

    An INBOX is a folder or a file. Each folder of LIBRARY that holds files is a label, and one for a year or
    a month goes by a file's date. There is no step of training. A file stays if textnb is unsure of it, if
    it is unlike the library, or if you put it back. Nothing is overwritten or deleted. The records have file,
    to, folder, probability, words and reason.

    \b
    Examples:
      textnb sort ~/Downloads --into ~/Documents --dry-run
      textnb sort ~/Downloads --into ~/Documents --ask --exclude Archive/
      textnb sort ~/Downloads ~/Desktop --into ~/Documents --watch
    """
    if watch and dry_run:
        raise click.UsageError("A dry run remembers nothing, so it cannot --watch. Leave one of them out.")
    if encoder and no_semantic:
        raise click.UsageError("Give an encoder or --no-semantic, not both.")
    if ask and (watch or dry_run):
        raise click.UsageError(
            "--ask moves files while you answer, so it goes with neither --watch nor --dry-run."
        )
    if ask and not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError(
            "--ask asks questions, so it needs a terminal. Leave it out to sort unattended."
        )
    # Only a table waits for its rows. On a terminal, a bar would get between other records.
    with reporting(bars=format in (None, "table") or not sys.stdout.isatty()) as progress:
        chosen = False if no_semantic else encoder or None
        sorter = FileSorter(library, progress, inboxes, model_path, threshold, dry_run, chosen, exclude)
        if watch:
            end_quietly_on_sigterm()
        asking = Asking(sorter) if ask else None
        events = watching.watch(sorter) if watch else (asking or sorter).sort()
        moved, left = _report(
            events, format, partial(_sorted_row, whole_path=len(inboxes) > 1), at_once=watch
        )
        sum_up(f"Would move {moved} and leave {left}." if dry_run else f"Moved {moved} and left {left}.")
        if asking and asking.stayed:
            from textnb.cli.sort_questions import ask_about_files

            ask_about_files(asking)
            sum_up(f"You filed {plural(len([*filter(None, asking.answers)]), 'file')}.")


@click.command()
@click.argument("library", type=options.PATH)
@click.argument("files", metavar="[FILE]...", nargs=-1, type=options.PATH, callback=options.matching)
@_dry_run
@_model
@options.records_format
def undo(
    library: str, files: tuple[str, ...], dry_run: bool, model_path: str | None, format: str | None
) -> None:
    """Bring back the files that the last sort moved.

    Run it again for the sort before, or name single files. LIBRARY may also be the DIR of `classify
    --move-to` or `--copy-to`. A file that you have moved or changed since is left alone. What comes back is
    not sent to the same folder again, unless you give `sort` another --threshold.

    \b
    Examples:
      textnb undo ~/Documents
      textnb undo ~/Documents Bills/march.pdf
    """
    with reporting() as progress:
        moved, left = _report(
            undoing.undo(library, files, model_path, progress, dry_run=dry_run), format, _undone_row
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

    def records() -> Iterator[Record]:
        for event in events:
            moved[event.to is not None] += 1
            yield event.record()

    write_actions(records(), format, as_row=as_row, at_once=at_once)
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
