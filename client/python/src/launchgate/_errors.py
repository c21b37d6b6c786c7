"""Every exception here can be pickled, so it can come back from a worker process."""

from __future__ import annotations

from typing import TYPE_CHECKING

import grpc

from launchgate._violation import Scope
from launchgate.v1 import error_pb2

if TYPE_CHECKING:
    from launchgate._verdict import Verdict


class Error(Exception):
    """The base of this package's exceptions."""


class NotAdmitted(Error):
    """From Verdict.raise_unless_admitted."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict)
        self.verdict = verdict

    @property
    def scope(self) -> Scope | None:
        return self.verdict.scope


class Rejected(NotAdmitted):
    """The launch would fail. `scope` says whether another GPU, or waiting, can help."""


class Undecided(NotAdmitted):
    """The verdict is unknown, which says nothing against the launch. `scope` is None."""


class RequestError(Error):
    """There is no verdict. `details` has the remedy and the limit, where the daemon gave them."""

    def __init__(
        self, message: str, code: grpc.StatusCode, details: error_pb2.ErrorDetails | None = None
    ) -> None:
        super().__init__(message, code, details)
        self.message = message
        self.code = code
        self.details = details

    def __str__(self) -> str:
        return self.message


class InvalidRequest(RequestError):
    """The request is malformed, names no device, or is past a limit. It would fail again."""


class Unavailable(RequestError):
    """The daemon could not be reached, needs a client certificate, or stayed overloaded."""


class DeadlineExceeded(RequestError):
    """No answer came in time."""


_KINDS = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidRequest,
    grpc.StatusCode.OUT_OF_RANGE: InvalidRequest,
    grpc.StatusCode.RESOURCE_EXHAUSTED: InvalidRequest,
    grpc.StatusCode.UNAVAILABLE: Unavailable,
    grpc.StatusCode.UNAUTHENTICATED: Unavailable,
    # A daemon that is stopping cancels what it has not begun.
    grpc.StatusCode.CANCELLED: Unavailable,
    grpc.StatusCode.DEADLINE_EXCEEDED: DeadlineExceeded,
}
_CODES = {code.value[0]: code for code in grpc.StatusCode}


def from_proto(error: error_pb2.Error) -> RequestError:
    code = _CODES.get(error.code, grpc.StatusCode.UNKNOWN)
    details = error_pb2.ErrorDetails()
    has_details = any(each.Unpack(details) for each in error.details)
    return _KINDS.get(code, RequestError)(error.message, code, details if has_details else None)


def from_grpc(failure: grpc.RpcError) -> RequestError:
    trailers = {key: value for key, value in failure.trailing_metadata() or ()}
    error = error_pb2.Error.FromString(trailers.get("grpc-status-details-bin", b""))
    error.code = failure.code().value[0]
    error.message = failure.details() or failure.code().name
    return from_proto(error)


def with_prefix(prefix: str, error: TypeError | ValueError) -> TypeError | ValueError:
    """A wrong argument's error, with the argument named in front."""
    kind = TypeError if isinstance(error, TypeError) else ValueError
    return kind(f"{prefix}: {error}")
