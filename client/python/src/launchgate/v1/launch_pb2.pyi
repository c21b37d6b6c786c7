from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Contract(_message.Message):
    __slots__ = ("exact_block", "max_block", "rank", "exact_dynamic_shared_bytes", "min_dynamic_shared_bytes", "max_dynamic_shared_bytes", "dynamic_shared_alignment", "cluster", "cooperative", "coordinates_fit_32_bits", "min_occupancy", "max_spill_bytes", "max_registers", "max_local_bytes")
    EXACT_BLOCK_FIELD_NUMBER: _ClassVar[int]
    MAX_BLOCK_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    EXACT_DYNAMIC_SHARED_BYTES_FIELD_NUMBER: _ClassVar[int]
    MIN_DYNAMIC_SHARED_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_DYNAMIC_SHARED_BYTES_FIELD_NUMBER: _ClassVar[int]
    DYNAMIC_SHARED_ALIGNMENT_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    COOPERATIVE_FIELD_NUMBER: _ClassVar[int]
    COORDINATES_FIT_32_BITS_FIELD_NUMBER: _ClassVar[int]
    MIN_OCCUPANCY_FIELD_NUMBER: _ClassVar[int]
    MAX_SPILL_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_REGISTERS_FIELD_NUMBER: _ClassVar[int]
    MAX_LOCAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    exact_block: _containers.RepeatedScalarFieldContainer[int]
    max_block: _containers.RepeatedScalarFieldContainer[int]
    rank: int
    exact_dynamic_shared_bytes: int
    min_dynamic_shared_bytes: int
    max_dynamic_shared_bytes: int
    dynamic_shared_alignment: int
    cluster: _containers.RepeatedScalarFieldContainer[int]
    cooperative: bool
    coordinates_fit_32_bits: bool
    min_occupancy: float
    max_spill_bytes: int
    max_registers: int
    max_local_bytes: int
    def __init__(self, exact_block: _Optional[_Iterable[int]] = ..., max_block: _Optional[_Iterable[int]] = ..., rank: _Optional[int] = ..., exact_dynamic_shared_bytes: _Optional[int] = ..., min_dynamic_shared_bytes: _Optional[int] = ..., max_dynamic_shared_bytes: _Optional[int] = ..., dynamic_shared_alignment: _Optional[int] = ..., cluster: _Optional[_Iterable[int]] = ..., cooperative: bool = ..., coordinates_fit_32_bits: bool = ..., min_occupancy: _Optional[float] = ..., max_spill_bytes: _Optional[int] = ..., max_registers: _Optional[int] = ..., max_local_bytes: _Optional[int] = ...) -> None: ...

class Launch(_message.Message):
    __slots__ = ("kernel", "grid", "block", "cluster", "dynamic_shared_bytes", "shared_opt_in", "shared_carveout_percent", "non_portable_cluster", "cooperative", "min_compute_capability", "requires_tensor_cores", "sm_count", "memory_budget_bytes", "driver_cuda_version", "tensor_memory_columns", "confirm", "contract", "shared_limit_bytes", "known_spill_bytes")
    KERNEL_FIELD_NUMBER: _ClassVar[int]
    GRID_FIELD_NUMBER: _ClassVar[int]
    BLOCK_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    DYNAMIC_SHARED_BYTES_FIELD_NUMBER: _ClassVar[int]
    SHARED_OPT_IN_FIELD_NUMBER: _ClassVar[int]
    SHARED_CARVEOUT_PERCENT_FIELD_NUMBER: _ClassVar[int]
    NON_PORTABLE_CLUSTER_FIELD_NUMBER: _ClassVar[int]
    COOPERATIVE_FIELD_NUMBER: _ClassVar[int]
    MIN_COMPUTE_CAPABILITY_FIELD_NUMBER: _ClassVar[int]
    REQUIRES_TENSOR_CORES_FIELD_NUMBER: _ClassVar[int]
    SM_COUNT_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BUDGET_BYTES_FIELD_NUMBER: _ClassVar[int]
    DRIVER_CUDA_VERSION_FIELD_NUMBER: _ClassVar[int]
    TENSOR_MEMORY_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    CONFIRM_FIELD_NUMBER: _ClassVar[int]
    CONTRACT_FIELD_NUMBER: _ClassVar[int]
    SHARED_LIMIT_BYTES_FIELD_NUMBER: _ClassVar[int]
    KNOWN_SPILL_BYTES_FIELD_NUMBER: _ClassVar[int]
    kernel: str
    grid: _containers.RepeatedScalarFieldContainer[int]
    block: _containers.RepeatedScalarFieldContainer[int]
    cluster: _containers.RepeatedScalarFieldContainer[int]
    dynamic_shared_bytes: int
    shared_opt_in: bool
    shared_carveout_percent: int
    non_portable_cluster: bool
    cooperative: bool
    min_compute_capability: str
    requires_tensor_cores: bool
    sm_count: int
    memory_budget_bytes: int
    driver_cuda_version: str
    tensor_memory_columns: int
    confirm: bool
    contract: Contract
    shared_limit_bytes: int
    known_spill_bytes: int
    def __init__(self, kernel: _Optional[str] = ..., grid: _Optional[_Iterable[int]] = ..., block: _Optional[_Iterable[int]] = ..., cluster: _Optional[_Iterable[int]] = ..., dynamic_shared_bytes: _Optional[int] = ..., shared_opt_in: bool = ..., shared_carveout_percent: _Optional[int] = ..., non_portable_cluster: bool = ..., cooperative: bool = ..., min_compute_capability: _Optional[str] = ..., requires_tensor_cores: bool = ..., sm_count: _Optional[int] = ..., memory_budget_bytes: _Optional[int] = ..., driver_cuda_version: _Optional[str] = ..., tensor_memory_columns: _Optional[int] = ..., confirm: bool = ..., contract: _Optional[_Union[Contract, _Mapping]] = ..., shared_limit_bytes: _Optional[int] = ..., known_spill_bytes: _Optional[int] = ...) -> None: ...
