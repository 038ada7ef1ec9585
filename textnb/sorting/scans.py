"""Which of a library's scans and pictures to read. OCR takes seconds for each."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from textnb.core.progress import Notice, Progress
from textnb.errors import plural
from textnb.sorting.contents import SCAN_KINDS, ContentReader
from textnb.sorting.library import ExampleFile, Library
from textnb.sorting.memory import LibraryMemory
from textnb.sources.documents.scans import has_ocr

_SCANS_A_RUN = 40
# A subject with this many texts needs no more.
_ENOUGH_TEXTS = 10
# After this many of a kind with no words, a subject's others are taken for photos too.
_ENOUGH_BLANKS = 2


def read_scans(
    examples: Sequence[ExampleFile],
    library: Library,
    memory: LibraryMemory,
    reader: ContentReader,
    progress: Progress,
) -> None:
    """Those of the subjects with the fewest texts come first. The next run goes on where this one stops."""
    blanks = memory.blanks() if has_ocr() else {}
    if not blanks:
        return
    texts = Counter(example.subject for example in examples if example.digest not in blanks)
    wordless: Counter[tuple[str, str]] = Counter()
    unread: dict[ExampleFile, str] = {}
    for example in examples:
        content = blanks.get(example.digest)
        if content and content.scanned:
            wordless[example.subject, content.kind] += 1
        elif content and content.kind in SCAN_KINDS and library.is_on_disk(example.path):
            unread[example] = content.kind

    def wanted() -> list[ExampleFile]:
        return [
            example
            for example, kind in unread.items()
            if texts[example.subject] < _ENOUGH_TEXTS and wordless[example.subject, kind] < _ENOUGH_BLANKS
        ]

    if not (most := min(len(wanted()), _SCANS_A_RUN)):
        return
    progress.tell(
        Notice("note", f"Reading up to {plural(most, 'scan')} of the library, in a few seconds each.")
    )
    with progress.stage("Reading scans", most, slow=True):
        for _ in range(most):
            if not (candidates := wanted()):
                break
            example = min(candidates, key=lambda one: texts[one.subject])
            kind = unread.pop(example)
            has_text = _read(library.root / example.path, example.digest, memory, reader)
            texts[example.subject] += has_text
            wordless[example.subject, kind] += not has_text
            progress.advance(1)


def _read(path: Path, digest: bytes, memory: LibraryMemory, reader: ContentReader) -> bool:
    try:
        content = reader.content(path, ocr=True)
    except OSError:
        return False
    memory.note_content(digest, content)
    if content.text:
        # The model has counted it as having none.
        memory.note_fact("model", "")
    return bool(content.text)
