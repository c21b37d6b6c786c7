"""A call is written once, as a generator of steps, and each client performs those in its own way.

The client sends each step's result back into the generator, or throws its exception there.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Generator
from typing import Any, TypeVar

from google.protobuf.message import Message

_Result = TypeVar("_Result")


@dataclasses.dataclass(frozen=True)
class Rpc:
    method: str
    request: Message
    timeout: float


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
