"""The flags of `textnb-bogofilter`, which are bogofilter's own."""

import getopt
import os
import re
from dataclasses import dataclass
from pathlib import Path

from textnb.errors import ArgumentError
from textnb.paths import expanded

USAGE = """\
Usage: textnb-bogofilter [FLAGS] < message

  Classify mail with bogofilter's flags, output and exit codes: 0 spam, 1 ham, 2 unsure, 3 error.

  -s, -n      Learn as spam, or as ham.
  -S, -N      Forget what was learned as spam, or as ham.
  -p          Copy the message to stdout, with an X-Bogosity header.
  -e          Exit with 0 for every verdict.
  -u          Learn the verdict, unless it is unsure.
  -v, -vv     Print the header, and then the evidence.
  -t, -T, -TT Print a letter and the score, or the score alone.
  -M          The input is an mbox.
  -b          Read paths from stdin, one a line.
  -B PATH...  Read these files and mail folders.
  -I FILE     Read this file in place of stdin.
  -O FILE     With -p, write this file in place of stdout.
  -o S[,H]    The cut-offs for spam and ham. With H at 0, nothing is unsure.
  -d DIR      Use DIR/textnb.model.  [default: $TEXTNB_MODEL, else $BOGOFILTER_DIR, else ~/.bogofilter]
  -l          Log each verdict to syslog.
  -V, -h      Print the version, or this help.

  -C, -q and --unicode are accepted, and change nothing.
"""

_SHORT = "snSNpeuvtTMbBlCqVhI:O:o:d:"
# Each long flag, and the key under which it is kept: its short flag, if it has one.
_LONG = {
    "register-spam": "s",
    "register-ham": "n",
    "unregister-spam": "S",
    "unregister-nonspam": "N",
    "passthrough": "p",
    "ham-true": "e",
    "update-as-scored": "u",
    "verbosity": "v",
    "terse": "t",
    "fixed-terse-format": "T",
    "classify-mbox": "M",
    "classify-stdin": "b",
    "classify-files": "B",
    "use-syslog": "l",
    "no-config-file": "C",
    "quiet": "q",
    "version": "V",
    "help": "h",
    "input-file=": "I",
    "output-file=": "O",
    "bogofilter-dir=": "d",
    "spam-cutoff=": "spam",
    "ham-cutoff=": "ham",
    "unicode=": "unicode",
}
_KEYS = {f"--{name.rstrip('=')}": key for name, key in _LONG.items()}
_CONFLICTS = ("sn", "SN", "sS", "nN", "bB", "bI", "BI", "pb", "pB", *(a + b for a in "up" for b in "snSN"))
_PASS_THROUGH = re.compile(r"-[^-IOodckmxyL]*p.*|--pass[a-z]*")


@dataclass(frozen=True)
class Flags:
    # The flags of one letter, as often as each was given.
    letters: str
    values: dict[str, str]
    paths: list[str]
    spam_cutoff: float | None
    ham_cutoff: float | None

    def __contains__(self, letter: str) -> bool:
        return letter in self.letters

    @property
    def model(self) -> Path:
        if "d" not in self and (named := os.environ.get("TEXTNB_MODEL")):
            return expanded(named)
        folder = self.values.get("d") or os.environ.get("BOGOFILTER_DIR") or "~/.bogofilter"
        return expanded(folder) / "textnb.model"


def asks_to_pass_through(arguments: list[str]) -> bool:
    """Whether -p is among arguments that `parse` has refused."""
    return any(map(_PASS_THROUGH.fullmatch, arguments))


def parse(arguments: list[str]) -> Flags:
    try:
        pairs, paths = getopt.gnu_getopt(arguments, _SHORT, [*_LONG])
    except getopt.GetoptError as error:
        raise ArgumentError(
            f"The {error.msg}. For the flags that there are, run textnb-bogofilter -h."
        ) from None
    keyed = [(_KEYS.get(flag, flag[1]), value) for flag, value in pairs]
    letters, values = "".join(key for key, _ in keyed if len(key) == 1), dict(keyed)
    for pair in _CONFLICTS:
        if {*pair} <= {*letters}:
            raise ArgumentError(f"-{pair[0]} and -{pair[1]} cannot be used together. Leave one out.")
    if paths and "B" not in letters:
        raise ArgumentError(f"{paths[0]} is not a flag. To read it as mail, put -B or -I before it.")
    if "O" in letters and "p" not in letters:
        raise ArgumentError("-O names the file for -p to write. Add -p.")
    spam, _, ham = values.get("o", "").partition(",")
    return Flags(letters, values, paths, _cutoff(values.get("spam", spam)), _cutoff(values.get("ham", ham)))


def _cutoff(text: str) -> float | None:
    try:
        return float(text) if text else None
    except ValueError:
        raise ArgumentError(f"A cut-off must be a number from 0 to 1, not {text!r}.") from None
