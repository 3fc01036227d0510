"""`refine` with a person's answers: from the page, or from the file that the page wrote."""

import logging
from collections.abc import Callable, Mapping
from typing import NotRequired, TypedDict

from peephole import _core
from peephole.designer.answers import Answers
from peephole.errors import Error
from peephole.settings import Overrides, overrides

Ask = Callable[[_core.Proposal], str | None]

_ASKED: Mapping[str, type] = {"episode": int, "observation": str}
KINDS = {"accept": {**_ASKED, "question": str}, "reject": _ASKED, "finish": _ASKED}


class RefineAnswer(TypedDict):
    do: str
    episode: int
    observation: str
    question: NotRequired[str]


def settings_for(answers: Answers[RefineAnswer], task: _core.Task, given: Overrides) -> Overrides:
    """Those that the answers were given under. Raises if `given` would change them."""
    try:
        stored = overrides(task, answers.about, {}, _core.refine_settings)
        if stored:
            stored = _core.with_legacy_values(_core.refine_settings(task), stored)
            answers.about = dict(stored)
        _core.configure_refine(task, stored)
    except Error as error:
        raise Error(f"{answers.name}: {error}") from None
    merged: Overrides = [("refine.ask_again", False), *stored, *given]
    about: dict[str, object] = dict(_core.configure_refine(task, merged).values)
    del about["threads"]
    answers.require_about(about)
    return merged


class Replay:
    """Gives the saved answers in turn to one run, which repeats the run that they were given in."""

    def __init__(self, answers: Answers[RefineAnswer]) -> None:
        self._answers = answers
        self._used = 0
        self._finished = False

    def has_answer(self) -> bool:
        return self._finished or self._used < len(self._answers.given)

    def __call__(self, proposal: _core.Proposal) -> str | None:
        if not self.has_answer():
            logging.getLogger("peephole").warning(
                "%s ends before episode %d, so the later proposals are declined.",
                self._answers.name,
                proposal.episode,
            )
            self._finished = True
        if self._finished:
            proposal.finish()
            return None
        answer = self._answers.given[self._used]
        if (answer["episode"], answer["observation"]) != (proposal.episode, proposal.observation):
            raise self._mismatch(answer, f"[{proposal.observation}] after {proposal.episode}")
        self._used += 1
        self._finished = answer["do"] == "finish"
        if self._finished:
            proposal.finish()
        return str(answer["question"]) if answer["do"] == "accept" else None

    def check_all_used(self) -> None:
        if self._used < len(self._answers.given):
            raise self._mismatch(self._answers.given[self._used], "nothing more")

    def _mismatch(self, answer: RefineAnswer, asked: str) -> Error:
        return Error(
            f"{self._answers.name}: answer {self._used + 1} is about [{answer['observation']}] "
            f"after episode {answer['episode']}, but this run asks about {asked}. The task has "
            "changed, or its episodes do not follow from the seed of `reset`."
        )
