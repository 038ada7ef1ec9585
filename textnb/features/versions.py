"""The versions of the features. A model keeps the one that it was trained with."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textnb.content.html.text import HtmlReader, read_html, read_possibly_visible_html, read_visible_html
from textnb.features.disguise import DISGUISE, may_be_spaced, undisguise
from textnb.features.mending import mend, signs_of

# The field of a document that has words which its reader cannot see.
HIDDEN = (DISGUISE, "hidden")


class FeatureVersion(NamedTuple):
    """The steps in which versions may differ."""

    number: int
    # From a text, and its `signs`, to its plain form and its kinds of disguise.
    undisguise: Callable[[str, int], tuple[str, list[str]]] | None
    read_html: HtmlReader
    # Whether a mail's padding is seen through, and it is a feature that a mail passes a limit.
    sees_evasion: bool
    # For many texts at once, which of its slow steps `undisguise` must take for each. 0 is none.
    signs: Callable[[Sequence[str]], Sequence[int]] = may_be_spaced
    # Whether a mail is read as Allowance.restores says.
    restores_mail: bool = False
    # Whether a field that is a number or a date counts by its kind.
    reads_figures: bool = False
    # Whether a mail model of little good mail has a stricter cut-off. Earlier models keep their verdicts.
    allows_for_scarcity: bool = False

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
        signs=signs_of,
        restores_mail=True,
        reads_figures=True,
        allows_for_scarcity=True,
    ),
}
LATEST = VERSIONS[max(VERSIONS)]
