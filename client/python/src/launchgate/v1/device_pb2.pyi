from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Source(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SOURCE_UNSPECIFIED: _ClassVar[Source]
    SOURCE_LIVE: _ClassVar[Source]
    SOURCE_RECORDED: _ClassVar[Source]
    SOURCE_PUBLISHED: _ClassVar[Source]

class ComputeMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    COMPUTE_MODE_UNSPECIFIED: _ClassVar[ComputeMode]
    COMPUTE_MODE_DEFAULT: _ClassVar[ComputeMode]
    COMPUTE_MODE_PROHIBITED: _ClassVar[ComputeMode]
    COMPUTE_MODE_EXCLUSIVE_PROCESS: _ClassVar[ComputeMode]

class DeviceState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DEVICE_STATE_UNSPECIFIED: _ClassVar[DeviceState]
    DEVICE_STATE_READY: _ClassVar[DeviceState]
    DEVICE_STATE_CONTEXT_FAILED: _ClassVar[DeviceState]
    DEVICE_STATE_UNHEALTHY: _ClassVar[DeviceState]
    DEVICE_STATE_DRAINED: _ClassVar[DeviceState]
SOURCE_UNSPECIFIED: Source
SOURCE_LIVE: Source
SOURCE_RECORDED: Source
SOURCE_PUBLISHED: Source
COMPUTE_MODE_UNSPECIFIED: ComputeMode
COMPUTE_MODE_DEFAULT: ComputeMode
COMPUTE_MODE_PROHIBITED: ComputeMode
COMPUTE_MODE_EXCLUSIVE_PROCESS: ComputeMode
DEVICE_STATE_UNSPECIFIED: DeviceState
DEVICE_STATE_READY: DeviceState
DEVICE_STATE_CONTEXT_FAILED: DeviceState
DEVICE_STATE_UNHEALTHY: DeviceState
DEVICE_STATE_DRAINED: DeviceState

class ClusterOccupancy(_message.Message):
    __slots__ = ("blocks_per_sm", "active_clusters")
    BLOCKS_PER_SM_FIELD_NUMBER: _ClassVar[int]
    ACTIVE_CLUSTERS_FIELD_NUMBER: _ClassVar[int]
    blocks_per_sm: int
    active_clusters: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, blocks_per_sm: _Optional[int] = ..., active_clusters: _Optional[_Iterable[int]] = ...) -> None: ...

class NeutralProfile(_message.Message):
    __slots__ = ("max_workgroup_invocations", "max_workgroup_size", "max_workgroup_count", "max_workgroup_memory_bytes", "subgroup_size", "compute_units", "shared_memory_banks", "shared_memory_bank_bytes")
    MAX_WORKGROUP_INVOCATIONS_FIELD_NUMBER: _ClassVar[int]
    MAX_WORKGROUP_SIZE_FIELD_NUMBER: _ClassVar[int]
    MAX_WORKGROUP_COUNT_FIELD_NUMBER: _ClassVar[int]
    MAX_WORKGROUP_MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    SUBGROUP_SIZE_FIELD_NUMBER: _ClassVar[int]
    COMPUTE_UNITS_FIELD_NUMBER: _ClassVar[int]
    SHARED_MEMORY_BANKS_FIELD_NUMBER: _ClassVar[int]
    SHARED_MEMORY_BANK_BYTES_FIELD_NUMBER: _ClassVar[int]
    max_workgroup_invocations: int
    max_workgroup_size: _containers.RepeatedScalarFieldContainer[int]
    max_workgroup_count: _containers.RepeatedScalarFieldContainer[int]
    max_workgroup_memory_bytes: int
    subgroup_size: int
    compute_units: int
    shared_memory_banks: int
    shared_memory_bank_bytes: int
    def __init__(self, max_workgroup_invocations: _Optional[int] = ..., max_workgroup_size: _Optional[_Iterable[int]] = ..., max_workgroup_count: _Optional[_Iterable[int]] = ..., max_workgroup_memory_bytes: _Optional[int] = ..., subgroup_size: _Optional[int] = ..., compute_units: _Optional[int] = ..., shared_memory_banks: _Optional[int] = ..., shared_memory_bank_bytes: _Optional[int] = ...) -> None: ...

