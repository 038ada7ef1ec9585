"""A network in a file: BIF, the graph alone as DOT, or a model file."""

import os
from collections.abc import Mapping
from pathlib import Path

from textnb import limits, store
from textnb.errors import ModelError
from textnb.paths import expanded
from textnb.sources.files import Source
from textnb.tables.bif import read_bif, write_bif
from textnb.tables.graph import Variable, write_dot


def load_network(path: str | os.PathLike[str]) -> dict[str, Variable]:
    source = Source.named(os.fspath(path))
    with source.open() as stream:
        if not stream.read(16).startswith(b"SQLite format"):
            return read_bif(source.text(None, limits.UNPACKED_SIZE)[0], source.name)
    snapshot = store.load(path, "network")
    return {
        name: Variable(states, parents, snapshot.arrays[name])
        for name, states, parents in snapshot.facts["variables"]
    }


def save_network(
    variables: Mapping[str, Variable], path: str | os.PathLike[str], replace: store.Replace = "model"
) -> None:
    if writer := {".bif": write_bif, ".dot": write_dot}.get(Path(path).suffix.lower()):
        _write(path, writer(variables))
    else:
        facts = {"variables": [(name, own.states, own.parents) for name, own in variables.items()]}
        tables = {name: own.table for name, own in variables.items()}
        store.save(path, store.Snapshot("network", facts, tables), replace)


def _write(path: str | os.PathLike[str], text: str) -> None:
    """Put the file in place whole, so that a full disk leaves the old one."""
    target = expanded(path).resolve()
    draft = target.with_name(f".textnb-{os.getpid()}")
    try:
        try:
            draft.write_text(text, encoding="utf-8", newline="\n")
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ModelError(f"Cannot write {path}: {error.strerror}. Check the folder.") from error
