"""Sentence vectors, from a pretrained encoder or from the caller's function."""

import hashlib
import math
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from textnb.core import limits
from textnb.core.arrays import Ints
from textnb.core.progress import Progress, WarningProgress
from textnb.errors import ArgumentError, ArgumentTypeError, ModelError

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
Encode = Callable[[list[str]], Any]

# Unit vectors are held as whole multiples of one part in this many, so that their sums are exact.
VECTOR_SCALE = 2**13
# Far more than the 128 to 512 tokens that such encoders read.
_CHARACTERS = 4000
# About 70,000 vectors of the default encoder.
_CACHE_BYTES = 54_000_000
# Two encoders are one if they give this text the same vector.
_PROBE = "My refund arrived today, thank you. 退款今天到了，谢谢。"

# What this process has loaded, by name, and by name@revision.
_loaded: dict[str, Encode] = {}
# The vectors that each has lately given, by a hash of the text, the latest used last. Threads need no lock:
# at worst, two of them encode the same text.
_caches: dict[Encode, OrderedDict[bytes, bytes]] = {}
# A lock for each process, since a fork may copy one that is held.
_loading: dict[int, threading.Lock] = {}


class Encoder:
    """Loads nothing until it is given a text."""

    def __init__(
        self,
        source: str | Encode,
        download: bool,
        signature: list[int] | None = None,
        revision: str | None = None,
    ) -> None:
        """`signature` and `revision` are those that a stored model was made with."""
        self._source, self._download, self._signature = source, download, signature
        self._revision, self._is_new = revision, signature is None
        self._checked = False

    def load(self, progress: Progress) -> Encode:
        """Load it now, and tell `progress` of any download. Otherwise the first text does, with a warning."""
        if callable(self._source):
            return self._source
        name, asked = self._source, None
        if not Path(name).is_absolute():
            name, _, asked = name.partition("@")
        revision = self._revision or asked or None
        key = f"{name}@{revision}" if revision else name
        with _loading.setdefault(os.getpid(), threading.Lock()):
            if key not in _loaded:
                # This import would slow the start of every command that has no encoder.
                from textnb.features.pretrained.loading import load

                found = load(name, revision, self._download, progress)
                _loaded[key] = _loaded.setdefault(f"{name}@{found.revision}", found)
            return _loaded[key]

    def revision(self) -> str | None:
        """The hub's commit. A folder and a function have none, and release 1.1 recorded none."""
        if self._is_new and isinstance(self._source, str):
            return getattr(self.load(WarningProgress()), "revision", None)
        return self._revision

    def recall(self, text: str, vector: bytes) -> None:
        """Take a text's vector from an earlier run, as 16-bit numbers with their low bytes first."""
        _remember(self.load(WarningProgress()), {_key_of(_as_read(text)): vector})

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
        if callable(self._source):
            return _scaled(self._source, texts)
        encode, texts = self.load(WarningProgress()), [*map(_as_read, texts)]
        cache, keys = _caches.get(encode, OrderedDict()), [*map(_key_of, texts)]
        found = {key: vector for key in keys if (vector := cache.get(key))}
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in found}:
            found |= zip(new, map(bytes, _scaled(encode, [*new.values()]).astype("<i2")), strict=True)
        _remember(encode, found)
        return np.array([np.frombuffer(found[key], "<i2") for key in keys], np.int64)


def _remember(encode: Encode, vectors: dict[bytes, bytes]) -> None:
    cache = _caches.setdefault(encode, OrderedDict())
    for key, vector in vectors.items():
        cache.pop(key, None)
        cache[key] = vector
        if len(cache) * len(vector) > _CACHE_BYTES:
            cache.popitem(last=False)


def _key_of(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def _as_read(text: str) -> str:
    # A tokenizer refuses half of a surrogate pair.
    return text[:_CHARACTERS].encode(errors="replace").decode()


def _scaled(encode: Encode, texts: list[str]) -> Ints:
    found = encode(texts)
    try:
        vectors = np.array(found.toarray() if hasattr(found, "toarray") else found, np.float64, ndmin=1)
    except (TypeError, ValueError):
        vectors = np.zeros(0)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not (vectors.size and np.isfinite(vectors).all()):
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
