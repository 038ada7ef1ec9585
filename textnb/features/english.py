"""Finding English words where spaces are missing or misplaced, with a list of common words.

english.txt holds the words of the starter sets and the docs, and others that spam and business papers use.
Keys depend on it, so it never changes.
"""

import functools
import re
from collections.abc import Sequence
from itertools import filterfalse
from pathlib import Path

import numpy as np

from textnb.core.arrays import Bools
from textnb.core.patterns import regex

_LONGEST_WORD = 16
# Pinyin is written in syllables, and some make English words: "wo men", "ma de". The short words of
# many other languages have the same shape.
_SYLLABLE = regex("(?:[zcs]h|[b-df-hj-np-tw-z])?(?:[iu]?(?:a[io]?|ei?|ou?)|[iu]|ui|iu)(?:ng?)?|er")
# These would send many ordinary texts through the slow steps.
_ABBREVIATIONS = {"vs", "inc", "corp", "cts", "nd", "rd", "msg", "sms", "apr", "aug", "oct", "dec", "feb"}
# Words with one space between them. The halves of "it's" are none.
_PHRASE = regex(r"(?<![\w'’])[A-Za-z]++(?: [A-Za-z]++(?![\w'’]))++", re.ASCII)
# A text is judged by its opening, so that a long one costs no more. Mending is slow, and stops at _REACH.
_OPENING, _REACH = 300, 20_000
# Two or three broken words may be slips of the thumb, unless the text is short.
_ENOUGH_BROKEN, _PIECES_FOR_EACH = 4, 8
# A prime. Fragments are looked up by their bytes modulo this, and a false hit only costs time.
_SLOTS = 1_000_003
# For each length, the mask of a piece's bytes. No fragment has more than four.
_FIRST_BYTES = np.array([0, 0, 0xFFFF, 0xFFFFFF, 0xFFFFFFFF, 0], np.uint32)

_SPACED_LETTERS = regex(r"[A-Za-z](?= )(?<![\w'’].)(?: [A-Za-z]\b(?!['’])){1,2}+")
# Part of any match of that, and found several times sooner.
_SECOND_LETTER = regex(r" [A-Za-z]\b(?<=[A-Za-z]..)(?<![\w'’]...)")
_BEFORE_CAPITAL = regex("(?<=[a-z]{2})(?=[A-Z][a-z])")
# A shorter run of letters may well be one word that the list lacks, as "carpet" is not "car pet".
_SHORTEST_RUN = 8
_LONG_RUN = regex(f"[A-Za-z]{{{_SHORTEST_RUN},500}}+")
_MOST_RUNS = 200


@functools.cache
def _words() -> frozenset[str]:
    words = Path(__file__).with_name("english.txt").read_text("ascii").split()
    return frozenset([*words, *(f"{word}s" for word in words if len(word) > 2)])


@functools.cache
def _fragments() -> frozenset[str]:
    """The beginnings and ends of words that are neither words nor syllables: "fr", "ee", "pri"."""
    starts, ends = {word[:4] for word in _words()}, {word[-4:] for word in _words()}
    ends |= {end[n:] for end in ends for n in (-2, -3)} | {start[:n] for start in starts for n in (2, 3, 4)}
    return frozenset(
        end for end in ends - _words() - _ABBREVIATIONS if len(end) > 1 and not _SYLLABLE.fullmatch(end)
    )


@functools.cache
def _fragment_slots() -> Bools:
    slots = np.zeros(_SLOTS, np.bool_)
    slots[np.array([*_fragments()], "S4").view("<u4") % _SLOTS] = True
    return slots


def may_be_broken(texts: Sequence[str]) -> Bools:
    """False for texts whose opening has fewer than two fragments. One search of all beats one of each."""
    openings = [text[:_OPENING] for text in texts]
    data = " ".join(["", *openings, "   "]).encode("ascii", "replace").lower()
    visible = np.frombuffer(data, np.uint8) > ord(" ")
    edges = (visible[1:] != visible[:-1]).nonzero()[0] + 1
    starts, lengths = edges[0::2], edges[1::2] - edges[0::2]
    four_bytes = np.ndarray((len(data) - 3,), "<u4", data, strides=(1,))[starts]
    found = _fragment_slots().take((four_bytes & _FIRST_BYTES.take(lengths, mode="clip")) % _SLOTS)
    owners = np.cumsum([len(opening) + 1 for opening in openings]).searchsorted(starts[found], side="right")
    return np.bincount(owners, minlength=len(texts)) > 1


