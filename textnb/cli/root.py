"""The `textnb` command: its verbs, and how it ends when something goes wrong."""

import importlib
import os
import sys
from typing import Any

import click

from textnb import __version__
from textnb.cli.output import complain, prepare_process
from textnb.errors import TextnbError

# Each verb is a function of its own name in one of these modules of textnb.cli.
_VERBS = {
    "classify": "classify explain tokenize pipe",
    "models": "train learn forget info merge prune",
    "sort": "sort undo",
    "label": "label",
    "evaluate": "evaluate audit",
    **{group: group for group in ("mail", "table", "net")},
}
_HOMES = {verb: module for module, verbs in _VERBS.items() for verb in verbs.split()}
# What a shell reports for a program that these signals end.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


class _Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_HOMES]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _HOMES:
            return None
        command: click.Command = getattr(importlib.import_module(f"textnb.cli.{_HOMES[cmd_name]}"), cmd_name)
        return command

    def main(self, *args: Any, **kwargs: Any) -> Any:
        prepare_process()
        # On Windows click would expand every argument as a file pattern, the text of --text "???" too.
        return super().main(*args, windows_expand_args=False, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except BrokenPipeError:
            _drop_output()
            ctx.exit(_PIPE_CLOSED)
        except TextnbError as error:
            complain("Error", str(error))
        except MemoryError:
            complain("Error", "There is not enough memory. Split the input, or use fewer --jobs.")
        except OSError as error:
            complain("Error", f"{error.filename or 'Cannot write the output'}: {error.strerror or error}.")
            _drop_output()
        raise click.exceptions.Exit(1)


def _drop_output() -> None:
    """Python flushes stdout once more as it exits, and would print a second failure."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="textnb")
def main() -> None:
    """Classify Chinese and English text, mail and tables with naive Bayes.

    \b
    Examples:
      textnb classify --corpus starter:spam --text 恭喜您中奖了
      textnb train reviews.csv
      textnb classify inbox/
    """
