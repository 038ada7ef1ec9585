"""A gate's requests and replies in JSON, for bots in other languages."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any, BinaryIO

from textnb.api.pipe import op_of, replies, text_of
from textnb.core.document import Record
from textnb.errors import ArgumentError
from textnb.gate.gate import Gate

_KEYS = ("op", "text", "id", "fields", "label", "member", "group")


def gate_replies(folder: str, requests: BinaryIO) -> Iterator[Record]:
    with Gate.open(folder) as gate:
        yield from replies(requests, partial(_answer, gate))


def _answer(gate: Gate, request: dict[str, Any]) -> Record:
    op = op_of(request, ("check", "report", "status"), _KEYS)
    member, group = request.get("member"), request.get("group")
    if op == "status":
        return asdict(gate.status(group))
    document = text_of(request)
    if "text" in (fields := dict(document.fields)):
        raise ArgumentError('No field may be called "text". Rename it.')
    text = {"text": document.text, **fields}
    if op == "check":
        return asdict(gate.check(text, member, group))
    return {"outcome": gate.report(text, request.get("label", ""), member, group)}
