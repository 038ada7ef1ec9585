"""The model file: checksummed arrays and a journal in one SQLite database. See docs/model-file.md."""

from textnb.store.file import ModelFile, Replace, Transaction, check_replaceable, load, save
from textnb.store.schema import Position, Snapshot

__all__ = ["ModelFile", "Position", "Replace", "Snapshot", "Transaction", "check_replaceable", "load", "save"]
