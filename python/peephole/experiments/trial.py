"""One run of a comparison: trained, then played, then marked as finished."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from peephole import _core
from peephole.agent import Agent
from peephole.envs.tasks import TaskLike
from peephole.errors import Error, printable
from peephole.settings import Value

RESULT = "result.json"
FORMAT = 1
# Every run is judged on the same episodes.
EVALUATION_SEED = 1_000_000


@dataclasses.dataclass(frozen=True)
class Trial:
    task: TaskLike
    folder: Path
    settings: dict[str, Value]
    episodes: int
    """0 for a run that is only trained."""

    def check_folder(self, task: _core.Task) -> None:
        """Raises if a run with other settings is there."""
        if not (self.folder / _core.CONFIG).exists():
            return
        name, stored = printable(str(self.folder)), _core.stored_settings(self.folder)
        if (other := _core.task_id(stored)) != task.id:
            raise Error(f"{name} holds a run on {other}. Choose another folder.")
        there, wanted = (_core.configure(task, own) for own in (stored, [*self.settings.items()]))
        steps = [dict(own.values)["steps"] for own in (there, wanted)]
        difference = _core.fixed_difference(there, wanted)
        if difference or steps[0] != steps[1]:
            cause = difference or f"steps is {steps[0]}, not {steps[1]}"
            raise Error(f"in the run in {name}, {cause}. Choose another folder.")

    def result(self) -> dict[str, Any] | None:
        """None until it has finished. What is missing or damaged is made again from the run."""
        try:
            result: dict[str, Any] = json.loads((self.folder / RESULT).read_bytes())
            float(result["mean_return"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None
        return result if result.items() >= self._terms().items() else None

    def run(self) -> None:
        resume = (self.folder / _core.CONFIG).exists()
        with Agent(self.task, out=self.folder, resume=resume, settings=self.settings) as agent:
            agent.learn()
        terms = self._terms()
        played = (
            agent.evaluate(self.episodes, EVALUATION_SEED, sample=terms["sample"]).mean_return
            if self.episodes
            else agent.metrics["mean_return"]
        )
        _core.replace_file(self.folder / RESULT, json.dumps(terms | {"mean_return": played}))

    def _terms(self) -> dict[str, Any]:
        sample = bool(self.settings.get("eval.sample"))
        return {"format": FORMAT, "episodes": self.episodes, "sample": sample}
