import os
import struct
from contextlib import suppress

from termbus._traits.linux.calls import buffer, call


def slice_ns(thread):
    """0 before Linux 6.12."""
    call("sched_getattr", thread, attributes := buffer(bytes(48)), 48, 0)
    return struct.unpack_from("=Q", attributes.raw, 24)[0]


def test_zeromqs_threads_have_a_short_slice_and_runs_the_usual_one(stack):
    usual = slice_ns(0)
    for name in ("broker", "gateway", "ptyworker-1", "taskworker-1"):
        pid = stack.service(name).pid
        slices = set()
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(ProcessLookupError):
                slices.add(slice_ns(int(thread)))
        assert (slice_ns(pid), slices) == (usual, {usual, min(usual, 100_000)}), name
    assert [slice_ns(stack.start("sleep", "600", pty=pty).pid) for pty in (False, True)] == [usual, usual]
