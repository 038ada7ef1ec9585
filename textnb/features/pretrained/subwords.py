"""An encoder's tokenizer, from its tokenizer.json."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from textnb.errors import import_extra

TokenIds = Callable[[Sequence[str]], list[list[int]]]
# The more texts share a tokenizer, the more of the vocabulary it holds.
_TEXTS_A_TOKENIZER = 256


def tokenizer_of(spec: dict[str, Any], most: int) -> TokenIds:
    """Gives at most so many ids for each text, with the tokens that mark its start and end."""
    spec = spec | {"padding": None, "truncation": None}
    model = spec["model"]
    is_unigram = model.get("type") == "Unigram" and not model.get("byte_fallback")
    bare = spec | {"post_processor": None}
    tokenize = _Unigram(bare) if is_unigram else _built(bare)
    # The marks' ids are in the post-processor, so it gives them whatever the vocabulary is.
    empty = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
    [[start, end]] = _built(spec | {"model": empty, "added_tokens": []})([""])
    return lambda texts: [[start, *ids[: most - 2], end] for ids in tokenize(texts)]


def _built(spec: dict[str, Any]) -> TokenIds:
    tokenizer = import_extra("tokenizers", "semantic", "An encoder").Tokenizer.from_str(json.dumps(spec))
    # Version 1 needs this step. Those before it, which sentence-transformers installs, lack it.
    if hasattr(tokenizer, "compile"):
        tokenizer = tokenizer.compile()
    # encode_batch would start threads, after which the library prints a warning at every fork.
    return lambda texts: [tokenizer.encode(text).ids for text in texts]


class _Unigram:
    """Tokenizes with only those pieces of the vocabulary that occur in the texts.

    No other piece could be chosen, so the result is the same. For all the 250,000 pieces of a multilingual
    encoder, the library would build a trie of 300 MB.
    """

    def __init__(self, spec: dict[str, Any]) -> None:
        vocabulary = spec["model"]["vocab"]
        self._spec: dict[str, Any] = spec | {"model": None}
        self._ids = {piece: n for n, (piece, _) in enumerate(vocabulary)}
        self._scores = np.array([score for _, score in vocabulary])
        self._longest = max(map(len, self._ids))
        # The unknown token comes first. Its score is worked out from the lowest, so that piece stays too.
        self._always = [vocabulary[spec["model"]["unk_id"]][0], vocabulary[self._scores.argmin()][0]]
        for token in spec["added_tokens"]:
            self._ids[token["content"]] = token["id"]
            self._always.append(token["content"])
        # With single characters for pieces, the tokens spell the text as the library has normalized it.
        self._characters, self._spell = self._limited_to({*"".join(self._ids)})

    def __call__(self, texts: Sequence[str]) -> list[list[int]]:
        found = []
        for start in range(0, len(texts), _TEXTS_A_TOKENIZER):
            some = texts[start : start + _TEXTS_A_TOKENIZER]
            spelled = ("".join(self._characters[n] for n in ids) for ids in self._spell(some))
            pieces, tokenize = self._limited_to({piece for text in spelled for piece in self._within(text)})
            found += [[self._ids[pieces[n]] for n in ids] for ids in tokenize(some)]
        return found

    def _within(self, text: str) -> Iterable[str]:
        lengths = range(1, self._longest + 1)
        return self._ids.keys() & (text[n : n + length] for n in range(len(text)) for length in lengths)

    def _limited_to(self, wanted: set[str]) -> tuple[list[str], TokenIds]:
        """Those pieces, and a tokenizer whose ids are places among them."""
        pieces = [*dict.fromkeys([*self._always, *wanted])]
        model = {"type": "Unigram", "unk_id": 0, "vocab": [(piece, self._score(piece)) for piece in pieces]}
        added = [token | {"id": pieces.index(token["content"])} for token in self._spec["added_tokens"]]
        return pieces, _built(self._spec | {"model": model, "added_tokens": added})

    def _score(self, piece: str) -> float:
        n = self._ids.get(piece, len(self._scores))
        return float(self._scores[n]) if n < len(self._scores) else 0.0
