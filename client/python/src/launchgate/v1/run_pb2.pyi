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
    CALL_KIND_CONTEXT: _ClassVar[CallKind]
    CALL_KIND_LINK: _ClassVar[CallKind]
    CALL_KIND_FAULT: _ClassVar[CallKind]
    CALL_KIND_MEMORY: _ClassVar[CallKind]

class Problem(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PROBLEM_UNSPECIFIED: _ClassVar[Problem]
    PROBLEM_NO_DRIVER: _ClassVar[Problem]
    PROBLEM_STUB_LIBRARY: _ClassVar[Problem]
    PROBLEM_RUNTIME_TOO_NEW: _ClassVar[Problem]
    PROBLEM_DRIVER_MISMATCH: _ClassVar[Problem]
    PROBLEM_COMPAT_NOT_SUPPORTED: _ClassVar[Problem]
    PROBLEM_HIDDEN_DEVICES: _ClassVar[Problem]
    PROBLEM_WRONG_DEVICES: _ClassVar[Problem]
    PROBLEM_NO_DEVICE: _ClassVar[Problem]
    PROBLEM_FORKED: _ClassVar[Problem]
    PROBLEM_COMPUTE_MODE: _ClassVar[Problem]
    PROBLEM_NO_MEMORY_FOR_CONTEXT: _ClassVar[Problem]
    PROBLEM_NO_JIT: _ClassVar[Problem]
    PROBLEM_LINK: _ClassVar[Problem]
    PROBLEM_KERNEL_FAULT: _ClassVar[Problem]
    PROBLEM_HARDWARE_FAULT: _ClassVar[Problem]
    PROBLEM_COMPILER: _ClassVar[Problem]
    PROBLEM_OTHER: _ClassVar[Problem]

class Visibility(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    VISIBILITY_UNSPECIFIED: _ClassVar[Visibility]
    VISIBILITY_FULL: _ClassVar[Visibility]
    VISIBILITY_NO_CUDA: _ClassVar[Visibility]
    VISIBILITY_PARTIAL: _ClassVar[Visibility]

class Ending(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ENDING_UNSPECIFIED: _ClassVar[Ending]
    ENDING_SUCCEEDED: _ClassVar[Ending]
    ENDING_EXPLAINED: _ClassVar[Ending]
    ENDING_UNEXPLAINED: _ClassVar[Ending]
    ENDING_STOPPED: _ClassVar[Ending]
CALL_KIND_UNSPECIFIED: CallKind
CALL_KIND_INIT: CallKind
CALL_KIND_LOAD: CallKind
CALL_KIND_ATTRIBUTE: CallKind
CALL_KIND_LAUNCH: CallKind
CALL_KIND_GRAPH_NODE: CallKind
CALL_KIND_GRAPH_INSTANTIATION: CallKind
CALL_KIND_CONTEXT: CallKind
CALL_KIND_LINK: CallKind
CALL_KIND_FAULT: CallKind
CALL_KIND_MEMORY: CallKind
PROBLEM_UNSPECIFIED: Problem
PROBLEM_NO_DRIVER: Problem
PROBLEM_STUB_LIBRARY: Problem
PROBLEM_RUNTIME_TOO_NEW: Problem
PROBLEM_DRIVER_MISMATCH: Problem
PROBLEM_COMPAT_NOT_SUPPORTED: Problem
PROBLEM_HIDDEN_DEVICES: Problem
PROBLEM_WRONG_DEVICES: Problem
PROBLEM_NO_DEVICE: Problem
PROBLEM_FORKED: Problem
PROBLEM_COMPUTE_MODE: Problem
PROBLEM_NO_MEMORY_FOR_CONTEXT: Problem
PROBLEM_NO_JIT: Problem
PROBLEM_LINK: Problem
PROBLEM_KERNEL_FAULT: Problem
PROBLEM_HARDWARE_FAULT: Problem
PROBLEM_COMPILER: Problem
PROBLEM_OTHER: Problem
VISIBILITY_UNSPECIFIED: Visibility
VISIBILITY_FULL: Visibility
VISIBILITY_NO_CUDA: Visibility
VISIBILITY_PARTIAL: Visibility
ENDING_UNSPECIFIED: Ending
ENDING_SUCCEEDED: Ending
ENDING_EXPLAINED: Ending
ENDING_UNEXPLAINED: Ending
ENDING_STOPPED: Ending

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

class DriverSetup(_message.Message):
    __slots__ = ("libcuda", "libcuda_version", "libcuda_cuda_version", "why_loaded", "kernel_driver_version", "runtime", "runtime_release")
    LIBCUDA_FIELD_NUMBER: _ClassVar[int]
    LIBCUDA_VERSION_FIELD_NUMBER: _ClassVar[int]
    LIBCUDA_CUDA_VERSION_FIELD_NUMBER: _ClassVar[int]
    WHY_LOADED_FIELD_NUMBER: _ClassVar[int]
    KERNEL_DRIVER_VERSION_FIELD_NUMBER: _ClassVar[int]
    RUNTIME_FIELD_NUMBER: _ClassVar[int]
    RUNTIME_RELEASE_FIELD_NUMBER: _ClassVar[int]
    libcuda: str
    libcuda_version: str
    libcuda_cuda_version: str
    why_loaded: str
    kernel_driver_version: str
    runtime: str
    runtime_release: int
    def __init__(self, libcuda: _Optional[str] = ..., libcuda_version: _Optional[str] = ..., libcuda_cuda_version: _Optional[str] = ..., why_loaded: _Optional[str] = ..., kernel_driver_version: _Optional[str] = ..., runtime: _Optional[str] = ..., runtime_release: _Optional[int] = ...) -> None: ...

class RecentLaunch(_message.Message):
    __slots__ = ("kernel_title", "source", "launch", "is_graph")
    KERNEL_TITLE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    LAUNCH_FIELD_NUMBER: _ClassVar[int]
    IS_GRAPH_FIELD_NUMBER: _ClassVar[int]
    kernel_title: str
    source: CodeSource
    launch: _launch_pb2.Launch
    is_graph: bool
    def __init__(self, kernel_title: _Optional[str] = ..., source: _Optional[_Union[CodeSource, _Mapping]] = ..., launch: _Optional[_Union[_launch_pb2.Launch, _Mapping]] = ..., is_graph: bool = ...) -> None: ...

class Diagnosis(_message.Message):
    __slots__ = ("problem", "message", "fix", "setup", "launched_before", "path")
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    FIX_FIELD_NUMBER: _ClassVar[int]
    SETUP_FIELD_NUMBER: _ClassVar[int]
    LAUNCHED_BEFORE_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    problem: Problem
    message: str
    fix: str
    setup: DriverSetup
    launched_before: _containers.RepeatedCompositeFieldContainer[RecentLaunch]
    path: str
    def __init__(self, problem: _Optional[_Union[Problem, str]] = ..., message: _Optional[str] = ..., fix: _Optional[str] = ..., setup: _Optional[_Union[DriverSetup, _Mapping]] = ..., launched_before: _Optional[_Iterable[_Union[RecentLaunch, _Mapping]]] = ..., path: _Optional[str] = ...) -> None: ...

class TracedCall(_message.Message):
    __slots__ = ("kind", "function", "driver_error", "kernel_title", "source", "launch", "verdict", "count", "pid", "evidence", "fatal", "tenant", "job", "diagnosis")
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
    DIAGNOSIS_FIELD_NUMBER: _ClassVar[int]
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
    diagnosis: Diagnosis
    def __init__(self, kind: _Optional[_Union[CallKind, str]] = ..., function: _Optional[str] = ..., driver_error: _Optional[str] = ..., kernel_title: _Optional[str] = ..., source: _Optional[_Union[CodeSource, _Mapping]] = ..., launch: _Optional[_Union[_launch_pb2.Launch, _Mapping]] = ..., verdict: _Optional[_Union[_verdict_pb2.Verdict, _Mapping]] = ..., count: _Optional[int] = ..., pid: _Optional[int] = ..., evidence: _Optional[_Union[Evidence, _Mapping]] = ..., fatal: bool = ..., tenant: _Optional[str] = ..., job: _Optional[str] = ..., diagnosis: _Optional[_Union[Diagnosis, _Mapping]] = ...) -> None: ...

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
    __slots__ = ("exit_status", "visibility", "gaps", "processes", "loads", "launches", "graph_nodes", "graph_launches", "kernels", "agreed", "disagreed", "unknown", "launches_not_compared", "failed_calls", "failures", "disagreements", "hazards", "near_limits", "jit", "inefficient", "static_runtimes", "ending", "signal", "possible_causes")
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
    ENDING_FIELD_NUMBER: _ClassVar[int]
    SIGNAL_FIELD_NUMBER: _ClassVar[int]
    POSSIBLE_CAUSES_FIELD_NUMBER: _ClassVar[int]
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
    ending: Ending
    signal: str
    possible_causes: _containers.RepeatedCompositeFieldContainer[Diagnosis]
    def __init__(self, exit_status: _Optional[int] = ..., visibility: _Optional[_Union[Visibility, str]] = ..., gaps: _Optional[_Iterable[str]] = ..., processes: _Optional[int] = ..., loads: _Optional[int] = ..., launches: _Optional[int] = ..., graph_nodes: _Optional[int] = ..., graph_launches: _Optional[int] = ..., kernels: _Optional[int] = ..., agreed: _Optional[int] = ..., disagreed: _Optional[int] = ..., unknown: _Optional[int] = ..., launches_not_compared: _Optional[int] = ..., failed_calls: _Optional[int] = ..., failures: _Optional[_Iterable[_Union[TracedCall, _Mapping]]] = ..., disagreements: _Optional[_Iterable[_Union[TracedCall, _Mapping]]] = ..., hazards: _Optional[_Iterable[_Union[TracedCall, _Mapping]]] = ..., near_limits: _Optional[_Iterable[_Union[NearLimit, _Mapping]]] = ..., jit: _Optional[_Iterable[_Union[JitWork, _Mapping]]] = ..., inefficient: _Optional[_Iterable[_Union[TracedCall, _Mapping]]] = ..., static_runtimes: _Optional[_Iterable[str]] = ..., ending: _Optional[_Union[Ending, str]] = ..., signal: _Optional[str] = ..., possible_causes: _Optional[_Iterable[_Union[Diagnosis, _Mapping]]] = ...) -> None: ...

class ReportCallsRequest(_message.Message):
    __slots__ = ("calls",)
    CALLS_FIELD_NUMBER: _ClassVar[int]
    calls: _containers.RepeatedCompositeFieldContainer[TracedCall]
    def __init__(self, calls: _Optional[_Iterable[_Union[TracedCall, _Mapping]]] = ...) -> None: ...

class ReportCallsResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
