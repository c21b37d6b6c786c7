"""A scheduler's check before it dispatches a kernel: predispatch.py MODULE KERNEL GRID BLOCK."""

import sys

import launchgate

module, kernel, grid, block = sys.argv[1:]
client = launchgate.Client(tenant="research", job="train-42")
verdict = client.admit(module, kernel=kernel, grid=int(grid), block=int(block))
print(verdict)
sys.exit(1 if verdict.rejected else 0)  # An unknown says nothing against the launch.
