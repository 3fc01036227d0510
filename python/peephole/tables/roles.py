"""Which columns of a log mean what."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Self, TypeAlias

from peephole import _core
from peephole.errors import Error, printable
from peephole.settings import Overrides

Names: TypeAlias = str | Sequence[str] | None
"""A list of columns, or one text with commas."""

ONE_COLUMN = ("action", "reward", "unit", "time", "propensity", "available", "terminal")
SEVERAL_COLUMNS = ("observation", "episode", "candidates")


@dataclasses.dataclass(frozen=True)
class Roles:
    columns: dict[str, list[str]]
    """For each role. The list is empty if no column has it."""
    constant_propensity: float | None
    tests_all_others: bool
    """Whether no candidates were named."""

    @classmethod
    def parse(cls, single: Mapping[str, str | float | None], several: Mapping[str, Names]) -> Self:
        """A propensity that reads as a number is one, and not a column."""
        constant = _as_number(single["propensity"])
        columns = {
            role: [] if single[role] is None else _listed([str(single[role])])
            for role in ONE_COLUMN
        }
        if constant is not None:
            columns["propensity"] = []
        if not columns["action"] or not columns["reward"]:
            raise Error("name the columns of the action and the reward")
        columns |= {role: _listed(several[role]) for role in SEVERAL_COLUMNS}
        return cls(columns, constant, several["candidates"] is None)

    def spelled_as(self, names: Mapping[str, str]) -> Self:
        """With each column as the log spells it. `names` has those by their lower case."""
        columns = {
            role: [names[name.casefold()] for name in own] for role, own in self.columns.items()
        }
        return dataclasses.replace(self, columns=columns)

    def fields(self) -> dict[str, object]:
        """Those of the library's options, which a file of answers also holds."""
        return {
            **{role: "".join(self.columns[role]) for role in ONE_COLUMN},
            "observation": self.columns["observation"],
            "episode": self.columns["episode"],
            "candidates": None if self.tests_all_others else self.columns["candidates"],
            "constant_propensity": self.constant_propensity,
        }

    def options(self, settings: Overrides) -> _core.AuditOptions:
        options = _core.AuditOptions()
        for name, value in self.fields().items():
            if value is not None:
                setattr(options, name, value)
        options.settings = settings
        return options


def _listed(names: Names) -> list[str]:
    parts = names.split(",") if isinstance(names, str) else names or []
    return [printable(str(name).strip()) for name in parts if str(name).strip()]


def _as_number(propensity: str | float | None) -> float | None:
    try:
        number = float(str(propensity).replace(",", "."))  # a probability has no thousands
    except ValueError:
        return None
    return number if math.isfinite(number) else None
