"""The starter set of mail, which knows today's spam and good mail before an account has seen any."""

import functools
import re
from collections.abc import Sequence

import numpy as np

from textnb.bulk.reading import read
from textnb.core.arrays import Floats
from textnb.core.document import Document
from textnb.core.patterns import regex
from textnb.core.progress import Progress
from textnb.features.mail import parse_message
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel
from textnb.model.training import train
from textnb.sources.inputs import Corpus

_SETTINGS = Settings(mail=True)
# Its texts are short, and have no headers or layout. More of a mail adds nothing.
_CHARACTERS = 2_500
_HAN = regex("[\u4e00-\u9fff]")
# (scale, offset) that make the scores log-odds at which 0.9 loses about 0.3% of good mail. Chinese counts
# as words, characters and their pairs, and so its scores spread twice as far.
_CALIBRATION, _CHINESE_CALIBRATION = (1.5, 0.2), (0.75, -0.6)
# As a shop or a service sends it. To an account of personal mail, that form alone is a sign of spam.
_MESSAGE = """\
From: Service <no-reply@shop.example>
To: me@example.com
Subject: {}
Message-ID: <1abc@shop.example>
Content-Type: text/html; charset=utf-8

<p>{}</p><p><a href="https://mail.shop.example/u">Unsubscribe</a></p>
"""


@functools.cache
def _texts() -> list[Document]:
    return [*read(Model.empty(_SETTINGS), Corpus(["starter:mail"]), Progress())]


@functools.cache
def _model() -> SharedModel:
    return SharedModel(train(_texts(), _SETTINGS))


@functools.cache
def starter_good_mail(*, chinese: bool) -> list[Document]:
    """As whole messages. A text's first sentence is its subject."""
    texts = [d.text for d in _texts() if d.label == "ham" and is_chinese(d) == chinese]
    parts = (re.split(r"\. |。", text, maxsplit=1) for text in texts)
    return [parse_message(_MESSAGE.format(part[0], part[-1]).encode()) for part in parts]


def starter_log_odds(documents: Sequence[Document]) -> Floats:
    """Of spam, (documents,)."""
    found = []
    for scores in _model().score_all(Document(document.with_subject[:_CHARACTERS]) for document in documents):
        ham, spam = np.log(scores.probabilities[:, [*map(scores.labels.index, ("ham", "spam"))]]).T
        found += (spam - ham).tolist()
    lines = [_CHINESE_CALIBRATION if is_chinese(document) else _CALIBRATION for document in documents]
    return np.array([scale * score + offset for score, (scale, offset) in zip(found, lines, strict=True)])


def is_chinese(document: Document) -> bool:
    text = document.with_subject[:_CHARACTERS]
    return len(_HAN.findall(text)) > len(text.split())
