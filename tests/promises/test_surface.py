"""The public names, signatures and flags. A line may be added to surface.txt, but none may change or go."""

import dataclasses
import importlib
import inspect
from pathlib import Path

import click
from support import commands

PINNED = Path(__file__).with_name("surface.txt").read_text("utf-8").splitlines()


def parameters(name, function):
    """A line for each, so that a new optional parameter changes no old line."""
    yield name
    listed = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, parameter in enumerate(listed):
        position = f"{place}: " if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD else ""
        yield f"{name}({position}{parameter.replace(annotation=parameter.empty)})"


def members(name, cls):
    if dataclasses.is_dataclass(cls):
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(cls))
        return
    own = [base for base in cls.__mro__ if base.__module__.startswith("textnb")]
    for member in sorted({member for base in own for member in vars(base)}):
        value = getattr(cls, member)
        if member == "__init__":
            yield from parameters(name, value)
        elif not member.startswith(("_", "set_")):
            yield from parameters(f"{name}.{member}", value) if callable(value) else [f"{name}.{member}"]


def surface():
    for module in map(importlib.import_module, ("textnb", "textnb.mail", "textnb.tables", "textnb.sklearn")):
        for name in module.__all__:
            yield f"{module.__name__}.{name}"
            yield from members(f"{module.__name__}.{name}", getattr(module, name))
    for path, command in commands():
        name = " ".join(["textnb", *path])
        for param in command.params:
            choices = param.type.choices if isinstance(param.type, click.Choice) else [""]
            spellings = (
                [*param.opts, *param.secondary_opts]
                if isinstance(param, click.Option)
                else [param.human_readable_name]
            )
            yield from (f"{name} {spelling} {choice}".strip() for spelling in spellings for choice in choices)


def test_nothing_public_has_changed_or_gone():
    assert sorted({*PINNED} - {*surface()}) == []


def test_nothing_became_public_by_accident():
    assert sorted({*surface()} - {*PINNED}) == []
