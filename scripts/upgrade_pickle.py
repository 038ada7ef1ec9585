"""Rewrite a pickle of textnb 1.0, or a joblib file that holds one, so that later releases can load it.

    python scripts/upgrade_pickle.py OLD NEW

Loading a pickle runs code, so give it only a file of your own. Run it in the environment and the folder
that your program uses. All else in the file, such as a scikit-learn pipeline, stays as it is.
"""

import argparse
import io
import pickle
import sys
from functools import cache, partialmethod
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from textnb import Classifier, Explanation, Prediction
from textnb.bayes.matrix import KeyedMatrix
from textnb.disk.writing import write_file
from textnb.features.versions import VERSIONS
from textnb.mail import MailFilter
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.model.state import State
from textnb.model.storage import snapshot_of
from textnb.model.strategies import OneLabel
from textnb.tables import AODE, SPODE, TAN, NaiveBayes
from textnb.tables.contingency import Contingency
from textnb.tables.estimator import Estimator
from textnb.tables.factors import TableModel
from textnb.tables.methods import TableOptions

# How the files begin that joblib has packed with zlib, gzip, bz2, xz, lzma or lz4.
COMPRESSED = (b"x", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"]\0\0", b"\x04\x22\x4d\x18")


class Holder(SimpleNamespace):
    """Stands for an inner class of 1.0 that is gone, and keeps what it is given."""

    def __init__(self, *arguments: object) -> None:
        self.arguments = arguments


# By each module of 1.0 that is gone: today's classes for those of its own that live on.
OLD_MODULES: dict[str, dict[str, type]] = {
    "bayes.table": {"Table": KeyedMatrix},
    "classifier": {},
    "classifier.engine": {"Engine": Holder},
    "classifier.explanation": {"Explanation": Explanation},
    "classifier.keepers": {"FileKeeper": Holder},
    "classifier.ledger": {"Ledger": Holder},
    "classifier.model": {"Fitted": Holder, "Model": Holder},
    "classifier.public": {"Classifier": Classifier},
    "classifier.settings": {"Settings": Settings},
    "decision": {"Prediction": Prediction},
    "tables.counts": {"Counts": Contingency},
    "tables.engine": {"Engine": Estimator},
    "tables.model": {"Model": TableModel},
    "tables.public": {kind.__name__: kind for kind in (NaiveBayes, SPODE, TAN, AODE)},
    "tables.settings": {"Settings": TableOptions},
    "tokens": {},
    "tokens.chinese": {"Segmenter": Holder},
    "tokens.features": {"Featurizer": Holder},
    "tokens.vocabulary": {"Vocabulary": Holder},
    "tokens.words": {"Tokenizer": Holder},
}


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    """The pickled attributes of a public class, in today's form."""
    if "_engine" not in state:
        return state
    state = dict(state)
    engine = state.pop("_engine")
    if not isinstance(engine, Holder):
        table = engine and engine.snapshot().to_bytes()
        return state | {"_settings": vars(state["_settings"]), "_estimator": table}
    old: Any = engine.arguments[0]
    if hasattr(old, "_file"):
        return state | {"_model": {"path": old._file.path, "kinds": old._kinds, "tokenizer": old._tokenizer}}
    return state | {"_model": {"bytes": model_bytes(old), "tokenizer": old.fitted.settings.tokenizer}}


def model_bytes(old: Any) -> bytes:
    """1.0 pickled a fresh copy of its model, which had no recent changes beside its matrices."""
    fitted, counts = old.fitted, old.counts
    arrays = {"documents": counts.documents, "occurrences": counts.occurrences}
    for name, part in (("features", counts), ("copies", old.copies), ("taught", old.taught)):
        arrays |= part._table.arrays(name)
    arrays["words"] = memoryview(old.vocabulary._tidy)
    state = State.from_arrays(old.names, arrays)
    blends = {"refinement": fitted.refinement} if fitted.refinement else {}
    featurizer = fitted.settings.featurizer(fitted.featurizer.char_ngrams, VERSIONS[1])
    model = Model(
        fitted.settings, featurizer, OneLabel, fitted.tuning, state, blends, fitted.sealed, old.learned, 1
    )
    return snapshot_of(model).to_bytes()


class AbsentProgram(ModuleType):
    """The __main__ of the program that made the pickle. Its functions and classes pass through by name."""

    @staticmethod
    @cache
    def __getattr__(name: str) -> type:
        if name.startswith("__"):
            raise AttributeError(name)
        return type(name, (), {"__module__": "__main__"})


def accept_old_pickles() -> None:
    """From now on, the names in a pickle of 1.0 can be found, and its classes take their old state."""
    modules: dict[str, ModuleType] = {"__main__": AbsentProgram("__main__")}
    for name, classes in OLD_MODULES.items():
        modules[f"textnb.{name}"] = module = ModuleType(f"textnb.{name}")
        vars(module).update(classes)
    sys.modules.update(modules)
    for kind in Classifier, MailFilter, NaiveBayes, SPODE, TAN, AODE:
        kind.__setstate__ = partialmethod(set_upgraded_state, kind.__setstate__)


def set_upgraded_state(instance: object, set_state: Any, state: dict[str, Any]) -> None:
    set_state(instance, upgraded(state))


def rewritten(data: bytes) -> bytes:
    """In the form that it came in: a pickle, or joblib's, which is compressed or holds arrays apart."""
    if b"joblib.numpy_pickle" not in data and not data.startswith(COMPRESSED):
        return pickle.dumps(pickle.loads(data))
    import joblib

    result = io.BytesIO()
    joblib.dump(joblib.load(io.BytesIO(data)), result, compress=3 * data.startswith(COMPRESSED))
    return result.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("old", type=Path)
    parser.add_argument("new", type=Path)
    paths = parser.parse_args()
    if paths.new.exists():
        sys.exit(f"Error: {paths.new} exists, and is left as it is. Name a new file.")
    # The pickle may name the user's own modules.
    sys.path.append(str(Path.cwd()))
    try:
        accept_old_pickles()
        data = rewritten(paths.old.read_bytes())
        write_file(paths.new, data, [str(paths.old)])
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}.")
    except ImportError as error:
        sys.exit(f"Error: {paths.old} needs the module {error.name}. Run this where your program runs.")
    except Exception as error:  # noqa: BLE001 (a pickle can raise anything)
        sys.exit(f"Error: {paths.old} cannot be read as a pickle or a joblib file ({error!r:.200}).")
    print(f"Wrote {paths.new}.")


if __name__ == "__main__":
    main()
