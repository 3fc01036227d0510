"""A command's result on standard output."""

import json
import os
import sys
from collections.abc import Mapping

from peephole.results.plain_json import without_nan


class Output:
    """With `as_json`, whatever else this process or its children print goes to standard error."""

    def __init__(self, as_json: bool) -> None:
        self._json_descriptor = None
        if as_json:
            self._json_descriptor = os.dup(sys.stdout.fileno())
            os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def finish(self, result: Mapping[str, object], text: str) -> None:
        if self._json_descriptor is None:
            print(text, flush=True)
            return
        with os.fdopen(self._json_descriptor, "w") as stream:
            print(json.dumps(without_nan(result), allow_nan=False), file=stream)
