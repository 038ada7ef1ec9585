"""Cutting runs of Han characters into words, with jieba or its Rust port."""

import functools
import importlib.util
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterable
from importlib.machinery import PathFinder
from types import ModuleType

from textnb.features.normalize import HAN_RUN, condensed

# (word, frequency). With no frequency, the word gets one that is just high enough to keep it whole.
Dictionary = tuple[tuple[str, int | None], ...]
Cutter = Callable[[str], Iterable[str]]

# jieba takes quadratic time over a run that has no punctuation, so a longer one is cut here first.
_LONGEST_RUN = 2000
_LOADING = threading.Lock()


def python_cutter(dictionary: Dictionary) -> Cutter:
    """A jieba of our own, which shares no words with the host program's."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import jieba

    segmenter = jieba.Tokenizer()
    # Left to itself, jieba logs to stderr and unmarshals a cache from the shared temp folder.
    # Reading its dictionary directly does neither, and takes about as long.
    segmenter.FREQ, segmenter.total = segmenter.gen_pfdict(segmenter.get_dict_file())
    segmenter.initialized = True
    for word, frequency in dictionary:
        segmenter.add_word(word, frequency)
    cut: Cutter = segmenter.cut
    return cut


def _rust_module() -> ModuleType:
    """rjieba's compiled module alone, where it has one by the usual name.

    Importing the package builds a shared segmenter, which takes as long as ours does. It cannot serve
    here, since the host may add words to it.
    """
    name = "rjieba.rjieba"
    if name not in sys.modules:
        package = importlib.util.find_spec("rjieba")
        spec = package and PathFinder.find_spec(name, package.submodule_search_locations or [])
        if not (spec and spec.loader):
            return importlib.import_module("rjieba")
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def rust_cutter(dictionary: Dictionary) -> Cutter:
    """The same words as python_cutter gives, many times sooner."""
    segmenter = _rust_module().Jieba()
    for word, frequency in dictionary:
        segmenter.add_word(word, frequency, None)
    cut: Cutter = segmenter.cut
    return cut


@functools.lru_cache(maxsize=4)
def _cutter(dictionary: Dictionary) -> Cutter:
    return (rust_cutter if importlib.util.find_spec("rjieba") else python_cutter)(dictionary)


class Segmenter:
    """Puts spaces between Chinese words. Loads nothing until it meets a Han character."""

    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary = dictionary
        self._cut: Cutter | None = None

    def __reduce__(self) -> tuple[type["Segmenter"], tuple[Dictionary]]:
        return Segmenter, (self._dictionary,)

    def __call__(self, text: str) -> str:
        if not HAN_RUN.search(condensed(text)):
            return text
        pieces = HAN_RUN.split(text)
        if self._cut is None:
            with _LOADING:
                self._cut = _cutter(self._dictionary)
        # One call for all the runs: no word spans a line break.
        runs = "\n".join(pieces[1::2])
        if len(runs) > _LONGEST_RUN and max(map(len, pieces[1::2])) > _LONGEST_RUN:
            runs = re.sub(f".{{1,{_LONGEST_RUN}}}", "\\g<0> ", runs)
        pieces[1::2] = " ".join(self._cut(runs)).split("\n")
        return " ".join(pieces)
