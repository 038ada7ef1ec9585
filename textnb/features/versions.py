"""The versions of the features. A model keeps the one that it was trained with."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textnb.content.html.text import HtmlReader, read_html, read_possibly_visible_html, read_visible_html
from textnb.features.disguise import DISGUISE, may_be_spaced, undisguise
from textnb.features.mending import may_need_joining, mend

# The field of a document that has words which its reader cannot see.
HIDDEN = (DISGUISE, "hidden")


class FeatureVersion(NamedTuple):
    """The steps in which versions may differ."""

    number: int
    # From a text, and whether it may have spaced letters, to its plain form and its kinds of disguise.
    undisguise: Callable[[str, bool], tuple[str, list[str]]] | None
    read_html: HtmlReader
    # Whether a mail's padding is seen through, and it is a feature that a mail passes a limit.
    sees_evasion: bool
    # For many texts at once, what `undisguise` is told of each.
    may_be_spaced: Callable[[Sequence[str]], list[bool]] = may_be_spaced
    # Whether a mail is read as Allowance.restores says.
    restores_mail: bool = False
    # Whether a field that is a number or a date counts by its kind.
    reads_figures: bool = False

    @property
    def may_count_repeats(self) -> bool:
        """Only the textbook's models do, and they have the first version."""
        return self.number == 1


VERSIONS = {
    1: FeatureVersion(1, None, read_html, sees_evasion=False),
    2: FeatureVersion(2, undisguise, read_visible_html, sees_evasion=True),
    3: FeatureVersion(
        3,
        mend,
        read_possibly_visible_html,
        sees_evasion=True,
        may_be_spaced=may_need_joining,
        restores_mail=True,
        reads_figures=True,
    ),
}
LATEST = VERSIONS[max(VERSIONS)]
