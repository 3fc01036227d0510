"""Takes an audit through a designer's answers: those that are saved, then those of a page."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peephole import _core
from peephole.designer.answers import Answers, claimed
from peephole.designer.reviewing import KINDS, Reviewing
from peephole.tables.loading import Loader


def reviewed(
    loader: Loader,
    options: _core.AuditOptions,
    about: dict[str, Any],
    describe: Callable[[dict[str, Any]], dict[str, Any]],
    path: Path,
    page: tuple[int, str] | None,
) -> dict[str, Any]:
    """The audit after the answers at `path`, and any given on a page (a port, a decimal mark)."""
    with claimed(path) if page else contextlib.nullcontext():
        answers = Answers(path, "audit", KINDS)
        review = _core.Review(loader.records, options)
        answers.require_about(about | {"the log's checksum": review.mark})
        reviewing = Reviewing(review, answers, list(loader.names.values()), describe)
        if page:
            from peephole.designer.audit_controller import AuditController
            from peephole.designer.server import serving

            controller = AuditController(reviewing, page[1])
            with serving(controller, page[0]):
                controller.work()
        return reviewing.data()
