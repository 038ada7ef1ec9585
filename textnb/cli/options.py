"""Options that several verbs share, so that each means the same everywhere."""

import functools
import math
import os
import shlex
import sys
from collections.abc import Callable, Container
from typing import Any, TypeVar

import click

from textnb.core.escapes import mended
from textnb.disk.paths import expanded
from textnb.errors import ModelError

_Command = TypeVar("_Command", bound=Callable[..., Any])
_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

DEFAULT_MODEL = "textnb.model"


class Number(click.FloatRange):
    """A FloatRange that refuses nan and inf."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


class UnicodeText(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    """Text that may be Chinese, under any locale."""

    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return mended(value)


def matching(ctx: click.Context, param: click.Parameter, names: tuple[str, ...]) -> tuple[str, ...]:
    """Windows shells leave it to the program to expand "*.txt"."""
    if sys.platform != "win32":
        return names
    from glob import glob

    found = (() if os.path.lexists(n) else sorted(glob(str(expanded(n)), recursive=True)) for n in names)  # noqa: PTH207
    return tuple(path for name, paths in zip(names, found, strict=True) for path in paths or [name])


class _ThresholdType(Number):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value if value == "auto" else super().convert(value, param, ctx)


SHARE, SHARE_OR_AUTO, WORDS = Number(0, 1), _ThresholdType(0, 1), UnicodeText()
# Shells complete these as file names. Whoever opens one reports what is wrong with it.
PATH = click.Path(readable=False, allow_dash=True)


def gathered(name: str, build: Callable[..., Any], **options: _Decorator) -> Callable[[_Command], _Command]:
    """Several options, passed to the command as one value: name=build(**their values)."""

    def decorate(command: Any) -> Any:
        @functools.wraps(command)
        def gathering(**values: Any) -> Any:
            value = build(**{key: values.pop(key) for key in options})
            return command(**{name: value}, **values)

        for option in reversed(options.values()):
            gathering = option(gathering)  # type: ignore[assignment]
        return gathering

    return decorate


model = click.option(
    "-m",
    "--model",
    "model_path",
    type=PATH,
    metavar="FILE",
    envvar="TEXTNB_MODEL",
    default=DEFAULT_MODEL,
    help=f"The model file.  [default: $TEXTNB_MODEL, or else {DEFAULT_MODEL}]",
)
records_format = click.option(
    "--format",
    type=click.Choice(["table", "tsv", "csv", "jsonl"]),
    help="How to write the records.  [default: table on a terminal, tsv in a pipe]",
)
report_format = click.option(
    "--format", type=click.Choice(["table", "json"]), default="table", help="For a person or for a program."
)
force = click.option(
    "--force", is_flag=True, help="Replace a model that has learned since training, or any other file."
)
jobs = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many processes to use.  [default: every core, if the input is large]",
)


def how_many(help: str, default: int | None = None, least: int = 0) -> _Decorator:
    return click.option("-k", "top", type=click.IntRange(min=least), default=default, metavar="N", help=help)


top = how_many("How many labels' probabilities to show; 0 is all.  [default: 3]", 3)
seed = click.option("--seed", type=int, default=0, help="Picks the random samples and folds.  [default: 0]")
encoding = click.option("--encoding", metavar="NAME", help="The files' encoding.  [default: detected]")
label_column = click.option(
    "--label-column", type=WORDS, metavar="COLUMN", help="The column of labels, by name or number."
)
mail = click.option("--mail", is_flag=True, help="Read every file as mail. Mailboxes need no flag.")


def was_given(name: str) -> bool:
    """Whether this parameter was on the command line."""
    return click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE


ENCODER_OPTIONS = {
    "semantic": click.option(
        "--semantic",
        is_flag=True,
        help="Blend in sentence vectors: better with few examples, and far slower.",
    ),
    "encoder": click.option(
        "--encoder",
        metavar="NAME",
        help="Like --semantic, with this model of sentence-transformers, or this folder.",
    ),
}
# Passes encoder=a name, True or False.
encoder = gathered("encoder", lambda semantic, encoder: encoder or semantic, **ENCODER_OPTIONS)


def given_flags(names: Container[str]) -> list[str]:
    """The flags on the command line of the options with these names."""
    params = click.get_current_context().command.params
    return [param.opts[0] for param in params if param.name and param.name in names and was_given(param.name)]


def check_has_model(path: str) -> None:
    """Where there is none, point to those of the saved mail accounts."""
    if has_model(path):
        return
    from textnb.mail.accounts import saved_accounts

    if accounts := saved_accounts():
        hints = (f"`-m {shlex.quote(each.model)}` for the mail account {each.name}" for each in accounts)
        raise ModelError(f"There is no model at {path}. Add {' or '.join(hints)}.")


def has_model(path: str) -> bool:
    """Whether a model was named, or lies in the current folder."""
    return path != DEFAULT_MODEL or was_given("model_path") or os.path.exists(path)  # noqa: PTH110


def given_words(*names: str) -> list[str]:
    """Those of these options that were given, with their values, to pass to another command."""
    context, words = click.get_current_context(), []
    for param in context.command.params:
        if param.name in names and was_given(param.name):
            given = context.params[param.name]
            for value in given if param.multiple else [given]:
                words += [param.opts[0]] if value is True else [param.opts[0], str(value)]
    return words
