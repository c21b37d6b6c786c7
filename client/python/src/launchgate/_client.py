"""The two clients, which perform the steps of the same calls."""

from __future__ import annotations

import asyncio
import functools
import threading
import time
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

import grpc

from launchgate import _calls
from launchgate._settings import Settings
from launchgate._steps import Call, Pause, Rpc, Step, Steps
from launchgate.v1.service_pb2_grpc import LaunchGateServiceStub

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_OPENING = threading.Lock()


def _method(
    steps_of: Callable[Concatenate[Settings, _Arguments], Steps[_Result]],
) -> Callable[Concatenate[Client, _Arguments], _Result]:
    @functools.wraps(steps_of)
    def run(client: Client, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        call = Call(steps_of(client, *args, **kwargs))
        for step in call:
            try:
                call.outcome = client._perform(step)
            except grpc.RpcError as failure:
                call.outcome = failure
        return call.result

    return run


class Client(Settings):
    """Asks one daemon. Safe from many threads.

    Every call sends digests first and bytes only where the daemon lacks them, and retries what may
    be retried. A reject is a verdict; a RequestError means that there is none.
    """

    devices = _method(_calls.devices)
    admit = _method(_calls.admit)
    admit_batch = _method(_calls.admit_batch)
    inspect = _method(_calls.inspect)
    plan = _method(_calls.plan)
    check = _method(_calls.check)

    _channel: Any = None
    _stub: Any = None

    def close(self) -> None:
        """Ends the connection, so no other thread may be in a call. A later call reopens it."""
        with _OPENING:
            channel, self._channel = self._channel, None
        if channel is not None:
            channel.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _perform(self, step: Step) -> Any:
        if isinstance(step, Rpc):
            return step.send(self._connect())
        if not isinstance(step, Pause):
            return step.function()
        if step.reconnect:
            # Between calls, older releases of grpcio try to connect only every 5 s. The old channel
            # closes itself once no other thread has a call on it.
            with _OPENING:
                self._channel = None
        return time.sleep(step.seconds)

    def _connect(self) -> Any:
        with _OPENING:
            if self._channel is None:
                self._channel = self._open_channel(grpc)
                self._stub = LaunchGateServiceStub(self._channel)
            return self._stub


def _async_method(
    steps_of: Callable[Concatenate[Settings, _Arguments], Steps[_Result]],
) -> Callable[Concatenate[AsyncClient, _Arguments], Coroutine[Any, Any, _Result]]:
    @functools.wraps(steps_of)
    async def run(
        client: AsyncClient, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> _Result:
        call = Call(steps_of(client, *args, **kwargs))
        for step in call:
            try:
                call.outcome = await client._perform(step)
            except grpc.RpcError as failure:
                call.outcome = failure
        return call.result

    return run


class AsyncClient(Settings):
    """Client for asyncio, for one event loop at a time. Files are read and hashed on a thread."""

    devices = _async_method(_calls.devices)
    admit = _async_method(_calls.admit)
    admit_batch = _async_method(_calls.admit_batch)
    inspect = _async_method(_calls.inspect)
    plan = _async_method(_calls.plan)
    check = _async_method(_calls.check)

    # A channel works only in the loop that made it.
    _loop: asyncio.AbstractEventLoop | None = None
    _channel: Any = None
    _stub: Any = None

    async def close(self) -> None:
        """Ends the connection. A later call makes a new one."""
        channel, self._channel, self._loop = self._channel, None, None
        if channel is not None:
            await channel.close()

    async def __aenter__(self) -> AsyncClient:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _perform(self, step: Step) -> Any:
        if isinstance(step, Rpc):
            return await step.send(self._connect())
        if isinstance(step, Pause):
            return await asyncio.sleep(step.seconds)
        return await asyncio.to_thread(step.function)

    def _connect(self) -> Any:
        if self._loop is not asyncio.get_running_loop():
            self._loop = asyncio.get_running_loop()
            self._channel = self._open_channel(grpc.aio)
            self._stub = LaunchGateServiceStub(self._channel)
        return self._stub
