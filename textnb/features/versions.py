"""The versions of the features. A model keeps the one that it was trained with."""

from collections.abc import Callable
from typing import NamedTuple

from textnb.features.disguise import undisguise
from textnb.sources.documents.html import Html, read_html


class FeatureVersion(NamedTuple):
    """The steps in which versions may differ."""

    number: int
    # From a text to its plain form and the kinds of disguise that it had.
    undisguise: Callable[[str], tuple[str, list[str]]] | None
    read_html: Callable[[str], Html]


VERSIONS = {1: FeatureVersion(1, None, read_html), 2: FeatureVersion(2, undisguise, read_html)}
LATEST = VERSIONS[max(VERSIONS)]