class DerivedCaps(_message.Message):
    __slots__ = ("native_sm", "ptx_target", "peak_bandwidth_bytes_per_second", "f16", "bf16", "tensor_cores", "tensor_memory_columns", "neutral")
    NATIVE_SM_FIELD_NUMBER: _ClassVar[int]
    PTX_TARGET_FIELD_NUMBER: _ClassVar[int]
    PEAK_BANDWIDTH_BYTES_PER_SECOND_FIELD_NUMBER: _ClassVar[int]
    F16_FIELD_NUMBER: _ClassVar[int]
    BF16_FIELD_NUMBER: _ClassVar[int]
    TENSOR_CORES_FIELD_NUMBER: _ClassVar[int]
    TENSOR_MEMORY_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    NEUTRAL_FIELD_NUMBER: _ClassVar[int]
    native_sm: str
    ptx_target: str
    peak_bandwidth_bytes_per_second: int
    f16: bool
    bf16: bool
    tensor_cores: bool
    tensor_memory_columns: int
    neutral: NeutralProfile
    def __init__(self, native_sm: _Optional[str] = ..., ptx_target: _Optional[str] = ..., peak_bandwidth_bytes_per_second: _Optional[int] = ..., f16: bool = ..., bf16: bool = ..., tensor_cores: bool = ..., tensor_memory_columns: _Optional[int] = ..., neutral: _Optional[_Union[NeutralProfile, _Mapping]] = ...) -> None: ...

class CudaDeviceCaps(_message.Message):
    __slots__ = ("name", "ordinal", "uuid", "pci_address", "compute_major", "compute_minor", "total_memory_bytes", "driver_version", "driver_cuda_version", "compute_mode", "mig", "mps", "max_threads_per_block", "max_threads_per_sm", "max_block", "max_grid", "max_blocks_per_sm", "warp_size", "sm_count", "shared_bytes_per_block", "shared_bytes_per_block_opt_in", "reserved_shared_bytes_per_block", "shared_bytes_per_sm", "registers_per_block", "registers_per_sm", "registers_per_thread", "cooperative_launch", "cluster_launch", "cluster_table", "concurrent_kernels", "copy_engines", "l2_bytes", "memory_clock_khz", "memory_bus_bits", "derived", "mps_replicas")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ORDINAL_FIELD_NUMBER: _ClassVar[int]
    UUID_FIELD_NUMBER: _ClassVar[int]
    PCI_ADDRESS_FIELD_NUMBER: _ClassVar[int]
    COMPUTE_MAJOR_FIELD_NUMBER: _ClassVar[int]
    COMPUTE_MINOR_FIELD_NUMBER: _ClassVar[int]
    TOTAL_MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    DRIVER_VERSION_FIELD_NUMBER: _ClassVar[int]
    DRIVER_CUDA_VERSION_FIELD_NUMBER: _ClassVar[int]
    COMPUTE_MODE_FIELD_NUMBER: _ClassVar[int]
    MIG_FIELD_NUMBER: _ClassVar[int]
    MPS_FIELD_NUMBER: _ClassVar[int]
    MAX_THREADS_PER_BLOCK_FIELD_NUMBER: _ClassVar[int]
    MAX_THREADS_PER_SM_FIELD_NUMBER: _ClassVar[int]
    MAX_BLOCK_FIELD_NUMBER: _ClassVar[int]
    MAX_GRID_FIELD_NUMBER: _ClassVar[int]
    MAX_BLOCKS_PER_SM_FIELD_NUMBER: _ClassVar[int]
    WARP_SIZE_FIELD_NUMBER: _ClassVar[int]
    SM_COUNT_FIELD_NUMBER: _ClassVar[int]
    SHARED_BYTES_PER_BLOCK_FIELD_NUMBER: _ClassVar[int]
    SHARED_BYTES_PER_BLOCK_OPT_IN_FIELD_NUMBER: _ClassVar[int]
    RESERVED_SHARED_BYTES_PER_BLOCK_FIELD_NUMBER: _ClassVar[int]
    SHARED_BYTES_PER_SM_FIELD_NUMBER: _ClassVar[int]
    REGISTERS_PER_BLOCK_FIELD_NUMBER: _ClassVar[int]
    REGISTERS_PER_SM_FIELD_NUMBER: _ClassVar[int]
    REGISTERS_PER_THREAD_FIELD_NUMBER: _ClassVar[int]
    COOPERATIVE_LAUNCH_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_LAUNCH_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_TABLE_FIELD_NUMBER: _ClassVar[int]
    CONCURRENT_KERNELS_FIELD_NUMBER: _ClassVar[int]
    COPY_ENGINES_FIELD_NUMBER: _ClassVar[int]
    L2_BYTES_FIELD_NUMBER: _ClassVar[int]
    MEMORY_CLOCK_KHZ_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BUS_BITS_FIELD_NUMBER: _ClassVar[int]
    DERIVED_FIELD_NUMBER: _ClassVar[int]
    MPS_REPLICAS_FIELD_NUMBER: _ClassVar[int]
    name: str
    ordinal: int
    uuid: str
    pci_address: str
    compute_major: int
    compute_minor: int
    total_memory_bytes: int
    driver_version: str
    driver_cuda_version: str
    compute_mode: ComputeMode
    mig: bool
    mps: bool
    max_threads_per_block: int
    max_threads_per_sm: int
    max_block: _containers.RepeatedScalarFieldContainer[int]
    max_grid: _containers.RepeatedScalarFieldContainer[int]
    max_blocks_per_sm: int
    warp_size: int
    sm_count: int
    shared_bytes_per_block: int
    shared_bytes_per_block_opt_in: int
    reserved_shared_bytes_per_block: int
    shared_bytes_per_sm: int
    registers_per_block: int
    registers_per_sm: int
    registers_per_thread: int
    cooperative_launch: bool
    cluster_launch: bool
    cluster_table: _containers.RepeatedCompositeFieldContainer[ClusterOccupancy]
    concurrent_kernels: bool
    copy_engines: int
    l2_bytes: int
    memory_clock_khz: int
    memory_bus_bits: int
    derived: DerivedCaps
    mps_replicas: int
    def __init__(self, name: _Optional[str] = ..., ordinal: _Optional[int] = ..., uuid: _Optional[str] = ..., pci_address: _Optional[str] = ..., compute_major: _Optional[int] = ..., compute_minor: _Optional[int] = ..., total_memory_bytes: _Optional[int] = ..., driver_version: _Optional[str] = ..., driver_cuda_version: _Optional[str] = ..., compute_mode: _Optional[_Union[ComputeMode, str]] = ..., mig: bool = ..., mps: bool = ..., max_threads_per_block: _Optional[int] = ..., max_threads_per_sm: _Optional[int] = ..., max_block: _Optional[_Iterable[int]] = ..., max_grid: _Optional[_Iterable[int]] = ..., max_blocks_per_sm: _Optional[int] = ..., warp_size: _Optional[int] = ..., sm_count: _Optional[int] = ..., shared_bytes_per_block: _Optional[int] = ..., shared_bytes_per_block_opt_in: _Optional[int] = ..., reserved_shared_bytes_per_block: _Optional[int] = ..., shared_bytes_per_sm: _Optional[int] = ..., registers_per_block: _Optional[int] = ..., registers_per_sm: _Optional[int] = ..., registers_per_thread: _Optional[int] = ..., cooperative_launch: bool = ..., cluster_launch: bool = ..., cluster_table: _Optional[_Iterable[_Union[ClusterOccupancy, _Mapping]]] = ..., concurrent_kernels: bool = ..., copy_engines: _Optional[int] = ..., l2_bytes: _Optional[int] = ..., memory_clock_khz: _Optional[int] = ..., memory_bus_bits: _Optional[int] = ..., derived: _Optional[_Union[DerivedCaps, _Mapping]] = ..., mps_replicas: _Optional[int] = ...) -> None: ...

