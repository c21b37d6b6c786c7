from launchgate.v1 import device_pb2 as _device_pb2
from launchgate.v1 import launch_pb2 as _launch_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Decision(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DECISION_UNSPECIFIED: _ClassVar[Decision]
    DECISION_ADMIT: _ClassVar[Decision]
    DECISION_REJECT: _ClassVar[Decision]
    DECISION_UNKNOWN: _ClassVar[Decision]

class Code(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CODE_UNSPECIFIED: _ClassVar[Code]
    CODE_NOT_A_MODULE: _ClassVar[Code]
    CODE_MODULE_COMPILE: _ClassVar[Code]
    CODE_MODULE_DAMAGED: _ClassVar[Code]
    CODE_NO_IMAGE: _ClassVar[Code]
    CODE_PTX_VERSION: _ClassVar[Code]
    CODE_DRIVER_VERSION: _ClassVar[Code]
    CODE_KERNEL_NOT_FOUND: _ClassVar[Code]
    CODE_GLOBAL_MEMORY: _ClassVar[Code]
    CODE_GRID_DIM: _ClassVar[Code]
    CODE_BLOCK_DIM: _ClassVar[Code]
    CODE_THREADS_DEVICE: _ClassVar[Code]
    CODE_THREADS_REGISTERS: _ClassVar[Code]
    CODE_THREADS_LAUNCH_BOUNDS: _ClassVar[Code]
    CODE_REQUIRED_BLOCK: _ClassVar[Code]
    CODE_SHARED_MEMORY_LIMIT: _ClassVar[Code]
    CODE_SHARED_MEMORY_NEEDS_OPT_IN: _ClassVar[Code]
    CODE_SHARED_MEMORY_CARVEOUT: _ClassVar[Code]
    CODE_LOCAL_MEMORY_PER_THREAD: _ClassVar[Code]
    CODE_LOCAL_MEMORY_RESERVATION: _ClassVar[Code]
    CODE_CLUSTER_UNSUPPORTED: _ClassVar[Code]
    CODE_CLUSTER_DIM: _ClassVar[Code]
    CODE_CLUSTER_REQUIRED_SHAPE: _ClassVar[Code]
    CODE_CLUSTER_MISSING: _ClassVar[Code]
    CODE_CLUSTER_SIZE: _ClassVar[Code]
    CODE_CLUSTER_RANK: _ClassVar[Code]
    CODE_CLUSTER_GRID: _ClassVar[Code]
    CODE_CLUSTER_RESIDENCY: _ClassVar[Code]
    CODE_COOPERATIVE_UNSUPPORTED: _ClassVar[Code]
    CODE_COOPERATIVE_RESIDENCY: _ClassVar[Code]
    CODE_NO_RESIDENT_BLOCK: _ClassVar[Code]
    CODE_COMPUTE_PROHIBITED: _ClassVar[Code]
    CODE_COMPUTE_CAPABILITY: _ClassVar[Code]
    CODE_TENSOR_CORES: _ClassVar[Code]
    CODE_TENSOR_MEMORY: _ClassVar[Code]
    CODE_CONTRACT_BLOCK: _ClassVar[Code]
    CODE_CONTRACT_MAX_BLOCK: _ClassVar[Code]
    CODE_CONTRACT_RANK: _ClassVar[Code]
    CODE_CONTRACT_SHARED_BYTES: _ClassVar[Code]
    CODE_CONTRACT_SHARED_ALIGNMENT: _ClassVar[Code]
    CODE_CONTRACT_CLUSTER: _ClassVar[Code]
    CODE_CONTRACT_COOPERATIVE: _ClassVar[Code]
    CODE_CONTRACT_COORDINATES: _ClassVar[Code]
    CODE_CONTRACT_OCCUPANCY: _ClassVar[Code]
    CODE_CONTRACT_SPILLS: _ClassVar[Code]
    CODE_SHARED_MEMORY_ATTRIBUTE: _ClassVar[Code]
    CODE_CONTRACT_REGISTERS: _ClassVar[Code]
    CODE_CONTRACT_LOCAL_BYTES: _ClassVar[Code]

class Scope(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SCOPE_UNSPECIFIED: _ClassVar[Scope]
    SCOPE_ANY_GPU: _ClassVar[Scope]
    SCOPE_THIS_GPU: _ClassVar[Scope]
    SCOPE_NOW: _ClassVar[Scope]

class Hazard(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    HAZARD_UNSPECIFIED: _ClassVar[Hazard]
    HAZARD_SPILLS: _ClassVar[Hazard]
    HAZARD_LOCAL_MEMORY: _ClassVar[Hazard]
    HAZARD_MEMORY_TIGHT: _ClassVar[Hazard]
    HAZARD_BLOCK_REPLACED: _ClassVar[Hazard]
    HAZARD_NOT_CONFIRMED: _ClassVar[Hazard]
    HAZARD_DRIVER_DISAGREES: _ClassVar[Hazard]
    HAZARD_EXCLUSIVE_PROCESS: _ClassVar[Hazard]
    HAZARD_UNBOUNDED_STACK: _ClassVar[Hazard]
    HAZARD_STUB: _ClassVar[Hazard]
    HAZARD_GRID_SYNC: _ClassVar[Hazard]

class Limiter(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    LIMITER_UNSPECIFIED: _ClassVar[Limiter]
    LIMITER_WARPS: _ClassVar[Limiter]
    LIMITER_REGISTERS: _ClassVar[Limiter]
    LIMITER_SHARED_MEMORY: _ClassVar[Limiter]
    LIMITER_BLOCKS: _ClassVar[Limiter]
    LIMITER_BARRIERS: _ClassVar[Limiter]
DECISION_UNSPECIFIED: Decision
DECISION_ADMIT: Decision
DECISION_REJECT: Decision
DECISION_UNKNOWN: Decision
CODE_UNSPECIFIED: Code
CODE_NOT_A_MODULE: Code
CODE_MODULE_COMPILE: Code
CODE_MODULE_DAMAGED: Code
CODE_NO_IMAGE: Code
CODE_PTX_VERSION: Code
CODE_DRIVER_VERSION: Code
CODE_KERNEL_NOT_FOUND: Code
CODE_GLOBAL_MEMORY: Code
CODE_GRID_DIM: Code
CODE_BLOCK_DIM: Code
CODE_THREADS_DEVICE: Code
CODE_THREADS_REGISTERS: Code
CODE_THREADS_LAUNCH_BOUNDS: Code
CODE_REQUIRED_BLOCK: Code
CODE_SHARED_MEMORY_LIMIT: Code
CODE_SHARED_MEMORY_NEEDS_OPT_IN: Code
CODE_SHARED_MEMORY_CARVEOUT: Code
CODE_LOCAL_MEMORY_PER_THREAD: Code
CODE_LOCAL_MEMORY_RESERVATION: Code
CODE_CLUSTER_UNSUPPORTED: Code
CODE_CLUSTER_DIM: Code
CODE_CLUSTER_REQUIRED_SHAPE: Code
CODE_CLUSTER_MISSING: Code
CODE_CLUSTER_SIZE: Code
CODE_CLUSTER_RANK: Code
CODE_CLUSTER_GRID: Code
CODE_CLUSTER_RESIDENCY: Code
CODE_COOPERATIVE_UNSUPPORTED: Code
CODE_COOPERATIVE_RESIDENCY: Code
CODE_NO_RESIDENT_BLOCK: Code
CODE_COMPUTE_PROHIBITED: Code
CODE_COMPUTE_CAPABILITY: Code
CODE_TENSOR_CORES: Code
CODE_TENSOR_MEMORY: Code
CODE_CONTRACT_BLOCK: Code
CODE_CONTRACT_MAX_BLOCK: Code
CODE_CONTRACT_RANK: Code
CODE_CONTRACT_SHARED_BYTES: Code
CODE_CONTRACT_SHARED_ALIGNMENT: Code
CODE_CONTRACT_CLUSTER: Code
CODE_CONTRACT_COOPERATIVE: Code
CODE_CONTRACT_COORDINATES: Code
CODE_CONTRACT_OCCUPANCY: Code
CODE_CONTRACT_SPILLS: Code
CODE_SHARED_MEMORY_ATTRIBUTE: Code
CODE_CONTRACT_REGISTERS: Code
CODE_CONTRACT_LOCAL_BYTES: Code
SCOPE_UNSPECIFIED: Scope
SCOPE_ANY_GPU: Scope
SCOPE_THIS_GPU: Scope
SCOPE_NOW: Scope
HAZARD_UNSPECIFIED: Hazard
HAZARD_SPILLS: Hazard
HAZARD_LOCAL_MEMORY: Hazard
HAZARD_MEMORY_TIGHT: Hazard
HAZARD_BLOCK_REPLACED: Hazard
HAZARD_NOT_CONFIRMED: Hazard
HAZARD_DRIVER_DISAGREES: Hazard
HAZARD_EXCLUSIVE_PROCESS: Hazard
HAZARD_UNBOUNDED_STACK: Hazard
HAZARD_STUB: Hazard
HAZARD_GRID_SYNC: Hazard
LIMITER_UNSPECIFIED: Limiter
LIMITER_WARPS: Limiter
LIMITER_REGISTERS: Limiter
LIMITER_SHARED_MEMORY: Limiter
LIMITER_BLOCKS: Limiter
LIMITER_BARRIERS: Limiter

class Violation(_message.Message):
    __slots__ = ("code", "requested", "limit", "message", "fix", "scope")
    CODE_FIELD_NUMBER: _ClassVar[int]
    REQUESTED_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    FIX_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    code: Code
    requested: int
    limit: int
    message: str
    fix: str
    scope: Scope
    def __init__(self, code: _Optional[_Union[Code, str]] = ..., requested: _Optional[int] = ..., limit: _Optional[int] = ..., message: _Optional[str] = ..., fix: _Optional[str] = ..., scope: _Optional[_Union[Scope, str]] = ...) -> None: ...

class Warning(_message.Message):
    __slots__ = ("code", "message")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: Hazard
    message: str
    def __init__(self, code: _Optional[_Union[Hazard, str]] = ..., message: _Optional[str] = ...) -> None: ...

class Envelope(_message.Message):
    __slots__ = ("registers_per_thread", "static_shared_bytes", "local_bytes_per_thread", "barriers", "spill_bytes", "required_block", "required_cluster", "grid_blocks", "threads_per_block", "total_threads", "max_threads_per_block", "max_dynamic_shared_bytes", "max_dynamic_shared_bytes_opt_in", "max_cluster_size")
    REGISTERS_PER_THREAD_FIELD_NUMBER: _ClassVar[int]
    STATIC_SHARED_BYTES_FIELD_NUMBER: _ClassVar[int]
    LOCAL_BYTES_PER_THREAD_FIELD_NUMBER: _ClassVar[int]
    BARRIERS_FIELD_NUMBER: _ClassVar[int]
    SPILL_BYTES_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_BLOCK_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_CLUSTER_FIELD_NUMBER: _ClassVar[int]
    GRID_BLOCKS_FIELD_NUMBER: _ClassVar[int]
    THREADS_PER_BLOCK_FIELD_NUMBER: _ClassVar[int]
    TOTAL_THREADS_FIELD_NUMBER: _ClassVar[int]
    MAX_THREADS_PER_BLOCK_FIELD_NUMBER: _ClassVar[int]
    MAX_DYNAMIC_SHARED_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_DYNAMIC_SHARED_BYTES_OPT_IN_FIELD_NUMBER: _ClassVar[int]
    MAX_CLUSTER_SIZE_FIELD_NUMBER: _ClassVar[int]
    registers_per_thread: int
    static_shared_bytes: int
    local_bytes_per_thread: int
    barriers: int
    spill_bytes: int
    required_block: _containers.RepeatedScalarFieldContainer[int]
    required_cluster: _containers.RepeatedScalarFieldContainer[int]
    grid_blocks: int
    threads_per_block: int
    total_threads: int
    max_threads_per_block: int
    max_dynamic_shared_bytes: int
    max_dynamic_shared_bytes_opt_in: int
    max_cluster_size: int
    def __init__(self, registers_per_thread: _Optional[int] = ..., static_shared_bytes: _Optional[int] = ..., local_bytes_per_thread: _Optional[int] = ..., barriers: _Optional[int] = ..., spill_bytes: _Optional[int] = ..., required_block: _Optional[_Iterable[int]] = ..., required_cluster: _Optional[_Iterable[int]] = ..., grid_blocks: _Optional[int] = ..., threads_per_block: _Optional[int] = ..., total_threads: _Optional[int] = ..., max_threads_per_block: _Optional[int] = ..., max_dynamic_shared_bytes: _Optional[int] = ..., max_dynamic_shared_bytes_opt_in: _Optional[int] = ..., max_cluster_size: _Optional[int] = ...) -> None: ...

class Occupancy(_message.Message):
    __slots__ = ("blocks_per_sm", "warps_per_sm", "fraction", "limited_by", "waves", "confirmed")
    BLOCKS_PER_SM_FIELD_NUMBER: _ClassVar[int]
    WARPS_PER_SM_FIELD_NUMBER: _ClassVar[int]
    FRACTION_FIELD_NUMBER: _ClassVar[int]
    LIMITED_BY_FIELD_NUMBER: _ClassVar[int]
    WAVES_FIELD_NUMBER: _ClassVar[int]
    CONFIRMED_FIELD_NUMBER: _ClassVar[int]
    blocks_per_sm: int
    warps_per_sm: int
    fraction: float
    limited_by: _containers.RepeatedScalarFieldContainer[Limiter]
    waves: float
    confirmed: bool
    def __init__(self, blocks_per_sm: _Optional[int] = ..., warps_per_sm: _Optional[int] = ..., fraction: _Optional[float] = ..., limited_by: _Optional[_Iterable[_Union[Limiter, str]]] = ..., waves: _Optional[float] = ..., confirmed: bool = ...) -> None: ...

class Residency(_message.Message):
    __slots__ = ("resident_blocks", "active_clusters", "cooperative_block_limit", "global_bytes", "local_bytes", "required_bytes", "available_bytes")
    RESIDENT_BLOCKS_FIELD_NUMBER: _ClassVar[int]
    ACTIVE_CLUSTERS_FIELD_NUMBER: _ClassVar[int]
    COOPERATIVE_BLOCK_LIMIT_FIELD_NUMBER: _ClassVar[int]
    GLOBAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    LOCAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_BYTES_FIELD_NUMBER: _ClassVar[int]
    AVAILABLE_BYTES_FIELD_NUMBER: _ClassVar[int]
    resident_blocks: int
    active_clusters: int
    cooperative_block_limit: int
    global_bytes: int
    local_bytes: int
    required_bytes: int
    available_bytes: int
    def __init__(self, resident_blocks: _Optional[int] = ..., active_clusters: _Optional[int] = ..., cooperative_block_limit: _Optional[int] = ..., global_bytes: _Optional[int] = ..., local_bytes: _Optional[int] = ..., required_bytes: _Optional[int] = ..., available_bytes: _Optional[int] = ...) -> None: ...

class Suggestion(_message.Message):
    __slots__ = ("launch", "safe", "changes")
    LAUNCH_FIELD_NUMBER: _ClassVar[int]
    SAFE_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    launch: _launch_pb2.Launch
    safe: bool
    changes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, launch: _Optional[_Union[_launch_pb2.Launch, _Mapping]] = ..., safe: bool = ..., changes: _Optional[_Iterable[str]] = ...) -> None: ...

class Basis(_message.Message):
    __slots__ = ("source", "device_uuid", "profile", "device_name", "compiler", "compiler_version", "module_digest", "image")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    DEVICE_UUID_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    DEVICE_NAME_FIELD_NUMBER: _ClassVar[int]
    COMPILER_FIELD_NUMBER: _ClassVar[int]
    COMPILER_VERSION_FIELD_NUMBER: _ClassVar[int]
    MODULE_DIGEST_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    source: _device_pb2.Source
    device_uuid: str
    profile: str
    device_name: str
    compiler: str
    compiler_version: str
    module_digest: str
    image: str
    def __init__(self, source: _Optional[_Union[_device_pb2.Source, str]] = ..., device_uuid: _Optional[str] = ..., profile: _Optional[str] = ..., device_name: _Optional[str] = ..., compiler: _Optional[str] = ..., compiler_version: _Optional[str] = ..., module_digest: _Optional[str] = ..., image: _Optional[str] = ...) -> None: ...

class Verdict(_message.Message):
    __slots__ = ("decision", "reason", "violations", "driver_error", "warnings", "envelope", "occupancy", "residency", "suggestion", "basis", "summary", "kernel")
    DECISION_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    VIOLATIONS_FIELD_NUMBER: _ClassVar[int]
    DRIVER_ERROR_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    ENVELOPE_FIELD_NUMBER: _ClassVar[int]
    OCCUPANCY_FIELD_NUMBER: _ClassVar[int]
    RESIDENCY_FIELD_NUMBER: _ClassVar[int]
    SUGGESTION_FIELD_NUMBER: _ClassVar[int]
    BASIS_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    KERNEL_FIELD_NUMBER: _ClassVar[int]
    decision: Decision
    reason: str
    violations: _containers.RepeatedCompositeFieldContainer[Violation]
    driver_error: str
    warnings: _containers.RepeatedCompositeFieldContainer[Warning]
    envelope: Envelope
    occupancy: Occupancy
    residency: Residency
    suggestion: Suggestion
    basis: Basis
    summary: str
    kernel: str
    def __init__(self, decision: _Optional[_Union[Decision, str]] = ..., reason: _Optional[str] = ..., violations: _Optional[_Iterable[_Union[Violation, _Mapping]]] = ..., driver_error: _Optional[str] = ..., warnings: _Optional[_Iterable[_Union[Warning, _Mapping]]] = ..., envelope: _Optional[_Union[Envelope, _Mapping]] = ..., occupancy: _Optional[_Union[Occupancy, _Mapping]] = ..., residency: _Optional[_Union[Residency, _Mapping]] = ..., suggestion: _Optional[_Union[Suggestion, _Mapping]] = ..., basis: _Optional[_Union[Basis, _Mapping]] = ..., summary: _Optional[str] = ..., kernel: _Optional[str] = ...) -> None: ...
