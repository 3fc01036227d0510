"""`peephole tasks`."""

import contextlib
from typing import Any

from peephole import _core
from peephole.builtin import builtin_names, builtin_task
from peephole.builtin_env import GYMNASIUM_IDS
from peephole.cli.options import Json
from peephole.cli.output import Output
from peephole.errors import Error


def tasks(as_json: Json = False) -> None:
    """List the built-in tasks."""
    output = Output(as_json)
    facts = [_facts(name) for name in builtin_names()]
    footer = "Any Gymnasium id is a task too, as is MODULE:ID."
    output.finish({"tasks": facts}, "\n\n".join([*map(_paragraph, facts), footer]))


def _facts(name: str) -> dict[str, Any]:
    facts = {"name": name, "gymnasium_id": GYMNASIUM_IDS[name]}
    try:
        task = builtin_task(name)
        with contextlib.closing(task.make(_core.configure(task, []), 1)) as env:
            spaces = env.spaces.describe()
    except Error as error:
        return {**facts, "available": False, "summary": str(error)}
    parameters = {setting.key: setting.initial for setting in task.parameters}
    return {
        **facts,
        "available": True,
        "summary": task.summary,
        "spaces": spaces,
        "parameters": parameters,
    }


def _paragraph(facts: dict[str, Any]) -> str:
    lines = [f"{facts['name']} ({facts['gymnasium_id']})", facts["summary"]]
    if facts["available"]:
        defaults = [f"{key}={_core.toml_text(value)}" for key, value in facts["parameters"].items()]
        lines.append("  ".join([facts["spaces"], *defaults]))
    return "\n  ".join(lines)
