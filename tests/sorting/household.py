"""A small library of every kind of file, as a household might have filed it."""

import itertools
import os
import random
import signal
import sys
from pathlib import Path

import docx
from sources.packing import zipped
from sources.reading import as_bytes, pdf, workbook, write
from support import records

from textnb.core.progress import Progress
from textnb.sorting.home import home_of

COMMAND = [sys.executable, "-m", "textnb", "sort", "in", "--into", "lib", "--format", "jsonl"]
WORDS = {
    "Bills": "invoice amount due payment account total tax balance customer charge paid reference",
    "Hobbies/Sports": "match goal team league coach season score player training referee cup stadium",
    "Hobbies/Cooking": "recipe flour oven butter sugar bake minutes onion salt stir pan garlic",
    "工作/会议": "会议 纪要 项目 进度 部门 讨论 决定 负责人 议程 汇报 计划 经理",
    None: "telescope galaxy orbit comet nebula planet lunar eclipse gravity quasar photon meteor",
}
NAMES = {"Bills": "Invoice_2026-0{}", "工作/会议": "会议纪要{}"}
SUFFIXES = ".txt", ".docx", ".xlsx", ".md", ".pptx", ".pdf"


def text(subject, seed=0):
    return " ".join(random.Random(f"{subject}{seed}").choices(f"{WORDS[subject]} the of and".split(), k=14))


def slides(words):
    import pptx

    show = pptx.Presentation()
    show.slides.add_slide(show.slide_layouts[0]).shapes.title.text = words
    return as_bytes(show)


def letter(words):
    document = docx.Document()
    document.add_paragraph(words)
    return as_bytes(document)


def picture(seed):
    return b"\x89PNG\r\n\x1a\n" + random.Random(seed).randbytes(300)


def put(path, content):
    """A file, in the format that its name calls for, that was finished long ago."""
    makers = {
        ".docx": letter,
        ".pptx": slides,
        ".pdf": pdf,
        ".xlsx": lambda words: as_bytes(workbook(Sheet=[words.split()[n : n + 2] for n in range(0, 14, 2)])),
        ".zip": lambda words: zipped({"inner.txt": words}),
    }
    path = Path(path)
    write(path, makers.get(path.suffix, str)(content) if isinstance(content, str) else content)
    os.utime(path, (10**9, 10**9))
    return path


def fill(library):
    for subject in filter(None, WORDS):
        for n, suffix in enumerate(SUFFIXES):
            # The PDFs made here hold only Latin letters.
            suffix = ".html" if suffix == ".pdf" and not subject.isascii() else suffix
            name = NAMES.get(subject, f"{len(subject)}{{}}").format(n)
            put(library / subject / f"{name}{suffix}", text(subject, n))
    for n in range(6):
        put(library / f"Photos/IMG_{n:04}.png", picture(n))


def tree(folder):
    """Each visible file's bytes, by its path."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and ".textnb" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def model(library="lib"):
    """The file of the library's model."""
    return home_of(Path(library).resolve(), Progress(), dry_run=True).model


def sort(*options, **more):
    """For each file's name, the folder that it went to, or why it stays."""
    found = records("sort", "in", "--into", "lib", *options, **more)
    return {Path(r["file"]).name: r["folder"] if r["to"] else r["reason"] for r in found}


def undo(*options):
    return {Path(r["file"]).name: r["reason"] or Path(r["to"]).name for r in records("undo", "lib", *options)}


def killed_at(step, work, functions):
    """Do the work in a child that is killed before its nth call of these. False if it has fewer."""
    if not (child := os.fork()):
        steps = itertools.count()
        for owner, name in functions:

            def counted(*arguments, function=getattr(owner, name), **options):  # noqa: B008
                if next(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return function(*arguments, **options)

            setattr(owner, name, counted)
        try:
            work()
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] == signal.SIGKILL
