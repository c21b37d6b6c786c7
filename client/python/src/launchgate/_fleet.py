"""Asks many daemons where a job runs, in the steps of docs/placement.md."""

from __future__ import annotations

import copy
import dataclasses
import inspect
import os
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc

from launchgate import _calls
from launchgate._answers import WorkloadVerdict
from launchgate._client import Client, _method
from launchgate._errors import RequestError, Unavailable
from launchgate._launch import BatchItem, make_launch
from launchgate._module import ModuleSource, read_module
from launchgate._placement import Placement, Placements, judged, summary_of
from launchgate._settings import Settings, check_seconds
from launchgate._verdict import Verdict, severity
from launchgate._workload import is_saved_workload, load_workload
from launchgate.v1 import device_pb2, requests_pb2, workload_pb2

Job = ModuleSource | Sequence[BatchItem] | workload_pb2.Workload
# Takes a daemon, and whether to assume that its GPUs are idle.
_Question = Callable[[Client, bool], Sequence[Verdict]]

_NODES_AT_ONCE = 128
_ATTEMPTS_PER_GROUP = 3
_LONGEST_LISTING = 5
_LONGEST_LOGGING = 1
_ELF_MACHINE_CUDA = (190).to_bytes(2, "little")
_OUT_OF_SERVICE = {
    device_pb2.DEVICE_STATE_DRAINED: "drained",
    device_pb2.DEVICE_STATE_UNHEALTHY: "unhealthy",
}


class _Daemon(Client):
    _for_placement = True
    list_node = _method(_calls.list_node)
    report_placement = _method(_calls.report_placement)

    def until(self, deadline: float) -> _Daemon:
        """A client on the same connection."""
        self._connect()
        limited = copy.copy(self)
        limited.deadline = min(deadline, self.deadline)
        return limited


@dataclasses.dataclass
class _Node:
    daemon: _Daemon
    placement: Placement
    # None if the daemon did not answer.
    listing: requests_pb2.ListDevicesResponse | None = None

    def leave_unknown(self, reason: str) -> None:
        self.placement = dataclasses.replace(self.placement, reason=reason)


def _refuse_shipped_file(data: bytes) -> None:
    """A daemon would reject a library or a wheel as a module, wherever its code runs."""
    is_host_binary = data.startswith(b"\x7fELF") and data[18:20] != _ELF_MACHINE_CUDA
    if is_host_binary or data.startswith(b"PK\3\4"):
        raise ValueError(
            "a library, a program or a package is no module; place what "
            "`launchgate check PATH --save FILE` writes"
        )


def _question(work: Job, options: dict[str, Any], tags: dict[str, Any]) -> _Question:
    """Reads the job's files, and checks its options, before any daemon is asked."""
    if isinstance(work, str | os.PathLike) and is_saved_workload(work):
        work = load_workload(work)
    if isinstance(work, workload_pb2.Workload):
        facts = work
        return lambda daemon, idle: [
            daemon.check(facts, device="all", assume_idle=idle, **tags, **options)
        ]
    given: list[Any] = list(work) if isinstance(work, list | tuple) else [{"module": work}]
    if not given:
        raise ValueError("the job has no launches")
    items: list[Any] = []
    modules = {}
    for item in given:
        fields = options | item
        source, label = fields.pop("module", None), fields.pop("label", None)
        fields.pop("device", None)
        key = source if isinstance(source, str | os.PathLike) else id(source)
        if key not in modules:
            modules[key] = read_module(source)
            _refuse_shipped_file(modules[key].data)
        items.append(
            {"module": modules[key], "launch": make_launch(source, fields), "label": label}
        )
    return lambda daemon, idle: daemon.admit_batch(items, device="all", assume_idle=idle, **tags)


def _list(daemon: _Daemon, deadline: float) -> _Node:
    node = _Node(daemon, Placement(daemon.address, daemon.address))
    try:
        listing = daemon.until(min(deadline, time.monotonic() + _LONGEST_LISTING)).list_node()
    except RequestError as error:
        node.leave_unknown(str(error))
        return node
    free = [
        each.free_memory_bytes for each in listing.devices if each.HasField("free_memory_bytes")
    ]
    name = listing.node_name or daemon.address
    node.placement = Placement(daemon.address, name, free_memory_bytes=min(free, default=None))
    down = [each for each in listing.devices if each.state in _OUT_OF_SERVICE]
    if down:
        gpu = f"GPU {down[0].caps.ordinal} ({down[0].caps.name})"
        node.leave_unknown(f"{gpu} is {_OUT_OF_SERVICE[down[0].state]}: {down[0].state_reason}")
    elif not listing.devices:
        node.leave_unknown("the daemon lists no GPU")
    else:
        node.listing = listing
    return node


def _group_key(address: str, listing: requests_pb2.ListDevicesResponse) -> Hashable:
    """All that a node's answer for an idle GPU depends on."""
    if not listing.fingerprint or not listing.settings_digest:
        return address
    first = listing.devices[0]
    no_context = any(d.state == device_pb2.DEVICE_STATE_CONTEXT_FAILED for d in listing.devices)
    return listing.fingerprint, listing.settings_digest, first.processor, first.source, no_context


def _may_lack_memory(node: _Node, verdicts: Sequence[Verdict]) -> bool:
    assert node.listing is not None
    needed = max(gpu.residency.required_bytes for each in verdicts for gpu in each.per_device)
    return any(
        gpu.source == device_pb2.SOURCE_LIVE and gpu.free_memory_bytes < needed
        for gpu in node.listing.devices
    )


