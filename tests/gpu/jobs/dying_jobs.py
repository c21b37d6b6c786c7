"""Small jobs in PyTorch, CuPy, Triton, Numba and JAX that die in the ways that real jobs do."""

import ctypes
import os
import signal
import subprocess
import sys
import tempfile
from typing import Any

HEADER = ".version 8.0\n.target sm_75\n.address_size 64\n"


def uses_torch() -> None:
    import torch

    print(torch.ones(8, device="cuda").sum().item())


def uses_cupy() -> None:
    import cupy

    print(cupy.ones(8).sum())


def uses_jax() -> None:
    import jax

    print(jax.numpy.ones(8).sum(), jax.devices())


def forks_after_cuda() -> None:
    import cupy

    cupy.cuda.runtime.getDeviceCount()
    if os.fork() == 0:
        uses_cupy()
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))


def fills_the_gpu() -> None:
    """Runs the rest of its arguments as a command while it holds all of the GPU's memory."""
    import cupy

    size = 1 << 34
    while size >= 1 << 21:
        try:
            cupy.cuda.runtime.malloc(size)
        except cupy.cuda.runtime.CUDARuntimeError:
            size //= 2
    sys.exit(subprocess.run(sys.argv[2:]).returncode)


def allocates_too_much() -> None:
    import torch

    uses_torch()
    torch.empty(1 << 40, device="cuda")


def loads_ptx() -> None:
    import cupy

    cupy.zeros(1)
    cupy.cuda.function.Module().load(f"{HEADER}.entry k{os.getpid()}() {{ ret; }}".encode())


def links_new_ptx() -> None:
    import cupy

    cupy.zeros(1)
    ptx = HEADER.replace("8.0", "9.9") + ".entry k() { ret; }"
    cupy.cuda.function.LinkState().add_ptr_data(ptx.encode(), "new.ptx")


def links_undefined_symbol() -> None:
    import cupy

    source = 'extern __device__ int f(); extern "C" __global__ void k(int* x) { *x = f(); }'
    cupy.RawKernel(source, "k", options=("-dc",))((1,), (1,), (cupy.zeros(1, "i"),))


def links_in_numba() -> None:
    # Numba's own CUDA target uses the driver's linker. numba-cuda, which replaces it, does not.
    sys.meta_path = [each for each in sys.meta_path if type(each).__name__ != "NumbaCudaFinder"]
    from numba.cuda.cudadrv.driver import Linker

    uses_cupy()
    Linker.new(cc=(9, 0)).add_ptx((HEADER.replace("8.0", "9.9") + ".entry k() { ret; }").encode())


def instantiates_with_cuda_11() -> None:
    runtime = ctypes.CDLL(f"{os.environ['CUDA_11']}/nvidia/cuda_runtime/lib/libcudart.so.11.0")
    graph, node, made = (ctypes.c_void_p() for _ in range(3))
    # A cudaMemAllocNodeParams for 1 MiB. A graph that allocates can have only one instance.
    params = (ctypes.c_uint32 * 30)(1, 0, 1, 0)
    params[26] = 1 << 20
    assert runtime.cudaGraphCreate(ctypes.byref(graph), 0) == 0
    none = ctypes.c_void_p()
    assert runtime.cudaGraphAddMemAllocNode(ctypes.byref(node), graph, none, none, params) == 0
    assert runtime.cudaGraphInstantiate(ctypes.byref(made), graph, none, none, none) == 0
    sys.exit(runtime.cudaGraphInstantiate(ctypes.byref(made), graph, none, none, none) != 0)


def compiles_with_cuda_11() -> None:
    import cupy

    capability = cupy.cuda.Device().compute_capability
    nvrtc = ctypes.CDLL(f"{os.environ['CUDA_11']}/nvidia/cuda_nvrtc/lib/libnvrtc.so.11.2")
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"__global__ void k() {}", None, 0, None, None)
    option = ctypes.c_char_p(f"-arch=sm_{capability}".encode())
    sys.exit(nvrtc.nvrtcCompileProgram(program, 1, ctypes.byref(option)))


