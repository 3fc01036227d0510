"""Runs a saved rule on new rows."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from peephole import _core, storage
from peephole.results.rule import Rule
from peephole.run.guard import stoppable
from peephole.settings import PathLike, as_overrides
from peephole.tables.roles import missing_codes
from peephole.tables.writing import require_new_table


def apply(
    rule: Rule | PathLike,
    log: object,
    *,
    out: PathLike | None = None,
    missing: str | float | Iterable[str | float] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    date_format: str | None = None,
) -> NDArray[np.object_]:
    """The name of the rule's action for each row of `log`, which is whatever `audit` reads.

    With `out`, it also writes the rows there, with the column `recommended`. The other arguments
    are as in `audit`, and `missing` adds to the codes that the rule was learned with.
    """
    reading = {"decimal": decimal, "encoding": encoding, "date_format": date_format}
    actions, _, warnings = recommended(rule, log, out, missing_codes(missing), reading)
    for warning in warnings:
        logging.getLogger("peephole").warning(warning)
    return np.array(actions.labels, object)[actions.codes]


@stoppable()
def recommended(
    rule: Rule | PathLike,
    log: object,
    out: PathLike | None,
    missing: list[str],
    reading: Mapping[str, object],
) -> tuple[_core.Series, NDArray[np.bool_], list[str]]:
    """The actions, which of their rows were written, and warnings."""
    from peephole.tables.database import database
    from peephole.tables.new_rows import NewRows

    native = (rule if isinstance(rule, Rule) else Rule.load(rule)).native
    if out is not None:
        require_new_table(Path(out))
        storage.require_writable(Path(out).parent, {})
    given = {key: value for key, value in reading.items() if value is not None}
    settings = _core.configure_audit(as_overrides(_core.audit_settings(), given, {}))
    with database() as opened:
        rows = NewRows(opened, log, native, settings, missing, whole=out is not None)
        actions, warnings = native.apply(rows.frame)
        written = np.zeros(len(actions.codes), bool)
        if out is not None:
            written = rows.write(Path(out), actions)
    return actions, written, rows.warnings + warnings
