"""The Python face of the library's audit."""

import dataclasses
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from peephole import _core
from peephole.designer.answers import require_saved
from peephole.errors import Error, printable
from peephole.report.paths import check_report_path
from peephole.settings import PathLike
from peephole.tables.provenance import note_of, train_command

if TYPE_CHECKING:
    from peephole.tables.loading import Loader, Wanted

Names: TypeAlias = str | Sequence[str] | None


@dataclasses.dataclass(frozen=True)
class Finding:
    feature: str
    kind: Literal["column", "history", "latent"]
    gain: float
    """In reward a decision."""
    interval: tuple[float, float]
    significant: bool


class Audit:
    """The answer. `str` gives it in short, and `data` all of it, as `--json` does."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data
        self.verdict: str = data["verdict"]
        self.sentence: str = data["sentence"]
        self.findings = [
            Finding(
                own["feature"], own["kind"], own["gain"], tuple(own["interval"]), own["significant"]
            )
            for own in data["findings"]
        ]
        self.warnings: list[str] = data["warnings"]
        self.bound: float = data["bound"]
        self.command: str | None = data["command"]

    def save(self, path: PathLike) -> None:
        """Writes the report, one HTML file."""
        from peephole.report.audit import audit_report

        check_report_path(Path(path))
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        _core.replace_file(path, audit_report(self.data))

    def __str__(self) -> str:
        lines = [f"The designer {sentence}" for sentence in self.data["answers"]]
        for own in self.data["own_columns"]:
            verdict = "passed" if own["significant"] else "did not pass"
            lines.append(f"The designer's column {own['feature']} {verdict} on unseen units.")
        lines.append(self.sentence)
        first = self.data["findings"][0] if self.findings and self.findings[0].significant else None
        for rule in first["rules"][:3] if first else []:
            where = f"where {rule['observation']}, " if rule["observation"] else ""
            sides = (f"if {side['condition']}, take {side['action']}" for side in rule["sides"])
            lines.append(f"  {where}{'; '.join(sides)}")
        if others := [own for own in self.findings[1:] if own.significant]:
            listed = "; ".join(f"{own.feature} ({own.gain:.3g})" for own in others[:5])
            lines.append(f"Also found: {listed}{'; and more' if len(others) > 5 else ''}.")
        if self.command:
            lines.append(f"To train an agent that remembers it:\n  {self.command}")
        text = "\n".join([*lines, *(f"Warning: {warning}" for warning in self.warnings)])
        # A cell of a log must not be able to drive the terminal.
        return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)


def audit(
    log: object,
    *,
    action: str,
    reward: str,
    observation: Names = None,
    episode: Names = None,
    unit: str | None = None,
    time: str | None = None,
    propensity: str | float | None = None,
    propensity_of: Literal["taken", "second"] | None = None,
    available: str | None = None,
    terminal: str | None = None,
    candidates: Names = None,
    discount: float | None = None,
    min_gain: float | None = None,
    decimal: str = ".",
    encoding: str | None = None,
    date_format: str | None = None,
    seed: int = 0,
    threads: int = 0,
    out: PathLike | None = None,
    serve: bool = False,
    answers: PathLike | None = None,
    port: int = 0,
) -> Audit:
    """Finds what a log's observation is missing.

    `log` is a path, a glob or a list of them; a pandas, Polars or Arrow table; or a Minari dataset.
    The other arguments are the flags of `peephole audit`. Several names are a list, or one text
    with commas.
    """
    from peephole.tables.loading import Wanted
    from peephole.tables.minari_log import ROLES, is_minari

    _check(decimal, propensity_of, seed, threads)
    if out is not None:
        check_report_path(Path(out))
    if answers is not None and not serve:
        require_saved(Path(answers))
    if is_minari(log):
        episode, time = episode or ROLES["episode"], time or ROLES["time"]
        terminal = terminal or ROLES["terminal"]
    constant = _as_number(propensity, decimal)
    single = {
        "action": action,
        "reward": reward,
        "unit": unit,
        "time": time,
        "propensity": propensity if constant is None else None,
        "available": available,
        "terminal": terminal,
    }
    roles = {role: [] if name is None else _listed([str(name)]) for role, name in single.items()}
    if not roles["action"] or not roles["reward"]:
        raise Error("name the columns of the action and the reward")
    roles |= {
        "observation": _listed(observation),
        "episode": _listed(episode),
        "candidates": _listed(candidates),
    }
    wanted = Wanted(
        named=[name for names in roles.values() for name in names],
        all_others=candidates is None,
        numbers=roles["reward"] + roles["propensity"] + roles["available"] + roles["terminal"],
        ids=roles["unit"] + roles["episode"],
        action=roles["action"][0],
        time=next(iter(roles["time"]), None),
        decimal=decimal,
        date_format=date_format,
    )
    loader, files = _read(log, wanted, encoding)
    roles = {role: [loader.names[name.casefold()] for name in own] for role, own in roles.items()}
    chosen: dict[str, Any] = dict(
        **{role: "".join(roles[role]) for role in single},
        observation=roles["observation"],
        episode=roles["episode"],
        candidates=None if candidates is None else roles["candidates"],
        constant_propensity=constant,
        propensity_of_second=None if propensity_of is None else propensity_of == "second",
        discount=discount,
        min_gain=min_gain,
        seed=seed,
    )
    options = _core.AuditOptions(**chosen, threads=threads)

    def describe(data: dict[str, Any]) -> dict[str, Any]:
        data["warnings"][:0] = loader.warnings
        data["files"] = [str(path) for path in files]
        data["columns"] = {role: names for role, names in roles.items() if names}
        remember = files and data["verdict"] == "remember"
        data["command"] = _command(data, files[0]) if remember else None
        return data | {"answers": [], "own_columns": []}

    if serve or answers is not None:
        from peephole.designer.audit_session import reviewed

        path = Path(answers or Path("runs", f"{files[0].stem if files else 'log'}-answers.json"))
        page = (port, decimal) if serve else None
        result = Audit(reviewed(loader, options, chosen, describe, path, page))
    else:
        result = Audit(describe(_core.audit(loader.records, options)))
    if out is not None:
        result.save(out)
    return result


def _read(log: Any, wanted: "Wanted", encoding: str | None) -> "tuple[Loader, list[Path]]":
    from peephole.tables import minari_log, sources
    from peephole.tables.database import database
    from peephole.tables.loading import Loader

    files: list[Path] = []
    with database() as (connection, scratch):
        if minari_log.is_minari(log):
            opened = [sources.open_frame(connection, minari_log.minari_columns(log), "the dataset")]
        elif isinstance(log, str | os.PathLike | list | tuple):
            given = list(log) if isinstance(log, list | tuple) else [log]
            if not given or not all(isinstance(path, str | os.PathLike) for path in given):
                raise Error("a list of logs must hold paths. Join frames into one first.")
            files = sources.files_of(given)
            named = {name.casefold() for name in wanted.named}
            opened = [
                sources.open_file(connection, path, named, encoding, scratch) for path in files
            ]
        else:
            opened = [sources.open_frame(connection, log, "the frame")]
        loader = Loader(connection, opened, wanted)
        loader.load()
    return loader, files


def _check(decimal: str, propensity_of: str | None, seed: int, threads: int) -> None:
    if decimal not in (".", ","):
        raise Error(f"--decimal must be '.' or ',', not {decimal!r}")
    if propensity_of not in (None, "taken", "second"):
        raise Error(f"--propensity-of must be taken or second, not {propensity_of!r}")
    if not 0 <= seed < 2**63:
        raise Error(f"--seed must be from 0 to 2^63, not {seed}")
    if not 0 <= threads <= 256:
        raise Error(f"--threads must be from 0 to 256, not {threads}")


def _listed(names: Names) -> list[str]:
    parts = names.split(",") if isinstance(names, str) else names or []
    return [printable(str(name).strip()) for name in parts if str(name).strip()]


def _as_number(propensity: str | float | None, decimal: str) -> float | None:
    try:
        number = float(str(propensity).replace(decimal, "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _command(data: dict[str, Any], log: Path) -> str | None:
    [action], [reward] = data["columns"]["action"], data["columns"]["reward"]
    try:
        return train_command(log, data["findings"][0]["sources"], action, reward)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        data["warnings"].append(f"{note_of(log)} cannot be read ({error}), so no command is given.")
        return None
