"""Which columns of a log mean what."""

import csv
import dataclasses
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeAlias

from peephole import _core
from peephole.errors import Error, printable
from peephole.settings import Overrides

Names: TypeAlias = str | Sequence[str] | None
"""A list of columns, or one text with commas, in which a name may be in double quotes."""

ONE_COLUMN = ("action", "reward", "unit", "time", "propensity", "available", "terminal")
SEVERAL_COLUMNS = ("observation", "episode", "candidates", "categorical", "after")


@dataclasses.dataclass(frozen=True)
class Roles:
    columns: dict[str, list[str]]
    """For each role. The list is empty if no column has it."""
    constant_propensity: float | None
    tests_all_others: bool
    """Whether no candidates were named."""
    knows_what_came_after: bool
    """Whether `after` was given, even with no column."""
    costs: Mapping[str, float]

    @classmethod
    def parse(
        cls,
        single: Mapping[str, str | float | None],
        several: Mapping[str, Names],
        costs: Mapping[Any, object] | None = None,
    ) -> Self:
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
        columns |= {role: _listed(several.get(role)) for role in SEVERAL_COLUMNS}
        return cls(
            columns,
            constant,
            several["candidates"] is None,
            several.get("after") is not None,
            _prices(costs or {}),
        )

    def rejoined(self, header: Iterable[str]) -> Self:
        """Puts together again a name in `header` that was given with its commas and no quotes."""
        header = list(header)
        held = {name.casefold() for name in header}
        whole = {_loosely(name): name for name in header if "," in name or '"' in name}
        most = 1 + max((key.count(",") for key in whole), default=0)
        columns = dict(self.columns)
        for role in SEVERAL_COLUMNS:
            left, columns[role] = columns[role], []
            while left:
                name, count = left[0], 1
                for size in range(1, min(most, len(left)) + 1):
                    key = _loosely(",".join(left[:size]))
                    if key in whole and any(own.casefold() not in held for own in left[:size]):
                        name, count = whole[key], size
                columns[role].append(name)
                left = left[count:]
        return dataclasses.replace(self, columns=columns)

    def spelled_as(self, names: Mapping[str, str]) -> Self:
        """With each column as the log spells it. `names` has those by their lower case."""
        columns = {
            role: [names[name.casefold()] for name in own] for role, own in self.columns.items()
        }
        return dataclasses.replace(self, columns=columns)

    def with_only(self, names: Sequence[str]) -> Self:
        """For reading these columns, and those that have a role other than a candidate's."""
        of_candidates = ("candidates", "categorical", "after")
        kept = [own for role, own in self.columns.items() if role not in of_candidates]
        read = set(names).union(*kept)
        codes = [name for name in self.columns["categorical"] if name in read]
        columns = self.columns | {"candidates": list(names), "categorical": codes, "after": []}
        return dataclasses.replace(self, columns=columns, tests_all_others=False)

    def fields(self) -> dict[str, object]:
        """Those of the library's options, which a file of answers also holds."""
        return {
            **{role: "".join(self.columns[role]) for role in ONE_COLUMN},
            "observation": self.columns["observation"],
            "episode": self.columns["episode"],
            "candidates": None if self.tests_all_others else self.columns["candidates"],
            "constant_propensity": self.constant_propensity,
            "after": self.columns["after"] if self.knows_what_came_after else None,
            "costs": dict(self.costs) or None,
        }

    def options(self, settings: Overrides) -> _core.AuditOptions:
        options = _core.AuditOptions()
        for name, value in self.fields().items():
            if value is not None:
                setattr(options, name, value)
        options.settings = settings
        return options


def as_argument(names: Sequence[str]) -> str:
    """The one text that stands for these names."""
    text = io.StringIO()
    csv.writer(text).writerow(names)
    return text.getvalue().removesuffix("\r\n")


def missing_codes(missing: str | float | Iterable[str | float] | None) -> list[str]:
    if missing is None:
        return []
    codes = [missing] if isinstance(missing, str) or not isinstance(missing, Iterable) else missing
    return [printable(str(code)) for code in codes]


def _prices(costs: Mapping[Any, object]) -> dict[str, float]:
    if not isinstance(costs, Mapping):
        raise Error('cost takes each action with its cost, as in {"coupon": 2.5}')
    prices = {}
    for action, cost in costs.items():
        name = printable(str(action).strip())
        # 1,234 could be either of two numbers.
        price = None if re.search(r"[1-9]\d*,\d{3}$", str(cost)) else _as_number(str(cost))
        if price is None:
            raise Error(
                f'the cost of {name} is "{printable(str(cost))}", and not a number like 2.5'
            )
        prices[name] = price
    return prices


def _listed(names: Names) -> list[str]:
    if isinstance(names, str):
        rows = csv.reader(io.StringIO(names, newline=None), skipinitialspace=True)
        names = [name for row in rows for name in row]
    return [printable(str(name).strip()) for name in names or [] if str(name).strip()]


def _loosely(name: str) -> str:
    return re.sub(r"\s*,[\s,]*", ",", name).replace('"', "").casefold()


def _as_number(propensity: str | float | None) -> float | None:
    try:
        number = float(str(propensity).replace(",", "."))  # a probability has no thousands
    except ValueError:
        return None
    return number if math.isfinite(number) else None
