"""GPUs for a daemon's live path, acted out by the libraries of tests/fakes.

def test_it(start_daemon, fake_gpus):
    machine = fake_gpus(gpu(), gpu("h200"), old_gpu())
    daemon = start_daemon(env=machine.env)
    machine.change(1, fault="lost")
"""

import functools
import json
import re
import uuid
from pathlib import Path

from harness import BUILD, CONFORMANCE, PTXAS, children, open_files


def gpu(model="h100-sxm", *, name=None, fault="", free_memory=None, **attributes):
    """A recorded device, with these attributes changed. They have the recording's names.

    Its fault is "lost", "hang", "context_out_of_memory", "context_taken" or "half_occupancy".
    For a job's launches it can be "refuses_launches", "takes_any_launch" or "ecc_error".
    """
    device = json.loads((CONFORMANCE / f"devices/{model}.json").read_text())
    assert attributes.keys() <= device["attributes"].keys()
    device["attributes"] |= attributes
    device["fault"] = fault
    device["free_memory"] = device["total_memory"] - 2**29 if free_memory is None else free_memory
    return device if name is None else device | {"name": name}


def old_gpu(**changes):
    """Of capability 7.5, with neither cooperative launch nor clusters."""
    figures = {
        "name": "Test Turing",
        "compute_capability_major": 7,
        "compute_capability_minor": 5,
        "multiprocessor_count": 40,
        "max_threads_per_multiprocessor": 1024,
        "max_blocks_per_multiprocessor": 16,
        "max_shared_memory_per_multiprocessor": 65536,
        "max_shared_memory_per_block_optin": 65536,
        "reserved_shared_memory_per_block": 0,
        "cooperative_launch": 0,
        "cluster_launch": 0,
    }
    return gpu(**figures | changes) | {"total_memory": 16 << 30, "free_memory": 15 << 30}


def mig_instance(profile="1g.10gb", sms=16):
    return gpu(name=f"NVIDIA H100 80GB HBM3 MIG {profile}", multiprocessor_count=sms)


def future_gpu(**changes):
    """Of a capability that no toolkit knows."""
    return gpu(**{"name": "Test Future", "compute_capability_minor": 5} | changes)


def toolkit_folder():
    """The CUDA toolkit's folder that has include/ and lib/."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    return Path(re.search(r"^LAUNCHGATE_CUDA_INCLUDE:\w+=(.*)", cache, re.M)[1]).parent


@functools.cache
def _attribute_numbers():
    header = toolkit_folder() / "include/cuda.h"
    found = re.findall(r"^\s+CU_DEVICE_ATTRIBUTE_(\w+)\s*= (\d+)", header.read_text(), re.M)
    return {name.lower(): number for name, number in found}


class FakeGpus:
    """A machine with these GPUs, for processes that run with `env`. Changes hold at once.

    The machine's own fault is "init_error" (803), "compat_error" (804), "no_nvml", "slow_contexts",
    "slow_modules", "slow_kernels", "no_jit", "jit_crash", "jit_hang", "jit_eats_memory" or
    "jit_out_of_memory". A call that hangs goes on once the fault is lifted.
    """

    def __init__(self, folder, *gpus, fault=""):
        self.folder = folder.resolve()
        self.env = {
            "FAKE_GPUS": self.folder,
            "LD_LIBRARY_PATH": BUILD / "fakes",
        }
        self.uuids = [
            ("MIG-" if " MIG " in device["name"] else "GPU-")
            + str(uuid.uuid5(uuid.NAMESPACE_OID, str(n)))
            for n, device in enumerate(gpus)
        ]
        self.env["CUDA_VISIBLE_DEVICES"] = ",".join(self.uuids)
        self._gpus = [
            device | {"uuid": self.uuids[n], "pci_address": f"0000:{n + 1:02X}:00.0"}
            for n, device in enumerate(gpus)
        ]
        recorded = gpu()
        self._machine = {key: recorded[key] for key in ("driver_version", "driver_api_version")}
        (self.folder / "events").touch()
        self.set(ptxas=str(PTXAS), fault=fault)

    def set(self, **fields):
        """Changes the machine's `fault`, `driver_version` or `driver_api_version`."""
        self._machine |= fields
        numbers = _attribute_numbers()
        gpus = [
            device | {"attributes": {numbers[k]: v for k, v in device["attributes"].items()}}
            for device in self._gpus
        ]
        (self.folder / "next.json").write_text(json.dumps(self._machine | {"gpus": gpus}))
        (self.folder / "next.json").replace(self.folder / "control.json")

    def change(self, ordinal, **changes):
        """Changes one GPU's `fault`, `free_memory`, `name` or attributes."""
        device = self._gpus[ordinal]
        for key, value in changes.items():
            (device["attributes"] if key in device["attributes"] else device)[key] = value
        self.set()

    def events(self, kind):
        """The UUID for each "context" asked for, "no_stack" limit set, "module" loaded into a
        context, or "library" compiled, so far."""
        return re.findall(rf"^{kind} (\S+)$", (self.folder / "events").read_text(), re.M)

    def handles(self, daemon):
        """What the daemon and its workers hold open: "nvidiactl", and "context-UUID"."""
        files = [Path(f) for pid in [daemon.pid, *children(daemon.pid)] for f in open_files(pid)]
        held = [file.name for file in files if file.parent == self.folder]
        return sorted(name for name in held if name.startswith(("nvidiactl", "context-")))

    def contexts(self, daemon):
        """The UUIDs of the GPUs on which the daemon has a context."""
        names = self.handles(daemon)
        return {name.removeprefix("context-") for name in names if name.startswith("context-")}
