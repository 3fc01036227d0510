"""`peephole tasks`."""

import contextlib
from typing import Annotated, NotRequired, TypedDict

import typer

from peephole import _core
from peephole.cli.options import Json
from peephole.cli.output import Output
from peephole.envs.builtin import builtin_names
from peephole.envs.builtin_env import GYMNASIUM_IDS
from peephole.envs.tasks import find_task
from peephole.errors import Error
from peephole.settings import Value


class Facts(TypedDict):
    name: str
    gymnasium_id: str | None
    available: bool
    summary: str
    spaces: NotRequired[str]
    parameters: NotRequired[dict[str, Value]]
    state_visible_value: NotRequired[float]


def tasks(
    task: Annotated[str | None, typer.Argument(help="Describe this task or file instead.")] = None,
    as_json: Json = False,
) -> None:
    """List the built-in tasks."""
    output = Output(as_json)
    facts = [*map(_facts_if_available, builtin_names())] if task is None else [_facts(task)]
    footer = ["A .pomdp or .sumocfg file or any Gymnasium id is a task too, as is MODULE:ID."] * (
        task is None
    )
    output.finish({"tasks": facts}, "\n\n".join([*map(_paragraph, facts), *footer]))


def _facts_if_available(name: str) -> Facts:
    try:
        return _facts(name)
    except Error as error:
        return Facts(
            name=name, gymnasium_id=GYMNASIUM_IDS[name], available=False, summary=str(error)
        )


def _facts(name: str) -> Facts:
    task = find_task(name)
    with contextlib.closing(task.make(_core.configure(task, []), 1)) as env:
        spaces = env.spaces.describe()
    facts: Facts = {
        "name": name,
        "gymnasium_id": GYMNASIUM_IDS.get(name),
        "available": True,
        "summary": task.summary,
        "spaces": spaces,
        "parameters": {setting.key: setting.initial for setting in task.parameters},
    }
    if _core.names_a_model(name):
        horizon = int(str(facts["parameters"]["task.horizon"]))
        facts["state_visible_value"] = _core.state_visible_value(name, horizon)
    return facts


def _paragraph(facts: Facts) -> str:
    alias = f" ({facts['gymnasium_id']})" if facts["gymnasium_id"] else ""
    lines = [facts["name"] + alias, facts["summary"]]
    if facts["available"]:
        defaults = [f"{key}={_core.toml_text(value)}" for key, value in facts["parameters"].items()]
        lines.append("  ".join([facts["spaces"], *defaults]))
    if "state_visible_value" in facts:
        lines.append(
            f"With the state visible, the best return is {facts['state_visible_value']:.4f}"
        )
    return "\n  ".join(lines)
