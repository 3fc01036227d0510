"""Gymnasium environments as the library's tasks, and the built-in tasks as Gymnasium's."""
