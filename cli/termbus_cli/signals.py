"""Handlers for the signals that this command gets."""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from termbus_cli import console
from termbus_contracts.exit_codes import SIGNALLED


class Terminated(SystemExit):
    """Exits with the code that the signal itself would have given, after running `finally` blocks."""

    def __init__(self, number: int) -> None:
        super().__init__(SIGNALLED + number)


@contextmanager
def handle_signals(numbers: Sequence[int], handler: Callable[[int], None]) -> Iterator[None]:
    """Handle these signals in the block. One that is being ignored, as under `nohup`, stays ignored."""
    wanted = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda number, _frame: handler(number)) for number in wanted}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def exit_on_signals() -> AbstractContextManager[None]:
    """In the block, a terminating signal raises an exception, so that the terminal is restored before the exit."""

    def terminate(number: int) -> None:
        raise Terminated(number)

    return handle_signals(console.TERMINATING_SIGNALS, terminate)
