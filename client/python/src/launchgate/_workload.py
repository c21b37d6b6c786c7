from __future__ import annotations

import gzip
import json
import os
import zlib
from pathlib import Path

from google.protobuf import json_format

from launchgate.v1 import workload_pb2

_FORMAT_VERSION = "1"


def is_saved_workload(path: str | os.PathLike[str]) -> bool:
    """Whether a file is JSON or gzip, which no module is."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(256).lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith((b"{", b"\x1f\x8b"))


def load_workload(path: str | os.PathLike[str]) -> workload_pb2.Workload:
    """Reads what `launchgate check --save` or `launchgate run --save` wrote, plain or as .gz."""
    advice = "make one with `launchgate check PATH --save FILE`"
    try:
        content = Path(path).read_bytes()
        saved = json.loads(gzip.decompress(content) if Path(path).suffix == ".gz" else content)
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is no saved workload ({error}); {advice}") from None
    if not isinstance(saved, dict) or "launchgate_workload_version" not in saved:
        raise ValueError(f"{path} is JSON, but no saved workload; {advice}")
    # Protobuf's JSON takes a number in quotes too.
    if (version := str(saved["launchgate_workload_version"])) != _FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this package reads {_FORMAT_VERSION}"
        )
    try:
        return json_format.ParseDict(saved, workload_pb2.SavedWorkload()).workload
    except json_format.ParseError as error:
        raise ValueError(f"the saved workload {path} is damaged: {error}") from None
