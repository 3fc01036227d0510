"""Each command's arguments and flags, with what they take."""

import types
import typing
from pathlib import Path

import typer

from peephole.cli import app

KINDS = {bool: "switch", int: "integer", float: "number", str: "text", Path: "text"}


def describe():
    program = typer.main.get_command(app)
    return {
        name: _parameters(own) for name, own in {"peephole": program, **program.commands}.items()
    }


def keeps(released, present):
    if released.startswith("only:"):
        return set(present.split()) <= set(released.split())
    (old, *old_traits), (new, *new_traits) = released.split(", "), present.split(", ")
    if not set(old_traits) <= set(new_traits):
        return False
    if new == "text":
        return old != "switch"
    return (old, new) == ("integer", "number") or set(old.split("|")) <= set(new.split("|"))


def _parameters(command):
    hints = typing.get_type_hints(command.callback)
    listed, required, arguments = {}, [], 0
    for parameter in command.params:
        names = parameter.opts + parameter.secondary_opts
        if parameter.param_type_name == "argument":
            arguments += 1
            names = [f"argument-{arguments}"]
        repeatable = parameter.multiple or parameter.nargs == -1
        listed |= dict.fromkeys(names, _kind(hints[parameter.name]) + ", repeatable" * repeatable)
        required += names[:1] * parameter.required
    return listed | {"required": " ".join(["only:", *required])}


def _kind(hint):
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        return "|".join(parts)
    if origin in (list, typing.Union, types.UnionType):
        return _kind(parts[0])
    return KINDS.get(hint, str(hint))
