"""Which folder a file belongs in, by its text and by its name and type, and whether that is safe to act on.

The two are judged by a model each, since a few words of a name would count for nothing beside a page of text.
"""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.decision import Rule
from textnb.core.arrays import Floats
from textnb.core.document import Document, Label
from textnb.core.progress import Progress
from textnb.disk.moving import Unmovable
from textnb.features.keys import word_keys
from textnb.model.explanation import explain
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel
from textnb.model.training import train
from textnb.sorting import THRESHOLD, SortingThreshold
from textnb.sorting.dating import Calendar
from textnb.sorting.learning import label_of
from textnb.sorting.library import ExampleFile, Library
from textnb.sorting.likeness import Centroids
from textnb.sorting.meaning import Meanings, is_chinese
from textnb.sorting.memory import Content, LibraryMemory, folder_of
from textnb.sorting.names import TYPE, WORD, Issuer, Name
from textnb.sorting.periods import parsed

# A word of a name tells if this share of its use is in one folder.
_TELLING_SHARE = 0.75
# How often a name or a type misleads, which bounds what it can do against a clear text.
_MISLEADING = 0.05
# Robinson's estimate does not favour large folders.
_FOR_NAMES = Settings(variant="robinson", char_ngrams=False)
# The cosine above which a text is not called unlike a folder. It only chooses the wording.
_CLOSE = 0.2
# The cosine among a folder's texts is about 0.5 or more for statements, and under 0.3 for articles.
_FORMS = 0.3
_WORDS_SHOWN = 4
# So many of a subject's texts are enough to show its issuer and its dates.
_TEXTS_CONSULTED = 150


class Verdict(NamedTuple):
    # Its subject alone, if the file's date does not tell which of the subject's folders.
    folder: str
    probability: float
    # Why the file should stay, if it should.
    doubt: str | None