class Device(_message.Message):
    __slots__ = ("caps", "source", "profile", "provenance", "state", "state_reason", "context_held", "free_memory_bytes", "free_memory_unix_ms", "generation", "processor", "caps_incomplete", "stated_driver")
    CAPS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    PROVENANCE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    STATE_REASON_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_HELD_FIELD_NUMBER: _ClassVar[int]
    FREE_MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    FREE_MEMORY_UNIX_MS_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    PROCESSOR_FIELD_NUMBER: _ClassVar[int]
    CAPS_INCOMPLETE_FIELD_NUMBER: _ClassVar[int]
    STATED_DRIVER_FIELD_NUMBER: _ClassVar[int]
    caps: CudaDeviceCaps
    source: Source
    profile: str
    provenance: str
    state: DeviceState
    state_reason: str
    context_held: bool
    free_memory_bytes: int
    free_memory_unix_ms: int
    generation: int
    processor: str
    caps_incomplete: bool
    stated_driver: str
    def __init__(self, caps: _Optional[_Union[CudaDeviceCaps, _Mapping]] = ..., source: _Optional[_Union[Source, str]] = ..., profile: _Optional[str] = ..., provenance: _Optional[str] = ..., state: _Optional[_Union[DeviceState, str]] = ..., state_reason: _Optional[str] = ..., context_held: bool = ..., free_memory_bytes: _Optional[int] = ..., free_memory_unix_ms: _Optional[int] = ..., generation: _Optional[int] = ..., processor: _Optional[str] = ..., caps_incomplete: bool = ..., stated_driver: _Optional[str] = ...) -> None: ...
