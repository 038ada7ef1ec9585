"""The vectors of the texts that an encoder has met lately."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from textnb.core.arrays import Ints

# About 70,000 texts of the default encoder.
_MOST_BYTES = 54_000_000


def key_of(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


class VectorCache:
    """Keys and vectors are bytes, so that a caller can keep them between runs.

    Those longest unused go first. Threads need no lock: at worst, two of them encode the same text.
    """

    def __init__(self) -> None:
        self._held: OrderedDict[bytes, bytes] = OrderedDict()

    def items(self) -> list[tuple[bytes, bytes]]:
        """Pairs of a key and a vector, the latest used last."""
        return [*self._held.items()]

    def update(self, items: Iterable[tuple[bytes, bytes]]) -> None:
        """Take what `items` gave for the same encoder."""
        for key, vector in items:
            self._held.pop(key, None)
            self._held[key] = vector
            if len(self._held) * len(vector) > _MOST_BYTES:
                self._held.popitem(last=False)

    def vectors(self, texts: Sequence[str], encode: Callable[[list[str]], Ints]) -> Ints:
        """`encode` is given each text that is not held, once. Its numbers must fit in 16 bits."""
        keys = [*map(key_of, texts)]
        found = {key: vector for key in keys if (vector := self._held.get(key))}
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in found}:
            rows = encode([*new.values()]).astype("<i2")
            found |= {key: row.tobytes() for key, row in zip(new, rows, strict=True)}
        self.update(found.items())
        return (
            np.frombuffer(b"".join(found[key] for key in keys), "<i2").reshape(len(keys), -1).astype(np.int64)
        )
