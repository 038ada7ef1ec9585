"""BERT's forward pass in NumPy (Devlin et al., 2019), on weights that are mapped from a safetensors file."""

import json
import math
import mmap
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Singles = NDArray[np.float32]
_WORDS = "embeddings.word_embeddings.weight"
# Abramowitz and Stegun, 26.2.17: the normal distribution's tail, to within 7.5e-8.
_TAIL_SCALE = 0.2316419
_TAIL_TERMS = [
    term / math.sqrt(2 * math.pi)
    for term in (1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.319381530)
]
# So many rows of an array, and the temporary ones, stay in the processor's cache.
_ROWS_IN_CACHE = 32


class UnsupportedError(Exception):
    """The encoder has a part or a setting that only sentence-transformers can run."""


class Bert:
    """Safe to share between threads."""

    def __init__(self, config: Mapping[str, Any], path: Path) -> None:
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        self._epsilon = config.get("layer_norm_eps", 1e-12)
        self._weights = dict(_tensors(_mapped(path)))
        if not {_WORDS, "embeddings.LayerNorm.weight"} <= self._weights.keys():
            raise UnsupportedError("its weights have other names than BERT's")
        # The words have a mapping of their own, whose pages can be given back apart from the layers'.
        self._words_file = _mapped(path)
        self._words = next(array for name, array in _tensors(self._words_file) if name == _WORDS)

    def token_vectors(self, texts: Sequence[Sequence[int]]) -> list[Singles]:
        """(tokens, dimensions) for each text's ids. It is quickest if texts of one length stand together.

        The tokens of all the texts are the rows of one matrix, so there is no padding and no mask.
        """
        lengths = [len(ids) for ids in texts]
        x = self._words[np.concatenate(texts)]
        # Otherwise the process would come to hold the whole table, which can be four fifths of the file.
        if hasattr(mmap, "MADV_DONTNEED"):
            self._words_file.madvise(mmap.MADV_DONTNEED)
        x += self._weights["embeddings.position_embeddings.weight"][
            np.concatenate([*map(np.arange, lengths)])
        ]
        x += self._weights["embeddings.token_type_embeddings.weight"][0]
        x = self._normalized(x, "embeddings")
        for n in range(self._layers):
            layer = f"encoder.layer.{n}"
            attended = self._attention(x, lengths, f"{layer}.attention.self")
            x += self._linear(attended, f"{layer}.attention.output.dense")
            x = self._normalized(x, f"{layer}.attention.output")
            x += self._linear(gelu(self._linear(x, f"{layer}.intermediate.dense")), f"{layer}.output.dense")
            x = self._normalized(x, f"{layer}.output")
        return np.split(x, np.cumsum(lengths)[:-1])

    def _linear(self, x: Singles, name: str) -> Singles:
        y: Singles = x @ self._weights[f"{name}.weight"].T
        y += self._weights[f"{name}.bias"]
        return y

    def _normalized(self, x: Singles, name: str) -> Singles:
        """In place."""
        x -= x.mean(axis=1, keepdims=True)
        x /= np.sqrt(np.vecdot(x, x) / x.shape[1] + self._epsilon)[:, None]
        x *= self._weights[f"{name}.LayerNorm.weight"]
        x += self._weights[f"{name}.LayerNorm.bias"]
        return x

    def _attention(self, x: Singles, lengths: list[int], name: str) -> Singles:
        """softmax(Q Kᵀ / √d) V, for each text and head."""
        projected = [self._linear(x, f"{name}.{part}") for part in ("query", "key", "value")]
        attended, start, d = np.empty_like(x), 0, x.shape[1] // self._heads
        for length, run in groupby(lengths):
            rows = slice(start, start + length * len([*run]))
            # (texts, heads, tokens, d)
            q, k, v = (part[rows].reshape(-1, length, self._heads, d).swapaxes(1, 2) for part in projected)
            weights = (q / math.sqrt(d)) @ k.swapaxes(2, 3)
            weights -= weights.max(axis=3, keepdims=True)
            np.exp(weights, out=weights)
            mixed = weights @ v / weights.sum(axis=3, keepdims=True)
            attended[rows], start = mixed.swapaxes(1, 2).reshape(-1, x.shape[1]), rows.stop
        return attended


def gelu(x: Singles) -> Singles:
    """x Φ(x), in place, as max(x, 0) - |x| Φ(-|x|). With SciPy's erf it would take several times as long."""
    for start in range(0, len(x), _ROWS_IN_CACHE):
        rows = x[start : start + _ROWS_IN_CACHE]
        size = np.abs(rows)
        t = 1 / (1 + _TAIL_SCALE * size)
        tail = _TAIL_TERMS[0] * t
        for term in _TAIL_TERMS[1:]:
            tail += term
            tail *= t
        tail *= np.exp(-0.5 * size * size)
        np.maximum(rows, 0, out=rows)
        rows -= size * tail
    return x


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _tensors(file: mmap.mmap) -> Iterator[tuple[str, Singles]]:
    """The file holds the length of a JSON header, the header, and the arrays' bytes.

    The safetensors package would copy each array, and most of the file is words that are never looked up.
    """
    start = 8 + int.from_bytes(file[:8], "little")
    for name, about in json.loads(file[8:start]).items():
        if name.endswith((".weight", ".bias")):
            if about["dtype"] != "F32":
                raise UnsupportedError(f"its weights are of the type {about['dtype']}")
            array = np.frombuffer(file, "<f4", math.prod(about["shape"]), start + about["data_offsets"][0])
            # Older files are not aligned, and NumPy would copy such a matrix at each multiplication.
            aligned = array if name == _WORDS else np.require(array, requirements="A")
            yield name, aligned.reshape(about["shape"])
