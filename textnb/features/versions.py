"""The versions of the features. A model keeps the one that it was trained with."""

from collections.abc import Callable
from typing import NamedTuple

from textnb.features.normalize import normalize
from textnb.sources.documents.html import Html, read_html


class FeatureVersion(NamedTuple):
    """The steps in which versions may differ."""

    number: int
    fold: Callable[[str], str]
    read_html: Callable[[str], Html]


VERSIONS = {1: FeatureVersion(1, normalize, read_html), 2: FeatureVersion(2, normalize, read_html)}
LATEST = VERSIONS[max(VERSIONS)]
