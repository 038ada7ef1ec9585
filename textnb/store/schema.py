"""What is in a model file, and how each part is checked. Every function runs inside a transaction."""

import io
import json
import os
import sqlite3
import zlib
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from textnb.core.arrays import Arrays
from textnb.errors import ModelError

APPLICATION_ID = int.from_bytes(b"txnb")
# The newest format. A model keeps the one that it was made in.
FORMAT = 2
# Well under SQLite's limit of 1 GB a blob, and small enough that reading one costs little memory.
_CHUNK = 1 << 22
# Read whole, a chunk would be copied twice more, into fresh memory.
_PIECE = 1 << 16
_TABLES = {
    "head": "generation INTEGER, records INTEGER, journal_bytes INTEGER, chain INTEGER, checksum INTEGER",
    "manifest": "json BLOB, checksum INTEGER",
    "chunks": "number INTEGER PRIMARY KEY, data BLOB",
    "journal": "number INTEGER PRIMARY KEY, record BLOB, checksum INTEGER",
}


class DamageError(Exception):
    """The file does not hold what was written. ModelFile reports it as a ModelError."""


@dataclass(frozen=True)
class Snapshot:
    """A whole model as plain data."""

    # "text", "mail", "table" or "network".
    kind: str
    # Anything that JSON can hold.
    metadata: Mapping[str, Any]
    # Arrays of numbers or booleans, of any shape.
    arrays: Arrays = field(default_factory=dict)
    # Whether it holds lessons that training again would lose.
    learned: bool = False
    # The oldest format that can hold it.
    format: int = 1

    def to_bytes(self) -> bytes:
        """For a pickle, which then names none of our classes."""
        manifest = json.dumps([self.kind, self.metadata, [*self.arrays], self.learned, self.format]).encode()
        data = io.BytesIO()
        np.savez(data, np.frombuffer(manifest, np.uint8), *self.arrays.values())
        return data.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Snapshot":
        with np.load(io.BytesIO(data)) as archive:
            manifest, *arrays = archive.values()
        kind, metadata, names, learned, format = json.loads(manifest.tobytes())
        check_format(format, "The pickled model")
        return cls(kind, metadata, dict(zip(names, arrays, strict=True)), learned, format)


def check_format(format: int, name: str) -> None:
    if format > FORMAT:
        raise ModelError(
            f"{name} is in format {format}, and this textnb reads formats up to {FORMAT}. Upgrade textnb."
        )


def check_known(name: str, what: str, stored: Iterable[object], known: Container[object]) -> None:
    """Refuse a model with something in it that a later release added."""
    if unknown := [value for value in stored if value not in known]:
        raise ModelError(f"{name} has the {what} {unknown[0]!r}, which this textnb lacks. Upgrade textnb.")


class Position(NamedTuple):
    """Which snapshot a file holds, and how long its journal is."""

    generation: int
    records: int
    journal_bytes: int
    # The last record's checksum. Each covers the one before it, so this stands for the whole journal.
    chain: int

    @property
    def start(self) -> "Position":
        return Position(self.generation, 0, 0, 0)

    def after(self, record: bytes) -> "Position":
        chain = _checksum(record, *self)
        return Position(self.generation, self.records + 1, self.journal_bytes + len(record), chain)


def _checksum(data: bytes, *context: int) -> int:
    return zlib.crc32(data, zlib.crc32(" ".join(map(str, context)).encode()))


def _expect(condition: bool, part: str) -> None:
    if not condition:
        raise DamageError(f"its {part} does not match its checksum")


def read_position(db: sqlite3.Connection) -> Position:
    rows = db.execute("SELECT generation, records, journal_bytes, chain, checksum FROM head").fetchall()
    _expect(len(rows) == 1 and rows[0][4] == _checksum(b"", *rows[0][:4]), "head")
    return Position(*rows[0][:4])


def _write_position(db: sqlite3.Connection, position: Position) -> Position:
    db.execute("DELETE FROM head")
    db.execute("INSERT INTO head VALUES (?, ?, ?, ?, ?)", (*position, _checksum(b"", *position)))
    return position


