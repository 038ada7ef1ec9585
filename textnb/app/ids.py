"""Finding a document again by its id, such as "reviews.csv:17" or "inbox.mbox#3"."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, groupby
from string import digits

from textnb.app.inputs import Corpus, Inputs
from textnb.document import Document
from textnb.errors import CorpusError
from textnb.model.model import Model
from textnb.paths import expanded
from textnb.progress import Notice, Progress
from textnb.sources.parts import Item


def documents_named(inputs: Inputs, model: Model, progress: Progress) -> Iterator[Document]:
    """The documents of the inputs, whose paths may also be the ids of rows, lines or messages."""
    for are_ids, paths in groupby(inputs.paths, _is_id):
        if not are_ids:
            yield from inputs._replace(paths=(*paths,), texts=()).documents(model, progress)
            continue
        for found in model.items(_find(path, inputs, model) for path in paths):
            if isinstance(found, Notice):
                progress.tell(found)
            else:
                yield found
    yield from inputs._replace(paths=()).documents(model, progress)


def _is_id(path: str) -> bool:
    return bool(re.fullmatch(r".+[:#]\d+", path)) and not os.path.lexists(expanded(path))


def _find(id: str, inputs: Inputs, model: Model) -> Item:
    file = id.rstrip(digits)[:-1]
    # A starter set can only be a corpus, and the lines of a plain file have ids only under a label.
    ways: list[Inputs | Corpus] = [
        inputs._replace(paths=(file,), texts=()),
        *(Corpus([s], inputs.reading) for s in (file, f"any={file}")),
    ]
    failures = []
    for way in ways:
        with suppress(CorpusError):
            for item in chain(*way.parts(model)):
                if not isinstance(item, Notice):
                    if item.id == id:
                        return item
                elif item.kind == "failure" and item.message.startswith((f"{file}: ", f"{id}: ")):
                    failures.append(item)
    missing = Notice(
        "failure", f"{id}: no document starts there. Give an id as classify or a report shows it."
    )
    return missing if file.startswith("starter:") or not failures else failures[0]
