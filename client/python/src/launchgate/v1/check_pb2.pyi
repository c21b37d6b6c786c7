from launchgate.v1 import container_pb2 as _container_pb2
from launchgate.v1 import launch_pb2 as _launch_pb2
from launchgate.v1 import verdict_pb2 as _verdict_pb2
from launchgate.v1 import workload_pb2 as _workload_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GapKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    GAP_KIND_UNSPECIFIED: _ClassVar[GapKind]
    GAP_KIND_NO_CODE: _ClassVar[GapKind]
    GAP_KIND_FOR_OTHER_GPUS: _ClassVar[GapKind]
    GAP_KIND_STUB: _ClassVar[GapKind]
    GAP_KIND_LOAD: _ClassVar[GapKind]
    GAP_KIND_CANNOT_LAUNCH: _ClassVar[GapKind]
    GAP_KIND_LAUNCH: _ClassVar[GapKind]
    GAP_KIND_PROCESSOR: _ClassVar[GapKind]
    GAP_KIND_NOT_KNOWN: _ClassVar[GapKind]
    GAP_KIND_MAY_DIFFER: _ClassVar[GapKind]
    GAP_KIND_JOB_ADAPTS: _ClassVar[GapKind]
    GAP_KIND_EMPTY: _ClassVar[GapKind]
    GAP_KIND_COMPILER: _ClassVar[GapKind]

class GapRemedy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    GAP_REMEDY_UNSPECIFIED: _ClassVar[GapRemedy]
    GAP_REMEDY_NEWER_TOOLKIT: _ClassVar[GapRemedy]
    GAP_REMEDY_OLDER_TOOLKIT: _ClassVar[GapRemedy]
    GAP_REMEDY_ADD_TARGET: _ClassVar[GapRemedy]
    GAP_REMEDY_ADD_OLDER_TARGET: _ClassVar[GapRemedy]
    GAP_REMEDY_ADD_SPECIFIC_TARGET: _ClassVar[GapRemedy]
    GAP_REMEDY_OTHER_GPU: _ClassVar[GapRemedy]
    GAP_REMEDY_NEWER_DRIVER: _ClassVar[GapRemedy]

class MissingFact(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MISSING_FACT_UNSPECIFIED: _ClassVar[MissingFact]
    MISSING_FACT_COMPILED_PTX: _ClassVar[MissingFact]
    MISSING_FACT_PROCESSOR: _ClassVar[MissingFact]
    MISSING_FACT_RECORDING: _ClassVar[MissingFact]
    MISSING_FACT_RUNTIME: _ClassVar[MissingFact]
    MISSING_FACT_DRIVER: _ClassVar[MissingFact]
GAP_KIND_UNSPECIFIED: GapKind
GAP_KIND_NO_CODE: GapKind
GAP_KIND_FOR_OTHER_GPUS: GapKind
GAP_KIND_STUB: GapKind
GAP_KIND_LOAD: GapKind
GAP_KIND_CANNOT_LAUNCH: GapKind
GAP_KIND_LAUNCH: GapKind
GAP_KIND_PROCESSOR: GapKind
GAP_KIND_NOT_KNOWN: GapKind
GAP_KIND_MAY_DIFFER: GapKind
GAP_KIND_JOB_ADAPTS: GapKind
GAP_KIND_EMPTY: GapKind
GAP_KIND_COMPILER: GapKind
GAP_REMEDY_UNSPECIFIED: GapRemedy
GAP_REMEDY_NEWER_TOOLKIT: GapRemedy
GAP_REMEDY_OLDER_TOOLKIT: GapRemedy
GAP_REMEDY_ADD_TARGET: GapRemedy
GAP_REMEDY_ADD_OLDER_TARGET: GapRemedy
GAP_REMEDY_ADD_SPECIFIC_TARGET: GapRemedy
GAP_REMEDY_OTHER_GPU: GapRemedy
GAP_REMEDY_NEWER_DRIVER: GapRemedy
MISSING_FACT_UNSPECIFIED: MissingFact
MISSING_FACT_COMPILED_PTX: MissingFact
MISSING_FACT_PROCESSOR: MissingFact
MISSING_FACT_RECORDING: MissingFact
MISSING_FACT_RUNTIME: MissingFact
MISSING_FACT_DRIVER: MissingFact

class CheckOptions(_message.Message):
    __slots__ = ("ignore", "require", "strict", "launch", "processor", "assume_idle", "ignore_kernels", "runtime", "environment")
    IGNORE_FIELD_NUMBER: _ClassVar[int]
    REQUIRE_FIELD_NUMBER: _ClassVar[int]
    STRICT_FIELD_NUMBER: _ClassVar[int]
    LAUNCH_FIELD_NUMBER: _ClassVar[int]
    PROCESSOR_FIELD_NUMBER: _ClassVar[int]
    ASSUME_IDLE_FIELD_NUMBER: _ClassVar[int]
    IGNORE_KERNELS_FIELD_NUMBER: _ClassVar[int]
    RUNTIME_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    ignore: _containers.RepeatedScalarFieldContainer[str]
    require: _containers.RepeatedScalarFieldContainer[str]
    strict: bool
    launch: _launch_pb2.Launch
    processor: str
    assume_idle: bool
    ignore_kernels: _containers.RepeatedScalarFieldContainer[str]
    runtime: _container_pb2.ContainerRuntime
    environment: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, ignore: _Optional[_Iterable[str]] = ..., require: _Optional[_Iterable[str]] = ..., strict: bool = ..., launch: _Optional[_Union[_launch_pb2.Launch, _Mapping]] = ..., processor: _Optional[str] = ..., assume_idle: bool = ..., ignore_kernels: _Optional[_Iterable[str]] = ..., runtime: _Optional[_Union[_container_pb2.ContainerRuntime, str]] = ..., environment: _Optional[_Iterable[str]] = ...) -> None: ...

