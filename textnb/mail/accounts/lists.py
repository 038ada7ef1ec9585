"""Mailing lists that the user keeps in one folder. To the model, a List-Id is one feature among hundreds."""

from collections import Counter
from collections.abc import Iterable

from textnb.decision import Prediction
from textnb.document import Label
from textnb.mail.verdicts import MailRule
from textnb.mailbox.headers import headers_of

_LEAST_MESSAGES, _LEAST_SHARE = 3, 0.9


def list_of(raw: bytes) -> str:
    """The identifier of RFC 2919, without the description before it, or ""."""
    value = headers_of(raw).get("list-id", [b""])[0]
    return value.rpartition(b"<")[2].partition(b">")[0].decode("latin-1").lower()


def homes(good_mail: Iterable[tuple[str, str]]) -> dict[str, str]:
    """From (list, label) pairs, the label of each list whose mail nearly all has the same one."""
    pairs = Counter(pair for pair in good_mail if pair[0])
    totals = Counter(name for name, _ in pairs.elements())
    return {
        name: label
        for (name, label), count in pairs.items()
        if count >= max(_LEAST_MESSAGES, _LEAST_SHARE * totals[name])
    }


def label_with_list(prediction: Prediction, rule: MailRule, home: str | None) -> Label | None:
    """The list's label, for mail that the model finds good and has not been taught."""
    return home if home and rule.verdict(prediction) == "ham" and not prediction.taught else prediction.label
