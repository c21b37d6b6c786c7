from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Stub(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STUB_UNSPECIFIED: _ClassVar[Stub]
    STUB_RETURNS: _ClassVar[Stub]
    STUB_PRINTS: _ClassVar[Stub]
    STUB_ASSERTS: _ClassVar[Stub]
    STUB_TRAPS: _ClassVar[Stub]

class ModuleFormat(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MODULE_FORMAT_UNSPECIFIED: _ClassVar[ModuleFormat]
    MODULE_FORMAT_PTX: _ClassVar[ModuleFormat]
    MODULE_FORMAT_CUBIN: _ClassVar[ModuleFormat]
    MODULE_FORMAT_FATBIN: _ClassVar[ModuleFormat]
    MODULE_FORMAT_LTO: _ClassVar[ModuleFormat]

class LoadFault(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    LOAD_FAULT_UNSPECIFIED: _ClassVar[LoadFault]
    LOAD_FAULT_NOT_A_MODULE: _ClassVar[LoadFault]
    LOAD_FAULT_COMPILE: _ClassVar[LoadFault]
    LOAD_FAULT_PTX_VERSION: _ClassVar[LoadFault]
    LOAD_FAULT_NO_IMAGE: _ClassVar[LoadFault]
    LOAD_FAULT_DAMAGED: _ClassVar[LoadFault]
STUB_UNSPECIFIED: Stub
STUB_RETURNS: Stub
STUB_PRINTS: Stub
STUB_ASSERTS: Stub
STUB_TRAPS: Stub
MODULE_FORMAT_UNSPECIFIED: ModuleFormat
MODULE_FORMAT_PTX: ModuleFormat
MODULE_FORMAT_CUBIN: ModuleFormat
MODULE_FORMAT_FATBIN: ModuleFormat
MODULE_FORMAT_LTO: ModuleFormat
LOAD_FAULT_UNSPECIFIED: LoadFault
LOAD_FAULT_NOT_A_MODULE: LoadFault
LOAD_FAULT_COMPILE: LoadFault
LOAD_FAULT_PTX_VERSION: LoadFault
LOAD_FAULT_NO_IMAGE: LoadFault
LOAD_FAULT_DAMAGED: LoadFault

class KernelFacts(_message.Message):
    __slots__ = ("name", "demangled_name", "registers_per_thread", "static_shared_bytes", "local_bytes_per_thread", "barriers", "spill_bytes", "launch_bound_threads", "required_block", "required_cluster", "explicit_cluster", "max_cluster_rank", "blocks_are_clusters", "uses_tensor_memory", "driver_max_threads", "unresolved_symbol", "unbounded_stack", "stub", "syncs_grid", "targets")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DEMANGLED_NAME_FIELD_NUMBER: _ClassVar[int]
    REGISTERS_PER_THREAD_FIELD_NUMBER: _ClassVar[int]
    STATIC_SHARED_BYTES_FIELD_NUMBER: _ClassVar[int]
    LOCAL_BYTES_PER_THREAD_FIELD_NUMBER: _ClassVar[int]
    BARRIERS_FIELD_NUMBER: _ClassVar[int]
    SPILL_BYTES_FIELD_NUMBER: _ClassVar[int]
    LAUNCH_BOUND_THREADS_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_BLOCK_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_CLUSTER_FIELD_NUMBER: _ClassVar[int]
    EXPLICIT_CLUSTER_FIELD_NUMBER: _ClassVar[int]
    MAX_CLUSTER_RANK_FIELD_NUMBER: _ClassVar[int]
    BLOCKS_ARE_CLUSTERS_FIELD_NUMBER: _ClassVar[int]
    USES_TENSOR_MEMORY_FIELD_NUMBER: _ClassVar[int]
    DRIVER_MAX_THREADS_FIELD_NUMBER: _ClassVar[int]
    UNRESOLVED_SYMBOL_FIELD_NUMBER: _ClassVar[int]
    UNBOUNDED_STACK_FIELD_NUMBER: _ClassVar[int]
    STUB_FIELD_NUMBER: _ClassVar[int]
    SYNCS_GRID_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    name: str
    demangled_name: str
    registers_per_thread: int
    static_shared_bytes: int
    local_bytes_per_thread: int
    barriers: int
    spill_bytes: int
    launch_bound_threads: int
    required_block: _containers.RepeatedScalarFieldContainer[int]
    required_cluster: _containers.RepeatedScalarFieldContainer[int]
    explicit_cluster: bool
    max_cluster_rank: int
    blocks_are_clusters: bool
    uses_tensor_memory: bool
    driver_max_threads: int
    unresolved_symbol: str
    unbounded_stack: bool
    stub: Stub
    syncs_grid: bool
    targets: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., demangled_name: _Optional[str] = ..., registers_per_thread: _Optional[int] = ..., static_shared_bytes: _Optional[int] = ..., local_bytes_per_thread: _Optional[int] = ..., barriers: _Optional[int] = ..., spill_bytes: _Optional[int] = ..., launch_bound_threads: _Optional[int] = ..., required_block: _Optional[_Iterable[int]] = ..., required_cluster: _Optional[_Iterable[int]] = ..., explicit_cluster: bool = ..., max_cluster_rank: _Optional[int] = ..., blocks_are_clusters: bool = ..., uses_tensor_memory: bool = ..., driver_max_threads: _Optional[int] = ..., unresolved_symbol: _Optional[str] = ..., unbounded_stack: bool = ..., stub: _Optional[_Union[Stub, str]] = ..., syncs_grid: bool = ..., targets: _Optional[_Iterable[str]] = ...) -> None: ...

class Image(_message.Message):
    __slots__ = ("format", "target", "chosen", "excluded_because")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    CHOSEN_FIELD_NUMBER: _ClassVar[int]
    EXCLUDED_BECAUSE_FIELD_NUMBER: _ClassVar[int]
    format: ModuleFormat
    target: str
    chosen: bool
    excluded_because: str
    def __init__(self, format: _Optional[_Union[ModuleFormat, str]] = ..., target: _Optional[str] = ..., chosen: bool = ..., excluded_because: _Optional[str] = ...) -> None: ...

class LoadFailure(_message.Message):
    __slots__ = ("fault", "message", "fix", "line", "on_any_gpu")
    FAULT_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    FIX_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    ON_ANY_GPU_FIELD_NUMBER: _ClassVar[int]
    fault: LoadFault
    message: str
    fix: str
    line: int
    on_any_gpu: bool
    def __init__(self, fault: _Optional[_Union[LoadFault, str]] = ..., message: _Optional[str] = ..., fix: _Optional[str] = ..., line: _Optional[int] = ..., on_any_gpu: bool = ...) -> None: ...

class ModuleFacts(_message.Message):
    __slots__ = ("digest", "format", "images", "failure", "kernels", "global_bytes", "ptx_version", "toolkit_version", "compiler", "compiler_version", "uses_device_heap", "driver_disagreements", "relocatable", "too_new_for_driver", "zstd_compressed", "kernels_in_other_images", "stand_in_target")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    IMAGES_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    KERNELS_FIELD_NUMBER: _ClassVar[int]
    GLOBAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    PTX_VERSION_FIELD_NUMBER: _ClassVar[int]
    TOOLKIT_VERSION_FIELD_NUMBER: _ClassVar[int]
    COMPILER_FIELD_NUMBER: _ClassVar[int]
    COMPILER_VERSION_FIELD_NUMBER: _ClassVar[int]
    USES_DEVICE_HEAP_FIELD_NUMBER: _ClassVar[int]
    DRIVER_DISAGREEMENTS_FIELD_NUMBER: _ClassVar[int]
    RELOCATABLE_FIELD_NUMBER: _ClassVar[int]
    TOO_NEW_FOR_DRIVER_FIELD_NUMBER: _ClassVar[int]
    ZSTD_COMPRESSED_FIELD_NUMBER: _ClassVar[int]
    KERNELS_IN_OTHER_IMAGES_FIELD_NUMBER: _ClassVar[int]
    STAND_IN_TARGET_FIELD_NUMBER: _ClassVar[int]
    digest: str
    format: ModuleFormat
    images: _containers.RepeatedCompositeFieldContainer[Image]
    failure: LoadFailure
    kernels: _containers.RepeatedCompositeFieldContainer[KernelFacts]
    global_bytes: int
    ptx_version: str
    toolkit_version: str
    compiler: str
    compiler_version: str
    uses_device_heap: bool
    driver_disagreements: int
    relocatable: bool
    too_new_for_driver: bool
    zstd_compressed: bool
    kernels_in_other_images: _containers.RepeatedCompositeFieldContainer[KernelFacts]
    stand_in_target: str
    def __init__(self, digest: _Optional[str] = ..., format: _Optional[_Union[ModuleFormat, str]] = ..., images: _Optional[_Iterable[_Union[Image, _Mapping]]] = ..., failure: _Optional[_Union[LoadFailure, _Mapping]] = ..., kernels: _Optional[_Iterable[_Union[KernelFacts, _Mapping]]] = ..., global_bytes: _Optional[int] = ..., ptx_version: _Optional[str] = ..., toolkit_version: _Optional[str] = ..., compiler: _Optional[str] = ..., compiler_version: _Optional[str] = ..., uses_device_heap: bool = ..., driver_disagreements: _Optional[int] = ..., relocatable: bool = ..., too_new_for_driver: bool = ..., zstd_compressed: bool = ..., kernels_in_other_images: _Optional[_Iterable[_Union[KernelFacts, _Mapping]]] = ..., stand_in_target: _Optional[str] = ...) -> None: ...
