"""`textnb pipe`."""

import sys

import click

from textnb.api.pipe import model_replies
from textnb.cli import options
from textnb.cli.output import write_records
from textnb.cli.progress import reporting
from textnb.gate.pipe import gate_replies


@click.command()
@options.model
@options.top
@click.option("--gate", type=options.PATH, metavar="FOLDER", help="Serve the spam gate in this folder.")
def pipe(model_path: str, top: int, gate: str | None) -> None:
    """Answer JSON requests, one on each line, for a bot in any language.

    A request has op (classify, explain, learn or forget) and text, and perhaps id, fields, label,
    threshold, min_known and loss. Its reply repeats the id. A bad line gets a reply with an error.

    With --gate, op is check, report or status, and a request may have text, id, fields, label, member and
    group. A missing folder is created.

    \b
    Examples:
      echo '{"op": "classify", "id": 1, "text": "恭喜您中奖了"}' | textnb pipe
      echo '{"op": "check", "text": "恭喜您中奖了", "member": 42}' | textnb pipe --gate gate/
    """
    if gate is None:
        with reporting(quiet=True) as progress:
            write_records(model_replies(model_path, sys.stdin.buffer, top, progress), "jsonl", at_once=True)
        return
    if options.given_flags(("model_path", "top")):
        raise click.UsageError("--gate takes neither --model nor -k. Its model is spam.model in its folder.")
    write_records(gate_replies(gate, sys.stdin.buffer), "jsonl", at_once=True)
