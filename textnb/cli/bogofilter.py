"""`textnb-bogofilter`: the flags, streams and exit codes of bogofilter.

Python's own codes would read as verdicts, 1 as ham and 2 as unsure, so every failure here ends in 3.
"""

import getopt
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from textnb import __version__
from textnb.cli import mail_pipe
from textnb.cli.output import prepare_process
from textnb.core.document import BATCH_DOCUMENTS, Document, batched
from textnb.core.escapes import visible
from textnb.core.patterns import regex
from textnb.disk.paths import expanded
from textnb.disk.privacy import guard_words, open_output
from textnb.errors import ArgumentError, plural

if TYPE_CHECKING:
    from textnb.mail.bogofilter import Bogofilter, Judgement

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
_PASS_THROUGH = regex(r"-[^-IOodckmxyL]*p.*|--pass[a-z]*")
_EXIT_CODES = {"spam": 0, "ham": 1, "unsure": 2}
_ERROR = 3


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

    def has_any(self, letters: str) -> bool:
        return any(letter in self for letter in letters)

    @property
    def input(self) -> str:
        return self.values.get("I", "-")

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


def main() -> NoReturn:
    try:
        prepare_process()
        code = _run(sys.argv[1:])
    except BaseException as error:  # noqa: BLE001
        mail_pipe.tell("Error", mail_pipe.cause(error))
        code = _ERROR
    sys.exit(code)


def _run(arguments: list[str]) -> int:
    try:
        flags = parse(arguments)
    except ArgumentError:
        if asks_to_pass_through(arguments) and mail_pipe.has_mail_waiting():
            mail_pipe.write(mail_pipe.read())
        raise
    if "h" in flags or "V" in flags:
        mail_pipe.write((USAGE if "h" in flags else f"textnb-bogofilter version {__version__}\n").encode())
        return 0
    with ExitStack() as stack:
        if "I" in flags:
            sys.stdin = stack.enter_context(Path(flags.values["I"]).open())
        if "O" in flags:
            output = Path(flags.values["O"])
            if output.is_file() and os.path.samestat(output.stat(), os.fstat(sys.stdin.fileno())):
                raise ArgumentError(f"-O would empty {output}, which is the input. Name another file.")
            stack.enter_context(redirect_stdout(stack.enter_context(open_output(output, [flags.input]))))
        job = _Job(flags, stack)
        if "p" in flags:
            return job.pass_through()
        return job.register() if flags.has_any("snSN") else job.classify()


class _Job:
    def __init__(self, flags: Flags, stack: ExitStack) -> None:
        self._flags, self._stack = flags, stack
        # That of the last message.
        self._code = _EXIT_CODES["unsure"]
        self._progress = mail_pipe.LogProgress()

    def _open(self) -> "Bogofilter":
        # Late, so that -p passes mail on even where NumPy fails to load.
        from textnb.mail.bogofilter import Bogofilter

        flags = self._flags
        create = flags.has_any("snu")
        bogofilter = Bogofilter(
            flags.model, flags.spam_cutoff, flags.ham_cutoff, self._progress, create=create
        )
        return self._stack.enter_context(closing(bogofilter))

    def _exit_code(self) -> int:
        return _ERROR if self._progress.failed else 0 if "e" in self._flags else self._code

    def pass_through(self) -> int:
        def stamp(raw: bytes) -> bytes:
            bogofilter = self._open()
            if "u" in self._flags:
                guard_words(self._flags.model, self._flags.input, self._progress)
            stamped, judgements = bogofilter.stamp(raw, mbox="M" in self._flags, update="u" in self._flags)
            for judgement in judgements:
                self._note(judgement)
            return stamped

        # With -e the caller delivers what we write, as it does for `textnb mail filter`.
        return self._exit_code() if mail_pipe.pass_through(stamp) or "e" in self._flags else _ERROR

    def register(self) -> int:
        bogofilter, flags = self._open(), self._flags
        # Learning moves a message from its old label, so beside -s or -n, -N and -S add nothing.
        forget = not flags.has_any("sn")
        spam = "S" in flags if forget else "s" in flags
        count = bogofilter.register(self._documents(bogofilter, mbox=True), spam=spam, forget=forget)
        if "v" in flags:
            mail_pipe.tell("", f"# {plural(count, 'message')}")
        return _ERROR if self._progress.failed else 0

    def classify(self) -> int:
        bogofilter, flags = self._open(), self._flags
        # Under -b the caller waits for each answer, and under -u each verdict bears on the next.
        most = 1 if flags.has_any("bu") else BATCH_DOCUMENTS
        past_a_limit = False
        for documents in batched(self._documents(bogofilter, mbox="M" in flags), most):
            judgements = bogofilter.judge(documents, update="u" in flags)
            for document, judgement in zip(documents, judgements, strict=True):
                past_a_limit |= judgement.past_a_limit
                self._note(judgement)
                self._print(bogofilter, document, judgement)
        # A batch's verdicts are in its output. Beside a warning, any other code would pass for a failure.
        if past_a_limit and flags.has_any("bBM") and flags.has_any("tTv"):
            self._code = 0
        return self._exit_code()

    def _note(self, judgement: "Judgement") -> None:
        self._code = _EXIT_CODES[judgement.verdict]
        if "l" in self._flags:
            import syslog

            syslog.syslog(syslog.LOG_INFO | syslog.LOG_MAIL, judgement.header)

    def _print(self, bogofilter: "Bogofilter", document: Document, judgement: "Judgement") -> None:
        path, letters = document.id or "", self._flags.letters
        letter, score = judgement.verdict[0].upper(), judgement.score
        if "T" in letters:
            line = f"{score:.16f}" if letters.count("T") > 1 else f"{letter} {score:g}"
        elif "t" in letters:
            path, line = "", f"{letter} {score:f}"
        elif "v" in letters:
            evidence = bogofilter.evidence(document) if letters.count("v") > 1 else []
            line = "\n".join([judgement.header, *(f"  {w:+8.3f}  {visible(name)}" for name, w in evidence)])
        else:
            return
        shown = visible(path) if "\n" in path or sys.stdout.isatty() else path
        mail_pipe.write((os.fsencode(shown) + b" " if path else b"") + f"{line}\n".encode())

    def _documents(self, bogofilter: "Bogofilter", *, mbox: bool) -> Iterator[Document]:
        """Each message, with its path for an id. That is empty for stdin."""
        if "b" in self._flags:
            lines = (os.fsdecode(line.rstrip(b"\r\n")) for line in sys.stdin.buffer)
            paths: Iterable[str] = filter(None, lines)
        else:
            paths = filter(None, self._flags.paths) if "B" in self._flags else [""]
        for path in paths:
            if self._flags.has_any("snu"):
                guard_words(self._flags.model, path or self._flags.input, self._progress)
            yield from bogofilter.read(path, mail_pipe.read, mbox=mbox)
