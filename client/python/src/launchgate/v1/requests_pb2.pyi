from launchgate.v1 import device_pb2 as _device_pb2
from launchgate.v1 import error_pb2 as _error_pb2
from launchgate.v1 import kernel_pb2 as _kernel_pb2
from launchgate.v1 import launch_pb2 as _launch_pb2
from launchgate.v1 import plan_pb2 as _plan_pb2
from launchgate.v1 import verdict_pb2 as _verdict_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Module(_message.Message):
    __slots__ = ("data", "digest")
    DATA_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    digest: str
    def __init__(self, data: _Optional[bytes] = ..., digest: _Optional[str] = ...) -> None: ...

class PingRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class PingResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListDevicesRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListDevicesResponse(_message.Message):
    __slots__ = ("format_version", "devices", "fingerprint", "node_name", "settings_digest")
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    NODE_NAME_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_DIGEST_FIELD_NUMBER: _ClassVar[int]
    format_version: int
    devices: _containers.RepeatedCompositeFieldContainer[_device_pb2.Device]
    fingerprint: str
    node_name: str
    settings_digest: str
    def __init__(self, format_version: _Optional[int] = ..., devices: _Optional[_Iterable[_Union[_device_pb2.Device, _Mapping]]] = ..., fingerprint: _Optional[str] = ..., node_name: _Optional[str] = ..., settings_digest: _Optional[str] = ...) -> None: ...

class GetDeviceRequest(_message.Message):
    __slots__ = ("device",)
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    device: str
    def __init__(self, device: _Optional[str] = ...) -> None: ...

class GetDeviceResponse(_message.Message):
    __slots__ = ("device",)
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    device: _device_pb2.Device
    def __init__(self, device: _Optional[_Union[_device_pb2.Device, _Mapping]] = ...) -> None: ...

class WatchDevicesRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class WatchDevicesResponse(_message.Message):
    __slots__ = ("devices",)
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    devices: _containers.RepeatedCompositeFieldContainer[_device_pb2.Device]
    def __init__(self, devices: _Optional[_Iterable[_Union[_device_pb2.Device, _Mapping]]] = ...) -> None: ...

class InspectRequest(_message.Message):
    __slots__ = ("module", "device", "kernel", "omit_kernels", "driver_cuda_version")
    MODULE_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    KERNEL_FIELD_NUMBER: _ClassVar[int]
    OMIT_KERNELS_FIELD_NUMBER: _ClassVar[int]
    DRIVER_CUDA_VERSION_FIELD_NUMBER: _ClassVar[int]
    module: Module
    device: str
    kernel: str
    omit_kernels: bool
    driver_cuda_version: str
    def __init__(self, module: _Optional[_Union[Module, _Mapping]] = ..., device: _Optional[str] = ..., kernel: _Optional[str] = ..., omit_kernels: bool = ..., driver_cuda_version: _Optional[str] = ...) -> None: ...

class Inspection(_message.Message):
    __slots__ = ("device", "module", "verdict", "kernel_count")
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    MODULE_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    KERNEL_COUNT_FIELD_NUMBER: _ClassVar[int]
    device: _device_pb2.Device
    module: _kernel_pb2.ModuleFacts
    verdict: _verdict_pb2.Verdict
    kernel_count: int
    def __init__(self, device: _Optional[_Union[_device_pb2.Device, _Mapping]] = ..., module: _Optional[_Union[_kernel_pb2.ModuleFacts, _Mapping]] = ..., verdict: _Optional[_Union[_verdict_pb2.Verdict, _Mapping]] = ..., kernel_count: _Optional[int] = ...) -> None: ...

class InspectResponse(_message.Message):
    __slots__ = ("inspections",)
    INSPECTIONS_FIELD_NUMBER: _ClassVar[int]
    inspections: _containers.RepeatedCompositeFieldContainer[Inspection]
    def __init__(self, inspections: _Optional[_Iterable[_Union[Inspection, _Mapping]]] = ...) -> None: ...

class AdmitRequest(_message.Message):
    __slots__ = ("module", "device", "launch", "tenant", "job", "part_of_placement")
    MODULE_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    LAUNCH_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    PART_OF_PLACEMENT_FIELD_NUMBER: _ClassVar[int]
    module: Module
    device: str
    launch: _launch_pb2.Launch
    tenant: str
    job: str
    part_of_placement: bool
    def __init__(self, module: _Optional[_Union[Module, _Mapping]] = ..., device: _Optional[str] = ..., launch: _Optional[_Union[_launch_pb2.Launch, _Mapping]] = ..., tenant: _Optional[str] = ..., job: _Optional[str] = ..., part_of_placement: bool = ...) -> None: ...

class AdmitResponse(_message.Message):
    __slots__ = ("verdicts",)
    VERDICTS_FIELD_NUMBER: _ClassVar[int]
    verdicts: _containers.RepeatedCompositeFieldContainer[_verdict_pb2.Verdict]
    def __init__(self, verdicts: _Optional[_Iterable[_Union[_verdict_pb2.Verdict, _Mapping]]] = ...) -> None: ...

class BatchItem(_message.Message):
    __slots__ = ("module", "device", "launch", "label")
    MODULE_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    LAUNCH_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    module: int
    device: str
    launch: _launch_pb2.Launch
    label: str
    def __init__(self, module: _Optional[int] = ..., device: _Optional[str] = ..., launch: _Optional[_Union[_launch_pb2.Launch, _Mapping]] = ..., label: _Optional[str] = ...) -> None: ...

