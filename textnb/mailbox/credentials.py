"""Where an IMAP password or token comes from. None is ever written to a file of ours, or shown."""

import os
import re
from dataclasses import dataclass, field

from textnb.errors import MailError

PASSWORD = "TEXTNB_IMAP_PASSWORD"
TOKEN = "TEXTNB_IMAP_TOKEN"
_KEYRING_SERVICE = "textnb"
# Leaves time to type a passphrase.
_COMMAND_TIMEOUT_SECONDS = 120


class SecretError(MailError):
    """There is no password or token that works."""


class RefusedSecretError(SecretError):
    """There is one, and the server has refused it."""


@dataclass(frozen=True)
class Credentials:
    """The places to look in before the environment variables."""

    typed: str = field(default="", repr=False)
    token_command: str = field(default="", repr=False)
    password_command: str = field(default="", repr=False)
    keyring: bool = False
    # False where the variables may be meant for another server.
    variables: bool = True

    def secret(self, login: str) -> tuple[str, bool]:
        """The secret for USER@HOST, or "", and whether it is an OAuth2 token."""
        if self.typed:
            return self.typed, False
        if self.token_command:
            return _output(self.token_command, "The account's token_command"), True
        if self.password_command:
            return _output(self.password_command, "The account's password_command"), False
        if self.keyring and (password := _from_keyring(login)):
            return password, False
        if not self.variables:
            return "", False
        token = _variable(TOKEN)
        return token or _variable(PASSWORD), bool(token)

    @property
    def lack(self) -> str:
        """What to say if there is no secret."""
        fix = f"Set ${PASSWORD} or ${PASSWORD}_COMMAND; for OAuth2, ${TOKEN} or ${TOKEN}_COMMAND."
        if not self.variables:
            fix = "Two servers cannot share the variables: name this account, or give it a password_command."
        return f"no password{' in the keyring' * self.keyring}. {fix}"


def in_environment(names: tuple[str, ...] = (PASSWORD, TOKEN)) -> bool:
    return any(os.environ.get(name + end) for name in names for end in ("", "_COMMAND"))


def _variable(name: str) -> str:
    value, command = os.environ.get(name, ""), os.environ.get(f"{name}_COMMAND")
    return _output(command, f"${name}_COMMAND") if command and not value else _first_line(value)


def _first_line(text: str) -> str:
    return re.split(r"[\r\n]", text)[0]


def _output(command: str, name: str) -> str:
    import subprocess

    try:
        value = subprocess.check_output(
            command, shell=True, stdin=subprocess.DEVNULL, timeout=_COMMAND_TIMEOUT_SECONDS
        ).decode()
    except (subprocess.SubprocessError, OSError, UnicodeError):
        value = ""
    if not value.strip():
        # Neither the command nor its output is quoted: either may hold the secret.
        raise MailError(f"{name} failed or printed nothing. Try it in a shell.")
    return _first_line(value)


def _from_keyring(login: str) -> str | None:
    import keyring

    try:
        return keyring.get_password(_KEYRING_SERVICE, login)
    except Exception:  # noqa: BLE001 (each backend has errors of its own)
        return None


def keep_in_keyring(login: str, password: str) -> bool:
    """False if this machine has no keyring that will take it."""
    import keyring

    try:
        keyring.set_password(_KEYRING_SERVICE, login, password)
    except Exception:  # noqa: BLE001
        return False
    return _from_keyring(login) == password
