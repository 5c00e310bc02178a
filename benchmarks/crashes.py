"""The chaos test, at length."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.figures import Row
from tests.support.chaos import SERVICES, chaos

KILLS = 1000


def random_kills(bench: Bench) -> Iterator[Row]:
    """A broken promise raises, so there is a row only if all have held."""
    counts = chaos(bench.termbus(), kills=KILLS, seed=1)
    faults = ", ".join(f"{name} {counts[name]}" for name in (*SERVICES, "restart", "down"))
    overlapped = "overlapped a kill of their worker"
    yield Row(
        f"{KILLS:,} random `kill -9`s under load",
        f"{counts['runs']} runs, of which {counts[overlapped]} {overlapped}. Faults: {faults}",
        "",
        "; ".join(f"{name} {counts[name]}" for name in ("right", "stopped by down", "lost")),
        "none wrong, doubled, short or orphaned",
        True,
        counts["lost"],
        " lost",
    )
