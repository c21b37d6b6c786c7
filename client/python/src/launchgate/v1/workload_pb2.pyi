from launchgate.v1 import container_pb2 as _container_pb2
from launchgate.v1 import kernel_pb2 as _kernel_pb2
from launchgate.v1 import launch_pb2 as _launch_pb2
from launchgate.v1 import requests_pb2 as _requests_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PartKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PART_KIND_UNSPECIFIED: _ClassVar[PartKind]
    PART_KIND_MODULE: _ClassVar[PartKind]
    PART_KIND_TRITON_KERNEL: _ClassVar[PartKind]
    PART_KIND_BINARY: _ClassVar[PartKind]

class PackageManager(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PACKAGE_MANAGER_UNSPECIFIED: _ClassVar[PackageManager]
    PACKAGE_MANAGER_PIP: _ClassVar[PackageManager]
    PACKAGE_MANAGER_CONDA: _ClassVar[PackageManager]
    PACKAGE_MANAGER_DPKG: _ClassVar[PackageManager]
PART_KIND_UNSPECIFIED: PartKind
PART_KIND_MODULE: PartKind
PART_KIND_TRITON_KERNEL: PartKind
PART_KIND_BINARY: PartKind
PACKAGE_MANAGER_UNSPECIFIED: PackageManager
PACKAGE_MANAGER_PIP: PackageManager
PACKAGE_MANAGER_CONDA: PackageManager
PACKAGE_MANAGER_DPKG: PackageManager

class ImageFacts(_message.Message):
    __slots__ = ("format", "target", "bytes", "module", "kernel_names", "kernel_figures", "kernels_not_read", "compiled", "compiled_for", "unknown_reason")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    BYTES_FIELD_NUMBER: _ClassVar[int]
    MODULE_FIELD_NUMBER: _ClassVar[int]
    KERNEL_NAMES_FIELD_NUMBER: _ClassVar[int]
    KERNEL_FIGURES_FIELD_NUMBER: _ClassVar[int]
    KERNELS_NOT_READ_FIELD_NUMBER: _ClassVar[int]
    COMPILED_FIELD_NUMBER: _ClassVar[int]
    COMPILED_FOR_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_REASON_FIELD_NUMBER: _ClassVar[int]
    format: _kernel_pb2.ModuleFormat
    target: str
    bytes: int
    module: _kernel_pb2.ModuleFacts
    kernel_names: _containers.RepeatedScalarFieldContainer[int]
    kernel_figures: _containers.RepeatedScalarFieldContainer[int]
    kernels_not_read: bool
    compiled: _containers.RepeatedCompositeFieldContainer[ImageFacts]
    compiled_for: int
    unknown_reason: str
    def __init__(self, format: _Optional[_Union[_kernel_pb2.ModuleFormat, str]] = ..., target: _Optional[str] = ..., bytes: _Optional[int] = ..., module: _Optional[_Union[_kernel_pb2.ModuleFacts, _Mapping]] = ..., kernel_names: _Optional[_Iterable[int]] = ..., kernel_figures: _Optional[_Iterable[int]] = ..., kernels_not_read: bool = ..., compiled: _Optional[_Iterable[_Union[ImageFacts, _Mapping]]] = ..., compiled_for: _Optional[int] = ..., unknown_reason: _Optional[str] = ...) -> None: ...

class RecordedLaunch(_message.Message):
    __slots__ = ("launch", "driver_error", "fatal")
    LAUNCH_FIELD_NUMBER: _ClassVar[int]
    DRIVER_ERROR_FIELD_NUMBER: _ClassVar[int]
    FATAL_FIELD_NUMBER: _ClassVar[int]
    launch: _launch_pb2.Launch
    driver_error: str
    fatal: bool
    def __init__(self, launch: _Optional[_Union[_launch_pb2.Launch, _Mapping]] = ..., driver_error: _Optional[str] = ..., fatal: bool = ...) -> None: ...

class RecordedKernel(_message.Message):
    __slots__ = ("name", "launches")
    NAME_FIELD_NUMBER: _ClassVar[int]
    LAUNCHES_FIELD_NUMBER: _ClassVar[int]
    name: str
    launches: _containers.RepeatedCompositeFieldContainer[RecordedLaunch]
    def __init__(self, name: _Optional[str] = ..., launches: _Optional[_Iterable[_Union[RecordedLaunch, _Mapping]]] = ...) -> None: ...

class FatbinFacts(_message.Message):
    __slots__ = ("images", "recorded_kernels", "bare")
    IMAGES_FIELD_NUMBER: _ClassVar[int]
    RECORDED_KERNELS_FIELD_NUMBER: _ClassVar[int]
    BARE_FIELD_NUMBER: _ClassVar[int]
    images: _containers.RepeatedCompositeFieldContainer[ImageFacts]
    recorded_kernels: _containers.RepeatedCompositeFieldContainer[RecordedKernel]
    bare: bool
    def __init__(self, images: _Optional[_Iterable[_Union[ImageFacts, _Mapping]]] = ..., recorded_kernels: _Optional[_Iterable[_Union[RecordedKernel, _Mapping]]] = ..., bare: bool = ...) -> None: ...

class Recording(_message.Message):
    __slots__ = ("compute_capability", "sm_count", "made_at_run_time")
    COMPUTE_CAPABILITY_FIELD_NUMBER: _ClassVar[int]
    SM_COUNT_FIELD_NUMBER: _ClassVar[int]
    MADE_AT_RUN_TIME_FIELD_NUMBER: _ClassVar[int]
    compute_capability: int
    sm_count: int
    made_at_run_time: bool
    def __init__(self, compute_capability: _Optional[int] = ..., sm_count: _Optional[int] = ..., made_at_run_time: bool = ...) -> None: ...

class Package(_message.Message):
    __slots__ = ("name", "version", "build", "manager")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    BUILD_FIELD_NUMBER: _ClassVar[int]
    MANAGER_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: str
    build: str
    manager: PackageManager
    def __init__(self, name: _Optional[str] = ..., version: _Optional[str] = ..., build: _Optional[str] = ..., manager: _Optional[_Union[PackageManager, str]] = ...) -> None: ...

class Part(_message.Message):
    __slots__ = ("path", "kind", "digest", "fatbins", "soname", "processor", "cuda_runtime", "linked", "error", "recording", "package", "driver_calls", "compiler_version", "links_compiler", "container_image")
    PATH_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    FATBINS_FIELD_NUMBER: _ClassVar[int]
    SONAME_FIELD_NUMBER: _ClassVar[int]
    PROCESSOR_FIELD_NUMBER: _ClassVar[int]
    CUDA_RUNTIME_FIELD_NUMBER: _ClassVar[int]
    LINKED_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    RECORDING_FIELD_NUMBER: _ClassVar[int]
    PACKAGE_FIELD_NUMBER: _ClassVar[int]
    DRIVER_CALLS_FIELD_NUMBER: _ClassVar[int]
    COMPILER_VERSION_FIELD_NUMBER: _ClassVar[int]
    LINKS_COMPILER_FIELD_NUMBER: _ClassVar[int]
    CONTAINER_IMAGE_FIELD_NUMBER: _ClassVar[int]
    path: str
    kind: PartKind
    digest: str
    fatbins: _containers.RepeatedCompositeFieldContainer[FatbinFacts]
    soname: str
    processor: str
    cuda_runtime: int
    linked: bool
    error: str
    recording: Recording
    package: Package
    driver_calls: _containers.RepeatedScalarFieldContainer[str]
    compiler_version: str
    links_compiler: bool
    container_image: int
    def __init__(self, path: _Optional[str] = ..., kind: _Optional[_Union[PartKind, str]] = ..., digest: _Optional[str] = ..., fatbins: _Optional[_Iterable[_Union[FatbinFacts, _Mapping]]] = ..., soname: _Optional[str] = ..., processor: _Optional[str] = ..., cuda_runtime: _Optional[int] = ..., linked: bool = ..., error: _Optional[str] = ..., recording: _Optional[_Union[Recording, _Mapping]] = ..., package: _Optional[_Union[Package, _Mapping]] = ..., driver_calls: _Optional[_Iterable[str]] = ..., compiler_version: _Optional[str] = ..., links_compiler: bool = ..., container_image: _Optional[int] = ...) -> None: ...

class Workload(_message.Message):
    __slots__ = ("parts", "launches", "open_launch", "notes", "kernel_names", "kernel_figures", "compat_driver", "container_images")
    PARTS_FIELD_NUMBER: _ClassVar[int]
    LAUNCHES_FIELD_NUMBER: _ClassVar[int]
    OPEN_LAUNCH_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    KERNEL_NAMES_FIELD_NUMBER: _ClassVar[int]
    KERNEL_FIGURES_FIELD_NUMBER: _ClassVar[int]
    COMPAT_DRIVER_FIELD_NUMBER: _ClassVar[int]
    CONTAINER_IMAGES_FIELD_NUMBER: _ClassVar[int]
    parts: _containers.RepeatedCompositeFieldContainer[Part]
    launches: _containers.RepeatedCompositeFieldContainer[_requests_pb2.BatchItem]
    open_launch: _launch_pb2.Launch
    notes: _containers.RepeatedScalarFieldContainer[str]
    kernel_names: _containers.RepeatedScalarFieldContainer[str]
    kernel_figures: _containers.RepeatedCompositeFieldContainer[_kernel_pb2.KernelFacts]
    compat_driver: str
    container_images: _containers.RepeatedCompositeFieldContainer[_container_pb2.ContainerImage]
    def __init__(self, parts: _Optional[_Iterable[_Union[Part, _Mapping]]] = ..., launches: _Optional[_Iterable[_Union[_requests_pb2.BatchItem, _Mapping]]] = ..., open_launch: _Optional[_Union[_launch_pb2.Launch, _Mapping]] = ..., notes: _Optional[_Iterable[str]] = ..., kernel_names: _Optional[_Iterable[str]] = ..., kernel_figures: _Optional[_Iterable[_Union[_kernel_pb2.KernelFacts, _Mapping]]] = ..., compat_driver: _Optional[str] = ..., container_images: _Optional[_Iterable[_Union[_container_pb2.ContainerImage, _Mapping]]] = ...) -> None: ...

class SavedWorkload(_message.Message):
    __slots__ = ("launchgate_workload_version", "workload")
    LAUNCHGATE_WORKLOAD_VERSION_FIELD_NUMBER: _ClassVar[int]
    WORKLOAD_FIELD_NUMBER: _ClassVar[int]
    launchgate_workload_version: int
    workload: Workload
    def __init__(self, launchgate_workload_version: _Optional[int] = ..., workload: _Optional[_Union[Workload, _Mapping]] = ...) -> None: ...
