"""Google Takeout's mbox, which holds spam and good mail together, and tells them apart in a header."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from textnb.content.parts import Item
from textnb.core.document import RawDocument
from textnb.core.labels import is_spam
from textnb.core.patterns import regex
from textnb.core.progress import Notice

# Takeout writes the labels, if a message has any, straight after the envelope and the thread's id.
# Later ones came from the sender.
_REST = rb"[^\r\n]*+(?:\r\n?|\n)"
_HEADER = regex(
    rb"(?i)(?:\xef\xbb\xbf)?\s*+From %s(?:(?:X-%s){0,6}?X-Gmail-Labels:(%s(?:[ \t]%s)*+)|X-GM-THRID:)"
    % (_REST, _REST, _REST, _REST)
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
    if not (isinstance(mail.content, bytes) and (header := _HEADER.match(mail.content))):
        return None
    from textnb.mailbox.charsets import decode_header

    names = [name.strip(' "').casefold() for name in decode_header(header[1] or b"", None).split(",")]
    if any(is_spam(name) or _SPAM.fullmatch(name) for name in names):
        return "spam"
    return "neither" if any(map(_NEITHER.fullmatch, names)) else "ham"


def as_gmail_has_it(items: Iterable[Item], teaching: str | None) -> Iterator[Item]:
    """The items, less Gmail's spam that is about to be learned as good, and its good mail as spam."""
    for item in items:
        # A message that is named alone is what the user says it is.
        if isinstance(item, RawDocument) and (label := item.label or teaching) and not item.path:
            file, in_mbox, _ = item.id.rpartition("#")
            if in_mbox and _kind(item) == ("ham" if is_spam(label) else "spam"):
                which = f"the messages that Gmail {'does not label' if is_spam(label) else 'labels'} Spam"
                how = "To learn each as Gmail has it, name the file as a corpus with no label."
                yield Notice("warning", f"{file}: left out {which}. {how}")
                continue
        yield item


def labelled_by_gmail(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        if not isinstance(item, RawDocument):
            yield item
        elif not (kind := _kind(item)):
            yield Notice("warning", f"{item.id}: left out, as it has none of Gmail's headers.")
        elif kind != "neither":
            yield replace(item, label=kind)
