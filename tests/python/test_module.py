"""What launchgate.Module takes."""

import array
import ctypes
import io
import mmap
import re
from pathlib import Path

import pytest

from harness import ptx
from launchgate import Module


@pytest.mark.parametrize(
    "data",
    ["k.ptx", ptx().decode(), Path("k.ptx"), 5, -1, 1.5, None, ["k.ptx"], io.BytesIO(b"a\n")],
    ids=lambda data: type(data).__name__,
)
def test_a_module_takes_bytes_and_points_to_from_file(data):
    kind = type(data).__name__
    says = f"Module takes the module's bytes, not {kind}; use Module.from_file(path)"
    with pytest.raises(TypeError, match=re.escape(says)):
        Module(data)


def test_a_module_takes_whatever_holds_bytes():
    class Blob:
        def __bytes__(self):
            return code

    code = ptx()
    with mmap.mmap(-1, len(code)) as mapped:
        mapped.write(code)
        forms = [code, bytearray(code), memoryview(code), array.array("B", code), mapped, Blob()]
        forms += [ctypes.create_string_buffer(code, len(code)), list(code), iter(code)]
        assert {Module(form).data for form in forms} == {code}
