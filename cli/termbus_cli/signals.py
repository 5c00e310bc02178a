"""Signals to this command, as exceptions that unwind it."""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from termbus.results import SIGNALLED
from termbus_cli import console


class Ended(SystemExit):
    """This command was told to end, and exits with the code that the signal would have given it."""

    def __init__(self, number: int) -> None:
        super().__init__(SIGNALLED + number)


@contextmanager
def handling(numbers: Sequence[int], handler: Callable[[int], None]) -> Iterator[None]:
    """A signal that is being ignored, as under `nohup`, stays ignored."""
    wanted = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda number, _frame: handler(number)) for number in wanted}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def unwinding() -> AbstractContextManager[None]:
    def end(number: int) -> None:
        raise Ended(number)

    return handling(console.ENDING_SIGNALS, end)
