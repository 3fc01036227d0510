"""What is behind the page of `refine --designer web`."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from pathlib import Path, PurePath
from typing import Generic, Protocol, TypeAlias, TypeVar

import flask

from peephole import _core
from peephole.designer.answers import Answers
from peephole.designer.ranking import by_feature
from peephole.designer.refining import Ask, RefineAnswer, Replay
from peephole.designer.server import PageController
from peephole.errors import Error, printable
from peephole.report.page import picture, raster
from peephole.report.refine import draw_curve
from peephole.results.refinement import FILES, REPORT
from peephole.storage import write_together

SECONDS_TO_AWAIT_A_PROPOSAL = 1.5


class Saveable(Protocol):
    def save(self, folder: Path) -> None: ...


Result = TypeVar("Result", bound=Saveable)
Run: TypeAlias = Callable[[Ask, Callable[[int, float], None]], Result]
"""Refines once, given what answers the proposals and what observes each episode's return."""


class _StartAgainError(Exception):
    """Ends a run that has used an answer which no longer stands."""


class RefineController(PageController[RefineAnswer], Generic[Result]):
    """An undo runs the task again from its first episode, with the answers that are left."""

    template = "designer_refine.html"

    def __init__(self, answers: Answers[RefineAnswer], out: Path | None) -> None:
        super().__init__(answers)
        self._out = out
        self._returns: list[float] = []
        self._stale = False
        self._proposal: _core.Proposal | None = None
        self._outcome: Result | Error | None = None

    def work(self, run: Run[Result]) -> Result:
        """On the main thread, until the page is closed."""
        while True:
            with contextlib.suppress(_StartAgainError):
                outcome = self._attempt(run)
                with self.changed:
                    self._raise_if_stale()
                    if self._out is not None and not isinstance(outcome, Error):
                        outcome.save(self._out)
                    self._outcome = outcome
                    self.changed.notify_all()
                    # Ctrl-C is as good a way to leave a finished run as the button is.
                    with contextlib.suppress(KeyboardInterrupt):
                        self.changed.wait_for(lambda: self._stale or self.closed)
                    self._raise_if_stale()
                if isinstance(outcome, Error):
                    raise outcome
                return outcome

    def _attempt(self, run: Run[Result]) -> Result | Error:
        with self.changed:
            self._stale, self._returns = False, []
        replay = Replay(self.answers)
        try:
            result = run(functools.partial(self._ask, replay), self._observe)
            replay.check_all_used()
        except Error as error:
            if not self.answers.given:
                raise
            return error  # the page shows it, and an undo may avoid it
        return result

    def _raise_if_stale(self) -> None:
        if self._stale:
            raise _StartAgainError

    def _observe(self, episodes: int, last_return: float) -> None:
        with self.changed:
            self._raise_if_stale()
            if self.closed:
                raise KeyboardInterrupt
            if episodes > len(self._returns):
                self._returns.append(last_return)

    def _ask(self, replay: Replay, proposal: _core.Proposal) -> str | None:
        with self.changed:
            if not replay.has_answer() and not self._stale:
                self._proposal = proposal
                self.changed.notify_all()
                try:
                    self.changed.wait_for(lambda: self._proposal is None or self.closed)
                finally:
                    self._proposal = None
            self._raise_if_stale()
            if self.closed:
                raise KeyboardInterrupt
            return replay(proposal)

    def answer(self, request: flask.Request) -> str:
        do, proposal = request.form.get("do"), self._proposal
        if do == "undo" and self.answers.given:
            last = self.answers.given[-1]
            # First, so that a kill leaves no result of answers that have been taken back.
            if self._out is not None:
                write_together(self._out, FILES, None, None)
            self.answers.replace(self.answers.given[:-1])
            self._stale, self._outcome = True, None
            said = f"Taken back: {_sentence(last)}"
        elif do in ("accept", "reject", "finish") and proposal is not None:
            answer = RefineAnswer(do=do, episode=proposal.episode, observation=proposal.observation)
            if do == "accept":
                answer["question"] = question = printable(request.form["question"])
                proposal.preview(question)  # raises if it divides nothing
            self.answers.add(answer)
            said = f"Saved: {_sentence(answer)}"
        else:
            raise Error("there is nothing to answer in that way just now")
        self._proposal = None
        self.changed.notify_all()
        return said

    def view(self, query: Mapping[str, str]) -> dict[str, object]:
        self.changed.wait_for(lambda: self._proposal or self._outcome, SECONDS_TO_AWAIT_A_PROPOSAL)
        result = None if isinstance(self._outcome, Error) else self._outcome
        splits = [answer for answer in self.answers.given if answer["do"] == "accept"]
        values: dict[str, object] = {
            "task": PurePath(str(self.answers.about["task.id"])).name,
            "episodes": len(self._returns),
            "total": self.answers.about["episodes"],
            "splits_left": int(str(self.answers.about["refine.max_splits"])) - len(splits),
            "curve": picture(functools.partial(draw_curve, self._returns, splits), 4.6, 2.6),
            "history": [_sentence(answer) for answer in self.answers.given],
            "proposal": self._proposal,
            "result": result,
            "report": self._out and printable(str(self._out / REPORT)),
            "failure": str(self._outcome) if isinstance(self._outcome, Error) else "",
        }
        if self._proposal is None:
            return values
        return values | _details(self._proposal, printable(query.get("question", "")).strip())


def _details(proposal: _core.Proposal, question: str) -> dict[str, object]:
    ranking = proposal.ranking
    question = question or next(iter(proposal.suggestions + [row[1] for row in ranking]), "")
    features = by_feature(ranking)
    return {
        "features": features,
        "question": question,
        "preview": proposal.preview(question) if question else None,
        "statements": proposal.statements(question) if question else None,
        "sides": [
            [
                (moment, raster(moment.picture.pixels) if moment.picture.pixels.size else "")
                for moment in side
            ]
            for side in proposal.moments
        ],
    }


def _sentence(answer: RefineAnswer) -> str:
    where = f"[{answer['observation']}] after episode {answer['episode']}"
    if answer["do"] == "accept":
        return f"split {where} by “{answer['question']}”."
    return f"rejected the split of {where}{', and all later ones' * (answer['do'] == 'finish')}."
