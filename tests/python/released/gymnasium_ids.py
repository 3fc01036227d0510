"""The ids that importing Peephole registers, with their spaces."""

import operator

import gymnasium

import peephole  # noqa: F401

keeps = operator.eq


def describe():
    listing = {}
    for name, spec in gymnasium.registry.items():
        if spec.namespace == "peephole":
            with gymnasium.make(name) as env:
                listing[name] = f"{_space(env.observation_space)} -> {_space(env.action_space)}"
    return {"spaces": listing}


def _space(space):
    size = space.n if isinstance(space, gymnasium.spaces.Discrete) else list(space.shape)
    return f"{type(space).__name__} {size} {space.dtype}"
