from __future__ import annotations

import hashlib
import numbers
import os
from pathlib import Path

from launchgate._triton import TritonKernel, code_of


class Module:
    """PTX, a cubin or a fatbin. Keep one to have its bytes read and hashed only once."""

    def __init__(self, data: bytes | bytearray | memoryview) -> None:
        try:
            # bytes() would give a path's own name, and for a number that many zeros.
            if isinstance(data, os.PathLike | numbers.Integral):
                raise TypeError
            self.data = bytes(data)
        except TypeError:
            raise TypeError(
                f"Module takes the module's bytes, not {type(data).__name__}; use "
                "Module.from_file(path) for a path, or Module(text.encode()) for PTX in a str"
            ) from None
        self.digest = hashlib.sha256(self.data).hexdigest()

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Module:
        return cls(Path(path).read_bytes())

    def __repr__(self) -> str:
        return f"<Module of {len(self.data)} bytes, {self.digest[:12]}>"


# A str of one line is a path, and one of several lines is PTX.
ModuleSource = Module | bytes | bytearray | memoryview | str | os.PathLike[str] | TritonKernel


def read_module(source: ModuleSource) -> Module:
    if isinstance(source, Module):
        return source
    if isinstance(source, bytes | bytearray | memoryview):
        return Module(source)
    if isinstance(source, str) and "\n" in source:
        return Module(source.encode())
    if isinstance(source, str | os.PathLike):
        return Module.from_file(source)
    if isinstance(source, TritonKernel):
        return Module(code_of(source))
    raise TypeError(
        "a module is a path, bytes, a launchgate.Module or a compiled Triton kernel (what a launch "
        f"or warmup() returns), not {type(source).__name__}"
    )
