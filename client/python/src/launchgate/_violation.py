"""The parts of a verdict, as plain Python values."""

from __future__ import annotations

import dataclasses
import enum

from google.protobuf.descriptor import EnumDescriptor

from launchgate.v1 import verdict_pb2


class Decision(enum.IntEnum):
    """Only ADMIT is true."""

    ADMIT = verdict_pb2.DECISION_ADMIT
    REJECT = verdict_pb2.DECISION_REJECT
    UNKNOWN = verdict_pb2.DECISION_UNKNOWN

    def __bool__(self) -> bool:
        return self is Decision.ADMIT

    def __str__(self) -> str:
        return self.name

    @classmethod
    def _missing_(cls, value: object) -> Decision:
        return cls.UNKNOWN


class Scope(enum.IntEnum):
    """Where a violation holds, the widest first."""

    ANY_GPU = verdict_pb2.SCOPE_ANY_GPU
    THIS_GPU = verdict_pb2.SCOPE_THIS_GPU
    # Only while others hold the GPU's memory.
    NOW = verdict_pb2.SCOPE_NOW

    def __str__(self) -> str:
        return {"ANY_GPU": "on any GPU", "THIS_GPU": "on this GPU", "NOW": "only now"}[self.name]

    @classmethod
    def _missing_(cls, value: object) -> Scope:
        return cls.THIS_GPU


def _name_of(names: EnumDescriptor, number: int) -> str:
    """A later daemon can send a number that has no name here."""
    value = names.values_by_number.get(number)
    return str(value.name) if value else f"{names.name.upper()}_{number}"


@dataclasses.dataclass(frozen=True)
class Violation:
    """A broken rule. A brief verdict has no `message` and no `fix`."""

    code: str
    scope: Scope
    requested: int | None
    limit: int | None
    message: str
    fix: str

    @classmethod
    def from_proto(cls, proto: verdict_pb2.Violation) -> Violation:
        return cls(
            code=_name_of(verdict_pb2.DESCRIPTOR.enum_types_by_name["Code"], proto.code),
            scope=Scope(proto.scope),
            requested=proto.requested if proto.HasField("requested") else None,
            limit=proto.limit if proto.HasField("limit") else None,
            message=proto.message,
            fix=proto.fix,
        )

    def __str__(self) -> str:
        figures = "" if self.limit is None else f"{self.requested} against a limit of {self.limit}"
        return f"{self.message or figures} [{self.code}, {self.scope!s}]".lstrip()


@dataclasses.dataclass(frozen=True)
class Hazard:
    """A warning, such as HAZARD_STUB. It does not change the decision."""

    code: str
    message: str

    @classmethod
    def from_proto(cls, proto: verdict_pb2.Warning) -> Hazard:
        names = verdict_pb2.DESCRIPTOR.enum_types_by_name["Hazard"]
        return cls(_name_of(names, proto.code), proto.message)

    def __str__(self) -> str:
        return self.message or self.code
