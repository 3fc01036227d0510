"""Sharing a process and a machine: signals, child processes, and closing what is open."""
