"""The options that say what a model reads, how it is trained, and how it decides."""

import functools
import sys
from typing import Any

import click

from textnb.bayes.variants import PRIORS, VARIANTS
from textnb.bulk.decisions import DecisionOptions
from textnb.bulk.naming import typed_names
from textnb.cli.options import (
    ENCODER_OPTIONS,
    PATH,
    SHARE,
    SHARE_OR_AUTO,
    WORDS,
    Number,
    encoding,
    gathered,
    label_column,
    mail,
    matching,
    seed,
)
from textnb.content.files import read_text
from textnb.errors import ArgumentError, ArgumentTypeError
from textnb.model.settings import Settings
from textnb.sources.inputs import Corpus, Inputs
from textnb.sources.options import ReadOptions

_corpora = click.argument(
    "corpora", metavar="CORPUS...", nargs=-1, required=True, type=PATH, callback=matching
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


def _inputs(paths: tuple[str, ...], texts: tuple[str, ...], lines: bool, **reading: Any) -> Inputs:
    if not paths and not texts:
        if not lines and (sys.stdin is None or sys.stdin.isatty()):
            raise click.UsageError("Name a file or a folder, pipe text in, or give --text.")
        paths = ("-",)
    return Inputs(paths, texts, lines, ReadOptions(**reading))


def _corpus(corpora: tuple[str, ...], **reading: Any) -> Corpus:
    return Corpus(corpora, ReadOptions(**reading))


def _inputs_or_corpus(
    corpora: tuple[str, ...], paths: tuple[str, ...], texts: tuple[str, ...], lines: bool, **reading: Any
) -> Inputs | Corpus:
    if corpora and (texts or lines):
        raise click.UsageError("--text and --lines have no labels, so they cannot go with --corpus.")
    return _corpus(corpora, **reading) if corpora else _inputs(paths, texts, lines, **reading)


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
# The same, for a command that can do with none.
any_corpus = gathered(
    "corpus",
    _corpus,
    corpora=click.argument("corpora", metavar="CORPUS...", nargs=-1, type=PATH, callback=matching),
    **_READING,
    label_column=label_column,
)
# Passes names={label: description}, or None.
names = gathered(
    "names",
    lambda names: typed_names(names) if names else None,
    names=click.option(
        "--names",
        type=WORDS,
        multiple=True,
        metavar="A,B,C",
        help='Start from the labels\' names. @FILE has "name" or "name: description" on each line.',
    ),
)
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
    DecisionOptions,
    threshold=_threshold(
        type=SHARE_OR_AUTO,
        help="Be unsure below this probability. auto is the one that turned away 5% in training.",
    ),
    **_DOUBTS,
)
row_decision = gathered(
    "decision",
    DecisionOptions,
    threshold=_threshold(type=SHARE, help="Be unsure below this probability."),
    **_DOUBTS,
)


def word_files() -> list[str]:
    """Those that --user-dict, --stop-words and --names name."""
    given = click.get_current_context().params
    lists = [typed[1:] for typed in given.get("names", ()) if typed.startswith("@")]
    return [*filter(None, map(given.get, ("user_words", "stop_words"))), *lists]


def _word_file(path: str | None) -> list[str]:
    if path is None:
        return []
    return read_text(path).splitlines()


def _settings(
    user_words: str | None = None,
    stop_words: str | None = None,
    no_tune: bool = False,
    semantic: bool = False,
    **values: Any,
) -> Settings:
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
TRAINING = {
    "variant": click.option(
        "--variant", type=click.Choice(["auto", *VARIANTS]), help="The kind of naive Bayes.  [default: auto]"
    ),
    "alpha": click.option(
        "--alpha",
        type=Number(0, min_open=True),
        help="What smoothing adds to each count; 1 is Laplace's.  [default: tuned]",
    ),
    "prior": click.option(
        "--prior", type=click.Choice([*PRIORS]), help="The labels' prior.  [default: learned]"
    ),
    "textbook": click.option("--textbook", is_flag=True, help="Words only, raw counts and raw posteriors."),
    "no_tune": click.option("--no-tune", is_flag=True, help="Skip tuning and take the defaults."),
    "refine": click.option("--refine", is_flag=True, help="Blend in a linear SVM: slower, more accurate."),
    **ENCODER_OPTIONS,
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
training = gathered("settings", _settings, **TRAINING)
labelling = gathered("settings", _settings, **_TOKENIZING, **ENCODER_OPTIONS)
encoding_texts = gathered("settings", _settings, **ENCODER_OPTIONS)
learning = gathered("settings", _settings, mail=mail, multi_label=TRAINING["multi_label"])
auditing = gathered("settings", _settings, mail=mail, **_TOKENIZING)
