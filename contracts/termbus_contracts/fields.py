"""The base of every request, and the constrained values that requests are made of."""

from functools import cache
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar, get_args

from msgspec import Meta, Struct

from termbus_contracts.errors import TermbusError, printable

R = TypeVar("R", covariant=True)

# `$` alone would let a trailing line feed through. `\Z` is not valid in a JSON Schema pattern.
END = r"$(?!\n)"
_NO_NUL = r"^[^\x00]*$"
_YEAR = 365 * 86400

Id = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}" + END)]
Label = Annotated[str, Meta(min_length=1, max_length=200, pattern=_NO_NUL)]
OsText = Annotated[str, Meta(pattern=_NO_NUL)]
NonEmptyText = Annotated[str, Meta(min_length=1, pattern=_NO_NUL)]
VariableName = Annotated[str, Meta(pattern=r"^[^\x00=]+$")]
# A value of None removes the variable.
EnvChanges = dict[VariableName, OsText | None]
Seconds = Annotated[float, Meta(ge=0, le=_YEAR)]
UnixTime = Annotated[float, Meta(ge=-(2**53), le=2**53)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Cells = Annotated[int, Meta(ge=1, le=2**53)]
PageSize = Annotated[int, Meta(ge=1, le=1000)]
Signal = Literal[
    "SIGHUP", "SIGINT", "SIGQUIT", "SIGABRT", "SIGKILL", "SIGUSR1", "SIGUSR2", "SIGPIPE", "SIGALRM", "SIGTERM",
    "SIGCONT", "SIGSTOP", "SIGTSTP", "SIGWINCH",
]  # fmt: skip
Record = dict[str, Any]


class Request(Struct, Generic[R], forbid_unknown_fields=True, omit_defaults=True):
    """The arguments of the operation named `op`, whose result is an `R`.

    The class attributes declare all that routing and retries need to know about the operation.
    """

    op: ClassVar[str]

    answered_by: ClassVar[Literal["broker", "worker", "ptyworker", "taskworker"]] = "broker"
    """`worker` is the one that has the run named by `id`. `ptyworker` and `taskworker` mean any worker of that kind."""

    duration: ClassVar[Literal["short", "timeout", "unbounded"]] = "short"
    """How long the answer may take: a moment, the request's own `timeout`, or as long as a process takes to end."""

    repeat: ClassVar[Literal["safe", "with_key", "with_seq", "never"]]
    """Whether it may be sent again when its reply was lost: always, with the envelope's `key`, with its `seq`, or not.

    It has no default, because a wrong guess would do something twice.
    """

    costly: ClassVar[bool] = False
    """Whether a worker may take long over it, or its reply may be large. A client has few in progress at once."""

    def __init_subclass__(cls) -> None:
        if "op" in vars(cls) and "repeat" not in vars(cls):
            raise TypeError(f"the operation {cls.op!r} must declare `repeat`: whether it is safe to send again")


@cache
def result_type(request: type) -> Any:
    """The `R` of a request class."""
    return get_args(request.__orig_bases__[0])[0]  # type: ignore[attr-defined]


def given_name(text: str) -> str:
    """A name that a person has typed, without the space around it."""
    if name := printable(text.strip()):
        return name
    raise TermbusError("INVALID", "a name cannot be blank")


class Done(Struct):
    """The result of an operation that has nothing to tell."""