class CheckWorkloadRequest(_message.Message):
    __slots__ = ("workload", "device", "options", "tenant", "job", "part_of_placement")
    WORKLOAD_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    PART_OF_PLACEMENT_FIELD_NUMBER: _ClassVar[int]
    workload: _workload_pb2.Workload
    device: str
    options: CheckOptions
    tenant: str
    job: str
    part_of_placement: bool
    def __init__(self, workload: _Optional[_Union[_workload_pb2.Workload, _Mapping]] = ..., device: _Optional[str] = ..., options: _Optional[_Union[CheckOptions, _Mapping]] = ..., tenant: _Optional[str] = ..., job: _Optional[str] = ..., part_of_placement: bool = ...) -> None: ...

class Gap(_message.Message):
    __slots__ = ("kind", "violation", "driver_error", "kernels", "kernel_count", "kernel_titles", "missing_fact", "decision", "remedy", "targets")
    KIND_FIELD_NUMBER: _ClassVar[int]
    VIOLATION_FIELD_NUMBER: _ClassVar[int]
    DRIVER_ERROR_FIELD_NUMBER: _ClassVar[int]
    KERNELS_FIELD_NUMBER: _ClassVar[int]
    KERNEL_COUNT_FIELD_NUMBER: _ClassVar[int]
    KERNEL_TITLES_FIELD_NUMBER: _ClassVar[int]
    MISSING_FACT_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    REMEDY_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    kind: GapKind
    violation: _verdict_pb2.Violation
    driver_error: str
    kernels: _containers.RepeatedScalarFieldContainer[int]
    kernel_count: int
    kernel_titles: _containers.RepeatedScalarFieldContainer[str]
    missing_fact: MissingFact
    decision: _verdict_pb2.Decision
    remedy: GapRemedy
    targets: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, kind: _Optional[_Union[GapKind, str]] = ..., violation: _Optional[_Union[_verdict_pb2.Violation, _Mapping]] = ..., driver_error: _Optional[str] = ..., kernels: _Optional[_Iterable[int]] = ..., kernel_count: _Optional[int] = ..., kernel_titles: _Optional[_Iterable[str]] = ..., missing_fact: _Optional[_Union[MissingFact, str]] = ..., decision: _Optional[_Union[_verdict_pb2.Decision, str]] = ..., remedy: _Optional[_Union[GapRemedy, str]] = ..., targets: _Optional[_Iterable[str]] = ...) -> None: ...

class ReasonCount(_message.Message):
    __slots__ = ("fatbins", "reason")
    FATBINS_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    fatbins: int
    reason: str
    def __init__(self, fatbins: _Optional[int] = ..., reason: _Optional[str] = ...) -> None: ...

class DriverNeed(_message.Message):
    __slots__ = ("branch", "cuda_version", "reason", "path")
    BRANCH_FIELD_NUMBER: _ClassVar[int]
    CUDA_VERSION_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    branch: int
    cuda_version: str
    reason: str
    path: str
    def __init__(self, branch: _Optional[int] = ..., cuda_version: _Optional[str] = ..., reason: _Optional[str] = ..., path: _Optional[str] = ...) -> None: ...

