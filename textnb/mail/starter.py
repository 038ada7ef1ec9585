"""What a mail's words say by the starter set of mail, which knows spam before an account has seen any."""

import functools
import re
from collections.abc import Sequence

import numpy as np

from textnb.bulk.reading import read
from textnb.core.arrays import Floats
from textnb.core.document import Document
from textnb.core.progress import Progress
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel
from textnb.model.training import train
from textnb.sources.inputs import Corpus

# Its texts are short, and have no headers or layout. More of a mail adds nothing.
_CHARACTERS = 2_500
_HAN = re.compile("[\u4e00-\u9fff]")
# (scale, offset) that make the scores log-odds at which 0.9 loses about 0.3% of good mail. Chinese counts
# as words, characters and their pairs, and so its scores spread twice as far.
_CALIBRATION, _CHINESE_CALIBRATION = (1.5, 0.2), (0.75, -0.6)


@functools.cache
def _model() -> SharedModel:
    settings = Settings(mail=True)
    return SharedModel(train(read(Model.empty(settings), Corpus(["starter:mail"]), Progress()), settings))


def starter_log_odds(documents: Sequence[Document]) -> Floats:
    """Of spam, (documents,)."""
    texts = [document.with_subject[:_CHARACTERS] for document in documents]
    found = []
    for scores in _model().score_all(map(Document, texts)):
        ham, spam = np.log(scores.probabilities[:, [*map(scores.labels.index, ("ham", "spam"))]]).T
        found += (spam - ham).tolist()
    lines = [_CHINESE_CALIBRATION if _is_chinese(text) else _CALIBRATION for text in texts]
    return np.array([scale * score + offset for score, (scale, offset) in zip(found, lines, strict=True)])


def _is_chinese(text: str) -> bool:
    return len(_HAN.findall(text)) > len(text.split())
