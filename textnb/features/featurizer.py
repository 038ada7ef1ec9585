"""A model's way of reading: from what sources yield to documents, and from documents to feature keys."""

import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from textnb.bayes.batch import Batch
from textnb.core import limits
from textnb.core.arrays import KEY_BITS, NO_ENTRIES, Ints, Keys, is_first, mix
from textnb.core.document import Document, RawDocument, batched
from textnb.core.patterns import regex
from textnb.errors import CorpusError
from textnb.features.disguise import DISGUISE
from textnb.features.encoder import Encoder
from textnb.features.figures import FIGURES, figure_in
from textnb.features.keys import FeatureGroup, counts_singly, keys_of_words, salt
from textnb.features.mending import ANY_SIGN
from textnb.features.short import values_of, word_of
from textnb.features.versions import HIDDEN, LATEST, FeatureVersion
from textnb.features.words import Tokenizer, Words

# A longer text is scanned in pieces, cut at white space if it has any. No pair spans a cut.
_PIECE = 1_000_000
_PIECES = regex(rf".{{1,{_PIECE}}}(?:\s|\Z)|.{{{_PIECE}}}", re.DOTALL)
# The other fields of a mail are written by programs, and some would pass for spaced letters.
_WRITTEN = ("", "subject", "from")
# Up to this many characters, plain Python is quicker than arrays. A field costs as much as so many more.
_SHORT, _A_FIELD = 400, 20
# A batch is sorted once, at the end. Past this many groups of pieces, each sheds its repeats to save memory.
_UNSORTED_GROUPS = 12


class Piece(NamedTuple):
    """A stretch of a document's text, or of one of its fields."""

    text: str
    field: str
    document: int


