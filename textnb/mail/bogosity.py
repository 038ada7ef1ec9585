"""A mail model in bogofilter's terms: three verdicts, a spamicity and the X-Bogosity header."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from textnb import __version__
from textnb.classifier.engine import Engine
from textnb.classifier.explanation import explain
from textnb.document import Document
from textnb.mail.stamping import splice
from textnb.mail.teaching import classify_all, teach, unteach
from textnb.mail.verdicts import MailRule, Verdict, spamicity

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


class Bogofilter:
    def __init__(
        self, model: Path, spam_cutoff: float | None, ham_cutoff: float | None, *, create: bool
    ) -> None:
        self._never_unsure = ham_cutoff == 0
        self._rule = MailRule(spam_cutoff=spam_cutoff, ham_cutoff=ham_cutoff)
        if create:
            with suppress(FileExistsError):
                model.parent.mkdir(0o700)
        self._engine = (
            Engine.open_or_create(model, {"mail": True}) if create else Engine.open(model, ("mail",))
        )

    def close(self) -> None:
        self._engine.close()

    def judge(self, documents: Sequence[Document], *, update: bool) -> Iterator[Judgement]:
        """With `update`, each verdict other than unsure is learned once all have been scored."""
        predictions = classify_all(self._engine, documents, self._rule)
        for document, prediction in zip(documents, predictions, strict=True):
            if update and prediction.label is not None:
                self._engine.learn([document], prediction.label)
            verdict = self._rule.verdict(prediction)
            yield Judgement(
                "ham" if self._never_unsure and verdict == "unsure" else verdict, spamicity(prediction)
            )

    def evidence(self, document: Document) -> list[tuple[str, float]]:
        """The strongest words. Above zero is for the most probable label."""
        with self._engine.model() as model:
            return explain(model, document).explanation.evidence[:_EVIDENCE_SHOWN]

    def learn(self, documents: Sequence[Document], *, spam: bool) -> None:
        teach(self._engine, documents, spam=spam)

    def forget(self, documents: Sequence[Document], *, spam: bool) -> None:
        unteach(self._engine, documents, spam=spam)
