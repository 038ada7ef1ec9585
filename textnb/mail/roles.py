"""What a folder is for, going by the server's flags or else by its name."""

import re
from collections.abc import Sequence
from typing import Literal

from textnb.core.labels import is_spam
from textnb.mailbox.folders import TRASH_NAMES, is_trash_name

Role = Literal["spam", "good", "sent", "topic", "ignored"]

# RFC 6154 and RFC 8457. Gmail's All Mail, Starred and Important only show again what lies in other folders.
_FLAGS: dict[bytes, Role] = {
    **dict.fromkeys([rb"\trash", rb"\drafts", rb"\all", rb"\flagged", rb"\important"], "ignored"),
    rb"\junk": "spam",
    rb"\sent": "sent",
    rb"\archive": "good",
}
_PARENT = re.compile(r"(?:inbox|\[gmail\]|\[google mail\])[./]", re.IGNORECASE)
# Each also covers the folders inside it.
_NAMES: dict[Role, str] = {
    "ignored": rf"{TRASH_NAMES}|drafts?|outbox|unsent messages|templates|all mail|starred|unsure|sync issues"
    "|conversation history|草稿[箱夹匣]?|发件箱|寄件匣|所有[邮郵]件|病毒(?:邮件|文件夹)",
    "sent": "sent(?:[ -]?(?:mail|items|messages))?|已[发發]送(?:[邮郵]件)?|已发邮件|寄件備份",
    "good": "archives?|archived|ham|归档|存档|封存",
}


def role_of(title: str, flags: Sequence[bytes] = ()) -> Role:
    for flag, role in _FLAGS.items():
        if flag in map(bytes.lower, flags):
            return role
    parent = _PARENT.match(title)
    name = title[parent.end() :] if parent else title
    if is_spam(name):
        return "spam"
    if is_trash_name(name) or title.lower().endswith(("]/important", "].important")):
        return "ignored"
    for role, names in _NAMES.items():
        if re.fullmatch(rf"(?:{names})(?:[./].*)?", name, re.IGNORECASE):
            return role
    return "good" if name.lower() == "inbox" else "topic"
