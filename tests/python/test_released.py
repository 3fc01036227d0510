"""All that a release offered is still offered. Things may be added, and limits widened."""

import pickle
import tomllib
from pathlib import Path

import pytest
from released import SUBJECTS, commands, json_keys, python_names, settings

import peephole

RELEASED = Path(__file__).parents[1] / "released"


def broken_promises(released, present, keeps):
    return [
        f"{name} was {text!r}, and is {repr(present[name]) if name in present else 'gone'}"
        for name, text in released.items()
        if name not in present or not keeps(text, present[name])
    ]


@pytest.mark.parametrize("subject", SUBJECTS)
def test_what_was_released_is_still_offered(subject, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module, listings = SUBJECTS[subject], sorted(RELEASED.glob(f"*/{subject}.toml"))
    assert listings
    present = module.describe()
    broken = [
        f"{path.parent.name}, {title}: {promise}"
        for path in listings
        for title, section in tomllib.loads(path.read_text()).items()
        for promise in broken_promises(section, present.get(title, {}), module.keeps)
    ]
    assert not broken, "\n".join(broken)


@pytest.mark.parametrize(
    "path", sorted(RELEASED.glob("*/pickles/*")), ids=lambda path: f"{path.parts[-3]}-{path.stem}"
)
def test_a_pickled_result_still_loads(path):
    result = pickle.loads(path.read_bytes())
    assert isinstance(result, getattr(peephole, path.stem))
    released = tomllib.loads((path.parents[1] / "python_names.toml").read_text())[path.stem]
    assert broken_promises(released, python_names.members(result), python_names.keeps) == []


@pytest.mark.parametrize(
    ("module", "narrow", "wide"),
    [
        (commands, "a|b", "a|b|c"),
        (commands, "integer", "text"),
        (commands, "text", "text, repeatable"),
        (commands, "only: argument-1 --out", "only: argument-1"),
        (json_keys, "null", "number"),
        (settings, "choice a", "choice a b"),
        (settings, "integer 1 8", "integer 0 8"),
        (settings, "number 0 1", "number 0 inf"),
        (python_names, "(a)", "(a, b=1, *, c=2)"),
        (python_names, "(a, *, b=1)", "(a, b=1)"),
        (python_names, "(a)", "(a=1, **keywords)"),
    ],
)
def test_a_promise_may_widen_and_not_narrow(module, narrow, wide):
    assert module.keeps(narrow, wide)
    assert not module.keeps(wide, narrow)


@pytest.mark.parametrize(
    ("module", "released", "present"),
    [
        (commands, "switch", "text"),
        (json_keys, "number", "text"),
        (settings, "integer 1 8", "list 1 8"),
        (python_names, "(a, b)", "(b, a)"),
        (python_names, "(a, b=1)", "(a, c=0, b=1)"),
        (python_names, "(a=1)", "(a=2)"),
        (python_names, "(a)", "(a, *, b)"),
        (python_names, "(a)", "(a, /)"),
    ],
)
def test_another_type_order_or_default_breaks_a_promise(module, released, present):
    assert not module.keeps(released, present)
