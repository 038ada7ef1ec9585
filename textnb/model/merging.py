"""Adding models up."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from textnb.core.labels import Spellings
from textnb.errors import ArgumentError, ModelError, plural
from textnb.model.guesses import guess_removal
from textnb.model.model import Model
from textnb.model.state import State


def merged(models: Sequence[Model], names: Sequence[str], spellings: type[Spellings] = Spellings) -> Model:
    """The model of all their documents, with the first one's tuning. A true label replaces a guess."""
    if not models:
        raise ArgumentError("There are no models to merge. Give at least one.")
    first, state = models[0], State()
    labelled = np.concatenate([model.state.copies.matrix().keys for model in models])
    for model, name in zip(models, names, strict=True):
        _check_alike(first, names[0], model, name)
        own = model.state.in_order()
        if removal := guess_removal(own, labelled):
            own = own.plus(removal).in_order()
        if left := int(np.isin(own.guessed.matrix().keys, labelled).sum()):
            raise ModelError(
                f"{name} guessed at {plural(left, 'text')} that another model was given labels for, "
                "and a model of textnb 1.1 cannot take a guess back without its text. "
                "Train it again, or teach it those texts with `textnb learn --corpus`."
            )
        state = state.plus(state.matched(own.as_delta(), spellings)) if state.names else own
    versions = {version for model in models for version in model.featurizer.versions}
    others = sorted(versions - {first.featurizer.version}, key=lambda version: version.number)
    return replace(
        first,
        featurizer=replace(first.featurizer, merged_versions=(*others,)),
        state=state,
        learned=any(model.learned for model in models),
    )


def _check_alike(first: Model, first_name: str, model: Model, name: str) -> None:
    obstacles = [
        *(blend.blocks_merging for blend in model.blends.values()),
        len(model.pruned_ids) and "pruned",
    ]
    if obstacle := next(filter(None, obstacles), None):
        raise ModelError(
            f"{name} is {obstacle}, and so cannot be merged exactly. Train on all the documents."
        )
    theirs, ours = model.featurizer.encoder, first.featurizer.encoder
    if theirs and ours and not ours.matches(theirs.signature()):
        raise ModelError(f"{first_name} and {name} have different encoders. Train them with the same one.")
    for setting, value in model.feature_settings().items():
        if value != (expected := first.feature_settings()[setting]):
            raise ModelError(
                f"The models' features differ: {setting} is {expected!r:.60} in {first_name} and "
                f"{value!r:.60} in {name}. Train them with the same {setting}."
            )