def join_broken_words(text: str) -> str:
    """From "fr ee pri ze" to "free prize", in a text that has several such words."""
    pieces = text[:_OPENING].encode("ascii", "replace").lower().decode().split()
    fragments = _fragments().intersection(pieces)
    if len(fragments) < 2:
        return text
    broken = {word for fragment in fragments if (word := _word_around(pieces, pieces.index(fragment)))}
    if len(broken) < 2 or (len(broken) < _ENOUGH_BROKEN and _PIECES_FOR_EACH * len(broken) < len(pieces)):
        return text
    mended = _PHRASE.sub(lambda phrase: " ".join(map("".join, _grouped(phrase[0].split()))), text[:_REACH])
    return mended + text[_REACH:]


def _word_around(pieces: list[str], place: int) -> str | None:
    """A word that the piece in this place makes with one or two of its neighbours."""
    for start, end in ((0, 2), (-1, 1), (0, 3), (-1, 2), (-2, 1)):
        if (word := "".join(pieces[max(place + start, 0) : place + end]).rstrip(".,:;!?")) in _words():
            return word
    return None


def part_joined_words(joined: str, spaced: str) -> str:
    """Finish a text whose spaced letters were joined: "T A X I N V O I C E" shows no gap between words."""
    before, after = spaced.split("\n"), joined.split("\n")
    # Most often a line or two have changed, and have no new run.
    runs = _new_runs("\n".join(filterfalse({*before}.__contains__, after)), "\n".join({*before} - {*after}))
    runs = runs and _new_runs(" ".join(runs), spaced)
    parted = {run: " ".join(map(_parted, _BEFORE_CAPITAL.split(run))) for run in runs[:_MOST_RUNS]}
    if any(run != words for run, words in parted.items()):
        joined = _LONG_RUN.sub(lambda run: parted.get(run[0], run[0]), joined)
    # Alone, two or three letters were too few to be sure of.
    if not _SECOND_LETTER.search(joined):
        return joined
    return _SPACED_LETTERS.sub(lambda run: run[0][::2] if run[0][::2].lower() in _words() else run[0], joined)


def _new_runs(text: str, earlier: str) -> list[str]:
    return [*filterfalse({*_LONG_RUN.findall(earlier)}.__contains__, _LONG_RUN.findall(text))]


def _parted(run: str) -> str:
    """The words that these letters spell, if all are known and few are very short."""
    words = [*map("".join, _grouped(run))]
    known = _words().issuperset(map(str.lower, words))
    return " ".join(words) if known and len(run) >= max(_SHORTEST_RUN, 3 * len(words)) else run


def _grouped(pieces: Sequence[str]) -> list[Sequence[str]]:
    """The pieces, grouped into words so that the fewest stay unknown, and then into the fewest words.

    Pieces that are all words stay apart, as in "a live show".
    """
    words = _words()
    # For each number of pieces: how many stay unknown, how many groups there are, and where the last starts.
    best = [(0, 0, 0)]
    for end in range(1, len(pieces) + 1):
        word = pieces[end - 1].lower()
        all_words = word in words
        choices = [(best[-1][0] + (not all_words), best[-1][1] + 1, end - 1)]
        for start in range(end - 2, -1, -1):
            piece = pieces[start].lower()
            word, all_words = piece + word, all_words and piece in words
            if len(word) > _LONGEST_WORD:
                break
            if word in words and not all_words:
                choices.append((best[start][0], best[start][1] + 1, start))
        best.append(min(choices))
    groups, end = [], len(pieces)
    while end:
        start = best[end][2]
        groups.append(pieces[start:end])
        end = start
    return groups[::-1]