class Judge:
    def __init__(
        self,
        texts: SharedModel,
        examples: Sequence[ExampleFile],
        library: Library,
        memory: LibraryMemory,
        threshold: SortingThreshold,
    ) -> None:
        """`texts` has counted the examples."""
        self._texts, self._library, self._memory = texts, library, memory
        # A very small library has no threshold that was measured.
        self._automatic = threshold == "auto" and texts.current().tuning.threshold is not None
        # The model's own threshold does not cover names, and where folders are alike it is too low to act on.
        self._threshold = THRESHOLD if threshold == "auto" else threshold
        self._examples = defaultdict(list)
        for example in examples:
            self._examples[example.subject].append(example)
        subjects, kinds = {label_of(subject): subject for subject in self._examples}, memory.kinds()
        labels = [*map(str, texts.current().labels)]
        self._subjects = [subjects[label] for label in labels]
        documents = (
            Name.of(example.name, kinds.get(example.digest, "")).document(label)
            for label in labels
            for example in self._examples[subjects[label]]
        )
        self._names = SharedModel(train(documents, _FOR_NAMES))
        model = texts.current()
        self._by_words = (
            replace(model, featurizer=replace(model.featurizer, encoder=None), blends={})
            if model.featurizer.encoder
            else model
        )
        self._centroids = Centroids(model)
        self._issuer, self._calendar = functools.cache(self._issuer_of), functools.cache(self._calendar_of)

    def verdict(self, file_name: str, content: Content) -> Verdict:
        name = Name.of(file_name, content.kind)
        probabilities, is_like = self._weighed(name, content)
        best = int(probabilities.argmax())
        subject, probability = self._subjects[best], float(probabilities[best])
        folder, undated = self._folder(subject, file_name, content)
        if not is_like:
            doubt = self._why_unlike(content, best)
        elif probability < self._threshold or self._is_turned_away(content):
            doubt = "unsure"
        elif self._library.exclusions.is_junk_drawer(subject):
            doubt = "it is most like a junk drawer, where nothing is filed"
        elif content.text and not self._issuer(subject).is_named_in(file_name, content.text):
            doubt = "that folder's files all bear its name, and this one does not"
        else:
            return Verdict(folder, probability, undated)
        if content.lacks_extra:
            doubt = "reading it needs an extra that is not installed"
        return Verdict(folder, probability, doubt)

    def choices(self, file_name: str, content: Content) -> dict[str, float]:
        """A folder of each subject, the likeliest first, for the user to choose from."""
        name = Name.of(file_name, content.kind)
        (probabilities, is_like), found = self._weighed(name, content), {}
        for n in (-probabilities).argsort(kind="stable"):
            subject = self._subjects[n]
            folder, undated = self._folder(subject, file_name, content)
            if undated:
                folders = (parsed(example.folder) for example in self._examples[subject])
                folder = max(folders, key=lambda one: one.period or ()).path
            found[folder] = float(probabilities[n])
        if not (named := self._empty_folder_for(name, content)):
            return found
        others = [(folder, share * (1 - named[1])) for folder, share in found.items()]
        place = int(is_like)
        return dict([*others[:place], named, *others[place:]])

    def _empty_folder_for(self, name: Name, content: Content) -> tuple[str, float] | None:
        """A folder with no examples, and its probability, if of all names its own suits the file best."""
        empty, model = self._by_folder_names
        if not model:
            return None
        batch = model.featurizer.batch([_whole(name, content)])
        batch.vectors = self._batch(name, content).vectors
        prediction = model.score_batch(batch).decide(Rule())[0]
        return (empty[prediction.label], prediction.probability) if prediction.label in empty else None

    @functools.cached_property
    def _by_folder_names(self) -> tuple[dict[Label | None, str], Model | None]:
        """The folders with no examples, by label, and if there are any, a model of every folder's name."""
        parents = {*map(folder_of, self._library.folders)}
        leaves = (parsed(folder) for folder in self._library.folders if folder not in parents)
        empty: dict[Label | None, str] = {
            label_of(leaf.subject): leaf.path
            for leaf in leaves
            if leaf.subject not in self._subjects
            and not self._library.exclusions.is_junk_drawer(leaf.subject)
        }
        names: dict[Label, str] = {str(label): "" for label in (*empty, *map(label_of, self._subjects))}
        # Parts of words let "recipe" find Recipes.
        settings = replace(self._texts.current().settings, char_ngrams=True)
        return empty, train([], settings, None, names, Progress()) if empty else None

    def words(self, file_name: str, content: Content, folder: str) -> str:
        """Those that speak most for the folder."""
        name, label = Name.of(file_name, content.kind), label_of(parsed(folder).subject)
        weights: dict[str, float] = defaultdict(float)
        for model, document in (
            (self._by_words, _whole(name, content)),
            (self._names.current(), name.document()),
        ):
            why = explain(model, document).explanation
            for word, weight in why.evidence if why.best == label else ():
                if weight > 0 and word.isalnum() and WORD.search(word):
                    weights[word.replace(TYPE, "type:")] += weight
        return ", ".join(sorted(weights, key=weights.__getitem__, reverse=True)[:_WORDS_SHOWN])

    def _weighed(self, name: Name, content: Content) -> tuple[Floats, bool]:
        """Each subject's probability, and whether the file is like those of the likeliest."""
        probabilities = self._probabilities(name, content)
        best = int(probabilities.argmax())
        if self._is_like(name, content, best) or self._is_named_like(name, best):
            return probabilities, True
        nearest = content.text and self._meanings and self._meanings.nearest(name.words, content.text)
        return nearest or (probabilities, False)

    @functools.cached_property
    def _meanings(self) -> Meanings | None:
        if not self._texts.current().featurizer.encoder:
            return None
        texts = (
            (self._memory.text(e.digest) for e in self._consulted(subject)) for subject in self._subjects
        )
        languages = [{is_chinese(text) for text in some if text} for some in texts]
        return Meanings(self._texts.current(), self._subjects, languages)

    def _batch(self, name: Name, content: Content) -> Batch:
        """The vector is that of the text alone, as an example's is, so that no content is encoded twice."""
        featurizer = self._texts.current().featurizer
        batch = featurizer.batch([_whole(name, content)])
        batch.vectors = featurizer.vectors([Document(content.text or name.words)])
        return batch

    def _probabilities(self, name: Name, content: Content) -> Floats:
        by_text = self._texts.current().score_batch(self._batch(name, content)).probabilities[0]
        by_name = self._names.score([name.document()]).probabilities[0]
        # Text speaks neither for nor against a folder of pictures.
        if (blank := self._centroids.sizes == 0).any() and not blank.all():
            by_text[blank] = np.median(by_text[~blank])
        odds = (by_text + np.finfo(float).tiny) * (by_name + _MISLEADING / len(by_name))
        probabilities: Floats = odds / odds.sum()
        return probabilities

    def _is_like(self, name: Name, content: Content, best: int) -> bool:
        """A name cannot make a text alike, but one that is foreign to the folder counts against it."""
        # Whoever asks for a low threshold wants more files moved.
        strictness = min(self._threshold / THRESHOLD, 1)
        documents = (
            [Document(content.text), _whole(name, content)] if name.words else [Document(content.text)]
        )
        return all(
            self._centroids.is_like(self._centroids.compare(one), best, strictness) for one in documents
        )

    def _why_unlike(self, content: Content, best: int) -> str:
        if not content.text:
            return "its name and type tell too little"
        # A text that is close to two folders has no lead either.
        close = self._centroids.compare(Document(content.text)).cosines[best] > _CLOSE
        return "unsure" if close else "it is unlike anything in the library"

    def _is_named_like(self, name: Name, best: int) -> bool:
        """It takes two words that mark the folder's names, and a type that the folder has."""
        words, types = self._uses(name.words), self._uses(name.type)
        rates = words / [*self._names.current().state.sizes().values()]
        telling = rates[:, best] >= _TELLING_SHARE * rates.sum(axis=1)
        return bool(telling.sum() >= 2 and types[:, best].any())

    def _uses(self, words: str) -> Floats:
        """(words, labels): how many of each label's names have each of the words that any has."""
        model = self._names.current()
        rows = model.counts.rows(np.unique(word_keys(model.featurizer.tokenizer.scan([words]))))
        counts = np.zeros((len(rows.lengths), len(model.state.names)))
        counts[rows.owners(), rows.labels] = rows.values
        return counts[rows.lengths > 0][:, model.columns]

    def _is_turned_away(self, content: Content) -> bool:
        if not (self._automatic and content.text):
            return False
        return self._texts.classify(Document(content.text), Rule(threshold="auto")).label is None

    def _folder(self, subject: str, file_name: str, content: Content) -> tuple[str, str | None]:
        """The folder, or else the subject and why its date does not tell."""
        if (calendar := self._calendar(subject)) is None:
            return self._examples[subject][0].folder, None
        try:
            return calendar.folder_for(file_name, content.text), None
        except Unmovable as reason:
            return subject, str(reason)

    def _consulted(self, subject: str) -> list[ExampleFile]:
        examples = self._examples[subject]
        return examples[:: len(examples) // _TEXTS_CONSULTED + 1]

    def _issuer_of(self, subject: str) -> Issuer:
        """Only forms have one: most articles in "Trade" say "trade", but one that does not is no stray."""
        n = self._subjects.index(subject)
        are_forms = self._centroids.sizes[n] == 1 or self._centroids.typical[n] > _FORMS
        return Issuer(subject, [self._memory.text(e.digest) for e in self._consulted(subject) if are_forms])

    def _calendar_of(self, subject: str) -> Calendar | None:
        folders = [folder for folder in map(parsed, self._library.folders) if folder.subject == subject]
        if not any(folder.period for folder in folders):
            return None
        examples = self._consulted(subject)
        return Calendar(folders, [(parsed(e.folder), e.name, self._memory.text(e.digest)) for e in examples])


def _whole(name: Name, content: Content) -> Document:
    """A scan called "invoice" belongs with the files that say so inside."""
    return Document(f"{name.words}\n{content.text}")