class AdmitBatchRequest(_message.Message):
    __slots__ = ("modules", "device", "items", "assume_idle", "brief", "report_item_errors", "tenant", "job", "part_of_placement")
    MODULES_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    ASSUME_IDLE_FIELD_NUMBER: _ClassVar[int]
    BRIEF_FIELD_NUMBER: _ClassVar[int]
    REPORT_ITEM_ERRORS_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    PART_OF_PLACEMENT_FIELD_NUMBER: _ClassVar[int]
    modules: _containers.RepeatedCompositeFieldContainer[Module]
    device: str
    items: _containers.RepeatedCompositeFieldContainer[BatchItem]
    assume_idle: bool
    brief: bool
    report_item_errors: bool
    tenant: str
    job: str
    part_of_placement: bool
    def __init__(self, modules: _Optional[_Iterable[_Union[Module, _Mapping]]] = ..., device: _Optional[str] = ..., items: _Optional[_Iterable[_Union[BatchItem, _Mapping]]] = ..., assume_idle: bool = ..., brief: bool = ..., report_item_errors: bool = ..., tenant: _Optional[str] = ..., job: _Optional[str] = ..., part_of_placement: bool = ...) -> None: ...

class ItemError(_message.Message):
    __slots__ = ("item", "error")
    ITEM_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    item: int
    error: _error_pb2.Error
    def __init__(self, item: _Optional[int] = ..., error: _Optional[_Union[_error_pb2.Error, _Mapping]] = ...) -> None: ...

class AdmitBatchResponse(_message.Message):
    __slots__ = ("verdicts", "item_errors")
    VERDICTS_FIELD_NUMBER: _ClassVar[int]
    ITEM_ERRORS_FIELD_NUMBER: _ClassVar[int]
    verdicts: _containers.RepeatedCompositeFieldContainer[_verdict_pb2.Verdict]
    item_errors: _containers.RepeatedCompositeFieldContainer[ItemError]
    def __init__(self, verdicts: _Optional[_Iterable[_Union[_verdict_pb2.Verdict, _Mapping]]] = ..., item_errors: _Optional[_Iterable[_Union[ItemError, _Mapping]]] = ...) -> None: ...

class PlanRequest(_message.Message):
    __slots__ = ("module", "device", "launch", "tenant", "job", "part_of_placement")
    MODULE_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    LAUNCH_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    PART_OF_PLACEMENT_FIELD_NUMBER: _ClassVar[int]
    module: Module
    device: str
    launch: _launch_pb2.Launch
    tenant: str
    job: str
    part_of_placement: bool
    def __init__(self, module: _Optional[_Union[Module, _Mapping]] = ..., device: _Optional[str] = ..., launch: _Optional[_Union[_launch_pb2.Launch, _Mapping]] = ..., tenant: _Optional[str] = ..., job: _Optional[str] = ..., part_of_placement: bool = ...) -> None: ...

class PlanResponse(_message.Message):
    __slots__ = ("plans",)
    PLANS_FIELD_NUMBER: _ClassVar[int]
    plans: _containers.RepeatedCompositeFieldContainer[_plan_pb2.Plan]
    def __init__(self, plans: _Optional[_Iterable[_Union[_plan_pb2.Plan, _Mapping]]] = ...) -> None: ...

class PrepareKernelRequest(_message.Message):
    __slots__ = ("module", "device", "kernel")
    MODULE_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    KERNEL_FIELD_NUMBER: _ClassVar[int]
    module: Module
    device: str
    kernel: str
    def __init__(self, module: _Optional[_Union[Module, _Mapping]] = ..., device: _Optional[str] = ..., kernel: _Optional[str] = ...) -> None: ...

class PrepareKernelResponse(_message.Message):
    __slots__ = ("blob", "reason", "device")
    BLOB_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    blob: bytes
    reason: str
    device: _device_pb2.Device
    def __init__(self, blob: _Optional[bytes] = ..., reason: _Optional[str] = ..., device: _Optional[_Union[_device_pb2.Device, _Mapping]] = ...) -> None: ...

class ReportPlacementRequest(_message.Message):
    __slots__ = ("tenant", "job", "decision", "codes", "reason", "best_node", "admitted", "rejected", "unknown")
    TENANT_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    BEST_NODE_FIELD_NUMBER: _ClassVar[int]
    ADMITTED_FIELD_NUMBER: _ClassVar[int]
    REJECTED_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    tenant: str
    job: str
    decision: _verdict_pb2.Decision
    codes: _containers.RepeatedScalarFieldContainer[_verdict_pb2.Code]
    reason: str
    best_node: str
    admitted: int
    rejected: int
    unknown: int
    def __init__(self, tenant: _Optional[str] = ..., job: _Optional[str] = ..., decision: _Optional[_Union[_verdict_pb2.Decision, str]] = ..., codes: _Optional[_Iterable[_Union[_verdict_pb2.Code, str]]] = ..., reason: _Optional[str] = ..., best_node: _Optional[str] = ..., admitted: _Optional[int] = ..., rejected: _Optional[int] = ..., unknown: _Optional[int] = ...) -> None: ...

class ReportPlacementResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DrainRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DrainResponse(_message.Message):
    __slots__ = ("devices",)
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    devices: _containers.RepeatedCompositeFieldContainer[_device_pb2.Device]
    def __init__(self, devices: _Optional[_Iterable[_Union[_device_pb2.Device, _Mapping]]] = ...) -> None: ...

class ResumeRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ResumeResponse(_message.Message):
    __slots__ = ("devices",)
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    devices: _containers.RepeatedCompositeFieldContainer[_device_pb2.Device]
    def __init__(self, devices: _Optional[_Iterable[_Union[_device_pb2.Device, _Mapping]]] = ...) -> None: ...
