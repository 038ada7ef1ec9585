"""What a folder is for, going by the server's flags or else by its name. A folder has its parent's role."""

import re
from collections.abc import Sequence
from typing import Literal

from textnb.core.labels import is_spam
from textnb.mailbox.folders import is_trash_name, levels_of

Role = Literal["spam", "good", "sent", "topic", "ignored"]

# RFC 6154 and RFC 8457. Gmail's All Mail, Starred and Important only show again what lies in other folders.
_FLAGS: dict[bytes, Role] = {
    **dict.fromkeys([rb"\trash", rb"\drafts", rb"\all", rb"\flagged", rb"\important"], "ignored"),
    rb"\junk": "spam",
    rb"\sent": "sent",
    rb"\archive": "good",
}
_GMAIL = ("[gmail]", "[google mail]")
# Exchange shows these over IMAP, though they hold no mail.
_NOT_MAIL = (
    "notes|calendar|contacts|tasks|便笺|便签|备忘录|日历|联系人|任务|記事|行事曆|連絡人"
    "|notizen|kalender|kontakte|aufgaben|calendrier|tâches|notas|calendario|contactos|tareas|予定表|連絡先"
)
_NAMES: dict[Role, str] = {
    "spam": "(?:courrier )?indésirables?|pourriels?|spamverdacht|correo no deseado|no deseado"
    "|unerwünscht|(?:posta )?indesiderata|lixo eletr[ôó]nico|ongewenste e-mail|skräppost|søppelpost"
    "|uønsket (?:e-post|mail|post)|roskaposti|wiadomości-śmieci|nevyžádaná pošta|levélszemét"
    "|gereksiz(?: e-posta)?|спам|нежелательная почта|迷惑メール|스팸함|정크 메일",
    "ignored": f"{_NOT_MAIL}|drafts?|outbox|unsent messages|templates|all mail|starred|unsure|sync issues"
    "|conversation history|草稿[箱夹匣]?|发件箱|寄件匣|所有[邮郵]件|病毒(?:邮件|文件夹)"
    "|brouillons|entwürfe|borradores|bozze|rascunhos|concepten|черновики|下書き",
    "sent": "sent(?:[ -]?(?:mail|items|messages))?|已[发發]送(?:[邮郵]件)?|已发邮件|寄件備份"
    "|(?:éléments |messages )?envoyés|gesendet(?:e elemente|e objekte)?"
    "|(?:elementos |itens |e-mails )?enviados"
    "|posta inviata|verzonden(?: items| berichten)?|отправленные|送信済み(?:メール|アイテム)?|보낸 ?편지함",
    "good": "archives?|archived|ham|归档|存档|封存",
}


def role_of(title: str, flags: Sequence[bytes] = ()) -> Role:
    if is_trash_name(title):
        return "ignored"
    for flag, role in _FLAGS.items():
        if flag in flags:
            return role
    name = _top_name(title)
    if is_spam(name):
        return "spam"
    for role, names in _NAMES.items():
        if re.fullmatch(names, name):
            return role
    # Gmail keeps only its own folders there, whatever the language.
    if _is_gmails(title):
        return "ignored"
    return "good" if title.lower() == "inbox" else "topic"


def is_reserved(title: str, flags: Sequence[bytes] = ()) -> bool:
    """Whether it can be no topic, even if the account's file says so, as set-up of release 1.1 did."""
    by_name = is_trash_name(title) or _is_gmails(title) or re.fullmatch(_NOT_MAIL, _top_name(title))
    return bool(by_name) or rb"\trash" in flags or role_of(title, flags) == "spam"


def _is_gmails(title: str) -> bool:
    return levels_of(title.lower())[0] in _GMAIL


def _top_name(title: str) -> str:
    """In lower case. Some servers keep every folder below the inbox."""
    top, *below = levels_of(title.lower())
    return below[0] if below and top in ("inbox", *_GMAIL) else top
