"""Stores what the installed Peephole offers, for test_released.py to hold later releases to.

.venv/bin/python scripts/pin-release.py tests/released/VERSION
"""

import contextlib
import json
import pickle
import sys
import tempfile
from pathlib import Path
from types import ModuleType

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/python"))

from released import SUBJECTS, python_names

PICKLED = ["Audit", "Comparison", "Error", "Evaluation", "Explanation", "Finding", "Proposal"]


def listing_text(module: ModuleType) -> str:
    listing = module.describe()
    implied = getattr(module, "implied", lambda *_: False)
    lines = [f"# {module.__doc__}"]
    for title, section in listing.items():
        lines.append(f"\n[{json.dumps(title)}]")
        for name, text in section.items():
            if not implied(name, section, listing):
                lines.append(f"{json.dumps(name)} = {json.dumps(text)}")
    return "\n".join(lines) + "\n"


def main(folder: Path) -> None:
    (folder / "pickles").mkdir(parents=True)  # fails if the release is pinned already
    for subject, module in SUBJECTS.items():
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            (folder / f"{subject}.toml").write_text(listing_text(module))
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        examples = python_names.examples()
    for name in PICKLED:
        (folder / f"pickles/{name}.pickle").write_bytes(pickle.dumps(examples[name]))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
