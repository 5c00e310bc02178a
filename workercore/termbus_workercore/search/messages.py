"""What passes between a worker and its search process: a Job, and a reply as on the bus. Each follows its length."""

from typing import IO

from msgspec import Struct

from termbus_contracts.log_search import SearchLogs

_LENGTH_BYTES = 4


class Job(Struct):
    request: SearchLogs
    folder: str
    pattern_seconds: float


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_LENGTH_BYTES) + message)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes | None:
    """None if the other end has closed."""
    length = int.from_bytes(pipe.read(_LENGTH_BYTES))
    return message if length and len(message := pipe.read(length)) == length else None
