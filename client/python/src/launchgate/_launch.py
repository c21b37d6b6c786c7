"""Keyword arguments as the API's launch message."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict, TypeVar

from launchgate._errors import with_prefix
from launchgate._module import ModuleSource
from launchgate._triton import TritonKernel, complete_launch
from launchgate.v1 import launch_pb2

# One to three axes.
Shape = int | Sequence[int]
_SHAPES = frozenset({"grid", "block", "cluster", "exact_block", "max_block"})
_VERSIONS = frozenset({"min_compute_capability", "driver_cuda_version"})
_Message = TypeVar("_Message", launch_pb2.Launch, launch_pb2.Contract)


class LaunchOptions(TypedDict, total=False):
    """The fields of launch.proto, which says what they mean. None leaves one out."""

    # A whole message, such as a suggestion's. The other keys take the place of its fields, and a
    # Triton kernel's metadata does not.
    launch: launch_pb2.Launch | None
    kernel: str | None
    grid: Shape | None
    block: Shape | None
    cluster: Shape | None
    dynamic_shared_bytes: int | None
    shared_opt_in: bool | None
    shared_limit_bytes: int | None
    shared_carveout_percent: int | None
    non_portable_cluster: bool | None
    cooperative: bool | None
    min_compute_capability: str | None
    requires_tensor_cores: bool | None
    sm_count: int | None
    memory_budget_bytes: int | None
    driver_cuda_version: str | int | None
    tensor_memory_columns: int | None
    known_spill_bytes: int | None
    confirm: bool | None
    contract: launch_pb2.Contract | Mapping[str, Any] | None


class _HasModule(TypedDict):
    module: ModuleSource


class BatchItem(_HasModule, LaunchOptions, total=False):
    """One launch of a batch. A plain dict with these keys will do."""

    # In place of the batch's device.
    device: str | int
    # How an error names the item. By default "item N".
    label: str


def text_of(name: str | int | None) -> str:
    """For a device or a version, which may be given as a number."""
    return "" if name is None else str(name)


def _fill(message: _Message, fields: Mapping[str, Any]) -> _Message:
    known = message.DESCRIPTOR.fields_by_name
    for name, value in fields.items():
        if name not in known:
            raise TypeError(f"{name!r} is no field of a {message.DESCRIPTOR.name.lower()}")
        if value is None:
            continue
        try:
            if name in _SHAPES:
                getattr(message, name)[:] = list(value) if isinstance(value, Iterable) else [value]
            elif name == "contract":
                is_message = isinstance(value, launch_pb2.Contract)
                contract = value if is_message else _fill(launch_pb2.Contract(), dict(value))
                getattr(message, name).CopyFrom(contract)
            else:
                setattr(message, name, str(value) if name in _VERSIONS else value)
        except (TypeError, ValueError) as error:
            raise with_prefix(f"{name} is {value!r}", error) from None
    return message


def make_launch(source: ModuleSource | None, options: Mapping[str, Any]) -> launch_pb2.Launch:
    fields = dict(options)
    launch = launch_pb2.Launch()
    if (whole := fields.pop("launch", None)) is not None:
        launch.CopyFrom(whole)
    _fill(launch, fields)
    # Testing for a protocol is slow, and a batch has many items.
    if whole is None and hasattr(source, "asm") and isinstance(source, TritonKernel):
        complete_launch(source, launch)
    return launch
