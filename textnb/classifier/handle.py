"""What Classifier and MailFilter share: each is a face on an Engine."""

import os
from typing import Self

from textnb.classifier.engine import Engine


class Handle:
    _engine: Engine

    @classmethod
    def _around(cls, engine: Engine) -> Self:
        handle = cls.__new__(cls)
        handle._engine = engine
        return handle

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        with self._engine.model() as model:
            sizes = f"{len(model.labels)} labels, {model.counts.documents.sum():,} documents"
        return f"<{type(self).__name__}: {sizes}>"

    def close(self) -> None:
        """Let go of the file, if there is one. Any later call opens it again."""
        self._engine.close()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, all or nothing. An older model is replaced, but no other kind of file."""
        self._engine.save(path)
