"""What is behind the page of `audit --serve`."""

import contextlib
from collections.abc import Mapping
from pathlib import PurePath

import flask

from peephole import _core
from peephole.designer.ranking import by_feature
from peephole.designer.reviewing import AuditAnswer, Reviewing
from peephole.designer.server import PageController
from peephole.errors import Error, printable
from peephole.report.audit import WORDING, gains_picture, log_name
from peephole.results.audit import finding_data

OTHER_SUFFIXES = (".parquet", ".json", ".jsonl", ".xlsx", ".xlsb", ".xls", ".ods")


class AuditController(PageController[AuditAnswer]):
    template = "designer_audit.html"

    def __init__(self, reviewing: Reviewing, decimal: str) -> None:
        super().__init__(reviewing.answers)
        self._reviewing, self._review = reviewing, reviewing.review
        self._decimal = decimal

    def work(self) -> None:
        with self.changed, contextlib.suppress(KeyboardInterrupt):
            self.changed.wait_for(lambda: self.closed)

    def download(self) -> str:
        return self._review.download(self._decimal)

    def answer(self, request: flask.Request) -> str:
        form = {key: printable(text) for key, text in request.form.items()}
        answer: AuditAnswer
        match form:
            case {"do": "upload"}:
                return self._upload(request)
            case {"do": "undo"}:
                before = list(self._reviewing.standing)
                self._reviewing.give({"do": "undo"})
                return f"Taken back: {self._reviewing.sentence(before[-1])}"
            case {"do": "reject", "feature": feature}:
                answer = {"do": "reject", "feature": feature}
            case {"do": "accept", "feature": feature, "question": condition}:
                choice = self._find(feature, condition)
                answer = {"do": "accept", "feature": choice.feature, "condition": choice.condition}
            case {"do": "accept_own", "number": number} if number.isdecimal() and len(number) < 9:
                answer = {"do": "accept_own", "number": int(number)}
            case _:
                raise Error("that is no answer")
        self._reviewing.give(answer)
        return f"Saved: {self._reviewing.sentence(answer)}"

    def _upload(self, request: flask.Request) -> str:
        file = request.files.get("file")
        if file is None or not file.filename:
            raise Error("choose a file to upload")
        suffix = PurePath(file.filename).suffix.lower()
        before = len(self._reviewing.tested)
        self._reviewing.upload(
            file.read(),
            suffix if suffix in OTHER_SUFFIXES else ".csv",
            request.form.get("decimal", self._decimal),
            printable(request.form.get("encoding", "")).strip(),
        )
        findings = [own.finding for own in self._reviewing.tested[before:]]
        verdicts = (
            f"{f['feature']} {'passed' if f['significant'] else 'did not pass'}" for f in findings
        )
        said = f"Saved and tested: {'; '.join(verdicts)}. See “Your own column” below."
        return " ".join([said, *self._reviewing.remarks])

    def _find(self, feature: str, condition: str) -> _core.Choice:
        """A browser rewrites the line ends and spaces in what a form sends back."""
        for choice in self._review.choices(""):
            if (choice.feature.split(), choice.condition.split()) == (
                feature.split(),
                condition.split(),
            ):
                return choice
        raise Error(f'"{condition}" is not among the cuts on offer')

    def view(self, query: Mapping[str, str]) -> dict[str, object]:
        data, rejected = self._reviewing.data(), self._reviewing.rejected()
        waiting = [f for f in data["findings"] if f["significant"] and f["feature"] not in rejected]
        choices = self._review.choices(waiting[0]["feature"] if waiting else "")
        chosen = choices[0] if waiting and choices else None
        if "question" in query:
            chosen = self._find(query.get("feature", ""), query["question"])
        return {
            **WORDING,
            "name": log_name(data),
            "data": data,
            "gains": gains_picture(data, 4.6, 20),
            "proposal": waiting[0] if waiting else None,
            "waiting": len(waiting),
            "rejected": rejected,
            "features": by_feature((c.feature, c.condition, c.agreement) for c in choices),
            "chosen": chosen,
            "question": chosen.condition if chosen else "",
            "preview": finding_data(self._review.value_json(chosen)) if chosen else None,
            "history": data["designer_answers"],
            "tested": self._reviewing.tested,
            "review": self._review,
            "decimal": self._decimal,
        }
