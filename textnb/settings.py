"""What the user asked of a model, as one frozen value."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal

from textnb.bayes.calibration import Calibration
from textnb.bayes.tuning import AUTOMATIC, Tuning, untuned
from textnb.bayes.variants import PRIORS, VARIANTS
from textnb.errors import ArgumentError, ArgumentTypeError
from textnb.features.featurizer import Featurizer
from textnb.features.versions import LATEST, VERSIONS, FeatureVersion
from textnb.features.words import Split, Tokenizer
from textnb.store import check_known

_TOKENIZERS: dict[str, Split | None] = {"auto": None, "whitespace": str.split}
# Beyond these, alpha times the size of a vocabulary could overflow or vanish.
_ALPHAS = (1e-200, 1e200)


@dataclass(frozen=True)
class Settings:
    """The arguments of Classifier, and the two modes that have constructors of their own."""

    variant: str = "auto"
    alpha: float | None = None
    prior: str = "learned"
    tune: bool = True
    refine: bool = False
    seed: int = 0
    tokenizer: str | Split = "auto"
    char_ngrams: bool | Literal["auto"] = "auto"
    user_words: Iterable[str] = ()
    stop_words: Iterable[str] = ()
    textbook: bool = False
    mail: bool = False

    def __post_init__(self) -> None:
        _check_choice("variant", self.variant, ["auto", *VARIANTS])
        _check_choice("prior", self.prior, [*PRIORS])
        _check_choice("char_ngrams", self.char_ngrams, ["auto", True, False])
        if not callable(self.tokenizer):
            _check_choice("tokenizer", self.tokenizer, [*_TOKENIZERS], " or a function")
        if not isinstance(self.seed, Integral):
            raise ArgumentTypeError(f"seed must be a whole number, not {self.seed!r}.")
        if self.textbook and self.refine:
            raise ArgumentError("A textbook model is plain naive Bayes, and cannot be refined. Drop one.")
        plain = {
            "alpha": _alpha(self.alpha),
            "tune": bool(self.tune) and not self.textbook,
            "refine": bool(self.refine),
            "seed": int(self.seed),
            "char_ngrams": "auto" if self.char_ngrams == "auto" else bool(self.char_ngrams),
            "user_words": _word_list("user_words", self.user_words),
            "stop_words": _word_list("stop_words", self.stop_words),
        }
        for name, value in plain.items():
            object.__setattr__(self, name, value)

    @property
    def kind(self) -> str:
        return "mail" if self.mail else "text"

    @property
    def variants(self) -> tuple[str, ...]:
        """Those that tuning may choose from, the default first."""
        if self.variant != "auto":
            return (self.variant,)
        return ("multinomial",) if self.textbook else ("robinson",) if self.mail else AUTOMATIC

    @property
    def tunes(self) -> bool:
        """The cut-offs for mail hold for Robinson's fixed scale, however the mail was learned."""
        return self.tune and not (self.mail and self.variants == ("robinson",))

    def default_tuning(self) -> Tuning:
        if self.textbook:
            return untuned(self.variants[0], self.alpha or 1.0, self.prior)._replace(
                calibration=Calibration()
            )
        return untuned(self.variants[0], self.alpha, self.prior)

    def featurizer(self, short_texts: bool = True, version: FeatureVersion | None = None) -> Featurizer:
        split = self.tokenizer if callable(self.tokenizer) else _TOKENIZERS[self.tokenizer]
        n_grams = (short_texts and not self.mail) if self.char_ngrams == "auto" else self.char_ngrams
        return Featurizer(
            Tokenizer(split, self.user_words, self.stop_words),
            words_only=self.textbook,
            char_ngrams=n_grams and not self.textbook,
            repeats=self.textbook and self.variants[0] in ("multinomial", "complement"),
            mail=self.mail,
            # Whoever chose their own words, or the textbook's, gets just those.
            version=version or (VERSIONS[1] if self.textbook or split else LATEST),
        )

    def facts(self) -> dict[str, Any]:
        """As JSON can hold them. Of a function, only the fact that there was one is kept."""
        facts = {field.name: getattr(self, field.name) for field in fields(self)}
        return facts | {"tokenizer": "function" if callable(self.tokenizer) else self.tokenizer}

    @classmethod
    def of_facts(cls, facts: Mapping[str, Any], tokenizer: object, name: str) -> "Settings":
        """The inverse of `facts`. `tokenizer` is what the caller passed, if anything."""
        check_known(name, "setting", facts, [field.name for field in fields(cls)])
        if facts["tokenizer"] == "function" and not callable(tokenizer):
            raise ArgumentError(
                f"{name} was trained with a function as its tokenizer, which a file cannot hold. "
                "Pass the same one: Classifier.load(path, tokenizer=function)."
            )
        if facts["tokenizer"] != "function" and tokenizer not in (None, facts["tokenizer"]):
            raise ArgumentError(
                f"{name} was made with tokenizer={facts['tokenizer']!r}. Leave tokenizer out."
            )
        return cls(**{**facts, "tokenizer": tokenizer or facts["tokenizer"]})


def _check_choice(name: str, value: object, choices: list[Any], more: str = "") -> None:
    if value not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(map(repr, choices))}{more}, not {value!r}.")


def _alpha(alpha: object) -> float | None:
    if alpha is None:
        return None
    if not (isinstance(alpha, Real) and math.isfinite(alpha) and float(alpha) > 0):
        raise ArgumentError(f"alpha must be a finite number above 0, not {alpha!r}. Laplace smoothing is 1.")
    return min(max(float(alpha), _ALPHAS[0]), _ALPHAS[1])


def _word_list(name: str, words: Iterable[str]) -> tuple[str, ...]:
    """Short words first: jieba works out a word's frequency from the words that it already has."""
    listed = list(words) if isinstance(words, Iterable) and not isinstance(words, str) else [None]
    if not all(isinstance(word, str) for word in listed):
        raise ArgumentTypeError(f"{name} must be a list of strings, such as the lines of a file.")
    stripped = {str(word).strip() for word in listed} - {""}
    return tuple(sorted(stripped, key=lambda word: (len(word.split()[0]), word)))
