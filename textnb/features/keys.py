"""Words to feature keys, by array arithmetic: no string is built for a pair or an n-gram."""

import functools
import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textnb.bayes.batch import Batch
from textnb.core.arrays import KEY_BITS, Bools, Ints, Keys, constant, mix, ranges, run_bounds, spans
from textnb.features.disguise import DISGUISE
from textnb.features.figures import FIGURES
from textnb.features.words import Words

# Arbitrary numbers that keep the kinds of feature apart. Stored models depend on them.
PAIR = constant(0x6A09E667F3BCC909)
OPENING, CLOSING = constant(0x3C6EF372FE94F82B), constant(0x510E527FADE682D1)
GRAM = constant(1 << 56)
# In UTF-8, these bytes open the characters U+4000 to U+9FFF.
HAN_LEADS = range(0xE4, 0xEA)
_THREE_BYTES, _FOUR_BYTES = constant(0xFFFFFF), constant(0xFFFFFFFF)


class FeatureGroup(NamedTuple):
    """Features of one kind: a number for each, and the word that it starts in."""

    values: Keys
    words: Ints
    # Whether each reaches into the next word.
    pairs: bool = False


def _word_pairs(words: Words) -> list[FeatureGroup]:
    """Neighbouring words. The first and the last word pair with the text's edge."""
    bounds = run_bounds(words.texts)
    first, last = bounds[:-1], bounds[1:] - 1
    inner = (words.texts[1:] == words.texts[:-1]).nonzero()[0]
    return [
        FeatureGroup((words.hashes[:-1] * PAIR + words.hashes[1:]).take(inner), inner, pairs=True),
        FeatureGroup(words.hashes[first] + OPENING, first),
        FeatureGroup(words.hashes[last] + CLOSING, last),
    ]


def _is_han(lead_bytes: Ints) -> Bools:
    return (lead_bytes >= HAN_LEADS.start) & (lead_bytes < HAN_LEADS.stop)


def _han_characters(words: Words) -> list[FeatureGroup]:
    """Han characters and their pairs, across words too, so that 代 开 发 票 still shows 发票."""
    places = _is_han(np.frombuffer(words.buffer, np.uint8)).nonzero()[0]
    owners = words.starts.searchsorted(places, side="right") - 1
    outside_stop_words = (owners >= 0) & (places < (words.starts + words.lengths)[owners])
    places, owners = places[outside_stop_words], owners[outside_stop_words]
    characters = words.bytes_at(places) & _THREE_BYTES
    pairs = characters[:-1] | characters[1:] << np.uint64(24)
    steps, texts = owners[1:] - owners[:-1], words.texts[owners]
    within, across = steps == 0, (steps == 1) & (texts[1:] == texts[:-1])
    return [
        FeatureGroup(characters, owners),
        FeatureGroup(pairs[within], owners[:-1][within]),
        FeatureGroup(pairs[across], owners[:-1][across], pairs=True),
    ]


def _four_grams(words: Words) -> FeatureGroup:
    """Each four bytes of "<word>", for words of three bytes or more that are not Chinese."""
    han = _is_han(np.frombuffer(words.buffer, np.uint8)[words.starts])
    chosen = ((words.lengths > 2) & ~han).nonzero()[0]
    counts = words.lengths[chosen] - 1
    grams = words.bytes_at(ranges(words.starts[chosen] - 1, counts)) & _FOUR_BYTES | GRAM
    ends = counts.cumsum()
    grams[ends - counts] |= np.uint64(0xFF)
    grams[ends - 1] |= np.uint64(0xFF << 24)
    return FeatureGroup(grams, chosen.repeat(counts))


@functools.lru_cache(maxsize=1024)
def salt(field: str) -> int:
    return (
        int.from_bytes(hashlib.blake2b(field.encode(errors="surrogatepass"), digest_size=8).digest())
        if field
        else 0
    )


def counts_singly(field: str) -> bool:
    """A disguise or a range of sizes is one feature. With its pairs and n-grams it would count as ten."""
    return field == DISGUISE or field.endswith(FIGURES)


def keys_of_words(
    words: Words, fields: Sequence[str], *, words_only: bool, char_ngrams: bool
) -> tuple[list[FeatureGroup], Keys, Ints]:
    """The features by kind, and then each one's key and text, (features,). Text n is of `fields[n]`."""
    found = [FeatureGroup(words.hashes, np.arange(len(words.hashes)))]
    if len(words.hashes) and not words_only:
        found += _word_pairs(words)
        if not words.ascii:
            found += _han_characters(words)
        if char_ngrams:
            found.append(_four_grams(words))
    if singly := {*filter(counts_singly, {*fields})}:
        ordinary = np.array([field not in singly for field in fields])[words.texts]
        for n, (values, places, pairs) in enumerate(found[1:], 1):
            kept = ordinary[places]
            found[n] = FeatureGroup(values[kept], places[kept], pairs)
    values = np.concatenate([kind.values for kind in found])
    owners = np.concatenate([words.texts, *(words.texts.take(kind.words) for kind in found[1:])])
    if any(fields):
        values += np.array([salt(field) for field in fields], dtype=np.uint64).take(owners)
    keys = mix(values)
    keys &= KEY_BITS
    return found, keys, owners


def word_keys(words: Words) -> Keys:
    """The feature key of each word, as a word of a document's text."""
    return mix(words.hashes) & KEY_BITS


def identities_of(batch: Batch) -> Keys:
    """A digest of each document's features, (documents,). Documents that we cannot tell apart share it."""
    digests = np.zeros(batch.size, dtype=np.uint64)
    np.add.at(digests, batch.documents, mix(batch.keys).repeat(spans(batch.bounds)))
    return digests
