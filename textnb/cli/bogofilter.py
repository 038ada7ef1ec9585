"""`textnb-bogofilter`: the streams and exit codes of bogofilter.

Python's own codes would read as verdicts, 1 as ham and 2 as unsure, so every failure here ends in 3.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, redirect_stdout
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from textnb import __version__
from textnb.cli import mail_pipe
from textnb.cli.bogofilter_flags import USAGE, Flags, asks_to_pass_through, parse
from textnb.cli.escaping import visible
from textnb.cli.output import plural
from textnb.cli.process import prepare_process
from textnb.document import Document
from textnb.errors import ArgumentError, CorpusError

if TYPE_CHECKING:
    from textnb.mail.bogosity import Bogofilter, Judgement

_EXIT_CODES = {"spam": 0, "ham": 1, "unsure": 2}
_ERROR = 3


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
            stack.enter_context(redirect_stdout(stack.enter_context(output.open("w"))))
        job = _Job(flags, stack)
        return job.pass_through() if "p" in flags else job.run()


class _Job:
    def __init__(self, flags: Flags, stack: ExitStack) -> None:
        self._flags, self._stack = flags, stack
        # That of the last message.
        self._code = _EXIT_CODES["unsure"]
        self._failed = False

    def _open(self) -> "Bogofilter":
        from textnb.mail.bogosity import Bogofilter

        flags = self._flags
        create = any(letter in flags for letter in "snu")
        bogofilter = Bogofilter(flags.model, flags.spam_cutoff, flags.ham_cutoff, create=create)
        return self._stack.enter_context(closing(bogofilter))

    def _exit_code(self) -> int:
        return _ERROR if self._failed else 0 if "e" in self._flags else self._code

    def pass_through(self) -> int:
        def stamp(raw: bytes) -> bytes:
            from textnb.sources.mail import parse_message

            bogofilter, messages = self._open(), _split(raw, "M" in self._flags)
            before = raw[: len(raw) - sum(map(len, messages))]
            stamped = (j.stamp(m) for m in messages for j in self._judge(bogofilter, [parse_message(m)]))
            return before + b"".join(stamped)

        # With -e the caller delivers what we write, as it does for `textnb mail filter`.
        self._failed = not mail_pipe.pass_through(stamp) and "e" not in self._flags
        return self._exit_code()

    def run(self) -> int:
        from textnb.tokens.features import BATCH_DOCUMENTS, batched

        bogofilter = self._open()
        if any(letter in self._flags for letter in "snSN"):
            self._register(bogofilter)
            return _ERROR if self._failed else 0
        # Under -b the caller waits for each answer, and under -u each verdict bears on the next.
        most = 1 if "b" in self._flags or "u" in self._flags else BATCH_DOCUMENTS
        for documents in batched(self._documents(mbox="M" in self._flags), most):
            for document, judgement in zip(documents, self._judge(bogofilter, documents), strict=True):
                self._print(bogofilter, document, judgement)
        return self._exit_code()

    def _register(self, bogofilter: "Bogofilter") -> None:
        from textnb.tokens.features import batched

        flags, count = self._flags, 0
        read = self._documents(mbox=True)
        for documents in batched(document for document in read if document.text or document.fields):
            count += len(documents)
            if "s" in flags or "n" in flags:
                bogofilter.learn(documents, spam="s" in flags)
            else:
                bogofilter.forget(documents, spam="S" in flags)
        if "v" in flags:
            mail_pipe.tell("", f"# {plural(count, 'message')}")

    def _judge(self, bogofilter: "Bogofilter", documents: list[Document]) -> Iterator["Judgement"]:
        for judgement in bogofilter.judge(documents, update="u" in self._flags):
            self._code = _EXIT_CODES[judgement.verdict]
            if "l" in self._flags:
                import syslog

                syslog.syslog(syslog.LOG_INFO | syslog.LOG_MAIL, judgement.header)
            yield judgement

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

    def _documents(self, *, mbox: bool) -> Iterator[Document]:
        """Each message, with its path for an id. That is empty for stdin."""
        if "b" in self._flags:
            lines = (os.fsdecode(line.rstrip(b"\r\n")) for line in sys.stdin.buffer)
            paths: Iterable[str] = filter(None, lines)
        else:
            paths = filter(None, self._flags.paths) if "B" in self._flags else [""]
        for path in paths:
            for item in _read(path, mbox):
                if isinstance(item, str):
                    self._failed = True
                    mail_pipe.tell("Error", item)
                # Claws waits for a line about each path, so one that cannot be read gets a line too.
                yield Document("", id=path) if isinstance(item, str) else item


def _split(data: bytes, mbox: bool) -> list[bytes]:
    from textnb.sources.mail import split_messages

    return (mbox and split_messages(data)) or [data]


def _read(path: str, mbox: bool) -> Iterator[Document | str]:
    """The messages in a file, a mail folder or, for "", stdin. One that cannot be read gives the cause."""
    from textnb.sources import Notice
    from textnb.sources.mail import mail_parts, parse_message

    try:
        folder = bool(path) and Path(path).is_dir()
        if not (mbox or folder):
            yield replace(parse_message(Path(path).read_bytes() if path else mail_pipe.read()), id=path)
            return
        # With "./" in front, no path is taken for a URL or for stdin.
        parts = mail_parts(os.path.join(os.curdir, path) if path else "-", None, force=True)  # noqa: PTH118
        if parts is None:
            yield f"{path}: {'not a Maildir or an MH folder. Name its files' if folder else 'no such file'}."
        for item in chain.from_iterable(parts or ()):
            yield item.message if isinstance(item, Notice) else item if folder else replace(item, id=path)
    except OSError as error:
        yield mail_pipe.cause(error)
    except CorpusError as error:
        yield str(error) if mbox or folder else f"{path or 'Standard input'}: {error}"
