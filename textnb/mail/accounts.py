"""An account: a mailbox, its model and how to sort it. A saved one has a file, which the user may edit."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, get_args

import tomlkit
from tomlkit.exceptions import TOMLKitError

from textnb.bayes.cutoffs import MailRule
from textnb.core.labels import is_spam
from textnb.core.patterns import regex
from textnb.core.progress import Notice, Progress
from textnb.disk.paths import data_folder, expanded, user_folder
from textnb.disk.writing import write_file
from textnb.errors import ArgumentError, MailError, listed
from textnb.mail.roles import Role, is_reserved, role_of
from textnb.mailbox.credentials import Credentials
from textnb.mailbox.files import is_maildir
from textnb.mailbox.folders import Folder, Mailbox
from textnb.mailbox.imap_url import ImapUrl, is_imap_url

# What a saved account reads of a message. The rest is nearly always attachments.
MESSAGE_BYTES = 64_000

_TEMPLATE = """\
# An account of `textnb mail sort`. Running `textnb mail setup` again keeps what you change here.
mailbox = ""
model = ""

# Senders whose mail is never junked, and always junked: "ann@example.com", or "example.com" for a domain.
allow = []
block = []

# spam_cutoff = 0.9
# ham_cutoff = 0.2

# Where an IMAP password or OAuth2 token comes from, if not from the TEXTNB_IMAP_ variables.
keyring = false
# password_command = "pass show mail"
# token_command = "oama access me@example.com"

# Topics that set-up has offered to file, and will not offer again.
offered = []

[to]
# label = "Folder". Other mail stays in the inbox. The label "unsure" is for mail that is in doubt.

