"""Letting ZeroMQ's threads go ahead of other work, on Linux.

A message crosses two of them on its way from one service to the next. While every core is busy, as it is just after a
program has been started, each of them would wait for the running thread to use up its slice of a millisecond or more.
Since Linux 6.12 a thread may ask for a shorter slice, and then takes the core as soon as it wakes. Its share of the
processor stays the same, so that needs no privilege. Older kernels ignore the request.
"""

import struct
import sys
from contextlib import suppress

assert sys.platform == "linux"

import zmq

from termbus._traits.linux.calls import buffer, call

# The least that the kernel allows.
_SHORT_NS = 100_000
_DEFAULT = 0
# Of the first version of `struct sched_attr`: its size, and where it has `sched_runtime`.
_ATTR_BYTES, _RUNTIME_AT = 48, 24


def start_zmq_with_short_slices() -> None:
    """Call this before any socket is opened: ZeroMQ's threads start with the first, and inherit this thread's slice.

    This thread then has the default again. A child would inherit a short one, and the broker is slower with it.
    """
    _set_slice(_SHORT_NS)
    zmq.Context.instance().socket(zmq.PAIR).close()
    _set_slice(_DEFAULT)


def _set_slice(nanoseconds: int) -> None:
    with suppress(OSError):
        call("sched_getattr", 0, attributes := buffer(bytes(_ATTR_BYTES)), _ATTR_BYTES, 0)
        struct.pack_into("=Q", attributes, _RUNTIME_AT, nanoseconds)
        call("sched_setattr", 0, attributes, 0)
