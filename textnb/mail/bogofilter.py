"""A mail model in bogofilter's terms: three verdicts, a spamicity and the X-Bogosity header."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

from textnb import __version__
from textnb.bayes.cutoffs import MailRule, Verdict, spamicity
from textnb.core.document import Document, batched
from textnb.core.progress import Notice, Progress
from textnb.errors import CorpusError
from textnb.mail.stamping import splice
from textnb.mail.teaching import teach, unteach
from textnb.mailbox.files import read_message_file, split_messages
from textnb.mailbox.locations import mail_parts
from textnb.model.shared import SharedModel

_NAME = "X-Bogosity"
_EVIDENCE_SHOWN = 20


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    score: float
    past_a_limit: bool

    @property
    def _value(self) -> str:
        # The recipes in bogofilter's manual match as far as "tests=bogofilter".
        return f"{self.verdict.title()}, tests=bogofilter, spamicity={self.score:f}, version={__version__}"

    @property
    def header(self) -> str:
        return f"{_NAME}: {self._value}"

    def stamp(self, raw: bytes) -> bytes:
        return splice(raw, {_NAME: self._value}, last=True)


def _is_past_a_limit(document: Document) -> bool:
    """Whether a message is too large or too tangled to be vouched for, or to be registered."""
    return any(cause in ("size", "nesting", "parts") for cause, _ in document.unread)


class Bogofilter:
    def __init__(
        self,
        model: Path,
        spam_cutoff: float | None,
        ham_cutoff: float | None,
        progress: Progress,
        *,
        create: bool,
    ) -> None:
        self._progress = progress
        self._never_unsure = ham_cutoff == 0
        self._rule = MailRule(spam_cutoff=spam_cutoff, ham_cutoff=ham_cutoff)
        if create:
            with suppress(FileExistsError):
                model.parent.mkdir(0o700)
        self._model = SharedModel.open(model, ("mail",), {"mail": True} if create else None)

    def close(self) -> None:
        self._model.close()

    def read(self, path: str, stdin: Callable[[], bytes], *, mbox: bool) -> Iterator[Document]:
        """The messages in a file, a mail folder or, for "", stdin. Each has its path for an id."""
        for item in self._items(path, stdin, mbox):
            if isinstance(item, Notice):
                self._progress.tell(item)
            # Claws waits for a line about each path, so one that cannot be read is judged as if empty.
            yield Document("", id=path) if isinstance(item, Notice) else item

    def _items(self, path: str, stdin: Callable[[], bytes], mbox: bool) -> Iterator[Document | Notice]:
        try:
            folder = bool(path) and Path(path).is_dir()
            if not (mbox or folder):
                yield self._model.current().featurizer.read_mail(
                    read_message_file(Path(path)) if path else stdin(), path
                )
                return
            # With "./" in front, no path is taken for a URL or for stdin.
            parts = mail_parts(os.path.join(os.curdir, path) if path else "-", None, force=True)  # noqa: PTH118
            if parts is None:
                cause = "not a Maildir or an MH folder. Name its files" if folder else "no such file"
                yield Notice("failure", f"{path}: {cause}.")
            from textnb.bulk.reading import read_item

            read = partial(read_item, self._model.current().featurizer)
            for item in map(read, chain.from_iterable(parts or ())):
                yield item if folder or isinstance(item, Notice) else replace(item, id=path)
        except CorpusError as error:
            yield Notice("failure", str(error) if mbox or folder else f"{path or 'Standard input'}: {error}")
        except OSError as error:
            yield Notice(
                "failure", f"{error.filename or 'Input or output failed'}: {error.strerror or error}."
            )

    def judge(self, documents: Sequence[Document], *, update: bool) -> Iterator[Judgement]:
        """With `update`, each verdict other than unsure is learned once all have been scored."""
        for warning in (warning for document in documents for warning in document.warnings):
            self._progress.tell(Notice("warning", warning))
        predictions = self._model.classify_all(documents, self._rule)
        for document, prediction in zip(documents, predictions, strict=True):
            verdict, past_a_limit = self._rule.verdict(prediction), _is_past_a_limit(document)
            if update and prediction.label is not None and not past_a_limit:
                self._model.learn([document], prediction.label)
            if verdict == "ham" and past_a_limit:
                verdict = "unsure"
            if verdict == "unsure" and self._never_unsure:
                verdict = "ham"
            yield Judgement(verdict, spamicity(prediction), past_a_limit)

    def stamp(self, raw: bytes, *, mbox: bool, update: bool) -> tuple[bytes, list[Judgement]]:
        """The bytes with a header in each of their messages, and what the headers say."""
        messages = (mbox and split_messages(raw)) or [raw]
        judgements = [
            judgement
            for message in messages
            for judgement in self.judge([self._model.current().featurizer.read_mail(message)], update=update)
        ]
        before = raw[: len(raw) - sum(map(len, messages))]
        return before + b"".join(map(Judgement.stamp, judgements, messages)), judgements

    def evidence(self, document: Document) -> list[tuple[str, float]]:
        """The strongest words. Above zero is for the most probable label."""
        return self._model.explain(document).explanation.evidence[:_EVIDENCE_SHOWN]

    def register(self, documents: Iterable[Document], *, spam: bool, forget: bool) -> int:
        """Learn messages as spam or as good mail, or forget those so learned. It returns their number."""
        count = 0
        for batch in batched(filter(self._can_register, documents)):
            count += len(batch)
            if forget:
                unteach(self._model, batch, spam=spam)
            else:
                teach(self._model, batch, spam=spam)
        return count

    def _can_register(self, document: Document) -> bool:
        refused = _is_past_a_limit(document)
        for warning in document.warnings:
            self._progress.tell(
                Notice("failure", f"{warning} It is not registered.")
                if refused
                else Notice("warning", warning)
            )
        return not refused and bool(document.text or document.fields)
