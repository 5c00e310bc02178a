"""Taking samples in turn, and reporting them as a median with its spread."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

_TIMES = "\N{MULTIPLICATION SIGN}"


class Samples(list[float]):
    @property
    def median(self) -> float:
        return statistics.median(self)

    def summary(self, unit: str, scale: float = 1) -> str:
        """The median, with the quartiles."""
        quartiles = statistics.quantiles(self, method="inclusive") if len(self) > 1 else self * 3
        low, middle, high = (_figure(value * scale) for value in quartiles)
        return f"{middle} {unit} ({low} to {high})"


class Row(NamedTuple):
    work: str
    ours: str
    theirs: str
    result: str
    target: str
    met: bool
    value: float
    """The result as a number, by which runs are compared."""
    unit: str = _TIMES

    def __str__(self) -> str:
        cells = (self.work, self.ours, self.theirs, self.result, self.target, "yes" if self.met else "**no**")
        return f"| {' | '.join(cells)} |"


def median_run(runs: Sequence[Row]) -> Row:
    """Of one row in several runs, the one whose result is the median, with the range of the results."""
    ranked = sorted(runs, key=lambda row: row.value)
    middle = ranked[(len(ranked) - 1) // 2]
    if len(ranked) == 1:
        return middle
    spread = f"({_figure(ranked[0].value)} to {_figure(ranked[-1].value)}{middle.unit} in {len(ranked)} runs)"
    return middle._replace(result=f"{middle.result} {spread}".lstrip())


def against_release(
    ours: Samples, release: Samples | None, unit: str, scale: float = 1, *, higher_is_better: bool = False
) -> Iterator[Row]:
    """If the release took part, a row to follow the one that names the work."""
    if release:
        ratio = ours.median / release.median
        yield Row(
            "the same",
            ours.summary(unit, scale),
            f"the release {release.summary(unit, scale)}",
            f"{times(ratio)} the release",
            f"{'at least' if higher_is_better else 'at most'} {times(1)}",
            ratio >= 1 if higher_is_better else ratio <= 1,
            ratio,
        )


def with_release(ours: Row, release: Row) -> Row:
    """Adds what the release got in the same row to the peers' figures."""
    theirs = f"the release {release.ours}" + (f", or {release.result}" if release.result else "")
    return ours._replace(theirs="; ".join(filter(None, (ours.theirs, theirs))))


def interleave(
    contenders: Mapping[str, Callable[[], float]], rounds: int, *, warm_up: bool = True
) -> dict[str, Samples]:
    """Each in turn, so that a noisy moment hits all alike. The round that warms up is not counted."""
    samples = {name: Samples() for name in contenders}
    for number in range(0 if warm_up else 1, rounds + 1):
        for name in sorted(contenders, reverse=bool(number % 2)):
            sample = contenders[name]()
            if number:
                samples[name].append(sample)
    return samples


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def times(ratio: float) -> str:
    return _figure(ratio) + _TIMES


def _figure(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
