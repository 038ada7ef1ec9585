"""The docs' examples run, their links lead somewhere, and they leave no command out."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
from support import ROOT, commands, run

from textnb import Classifier, Tagger
from textnb.mail import MailFilter

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "corpora" / "README.md"]
TEXTS = {page: page.read_text("utf-8") for page in PAGES}
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def pages_with_examples():
    for page, text in TEXTS.items():
        if blocks := re.findall(r"^```(console|pycon)\n(.*?)^```", text, re.M | re.S):
            needs_encoder = any("--semantic" in block for _, block in blocks)
            yield pytest.param(blocks, id=page.name, marks=[pytest.mark.semantic] * needs_encoder)


def check_shell(text):
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for example in re.split(r"^\$ ", text, flags=re.M)[1:]:
        command, expected = re.fullmatch(r"([^\n]*<<EOF\n.*?\nEOF|[^\n]*)\n(.*)", example, re.S).groups()
        shown = subprocess.run(
            ["bash", "-c", f"exec 2>&1; {command}"], env=environment, stdout=subprocess.PIPE, check=False
        ).stdout.decode()
        assert doctest.OutputChecker().check_output(expected, shown, FLAGS), f"{command}\n{shown}"


@pytest.mark.parametrize("blocks", [*pages_with_examples()])
def test_examples(here, blocks):
    """A page's examples run in order, in one folder, and those in Python share their names."""
    shutil.copytree(ROOT / "corpora", "corpora")
    names = {}
    for language, text in blocks:
        if language == "console":
            check_shell(text)
        else:
            examples = doctest.DocTestParser().get_doctest(text, names, "page", None, 0)
            assert doctest.DocTestRunner(optionflags=FLAGS).run(examples, clear_globs=False).failed == 0
            names = examples.globs


@pytest.mark.parametrize("cls", [Classifier, Tagger, MailFilter])
def test_docstring_examples(cls):
    examples = doctest.DocTestParser().get_doctest(cls.__doc__, {cls.__name__: cls}, cls.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert failed == 0 < attempted


def test_every_command_and_option_is_documented():
    manual, missing = "".join(TEXTS.values()), []
    for path, command in commands():
        names = [[" ".join(["textnb", *path])]]
        names += [param.opts for param in command.params if isinstance(param, click.Option)]
        missing += [
            spellings
            for spellings in names
            if not any(re.search(rf"{s}(?![\w-])", manual) for s in spellings)
        ]
    assert missing == []


def test_every_public_name_is_documented():
    manual = "".join(text for page, text in TEXTS.items() if page.name != "CHANGELOG.md")
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", manual, re.S))
    surface = (ROOT / "tests" / "promises" / "surface.txt").read_text("utf-8")
    names = {*re.findall(r"^textnb\.(?:\w+\.)*(\w+)", surface, re.M)}
    assert "least_sure" in names
    assert names - {*re.findall(r"\w+", code)} == set()


def test_the_source_files_that_are_named_exist():
    named = {name for text in TEXTS.values() for name in re.findall(r"`(\w+/[\w/]+\.py)`", text)}
    assert named
    assert [name for name in named if not ((ROOT / name).exists() or (ROOT / "textnb" / name).exists())] == []


def test_links_lead_to_files_and_headings():
    for page, text in TEXTS.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            linked = (page.parent / target).resolve() if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", TEXTS[linked], re.M)
                assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in TEXTS[ROOT / "README.md"]
    ] == []


@pytest.mark.parametrize(("page", "table"), [("README.md", "faq.csv"), ("README.zh.md", "问答.csv")])
def test_the_readmes_bot_and_textbook_commands(here, page, table):
    shutil.copytree(ROOT / "corpora", "corpora")
    text = TEXTS[ROOT / page].replace(table, "starter:intents")
    for command in re.findall(r"^textnb (train starter:.*|table .*|net .*)", text, re.M):
        run(*shlex.split(command, comments=True))
    (program,) = re.findall(r"^```python\n(.*?)^```", text, re.M | re.S)
    exec(program, bot := {})
    with bot["gate"], bot["intents"]:
        (lesson,) = bot["gate"].lessons()
        messages = ["我要退款", lesson.text, "恭喜您中奖了，点击链接领取奖金", "qwzx"]
        refund, *others = (bot["route"](message, 7) for message in messages)
    assert refund == "refund"
    assert re.findall(r'(?:return|or) "(.*)"', program) == others
