"""Takes an audit through a designer's answers: those that are saved, then those of a page."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from peephole import _core
from peephole.designer.answers import Answers, claimed
from peephole.designer.reviewing import KINDS, AuditAnswer, Reviewing
from peephole.results.audit import AuditData
from peephole.settings import Overrides, Value, as_overrides, is_unset
from peephole.tables.log import Log


def with_saved_values(given: Overrides, path: Path) -> Overrides:
    """Where a default has changed, the answers at `path` keep the value they were given under."""
    about = _answers(path).about
    declared = _core.audit_settings()
    keys = {own.key for own in declared if own.legacy is not None}
    kept = {key: value for key, value in about.items() if key in keys and value is not None}
    return as_overrides(declared, kept, {}) + given


def reviewed(log: Log, given: Overrides, path: Path, page: tuple[int, str] | None) -> AuditData:
    """The audit after the answers at `path`, and any given on a page (a port, a decimal mark)."""
    with claimed(path) if page else contextlib.nullcontext():
        answers = _answers(path)
        review = _core.Review(log.records, log.roles.options(given))
        about = log.roles.fields() | _as_saved(_core.configure_audit(given).values)
        answers.require_about(about | {"the log's checksum": review.mark})
        reviewing = Reviewing(review, answers, log)
        if page:
            from peephole.designer.audit_controller import AuditController
            from peephole.designer.server import serving

            controller = AuditController(reviewing, page[1])
            with serving(controller, page[0]):
                controller.work()
        return reviewing.data()


def _answers(path: Path) -> Answers[AuditAnswer]:
    answers = Answers[AuditAnswer](path, "audit", KINDS)
    if answers.about:
        legacy = _core.with_legacy_values(_core.audit_settings(), [])
        answers.about = _as_saved(legacy) | answers.about
    return answers


def _as_saved(settings: Iterable[tuple[str, Value]]) -> dict[str, object]:
    """The settings that answers depend on, as their file spells them."""
    free = {own.key for own in _core.audit_settings() if own.on_resume}
    saved: dict[str, object] = {}
    for key, value in settings:
        if key == "propensity_of":
            saved["propensity_of_second"] = None if value == "auto" else value == "second"
        elif key not in free:
            saved[key] = None if is_unset(value) else value
    return saved
