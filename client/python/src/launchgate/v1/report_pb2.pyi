from launchgate.v1 import check_pb2 as _check_pb2
from launchgate.v1 import container_pb2 as _container_pb2
from launchgate.v1 import launch_pb2 as _launch_pb2
from launchgate.v1 import plan_pb2 as _plan_pb2
from launchgate.v1 import requests_pb2 as _requests_pb2
from launchgate.v1 import verdict_pb2 as _verdict_pb2
from launchgate.v1 import workload_pb2 as _workload_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Support(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SUPPORT_UNSPECIFIED: _ClassVar[Support]
    SUPPORT_NONE: _ClassVar[Support]
    SUPPORT_PARTLY: _ClassVar[Support]
    SUPPORT_JIT: _ClassVar[Support]
    SUPPORT_NATIVE: _ClassVar[Support]

class RegressionKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REGRESSION_KIND_UNSPECIFIED: _ClassVar[RegressionKind]
    REGRESSION_KIND_ARCHITECTURE: _ClassVar[RegressionKind]
    REGRESSION_KIND_DRIVER: _ClassVar[RegressionKind]
    REGRESSION_KIND_OCCUPANCY: _ClassVar[RegressionKind]
    REGRESSION_KIND_LOCAL_MEMORY: _ClassVar[RegressionKind]
SUPPORT_UNSPECIFIED: Support
SUPPORT_NONE: Support
SUPPORT_PARTLY: Support
SUPPORT_JIT: Support
SUPPORT_NATIVE: Support
REGRESSION_KIND_UNSPECIFIED: RegressionKind
REGRESSION_KIND_ARCHITECTURE: RegressionKind
REGRESSION_KIND_DRIVER: RegressionKind
REGRESSION_KIND_OCCUPANCY: RegressionKind
REGRESSION_KIND_LOCAL_MEMORY: RegressionKind

class LaunchResult(_message.Message):
    __slots__ = ("part", "device", "label", "kernel_title", "launch", "verdict")
    PART_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    KERNEL_TITLE_FIELD_NUMBER: _ClassVar[int]
    LAUNCH_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    part: int
    device: int
    label: str
    kernel_title: str
    launch: _launch_pb2.Launch
    verdict: _verdict_pb2.Verdict
    def __init__(self, part: _Optional[int] = ..., device: _Optional[int] = ..., label: _Optional[str] = ..., kernel_title: _Optional[str] = ..., launch: _Optional[_Union[_launch_pb2.Launch, _Mapping]] = ..., verdict: _Optional[_Union[_verdict_pb2.Verdict, _Mapping]] = ...) -> None: ...

class InspectionResult(_message.Message):
    __slots__ = ("part", "inspection", "kernel_missing")
    PART_FIELD_NUMBER: _ClassVar[int]
    INSPECTION_FIELD_NUMBER: _ClassVar[int]
    KERNEL_MISSING_FIELD_NUMBER: _ClassVar[int]
    part: int
    inspection: _requests_pb2.Inspection
    kernel_missing: bool
    def __init__(self, part: _Optional[int] = ..., inspection: _Optional[_Union[_requests_pb2.Inspection, _Mapping]] = ..., kernel_missing: bool = ...) -> None: ...

class TargetSummary(_message.Message):
    __slots__ = ("target", "images", "kernels", "stubs", "bytes")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    IMAGES_FIELD_NUMBER: _ClassVar[int]
    KERNELS_FIELD_NUMBER: _ClassVar[int]
    STUBS_FIELD_NUMBER: _ClassVar[int]
    BYTES_FIELD_NUMBER: _ClassVar[int]
    target: str
    images: int
    kernels: int
    stubs: int
    bytes: int
    def __init__(self, target: _Optional[str] = ..., images: _Optional[int] = ..., kernels: _Optional[int] = ..., stubs: _Optional[int] = ..., bytes: _Optional[int] = ...) -> None: ...

class PartSummary(_message.Message):
    __slots__ = ("part", "path", "kind", "processor", "linked", "error", "nvidia", "fatbins", "images", "kernels", "targets", "oldest_driver", "package", "container_image")
    PART_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    PROCESSOR_FIELD_NUMBER: _ClassVar[int]
    LINKED_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    NVIDIA_FIELD_NUMBER: _ClassVar[int]
    FATBINS_FIELD_NUMBER: _ClassVar[int]
    IMAGES_FIELD_NUMBER: _ClassVar[int]
    KERNELS_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    OLDEST_DRIVER_FIELD_NUMBER: _ClassVar[int]
    PACKAGE_FIELD_NUMBER: _ClassVar[int]
    CONTAINER_IMAGE_FIELD_NUMBER: _ClassVar[int]
    part: int
    path: str
    kind: _workload_pb2.PartKind
    processor: str
    linked: bool
    error: str
    nvidia: bool
    fatbins: int
    images: int
    kernels: int
    targets: _containers.RepeatedCompositeFieldContainer[TargetSummary]
    oldest_driver: _check_pb2.DriverNeed
    package: _workload_pb2.Package
    container_image: int
    def __init__(self, part: _Optional[int] = ..., path: _Optional[str] = ..., kind: _Optional[_Union[_workload_pb2.PartKind, str]] = ..., processor: _Optional[str] = ..., linked: bool = ..., error: _Optional[str] = ..., nvidia: bool = ..., fatbins: _Optional[int] = ..., images: _Optional[int] = ..., kernels: _Optional[int] = ..., targets: _Optional[_Iterable[_Union[TargetSummary, _Mapping]]] = ..., oldest_driver: _Optional[_Union[_check_pb2.DriverNeed, _Mapping]] = ..., package: _Optional[_Union[_workload_pb2.Package, _Mapping]] = ..., container_image: _Optional[int] = ...) -> None: ...

class ArchitectureSupport(_message.Message):
    __slots__ = ("architecture", "compute_capability", "support", "decision", "oldest_driver")
    ARCHITECTURE_FIELD_NUMBER: _ClassVar[int]
    COMPUTE_CAPABILITY_FIELD_NUMBER: _ClassVar[int]
    SUPPORT_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    OLDEST_DRIVER_FIELD_NUMBER: _ClassVar[int]
    architecture: str
    compute_capability: int
    support: Support
    decision: _verdict_pb2.Decision
    oldest_driver: _check_pb2.DriverNeed
    def __init__(self, architecture: _Optional[str] = ..., compute_capability: _Optional[int] = ..., support: _Optional[_Union[Support, str]] = ..., decision: _Optional[_Union[_verdict_pb2.Decision, str]] = ..., oldest_driver: _Optional[_Union[_check_pb2.DriverNeed, _Mapping]] = ...) -> None: ...

class Regression(_message.Message):
    __slots__ = ("kind", "message", "on", "kernel_count", "kernel_titles", "devices", "accept")
    KIND_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    ON_FIELD_NUMBER: _ClassVar[int]
    KERNEL_COUNT_FIELD_NUMBER: _ClassVar[int]
    KERNEL_TITLES_FIELD_NUMBER: _ClassVar[int]
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    ACCEPT_FIELD_NUMBER: _ClassVar[int]
    kind: RegressionKind
    message: str
    on: _containers.RepeatedScalarFieldContainer[str]
    kernel_count: int
    kernel_titles: _containers.RepeatedScalarFieldContainer[str]
    devices: _containers.RepeatedScalarFieldContainer[int]
    accept: str
    def __init__(self, kind: _Optional[_Union[RegressionKind, str]] = ..., message: _Optional[str] = ..., on: _Optional[_Iterable[str]] = ..., kernel_count: _Optional[int] = ..., kernel_titles: _Optional[_Iterable[str]] = ..., devices: _Optional[_Iterable[int]] = ..., accept: _Optional[str] = ...) -> None: ...

class Finding(_message.Message):
    __slots__ = ("kind", "decision", "minor", "message", "fix", "missing_fact", "devices", "parts", "packages", "kernel_count", "kernel_titles", "container_image")
    KIND_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    MINOR_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    FIX_FIELD_NUMBER: _ClassVar[int]
    MISSING_FACT_FIELD_NUMBER: _ClassVar[int]
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    PACKAGES_FIELD_NUMBER: _ClassVar[int]
    KERNEL_COUNT_FIELD_NUMBER: _ClassVar[int]
    KERNEL_TITLES_FIELD_NUMBER: _ClassVar[int]
    CONTAINER_IMAGE_FIELD_NUMBER: _ClassVar[int]
    kind: _check_pb2.GapKind
    decision: _verdict_pb2.Decision
    minor: bool
    message: str
    fix: str
    missing_fact: _check_pb2.MissingFact
    devices: _containers.RepeatedScalarFieldContainer[int]
    parts: _containers.RepeatedScalarFieldContainer[int]
    packages: _containers.RepeatedScalarFieldContainer[str]
    kernel_count: int
    kernel_titles: _containers.RepeatedScalarFieldContainer[str]
    container_image: int
    def __init__(self, kind: _Optional[_Union[_check_pb2.GapKind, str]] = ..., decision: _Optional[_Union[_verdict_pb2.Decision, str]] = ..., minor: bool = ..., message: _Optional[str] = ..., fix: _Optional[str] = ..., missing_fact: _Optional[_Union[_check_pb2.MissingFact, str]] = ..., devices: _Optional[_Iterable[int]] = ..., parts: _Optional[_Iterable[int]] = ..., packages: _Optional[_Iterable[str]] = ..., kernel_count: _Optional[int] = ..., kernel_titles: _Optional[_Iterable[str]] = ..., container_image: _Optional[int] = ...) -> None: ...

class CheckReport(_message.Message):
    __slots__ = ("decision", "parts", "oldest_driver", "devices", "architectures", "compared_with_baseline", "regressions", "notes", "findings", "baseline", "accepted_regressions", "gains", "container_images", "no_gpu_code")
    DECISION_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    OLDEST_DRIVER_FIELD_NUMBER: _ClassVar[int]
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    ARCHITECTURES_FIELD_NUMBER: _ClassVar[int]
    COMPARED_WITH_BASELINE_FIELD_NUMBER: _ClassVar[int]
    REGRESSIONS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    ACCEPTED_REGRESSIONS_FIELD_NUMBER: _ClassVar[int]
    GAINS_FIELD_NUMBER: _ClassVar[int]
    CONTAINER_IMAGES_FIELD_NUMBER: _ClassVar[int]
    NO_GPU_CODE_FIELD_NUMBER: _ClassVar[int]
    decision: _verdict_pb2.Decision
    parts: _containers.RepeatedCompositeFieldContainer[PartSummary]
    oldest_driver: _check_pb2.DriverNeed
    devices: _containers.RepeatedCompositeFieldContainer[_check_pb2.DeviceCheck]
    architectures: _containers.RepeatedCompositeFieldContainer[ArchitectureSupport]
    compared_with_baseline: bool
    regressions: _containers.RepeatedCompositeFieldContainer[Regression]
    notes: _containers.RepeatedScalarFieldContainer[str]
    findings: _containers.RepeatedCompositeFieldContainer[Finding]
    baseline: str
    accepted_regressions: _containers.RepeatedCompositeFieldContainer[Regression]
    gains: _containers.RepeatedCompositeFieldContainer[Regression]
    container_images: _containers.RepeatedCompositeFieldContainer[_container_pb2.ContainerImage]
    no_gpu_code: bool
    def __init__(self, decision: _Optional[_Union[_verdict_pb2.Decision, str]] = ..., parts: _Optional[_Iterable[_Union[PartSummary, _Mapping]]] = ..., oldest_driver: _Optional[_Union[_check_pb2.DriverNeed, _Mapping]] = ..., devices: _Optional[_Iterable[_Union[_check_pb2.DeviceCheck, _Mapping]]] = ..., architectures: _Optional[_Iterable[_Union[ArchitectureSupport, _Mapping]]] = ..., compared_with_baseline: bool = ..., regressions: _Optional[_Iterable[_Union[Regression, _Mapping]]] = ..., notes: _Optional[_Iterable[str]] = ..., findings: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ..., baseline: _Optional[str] = ..., accepted_regressions: _Optional[_Iterable[_Union[Regression, _Mapping]]] = ..., gains: _Optional[_Iterable[_Union[Regression, _Mapping]]] = ..., container_images: _Optional[_Iterable[_Union[_container_pb2.ContainerImage, _Mapping]]] = ..., no_gpu_code: bool = ...) -> None: ...

class DecisionCounts(_message.Message):
    __slots__ = ("admitted", "rejected", "unknown")
    ADMITTED_FIELD_NUMBER: _ClassVar[int]
    REJECTED_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    admitted: int
    rejected: int
    unknown: int
    def __init__(self, admitted: _Optional[int] = ..., rejected: _Optional[int] = ..., unknown: _Optional[int] = ...) -> None: ...

class Report(_message.Message):
    __slots__ = ("decision", "counts", "launches", "check", "inspections", "plans")
    DECISION_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    LAUNCHES_FIELD_NUMBER: _ClassVar[int]
    CHECK_FIELD_NUMBER: _ClassVar[int]
    INSPECTIONS_FIELD_NUMBER: _ClassVar[int]
    PLANS_FIELD_NUMBER: _ClassVar[int]
    decision: _verdict_pb2.Decision
    counts: DecisionCounts
    launches: _containers.RepeatedCompositeFieldContainer[LaunchResult]
    check: CheckReport
    inspections: _containers.RepeatedCompositeFieldContainer[InspectionResult]
    plans: _containers.RepeatedCompositeFieldContainer[_plan_pb2.Plan]
    def __init__(self, decision: _Optional[_Union[_verdict_pb2.Decision, str]] = ..., counts: _Optional[_Union[DecisionCounts, _Mapping]] = ..., launches: _Optional[_Iterable[_Union[LaunchResult, _Mapping]]] = ..., check: _Optional[_Union[CheckReport, _Mapping]] = ..., inspections: _Optional[_Iterable[_Union[InspectionResult, _Mapping]]] = ..., plans: _Optional[_Iterable[_Union[_plan_pb2.Plan, _Mapping]]] = ...) -> None: ...
