"""A model to the plain data of a model file, and back. docs/model-file.md describes the result."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textnb.bayes.calibration import Calibration
from textnb.bayes.refinement import Refinement
from textnb.bayes.scoring import Formula
from textnb.bayes.table import Table
from textnb.bayes.tuning import Tuning
from textnb.classifier.model import Fitted, Model
from textnb.classifier.settings import Settings
from textnb.classifier.sums import Sums
from textnb.store import Snapshot

_Arrays = Mapping[str, NDArray[Any]]


def snapshot_of(model: Model) -> Snapshot:
    fitted, sums = model.fitted, model.sums()
    tuning, refinement = fitted.tuning, fitted.refinement
    facts = {
        "settings": fitted.settings.facts(),
        "char_ngrams": fitted.featurizer.char_ngrams,
        "labels": sums.labels,
        "formula": tuning.formula._asdict(),
        "calibration": tuning.calibration._asdict(),
        "estimate": {"accuracy": tuning.accuracy, "sample": tuning.sample},
        "refinement": refinement and {"labels": refinement.labels, "bayes_weight": refinement.bayes_weight},
    }
    arrays = {
        "documents": sums.documents,
        "occurrences": model.counts.occurrences[model.columns],
        **_arrays_of("features", sums.features),
        **_arrays_of("copies", sums.copies),
        **_arrays_of("taught", sums.taught),
        "sealed": fitted.sealed,
        "words": np.frombuffer(sums.words, np.uint8),
    }
    if refinement:
        arrays |= {
            **_arrays_of("refinement.weights", refinement.weights),
            "refinement.biases": refinement.biases,
            "refinement.shared": refinement.shared,
            "refinement.importances": refinement.importances,
        }
    return Snapshot(fitted.settings.kind, facts, arrays, model.learned)


def model_of(snapshot: Snapshot, tokenizer: object, name: str) -> Model:
    facts, arrays = snapshot.facts, snapshot.arrays
    settings = Settings.of_facts(facts["settings"], tokenizer, name)
    tuning = Tuning(Formula(**facts["formula"]), Calibration(**facts["calibration"]), **facts["estimate"])
    refinement = facts["refinement"] and Refinement(
        weights=_table_of("refinement.weights", arrays),
        biases=arrays["refinement.biases"],
        shared=arrays["refinement.shared"],
        importances=arrays["refinement.importances"],
        **facts["refinement"],
    )
    fitted = Fitted(settings, settings.featurizer(facts["char_ngrams"]), tuning, refinement, arrays["sealed"])
    features, copies, taught = (_table_of(table, arrays) for table in ("features", "copies", "taught"))
    sums = Sums(facts["labels"], arrays["documents"], features, copies, taught, arrays["words"].tobytes())
    model = Model(fitted, sums, arrays["occurrences"])
    model.learned = snapshot.learned
    return model


def _arrays_of(name: str, table: Table) -> dict[str, NDArray[Any]]:
    numbers = {"bounds": table.bounds, "labels": table.labels, "values": table.values}
    return {f"{name}.keys": table.keys} | {f"{name}.{part}": _narrow(a) for part, a in numbers.items()}


def _table_of(name: str, arrays: _Arrays) -> Table:
    return Table(*(arrays[f"{name}.{part}"] for part in ("keys", "bounds", "labels", "values")))


def _narrow(array: NDArray[Any]) -> NDArray[Any]:
    """Whole numbers in the smallest signed type that holds them."""
    if array.dtype.kind == "f":
        return array
    return array.astype(np.min_scalar_type(-int(array.max(initial=0)) - 1), copy=False)
