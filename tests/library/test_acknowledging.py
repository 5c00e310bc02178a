"""The reader of a run with `backpressure` acknowledges as seldom as the run's window allows."""

import pytest

import termbus
from termbus._library.blocking_backend import BlockingBackend
from termbus_contracts.config import MIB
from termbus_contracts.operations.process import Held, Hold
from tests.programs.numbered_blocks import blocks
from tests.support.stack import program


@pytest.mark.parametrize(("tells_window", "least_step"), [(True, 5 * MIB // 2), (False, MIB)])
def test_a_reader_acknowledges_each_half_of_the_window_or_else_each_mib(stack, monkeypatch, tells_window, least_step):
    call, acks = BlockingBackend.call, []

    async def noting_holds(backend, request, **options):
        result = await call(backend, request, **options)
        if not isinstance(request, Hold):
            return result
        acks.append(request.ack)
        return result if tells_window else Held()

    monkeypatch.setattr(BlockingBackend, "call", noting_holds)
    with termbus.Client(stack.home) as client, client.stream(program("numbered_blocks", 12), lease=3600) as stream:
        assert stream.read() == b"".join(blocks(12))
    # The first takes the lease. The run cannot have ended by the second.
    assert acks[0] == 0
    assert least_step <= acks[1] <= least_step + MIB
