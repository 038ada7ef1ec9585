"""The text of a service that keeps the saved accounts sorted."""

import os
import plistlib
import sys
from pathlib import Path
from typing import NamedTuple

_ARGUMENTS = ("-m", "textnb", "mail", "sort", "--watch")
# A service does not get the shell's environment. PATH finds the password command. None holds a secret.
_VARIABLES = ("PATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "SSL_CERT_FILE")
_RESTART_SECONDS = 60


class Service(NamedTuple):
    path: str
    text: str
    # The command that starts it, now and at each login.
    start: str


def service(platform: str, log: Path) -> Service:
    """For launchd on macOS, and otherwise for systemd."""
    variables = {name: os.environ[name] for name in _VARIABLES if os.environ.get(name)}
    if platform == "darwin":
        path = "~/Library/LaunchAgents/textnb.mail.plist"
        job = {
            "Label": "textnb.mail",
            "ProgramArguments": [sys.executable, *_ARGUMENTS],
            "EnvironmentVariables": variables,
            "StandardOutPath": str(log),
            "StandardErrorPath": str(log),
            "KeepAlive": True,
            "ThrottleInterval": _RESTART_SECONDS,
        }
        return Service(path, plistlib.dumps(job).decode(), f"launchctl bootstrap gui/$(id -u) {path}")
    lines = [
        "[Unit]",
        "Description=Sort mail with textnb",
        "[Service]",
        f"ExecStart={_quoted(sys.executable)} {' '.join(_ARGUMENTS)}",
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()),
        f"StandardOutput=append:{str(log).replace('%', '%%')}",
        "Restart=on-failure",
        f"RestartSec={_RESTART_SECONDS}",
        "[Install]",
        "WantedBy=default.target",
    ]
    path = f"{variables.get('XDG_CONFIG_HOME', '~/.config')}/systemd/user/textnb-mail.service"
    return Service(path, "\n".join([*lines, ""]), "systemctl --user enable --now textnb-mail")


def _quoted(word: str) -> str:
    """As systemd.syntax(7) prescribes."""
    return '"' + word.translate(str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "%": "%%"})) + '"'
