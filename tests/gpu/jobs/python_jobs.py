"""Small jobs in PyTorch, JAX and CuPy. Each prints a result that is the same in every run."""

import os
import sys
from typing import Any


def seeded_torch() -> Any:
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    import torch

    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True, warn_only=True)
    return torch


def small_llama(torch: Any) -> Any:
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=4096,
        hidden_size=512,
        intermediate_size=1024,
        num_hidden_layers=4,
        num_attention_heads=8,
    )
    return LlamaForCausalLM(config).to("cuda", torch.bfloat16)


def train(torch: Any, model: Any, inputs: Any, steps: int) -> None:
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(steps):
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(inputs).float().square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    # In one write, since two ranks share the stream.
    sys.stdout.write(f"{loss.item()}\n")


def perceptron(torch: Any) -> Any:
    nn = torch.nn
    return nn.Sequential(
        nn.Linear(256, 512), nn.GELU(), nn.LayerNorm(512), nn.Linear(512, 8)
    ).cuda()


def training() -> None:
    torch = seeded_torch()
    from torchvision.models import resnet18

    train(torch, resnet18().cuda(), torch.randn(16, 3, 128, 128, device="cuda"), 10)
    llama = small_llama(torch)
    tokens = torch.randint(4096, (4, 128), device="cuda")
    loss = llama(tokens, labels=tokens).loss
    loss.backward()
    matrix = torch.randn(256, 256, device="cuda")
    print(loss.item(), torch.linalg.svdvals(matrix)[0].item(), torch.fft.fft(matrix).abs().max())


def generation() -> None:
    torch = seeded_torch()
    tokens = torch.randint(4096, (2, 16), device="cuda")
    output = small_llama(torch).generate(
        tokens, max_new_tokens=40, min_new_tokens=40, do_sample=False, pad_token_id=0
    )
    print(output.tolist())


def compiled() -> None:
    torch = seeded_torch()
    model = torch.compile(perceptron(torch), mode="reduce-overhead")
    train(torch, model, torch.randn(64, 256, device="cuda"), 8)


def distributed() -> None:
    torch = seeded_torch()
    # NCCL refuses two ranks on one GPU.
    torch.distributed.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(perceptron(torch))
    train(torch, model, torch.randn(64, 256, device="cuda"), 8)
    torch.distributed.destroy_process_group()


def profiled() -> None:
    torch = seeded_torch()
    model, inputs = perceptron(torch), torch.randn(64, 256, device="cuda")
    with torch.profiler.profile() as profile:
        train(torch, model, inputs, 3)
    print(sum(event.device_type == torch.autograd.DeviceType.CUDA for event in profile.events()))


def attention() -> None:
    torch = seeded_torch()
    from torch.nn.attention import SDPBackend, sdpa_kernel

    query = torch.randn(70000, 1, 8, 64, device="cuda", dtype=torch.float16)
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        torch.nn.functional.scaled_dot_product_attention(query, query, query)
    torch.cuda.synchronize()


def with_jax() -> None:
    # The autotuner times its candidates, and so launches differently in each run.
    os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0 --xla_gpu_graph_min_graph_size=2"
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    def loss(weights: Any, inputs: Any) -> Any:
        for layer in weights:
            inputs = jax.nn.softmax(jax.numpy.tanh(inputs @ layer))
        return (inputs**2).sum()

    weights = list(jax.random.normal(jax.random.key(0), (4, 128, 128)))
    inputs = jax.random.normal(jax.random.key(1), (64, 128))
    step = jax.jit(jax.value_and_grad(loss))
    for _ in range(10):
        value, gradients = step(weights, inputs)
        weights = [w - 0.1 * g for w, g in zip(weights, gradients, strict=True)]
    print(value)


def with_cupy() -> None:
    import cupy

    values = cupy.random.default_rng(0).random((512, 512), dtype=cupy.float32)
    source = 'extern "C" __global__ void twice(float* x) { x[threadIdx.x] *= 2; }'
    cupy.RawKernel(source, "twice")((1,), (512,), (values,))
    print(cupy.sort(values @ values).sum(), abs(cupy.fft.fft2(values)).max(), values.argmax())


if __name__ == "__main__":
    globals()[sys.argv[1]]()
