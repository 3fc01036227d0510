"""Gives each trial a new process, so that one library's idle threads cannot slow the other."""

import importlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from typing import Any


def call(module: str, function: str, *arguments: object) -> Any:
    return getattr(importlib.import_module(module), function)(*arguments)


def alone(module: str, function: str, *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call, module, function, *arguments).result()
