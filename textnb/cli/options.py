"""Options that several verbs share, so that each means the same everywhere."""

import functools
import math
import os
import sys
from collections.abc import Callable, Container
from typing import Any, TypeVar

import click

from textnb.cli.output import mended
from textnb.errors import ArgumentError, ArgumentTypeError
from textnb.paths import expanded
from textnb.sources.parts import ReadOptions

_Command = TypeVar("_Command", bound=Callable[..., Any])
_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

DEFAULT_MODEL = "textnb.model"
# The same as the keys of bayes.variants, which cannot be imported without NumPy.
VARIANTS = ("auto", "weighted", "multinomial", "complement", "bernoulli", "robinson")
PRIORS = ("learned", "laplace", "uniform")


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
_corpora = click.argument(
    "corpora", metavar="CORPUS...", nargs=-1, required=True, type=PATH, callback=matching
)
encoding = click.option("--encoding", metavar="NAME", help="The files' encoding.  [default: detected]")
label_column = click.option(
    "--label-column", type=WORDS, metavar="COLUMN", help="The column of labels, by name or number."
)
_text_column = click.option(
    "--text-column",
    "text_columns",
    type=WORDS,
    multiple=True,
    metavar="COLUMN",
    help="A column of text, by name or number. Repeat it to join several.",
)
_field_column = click.option(
    "--field-column",
    "field_columns",
    type=WORDS,
    multiple=True,
    metavar="COLUMN",
    help="A column whose words count apart from the text's, such as the sender. May be repeated.",
)
mail = click.option("--mail", is_flag=True, help="Read every file as mail. Mailboxes need no flag.")


def was_given(name: str) -> bool:
    """Whether this parameter was on the command line."""
    return click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE


def _inputs(paths: tuple[str, ...], texts: tuple[str, ...], lines: bool, **reading: Any) -> Any:
    from textnb.app.inputs import Inputs

    if not paths and not texts:
        if not lines and (sys.stdin is None or sys.stdin.isatty()):
            raise click.UsageError("Name a file or a folder, pipe text in, or give --text.")
        paths = ("-",)
    return Inputs(paths, texts, lines, ReadOptions(**reading))


def _corpus(corpora: tuple[str, ...], **reading: Any) -> Any:
    from textnb.app.inputs import Corpus

    return Corpus(corpora, ReadOptions(**reading))


def _inputs_or_corpus(
    corpora: tuple[str, ...], paths: tuple[str, ...], texts: tuple[str, ...], lines: bool, **reading: Any
) -> Any:
    if corpora and (texts or lines):
        raise click.UsageError("--text and --lines have no labels, so they cannot go with --corpus.")
    return _corpus(corpora, **reading) if corpora else _inputs(paths, texts, lines, **reading)


def _decision(**values: Any) -> Any:
    from textnb.app.decisions import DecisionOptions

    return DecisionOptions(**values)


_READING = {"encoding": encoding, "text_columns": _text_column, "field_columns": _field_column}
_INPUTS = {
    "paths": click.argument("paths", metavar="[PATH]...", nargs=-1, type=PATH, callback=matching),
    "texts": click.option(
        "--text", "texts", type=WORDS, multiple=True, help="A document, typed here. May be repeated."
    ),
    "lines": click.option("--lines", is_flag=True, help="Each line of the input is a document."),
    **_READING,
}
# Each passes inputs=Inputs(...).
inputs = gathered("inputs", _inputs, **_INPUTS)
labelled_inputs = gathered("inputs", _inputs, **_INPUTS, label_column=label_column)
# Passes inputs=Corpus(...) if there is a --corpus, and else Inputs(...).
inputs_or_corpus = gathered(
    "inputs",
    _inputs_or_corpus,
    corpora=click.option(
        "--corpus",
        "corpora",
        type=PATH,
        multiple=True,
        metavar="CORPUS",
        help="Documents that have their own labels, as for train. May be repeated.",
    ),
    **_INPUTS,
    label_column=label_column,
)
# Passes reading=ReadOptions(...).
table_reading = gathered("reading", ReadOptions, **_READING, label_column=label_column)
# Passes corpus=Corpus(...).
corpus = gathered("corpus", _corpus, corpora=_corpora, **_READING, label_column=label_column)
_threshold = functools.partial(click.option, "--threshold", metavar="P")
_DOUBTS = {
    "min_known": click.option(
        "--min-known",
        type=SHARE,
        metavar="SHARE",
        help="Be unsure if the model knows less than this share of the features.",
    ),
    "loss": click.option(
        "--loss",
        type=PATH,
        metavar="FILE",
        help="Choose the label of least risk, by a CSV of true, decided, loss. Other mistakes cost 1.",
    ),
}
# Each passes decision=DecisionOptions(...). Only a model of texts has a threshold of its own.
decision = gathered(
    "decision",
    _decision,
    threshold=_threshold(
        type=SHARE_OR_AUTO,
        help="Be unsure below this probability. auto is the one that turned away 5% in training.",
    ),
    **_DOUBTS,
)
row_decision = gathered(
    "decision",
    _decision,
    threshold=_threshold(type=SHARE, help="Be unsure below this probability."),
    **_DOUBTS,
)


