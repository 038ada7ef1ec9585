"""Google Takeout's mbox, which holds spam and good mail together, and tells them apart in a header."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from textnb.content.parts import Item, Part
from textnb.core.document import RawDocument
from textnb.core.labels import is_spam
from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.errors import plural

# Takeout writes it straight after the envelope and the thread's id. A later one came from the sender.
_HEADER = regex(
    rb"(?:\xef\xbb\xbf)?\s*+From .*+\n(?:X-.*+\n){0,6}?X-Gmail-Labels:(.*+(?:\n[ \t].*+)*+)", re.IGNORECASE
)
# Gmail names its own labels in the account's language. `is_spam` knows the English and Chinese names.
_SPAM = regex(
    "спам|迷惑メール|스팸함?|roskaposti|skräppost|søppelpost|pourriels?|correo no deseado|lixo eletrónico"
    "|ανεπιθύμητα|ספאם|สแปม|จดหมายขยะ|thư rác|الرسائل غير المرغوب فيها"
)
# Deleted mail may be of either kind, and the others were never delivered.
_NEITHER = regex(
    "trash|bin|drafts?|chat|已删除邮件|垃圾桶|草稿|papierkorb|corbeille|papelera|cestino|lixeira|корзина|ゴミ箱"
)


def is_takeout(head: bytes) -> bool:
    return _HEADER.match(head) is not None


def _kind(mail: RawDocument) -> str | None:
    """For a message of a Takeout mbox: "spam", "ham" or "neither"."""
    # A message that is named alone is what the user says it is.
    in_mbox = mail.path is None and "#" in mail.id
    if not (in_mbox and isinstance(mail.content, bytes) and (header := _HEADER.match(mail.content))):
        return None
    from textnb.mailbox.charsets import decode_header

    names = [name.strip(' "').casefold() for name in decode_header(header[1], None).split(",")]
    if any(is_spam(name) or _SPAM.fullmatch(name) for name in names):
        return "spam"
    return "neither" if any(map(_NEITHER.fullmatch, names)) else "ham"


def as_gmail_has_it(items: Iterable[Item], teaching: str | None) -> Iterator[Item]:
    """The items, less Gmail's spam that is about to be learned as good, and its good mail as spam."""
    left_out: Counter[tuple[str, bool]] = Counter()
    for item in items:
        if isinstance(item, RawDocument) and (label := item.label or teaching):
            as_spam = is_spam(label)
            if _kind(item) == ("ham" if as_spam else "spam"):
                left_out[item.id.rpartition("#")[0], as_spam] += 1
                continue
        yield item
    for (file, as_spam), count in left_out.items():
        which = f"{plural(count, 'message')} that Gmail {'does not label' if as_spam else 'labels'} Spam"
        how = "To learn each as Gmail has it, name the file as a corpus with no label."
        yield Notice("warning", f"{file}: left out {which}. {how}")


@dataclass(frozen=True)
class Takeout:
    """A part of a mailbox. If it is `labelled`, each message gets its label from Gmail."""

    part: Part
    teaching: str | None = None
    labelled: bool = False
    mail = True

    @property
    def size(self) -> int:
        return self.part.size

    def __iter__(self) -> Iterator[Item]:
        return self._labelled() if self.labelled else as_gmail_has_it(self.part, self.teaching)

    def _labelled(self) -> Iterator[Item]:
        for item in self.part:
            if not isinstance(item, RawDocument):
                yield item
            elif (kind := _kind(item)) in ("spam", "ham"):
                yield replace(item, label=kind)
