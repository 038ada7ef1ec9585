"""The base class of the public classes that hold a model."""

import os
from typing import Any, Self

from textnb.model.shared import SharedModel
from textnb.old_pickles import upgraded


class ModelOwner:
    """Saving, closing, pickling and `with`, for Classifier and MailFilter."""

    _model: SharedModel

    @classmethod
    def _around(cls, model: SharedModel) -> Self:
        owner = cls.__new__(cls)
        owner._model = model
        return owner

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": self._model.pickled()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = upgraded(state)
        vars(self).update(state, _model=SharedModel.unpickled(state["_model"]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        sizes = self._model.current().sizes()
        return f"<{type(self).__name__}: {len(sizes)} labels, {sum(sizes.values()):,} documents>"

    def close(self) -> None:
        """Let go of the file, if there is one. Any later call opens it again."""
        self._model.close()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, all or nothing. An older model is replaced, but no other kind of file."""
        self._model.save(path)
