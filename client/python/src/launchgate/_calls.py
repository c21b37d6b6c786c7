"""The methods of both clients."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import grpc

from launchgate._answers import Inspection, Plan, Verdicts, WorkloadVerdict
from launchgate._batch import read_items, send_batch
from launchgate._errors import RequestError
from launchgate._launch import BatchItem, LaunchOptions, make_launch, text_of
from launchgate._module import Module, ModuleSource, read_module
from launchgate._retry import Request
from launchgate._settings import Settings
from launchgate._steps import Steps, blocking
from launchgate._verdict import Verdict, worst_of
from launchgate._workload import load_workload
from launchgate.v1 import check_pb2, device_pb2, requests_pb2, workload_pb2

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _read(source: ModuleSource) -> Steps[Module]:
    if isinstance(source, Module):
        return source
    return (yield from blocking(lambda: read_module(source)))


def _tags(client: Settings, tenant: str | None, job: str | None) -> dict[str, Any]:
    tags = {
        "tenant": client.tenant if tenant is None else tenant,
        "job": client.job if job is None else job,
    }
    # A name from the environment can hold bytes that are no UTF-8, which a proto string may not.
    return {key: str(name).encode(errors="backslashreplace").decode() for key, name in tags.items()}


def _verdict_tags(client: Settings, tenant: str | None, job: str | None) -> dict[str, Any]:
    return _tags(client, tenant, job) | {"part_of_placement": client._for_placement}


def list_node(
    client: Settings, /, *, timeout: float | None = None
) -> Steps[requests_pb2.ListDevicesResponse]:
    request = requests_pb2.ListDevicesRequest()
    response: requests_pb2.ListDevicesResponse = yield from Request(client, timeout).send(
        "ListDevices", request
    )
    return response


def report_placement(
    client: Settings,
    /,
    report: requests_pb2.ReportPlacementRequest,
    *,
    tenant: str | None,
    job: str | None,
) -> Steps[None]:
    report.MergeFrom(requests_pb2.ReportPlacementRequest(**_tags(client, tenant, job)))
    yield from Request(client, None).send("ReportPlacement", report)


def devices(client: Settings, /, *, timeout: float | None = None) -> Steps[list[device_pb2.Device]]:
    """The node's GPUs, with their capabilities, states and free memory."""
    return list((yield from list_node(client, timeout=timeout)).devices)


def admit(
    client: Settings,
    /,
    module: ModuleSource,
    *,
    device: str | int | None = None,
    tenant: str | None = None,
    job: str | None = None,
    timeout: float | None = None,
    **launch: Unpack[LaunchOptions],
) -> Steps[Verdict]:
    """Whether a launch will succeed.

    `module` is a path, bytes, a Module or a compiled Triton kernel, which needs only its `grid`.
    `device` is a UUID, an ordinal, a profile's name or "all"; by default the first.
    """
    code = yield from _read(module)
    request = requests_pb2.AdmitRequest(
        device=text_of(device),
        launch=make_launch(module, launch),
        **_verdict_tags(client, tenant, job),
    )
    response = yield from Request(client, timeout).send_with_module("Admit", request, code)
    return worst_of(response.verdicts, request.launch.kernel)


def admit_batch(
    client: Settings,
    /,
    items: Iterable[BatchItem],
    *,
    device: str | int | None = None,
    brief: bool = False,
    assume_idle: bool = False,
    report_item_errors: bool = False,
    tenant: str | None = None,
    job: str | None = None,
    timeout: float | None = None,
) -> Steps[Verdicts]:
    """One verdict for each item. A batch of any length is split as the daemon needs.

    `brief` leaves out the text and most figures, and is quicker. `assume_idle` judges against each
    GPU's whole memory. With `report_item_errors`, an item that the daemon refuses gets an unknown
    verdict with an `error`, where otherwise the call would raise.
    """
    read = yield from blocking(lambda: read_items(items))
    settings = requests_pb2.AdmitBatchRequest(
        device=text_of(device),
        brief=brief,
        assume_idle=assume_idle,
        report_item_errors=report_item_errors,
        **_verdict_tags(client, tenant, job),
    )
    return (yield from send_batch(read, settings, lambda: Request(client, timeout)))


def inspect(
    client: Settings,
    /,
    module: ModuleSource,
    *,
    kernel: str = "",
    device: str | int | None = None,
    driver_cuda_version: str | int | None = None,
    timeout: float | None = None,
) -> Steps[Inspection]:
    """Whether a module loads, with its images and its kernels, or only those of one name."""
    code = yield from _read(module)
    request = requests_pb2.InspectRequest(
        device=text_of(device), kernel=kernel, driver_cuda_version=text_of(driver_cuda_version)
    )
    response = yield from Request(client, timeout).send_with_module("Inspect", request, code)
    return Inspection(response.inspections)


def plan(
    client: Settings,
    /,
    module: ModuleSource,
    *,
    device: str | int | None = None,
    tenant: str | None = None,
    job: str | None = None,
    timeout: float | None = None,
    **launch: Unpack[LaunchOptions],
) -> Steps[Plan]:
    """The best block size and the occupancy curves. The grid and the block may be left out."""
    code = yield from _read(module)
    request = requests_pb2.PlanRequest(
        device=text_of(device),
        launch=make_launch(module, launch),
        **_verdict_tags(client, tenant, job),
    )
    response = yield from Request(client, timeout).send_with_module("Plan", request, code)
    return Plan(response.plans)


def check(
    client: Settings,
    /,
    workload: str | os.PathLike[str] | workload_pb2.Workload,
    *,
    device: str | int | None = None,
    strict: bool = False,
    ignore: str | Iterable[str] = (),
    ignore_kernels: str | Iterable[str] = (),
    require: str | Iterable[str] = (),
    processor: str = "",
    runtime: str = "",
    environment: Mapping[str, str] | None = None,
    assume_idle: bool = False,
    tenant: str | None = None,
    job: str | None = None,
    timeout: float | None = None,
    **launch: Unpack[LaunchOptions],
) -> Steps[WorkloadVerdict]:
    """Whether a saved workload will run, by the rules and the options of `launchgate check`.

    `workload` is its file, or what load_workload gave. Of a launch, `driver_cuda_version`, `block`
    and the thresholds of `contract` apply.
    """
    if isinstance(workload, workload_pb2.Workload):
        facts = workload
    else:
        facts = yield from blocking(lambda: load_workload(workload))
    options = check_pb2.CheckOptions(
        ignore=[ignore] if isinstance(ignore, str) else ignore,
        ignore_kernels=[ignore_kernels] if isinstance(ignore_kernels, str) else ignore_kernels,
        require=[require] if isinstance(require, str) else require,
        strict=strict,
        launch=make_launch(None, launch),
        processor=processor,
        runtime=f"CONTAINER_RUNTIME_{runtime.upper() or 'UNSPECIFIED'}",
        environment=[f"{name}={value}" for name, value in (environment or {}).items()],
        assume_idle=assume_idle,
    )
    request = check_pb2.CheckWorkloadRequest(
        workload=facts,
        device=text_of(device),
        options=options,
        **_verdict_tags(client, tenant, job),
    )
    response = yield from Request(client, timeout).send("CheckWorkload", request)
    if facts.container_images and any(
        each.parts and not each.start_ups for each in response.devices
    ):
        message = "the daemon is too old to judge a container image's platforms and start-up"
        raise RequestError(message, grpc.StatusCode.UNIMPLEMENTED)
    return WorkloadVerdict(response)
