from launchgate.v1 import device_pb2 as _device_pb2
from launchgate.v1 import kernel_pb2 as _kernel_pb2
from launchgate.v1 import launch_pb2 as _launch_pb2
from launchgate.v1 import verdict_pb2 as _verdict_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CallKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CALL_KIND_UNSPECIFIED: _ClassVar[CallKind]
    CALL_KIND_INIT: _ClassVar[CallKind]
    CALL_KIND_LOAD: _ClassVar[CallKind]
    CALL_KIND_ATTRIBUTE: _ClassVar[CallKind]
    CALL_KIND_LAUNCH: _ClassVar[CallKind]
    CALL_KIND_GRAPH_NODE: _ClassVar[CallKind]
    CALL_KIND_GRAPH_INSTANTIATION: _ClassVar[CallKind]

class Visibility(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    VISIBILITY_UNSPECIFIED: _ClassVar[Visibility]
    VISIBILITY_FULL: _ClassVar[Visibility]
    VISIBILITY_NO_CUDA: _ClassVar[Visibility]
    VISIBILITY_PARTIAL: _ClassVar[Visibility]
CALL_KIND_UNSPECIFIED: CallKind
CALL_KIND_INIT: CallKind
CALL_KIND_LOAD: CallKind
CALL_KIND_ATTRIBUTE: CallKind
CALL_KIND_LAUNCH: CallKind
CALL_KIND_GRAPH_NODE: CallKind
CALL_KIND_GRAPH_INSTANTIATION: CallKind
VISIBILITY_UNSPECIFIED: Visibility
VISIBILITY_FULL: Visibility
VISIBILITY_NO_CUDA: Visibility
VISIBILITY_PARTIAL: Visibility

class CodeSource(_message.Message):
    __slots__ = ("path", "made_at_run_time", "is_module_file", "nvidia")
    PATH_FIELD_NUMBER: _ClassVar[int]
    MADE_AT_RUN_TIME_FIELD_NUMBER: _ClassVar[int]
    IS_MODULE_FILE_FIELD_NUMBER: _ClassVar[int]
    NVIDIA_FIELD_NUMBER: _ClassVar[int]
    path: str
    made_at_run_time: bool
    is_module_file: bool
    nvidia: bool
    def __init__(self, path: _Optional[str] = ..., made_at_run_time: bool = ..., is_module_file: bool = ..., nvidia: bool = ...) -> None: ...

class Evidence(_message.Message):
    __slots__ = ("launchgate_version", "device", "module", "kernel", "kernel_by_driver")
    LAUNCHGATE_VERSION_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    MODULE_FIELD_NUMBER: _ClassVar[int]
    KERNEL_FIELD_NUMBER: _ClassVar[int]
    KERNEL_BY_DRIVER_FIELD_NUMBER: _ClassVar[int]
    launchgate_version: str
    device: _device_pb2.CudaDeviceCaps
    module: _kernel_pb2.ModuleFacts
    kernel: _kernel_pb2.KernelFacts
    kernel_by_driver: _kernel_pb2.KernelFacts
    def __init__(self, launchgate_version: _Optional[str] = ..., device: _Optional[_Union[_device_pb2.CudaDeviceCaps, _Mapping]] = ..., module: _Optional[_Union[_kernel_pb2.ModuleFacts, _Mapping]] = ..., kernel: _Optional[_Union[_kernel_pb2.KernelFacts, _Mapping]] = ..., kernel_by_driver: _Optional[_Union[_kernel_pb2.KernelFacts, _Mapping]] = ...) -> None: ...

class TracedCall(_message.Message):
    __slots__ = ("kind", "function", "driver_error", "kernel_title", "source", "launch", "verdict", "count", "pid", "evidence", "fatal", "tenant", "job")
    KIND_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    DRIVER_ERROR_FIELD_NUMBER: _ClassVar[int]
    KERNEL_TITLE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    LAUNCH_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    PID_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    FATAL_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    kind: CallKind
    function: str
    driver_error: str
    kernel_title: str
    source: CodeSource
    launch: _launch_pb2.Launch
    verdict: _verdict_pb2.Verdict
    count: int
    pid: int
    evidence: Evidence
    fatal: bool
    tenant: str
    job: str
    def __init__(self, kind: _Optional[_Union[CallKind, str]] = ..., function: _Optional[str] = ..., driver_error: _Optional[str] = ..., kernel_title: _Optional[str] = ..., source: _Optional[_Union[CodeSource, _Mapping]] = ..., launch: _Optional[_Union[_launch_pb2.Launch, _Mapping]] = ..., verdict: _Optional[_Union[_verdict_pb2.Verdict, _Mapping]] = ..., count: _Optional[int] = ..., pid: _Optional[int] = ..., evidence: _Optional[_Union[Evidence, _Mapping]] = ..., fatal: bool = ..., tenant: _Optional[str] = ..., job: _Optional[str] = ...) -> None: ...

class NearLimit(_message.Message):
    __slots__ = ("call", "what", "value", "limit")
    CALL_FIELD_NUMBER: _ClassVar[int]
    WHAT_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    call: TracedCall
    what: str
    value: int
    limit: int
    def __init__(self, call: _Optional[_Union[TracedCall, _Mapping]] = ..., what: _Optional[str] = ..., value: _Optional[int] = ..., limit: _Optional[int] = ...) -> None: ...

class JitWork(_message.Message):
    __slots__ = ("source", "modules", "ptx_bytes", "seconds")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    MODULES_FIELD_NUMBER: _ClassVar[int]
    PTX_BYTES_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    source: CodeSource
    modules: int
    ptx_bytes: int
    seconds: float
    def __init__(self, source: _Optional[_Union[CodeSource, _Mapping]] = ..., modules: _Optional[int] = ..., ptx_bytes: _Optional[int] = ..., seconds: _Optional[float] = ...) -> None: ...

class RunReport(_message.Message):
    __slots__ = ("exit_status", "visibility", "gaps", "processes", "loads", "launches", "graph_nodes", "graph_launches", "kernels", "agreed", "disagreed", "unknown", "launches_not_compared", "failed_calls", "failures", "disagreements", "hazards", "near_limits", "jit", "inefficient", "static_runtimes")
    EXIT_STATUS_FIELD_NUMBER: _ClassVar[int]
    VISIBILITY_FIELD_NUMBER: _ClassVar[int]
    GAPS_FIELD_NUMBER: _ClassVar[int]
    PROCESSES_FIELD_NUMBER: _ClassVar[int]
    LOADS_FIELD_NUMBER: _ClassVar[int]
    LAUNCHES_FIELD_NUMBER: _ClassVar[int]
    GRAPH_NODES_FIELD_NUMBER: _ClassVar[int]
    GRAPH_LAUNCHES_FIELD_NUMBER: _ClassVar[int]
    KERNELS_FIELD_NUMBER: _ClassVar[int]
    AGREED_FIELD_NUMBER: _ClassVar[int]
    DISAGREED_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    LAUNCHES_NOT_COMPARED_FIELD_NUMBER: _ClassVar[int]
    FAILED_CALLS_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    DISAGREEMENTS_FIELD_NUMBER: _ClassVar[int]
    HAZARDS_FIELD_NUMBER: _ClassVar[int]
    NEAR_LIMITS_FIELD_NUMBER: _ClassVar[int]
    JIT_FIELD_NUMBER: _ClassVar[int]
    INEFFICIENT_FIELD_NUMBER: _ClassVar[int]
    STATIC_RUNTIMES_FIELD_NUMBER: _ClassVar[int]
    exit_status: int
    visibility: Visibility
    gaps: _containers.RepeatedScalarFieldContainer[str]
    processes: int
    loads: int
    launches: int
    graph_nodes: int
    graph_launches: int
    kernels: int
    agreed: int
    disagreed: int
    unknown: int
    launches_not_compared: int
    failed_calls: int
    failures: _containers.RepeatedCompositeFieldContainer[TracedCall]
    disagreements: _containers.RepeatedCompositeFieldContainer[TracedCall]
    hazards: _containers.RepeatedCompositeFieldContainer[TracedCall]
    near_limits: _containers.RepeatedCompositeFieldContainer[NearLimit]
    jit: _containers.RepeatedCompositeFieldContainer[JitWork]
    inefficient: _containers.RepeatedCompositeFieldContainer[TracedCall]
    static_runtimes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, exit_status: _Optional[int] = ..., visibility: _Optional[_Union[Visibility, str]] = ..., gaps: _Optional[_Iterable[str]] = ..., processes: _Optional[int] = ..., loads: _Optional[int] = ..., launches: _Optional[int] = ..., graph_nodes: _Optional[int] = ..., graph_launches: _Optional[int] = ..., kernels: _Optional[int] = ..., agreed: _Optional[int] = ..., disagreed: _Optional[int] = ..., unknown: _Optional[int] = ..., launches_not_compared: _Optional[int] = ..., failed_calls: _Optional[int] = ..., failures: _Optional[_Iterable[_Union[TracedCall, _Mapping]]] = ..., disagreements: _Optional[_Iterable[_Union[TracedCall, _Mapping]]] = ..., hazards: _Optional[_Iterable[_Union[TracedCall, _Mapping]]] = ..., near_limits: _Optional[_Iterable[_Union[NearLimit, _Mapping]]] = ..., jit: _Optional[_Iterable[_Union[JitWork, _Mapping]]] = ..., inefficient: _Optional[_Iterable[_Union[TracedCall, _Mapping]]] = ..., static_runtimes: _Optional[_Iterable[str]] = ...) -> None: ...

class ReportCallsRequest(_message.Message):
    __slots__ = ("calls",)
    CALLS_FIELD_NUMBER: _ClassVar[int]
    calls: _containers.RepeatedCompositeFieldContainer[TracedCall]
    def __init__(self, calls: _Optional[_Iterable[_Union[TracedCall, _Mapping]]] = ...) -> None: ...

class ReportCallsResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
