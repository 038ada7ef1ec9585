"""A self-tuning naive Bayes classifier for Chinese and English text, mail and tables."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from textnb.api.classifier import Classifier
    from textnb.api.tagger import Tagger
    from textnb.bayes.decision import Prediction, Tags
    from textnb.errors import TextnbError
    from textnb.gate.gate import Gate, Verdict
    from textnb.model.explanation import Explanation

__all__ = ["Classifier", "Explanation", "Gate", "Prediction", "Tagger", "Tags", "TextnbError", "Verdict"]
__version__ = "1.2.0"

_HOMES = {
    "Classifier": "textnb.api.classifier",
    "Explanation": "textnb.model.explanation",
    "Gate": "textnb.gate.gate",
    "Prediction": "textnb.bayes.decision",
    "Tagger": "textnb.api.tagger",
    "Tags": "textnb.bayes.decision",
    "TextnbError": "textnb.errors",
    "Verdict": "textnb.gate.gate",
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
