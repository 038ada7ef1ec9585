"""A mail model in bogofilter's terms: three verdicts, a spamicity and the X-Bogosity header."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from textnb import __version__
from textnb.document import Document
from textnb.errors import CorpusError
from textnb.mail.stamping import splice
from textnb.mail.verdicts import MailRule, Verdict, spamicity, teach, unteach
from textnb.mailbox.files import read_message_file
from textnb.mailbox.locations import mail_parts
from textnb.model.shared import SharedModel
from textnb.progress import Notice

_NAME = "X-Bogosity"
_EVIDENCE_SHOWN = 20


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    score: float

    @property
    def _value(self) -> str:
        # The recipes in bogofilter's manual match as far as "tests=bogofilter".
        return f"{self.verdict.title()}, tests=bogofilter, spamicity={self.score:f}, version={__version__}"

    @property
    def header(self) -> str:
        return f"{_NAME}: {self._value}"

    def stamp(self, raw: bytes) -> bytes:
        return splice(raw, {_NAME: self._value}, last=True)


def is_past_a_limit(document: Document) -> bool:
    """Whether a message is too large or too tangled to be vouched for, or to be registered."""
    return any(cause in ("size", "nesting", "parts") for cause, _ in document.unread)


class Bogofilter:
    def __init__(
        self, model: Path, spam_cutoff: float | None, ham_cutoff: float | None, *, create: bool
    ) -> None:
        self._never_unsure = ham_cutoff == 0
        self._rule = MailRule(spam_cutoff=spam_cutoff, ham_cutoff=ham_cutoff)
        if create:
            with suppress(FileExistsError):
                model.parent.mkdir(0o700)
        self._model = SharedModel.open(model, ("mail",), {"mail": True} if create else None)

    def close(self) -> None:
        self._model.close()

    def parse(self, raw: bytes) -> Document:
        return self._model.current().read(raw)

    def read(self, path: str, mbox: bool, stdin: Callable[[], bytes]) -> Iterator[Document | str]:
        """The messages in a file, a mail folder or, for "", stdin. An unreadable one gives the cause."""
        folder = bool(path) and Path(path).is_dir()
        try:
            if not (mbox or folder):
                yield self._model.current().read(read_message_file(Path(path)) if path else stdin(), path)
                return
            # With "./" in front, no path is taken for a URL or for stdin.
            parts = mail_parts(os.path.join(os.curdir, path) if path else "-", None, force=True)  # noqa: PTH118
            if parts is None:
                cause = "not a Maildir or an MH folder. Name its files" if folder else "no such file"
                yield f"{path}: {cause}."
            for item in self._model.current().items(chain.from_iterable(parts or ())):
                yield item.message if isinstance(item, Notice) else item if folder else replace(item, id=path)
        except CorpusError as error:
            yield str(error) if mbox or folder else f"{path or 'Standard input'}: {error}"

    def judge(self, documents: Sequence[Document], *, update: bool) -> Iterator[Judgement]:
        """With `update`, each verdict other than unsure is learned once all have been scored."""
        predictions = self._model.classify_all(documents, self._rule)
        for document, prediction in zip(documents, predictions, strict=True):
            if update and prediction.label is not None and not is_past_a_limit(document):
                self._model.learn([document], prediction.label)
            verdict = self._rule.verdict(prediction)
            if verdict == "ham" and is_past_a_limit(document):
                verdict = "unsure"
            yield Judgement(
                "ham" if self._never_unsure and verdict == "unsure" else verdict, spamicity(prediction)
            )

    def evidence(self, document: Document) -> list[tuple[str, float]]:
        """The strongest words. Above zero is for the most probable label."""
        return self._model.explain(document).explanation.evidence[:_EVIDENCE_SHOWN]

    def learn(self, documents: Sequence[Document], *, spam: bool) -> None:
        teach(self._model, documents, spam=spam)

    def forget(self, documents: Sequence[Document], *, spam: bool) -> None:
        unteach(self._model, documents, spam=spam)
