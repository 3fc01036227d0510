"""An audit under a person's answers, which are a journal: an undo is one more entry."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypedDict

from peephole import _core
from peephole.designer.answers import Answers
from peephole.errors import Error
from peephole.results.audit import AuditData, FindingData, audit_data, columns_read, finding_data
from peephole.tables.database import database
from peephole.tables.files import open_file
from peephole.tables.loading import Loader, Wanted
from peephole.tables.log import Log
from peephole.tables.paths import File
from peephole.tables.sources import Request

KINDS: Mapping[str, Mapping[str, type]] = {
    "accept": {"feature": str, "condition": str},
    "accept_own": {"number": int},
    "reject": {"feature": str},
    "undo": {},
    "upload": {"file": str, "decimal": str, "encoding": str},
}
MAX_NEW_COLUMNS = 20


class AuditAnswer(TypedDict, total=False):
    """KINDS says which of the keys each value of `do` comes with."""

    do: str
    feature: str
    condition: str
    number: int
    file: str
    decimal: str
    encoding: str


@dataclasses.dataclass
class Tested:
    column: _core.OwnColumn
    mark: tuple[str, str]
    """Its name and its checksum."""
    accepted: bool = False

    @property
    def finding(self) -> FindingData:
        return finding_data(self.column.finding_json)


class Reviewing:
    """The state that the answers so far have led to."""

    def __init__(self, review: _core.Review, answers: Answers[AuditAnswer], log: Log) -> None:
        self.review, self.answers = review, answers
        self._log = log
        self._sheet_columns = {
            " ".join(spelling.split()).casefold()
            for name in [*log.columns, _core.ROW_COLUMN, _core.USE_COLUMN]
            for spelling in (name, _core.inert(name))  # a spreadsheet may drop the apostrophe
        }
        self.standing: list[AuditAnswer] = []
        self.tested: list[Tested] = []
        self.remarks: list[str] = []
        """On the last upload."""
        for number, answer in enumerate(answers.given, 1):
            try:
                self._apply(answer)
            except Error as error:
                raise Error(f"{answers.name}, answer {number}: {error}") from None

    def data(self) -> AuditData:
        data = audit_data(self.review.result_json, self._log)
        if self.review.observation:
            data["columns"] = data["columns"] | {"observation": self.review.observation}
        data["designer_answers"] = [self.sentence(answer) for answer in self.standing]
        data["answers"] = data["answers"] or data["designer_answers"]
        data["own_columns"] = [
            {
                **own.finding,
                "level": own.column.level,
                "units": own.column.units,
                "accepted": own.accepted,
            }
            for own in self.tested
        ]
        if unwanted := self._rejected_in_rule(data):
            data["warnings"].append(
                f"The rule still reads {', '.join(unwanted)}, which the designer rejected. For a "
                "rule without, audit again with the other columns as --candidates."
            )
        return data

    def _rejected_in_rule(self, data: AuditData) -> list[str]:
        if data["policy"] is None:
            return []
        read = columns_read(data["policy"])
        rejected = [own for own in data["findings"] if own["feature"] in self.rejected()]
        sources = {name for own in rejected for name in own["sources"]}
        return [name for name in read if name in sources and name not in self.review.observation]

    def rejected(self) -> set[str]:
        return {answer["feature"] for answer in self.standing if answer["do"] == "reject"}

    def sentence(self, answer: AuditAnswer) -> str:
        if answer["do"] == "reject":
            return f"rejected {answer['feature']}."
        if answer["do"] == "accept":
            return f"added ({answer['condition']}) to the observation."
        return f"added {self.tested[answer['number']].column.sensor} to the observation."

    def give(self, answer: AuditAnswer) -> None:
        """Saves only what could be carried out, and carries out only what could be saved."""
        take_back = self._apply(answer)
        try:
            self.answers.add(answer)
        except Error:
            take_back()
            raise

    def upload(self, contents: bytes, suffix: str, decimal: str, encoding: str) -> None:
        path = self.answers.path
        numbers = itertools.count(len(self.answers.given) + 1)
        names = (path.with_name(f"{path.stem}.upload-{number}{suffix}") for number in numbers)
        kept = next(name for name in names if not _core.has_file(name))
        try:
            _core.replace_file(kept, contents)
            self.give({"do": "upload", "file": kept.name, "decimal": decimal, "encoding": encoding})
        except (Error, OSError) as error:
            kept.unlink(missing_ok=True)
            said = (
                str(error).replace(str(kept.absolute()), str(kept)).replace(str(kept), "the upload")
            )
            said = re.sub(r"Name one, as in.*", "Keep one of them.", said)
            raise Error(
                re.sub(r"Pass --date-format.*", "Write dates as 2024-03-07.", said)
            ) from None

    def _apply(self, answer: AuditAnswer) -> Callable[[], object]:
        """Returns what takes it back."""
        match answer["do"]:
            case "upload":
                before = self.tested
                self.tested = before + self._test(answer)
                return lambda: setattr(self, "tested", before)
            case "undo":
                last = self._undo()
                return lambda: self._apply(last)
            case "reject":
                self.review.choices(answer["feature"])  # raises if it is no finding
            case "accept":
                self.review.accept(_core.Choice(answer["feature"], answer["condition"]))
            case "accept_own":
                own = dict(enumerate(self.tested)).get(answer["number"])
                if own is None or not own.finding["significant"]:
                    raise Error("only a column that has passed its test can be accepted")
                self.review.accept(own.column)
                own.accepted = True
        self.standing.append(answer)
        return self._undo

    def _undo(self) -> AuditAnswer:
        if not self.standing:
            raise Error("there is no answer to take back")
        if self.standing[-1]["do"] != "reject":
            self.review.undo()
        if self.standing[-1]["do"] == "accept_own":
            self.tested[self.standing[-1]["number"]].accepted = False
        return self.standing.pop()

    def _test(self, answer: AuditAnswer) -> list[Tested]:
        path = self.answers.path.parent / Path(answer["file"]).name
        if answer["decimal"] not in (".", ","):
            raise Error("the decimal mark must be a point or a comma")
        with database() as (connection, scratch):
            row = frozenset([_core.ROW_COLUMN])
            request = Request(row, row, True, answer["decimal"], answer["encoding"] or None)
            [source] = open_file(connection, File(path), request, scratch)
            header = [column[0] for column in source.columns]
            if _core.ROW_COLUMN not in map(str.casefold, header):
                raise Error(f"{path} has no column {_core.ROW_COLUMN}. Start from the download.")
            new = [name for name in header if name and name.casefold() not in self._sheet_columns]
            if not 0 < len(new) <= MAX_NEW_COLUMNS:
                raise Error(
                    f"{path} has {len(new)} columns that the download had not. Add from 1 to "
                    f"{MAX_NEW_COLUMNS}, each with a new name in the header."
                )
            ids = [_core.ROW_COLUMN]
            wanted = Wanted([*ids, *new], False, [], ids, "", None, answer["decimal"], None)
            wanted = dataclasses.replace(wanted, codes_are_names=self._log.codes_are_names)
            loader = Loader(connection, [source], wanted)
            loader.names[_core.ROW_COLUMN] = _core.ROW_COLUMN
            loader.load()
        marks = {name: (name.casefold(), self.review.mark_of(loader.records, name)) for name in new}
        untested = [name for name in new if marks[name] not in [own.mark for own in self.tested]]
        if not untested:
            raise Error(f"{', '.join(new)}: tested already, with the same values")
        # If none varies, the test says so.
        fresh = [name for name in untested if marks[name][1]] or untested
        warnings = source.warnings + loader.warnings
        self.remarks = [warning.replace(str(path), "the upload") for warning in warnings]
        if passed_over := [name for name in new if name not in fresh]:
            self.remarks.append(
                f"Left out, as constant or tested already: {', '.join(passed_over)}."
            )
        return [
            Tested(self.review.test(loader.records, name, number), marks[name])
            for number, name in enumerate(fresh, len(self.tested) + 1)
        ]