def _decide(node: _Node, verdicts: Sequence[Verdict]) -> None:
    assert node.listing is not None
    worst = max(verdicts, key=severity)
    placement = judged(node.placement, worst, [gpu for each in verdicts for gpu in each.per_device])
    if isinstance(worst, WorkloadVerdict):
        shares = [
            gpu.working_share for gpu in worst.response.devices if gpu.HasField("working_share")
        ]
        placement = dataclasses.replace(placement, working_share=min(shares, default=None))
    devices = node.listing.devices
    # With no fault, only MIG instances that the daemon cannot open leave it with no fingerprint.
    unseen = devices[0].caps.mig and not any(gpu.caps_incomplete for gpu in devices)
    if placement and unseen and not node.listing.fingerprint:
        node.leave_unknown("the node has other kinds of MIG instance, which its daemon cannot open")
    else:
        node.placement = placement


def _ask(
    group: Sequence[_Node], question: _Question, idle: bool, deadline: float
) -> Sequence[Verdict]:
    """One node's verdicts. With none, every node of the group is left unknown."""
    candidates = group[:_ATTEMPTS_PER_GROUP]
    for node in candidates:
        # A node that stalls must leave the next one some time.
        spare = 0 if node is candidates[-1] else max(deadline - time.monotonic(), 0) / 3
        try:
            return question(node.daemon.until(deadline - spare), idle)
        except RequestError as error:
            # Past a daemon's limit the job may still suit other nodes. Otherwise the job is wrong.
            # A daemon that states no settings does not tell the two apart.
            is_past_limit = error.details is not None and error.details.limit
            tells = node.listing is not None and node.listing.settings_digest
            if error.code == grpc.StatusCode.INVALID_ARGUMENT and tells and not is_past_limit:
                raise
            reason = f"no node of this kind judged the job: {error}"
    for node in group:
        node.leave_unknown(reason)
    return []


def _judge(
    nodes: Sequence[_Node], question: _Question, deadline: float, threads: ThreadPoolExecutor
) -> None:
    by_key: dict[Hashable, list[_Node]] = {}
    for node in nodes:
        if node.listing is not None:
            by_key.setdefault(_group_key(node.daemon.address, node.listing), []).append(node)
    groups = by_key.values()
    answers = threads.map(lambda group: _ask(group, question, True, deadline), groups)
    busy = []
    for group, verdicts in zip(groups, answers, strict=True):
        for node in group if len(verdicts) else []:
            if _may_lack_memory(node, verdicts):
                busy.append(node)
            else:
                _decide(node, verdicts)
    # The rule for free memory is the daemon's, so each such node is asked itself.
    answers = threads.map(lambda node: _ask([node], question, False, deadline), busy)
    for node, verdicts in zip(busy, answers, strict=True):
        if len(verdicts):
            _decide(node, verdicts)


class Fleet:
    """Keeps a connection to each daemon, and places any number of jobs. Safe from many threads."""

    def __init__(self, addresses: Iterable[str], *, timeout: float = 30, **settings: Any) -> None:
        """`timeout` is for a whole placement. The other arguments are those of a Client."""
        self.timeout = check_seconds("timeout", timeout)
        names = dict.fromkeys(addresses.split(",") if isinstance(addresses, str) else addresses)
        if not names or not all(names):
            raise ValueError("give the address of each daemon, and at least one")
        # Each placement has a deadline, which is then the only limit.
        settings = {"reconnect_for": 0, "timeout": 1e6} | settings
        self._daemons = [_Daemon(address, **settings) for address in names]

    def place(
        self,
        work: Job,
        /,
        *,
        tenant: str | None = None,
        job: str | None = None,
        timeout: float | None = None,
        **options: Any,
    ) -> Placements:
        """Ranks the nodes for a job. A node that is slow or down is unknown, and no error.

        `work` is a module, with a launch in `options` as Client.admit takes it; a list of batch
        items, for which `options` are defaults; or a saved workload, with those of Client.check.
        """
        tags = {"tenant": tenant, "job": job}
        question = _question(work, options, tags)
        seconds = self.timeout if timeout is None else check_seconds("timeout", timeout)
        deadline = time.monotonic() + seconds
        with ThreadPoolExecutor(_NODES_AT_ONCE) as threads:
            listed_by = deadline - seconds / 2
            nodes = list(threads.map(lambda each: _list(each, listed_by), self._daemons))
            _judge(nodes, question, deadline, threads)
        ranked = Placements(node.placement for node in nodes)
        _log(ranked, nodes, tags)
        return ranked

    def close(self) -> None:
        """Ends the connections, so no other thread may be placing. A later call reopens them."""
        for daemon in self._daemons:
            daemon.close()

    def __enter__(self) -> Fleet:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _log(ranked: Placements, nodes: Sequence[_Node], tags: dict[str, Any]) -> None:
    """Has one daemon log the placement, the best node's own if it can."""
    deadline = time.monotonic() + _LONGEST_LOGGING
    by_address = {node.daemon.address: node for node in nodes}
    for node in (by_address[placement.address] for placement in ranked):
        if node.listing is None:
            continue
        try:
            return node.daemon.until(deadline).report_placement(summary_of(ranked), **tags)
        except RequestError as error:
            # After any other failure, the line may have been written.
            if not isinstance(error, Unavailable) and error.code != grpc.StatusCode.UNIMPLEMENTED:
                return None


def place(addresses: Iterable[str], work: Job, /, **options: Any) -> Placements:
    """Fleet(addresses).place(work), for one job. It takes the arguments of both."""
    settings = {
        name: options.pop(name)
        for name in inspect.signature(Settings).parameters
        if name in options
    }
    with Fleet(addresses, **settings) as fleet:
        return fleet.place(work, **options)
