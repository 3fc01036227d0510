"""Describes what the installed Peephole offers, through its released interfaces alone.

Each module has a `describe`, which gives a listing: sections of names, each with a short text. Its
`keeps` says whether a name's present text keeps the promise of a released one. A release stores its
listings in tests/released with scripts/pin-release.py, and test_released.py checks them.
"""

from released import commands, gymnasium_ids, json_keys, pages, python_names, settings, statuses

SUBJECTS = {
    module.__name__.rpartition(".")[2]: module
    for module in (commands, statuses, json_keys, settings, pages, gymnasium_ids, python_names)
}
