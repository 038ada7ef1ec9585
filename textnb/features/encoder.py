"""Sentence vectors, from a pretrained encoder or from the caller's function."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from textnb.core import limits
from textnb.core.arrays import Ints
from textnb.errors import ArgumentError, ArgumentTypeError, ModelError, import_extra

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
Encode = Callable[[list[str]], Any]

# Unit vectors are held as whole multiples of one part in this many, so that their sums are exact.
VECTOR_SCALE = 2**13
# Far more than the 128 to 512 tokens that such encoders read.
_CHARACTERS = 4000
# Two encoders are one if they give this text the same vector.
_PROBE = "My refund arrived today, thank you. 退款今天到了，谢谢。"


class Encoder:
    """Loads nothing until it is given a text."""

    def __init__(self, source: str | Encode, download: bool, signature: list[int] | None = None) -> None:
        """`signature` is that of the encoder that the model was made with, if it is not new."""
        self._source, self._download, self._signature = source, download, signature
        self._checked = False

    def signature(self) -> list[int]:
        """The vector of the probe. It is empty for a function that only looks up texts that it knows."""
        if self._signature is None:
            self._check()
        return self._signature or []

    def matches(self, signature: list[int]) -> bool:
        own = self.signature()
        if not (own and signature):
            return True
        return len(own) == len(signature) and math.dist(own, signature) < VECTOR_SCALE / 20

    def vectors(self, texts: Sequence[str]) -> Ints:
        """(texts, dimensions + 1). The last is 1, so that a sum holds its count; a blank text is all 0."""
        self._check()
        filled = [n for n, text in enumerate(texts) if text.strip()]
        found = (
            self._encoded([texts[n] for n in filled]) if filled else np.zeros((0, len(self.signature())), int)
        )
        vectors = np.zeros((len(texts), found.shape[1]), np.int64)
        vectors[filled] = found
        return vectors

    def _check(self) -> None:
        if self._checked:
            return
        probe = []
        with suppress(LookupError):
            probe = self._encoded([_PROBE])[0].tolist()
        if self._signature is None:
            self._signature = probe
        elif not self.matches(probe):
            name = "given" if callable(self._source) else self._source
            raise ModelError(
                f"The encoder {name} is not the one that the model was trained with: its vectors differ. "
                "Use that one, or train again."
            )
        self._checked = True

    def _encoded(self, texts: list[str]) -> Ints:
        encode = self._source if callable(self._source) else _pretrained(self._source, self._download)
        found = encode(texts)
        try:
            vectors = np.array(found.toarray() if hasattr(found, "toarray") else found, np.float64, ndmin=1)
        except (TypeError, ValueError):
            vectors = np.zeros(0)
        if (
            vectors.ndim != 2
            or len(vectors) != len(texts)
            or not (vectors.size and np.isfinite(vectors).all())
        ):
            raise ArgumentTypeError(
                "The encoder must return an array of finite numbers, with a row for each text."
            )
        if vectors.shape[1] > limits.VECTOR_DIMENSIONS:
            raise ArgumentError(
                f"The encoder gives over {limits.VECTOR_DIMENSIONS:,} dimensions. Use a smaller one."
            )
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        scaled = np.rint(vectors * VECTOR_SCALE / np.where(lengths, lengths, 1))
        return np.hstack([scaled, lengths > 0]).astype(np.int64)


_loaded: dict[str, Encode] = {}


def _pretrained(name: str, download: bool) -> Encode:
    if name not in _loaded:
        model = _load(name, download)
        # Its tokenizer refuses half of a surrogate pair.
        _loaded[name] = lambda texts: model.encode(
            [text[:_CHARACTERS].encode(errors="replace").decode() for text in texts], show_progress_bar=False
        )
    return _loaded[name]


def _load(name: str, download: bool) -> Any:
    """sentence-transformers runs no code of a model's own unless it is told to trust that."""
    load = import_extra("sentence_transformers", "semantic", f"The encoder {name}").SentenceTransformer
    from transformers.utils import logging

    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        return load(name, device="cpu", local_files_only=True)
    except Exception as error:  # noqa: BLE001 (each layer of that library has errors of its own)
        failure = error
    finally:
        if had_bars:
            logging.enable_progress_bar()
    if Path(name).is_absolute():
        cause = f"cannot be loaded: {str(failure).rstrip('.')}" if Path(name).is_dir() else "is missing"
        fix = "Check the path." if download else "Put it back there, or train again."
        raise ModelError(f"The encoder in the folder {name} {cause}. {fix}") from failure
    if not download:
        raise ModelError(
            f"The model needs the encoder {name}, which is not on this machine. To download it, train any "
            "model with that as --encoder, such as one of starter:intents."
        ) from failure
    try:
        return load(name, device="cpu")
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise ModelError(
            f"Cannot download the encoder {name}: {cause}. Check its name and the network."
        ) from error
