"""The answers that hold verdicts. Each is true only if all of those are admits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar, overload

from launchgate._verdict import Verdict, severity, worst_of
from launchgate.v1 import check_pb2, device_pb2, kernel_pb2, launch_pb2, plan_pb2, requests_pb2

_Proto = TypeVar("_Proto", plan_pb2.Plan, requests_pb2.Inspection)


class Verdicts(Sequence[Verdict]):
    """One verdict for each item of a batch, in order. Not a tuple, whose slices would be true."""

    def __init__(self, verdicts: Iterable[Verdict]) -> None:
        self._verdicts = tuple(verdicts)

    @overload
    def __getitem__(self, index: int) -> Verdict: ...

    @overload
    def __getitem__(self, index: slice) -> Verdicts: ...

    def __getitem__(self, index: int | slice) -> Verdict | Verdicts:
        return (
            Verdicts(self._verdicts[index]) if isinstance(index, slice) else self._verdicts[index]
        )

    def __len__(self) -> int:
        return len(self._verdicts)

    def __add__(self, other: Verdicts) -> Verdicts:
        return Verdicts([*self, *other])

    def __repr__(self) -> str:
        return f"<Verdicts: {sum(map(bool, self))} of {len(self)} admitted>"

    def __bool__(self) -> bool:
        return all(self)

    def __str__(self) -> str:
        failed = [f"item {index}: {verdict}" for index, verdict in enumerate(self) if not verdict]
        return "\n".join([f"{len(self) - len(failed)} of {len(self)} admitted", *failed])

    def raise_unless_admitted(self) -> None:
        """Raises for the worst of them."""
        if not self:
            max(self, key=severity).raise_unless_admitted()


class WorkloadVerdict(Verdict):
    """The verdict on a saved workload. `response` has each part's gaps and the oldest driver."""

    def __init__(self, response: check_pb2.CheckWorkloadResponse) -> None:
        worst = worst_of([device.verdict for device in response.devices])
        super().__init__(worst.proto, worst.per_device)
        self.response = response


class _ForDevices(Generic[_Proto]):
    """`proto` is the message of the device with the worst verdict, and `protos` those of all."""

    def __init__(self, protos: Sequence[_Proto]) -> None:
        self.protos: list[_Proto] = list(protos)
        self.proto: _Proto = max(protos, key=lambda each: severity(Verdict(each.verdict)))
        self.verdict = worst_of([each.verdict for each in protos])

    def __bool__(self) -> bool:
        return bool(self.verdict)

    def __str__(self) -> str:
        return str(self.verdict)


class Inspection(_ForDevices[requests_pb2.Inspection]):
    """What a module holds. Its `verdict` says whether the module loads."""

    @property
    def per_device(self) -> list[Inspection]:
        return [Inspection([each]) for each in self.protos]

    @property
    def device(self) -> device_pb2.Device:
        return self.proto.device

    @property
    def module(self) -> kernel_pb2.ModuleFacts:
        return self.proto.module

    @property
    def kernels(self) -> list[kernel_pb2.KernelFacts]:
        return list(self.proto.module.kernels)


class Plan(_ForDevices[plan_pb2.Plan]):
    """What a kernel can ask of a GPU. Its `verdict` is on `launch`; plan.proto has the curves."""

    @property
    def per_device(self) -> list[Plan]:
        return [Plan([each]) for each in self.protos]

    @property
    def launch(self) -> launch_pb2.Launch:
        return self.proto.launch

    @property
    def best_block_size(self) -> int:
        return self.proto.best_block_size

    @property
    def min_grid_blocks(self) -> int:
        return self.proto.min_grid_blocks

    @property
    def common_block_size(self) -> int:
        """Where several GPUs were planned together, the size that suits them all."""
        return self.proto.common_block_size
