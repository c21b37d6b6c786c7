from launchgate.v1 import launch_pb2 as _launch_pb2
from launchgate.v1 import verdict_pb2 as _verdict_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class OccupancyPoint(_message.Message):
    __slots__ = ("value", "blocks_per_sm", "fraction")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    BLOCKS_PER_SM_FIELD_NUMBER: _ClassVar[int]
    FRACTION_FIELD_NUMBER: _ClassVar[int]
    value: int
    blocks_per_sm: int
    fraction: float
    def __init__(self, value: _Optional[int] = ..., blocks_per_sm: _Optional[int] = ..., fraction: _Optional[float] = ...) -> None: ...

class SharedMemoryStep(_message.Message):
    __slots__ = ("blocks_per_sm", "max_dynamic_shared_bytes", "needs_opt_in")
    BLOCKS_PER_SM_FIELD_NUMBER: _ClassVar[int]
    MAX_DYNAMIC_SHARED_BYTES_FIELD_NUMBER: _ClassVar[int]
    NEEDS_OPT_IN_FIELD_NUMBER: _ClassVar[int]
    blocks_per_sm: int
    max_dynamic_shared_bytes: int
    needs_opt_in: bool
    def __init__(self, blocks_per_sm: _Optional[int] = ..., max_dynamic_shared_bytes: _Optional[int] = ..., needs_opt_in: bool = ...) -> None: ...

class Plan(_message.Message):
    __slots__ = ("launch", "verdict", "best_block_size", "min_grid_blocks", "shared_memory", "max_cooperative_grid_blocks", "max_portable_cluster_size", "max_cluster_size", "by_block_size", "by_registers", "by_shared_bytes", "tied_block_sizes", "common_block_size", "common_block_occupancy")
    LAUNCH_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    BEST_BLOCK_SIZE_FIELD_NUMBER: _ClassVar[int]
    MIN_GRID_BLOCKS_FIELD_NUMBER: _ClassVar[int]
    SHARED_MEMORY_FIELD_NUMBER: _ClassVar[int]
    MAX_COOPERATIVE_GRID_BLOCKS_FIELD_NUMBER: _ClassVar[int]
    MAX_PORTABLE_CLUSTER_SIZE_FIELD_NUMBER: _ClassVar[int]
    MAX_CLUSTER_SIZE_FIELD_NUMBER: _ClassVar[int]
    BY_BLOCK_SIZE_FIELD_NUMBER: _ClassVar[int]
    BY_REGISTERS_FIELD_NUMBER: _ClassVar[int]
    BY_SHARED_BYTES_FIELD_NUMBER: _ClassVar[int]
    TIED_BLOCK_SIZES_FIELD_NUMBER: _ClassVar[int]
    COMMON_BLOCK_SIZE_FIELD_NUMBER: _ClassVar[int]
    COMMON_BLOCK_OCCUPANCY_FIELD_NUMBER: _ClassVar[int]
    launch: _launch_pb2.Launch
    verdict: _verdict_pb2.Verdict
    best_block_size: int
    min_grid_blocks: int
    shared_memory: _containers.RepeatedCompositeFieldContainer[SharedMemoryStep]
    max_cooperative_grid_blocks: int
    max_portable_cluster_size: int
    max_cluster_size: int
    by_block_size: _containers.RepeatedCompositeFieldContainer[OccupancyPoint]
    by_registers: _containers.RepeatedCompositeFieldContainer[OccupancyPoint]
    by_shared_bytes: _containers.RepeatedCompositeFieldContainer[OccupancyPoint]
    tied_block_sizes: _containers.RepeatedScalarFieldContainer[int]
    common_block_size: int
    common_block_occupancy: float
    def __init__(self, launch: _Optional[_Union[_launch_pb2.Launch, _Mapping]] = ..., verdict: _Optional[_Union[_verdict_pb2.Verdict, _Mapping]] = ..., best_block_size: _Optional[int] = ..., min_grid_blocks: _Optional[int] = ..., shared_memory: _Optional[_Iterable[_Union[SharedMemoryStep, _Mapping]]] = ..., max_cooperative_grid_blocks: _Optional[int] = ..., max_portable_cluster_size: _Optional[int] = ..., max_cluster_size: _Optional[int] = ..., by_block_size: _Optional[_Iterable[_Union[OccupancyPoint, _Mapping]]] = ..., by_registers: _Optional[_Iterable[_Union[OccupancyPoint, _Mapping]]] = ..., by_shared_bytes: _Optional[_Iterable[_Union[OccupancyPoint, _Mapping]]] = ..., tied_block_sizes: _Optional[_Iterable[int]] = ..., common_block_size: _Optional[int] = ..., common_block_occupancy: _Optional[float] = ...) -> None: ...
