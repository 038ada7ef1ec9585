"""What --help shows."""

import re

import click
from support import commands, run


def test_every_help_has_an_example():
    for path, command in commands():
        if not isinstance(command, click.Group):
            example = run(*path, "--help").stdout.partition("Example")[2]
            assert " ".join(["textnb", *path]) in example, path


def test_help_lists_each_command_once_under_its_job():
    sections = [
        block.splitlines() for block in run("--help").stdout.partition("Options:")[2].split("\n\n")[1:]
    ]
    jobs = {title: re.findall(r"^  (\w+)  ", "\n".join(rows), re.M) for title, *rows in sections}
    assert jobs["Sort files:"] == ["sort", "undo"]
    assert jobs["Tables and networks:"] == ["table", "net"]
    listed = sorted(verb for verbs in jobs.values() for verb in verbs)
    assert listed == sorted(path[0] for path, _ in commands() if len(path) == 1)
    examples = re.findall(r"^ +textnb (\w+)", run("--help").stdout, re.M)
    assert all({*verbs} & {*examples} for verbs in jobs.values())


def test_help_sums_each_command_up_as_its_own_help_does():
    shown = " ".join(run("--help").stdout.split())
    for path, command in commands():
        if len(path) == 1:
            assert f"{path[0]} {command.get_short_help_str(1000)}" in shown
