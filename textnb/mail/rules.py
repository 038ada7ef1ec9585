"""The rules that overrule the model: allow and block lists, replies, correspondents and mailing lists."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from email.utils import getaddresses
from typing import Literal

from textnb.bayes.cutoffs import MailRule
from textnb.bayes.decision import Prediction
from textnb.core.document import Label
from textnb.mailbox.headers import headers_of

RuleName = Literal["allow", "block", "reply", "correspondent", "list"]
# What a sent message shows: ("own", an address), ("recipient", an address) or ("id", its Message-ID).
Fact = tuple[str, str]

# What `facts_of` reads, and of how many of a folder's newest messages.
SENT_HEADERS = ("Message-ID", "From", "To", "Cc", "Bcc")
SENT_MESSAGES = 20_000
_ID = re.compile(rb"<([^<>\s]++)>")
_LONGEST = 20_000
# A mailing list has a home if at least so many of its messages, and this share of them, are kept there.
_LEAST_MESSAGES, _LEAST_SHARE = 3, 0.9


def _addresses(headers: dict[str, list[bytes]], *names: str) -> list[str]:
    values = (value[:_LONGEST].decode("latin-1") for name in names for value in headers.get(name, []))
    # The parser recurses into comments and groups, and gives up on all the values if one is malformed.
    pairs = (pair for value in values if sum(map(value.count, "(:")) < 100 for pair in getaddresses([value]))
    return [address.lower() for _, address in pairs if "@" in address]


def _ids(headers: dict[str, list[bytes]], *names: str) -> list[str]:
    values = (value[-_LONGEST:] for name in names for value in headers.get(name, []))
    return [id.decode("latin-1") for value in values for id in _ID.findall(value)]


def own(address: str) -> Fact:
    """me+shop@example.com is the same mailbox as me@example.com."""
    return "own", re.sub(r"\+[^@]*+@", "@", address.lower(), count=1)


def facts_of(sent: bytes) -> Iterator[Fact]:
    headers = headers_of(sent)
    yield from map(own, _addresses(headers, "from"))
    yield from (("recipient", address) for address in _addresses(headers, "to", "cc", "bcc"))
    yield from (("id", id) for id in _ids(headers, "message-id"))


def _best_match(entries: Iterable[str], address: str) -> int:
    """The length of the longest entry that is this address, its domain, or a domain above that."""
    domain = f".{address.rpartition('@')[2]}"
    bare = (entry.strip().lower().lstrip("*@.") for entry in entries)
    return max((len(entry) for entry in bare if entry == address or domain.endswith(f".{entry}")), default=0)


@dataclass(frozen=True)
class SenderRules:
    allow: Sequence[str]
    block: Sequence[str]
    # Whether the user's sent mail has shown this.
    knows: Callable[[Fact], bool]

    def rule_for(self, raw: bytes) -> RuleName | None:
        headers = headers_of(raw)
        sender = next(iter(_addresses(headers, "from")), "")
        allowed, blocked = _best_match(self.allow, sender), _best_match(self.block, sender)
        if allowed or blocked:
            return "allow" if allowed >= blocked else "block"
        if any(self.knows(("id", id)) for id in _ids(headers, "in-reply-to", "references")):
            return "reply"
        # Spammers forge the address that they write to, which may be an alias that has never sent anything.
        aliases = map(own, _addresses(headers, "delivered-to", "x-original-to"))
        if self.knows(("recipient", sender)) and not (self.knows(own(sender)) or own(sender) in aliases):
            return "correspondent"
        return None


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
    """The list's label, for mail that the model finds good and has not been taught.

    To the model, a List-Id is only one feature among hundreds.
    """
    return home if home and rule.verdict(prediction) == "ham" and not prediction.taught else prediction.label
