"""One request, with its retries and its deadline."""

from __future__ import annotations

import random
import time
from typing import Any

import grpc
from google.protobuf.message import Message

from launchgate import _errors
from launchgate._errors import DeadlineExceeded, InvalidRequest, RequestError, Unavailable
from launchgate._module import Module
from launchgate._settings import Settings, check_seconds
from launchgate._steps import Pause, Rpc, Steps
from launchgate.v1 import error_pb2, requests_pb2

# Of its own, so that a retry does not move a job's seeded sequence.
_JITTER = random.SystemRandom()
# A larger request declares its size, so that a full daemon makes it wait and does not refuse it.
_SMALL_BYTES = 128 << 10


class Request:
    """Its time starts when it is made. Every RPC of the service may safely be made twice."""

    def __init__(self, settings: Settings, timeout: float | None) -> None:
        seconds = settings.timeout if timeout is None else check_seconds("timeout", timeout)
        self._settings = settings
        self._deadline = min(time.monotonic() + seconds, settings.deadline)

    def send(self, method: str, request: Message) -> Steps[Any]:
        address = self._settings.address
        give_up = self._deadline
        pause = 0.02
        while True:
            try:
                return (yield self._rpc(method, request))
            except grpc.RpcError as failure:
                error = _errors.from_grpc(failure)
            if not isinstance(error, Unavailable) or error.code == grpc.StatusCode.UNAUTHENTICATED:
                raise self._reworded(error)
            # Wait for an overloaded daemon until the deadline, and for a missing one only as long
            # as a restart takes.
            overloaded = yield from self._is_overloaded(error)
            if overloaded:
                give_up = self._deadline
            else:
                give_up = min(give_up, time.monotonic() + self._settings.reconnect_for)
                error = Unavailable(f"cannot reach a daemon at {address}: {error}", error.code)
            seconds = pause * _JITTER.uniform(0.5, 1.5)
            if time.monotonic() + seconds >= give_up:
                raise error
            yield Pause(seconds, reconnect=not overloaded)
            pause = min(2 * pause, 0.5)

    def send_with_module(
        self,
        method: str,
        request: requests_pb2.AdmitRequest | requests_pb2.InspectRequest | requests_pb2.PlanRequest,
        module: Module,
    ) -> Steps[Any]:
        """Sends the digest, and the bytes only if the daemon lacks them."""
        request.module.digest = module.digest
        try:
            return (yield from self.send(method, request))
        except RequestError as error:
            if error.code != grpc.StatusCode.NOT_FOUND:
                raise
        request.module.data = module.data
        return (yield from self.send(method, request))

    def _rpc(self, method: str, request: Message) -> Rpc:
        seconds = self._deadline - time.monotonic()
        if seconds <= 0:
            raise self._too_late()
        size = request.ByteSize()
        declared = (("launchgate-request-bytes", str(size)),) if size > _SMALL_BYTES else ()
        return Rpc(method, request, seconds, declared)

    def _too_late(self) -> DeadlineExceeded:
        message = f"{self._settings.address} gave no answer by the deadline"
        return DeadlineExceeded(message, grpc.StatusCode.DEADLINE_EXCEEDED)

    def _reworded(self, error: RequestError) -> RequestError:
        """Rewords the errors that come from gRPC itself."""
        if isinstance(error, DeadlineExceeded):
            return self._too_late()
        if error.code == grpc.StatusCode.RESOURCE_EXHAUSTED and error.details is None:
            message = f"the request is far over the daemon's --max-module-bytes: {error}"
            details = error_pb2.ErrorDetails(
                limit=error_pb2.LIMIT_MODULE_BYTES, remedy=error_pb2.REMEDY_SPLIT_BATCH
            )
            return InvalidRequest(message, error.code, details)
        return error

    def _is_overloaded(self, error: RequestError) -> Steps[bool]:
        if error.details is not None:
            return error.details.remedy == error_pb2.REMEDY_RETRY_LATER
        # A daemon of release 0.1.0 sends no details. If it is alive, the refusal was its own.
        try:
            yield self._rpc("Ping", requests_pb2.PingRequest())
        except grpc.RpcError:
            return False
        return True
