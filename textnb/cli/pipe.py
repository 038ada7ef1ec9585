"""`textnb pipe`."""

import sys

import click

from textnb.api.pipe import replies
from textnb.cli import options
from textnb.cli.output import write_records
from textnb.cli.progress import reporting


@click.command()
@options.model
@options.top
def pipe(model_path: str, top: int) -> None:
    """Answer JSON requests, one on each line, for a bot in any language.

    A request has op (classify, explain, learn or forget) and text, and perhaps id, fields, label,
    threshold, min_known and loss. Its reply repeats the id. A bad line gets a reply with an error.

    \b
    Example:
      echo '{"op": "classify", "id": 1, "text": "恭喜您中奖了"}' | textnb pipe
    """
    with reporting(quiet=True) as progress:
        write_records(replies(model_path, sys.stdin.buffer, top, progress), "jsonl", at_once=True)
