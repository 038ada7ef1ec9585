"""What the user asked of a model, as one frozen value."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, cast

from textnb.bayes.calibration import Calibration
from textnb.bayes.tuning import AUTOMATIC, Tuning, untuned
from textnb.bayes.variants import PRIORS, VARIANTS
from textnb.core.progress import Progress
from textnb.disk.paths import expanded
from textnb.errors import ArgumentError, ArgumentTypeError
from textnb.features.encoder import DEFAULT_ENCODER, Encode, Encoder
from textnb.features.featurizer import Featurizer
from textnb.features.versions import LATEST, VERSIONS, FeatureVersion
from textnb.features.words import Split, Tokenizer
from textnb.store import check_known

TokenizerSource = str | Split
EncoderSource = bool | str | os.PathLike[str] | Encode | None
# Of a multi-label model, until it is tuned.
_TAG_THRESHOLD = 0.3
_TOKENIZERS: dict[str, Split | None] = {"auto": None, "whitespace": str.split}
# Beyond these, alpha times the size of a vocabulary could overflow or vanish.
_ALPHAS = (1e-200, 1e200)


class Functions(NamedTuple):
    """What a caller passes again on opening a model, since a file can hold no function."""

    tokenizer: Any = None
    encoder: Any = None


@dataclass(frozen=True)
class Settings:
    """The arguments of Classifier, and the two modes that have constructors of their own."""

    variant: str = "auto"
    alpha: float | None = None
    prior: str = "learned"
    tune: bool = True
    refine: bool = False
    seed: int = 0
    tokenizer: TokenizerSource = "auto"
    char_ngrams: bool | Literal["auto"] = "auto"
    user_words: Iterable[str] = ()
    stop_words: Iterable[str] = ()
    textbook: bool = False
    mail: bool = False
    # A name, a folder or a function. True is the default encoder.
    encoder: EncoderSource = None
    multi_label: bool = False
    # Whether a missing encoder may be fetched. Not so for one that a file names.
    download: bool = field(default=True, compare=False)
    # The encoder's commit on the hub, if a file names it.
    revision: str | None = field(default=None, compare=False)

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
        clashes = {
            ("encoder", "textbook"): self.encoder and self.textbook,
            ("encoder", "refine"): self.encoder and self.refine,
            ("encoder", "mail"): self.encoder and self.mail,
            **{
                ("multi-label", name): self.multi_label and value
                for name, value in self._of_one_label().items()
            },
        }
        if pair := next((pair for pair, clash in clashes.items() if clash), None):
            raise ArgumentError("{} and {} do not work together. Leave one out.".format(*pair))
        plain = {
            "encoder": _encoder(self.encoder),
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

    def _of_one_label(self) -> dict[str, object]:
        formula = {"variant": self.variant != "auto", "alpha": self.alpha, "prior": self.prior != "learned"}
        return formula | {"textbook": self.textbook, "refine": self.refine, "mail": self.mail}

    @property
    def kind(self) -> str:
        return "mail" if self.mail else "multi-label" if self.multi_label else "text"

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
        if self.multi_label:
            return untuned(self.variants[0], None, self.prior)._replace(threshold=_TAG_THRESHOLD)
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
            encoder=self.new_encoder(),
            # Whoever chose their own words, or the textbook's, gets just those.
            version=version or (VERSIONS[1] if self.textbook or split else LATEST),
        )

    def new_encoder(self, signature: list[int] | None = None) -> Encoder | None:
        source = cast(str, self.encoder)
        return Encoder(source, self.download, signature, self.revision) if source else None

    def load_encoder(self, progress: Progress) -> None:
        """Call this before the work, so that a download has its own notice and progress."""
        if encoder := self.new_encoder():
            encoder.load(progress)

    def metadata(self) -> dict[str, Any]:
        """As JSON can hold them. Of a function, only the fact that there was one is kept."""
        metadata = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        # Format 1 has neither of these.
        metadata = {
            name: value for name, value in metadata.items() if value or name not in ("encoder", "multi_label")
        }
        return {name: "function" if callable(value) else value for name, value in metadata.items()}

    @classmethod
    def of_metadata(cls, metadata: Mapping[str, Any], given: Functions, name: str) -> "Settings":
        """The inverse of `metadata`."""
        tokenizer, encoder = given
        check_known(name, "setting", metadata, [field.name for field in fields(cls)])
        for part, is_given in ("tokenizer", callable(tokenizer)), ("encoder", encoder):
            if metadata.get(part) == "function" and not is_given:
                raise ArgumentError(
                    f"{name} was trained with a function as its {part}, which a file cannot hold. "
                    f"Only a program that passes the same one, as {part}=function, can open it."
                )
        if metadata["tokenizer"] != "function" and tokenizer not in (None, metadata["tokenizer"]):
            raise ArgumentError(
                f"{name} was made with tokenizer={metadata['tokenizer']!r}. Leave tokenizer out."
            )
        if encoder and not metadata.get("encoder"):
            raise ArgumentError(f"{name} was made with no encoder. Leave encoder out, or train again.")
        passed = {
            "tokenizer": tokenizer or metadata["tokenizer"],
            "encoder": encoder or metadata.get("encoder"),
        }
        return cls(**{**metadata, **passed, "download": bool(encoder)})


def _check_choice(name: str, value: object, choices: list[Any], more: str = "") -> None:
    if value not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(map(repr, choices))}{more}, not {value!r}.")


def _encoder(source: EncoderSource) -> str | Encode | None:
    if source is None or isinstance(source, bool):
        return DEFAULT_ENCODER if source else None
    # A model of sentence-transformers is callable too, but not with texts.
    if not isinstance(source, str) and callable(encode := getattr(source, "encode", source)):
        return cast(Encode, encode)
    if not (isinstance(source, str | os.PathLike) and source):
        raise ArgumentTypeError(f"encoder must be True, a name, a folder or a function, not {source!r:.40}.")
    folder = expanded(source)
    # No model's name starts as these paths do.
    is_path = isinstance(source, os.PathLike) or source.startswith((".", "~")) or folder.is_dir()
    return str(folder.absolute()) if is_path else str(source)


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