@dataclass(frozen=True)
class Featurizer:
    """Turns documents into batches of feature keys."""

    tokenizer: Tokenizer
    # Words alone, with no pairs or characters.
    words_only: bool = False
    char_ngrams: bool = True
    # Count a feature each time it occurs in a document, not once.
    repeats: bool = False
    # Whether a mail's headers, links and layout are features. A text model sees its subject and body.
    mail: bool = False
    version: FeatureVersion = LATEST
    encoder: Encoder | None = None
    # Those of the models that were merged into its own, where they differ from `version`.
    merged_versions: tuple[FeatureVersion, ...] = ()

    @property
    def versions(self) -> tuple[FeatureVersion, ...]:
        return self.version, *self.merged_versions

    def read(self, markup: RawDocument) -> Document:
        """The text and fields of a mail or a page. A page past a limit is a CorpusError with no place."""
        if isinstance(markup.content, str):
            page = self.version.read_html(markup.content, None)
            document = Document(page.text, (HIDDEN,) * page.hides_words)
        else:
            from textnb.features.mail import parse_message

            document = parse_message(markup.content, self.version)
        text, fields = document.text, document.fields
        if not self.mail:
            text, fields = document.with_subject, (HIDDEN,) * (HIDDEN in fields)
        unread = tuple((cause, f"{markup.id}: {why}" if markup.id else why) for cause, why in document.unread)
        kept = markup if self.merged_versions else None
        return Document(text, fields, markup.id, markup.label, markup.path, unread, kept)

    def read_mail(self, content: bytes, id: str = "") -> Document:
        return self.read(RawDocument(content, id))

    def words(self, document: Document) -> list[str]:
        """The words of the text, and then those of each named field as FIELD:WORD."""
        pieces = [*self.pieces([document])]
        # A mail's subject is also in the field with no name, and need not be shown twice.
        named = next((n for n, piece in enumerate(pieces) if piece.field), len(pieces))
        shown = pieces[:named] + [piece for piece in pieces[named:] if piece.field]
        return [
            f"{p.field}:{word}" if p.field else word for p in shown for word in self.tokenizer.words(p.text)
        ]

    def pieces(self, documents: Sequence[Document]) -> Iterator[Piece]:
        """The texts and fields with their disguise undone, and at the end the names of each one's."""
        undisguise, names = self.version.undisguise, []
        signs = self.version.signs([document.text for document in documents]) if undisguise else []
        reads_figures = self.version.reads_figures and not self.mail
        for number, document in enumerate(documents):
            disguises: list[str] = []
            for field, text in (("", document.text), *document.fields):
                if len(text) > limits.DOCUMENT_SIZE:
                    raise CorpusError(
                        f"{document.id or 'A text'} has {len(text):,} characters, "
                        f"and the limit is {limits.DOCUMENT_SIZE:,}. Split it."
                    )
                if field and reads_figures and (figure := figure_in(text)):
                    yield Piece(figure.word, field, number)
                    yield Piece(figure.kinds, field + FIGURES, number)
                    continue
                if undisguise and (field in _WRITTEN or not self.mail):
                    text, kinds = undisguise(text, signs[number] if text is document.text else ANY_SIGN)
                    disguises += kinds
                if len(text) <= _PIECE:
                    yield Piece(text, field, number)
                else:
                    yield from (Piece(match[0], field, number) for match in _PIECES.finditer(text))
            if disguises:
                names.append(Piece(" ".join(dict.fromkeys(disguises)), DISGUISE, number))
        # Among the others, they would give every group of plain texts the cost of fields.
        yield from names

    def batch(self, documents: Sequence[Document], found: list[Words] | None = None) -> Batch:
        """The documents' features. Their words are appended to `found`."""
        if found is None and len(documents) == 1 and _is_short(documents[0]):
            return self._short_batch(documents)
        groups = [NO_ENTRIES.keys]
        for pieces in batched(self.pieces(documents)):
            words, _, keys, owners = self.scan(pieces)
            keys |= np.array([piece.document for piece in pieces], dtype=np.uint64).take(owners)
            groups.append(keys if len(groups) < _UNSORTED_GROUPS else self._sorted(keys))
            if found is not None:
                found.append(words)
        return self.batch_of(groups[1] if len(groups) == 2 else np.concatenate(groups), len(documents))

    def _short_batch(self, documents: Sequence[Document]) -> Batch:
        values = []
        for text, field, _ in self.pieces(documents):
            words = [*map(word_of, self.tokenizer.spellings(text))]
            words_only = self.words_only or counts_singly(field)
            values += values_of(words, salt(field), words_only=words_only, char_ngrams=self.char_ngrams)
        keys = mix(np.frombuffer(array("Q", values), np.uint64))
        keys &= KEY_BITS
        return self.batch_of(keys, 1)

    def batch_of(self, entries: Keys, size: int) -> Batch:
        """From keys with their documents' numbers, which it sorts in place."""
        return Batch(self._sorted(entries), size)

    def vectors(self, documents: Sequence[Document]) -> Ints | None:
        """The encoder's vectors of the documents' plain texts, if there is an encoder."""
        if not self.encoder:
            return None
        return self.encoder.vectors([*map(self.plain_text, documents)])

    def plain_text(self, document: Document) -> str:
        return next(self.pieces([document])).text

    def encoded(self, documents: Sequence[Document], found: list[Words] | None = None) -> Batch:
        """Like `batch`, with the vectors too, which take far longer."""
        batch = self.batch(documents, found)
        batch.vectors = self.vectors(documents)
        return batch

    def scan(self, pieces: Sequence[Piece]) -> tuple[Words, list[FeatureGroup], Keys, Ints]:
        """The pieces' words, the features of each kind, and then each feature's key and piece."""
        words = self.tokenizer.scan([piece.text for piece in pieces])
        fields = [piece.field for piece in pieces]
        return words, *keys_of_words(words, fields, words_only=self.words_only, char_ngrams=self.char_ngrams)

    def _sorted(self, entries: Keys) -> Keys:
        entries.sort()
        return entries if self.repeats else entries.compress(is_first(entries))


def _is_short(document: Document) -> bool:
    size = len(document.text)
    for _, text in document.fields:
        size += len(text) + _A_FIELD
    return size <= _SHORT
