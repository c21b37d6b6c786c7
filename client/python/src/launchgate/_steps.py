"""A call is written once, as a generator of steps, which each client performs in its own way."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Generator, Iterator
from typing import Any, Generic, TypeVar

import grpc
from google.protobuf.message import Message

_Result = TypeVar("_Result")


@dataclasses.dataclass(frozen=True)
class Rpc:
    method: str
    request: Message
    timeout: float
    metadata: tuple[tuple[str, str], ...]

    def send(self, stub: Any) -> Any:
        """The response, or an awaitable of it from a stub of grpc.aio."""
        method = getattr(stub, self.method)
        return method(self.request, timeout=self.timeout, metadata=self.metadata)


@dataclasses.dataclass(frozen=True)
class Pause:
    seconds: float
    # The daemon could not be reached.
    reconnect: bool


@dataclasses.dataclass(frozen=True)
class Work:
    """Something that would hold up an event loop, such as reading a file."""

    function: Callable[[], Any]


Step = Rpc | Pause | Work
Steps = Generator[Step, Any, _Result]


def blocking(function: Callable[[], _Result]) -> Steps[_Result]:
    result: _Result = yield Work(function)
    return result


class Call(Generic[_Result]):
    """Yields a call's steps. Set `outcome` after each; at the end, `result` is the call's."""

    result: _Result

    def __init__(self, steps: Steps[_Result]) -> None:
        self._steps = steps
        # What the last step gave, or the grpc.RpcError that it raised.
        self.outcome: Any = None

    def __iter__(self) -> Iterator[Step]:
        try:
            while True:
                failed = isinstance(self.outcome, grpc.RpcError)
                yield self._steps.throw(self.outcome) if failed else self._steps.send(self.outcome)
        except StopIteration as end:
            self.result = end.value
