"""Windows has none of the traits."""

from collections.abc import Callable
from typing import Any

SETTERS: dict[str, Callable[[Any], object]] = {}


def read_traits() -> dict[str, Any]:
    return {}


def machine() -> str | None:
    return None


def read_confinement() -> dict[str, str]:
    return {}
