"""One step of a policy, from the task's own values to its own actions, with `predict`'s state."""

import math

import numpy as np
import onnx
from numpy.typing import NDArray

from peephole import _core
from peephole._core import Kind, Part
from peephole.backends.onnx.graph import Graph
from peephole.backends.onnx.network import Network
from peephole.backends.onnx.registers import Registers

CATEGORICAL = (Kind.DISCRETE, Kind.MULTI_DISCRETE)
DTYPES = {Kind.BOX: np.float32, Kind.IMAGE: np.uint8, Kind.MULTI_BINARY: np.int8}


def step_model(policy: _core.Policy) -> onnx.ModelProto:
    g, action = Graph(), policy.spaces.action
    network = Network(g, policy)
    layout, given = network.layout, network.spec.input
    observed = [_input(g, part) for part in policy.spaces.observation]
    features, frame = _observe(g, policy, observed, normalize=given.normalize)
    history = math.prod(layout.image) // given.frames * (given.frames - 1)
    registers = Registers(g, policy)
    width = layout.state_width + history + registers.width + len(action.low)
    start = g.reshape(g.input("episode_start", np.bool_, []), 1)
    state = g("Where", start, 0.0, g.input("state", np.float32, [width]))

    def part_of_state(first: int, count: int) -> str:
        return g.columns(state, first, count) if count else ""

    last_action = part_of_state(width - len(action.low), len(action.low))
    reward = g.reshape(g.input("reward", np.float32, []), 1) if given.previous_reward else ""
    feedback = g.join(
        _action_features(g, policy, last_action, open_bounds=network.spec.open_bounds)
        if given.previous_action
        else "",
        reward and _reward_feature(g, policy, reward, robust=given.robust),
    )
    pieces = kept = ""
    if given.slots:
        values = g.join(*(g.reshape(part, -1) for part in observed))
        pieces, kept = registers.step(
            {"observation": values, "action": last_action, "reward": reward},
            start,
            part_of_state(layout.state_width + history, registers.width),
            given.slots - given.reserve,
        )
    if given.reserve:
        pieces = g.join(pieces, g("Mul", features, float(_core.reads_all(policy))))
    pixels = g.join(part_of_state(layout.state_width, history), frame)
    factor, offset = policy.pixel_scale
    head, value, memory = network.step(
        features,
        pixels and g("Add", g("Mul", pixels, factor), offset),
        feedback and g("Where", start, 0.0, feedback),
        pieces,
        part_of_state(0, layout.state_width),
    )
    if action.kind == Kind.BOX:
        chosen = _continuous(g, policy, head, network.weights["policy.log_deviation"])
    else:
        chosen = _discrete(g, action, head, _legal(g, policy, observed))
    newest = g.columns(pixels, history // (given.frames - 1), history) if history else ""
    g.output("action", chosen, DTYPES.get(action.kind, np.int64), action.shape)
    g.output("next_state", g.join(memory, newest, kept, chosen), np.float32, [width])
    g.output("value", value, np.float32, [])
    return g.model({"format": "1", "memory": policy.memory, "spaces": policy.spaces.to_json()})


def _input(g: Graph, part: Part) -> str:
    name = ".".join(["observation", *part.path])
    return g.cast(g.input(name, DTYPES.get(part.kind, np.int64), part.shape))


def _observe(
    g: Graph, policy: _core.Policy, observed: list[str], *, normalize: bool
) -> tuple[str, str]:
    """The features of the values that are not pixels, and the pixels plane by plane."""
    means, factors, limit = policy.standardization
    features, planes, first = [], [], 0
    for part, given in zip(policy.spaces.observation, observed, strict=True):
        if part.kind == Kind.IMAGE:
            _, height, width, interleaved = part.geometry
            shaped = g.reshape(given, -1, height * width, interleaved)
            planes.append(g.reshape(g("Transpose", shaped, perm=[0, 1, 3, 2]), -1))
            continue
        values, own = g.reshape(given, -1), slice(first, first + len(part.low))
        first = own.stop
        if part.kind in CATEGORICAL:
            values = _one_hot(g, part, values)
        elif part.kind == Kind.BOX and normalize:
            values = g.clip(g("Mul", g("Sub", values, means[own]), factors[own]), limit)
        features.append(values)
    frame = g.join(*planes)
    if policy.blank:
        black = g("Equal", g("ReduceMax", frame, axes=[1]), 0.0)
        frame = g("Where", black, float(policy.blank), frame)
    return g.join(*features), frame


def _counts(part: Part) -> list[int]:
    return [int(high - low) + 1 for low, high in zip(part.low, part.high, strict=True)]


def _one_hot(g: Graph, part: Part, values: str) -> str:
    counts = _counts(part)
    repeated = g("Gather", values, np.repeat(np.arange(len(counts)), counts), axis=1)
    names = np.concatenate([low + np.arange(n) for low, n in zip(part.low, counts, strict=True)])
    return g.cast(g("Equal", repeated, names))


def _reward_feature(g: Graph, policy: _core.Policy, reward: str, *, robust: bool) -> str:
    if not robust:
        return g.compress(reward)
    (origin, factor), limit = policy.reward_units, policy.standardization[2]
    return g.clip(g.compress(g("Mul", g("Sub", reward, origin), factor)), limit)


def _action_features(g: Graph, policy: _core.Policy, action: str, *, open_bounds: bool) -> str:
    part = policy.spaces.action
    if part.kind in CATEGORICAL:
        return _one_hot(g, part, action)
    centre, unit, bounded = np.array(policy.action_scales, np.float32).T
    if not open_bounds:  # an element whose bounds are equal is then read as if it had none
        centre, bounded = centre * (unit > 0), bounded * (unit > 0)
    scaled = g("Div", g("Sub", action, centre), np.where(unit > 0, unit, 1))
    return g("Where", g("Greater", bounded, 0.0), scaled, g.compress(scaled))


def _continuous(
    g: Graph, policy: _core.Policy, mean: str, log_deviation: NDArray[np.float32]
) -> str:
    part = policy.spaces.action
    centre, unit, _ = np.array(policy.action_scales, np.float32).T
    scale = np.where(unit > 0, unit, 1)
    mean = g("Add", g("Mul", mean, scale), centre)
    deviation = g("Expand", np.exp(log_deviation) * scale, g("Shape", mean))
    g.output("mean", mean, np.float32, part.shape)
    g.output("deviation", deviation, np.float32, part.shape)
    return g("Min", g("Max", mean, part.low), part.high)


def _legal(g: Graph, policy: _core.Policy, observed: list[str]) -> str:
    """The action mask, or "" for a policy without. `observed` has the observation's parts."""
    counts = _counts(policy.spaces.action)
    if policy.observed_mask is None:
        return g.input("action_mask", np.bool_, [sum(counts)]) if policy.spaces.masked else ""
    flags = g.cast(g("Equal", g.reshape(observed[policy.observed_mask], -1), 1.0))
    firsts = np.cumsum([0, *counts[:-1]])
    elements = [g.columns(flags, *own) for own in zip(firsts, counts, strict=True)]
    # Where no flag is set, all equal the largest, and the element is left free.
    legal = [g.cast(g("Equal", own, g("ReduceMax", own, axes=[1]))) for own in elements]
    return g("Greater", g.join(*legal), 0.0)


def _discrete(g: Graph, part: Part, logits: str, legal: str) -> str:
    counts = _counts(part)
    if legal:
        logits = g("Where", legal, logits, -np.inf)
    g.output("logits", logits, np.float32, [sum(counts)])
    firsts = np.cumsum([0, *counts[:-1]])
    best = [
        g("ArgMax", g.columns(logits, *own), axis=1) for own in zip(firsts, counts, strict=True)
    ]
    return g("Add", g.cast(g.join(*best)), part.low)
