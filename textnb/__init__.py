"""A self-tuning naive Bayes classifier for Chinese and English text, mail and tables."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from textnb.classifier.explanation import Explanation
    from textnb.classifier.public import Classifier
    from textnb.decision import Prediction
    from textnb.errors import TextnbError

__all__ = ["Classifier", "Explanation", "Prediction", "TextnbError"]
__version__ = "1.0.0"

_HOMES = {
    "Classifier": "textnb.classifier.public",
    "Explanation": "textnb.classifier.explanation",
    "Prediction": "textnb.decision",
    "TextnbError": "textnb.errors",
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


# Hidden from type checkers, which would otherwise accept any name.
if not TYPE_CHECKING:

    def __getattr__(name):
        """Import on first use, so that `textnb --help` does not wait for NumPy."""
        if name not in _HOMES:
            raise AttributeError(f"module 'textnb' has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES[name]), name)
