"""Waiting on a condition, with a deadline that a loaded machine still meets."""

import asyncio
import time

DEADLINE = 30


def until(condition, what=None, timeout=DEADLINE):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting for {what or condition} after {timeout} s"
        time.sleep(0.02)
    return value


async def eventually(condition, what=None, timeout=DEADLINE):
    """`until`, for a test that must keep its event loop turning."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting for {what or condition} after {timeout} s"
        await asyncio.sleep(0.02)
    return value
