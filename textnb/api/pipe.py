"""Requests and replies in JSON, for programs in other languages."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any, BinaryIO

from textnb import store
from textnb.api.arguments import fields_of
from textnb.bayes.decision import Loss
from textnb.bulk.decisions import record_of, rule_for
from textnb.bulk.reading import written_labels
from textnb.core import limits
from textnb.core.document import Document, Label, Record
from textnb.core.labels import TypedSpellings, plain_label, plain_labels, typed_as
from textnb.core.progress import Notice, Progress
from textnb.errors import ArgumentError, TextnbError, listed
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel

_KEYS = ("op", "text", "id", "fields", "label", "threshold", "min_known", "loss")
# JSON may spell a character in six bytes.
_LONGEST_LINE = 6 * limits.DOCUMENT_SIZE


def model_replies(path: str, requests: BinaryIO, top: int, progress: Progress) -> Iterator[Record]:
    with closing(_Session(path, top, progress)) as session:
        yield from replies(requests, session.answer)


def replies(requests: BinaryIO, answer: Callable[[dict[str, Any]], Record]) -> Iterator[Record]:
    """A reply for each line, as soon as it has come. A bad line gets an error, and the others go on."""
    while line := requests.readline(_LONGEST_LINE):
        request = {}
        try:
            request = _parsed(line, requests)
            reply = answer(request)
        except TextnbError as error:
            reply = {"error": str(error)}
        yield {"id": None} | dict(reply) | {"id": request.get("id")}


def op_of(request: dict[str, Any], ops: tuple[str, ...], keys: tuple[str, ...]) -> str:
    """One of `ops`, from a request that has no other keys than these."""
    if unknown := [key for key in request if key not in keys]:
        raise ArgumentError(f"A request has no key {unknown[0]!r:.40}. It may have {listed(keys)}.")
    if (op := request.get("op")) not in ops:
        raise ArgumentError(f"op must be one of {listed(ops)}, not {op!r:.40}.")
    return str(op)


def text_of(request: dict[str, Any]) -> Document:
    """A request's text, with its fields."""
    text, fields = request.get("text"), request.get("fields")
    if not isinstance(text, str):
        raise ArgumentError(f"text must be a string, not {text!r:.40}.")
    if not isinstance(fields, dict | None):
        raise ArgumentError(f'fields must be an object, such as {{"member": "new"}}, not {fields!r:.40}.')
    return Document(text, fields_of(fields or {}))


def _parsed(line: bytes, rest: BinaryIO) -> dict[str, Any]:
    if len(line) == _LONGEST_LINE and not line.endswith(b"\n"):
        while (more := rest.readline(limits.MEGABYTE)) and not more.endswith(b"\n"):
            pass
        raise ArgumentError(f"The line is over {_LONGEST_LINE // limits.MEGABYTE} MB. Send less text.")
    try:
        request = json.loads(line.decode("utf-8-sig"))
        # The id has to go back as it came, and JSON has no nan or inf.
        json.dumps(request, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise ArgumentError(
            f"The line is not JSON in UTF-8 ({error}). Send one object on each line."
        ) from None
    if not isinstance(request, dict):
        raise ArgumentError('A request must be an object, such as {"op": ..., "text": "hello"}.')
    return request


class _Session:
    """The model in a file. One that is missing is taken for empty, and is created by the first lesson."""

    def __init__(self, path: str, top: int, progress: Progress) -> None:
        self._path, self._top, self._progress = path, top, progress
        self._opened: SharedModel | None = None
        if not self._existing():
            progress.tell(Notice("note", f"There is no model at {path} yet. The first lesson starts one."))

    def _existing(self) -> SharedModel | None:
        if not self._opened and store.exists(self._path):
            self._opened = SharedModel.open(self._path)
        return self._opened

    def _start(self, label: object) -> None:
        """Create the model, unless the label is bad. A list of labels makes it a multi-label one."""
        new = {"multi_label": True} if isinstance(label, list) else {}
        (plain_labels if new else plain_label)(label)
        self._opened = SharedModel.open(self._path, new=new)

    def close(self) -> None:
        if self._opened:
            self._opened.close()

    def answer(self, request: dict[str, Any]) -> Record:
        op = op_of(request, ("classify", "explain", "learn", "forget"), _KEYS)
        document, label = text_of(request), request.get("label")
        # Python would take true for 1, and then be unsure of every text.
        if flags := [key for key in ("threshold", "min_known") if isinstance(request.get(key), bool)]:
            auto = ' or "auto"' * (flags[0] == "threshold")
            raise ArgumentError(f"{flags[0]} must be a number from 0 to 1{auto}, not true or false.")
        if op == "learn" and not self._existing():
            self._start(label)
        shared = self._existing() or SharedModel(Model.empty(Settings()))
        model = shared.current()
        if model.mail:
            mail = model.featurizer.read_mail(document.text.encode(errors="replace"))
            document = replace(mail, fields=mail.fields + document.fields)
        if op == "classify":
            loss = _loss(request.get("loss"), model.labels)
            rule = rule_for(model.mail, request.get("threshold"), request.get("min_known"), loss)
            return record_of("", shared.classify(document, rule), self._top)
        if op == "explain":
            return vars(shared.explain(document, label if model.multi_label else None).explanation)
        if op == "forget":
            return {"outcome": "forgotten" if shared.forget([document])[0] else "never-learned"}
        return {"outcome": shared.learn([document], _labels(label, model))[0]}


def _labels(label: object, model: Model) -> object:
    if isinstance(label, str):
        given = written_labels(model, label)
    elif model.multi_label:
        given = plain_labels(label if isinstance(label, list) else [label])
    else:
        given = plain_label(label)
    return TypedSpellings(model.labels).of_document(given)


def _loss(rows: object, labels: list[Label]) -> Loss | None:
    if rows is None:
        return None
    if not (isinstance(rows, list) and all(isinstance(row, list) and len(row) == 3 for row in rows)):
        raise ArgumentError('loss must be a list of [true, decided, cost], such as [["ham", "spam", 20]].')
    return {
        (typed_as(labels, plain_label(true)), typed_as(labels, plain_label(decided))): cost
        for true, decided, cost in rows
    }
