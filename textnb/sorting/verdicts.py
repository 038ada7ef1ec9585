"""Which folder a file belongs in, by its text and by its name and type, and whether that is safe to act on.

The two are judged by a model each, since a few words of a name would count for nothing beside a page of text.
"""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from textnb.bayes.decision import Rule
from textnb.bayes.matrix import SparseRows
from textnb.bayes.scoring import cells_of
from textnb.bayes.variants import concentration
from textnb.content.decoding import decode
from textnb.core.arrays import Floats
from textnb.core.document import Document, Label
from textnb.features.keys import word_keys
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel
from textnb.model.strategies import Scores
from textnb.model.training import train
from textnb.sorting import THRESHOLD, SortingThreshold
from textnb.sorting.learning import label_of
from textnb.sorting.memory import Content

# A text is like a folder if its cosine there exceeds the mean of the others by both of these: a fixed amount,
# and a share of what is typical of the folder. The benchmark `sort-defaults` shows what a change does.
_LEAD, _SHARE_OF_TYPICAL = 0.026, 0.2
_ENOUGH_RIVALS = 5
_CLOSE = 0.2
# The files of a folder may be near copies of one form, which a new one need not be.
_MOST_TYPICAL = 0.45
# A text that resembles just one file is lost in the mean. It passes if this share of it is in the folder, or
# more in a large folder, which has more of any text by chance.
_COVERED, _SMALL_FOLDER, _MOST_COVERED = 0.3, 20, 0.9
# A word of a name tells if this share of its use is in one folder. Beside a text, so many files must have it.
_TELLING_SHARE, _NAMESAKES = 0.75, 3
# How often a name or a type misleads, which bounds what it can do against a clear text.
_MISLEADING = 0.05
_WORDS_SHOWN = 4
# Put before a type, so that it is no word of a name.
_TYPE = "filetype"
# Robinson's estimate does not favour large folders.
_FOR_NAMES = Settings(variant="robinson", char_ngrams=False)

# Taken off every count, since a feature that one document has is mostly chance.
_DISCOUNT = 0.7
_FEATURES_AT_ONCE = 200_000

_CODE = re.compile(r"(?<![a-z])(?=[a-f]*\d)[\da-f]{6,}(?![a-z])", re.IGNORECASE)
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_WORD = re.compile(r"(?![a-zA-Z](?![^\W\d_]))[^\W\d_]+")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_SUFFIX = re.compile(r"\.\d?[a-zA-Z][a-zA-Z\d]{,7}")


class Name(NamedTuple):
    """What a file's name and kind say. Serial numbers, hashes and single letters say nothing."""

    words: str
    years: str
    type: str

    @classmethod
    def of(cls, name: str, kind: str) -> "Name":
        # A name from a Chinese Windows archive is in GBK.
        name = decode(os.fsencode(name), None, errors="replace")
        suffix = suffix if _SUFFIX.fullmatch(suffix := PurePath(name).suffix) else ""
        stem = name.removesuffix(suffix)
        words = _WORD.findall(_CAMEL_CASE.sub(" ", _CODE.sub(" ", stem)))
        types = dict.fromkeys(filter(None, (suffix[1:].lower(), kind)))
        return cls(" ".join(words), " ".join(_YEAR.findall(stem)), " ".join(f"{_TYPE}{t}" for t in types))

    def document(self, label: str | None = None) -> Document:
        return Document(self.words, (("", self.years), ("", self.type)), label=label)


class Likeness(NamedTuple):
    """How much a document resembles each label's own. The arrays are (labels,).

    A probability only says which label fits least badly.
    """

    cosines: Floats
    # The share of its features, by weight, that any of the label's documents has.
    covered: Floats
    # How many features it shares with one of them, on average.
    shared: Floats


class Centroids:
    """Each label's counts as a vector, in which a feature weighs the more, the fewer labels use it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        counts = model.counts
        # Documents with no features have the identity 0.
        self._sizes = counts.documents.copy()
        for column, blank in model.state.copies.get(0).items():
            self._sizes[column] -= blank
        # (labels,): how many documents have any.
        self.sizes = self._sizes[model.columns]
        keys, sums = counts.matrix().keys, np.zeros((3, len(self._sizes)))
        for start in range(0, len(keys), _FEATURES_AT_ONCE):
            rows = counts.rows(keys[start : start + _FEATURES_AT_ONCE])
            squares, n = self._weights(rows)[rows.owners()] ** 2, rows.values.astype(np.float64)
            for total, terms in zip(sums, ((n - _DISCOUNT) ** 2, n * (n - 1), n), strict=True):
                total += np.bincount(rows.labels, squares * terms, len(total))
        squared_lengths, between, within = sums[:, model.columns]
        self._lengths = np.sqrt(squared_lengths)
        # (labels,): about the cosine that a further document of the label would have.
        self.typical: Floats = np.sqrt(_ratio(between, within * (self.sizes - 1)))

    def _weights(self, rows: SparseRows) -> Floats:
        """(features,); 1 for one that is not known."""
        return concentration(cells_of(rows, self._sizes[rows.labels], 0, len(self._model.labels))) ** 2

    def compare(self, document: Document) -> Likeness:
        batch, columns = self._model.featurizer.batch([document]), self._model.columns
        rows = self._model.counts.rows(batch.keys)
        squares = self._weights(rows) ** 2
        by_cell, whole = squares[rows.owners()], squares.sum() or 1
        products, covered, shared = (
            np.bincount(rows.labels, terms, len(self._sizes))[columns]
            for terms in (by_cell * (rows.values - _DISCOUNT), by_cell, rows.values)
        )
        return Likeness(
            _ratio(products, whole**0.5 * self._lengths), covered / whole, _ratio(shared, self.sizes)
        )


def word_counts(model: Model, words: str) -> Floats:
    """(words, labels): how many of each label's documents have each of the words that the model knows."""
    rows = model.counts.rows(np.unique(word_keys(model.featurizer.tokenizer.scan([words]))))
    counts = np.zeros((len(rows.lengths), len(model.state.names)))
    counts[rows.owners(), rows.labels] = rows.values
    return counts[rows.lengths > 0][:, model.columns]


