"""A fleet's answer on one job."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from typing import overload

from launchgate._verdict import Verdict
from launchgate._violation import Decision
from launchgate.v1 import requests_pb2

# The driver takes such a launch, and the kernel does not do its work.
_SPOILING_HAZARDS = ("HAZARD_STUB", "HAZARD_GRID_SYNC")


@dataclasses.dataclass(frozen=True)
class Placement:
    """One node's answer. It is true only for an admit, which holds for every GPU of the node."""

    address: str
    # The daemon's --node-name, or else the address.
    name: str
    decision: Decision = Decision.UNKNOWN
    reason: str = ""
    # The worst, from this node or from another of its kind. None if no daemon judged the job.
    verdict: Verdict | None = None
    # For a launch that the driver takes and that will not do its work, such as a stub's.
    warning: str = ""
    # The lowest of any launch on any GPU, and the least of any GPU.
    occupancy: float | None = None
    free_memory_bytes: int | None = None
    # Of a saved workload: how much of it is known to work, from 0 to 1.
    working_share: float | None = None

    @property
    def fix(self) -> str:
        """What to change, if that is known."""
        violations = [] if self.verdict is None else self.verdict.violations
        return next((each.fix for each in violations if each.fix), "")

    def __bool__(self) -> bool:
        return self.decision is Decision.ADMIT

    def __str__(self) -> str:
        notes = [self.reason, self.fix and f"fix: {self.fix}", self.warning]
        return "; ".join([f"{self.name}: {self.decision!s}", *filter(None, notes)])


def judged(node: Placement, worst: Verdict, verdicts: Sequence[Verdict]) -> Placement:
    """`verdicts` has one for each launch on each GPU."""
    causes = [worst.reason, *(each.message for each in worst.violations)]
    hazards = (hazard for verdict in verdicts for hazard in verdict.warnings)
    occupancies = (each.occupancy.fraction for each in verdicts if each.proto.HasField("occupancy"))
    return dataclasses.replace(
        node,
        decision=worst.decision,
        reason="; ".join(filter(None, causes)),
        verdict=worst,
        warning=next((each.message for each in hazards if each.code in _SPOILING_HAZARDS), ""),
        occupancy=min(occupancies, default=None) if worst else None,
    )


def _rank(node: Placement) -> tuple[int, float, bool, float, int]:
    return (
        [Decision.ADMIT, Decision.UNKNOWN, Decision.REJECT].index(node.decision),
        -(node.working_share or 0) if node.decision is Decision.UNKNOWN else 0,
        bool(node.warning),
        -(node.occupancy or 0),
        -(node.free_memory_bytes or 0),
    )


class Placements(Sequence[Placement]):
    """Every node, best first, as `launchgate place` ranks them. True if some node takes the job."""

    def __init__(self, nodes: Iterable[Placement]) -> None:
        self._nodes = sorted(nodes, key=_rank)

    @overload
    def __getitem__(self, index: int) -> Placement: ...

    @overload
    def __getitem__(self, index: slice) -> Placements: ...

    def __getitem__(self, index: int | slice) -> Placement | Placements:
        return Placements(self._nodes[index]) if isinstance(index, slice) else self._nodes[index]

    def __len__(self) -> int:
        return len(self._nodes)

    def __bool__(self) -> bool:
        return any(self)

    def __repr__(self) -> str:
        return f"<Placements: {sum(map(bool, self))} of {len(self)} nodes take the job>"

    def __str__(self) -> str:
        return "\n".join(map(str, self))


def summary_of(ranked: Placements) -> requests_pb2.ReportPlacementRequest:
    decisions = [node.decision for node in ranked]
    best = ranked[0]
    violations = [] if best.verdict is None else best.verdict.proto.violations
    return requests_pb2.ReportPlacementRequest(
        decision=f"DECISION_{best.decision.name}",
        codes=dict.fromkeys(each.code for each in violations),
        reason=best.reason[:1000],
        best_node=best.name,
        admitted=decisions.count(Decision.ADMIT),
        rejected=decisions.count(Decision.REJECT),
        unknown=decisions.count(Decision.UNKNOWN),
    )