def word_files() -> list[str]:
    """Those that --user-dict and --stop-words name."""
    return [*filter(None, map(click.get_current_context().params.get, ("user_words", "stop_words")))]


def _word_file(path: str | None) -> list[str]:
    if path is None:
        return []
    from textnb.sources.files import read_text

    return read_text(path).splitlines()


def _settings(
    user_words: str | None = None,
    stop_words: str | None = None,
    no_tune: bool = False,
    semantic: bool = False,
    **values: Any,
) -> Any:
    from textnb.settings import Settings

    values |= {
        "user_words": _word_file(user_words),
        "stop_words": _word_file(stop_words),
        "tune": not no_tune,
        "encoder": semantic if values.get("encoder") is None else values["encoder"],
    }
    try:
        return Settings(**{name: value for name, value in values.items() if value is not None})
    except (ArgumentError, ArgumentTypeError) as error:
        raise click.UsageError(str(error)) from error


_TOKENIZING = {
    "tokenizer": click.option(
        "--tokenizer",
        type=click.Choice(["auto", "whitespace"]),
        help="whitespace is for text that is already split into words.  [default: auto]",
    ),
    "user_words": click.option(
        "--user-dict", "user_words", type=PATH, metavar="FILE", help="Words to keep whole, in jieba's format."
    ),
    "stop_words": click.option(
        "--stop-words", type=PATH, metavar="FILE", help="Words to ignore, one a line."
    ),
}
_ENCODING = {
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
_TRAINING = {
    "variant": click.option(
        "--variant", type=click.Choice(VARIANTS), help="The kind of naive Bayes.  [default: auto]"
    ),
    "alpha": click.option(
        "--alpha",
        type=Number(0, min_open=True),
        help="What smoothing adds to each count; 1 is Laplace's.  [default: tuned]",
    ),
    "prior": click.option(
        "--prior", type=click.Choice(PRIORS), help="The labels' prior.  [default: learned]"
    ),
    "textbook": click.option("--textbook", is_flag=True, help="Words only, raw counts and raw posteriors."),
    "no_tune": click.option("--no-tune", is_flag=True, help="Skip tuning and take the defaults."),
    "refine": click.option("--refine", is_flag=True, help="Blend in a linear SVM: slower, more accurate."),
    **_ENCODING,
    "multi_label": click.option(
        "--multi-label", is_flag=True, help="A document may have any number of labels."
    ),
    "mail": mail,
    **_TOKENIZING,
    "char_ngrams": click.option(
        "--char-ngrams/--no-char-ngrams",
        default=None,
        help="Whether parts of words are features.  [default: for short texts]",
    ),
    "seed": seed,
}
# Each passes settings=Settings(...).
tokenizing = gathered("settings", _settings, **_TOKENIZING)
training = gathered("settings", _settings, **_TRAINING)
labelling = gathered("settings", _settings, **_TOKENIZING, **_ENCODING)
learning = gathered("settings", _settings, mail=mail, multi_label=_TRAINING["multi_label"])
auditing = gathered("settings", _settings, mail=mail, **_TOKENIZING)
# Passes encoder=a name, True or False.
encoder = gathered("encoder", lambda semantic, encoder: encoder or semantic, **_ENCODING)


def given_training_options(names: Container[str] = _TRAINING) -> list[str]:
    """The flags on the command line that only training has a use for."""
    params = click.get_current_context().command.params
    return [param.opts[0] for param in params if param.name and param.name in names and was_given(param.name)]


def has_model(path: str) -> bool:
    """Whether a model was named, or lies in the current folder."""
    return path != DEFAULT_MODEL or was_given("model_path") or os.path.exists(path)  # noqa: PTH110
