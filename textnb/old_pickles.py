"""All that loads the pickles of release 1, which name its modules and hold its inner classes.

A module that is gone is made up on demand. Its classes are today's where the attributes are the same, and
otherwise plain holders of attributes, which `upgraded` turns into what a pickle holds today.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

# Each module that is gone, with those of its classes that live on, and where.
_GONE: dict[str, dict[str, str]] = {
    "bayes.table": {"Table": "bayes.matrix.KeyedMatrix"},
    "classifier.explanation": {"Explanation": "model.explanation.Explanation"},
    "classifier.public": {"Classifier": "api.classifier.Classifier"},
    "classifier.settings": {"Settings": "settings.Settings"},
    "tables.counts": {"Counts": "tables.contingency.Contingency"},
    "tables.engine": {"Engine": "tables.estimator.Estimator"},
    "tables.model": {"Model": "tables.factors.TableModel"},
    "tables.public": {name: f"tables.classifiers.{name}" for name in ("NaiveBayes", "SPODE", "TAN", "AODE")},
    "tables.settings": {"Settings": "tables.methods.TableOptions"},
    **{f"classifier{name}": {} for name in ("", ".engine", ".keepers", ".ledger", ".model")},
    **{f"tokens{name}": {} for name in ("", ".chinese", ".features", ".vocabulary", ".words")},
}


class _Holder(SimpleNamespace):
    def __init__(self, *arguments: object) -> None:
        self.arguments = arguments


class _OldModules:
    """A finder and loader for the import system, which asks it only after the real ones have failed."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        gone = name.startswith("textnb.") and name.removeprefix("textnb.") in _GONE
        return ModuleSpec(name, self, is_package=True) if gone else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """The default kind of module will do."""

    def exec_module(self, module: ModuleType) -> None:
        held = ("Engine", "FileKeeper", "Ledger", "Model", "Fitted")
        vars(module).update(
            dict.fromkeys((*held, "Segmenter", "Featurizer", "Vocabulary", "Tokenizer"), _Holder)
        )
        for old, new in _GONE[module.__name__.removeprefix("textnb.")].items():
            home, _, name = new.rpartition(".")
            setattr(module, old, getattr(import_module(f"textnb.{home}"), name))


def install() -> None:
    sys.meta_path.append(_OldModules())


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    """The pickled attributes of a public class, in today's form."""
    if "_engine" not in state:
        return state
    state = dict(state)
    engine = state.pop("_engine")
    if not isinstance(engine, _Holder):
        return state | {
            "_settings": vars(state["_settings"]),
            "_estimator": engine and engine.snapshot().to_bytes(),
        }
    old: Any = engine.arguments[0]
    if hasattr(old, "_file"):
        return state | {"_model": {"path": old._file.path, "kinds": old._kinds, "tokenizer": old._tokenizer}}
    return state | {"_model": {"bytes": _format_1(old), "tokenizer": old.fitted.settings.tokenizer}}


def _format_1(old: Any) -> bytes:
    """Release 1 pickled a fresh copy of its model, which had no recent changes beside its matrices."""
    from textnb.model.model import Model
    from textnb.model.state import State
    from textnb.model.storage import snapshot_of

    fitted, counts = old.fitted, old.counts
    arrays = {"documents": counts.documents, "occurrences": counts.occurrences}
    for name, part in (("features", counts), ("copies", old.copies), ("taught", old.taught)):
        arrays |= part._table.arrays(name)
    arrays["words"] = memoryview(old.vocabulary._tidy)
    state = State.from_arrays(old.names, arrays)
    blends = {"refinement": fitted.refinement} if fitted.refinement else {}
    featurizer = fitted.settings.featurizer(fitted.featurizer.char_ngrams)
    # Format 1 implies the first version of the features.
    model = Model(fitted.settings, featurizer, fitted.tuning, state, blends, fitted.sealed, old.learned, 1)
    return snapshot_of(model).to_bytes()