def stray_write(cupy: Any) -> Any:
    return cupy.RawKernel(
        'extern "C" __global__ void stray(float* x) { x[1ll << 40] = 1; }', "stray"
    )


def faults_in_cupy() -> None:
    import cupy

    values = cupy.zeros(8, "f")
    stray_write(cupy)((2,), (64,), (values,))
    print(values.get())


def faults_in_a_graph() -> None:
    import cupy

    values = cupy.zeros(8, "f")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        stray_write(cupy)((2,), (64,), (values,))
        stream.end_capture().launch()
        stream.synchronize()


def asserts_in_torch() -> None:
    import torch

    torch.ones(8, device="cuda").sin()
    indices = torch.tensor([1, 99], device="cuda")
    values = torch.nn.Embedding(10, 8).cuda()(indices)
    while True:
        values = values.sin()


def faults_in_triton() -> None:
    import torch
    import triton
    import triton.language as tl

    globals()["tl"] = tl

    @triton.jit
    def scatter(x, stride):  # type: ignore[no-untyped-def]
        tl.store(x + tl.arange(0, 128).to(tl.int64) * stride, 1.0)

    values = torch.zeros(128, device="cuda")
    scatter[(1,)](values, 1 << 36)
    print(values.sum().item())


def refused_launch() -> None:
    import torch

    query = torch.randn(70000, 1, 8, 64, device="cuda", dtype=torch.float16)
    try:
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.FLASH_ATTENTION):
            torch.nn.functional.scaled_dot_product_attention(query, query, query)
    except RuntimeError:
        for _ in range(5):
            query.sin_()
    torch.cuda.synchronize()


def handles_a_failure_and_is_stopped() -> None:
    refused_launch()
    os.killpg(0, signal.SIGTERM)


def handles_a_failure_and_raises() -> None:
    refused_launch()
    raise FileNotFoundError("the next shard")


def loads_data_and_raises() -> None:
    import torch

    uses_torch()
    for batch in torch.utils.data.DataLoader(range(64), 8, num_workers=2, pin_memory=True):
        batch.cuda().sum()
    raise FileNotFoundError("the next shard")


def checks_a_launch_late() -> None:
    import torch
    from torch.utils.cpp_extension import CUDA_HOME

    source = (
        '__global__ void Tall() {}\nextern "C" void Launch() { Tall<<<dim3(1, 70000), 1>>>(); }'
    )
    with tempfile.TemporaryDirectory() as folder:
        command = [f"{CUDA_HOME}/bin/nvcc", "-arch=native", "-shared", "-Xcompiler=-fPIC"]
        command += ["-cudart=shared", "-x", "cu", "-", "-o", f"{folder}/tall.so"]
        subprocess.run(command, input=source, text=True, check=True)
        values = torch.ones(8, device="cuda")
        ctypes.CDLL(f"{folder}/tall.so").Launch()
    values.sin()


def resets_its_context() -> None:
    """Prints how many kernels it launched, and how many distinct handles they had."""
    cuda = ctypes.CDLL("libcuda.so.1")
    cuda.cuInit(0)
    context, module, kernel = (ctypes.c_void_p() for _ in range(3))
    handles = []
    for turn in range(4):
        cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        cuda.cuCtxSetCurrent(context)
        names = [f"k{turn}_{number}" for number in range(500)]
        ptx = HEADER + "".join(f".entry {name}() {{ ret; }}\n" for name in names)
        cuda.cuModuleLoadData(ctypes.byref(module), ptx.encode())
        for name in names:
            cuda.cuModuleGetFunction(ctypes.byref(kernel), module, name.encode())
            assert cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None) == 0
            handles.append(kernel.value)
        cuda.cuDevicePrimaryCtxReset_v2(0)
    print(len(handles), len(set(handles)))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
