"""What `peephole` exports: signatures, and the members of the objects that it gives."""

import ast
import dataclasses
import inspect

import peephole
from released import cases

# A user is given these, and has nothing to make one from.
NOT_CONSTRUCTED = ("Error", "Explanation", "Refinement")


def describe():
    exported = {name: getattr(peephole, name) for name in peephole.__all__}
    listing = {"peephole": {name: _member(own) for name, own in exported.items()}}
    return listing | {name: members(own) for name, own in examples().items()}


def keeps(released, present):
    if not (released.startswith("(") and present.startswith("(")):
        return released in (present, "NoneType")
    (old_places, old_named), (new_places, new_named) = _parsed(released), _parsed(present)
    return (
        new_places[: len(old_places)] == old_places
        and old_named.keys() <= new_named.keys()
        # Each default stands, and nothing new is required.
        and all(new_named[name] == own for name, own in old_named.items() if own is not None)
        and all(own is not None for name, own in new_named.items() if name not in old_named)
    )


def examples():
    """One object of each class, by the name of the class."""
    junction = peephole.Agent(cases.write_junction(), settings=cases.TINY)
    with junction:
        evaluation = junction.evaluate(2)
    with peephole.Agent("tmaze", out="maze", settings=cases.TINY) as agent:
        agent.learn(32)
    proposals = []
    refinement = peephole.refine("cheese-maze", proposals.append, episodes=40)
    audit = peephole.audit(cases.write_trial(), propensity=0.5, **cases.TRIAL_ROLES)
    settings = cases.TINY | {"steps": 32}
    return {
        "Agent": agent,
        "Audit": audit,
        "Comparison": peephole.compare("tmaze", "none", out="kinds", seeds=1, settings=settings),
        "Error": peephole.Error("what went wrong"),
        "Evaluation": evaluation,
        "a value of Evaluation.statistics": evaluation.statistics["delay"],
        "Explanation": peephole.explain("maze", episodes=2, decoder_steps=0),
        "Finding": audit.findings[0],
        "Proposal": proposals[0],
        "Refinement": refinement,
    }


def members(example):
    own_class = type(example)
    bases = own_class.__mro__
    inherited = {name for base in bases if base.__module__ == "builtins" for name in vars(base)}
    names = [name for name in dir(example) if not name.startswith("_") and name not in inherited]
    listed = {name: _member(getattr(example, name)) for name in names}
    for name in ("__enter__", "__exit__", "__str__", "__eq__"):
        if inspect.isfunction(getattr(own_class, name, None)):
            listed[name] = "defined"
    if isinstance(example, Exception):
        listed["is an Exception"] = "yes"
    if dataclasses.is_dataclass(example):
        fields = [f"{own.name}=..." for own in dataclasses.fields(example)]
        listed["dataclass fields"] = f"({', '.join(fields)})"
    return listed


def _member(value):
    if not callable(value):
        return next(base.__name__ for base in type(value).__mro__ if base.__module__ == "builtins")
    if value.__name__ in NOT_CONSTRUCTED:
        return "class"
    bare = [
        own.replace(annotation=own.empty) for own in inspect.signature(value).parameters.values()
    ]
    return str(inspect.Signature(bare)).replace("<factory>", "...")


def _parsed(signature):
    """The names that can be given by position, and each name's default, or None."""
    given = ast.parse(f"def f{signature}: pass").body[0].args
    places = [own.arg for own in given.posonlyargs + given.args]
    defaults = [None] * (len(places) - len(given.defaults)) + given.defaults + given.kw_defaults
    names = [f"{own.arg}/" for own in given.posonlyargs]
    names += [own.arg for own in given.args + given.kwonlyargs]
    named = {n: own and ast.unparse(own) for n, own in zip(names, defaults, strict=True)}
    return places, named | {
        star: "" for star, own in [("*", given.vararg), ("**", given.kwarg)] if own
    }
