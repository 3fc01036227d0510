"""Reinforcement learning under partial observability.

Importing it registers the built-in tasks with Gymnasium, as peephole/TMaze-v0 and so on.
"""

from peephole import builtin_env as _builtin_env
from peephole.agent import Agent, Evaluation
from peephole.errors import Error

__all__ = ["Agent", "Error", "Evaluation"]

_builtin_env.register()
