"""The model file: checksummed arrays and a journal in one SQLite database. See docs/how-it-works.md."""

from textnb.store.file import (
    ModelFile,
    Replace,
    Transaction,
    check_replaceable,
    exists,
    load,
    replacing,
    save,
    stored_kind,
)
from textnb.store.schema import FORMAT, Position, Snapshot, check_known

__all__ = [
    "FORMAT",
    "ModelFile",
    "Position",
    "Replace",
    "Snapshot",
    "Transaction",
    "check_known",
    "check_replaceable",
    "exists",
    "load",
    "replacing",
    "save",
    "stored_kind",
]
