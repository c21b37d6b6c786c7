"""Asks a launchgate daemon whether a CUDA kernel will launch, why not, and what to change.

    client = launchgate.Client()
    verdict = client.admit("gemm.ptx", kernel="gemm", grid=(64, 64), block=256)
    if not verdict:
        print(verdict)

The API's own messages and stubs are in `launchgate.v1`.
"""

from launchgate._answers import Inspection, Plan, Verdicts, WorkloadVerdict
from launchgate._client import AsyncClient, Client
from launchgate._errors import (
    DeadlineExceeded,
    Error,
    InvalidRequest,
    NotAdmitted,
    Rejected,
    RequestError,
    Unavailable,
    Undecided,
)
from launchgate._fleet import Fleet, place
from launchgate._launch import BatchItem, LaunchOptions
from launchgate._module import Module
from launchgate._placement import Placement, Placements
from launchgate._settings import DEFAULT_ADDRESS
from launchgate._verdict import Verdict
from launchgate._violation import Decision, Hazard, Scope, Violation
from launchgate._workload import load_workload

__all__ = [
    "DEFAULT_ADDRESS",
    "AsyncClient",
    "BatchItem",
    "Client",
    "DeadlineExceeded",
    "Decision",
    "Error",
    "Fleet",
    "Hazard",
    "Inspection",
    "InvalidRequest",
    "LaunchOptions",
    "Module",
    "NotAdmitted",
    "Placement",
    "Placements",
    "Plan",
    "Rejected",
    "RequestError",
    "Scope",
    "Unavailable",
    "Undecided",
    "Verdict",
    "Verdicts",
    "Violation",
    "WorkloadVerdict",
    "load_workload",
    "place",
]
