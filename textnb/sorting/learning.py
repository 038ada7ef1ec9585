"""Keeping the stored model's counts those of the library's examples."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import cast

from textnb.core import limits
from textnb.core.arrays import Ints
from textnb.core.document import Document, batched
from textnb.core.progress import Progress
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel
from textnb.model.training import train
from textnb.sorting.library import ExampleFile
from textnb.sorting.memory import LibraryMemory

# Training anew also tunes. A small library always gets that, and a large one once this share has changed.
_SMALL_LIBRARY, _CHANGED_SHARE = 500, 0.2
# Tuning takes much memory, so a large library is tuned on a sample: so many files × folders.
_TUNED_ON = 4000
# The rest is counted in shares, to save memory. Each copies the model, so their number is fixed.
_ROUNDS = 12
_ENCODED_AT_ONCE = 50


def label_of(subject: str) -> str:
    """The subject itself, unless that could not be a label."""
    spelled = os.fsencode(subject)
    label = spelled.decode(errors="ignore")
    if label.encode() == spelled and label.strip() and len(label) <= limits.LABEL_LENGTH:
        return label
    return f"{label[-100:]}~{hashlib.sha256(spelled).hexdigest()[:12]}"


def _documents(examples: Iterable[ExampleFile], memory: LibraryMemory) -> Iterator[Document]:
    for example in examples:
        yield Document(memory.text(example.digest), label=label_of(example.subject))


def encode_once(
    examples: Sequence[ExampleFile], memory: LibraryMemory, encoder: str | bool, progress: Progress
) -> None:
    """Have each example's vector in the encoder's cache: from the memory, or worked out and kept there."""
    featurizer = Settings(encoder=encoder).featurizer()
    if not featurizer.encoder:
        return
    featurizer.encoder.load(progress)
    if not featurizer.encoder.matches(json.loads(memory.fact("vectors") or "[0]")):
        memory.drop_vectors()
        memory.note_fact("vectors", json.dumps(featurizer.encoder.signature()))
    kept, new = memory.vectors(), []
    for digest in dict.fromkeys(example.digest for example in examples):
        if digest in kept:
            featurizer.encoder.recall(featurizer.plain_text(Document(memory.text(digest))), kept[digest])
        elif memory.text(digest):
            new.append(digest)
    with progress.stage("Encoding", len(new), slow=len(new) > _ENCODED_AT_ONCE):
        for start in range(0, len(new), _ENCODED_AT_ONCE):
            digests = new[start : start + _ENCODED_AT_ONCE]
            vectors = cast(Ints, featurizer.vectors([Document(memory.text(digest)) for digest in digests]))
            for digest, vector in zip(digests, vectors, strict=True):
                memory.note_vector(digest, vector.astype("<i2").tobytes())
            # An interrupted first run keeps what it has done.
            memory.commit()
            progress.advance(len(digests))


def trained(
    path: Path, examples: Sequence[ExampleFile], memory: LibraryMemory, encoder: str | bool, *, dry_run: bool
) -> SharedModel:
    """A new model, from the text in the memory: no file is read."""
    folders = len({example.subject for example in examples})
    step = 1 if len(examples) <= _SMALL_LIBRARY else len(examples) * max(folders, 10) // _TUNED_ON + 1
    # What counts as unlike the library was measured without character n-grams.
    model = SharedModel(
        train(_documents(examples[::step], memory), Settings(char_ngrams=False, encoder=encoder))
    )
    rest = [example for n, example in enumerate(examples) if n % step]
    for start in range(min(_ROUNDS, len(rest))):
        model.partial_fit(_documents(rest[start::_ROUNDS], memory))
    memory.note_fact("changes", "0")
    if not dry_run:
        # The old file may be damaged, and the new one holds the words of private files.
        path.unlink(missing_ok=True)
        path.touch(0o600)
        model.save(path)
    return model


def adjusted(
    path: Path,
    before: Sequence[ExampleFile],
    now: Sequence[ExampleFile],
    memory: LibraryMemory,
    *,
    dry_run: bool,
) -> SharedModel | None:
    """The stored model of `before`, changed to that of `now`. None if training is due."""
    old, new = _counted(before), _counted(now)
    changed = (old - new).total() + (new - old).total()
    changes = int(memory.fact("changes") or 0) + changed
    if changed and (len(now) <= _SMALL_LIBRARY or changes > _CHANGED_SHARE * len(now)):
        return None
    memory.note_fact("changes", str(changes))
    with closing((SharedModel.load if dry_run else SharedModel.open)(path)) as model:
        return SharedModel(model.current()) if recount(model, before, now, memory) else None


def recount(
    model: SharedModel, before: Sequence[ExampleFile], now: Sequence[ExampleFile], memory: LibraryMemory
) -> bool:
    """Change a model of `before` to one of `now`, and say whether that came out exactly."""
    old, new = _counted(before), _counted(now)
    added = new - old
    forgotten = {document.text for document in _documents(old - new, memory)}
    for group in batched(map(Document, forgotten)):
        model.forget(group)
    if forgotten:
        # That took every copy of those texts, as all pictures have the same.
        kept = [*(old & new).elements()]
        twins = zip(kept, _documents(kept, memory), strict=True)
        added.update(example for example, document in twins if document.text in forgotten)
    if added:
        model.partial_fit(_documents(added.elements(), memory))
    # Texts can also be twins in their features alone.
    return model.current().state.sizes() == Counter(label_of(example.subject) for example in now)


def _counted(examples: Iterable[ExampleFile]) -> Counter[ExampleFile]:
    """The model knows nothing of names."""
    return Counter(example._replace(name="") for example in examples)
