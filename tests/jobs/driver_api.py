"""The driver's API through ctypes, for the small jobs that the tests of `launchgate run` write."""

import ctypes
import re
import struct
from ctypes import byref, c_uint, c_void_p
from pathlib import Path

cuda = ctypes.CDLL("libcuda.so.1")
COOPERATIVE, CLUSTER = 2, 4
SHARED_LIMIT = 8
ARGUMENTS = (c_void_p * 1)()
PER_THREAD_STREAM = 2
# The test driver's kernels fault with these blocks. It then takes 1,000 launches before one fails.
FAULTING, ASSERTING = 13, 17


def handle_from(function, *arguments):
    handle = c_void_p()
    return None if function(byref(handle), *arguments) else handle


def use_gpu(ordinal=0):
    assert cuda.cuInit(0) == 0
    assert cuda.cuCtxSetCurrent(handle_from(cuda.cuDevicePrimaryCtxRetain, ordinal)) == 0


def load(image):
    image = image if isinstance(image, bytes) else Path(image).read_bytes()
    return handle_from(cuda.cuModuleLoadData, image)


def function(image, name="k"):
    module = image if isinstance(image, c_void_p) else load(image)
    return handle_from(cuda.cuModuleGetFunction, module, name.encode())


def library_kernel(library, name):
    """As the runtime does it, from the first fatbin of a shared library that has the kernel."""
    ctypes.CDLL(str(library))
    maps = [line.split() for line in Path("/proc/self/maps").read_text().splitlines()]
    base = next(int(m[0].split("-")[0], 16) for m in maps if m[-1] == str(library))
    data = Path(library).read_bytes()
    starts = [found.start() for found in re.finditer(b"\x50\xed\x55\xba", data)]
    at = max(start for start in starts if start < data.index(name.encode(), starts[0]))
    wrapper = struct.pack("<IIQQ", 0x466243B1, 1, base + at, 0)
    loaded = handle_from(cuda.cuLibraryLoadData, wrapper, None, None, 0, None, None, 0)
    return handle_from(cuda.cuLibraryGetKernel, loaded, name.encode())


def by_address(name, flags=0, version=13000):
    """From the cuGetProcAddress that cuGetProcAddress gives."""
    found = cuda.cuGetProcAddress_v2
    for wanted, of in (("cuGetProcAddress", 13000), (name, version)):
        address = c_void_p()
        assert found(wanted.encode(), byref(address), of, c_void_p(flags), None) == 0
        found = ctypes.CFUNCTYPE(ctypes.c_int)(address.value)
    return found


def axes(grid, block, shared):
    padded = [(*(s if isinstance(s, tuple) else (s,)), 1, 1)[:3] for s in (grid, block)]
    return *padded[0], *padded[1], shared


def launch(kernel, grid=1, block=32, shared=0, through=cuda.cuLaunchKernel):
    return through(kernel, *map(c_uint, axes(grid, block, shared)), None, ARGUMENTS, None)


def attribute_value(first):
    return struct.pack("<3I52x", first, 1, 1)


def launch_with(kernel, attribute, value, grid=1, block=32):
    listed = ctypes.create_string_buffer(struct.pack("<I4x", attribute) + attribute_value(value))
    config = struct.pack("<7I4xQQI4x", *axes(grid, block, 0), 0, ctypes.addressof(listed), 1)
    return cuda.cuLaunchKernelEx(config, kernel, ARGUMENTS, None)


def node_params(kernel, grid=1, block=32):
    return struct.pack("<Q7I4x4Q", kernel.value, *axes(grid, block, 0), 0, 0, 0, 0)


def add_node(kernel, **shape):
    params = node_params(kernel, **shape)
    return handle_from(cuda.cuGraphAddKernelNode_v2, None, None, c_void_p(), params)


def new_link(log=None):
    if log is None:
        options = 0, None, None
    else:
        options = 2, (c_uint * 2)(5, 6), (c_void_p * 2)(ctypes.addressof(log), len(log))
    link = c_void_p()
    assert cuda.cuLinkCreate_v2(*options, byref(link)) == 0
    return link


def link_ptx(link, ptx):
    return cuda.cuLinkAddData_v2(link, 1, ptx, c_void_p(len(ptx)), None, 0, None, None)