def read_manifest(db: sqlite3.Connection) -> dict[str, Any]:
    rows = db.execute("SELECT json, checksum FROM manifest").fetchall()
    text, checksum = rows[0] if len(rows) == 1 else (b"", None)
    _expect(isinstance(text, bytes) and checksum == _checksum(text, read_position(db).generation), "manifest")
    manifest: dict[str, Any] = json.loads(text)
    return manifest


def read_snapshot(db: sqlite3.Connection) -> Snapshot:
    manifest = read_manifest(db)
    chunks = db.execute("SELECT number FROM chunks ORDER BY number")
    arrays = {}
    for entry in manifest["arrays"]:
        array = np.empty(entry["shape"], _plain(np.dtype(entry["dtype"])))
        flat = array.reshape(-1).view(np.uint8)
        for start in range(0, len(flat), _CHUNK):
            _expect((row := chunks.fetchone()) is not None, "data")
            _read_chunk(db, row[0], flat[start : start + _CHUNK].data)
        _expect(zlib.crc32(flat.data) == entry["checksum"], "data")
        arrays[entry["name"]] = array
    chunks.close()
    (format,) = db.execute("PRAGMA user_version").fetchone()
    return Snapshot(manifest["kind"], manifest["facts"], arrays, manifest["learned"], format)


def _read_chunk(db: sqlite3.Connection, number: int, target: memoryview) -> None:
    with db.blobopen("chunks", "data", number, readonly=True) as blob:
        _expect(len(blob) == len(target), "data")
        for start in range(0, len(target), _PIECE):
            target[start : start + _PIECE] = blob.read(_PIECE)


def _plain(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind not in "biuf":
        raise DamageError(f"it has an array of {dtype}, not of numbers")
    return dtype.newbyteorder("<")


def write_snapshot(db: sqlite3.Connection, snapshot: Snapshot) -> Position:
    """Replace all that the file holds."""
    for table, columns in _TABLES.items():
        db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
        db.execute(f"DELETE FROM {table}")
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {snapshot.format}")
    entries = []
    for name, array in snapshot.arrays.items():
        dtype = _plain(array.dtype)
        flat = np.ascontiguousarray(array, dtype).reshape(-1).view(np.uint8).data
        chunks = ((flat[start : start + _CHUNK],) for start in range(0, len(flat), _CHUNK))
        db.executemany("INSERT INTO chunks (data) VALUES (?)", chunks)
        entries.append({"name": name, "dtype": dtype.str, "shape": array.shape, "checksum": zlib.crc32(flat)})
    text = json.dumps(
        {"kind": snapshot.kind, "learned": snapshot.learned, "facts": snapshot.metadata, "arrays": entries}
    ).encode()
    generation = int.from_bytes(os.urandom(8)) >> 1
    db.execute("INSERT INTO manifest VALUES (?, ?)", (text, _checksum(text, generation)))
    return _write_position(db, Position(generation, 0, 0, 0))


def follows(db: sqlite3.Connection, earlier: Position) -> bool:
    """Whether the file has only had records added since. A copy put in its place may have had others."""
    last = db.execute("SELECT checksum FROM journal WHERE number = ?", (earlier.records - 1,)).fetchall()
    return read_position(db).generation == earlier.generation and (
        not earlier.records or last == [(earlier.chain,)]
    )


def read_records(db: sqlite3.Connection, since: Position, until: Position) -> list[bytes]:
    rows = db.execute(
        "SELECT record, checksum FROM journal WHERE number >= ? ORDER BY number", (since.records,)
    )
    records = []
    for record, checksum in rows.fetchall():
        _expect(isinstance(record, bytes) and checksum == (since := since.after(record)).chain, "journal")
        records.append(record)
    _expect(since == until, "journal")
    return records


def append_record(db: sqlite3.Connection, position: Position, record: bytes) -> Position:
    after = position.after(record)
    db.execute("INSERT INTO journal VALUES (?, ?, ?)", (position.records, record, after.chain))
    return _write_position(db, after)
