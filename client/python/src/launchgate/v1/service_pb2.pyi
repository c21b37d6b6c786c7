from launchgate.v1 import check_pb2 as _check_pb2
from launchgate.v1 import requests_pb2 as _requests_pb2
from launchgate.v1 import run_pb2 as _run_pb2
from google.protobuf import descriptor as _descriptor
from typing import ClassVar as _ClassVar

DESCRIPTOR: _descriptor.FileDescriptor