def _ratio(above: NDArray[Any], below: NDArray[Any]) -> Floats:
    ratio: Floats = np.divide(above, below, out=np.zeros(above.shape), where=below > 0)
    return ratio


class Verdict(NamedTuple):
    folder: str
    probability: float
    # The words that speak most for it.
    words: str
    # Why the file should stay, if it should.
    doubt: str | None


def _is_turned_away(scores: Scores) -> bool:
    return scores.decide(Rule(threshold="auto"))[0].label is None


class Judge:
    def __init__(
        self, texts: SharedModel, examples: Sequence[tuple[str, str, str]], threshold: SortingThreshold
    ) -> None:
        """`examples` has the folder, name and kind of each file that `texts` has counted."""
        self._texts = texts
        # A very small library has no threshold that was measured.
        self._automatic = threshold == "auto" and texts.current().tuning.threshold is not None
        # The model's own threshold does not cover names, and where folders are alike it is too low to act on.
        self._threshold = THRESHOLD if threshold == "auto" else threshold
        labels = {folder: label_of(folder) for folder in {folder for folder, _, _ in examples}}
        self._folders: dict[Label, str] = {label: folder for folder, label in labels.items()}
        documents = (Name.of(name, kind).document(labels[folder]) for folder, name, kind in examples)
        self._names = SharedModel(train(documents, _FOR_NAMES))
        self._centroids = Centroids(texts.current())

    def verdict(self, file_name: str, content: Content) -> Verdict:
        name = Name.of(file_name, content.kind)
        # A scan called "invoice" belongs with the files that say so inside.
        text = Document(f"{name.words}\n{content.text}")
        scores = self._texts.score([text])
        by_text, by_name = scores.probabilities[0], self._names.score([name.document()]).probabilities[0]
        # Text speaks neither for nor against a folder of pictures.
        if (blank := self._centroids.sizes == 0).any() and not blank.all():
            by_text[blank] = np.median(by_text[~blank])
        odds = (by_text + np.finfo(float).tiny) * (by_name + _MISLEADING / len(by_name))
        best = int(odds.argmax())
        label, probability, doubt = scores.labels[best], float(odds[best] / odds.sum()), None
        likeness = self._centroids.compare(text)
        if not (self._is_like(likeness, best) or self._is_named_like(name, content, best)):
            # A text that is close to two folders has no lead either.
            doubt = "unsure" if likeness.cosines[best] > _CLOSE else "it is unlike anything in the library"
        elif probability < self._threshold or (self._automatic and content.text and _is_turned_away(scores)):
            doubt = "unsure"
        if doubt and content.lacks:
            return Verdict(
                self._folders[label], probability, "", "reading it needs an extra that is not installed"
            )
        return Verdict(self._folders[label], probability, self._words(text, name, label), doubt)

    def _is_like(self, likeness: Likeness, best: int) -> bool:
        (cosines, covered, shared), size = likeness, self._centroids.sizes[best]
        if not shared[best]:
            return False
        if covered[best] > min(_COVERED * max(size / _SMALL_FOLDER, 1) ** 0.25, _MOST_COVERED):
            return True
        # A folder of pictures, or in another language, shares nothing and so is no measure.
        others = np.delete(shared, best)
        lead = cosines[best] - (np.delete(cosines, best) @ others / others.sum() if others.any() else 0)
        # One or two texts do not show which of their words belong to the subject, and nor do few rivals.
        typical = max(min(self._centroids.typical[best], _MOST_TYPICAL), size**-2.0)
        rivals = np.clip(shared.sum() ** 2 / (shared @ shared) - 1, 1, _ENOUGH_RIVALS)
        needed = max(_LEAD, _SHARE_OF_TYPICAL * typical * (_ENOUGH_RIVALS / rivals) ** 0.25)
        # Whoever asks for a low threshold wants more files moved.
        return bool(lead >= needed * min(self._threshold / THRESHOLD, 1))

    def _is_named_like(self, name: Name, content: Content, best: int) -> bool:
        """A file that has text is never placed by its type alone."""
        model = self._names.current()
        counts = word_counts(model, name.words if content.text else f"{name.words} {name.type}")
        rates = counts / [*model.state.sizes().values()]
        telling = rates[:, best] >= _TELLING_SHARE * rates.sum(axis=1)
        return bool(counts[telling, best].sum() >= (_NAMESAKES if content.text else 1))

    def _words(self, text: Document, name: Name, label: Label) -> str:
        weights: dict[str, float] = defaultdict(float)
        for model, document in (self._texts, text), (self._names, name.document()):
            why = model.explain(document).explanation
            for word, weight in why.evidence if why.best == label else ():
                if weight > 0 and word.isalnum() and _WORD.search(word):
                    weights[word.replace(_TYPE, "type:")] += weight
        return ", ".join(sorted(weights, key=weights.__getitem__, reverse=True)[:_WORDS_SHOWN])
