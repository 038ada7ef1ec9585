"""New models from old: merging and pruning."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral

import numpy as np

from textnb.bayes.table import Table
from textnb.classifier.model import Model
from textnb.classifier.sums import Sums
from textnb.errors import ArgumentError, ModelError


def merged(models: Sequence[Model], names: Sequence[str]) -> Model:
    """The model of all their documents, with the first one's tuning."""
    if not models:
        raise ArgumentError("There are no models to merge. Give at least one.")
    first = models[0].fitted
    for model, name in zip(models, names, strict=True):
        if model.fitted.refinement or len(model.fitted.sealed):
            state = "refined" if model.fitted.refinement else "pruned"
            raise ModelError(
                f"{name} is {state}, and so cannot be merged exactly. Train on all the documents."
            )
        for setting, value in model.fitted.feature_settings().items():
            if value != (expected := first.feature_settings()[setting]):
                raise ModelError(
                    f"The models' features differ: {setting} is {expected!r:.60} in {names[0]} and "
                    f"{value!r:.60} in {name}. Train them with the same {setting}."
                )
    result = Model(first, sum((model.sums() for model in models), Sums()))
    result.learned = any(model.learned for model in models)
    return result


def pruned(model: Model, min_count: int, max_features: int | None) -> Model:
    """Without the features counted fewer than `min_count` times, or not among the most counted."""
    for name, value in (
        ("min_count", min_count),
        ("max_features", 1 if max_features is None else max_features),
    ):
        if not (isinstance(value, Integral) and value >= 1):
            raise ArgumentError(f"{name} must be a whole number of at least 1, not {value!r}.")
    sums, fitted = model.sums(), model.fitted
    totals = sums.features.row_totals()
    kept = totals >= min_count
    if max_features is not None:
        kept[(-totals).argsort(kind="stable")[max_features:]] = False
    if kept.all():
        return model
    features = sums.features.select(kept)
    refinement = fitted.refinement and fitted.refinement.restricted(features.keys)
    tuning = fitted.tuning._replace(accuracy=None, sample=0)
    fitted = replace(
        fitted, tuning=tuning, refinement=refinement, sealed=np.union1d(fitted.sealed, sums.copies.keys)
    )
    result = Model(fitted, replace(sums, features=features, copies=Table.empty()))
    result.learned = model.learned
    return result