[folders]
# What set-up learns each folder as: "spam", "good", "sent", "topic" or "ignored".
"""
_TEXT, _NUMBER, _LIST, _TABLE = "text in quotes", "a number", "a list of texts in quotes", "a table of texts"
_KINDS = {
    **dict.fromkeys(["mailbox", "model", "password_command", "token_command"], _TEXT),
    **dict.fromkeys(["spam_cutoff", "ham_cutoff"], _NUMBER),
    **dict.fromkeys(["allow", "block", "offered"], _LIST),
    **dict.fromkeys(["to", "folders"], _TABLE),
    "keyring": "true or false",
}
_SENDER = regex(r"(?:[^\s@<>*,]+@|\*?@|\*\.)?[^\s@<>*,]+")


def _settings_folder() -> Path:
    return user_folder("XDG_CONFIG_HOME", "~/.config") / "accounts"


@dataclass(frozen=True)
class Account:
    """The fields from `mailbox` to `folders` are the keys of the file.

    A mailbox that is sorted with a model of the user's own is an unsaved account, which has no name.
    """

    name: str
    mailbox: str
    model: str
    allow: Sequence[str] = ()
    block: Sequence[str] = ()
    spam_cutoff: float | None = None
    ham_cutoff: float | None = None
    keyring: bool = False
    password_command: str = field(default="", repr=False)
    token_command: str = field(default="", repr=False)
    offered: Sequence[str] = ()
    to: Mapping[str, str] = field(default_factory=dict)
    folders: Mapping[str, Role] = field(default_factory=dict)
    # Whether this command may take its secret from the environment.
    variables: bool = True

    @property
    def is_saved(self) -> bool:
        return bool(self.name)

    @property
    def path(self) -> Path:
        return _settings_folder() / f"{self.name}.toml"

    @property
    def memory(self) -> Path:
        if self.is_saved:
            return data_folder() / f"{self.name}.sort"
        return Path(f"{os.path.realpath(expanded(self.model))}.sort")

    @property
    def log(self) -> Path:
        """Where the service that sorts all accounts is to write."""
        return data_folder() / "mail.log"

    @property
    def is_remote(self) -> bool:
        return is_imap_url(self.mailbox)

    @property
    def needs_variables(self) -> bool:
        """Whether its password or token can come only from the environment."""
        return self.is_remote and not (self.keyring or self.password_command or self.token_command)

    @property
    def credentials(self) -> Credentials:
        return Credentials("", self.token_command, self.password_command, self.keyring, self.variables)

    def rule(self) -> MailRule:
        return MailRule(spam_cutoff=self.spam_cutoff, ham_cutoff=self.ham_cutoff)

    def with_options(
        self, model: str | None, to: Mapping[str, str], spam_cutoff: float | None, ham_cutoff: float | None
    ) -> "Account":
        """With a command's options, as far as it has them, in place of the file's."""
        account = replace(
            self,
            model=model or self.model,
            to={**self.to, **to},
            spam_cutoff=self.spam_cutoff if spam_cutoff is None else spam_cutoff,
            ham_cutoff=self.ham_cutoff if ham_cutoff is None else ham_cutoff,
        )
        account.rule()  # Refuses cut-offs that do not go together.
        return account

    def role(self, folder: Folder) -> Role:
        """What the file says of the folder, or else of the nearest one above it, or else its usual role."""
        title, usual = folder.title, role_of(folder.title, folder.flags)
        while title not in self.folders and usual == "topic" and "/" in title:
            title = title.rpartition("/")[0]
        role = self.folders.get(title, usual)
        return usual if role == "topic" and is_reserved(folder.title, folder.flags) else role

    def junk(self, mailbox: Mailbox) -> Folder:
        """The folder that is most plainly for spam, or else one to be made."""

        def signs(folder: Folder) -> tuple[bool, ...]:
            return self.role(folder) == "spam", rb"\junk" in folder.flags, is_spam(folder.title)

        folders = [folder for folder in mailbox.folders() if any(signs(folder))]
        return max(folders, key=signs) if folders else mailbox.folder("Junk")

    def command(self, verb: str) -> str:
        """What to type to do something with this account."""
        names = [self.name] if self.is_saved else [self.mailbox, "-m", self.model]
        return shlex.join(["textnb", "mail", verb, *names])

    def has_model(self, path: str) -> bool:
        return os.path.realpath(expanded(path)) == os.path.realpath(expanded(self.model))

    def make_folders(self) -> None:
        for folder in (self.path.parent, self.memory.parent):
            folder.mkdir(0o700, parents=True, exist_ok=True)

    def save(self, routes_before: Mapping[str, str]) -> None:
        """Write what set-up decides, and keep the rest of the file as it is, with its comments."""
        document = _parsed(self.path) if self.path.exists() else tomlkit.parse(_TEMPLATE)
        for key in ("mailbox", "model", "keyring", "offered"):
            if document.get(key) != (value := getattr(self, key)):
                document[key] = [*value] if key == "offered" else value
        routes, roles = (document.setdefault(key, tomlkit.table()) for key in ("to", "folders"))
        # A route to a renamed folder gives way, unless the user has edited it since set-up began.
        for label, title in routes_before.items() - self.to.items():
            if routes.get(label) != title:
                continue
            if label in self.to:
                routes[label] = self.to[label]
            else:
                del routes[label]
        for table, values in (routes, self.to), (roles, self.folders):
            table.update({name: value for name, value in values.items() if name not in table})
        write_file(self.path, document.as_string().encode(errors="replace"), mode=0o600)


def _parsed(path: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(path.read_text("utf-8-sig"))
    except OSError as error:
        raise MailError(
            f"{path}: {error.strerror}. Put the file back, or set the account up again."
        ) from error
    except (TOMLKitError, UnicodeError) as error:
        raise MailError(f"{path}: {error}. Mend the file, which must be TOML in UTF-8.") from error


def _kind_of(value: Any) -> str:
    if isinstance(value, list | dict):
        texts = all(isinstance(item, str) for item in (value if isinstance(value, list) else value.values()))
        return (_LIST if isinstance(value, list) else _TABLE) if texts else ""
    return {str: _TEXT, int: _NUMBER, float: _NUMBER, bool: _KINDS["keyring"]}.get(type(value), "")


def _read(path: Path) -> Account:
    values = {"mailbox": None, "model": None} | _parsed(path).unwrap()
    for key, value in values.items():
        if key not in _KINDS:
            raise MailError(f"{path}: there is no setting {key!r}. The settings are {listed(_KINDS)}.")
        if _kind_of(value) != _KINDS[key]:
            raise MailError(f"{path}: {key} must be {_KINDS[key]}, and settings come before [to].")
    account = Account(path.stem, **values)  # type: ignore[arg-type]
    for entry in (*account.allow, *account.block):
        if not _SENDER.fullmatch(entry.strip()):
            raise MailError(f"{path}: {entry!r} is neither an address nor a domain. Write it bare.")
    for title, role in account.folders.items():
        if role not in get_args(Role):
            raise MailError(
                f"{path}: the folder {title!r} is {role!r}. Make it one of {listed(get_args(Role))}."
            )
    try:
        account.rule()
        _canonical(account.mailbox)
    except (ArgumentError, MailError) as error:
        raise MailError(f"{path}: {error}") from error
    return account


def read_again(account: Account) -> Account:
    """As its file is now."""
    return replace(_read(account.path), variables=account.variables) if account.is_saved else account


def _read_all() -> tuple[list[Account], list[MailError]]:
    """The accounts whose files can be read, and what is wrong with the others."""
    accounts, faults = [], []
    for path in sorted(_settings_folder().glob("[!.]*.toml")):
        try:
            accounts.append(_read(path))
        except MailError as error:
            faults.append(error)
    return accounts, faults


def saved_accounts(progress: Progress | None = None) -> list[Account]:
    """With `progress`, a faulty file is told to it as a failure, and stops no other account."""
    accounts, faults = _read_all()
    if faults and not (progress and accounts):
        raise faults[0]
    if progress:
        for fault in faults:
            progress.tell(Notice("failure", str(fault)))
    return accounts


def _canonical(location: str) -> str:
    """One spelling of a mailbox, which holds in any current folder."""
    if is_imap_url(location):
        url = ImapUrl.parse(location)
        return str(replace(url, folder="INBOX") if url.folder.upper() == "INBOX" else url)
    path = Path(os.path.realpath(expanded(location)))
    # The folder that holds an account, in mbsync's layout, stands for its inbox.
    with suppress(OSError):
        return str(next(filter(is_maildir, (path, path / "INBOX", path / "Inbox", path / "inbox")), path))
    return str(path)


def find_account(location: str) -> Account | None:
    """The one with this mailbox, or else this name."""
    (accounts, faults), mailbox = _read_all(), _canonical(location)
    same = [account for account in accounts if _canonical(account.mailbox) == mailbox]
    found = same or [account for account in accounts if account.name == location]
    # It may be the one that cannot be read.
    if faults and not found:
        raise faults[0]
    return next(iter(found), None)


def accounts_to_sort(location: str | None, model: str | None, progress: Progress) -> list[Account]:
    """Those that `mail sort` and `mail undo` mean by MAILBOX and -m."""
    own_model = model or os.environ.get("TEXTNB_MODEL")
    if saved := _saved_to_sort(location, model, own_model, progress):
        return [replace(account, model=model or account.model) for account in saved]
    if location and own_model:
        return [Account("", location, own_model)]
    missing = "That is no saved account" if location else "No account is saved"
    raise ArgumentError(f"{missing}. Run `textnb mail setup MAILBOX`, or give a MAILBOX and a --model.")


def _saved_to_sort(
    location: str | None, model: str | None, own_model: str | None, progress: Progress
) -> list[Account]:
    """A mailbox with any model but its account's is not that account. `own_model` may be $TEXTNB_MODEL."""
    if location is None:
        accounts = saved_accounts(progress)
        chosen = [account for account in accounts if not model or account.has_model(model)]
        if accounts and not chosen:
            raise ArgumentError(f"{model} is no saved account's model. Name the MAILBOX that it is to sort.")
        return _without_shared_variables(chosen)
    if own_model and (is_imap_url(location) or os.path.lexists(expanded(location))):
        with suppress(MailError):  # A fault in an account's file must not stop a command that needs none.
            account = find_account(location)
            return [account] if account and account.has_model(own_model) else []
        return []
    return [*filter(None, [find_account(location)])]


