from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ContainerRuntime(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CONTAINER_RUNTIME_UNSPECIFIED: _ClassVar[ContainerRuntime]
    CONTAINER_RUNTIME_LEGACY: _ClassVar[ContainerRuntime]
    CONTAINER_RUNTIME_CDI: _ClassVar[ContainerRuntime]
    CONTAINER_RUNTIME_GKE: _ClassVar[ContainerRuntime]
    CONTAINER_RUNTIME_ENROOT: _ClassVar[ContainerRuntime]
    CONTAINER_RUNTIME_APPTAINER: _ClassVar[ContainerRuntime]

class ContainerFormat(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CONTAINER_FORMAT_UNSPECIFIED: _ClassVar[ContainerFormat]
    CONTAINER_FORMAT_OCI: _ClassVar[ContainerFormat]
    CONTAINER_FORMAT_APPTAINER: _ClassVar[ContainerFormat]
    CONTAINER_FORMAT_SQUASHFS: _ClassVar[ContainerFormat]
    CONTAINER_FORMAT_FOLDER: _ClassVar[ContainerFormat]
CONTAINER_RUNTIME_UNSPECIFIED: ContainerRuntime
CONTAINER_RUNTIME_LEGACY: ContainerRuntime
CONTAINER_RUNTIME_CDI: ContainerRuntime
CONTAINER_RUNTIME_GKE: ContainerRuntime
CONTAINER_RUNTIME_ENROOT: ContainerRuntime
CONTAINER_RUNTIME_APPTAINER: ContainerRuntime
CONTAINER_FORMAT_UNSPECIFIED: ContainerFormat
CONTAINER_FORMAT_OCI: ContainerFormat
CONTAINER_FORMAT_APPTAINER: ContainerFormat
CONTAINER_FORMAT_SQUASHFS: ContainerFormat
CONTAINER_FORMAT_FOLDER: ContainerFormat

class Libcuda(_message.Message):
    __slots__ = ("path", "version", "cuda_version", "branches", "brands", "folders", "listed_by", "toolkit_folder")
    PATH_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CUDA_VERSION_FIELD_NUMBER: _ClassVar[int]
    BRANCHES_FIELD_NUMBER: _ClassVar[int]
    BRANDS_FIELD_NUMBER: _ClassVar[int]
    FOLDERS_FIELD_NUMBER: _ClassVar[int]
    LISTED_BY_FIELD_NUMBER: _ClassVar[int]
    TOOLKIT_FOLDER_FIELD_NUMBER: _ClassVar[int]
    path: str
    version: str
    cuda_version: str
    branches: _containers.RepeatedScalarFieldContainer[int]
    brands: _containers.RepeatedScalarFieldContainer[int]
    folders: _containers.RepeatedScalarFieldContainer[str]
    listed_by: str
    toolkit_folder: str
    def __init__(self, path: _Optional[str] = ..., version: _Optional[str] = ..., cuda_version: _Optional[str] = ..., branches: _Optional[_Iterable[int]] = ..., brands: _Optional[_Iterable[int]] = ..., folders: _Optional[_Iterable[str]] = ..., listed_by: _Optional[str] = ..., toolkit_folder: _Optional[str] = ...) -> None: ...

class ContainerImage(_message.Message):
    __slots__ = ("path", "format", "processor", "digest", "index_digest", "environment", "libcudas", "unknown_reason")
    PATH_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    PROCESSOR_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    INDEX_DIGEST_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    LIBCUDAS_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_REASON_FIELD_NUMBER: _ClassVar[int]
    path: str
    format: ContainerFormat
    processor: str
    digest: str
    index_digest: str
    environment: _containers.RepeatedScalarFieldContainer[str]
    libcudas: _containers.RepeatedCompositeFieldContainer[Libcuda]
    unknown_reason: str
    def __init__(self, path: _Optional[str] = ..., format: _Optional[_Union[ContainerFormat, str]] = ..., processor: _Optional[str] = ..., digest: _Optional[str] = ..., index_digest: _Optional[str] = ..., environment: _Optional[_Iterable[str]] = ..., libcudas: _Optional[_Iterable[_Union[Libcuda, _Mapping]]] = ..., unknown_reason: _Optional[str] = ...) -> None: ...
