"""The errors that textnb raises. Each message names the place, the cause and the fix."""

import importlib
from collections.abc import Iterable
from itertools import islice
from types import ModuleType


class TextnbError(Exception):
    """The base of every error of ours."""


class ArgumentError(TextnbError, ValueError):
    """A setting or an argument has a value that cannot be used."""


class ArgumentTypeError(TextnbError, TypeError):
    """An argument is the wrong kind of thing, such as one text where many are expected."""


class CorpusError(TextnbError):
    """A corpus, document or table cannot be read, or is past a limit."""


class ModelError(TextnbError):
    """A model is missing, damaged or cannot do what was asked."""


class MailError(TextnbError):
    """A mailbox or mail server failed or refused."""


class MissingExtraError(TextnbError, ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'{purpose} needs the "{extra}" extra. In the textnb checkout, run: pip install ".[{extra}]"'
        ) from error


def listed(values: Iterable[object], most: int = 20) -> str:
    """The first few values, for a message."""
    shown = [repr(value[:40] if isinstance(value, str) else value) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + ", ..." * (len(shown) > most)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
