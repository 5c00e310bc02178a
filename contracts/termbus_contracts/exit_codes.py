"""The exit code by which a shell would tell how a run has ended."""

import signal

from termbus_contracts.runs import Run

TIMED_OUT = 124
NO_RESULT = 125
SIGNALLED = 128


def exit_status(run: Run) -> int:
    """An ended run's result as a shell would give it. It is 0 only for a run that succeeded."""
    if run.status == "succeeded":
        return 0
    if run.reason == "timeout":
        return TIMED_OUT
    if run.status != "lost" and run.signal and run.signal in signal.Signals.__members__:
        return SIGNALLED + signal.Signals[run.signal]
    return run.exit_code or NO_RESULT
