from __future__ import annotations

from collections.abc import Iterator, Sequence

from launchgate._errors import Rejected, RequestError, Undecided
from launchgate._violation import Decision, Hazard, Scope, Violation
from launchgate.v1 import verdict_pb2


class Verdict:
    """The answer on one launch. It is true only for an admit, and its text names the cause.

    `proto` is the whole message of verdict.proto. Where several devices were asked, this is the
    worst of their verdicts and `per_device` has them all.
    """

    def __init__(
        self,
        proto: verdict_pb2.Verdict,
        per_device: Sequence[Verdict] = (),
        error: RequestError | None = None,
        asked_for: str = "",
    ) -> None:
        self.proto = proto
        self._per_device = tuple(per_device)
        # Only from a batch with report_item_errors: why this item has no real verdict.
        self.error = error
        # The kernel as the caller named it, which may be demangled.
        self._title = asked_for if asked_for and asked_for.isprintable() else proto.kernel

    @property
    def per_device(self) -> tuple[Verdict, ...]:
        return self._per_device or (self,)

    @property
    def decision(self) -> Decision:
        return Decision(self.proto.decision)

    @property
    def admitted(self) -> bool:
        return self.decision is Decision.ADMIT

    @property
    def rejected(self) -> bool:
        return self.decision is Decision.REJECT

    @property
    def unknown(self) -> bool:
        return self.decision is Decision.UNKNOWN

    @property
    def reason(self) -> str:
        """Why the decision is unknown."""
        return self.proto.reason

    @property
    def violations(self) -> list[Violation]:
        return [Violation.from_proto(each) for each in self.proto.violations]

    @property
    def scope(self) -> Scope | None:
        """The widest scope of a reject's violations."""
        return min((Scope(each.scope) for each in self.proto.violations), default=None)

    @property
    def warnings(self) -> list[Hazard]:
        return [Hazard.from_proto(each) for each in self.proto.warnings]

    @property
    def driver_error(self) -> str:
        return self.proto.driver_error

    @property
    def kernel(self) -> str:
        """The entry name."""
        return self.proto.kernel

    @property
    def device(self) -> str:
        """The GPU's UUID, or the profile's name."""
        return self.proto.basis.device_uuid or self.proto.basis.profile

    @property
    def summary(self) -> str:
        return self.proto.summary

    @property
    def envelope(self) -> verdict_pb2.Envelope:
        return self.proto.envelope

    @property
    def occupancy(self) -> verdict_pb2.Occupancy:
        return self.proto.occupancy

    @property
    def residency(self) -> verdict_pb2.Residency:
        return self.proto.residency

    @property
    def suggestion(self) -> verdict_pb2.Suggestion | None:
        """A launch near this one that is admitted. Read its `safe` before you use it."""
        return self.proto.suggestion if self.proto.HasField("suggestion") else None

    def raise_unless_admitted(self) -> None:
        """Raises Rejected for a reject, and Undecided for an unknown."""
        if self.error is not None:
            raise self.error
        if not self.admitted:
            raise Rejected(self) if self.rejected else Undecided(self)

    def __bool__(self) -> bool:
        return self.admitted

    def __repr__(self) -> str:
        words = [self.decision.name, self._title, *(each.code for each in self.violations)]
        return f"<Verdict {' '.join(filter(None, words))}>"

    def __str__(self) -> str:
        if self._per_device:
            return "\n".join(map(str, self._per_device))
        place = self.device and f"on {self.device} ({self.proto.basis.device_name})"
        title = " ".join(filter(None, [self.decision.name, self._title, place]))
        return "\n".join([title, *(f"  {key:<9}  {text}" for key, text in self._rows() if text)])

    def _rows(self) -> Iterator[tuple[str, str]]:
        yield "reason", self.reason
        for violation in self.violations:
            yield "problem", str(violation)
            yield "  fix", violation.fix
        yield "driver", self.driver_error
        for change in self.proto.suggestion.changes:
            yield "try", change
        for warning in self.warnings:
            yield "warning", str(warning)
        if self.admitted and (blocks := self.occupancy.blocks_per_sm):
            share = f"{self.occupancy.fraction:.0%}, " if self.occupancy.fraction else ""
            yield "occupancy", f"{share}{blocks} block{'s' if blocks > 1 else ''} per SM"


def severity(verdict: Verdict) -> tuple[bool, bool, int]:
    """Ranks admits, then unknowns, then rejects from the narrowest scope to the widest."""
    return verdict.rejected, verdict.unknown, -(verdict.scope or 0)


def worst_of(protos: Sequence[verdict_pb2.Verdict], asked_for: str = "") -> Verdict:
    verdicts = [Verdict(proto, asked_for=asked_for) for proto in protos]
    if len(verdicts) == 1:
        return verdicts[0]
    return Verdict(max(verdicts, key=severity).proto, verdicts, asked_for=asked_for)
