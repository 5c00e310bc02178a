import os
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from termbus_workercore.storage.output_log import OutputLog

WRITES = st.lists(
    st.tuples(st.sampled_from(["stdout", "stderr", "resize"]), st.binary(min_size=1, max_size=20)),
    min_size=1,
    max_size=8,
)
SMALL = 128


def write(folder, writes):
    log = OutputLog(folder, SMALL)
    for stream, data in writes:
        log.resize(len(data), 1) if stream == "resize" else log.append(stream, data)
    log.close()
    return [(stream, byte) for stream, data in writes if stream != "resize" for byte in data]


def read(log, offset=0, limit=1000):
    found = []
    while offset < log.end:
        output = log.read(offset, limit)
        assert not output.truncated
        found += [(chunk.stream, byte) for chunk in output.chunks for byte in chunk.data]
        offset = output.next
    return found


@settings(max_examples=30)
@given(WRITES)
def test_after_a_crash_at_any_byte_the_log_is_a_prefix_and_can_be_added_to(writes):
    with tempfile.TemporaryDirectory() as name:
        whole, damage = write(folder := Path(name), writes), []
        *earlier, last = sorted(folder.iterdir())
        stored, longest = last.read_bytes(), 0
        for cut in range(len(stored) + 1):
            for path in set(folder.iterdir()) - set(earlier):
                os.unlink(path)
            last.write_bytes(stored[:cut])
            kept = read(log := OutputLog(folder, SMALL, on_damage=damage.append))
            assert kept == whole[: len(kept)]
            assert len(kept) >= longest
            longest = len(kept)
            log.append("pty", b"!")
            log.close()
            assert read(OutputLog(folder, SMALL, on_damage=damage.append)) == [*kept, ("pty", ord("!"))]
        assert (kept, damage) == (whole, [])


@given(WRITES, st.integers(0, 100), st.integers(1, 30))
def test_a_read_from_any_offset_in_any_steps_gives_the_rest(writes, offset, limit):
    with tempfile.TemporaryDirectory() as name:
        whole = write(Path(name), writes)
        assert read(OutputLog(Path(name), SMALL), offset, limit) == whole[offset:]