def _without_shared_variables(accounts: Sequence[Account]) -> list[Account]:
    """The environment holds one secret, which must go to no server but its own."""
    hosts = {account.name: ImapUrl.parse(account.mailbox).host for account in accounts if account.is_remote}
    wanting = {hosts[account.name] for account in accounts if account.needs_variables} or {*hosts.values()}
    return [replace(account, variables=wanting == {hosts.get(account.name)}) for account in accounts]


def account_to_set_up(location: str, model: str | None) -> Account:
    """The saved account that this mailbox or name means, or a new one."""
    account = find_account(location) or _new_account(location)
    if model is None:
        return account
    for other in saved_accounts():
        if other.name != account.name and other.has_model(model):
            raise MailError(f"{model} is the model of the account {other.name}. Name another file.")
    return replace(account, model=os.path.abspath(expanded(model)))  # noqa: PTH100


def _new_account(location: str) -> Account:
    """With a name that is free. Its file is not yet written."""
    if "@" in location and "/" not in location and not os.path.lexists(location):
        raise MailError(
            f"{location} is no folder and no saved account. For an address, name its IMAP server too: "
            f"imaps://{location}@SERVER"
        )
    mailbox = _canonical(location)
    if is_imap_url(mailbox):
        url = ImapUrl.parse(mailbox)
        stem = url.user if "@" in url.user else url.login
    else:
        path = Path(mailbox)
        stem = path.parent.name if path.name.lower() == "inbox" else path.name
    stem = re.sub(r"[^\w@.+-]+", "_", stem).lstrip(".-")[:60] or "mail"
    # What is left of a deleted account must not pass to a new one.
    taken = {
        file.stem.lower() for file in (*_settings_folder().glob("*.toml"), *data_folder().glob("*.sort"))
    }
    name = next(name for n in count(1) if (name := f"{stem}-{n}" if n > 1 else stem).lower() not in taken)
    return Account(name, mailbox, str(data_folder() / f"{name}.model"))
