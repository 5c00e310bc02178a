"""Searching logs, in a process apart from the worker's. `python -m` of this package is that process."""
