"""The rules that overrule the model: allow and block lists, replies, correspondents and mailing lists."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from email.utils import getaddresses
from typing import Literal

from textnb.bayes.cutoffs import MailRule, at_odds, spamicity
from textnb.bayes.decision import Prediction
from textnb.core.document import Label
from textnb.core.patterns import regex
from textnb.mailbox.headers import headers_of

RuleName = Literal["allow", "block", "reply", "correspondent", "list"]
# What a sent message shows: ("own", an address), ("recipient", an address) or ("id", its Message-ID).
# And ("junked", an address), of a sender whose mail the user has put in the junk folder.
Fact = tuple[str, str]

# What `facts_of` reads, and of how many of a folder's newest messages.
SENT_HEADERS = ("Message-ID", "From", "To", "Cc", "Bcc")
SENT_MESSAGES = 20_000
_ID = regex(rb"<([^<>\s]++)>")
_LONGEST = 20_000
# A comment, which may hold another, or a quoted string, of which only an address's domain matters.
_REMARK = regex(r'\((?:[^()]|\([^()]*+\))*+\)|"[^"]*?(@[\w.-]++)?"')
# The domain that an SPF or a DKIM result is about.
_CHECKED = regex(r"\b(?:smtp\.mailfrom|header\.[di])\s*+=\s*+(?:[^\s@]*+@)?([\w.-]++)")
_RESULT = regex(r"\s*+(\w++)(?:/\d++)?\s*+=\s*+(\w++)(.*)")
# A known list's mail is junked only at so many times the usual odds.
_LIST_ODDS = 20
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


def sender_of(raw: bytes) -> str:
    return next(iter(_addresses(headers_of(raw), "from")), "")


def is_forged(raw: bytes) -> bool:
    """Whether Authentication-Results (RFC 8601) says that the message is not from the domain in From.

    The receiving server writes its results on top, so a "pass" that the sender wrote comes too late.
    """
    domain = sender_of(raw).rpartition("@")[2]
    for value in headers_of(raw).get("authentication-results", []):
        text = _REMARK.sub(r"\1 ", value[:_LONGEST].decode("latin-1").lower())
        results = [found.groups() for part in text.split(";") if (found := _RESULT.match(part))]
        for method, result, _ in results:
            if method in ("dmarc", "compauth") and result in ("pass", "fail"):
                return bool(result == "fail")
        # Without DMARC, only a result about the sender's own domain says anything of From.
        own = {(method, result) for method, result, rest in results if _is_about(domain, rest)}
        if ("dkim", "pass") in own or ("spf", "fail") in own:
            return ("dkim", "pass") not in own
    return False


def _is_about(domain: str, properties: str) -> bool:
    """Whether a result is about this domain, or one above or below it."""
    return any(
        f".{domain}".endswith(f".{checked}") or checked.endswith(f".{domain}")
        for checked in _CHECKED.findall(properties)
    )


def junked(raw: bytes) -> Fact | None:
    """What it shows of its sender if the user junks this message. A forgery shows nothing."""
    return None if is_forged(raw) else ("junked", sender_of(raw))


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
        headers, sender, forged = headers_of(raw), sender_of(raw), is_forged(raw)
        allowed, blocked = _best_match(self.allow, sender), _best_match(self.block, sender)
        if blocked > allowed:
            return "block"
        if forged:
            return None
        if allowed:
            return "allow"
        if any(self.knows(("id", id)) for id in _ids(headers, "in-reply-to", "references")):
            return "reply"
        # Spammers forge the address that they write to, which may be an alias that has never sent anything.
        aliases = map(own, _addresses(headers, "delivered-to", "x-original-to"))
        is_own = self.knows(own(sender)) or own(sender) in aliases
        if self.knows(("recipient", sender)) and not (is_own or self.knows(("junked", sender))):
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
    """The list's label, unless the message was taught or is very probably spam.

    To the model, a List-Id is only one feature among hundreds.
    """
    is_plain_spam = spamicity(prediction) >= at_odds(rule.cutoffs[0], _LIST_ODDS)
    return home if home and not (prediction.taught or is_plain_spam) else prediction.label
