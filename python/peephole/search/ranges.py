"""The values that a search tries for one setting, from its declaration and the task's default."""

import math
from collections.abc import Iterable

from peephole import _core
from peephole.settings import Value

# How many times larger and smaller a value on a logarithmic scale gets: in a search of everything,
# and of named settings. Whole numbers are sizes, and several large ones make a trial very slow.
REAL_FACTORS = (5, 10)
DOUBLINGS = (1, 2)
# Real values on each side of the default. Finer steps would be lost in the noise between seeds.
STEPS = 4
# The centres of ranges where both the task's default and the declared one are 0 or empty.
SMALL_REAL, SMALL_INTEGER, LAYER_WIDTH = 0.01, 2, 64


def values_around(setting: _core.Setting, default: Value, *, wide: bool) -> list[Value]:
    """They include `default`, lie within the declared bounds, and ascend if they are numbers."""
    if isinstance(default, bool):
        return [False, True]
    if isinstance(default, str):
        return [*setting.choices] or [default]
    low, high = setting.low, setting.high
    if isinstance(default, list):
        assert isinstance(setting.initial, list)
        widths = default or setting.initial or [LAYER_WIDTH]
        scaled = {tuple(round(f * width) for width in widths) for f in _powers_of_two(wide)}
        allowed = {own for own in scaled if low <= min(own) and max(own) <= high}
        return [list(own) for own in sorted(allowed | {tuple(default)})]
    assert isinstance(setting.initial, int | float)
    numbers: Iterable[float]
    if isinstance(default, int):
        numbers = _integers(setting.scale, default, int(setting.initial), wide)
    else:
        numbers = _reals(setting.scale, default, setting.initial, wide, signed=low < 0)
    return [*sorted({default, *(own for own in numbers if low <= own <= high)})]


def _powers_of_two(wide: bool) -> list[float]:
    return [2.0**power for power in range(-DOUBLINGS[wide], DOUBLINGS[wide] + 1)]


def _integers(scale: _core.Scale, default: int, declared: int, wide: bool) -> list[int]:
    if scale == _core.Scale.LOG:
        centre = default or declared or SMALL_INTEGER
        return [max(1, round(factor * centre)) for factor in _powers_of_two(wide)]
    reach = max(1, abs(default) // 2) * DOUBLINGS[wide]
    return [default + round(reach * step / STEPS) for step in range(-STEPS, STEPS + 1)]


def _reals(
    scale: _core.Scale, default: float, declared: float, wide: bool, *, signed: bool
) -> list[float]:
    shares = [step / STEPS for step in range(-STEPS, STEPS + 1) if step]
    if scale == _core.Scale.LOG:
        centre = default or declared or SMALL_REAL
        return [centre, *(_rounded(centre * REAL_FACTORS[wide] ** share) for share in shares)]
    if scale == _core.Scale.LOG_OF_COMPLEMENT:
        gaps = _reals(_core.Scale.LOG, 1 - default, 1 - declared, wide, signed=False)
        return [round(1 - gap, 12) for gap in gaps if not math.isclose(gap, 1 - default)]
    # Near 0, the size of a value that may have either sign says nothing of its range.
    reach = max(abs(default), 1) if signed else 0.8 * default or declared or 0.8
    return [_rounded(default + reach * share) for share in shares]


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
