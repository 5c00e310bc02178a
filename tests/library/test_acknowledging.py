"""The reader of a run with `backpressure` acknowledges as seldom as the run's window allows."""

import pytest

import termbus
from termbus._library import run_output
from termbus._library.blocking_backend import BlockingBackend
from termbus_contracts.config import GIB, MIB
from termbus_contracts.operations.process import Held, Hold
from tests.programs.numbered_blocks import blocks
from tests.support.stack import program
from tests.support.waiting import DEADLINE


def acknowledged_offsets(stack, monkeypatch, told=None):
    """Read 12 MiB. The reader is `told` this window in place of the real one."""
    call, acks = BlockingBackend.call, []

    async def noting_holds(backend, request, **options):
        result = await call(backend, request, **options)
        if not isinstance(request, Hold):
            return result
        acks.append(request.ack)
        return result if told is None else Held(told)

    monkeypatch.setattr(BlockingBackend, "call", noting_holds)
    command = program("numbered_blocks", 12)
    with termbus.Client(stack.home) as client, client.stream(command, lease=3600, timeout=DEADLINE) as stream:
        assert stream.read() == b"".join(blocks(12))
    return acks


@pytest.mark.parametrize(("told", "step"), [(None, 5 * MIB // 2), (0, MIB)])
def test_a_reader_acknowledges_each_half_of_the_window_or_else_each_mib(stack, monkeypatch, told, step):
    monkeypatch.setattr(run_output, "_STALLED_SECONDS", DEADLINE)
    taking_the_lease, first, *_ = acknowledged_offsets(stack, monkeypatch, told)
    assert taking_the_lease == 0
    assert step <= first <= step + MIB


def test_a_run_goes_on_when_its_window_is_smaller_than_its_reader_was_told(stack, monkeypatch):
    assert max(acknowledged_offsets(stack, monkeypatch, GIB)) > 6 * MIB
