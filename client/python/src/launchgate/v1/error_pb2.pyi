from google.protobuf import any_pb2 as _any_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Remedy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REMEDY_UNSPECIFIED: _ClassVar[Remedy]
    REMEDY_RETRY_LATER: _ClassVar[Remedy]
    REMEDY_SEND_BYTES: _ClassVar[Remedy]
    REMEDY_SPLIT_BATCH: _ClassVar[Remedy]

class Limit(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    LIMIT_UNSPECIFIED: _ClassVar[Limit]
    LIMIT_MODULE_BYTES: _ClassVar[Limit]
    LIMIT_IMAGE_BYTES: _ClassVar[Limit]
    LIMIT_NAME_BYTES: _ClassVar[Limit]
    LIMIT_BATCH_ITEMS: _ClassVar[Limit]
    LIMIT_RESPONSE_BYTES: _ClassVar[Limit]
    LIMIT_QUEUE_JOBS: _ClassVar[Limit]
    LIMIT_QUEUE_BYTES: _ClassVar[Limit]
    LIMIT_WAITING_REQUESTS: _ClassVar[Limit]
    LIMIT_WATCH_STREAMS: _ClassVar[Limit]
    LIMIT_WORKER_MEMORY_BYTES: _ClassVar[Limit]
    LIMIT_CALL_MEMORY_BYTES: _ClassVar[Limit]
    LIMIT_UPLOAD_TIMEOUT: _ClassVar[Limit]
REMEDY_UNSPECIFIED: Remedy
REMEDY_RETRY_LATER: Remedy
REMEDY_SEND_BYTES: Remedy
REMEDY_SPLIT_BATCH: Remedy
LIMIT_UNSPECIFIED: Limit
LIMIT_MODULE_BYTES: Limit
LIMIT_IMAGE_BYTES: Limit
LIMIT_NAME_BYTES: Limit
LIMIT_BATCH_ITEMS: Limit
LIMIT_RESPONSE_BYTES: Limit
LIMIT_QUEUE_JOBS: Limit
LIMIT_QUEUE_BYTES: Limit
LIMIT_WAITING_REQUESTS: Limit
LIMIT_WATCH_STREAMS: Limit
LIMIT_WORKER_MEMORY_BYTES: Limit
LIMIT_CALL_MEMORY_BYTES: Limit
LIMIT_UPLOAD_TIMEOUT: Limit

class ErrorDetails(_message.Message):
    __slots__ = ("remedy", "limit", "limit_value", "missing_digests", "more_digests_missing")
    REMEDY_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    LIMIT_VALUE_FIELD_NUMBER: _ClassVar[int]
    MISSING_DIGESTS_FIELD_NUMBER: _ClassVar[int]
    MORE_DIGESTS_MISSING_FIELD_NUMBER: _ClassVar[int]
    remedy: Remedy
    limit: Limit
    limit_value: int
    missing_digests: _containers.RepeatedScalarFieldContainer[str]
    more_digests_missing: bool
    def __init__(self, remedy: _Optional[_Union[Remedy, str]] = ..., limit: _Optional[_Union[Limit, str]] = ..., limit_value: _Optional[int] = ..., missing_digests: _Optional[_Iterable[str]] = ..., more_digests_missing: bool = ...) -> None: ...

class Error(_message.Message):
    __slots__ = ("code", "message", "details")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    details: _containers.RepeatedCompositeFieldContainer[_any_pb2.Any]
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ..., details: _Optional[_Iterable[_Union[_any_pb2.Any, _Mapping]]] = ...) -> None: ...
