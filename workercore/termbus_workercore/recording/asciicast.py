"""A run's recording on disk: numbered parts, each a whole asciicast v2 file, so that its oldest part can be dropped."""

from contextlib import suppress
from pathlib import Path

import msgspec

from termbus_contracts.config import MIB
from termbus_contracts.errors import TermbusError
from termbus_contracts.launch import RunSummary
from termbus_contracts.operations.output import RecordingPart

_READ_BYTES = 2 * MIB
# Times count from the run's start, so without this a player would sit through all that was dropped.
_IDLE_LIMIT_SECONDS = 2


def part_path(folder: Path, number: int) -> Path:
    return folder / f"{number:08d}.cast"


def parts(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.cast"))


def header(run: RunSummary, cols: int, rows: int, *, truncated: bool) -> bytes:
    fields = {
        "version": 2,
        "width": cols,
        "height": rows,
        "timestamp": int(run.started_at or run.created_at),
        "title": run.name,
        "env": {"TERM": "xterm-256color"},
    }
    if truncated:
        fields |= {"truncated": True, "idle_time_limit": _IDLE_LIMIT_SECONDS}
    return msgspec.json.encode(fields) + b"\n"


def read_recording(folder: Path, run: RunSummary, cursor: str | None) -> RecordingPart:
    """The parts as one file: the first one's header, and the whole lines of them all."""
    numbers = [int(path.stem) for path in parts(folder) if path.stat().st_size]
    if not numbers and cursor is None:
        if run.end_offset:
            raise TermbusError(
                "NOT_FOUND", f"run {run.id} has no recording: it was not recorded, or made room for newer ones"
            )
        return RecordingPart(header(run, *run.size, truncated=False))
    number, position = (numbers[0], 0) if cursor is None else _parse(cursor)
    if number not in numbers:
        raise TermbusError("CONFLICT", "that part of the recording has just been dropped: read it from the start again")
    with part_path(folder, number).open("rb") as file:
        file.seek(position)
        if cursor is not None and position == 0:
            file.readline()
        lines = file.readlines(_READ_BYTES)
        position = file.tell()
        more = bool(file.read(1))
    data = b"".join(line for line in lines if line.endswith(b"\n"))
    if more:
        return RecordingPart(data, f"{number}.{position}")
    return RecordingPart(data, next((f"{later}.0" for later in numbers if later > number), None))


def _parse(cursor: str) -> tuple[int, int]:
    with suppress(ValueError):
        number, position = map(int, cursor.split("."))
        if 0 <= position < 2**53:
            return number, position
    raise TermbusError("INVALID", "`cursor` is not one that `recording` gave")
