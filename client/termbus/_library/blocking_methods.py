"""Turns operations into the plain methods of Client and Handle, keeping their signatures and docstrings."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Callable, Generator
from functools import wraps
from typing import Concatenate, Generic, ParamSpec, TypeVar

from termbus._library.backend import Coro, T
from termbus._library.blocking_backend import run_sync

P = ParamSpec("P")
S = TypeVar("S")
U = TypeVar("U")


class BlockingMethods(Generic[S]):
    """A class whose methods call operations with `_target` as their first argument."""

    _target: S


def method(operation: Callable[Concatenate[S, P], Coro[T]]) -> Callable[Concatenate[BlockingMethods[S], P], T]:
    return method_returning(lambda result: result, operation)


def method_returning(
    wrapper: Callable[[T], U], operation: Callable[Concatenate[S, P], Coro[T]]
) -> Callable[Concatenate[BlockingMethods[S], P], U]:
    @wraps(operation)
    def call(self: BlockingMethods[S], /, *args: P.args, **kwargs: P.kwargs) -> U:
        return wrapper(run_sync(operation(self._target, *args, **kwargs)))

    return call


def iterator(
    operation: Callable[Concatenate[S, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate[BlockingMethods[S], P], Generator[T, None, None]]:
    @wraps(operation)
    def call(self: BlockingMethods[S], /, *args: P.args, **kwargs: P.kwargs) -> Generator[T, None, None]:
        return _iterate_sync(operation(self._target, *args, **kwargs))

    return call


def _iterate_sync(items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    try:
        while True:
            yield run_sync(anext(items))
    except StopAsyncIteration:
        return
    finally:
        run_sync(items.aclose())
