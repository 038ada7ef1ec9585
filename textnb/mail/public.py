"""The mail classifier that programs use."""

import os
from collections.abc import Callable
from typing import Literal, Self

from textnb.api.base import ModelOwner
from textnb.bayes.cutoffs import MailRule
from textnb.bayes.decision import Prediction
from textnb.core.document import Document, Label
from textnb.errors import ArgumentTypeError
from textnb.mail.stamping import stamp
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel


class MailFilter(ModelOwner):
    """A classifier of mail. Each `raw` is the bytes of one message. Threads can share one.

    >>> mail = MailFilter()
    >>> mail.learn(b"Subject: cheap pills\\n\\nBuy cheap pills now", "spam")
    'new'
    >>> mail.learn(b"Subject: lunch\\n\\nShall we meet at noon?", "ham")
    'new'
    >>> mail.classify(b"Subject: lunch\\n\\nShall we meet at one?").best
    'ham'
    """

    def __init__(self) -> None:
        self._model = SharedModel(Model.empty(Settings(mail=True)))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """A copy in memory."""
        return cls._around(SharedModel.load(path, ("mail",)))

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """The model in a file, which is created if missing, for its owner alone to read.

        Each change is on disk when its call returns, and each call sees what other processes have learned.
        """
        return cls._around(SharedModel.open(path, ("mail",), {"mail": True}))

    def learn(self, raw: bytes, label: Label) -> Literal["new", "known", "moved"]:
        """Give this message this label: add it, or move it from the label that it had."""
        return self._model.learn([self._read(raw)], label)[0]

    def forget(self, raw: bytes) -> bool:
        """Subtract every copy of a message. False if there was none."""
        return self._model.forget([self._read(raw)])[0]

    def classify(
        self,
        raw: bytes,
        *,
        spam_cutoff: float | None = None,
        ham_cutoff: float | None = None,
        warn: Callable[[str], None] | None = None,
    ) -> Prediction:
        """Decide on a label, or be unsure. A message past a limit is judged on what can be read of it.

        spam_cutoff: the least P(spam) for the label of spam, which is one named spam, junk or the like.
        ham_cutoff: the greatest P(spam) for any other label.
        warn: is called with a sentence for each limit that the message has passed.
        """
        rule, document = MailRule(spam_cutoff=spam_cutoff, ham_cutoff=ham_cutoff), self._read(raw)
        if warn:
            for warning in document.warnings:
                warn(warning)
        return self._model.classify(document, rule)

    def stamp(
        self,
        raw: bytes,
        *,
        spam_cutoff: float | None = None,
        ham_cutoff: float | None = None,
        warn: Callable[[str], None] | None = None,
    ) -> bytes:
        """The message with the verdict in one X-Textnb header, and every other byte as it was."""
        prediction = self.classify(raw, spam_cutoff=spam_cutoff, ham_cutoff=ham_cutoff, warn=warn)
        return stamp(bytes(raw), prediction)

    def _read(self, raw: object) -> Document:
        if isinstance(raw, bytes | bytearray | memoryview):
            return self._model.current().featurizer.read_mail(bytes(raw))
        raise ArgumentTypeError(
            f"A message must be bytes, not {type(raw).__name__}. "
            'Read its file in "rb" mode, or call as_bytes() on an email.message.'
        )
