"""Sends a batch in parts that the daemon takes, each with only the modules that it uses."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import grpc

from launchgate import _errors
from launchgate._answers import Verdicts
from launchgate._errors import RequestError
from launchgate._launch import BatchItem, make_launch, text_of
from launchgate._module import Module, read_module
from launchgate._retry import Request
from launchgate._steps import Steps
from launchgate._verdict import Verdict, worst_of
from launchgate.v1 import error_pb2, requests_pb2, verdict_pb2

# Within every release's default limits. A daemon with lower ones says so, and gets smaller parts.
_MOST_ITEMS = 10000
_MOST_MODULE_BYTES = 64 << 20

Item = tuple[Module, requests_pb2.BatchItem]


def read_items(items: Iterable[BatchItem]) -> list[Item]:
    """Reads each module once, however many items name it."""
    # Each source is kept, so that no other object gets its id.
    modules: dict[object, tuple[object, Module]] = {}
    read = []
    for index, item in enumerate(items):
        fields: dict[str, Any] = dict(item)
        label = fields.pop("label", None) or f"item {index}"
        device = fields.pop("device", None)
        try:
            source = fields.pop("module", None)
            key = source if isinstance(source, str | bytes | os.PathLike) else id(source)
            if key not in modules:
                modules[key] = source, read_module(source)
            launch = make_launch(source, fields)
        except (TypeError, ValueError) as error:
            raise _errors.with_prefix(label, error) from None
        message = requests_pb2.BatchItem(device=text_of(device), launch=launch, label=label)
        read.append((modules[key][1], message))
    return read


def send_batch(
    items: Sequence[Item],
    settings: requests_pb2.AdmitBatchRequest,
    new_request: Callable[[], Request],
) -> Steps[Verdicts]:
    """`settings` has no modules and no items."""
    verdicts: list[Verdict] = []
    most_items = _MOST_ITEMS
    while len(verdicts) < len(items):
        part, modules = _fill_part(items[len(verdicts) : len(verdicts) + most_items], settings)
        try:
            response = yield from _send_part(new_request(), part, modules)
        except RequestError as error:
            if not _is_too_large(error, part):
                raise
            if len(part.items) > 1:
                most_items = len(part.items) // 2
            elif settings.report_item_errors:
                verdicts.append(_not_judged(error))
            else:
                raise
        else:
            verdicts += _by_item(part, response)
    return Verdicts(verdicts)


def _fill_part(
    items: Sequence[Item], settings: requests_pb2.AdmitBatchRequest
) -> tuple[requests_pb2.AdmitBatchRequest, list[Module]]:
    part = requests_pb2.AdmitBatchRequest()
    part.CopyFrom(settings)
    modules: list[Module] = []
    indices: dict[str, int] = {}
    size = 0
    for module, item in items:
        if module.digest not in indices:
            size += len(module.data)
            if size > _MOST_MODULE_BYTES and modules:
                break
            indices[module.digest] = len(modules)
            modules.append(module)
            part.modules.add(digest=module.digest)
        item.module = indices[module.digest]
        part.items.append(item)
    return part, modules


def _send_part(
    request: Request, part: requests_pb2.AdmitBatchRequest, modules: Sequence[Module]
) -> Steps[Any]:
    """Sends digests, then the bytes that the daemon lacks, then, after an eviction, all bytes."""
    for evicted in (False, True):
        try:
            return (yield from request.send("AdmitBatch", part))
        except RequestError as error:
            if error.code != grpc.StatusCode.NOT_FOUND:
                raise
            details = error.details
        for message, module in zip(part.modules, modules, strict=True):
            if (
                evicted
                or details is None
                or details.more_digests_missing
                or module.digest in details.missing_digests
            ):
                message.data = module.data
    return (yield from request.send("AdmitBatch", part))


def _is_too_large(error: RequestError, part: requests_pb2.AdmitBatchRequest) -> bool:
    if error.details is not None:
        return error.details.remedy == error_pb2.REMEDY_SPLIT_BATCH
    if error.code == grpc.StatusCode.INVALID_ARGUMENT:
        # A daemon of release 0.1.0 sends no details, and refuses too many bytes so.
        return len(part.modules) > 1 and any(module.HasField("data") for module in part.modules)
    return bool(error.code == grpc.StatusCode.OUT_OF_RANGE)


def _not_judged(error: RequestError) -> Verdict:
    proto = verdict_pb2.Verdict(decision=verdict_pb2.DECISION_UNKNOWN, reason=str(error))
    return Verdict(proto, error=error)


def _by_item(
    part: requests_pb2.AdmitBatchRequest, response: requests_pb2.AdmitBatchResponse
) -> list[Verdict]:
    """An item for all devices has as many verdicts as the node had devices just then."""
    errors = {each.item: _errors.from_proto(each.error) for each in response.item_errors}
    for_all = [(item.device or part.device) == "all" for item in part.items]
    judged = [wide for index, wide in enumerate(for_all) if index not in errors]
    devices = (len(response.verdicts) - judged.count(False)) // max(judged.count(True), 1)
    verdicts = []
    end = 0
    for index, wide in enumerate(for_all):
        if index in errors:
            verdicts.append(_not_judged(errors[index]))
        else:
            start, end = end, end + (devices if wide else 1)
            verdicts.append(worst_of(response.verdicts[start:end], part.items[index].launch.kernel))
    return verdicts
