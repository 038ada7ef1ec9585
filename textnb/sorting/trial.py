"""How the sorter does on the library's own files, each judged without itself."""

from collections import Counter
from collections.abc import Sequence

from textnb.errors import plural
from textnb.model.model import Model
from textnb.model.shared import SharedModel
from textnb.sorting import SortingThreshold
from textnb.sorting.learning import recount
from textnb.sorting.library import ExampleFile, Library
from textnb.sorting.memory import LibraryMemory
from textnb.sorting.verdicts import Judge

_FOLDS, _MOST_TRIED = 5, 300


def trial(
    model: Model,
    examples: Sequence[ExampleFile],
    library: Library,
    memory: LibraryMemory,
    threshold: SortingThreshold,
) -> str | None:
    """A sentence for the user. A large library is tried on a sample."""
    # What lies in a junk drawer has no right place.
    tried = [example for example in examples if not library.exclusions.is_junk_drawer(example.subject)]
    if len(tried) <= _MOST_TRIED:
        folds = [tried[start::_FOLDS] for start in range(_FOLDS)]
    else:
        folds = [tried[:: max(len(tried) // _MOST_TRIED + 1, _FOLDS)]]
    outcomes: Counter[str] = Counter()
    for fold in filter(None, folds):
        # A copy of a file would give it away.
        hidden, shared = {example.digest for example in fold}, SharedModel(model)
        rest = [example for example in examples if example.digest not in hidden]
        recount(shared, examples, rest, memory)
        if len(shared.current().labels) < 2:
            outcomes["left"] += len(fold)
            continue
        judge = Judge(shared, rest, library, memory, threshold)
        for example in fold:
            if content := memory.content(example.digest):
                folder, _, doubt = judge.verdict(example.name, content)
                outcomes["left" if doubt else "right" if folder == example.folder else "wrong"] += 1
    if not outcomes:
        return None
    return (
        f"Tried on {plural(outcomes.total(), 'file')} of the library, each held out: "
        f"{outcomes['right']:,} filed right, {outcomes['wrong']:,} filed wrong and {outcomes['left']:,} left."
    )