class PartCheck(_message.Message):
    __slots__ = ("part", "decision", "counts", "gaps", "native_kernels", "jit_kernels", "native", "jit_bytes", "fatbins_that_load", "fatbins_that_fail", "fatbins_unknown", "reasons", "launch_verdict", "path", "no_evidence")
    PART_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    GAPS_FIELD_NUMBER: _ClassVar[int]
    NATIVE_KERNELS_FIELD_NUMBER: _ClassVar[int]
    JIT_KERNELS_FIELD_NUMBER: _ClassVar[int]
    NATIVE_FIELD_NUMBER: _ClassVar[int]
    JIT_BYTES_FIELD_NUMBER: _ClassVar[int]
    FATBINS_THAT_LOAD_FIELD_NUMBER: _ClassVar[int]
    FATBINS_THAT_FAIL_FIELD_NUMBER: _ClassVar[int]
    FATBINS_UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    REASONS_FIELD_NUMBER: _ClassVar[int]
    LAUNCH_VERDICT_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    NO_EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    part: int
    decision: _verdict_pb2.Decision
    counts: bool
    gaps: _containers.RepeatedCompositeFieldContainer[Gap]
    native_kernels: int
    jit_kernels: int
    native: bool
    jit_bytes: int
    fatbins_that_load: int
    fatbins_that_fail: int
    fatbins_unknown: int
    reasons: _containers.RepeatedCompositeFieldContainer[ReasonCount]
    launch_verdict: _verdict_pb2.Verdict
    path: str
    no_evidence: bool
    def __init__(self, part: _Optional[int] = ..., decision: _Optional[_Union[_verdict_pb2.Decision, str]] = ..., counts: bool = ..., gaps: _Optional[_Iterable[_Union[Gap, _Mapping]]] = ..., native_kernels: _Optional[int] = ..., jit_kernels: _Optional[int] = ..., native: bool = ..., jit_bytes: _Optional[int] = ..., fatbins_that_load: _Optional[int] = ..., fatbins_that_fail: _Optional[int] = ..., fatbins_unknown: _Optional[int] = ..., reasons: _Optional[_Iterable[_Union[ReasonCount, _Mapping]]] = ..., launch_verdict: _Optional[_Union[_verdict_pb2.Verdict, _Mapping]] = ..., path: _Optional[str] = ..., no_evidence: bool = ...) -> None: ...

class PackageCheck(_message.Message):
    __slots__ = ("package", "decision")
    PACKAGE_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    package: _workload_pb2.Package
    decision: _verdict_pb2.Decision
    def __init__(self, package: _Optional[_Union[_workload_pb2.Package, _Mapping]] = ..., decision: _Optional[_Union[_verdict_pb2.Decision, str]] = ...) -> None: ...

class DriverVersion(_message.Message):
    __slots__ = ("version", "cuda_version")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CUDA_VERSION_FIELD_NUMBER: _ClassVar[int]
    version: str
    cuda_version: str
    def __init__(self, version: _Optional[str] = ..., cuda_version: _Optional[str] = ...) -> None: ...

class StartUpCheck(_message.Message):
    __slots__ = ("container_image", "decision", "gaps", "libcuda")
    CONTAINER_IMAGE_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    GAPS_FIELD_NUMBER: _ClassVar[int]
    LIBCUDA_FIELD_NUMBER: _ClassVar[int]
    container_image: int
    decision: _verdict_pb2.Decision
    gaps: _containers.RepeatedCompositeFieldContainer[Gap]
    libcuda: str
    def __init__(self, container_image: _Optional[int] = ..., decision: _Optional[_Union[_verdict_pb2.Decision, str]] = ..., gaps: _Optional[_Iterable[_Union[Gap, _Mapping]]] = ..., libcuda: _Optional[str] = ...) -> None: ...

class DeviceCheck(_message.Message):
    __slots__ = ("verdict", "parts", "oldest_driver", "notes", "packages", "driver", "start_ups", "working_share")
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    OLDEST_DRIVER_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    PACKAGES_FIELD_NUMBER: _ClassVar[int]
    DRIVER_FIELD_NUMBER: _ClassVar[int]
    START_UPS_FIELD_NUMBER: _ClassVar[int]
    WORKING_SHARE_FIELD_NUMBER: _ClassVar[int]
    verdict: _verdict_pb2.Verdict
    parts: _containers.RepeatedCompositeFieldContainer[PartCheck]
    oldest_driver: DriverNeed
    notes: _containers.RepeatedScalarFieldContainer[str]
    packages: _containers.RepeatedCompositeFieldContainer[PackageCheck]
    driver: DriverVersion
    start_ups: _containers.RepeatedCompositeFieldContainer[StartUpCheck]
    working_share: float
    def __init__(self, verdict: _Optional[_Union[_verdict_pb2.Verdict, _Mapping]] = ..., parts: _Optional[_Iterable[_Union[PartCheck, _Mapping]]] = ..., oldest_driver: _Optional[_Union[DriverNeed, _Mapping]] = ..., notes: _Optional[_Iterable[str]] = ..., packages: _Optional[_Iterable[_Union[PackageCheck, _Mapping]]] = ..., driver: _Optional[_Union[DriverVersion, _Mapping]] = ..., start_ups: _Optional[_Iterable[_Union[StartUpCheck, _Mapping]]] = ..., working_share: _Optional[float] = ...) -> None: ...

class CheckWorkloadResponse(_message.Message):
    __slots__ = ("decision", "devices", "oldest_driver")
    DECISION_FIELD_NUMBER: _ClassVar[int]
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    OLDEST_DRIVER_FIELD_NUMBER: _ClassVar[int]
    decision: _verdict_pb2.Decision
    devices: _containers.RepeatedCompositeFieldContainer[DeviceCheck]
    oldest_driver: DriverNeed
    def __init__(self, decision: _Optional[_Union[_verdict_pb2.Decision, str]] = ..., devices: _Optional[_Iterable[_Union[DeviceCheck, _Mapping]]] = ..., oldest_driver: _Optional[_Union[DriverNeed, _Mapping]] = ...) -> None: ...
