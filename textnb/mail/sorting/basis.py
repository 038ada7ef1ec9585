"""All that verdicts depend on, as the memory stores it. While it holds, mail that was left is not read again.

When it changes, mail that undo brought back is judged anew, and junked. So it must not change merely
because textnb was upgraded.
"""

import ast
import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from textnb.model.model import Model

_VERSION = "v1"
# Named here, so that a setting which models gain later leaves every stored digest as it is.
_MODEL_SETTINGS = (
    *("variant", "alpha", "prior", "tune", "refine", "seed", "textbook", "mail", "encoder"),
    *("tokenizer", "char_ngrams", "user_words", "stop_words"),
)


class Basis(NamedTuple):
    """Two digests: of the model's counts, which every lesson changes, and of all the rest."""

    counts: str
    settings: str

    @classmethod
    def of(
        cls,
        counts: object,
        model_settings: Mapping[str, Any],
        cutoffs: tuple[float, float],
        routes: Sequence[tuple[str, str]],
        allow: Sequence[str] = (),
        block: Sequence[str] = (),
    ) -> Self:
        named = [model_settings.get(name) for name in _MODEL_SETTINGS]
        return cls(_digest(counts), _digest([named, cutoffs, routes, allow, block]))

    @classmethod
    def parse(cls, stored: str) -> Self | None:
        """None if the inbox has never been judged, or if a later release wrote this."""
        match stored.split(":"):
            case [version, counts, settings] if version == _VERSION:
                return cls(counts, settings)
        try:
            # Releases 1.0 and 1.1 stored the arguments of `of` as a Python tuple.
            return cls.of(*ast.literal_eval(stored))
        except (SyntaxError, ValueError):
            return None

    def __str__(self) -> str:
        return f"{_VERSION}:{self.counts}:{self.settings}"


def counts_of(model: Model) -> object:
    """Enough of a model's counts to tell that it has learned."""
    return model.state.sizes(), model.counts.occurrences[model.columns].tolist()


def counts_digest(model: Model) -> str:
    return _digest(counts_of(model))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
