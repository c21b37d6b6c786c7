"""What `launchgate run` says of a kernel that faults as it runs."""

import json
import re

import pytest

from fake_gpus import gpu
from harness import check, ptx, wait_until
from shipping import SHIPPED
from tracing import JOBS, python_job

KERNELS = {"STRAY": ptx("stray"), "SINE": ptx("sine")}
LOAD = "stray, sine = function(STRAY, 'stray'), function(SINE, 'sine')"
BLOCKING = {"CUDA_LAUNCH_BLOCKING": "1"}


@pytest.fixture
def faulting(start_job):
    """faulting(text) gives a job that had the kernels `stray` and `sine`, and then failed."""

    def run(text, *flags, env=None, **values):
        command = python_job(f"{LOAD}\n{text}\nsys.exit(1)", **KERNELS, **values)
        return start_job(command, *flags, env=env).wait()

    return run


def fault_of(job):
    (fault,) = job.report["failures"]
    assert (fault["kind"], job.causes()) == ("CALL_KIND_FAULT", ["PROBLEM_KERNEL_FAULT"])
    return fault


def listed(job):
    launches = fault_of(job)["diagnosis"]["launched_before"]
    return [
        "graph" if each.get("is_graph") else (each["kernel_title"], each["launch"]["grid"][0])
        for each in launches
    ]


@pytest.mark.parametrize(
    "call, function",
    [
        ("cuda.cuCtxSynchronize()", "cuCtxSynchronize"),
        ("by_address('cuMemAlloc')(None, c_void_p(1))", "cuMemAlloc"),
        ("ctypes.CDLL(None).cuMemGetInfo_v2(None, None)", "cuMemGetInfo_v2"),
        ("cuda.cuTensorMapEncodeIm2colWide(*range(1, 17))", "cuTensorMapEncodeIm2colWide"),
        (
            "cuda.cuTexRefSetMipmapLevelClamp(1, *map(ctypes.c_float, (2, 3)))",
            "cuTexRefSetMipmapLevelClamp",
        ),
        ("cuda.cuModuleLoadData(byref(c_void_p()), K)", "cuModuleLoadData"),
    ],
)
def test_any_call_can_report_the_fault_and_is_not_blamed(faulting, call, function):
    job = faulting(f"launch(stray, 2, FAULTING); print({call})")
    assert (job.output, fault_of(job)["function"]) == ("700\n", function)
    assert listed(job) == [("stray", 2)] and "source" not in fault_of(job)
    assert f"which {function} only reported" in job.errors and "none failed" not in job.errors


def test_a_program_that_links_the_driver_has_its_fault_seen(start_job):
    job = start_job([JOBS / "linked_job", "fault"]).wait()
    assert (fault_of(job)["function"], listed(job)) == ("cuCtxSynchronize", [("k", 1)])


def test_the_launch_that_reports_the_fault_is_not_blamed_however_late(faulting):
    job = faulting("launch(stray, 2, ASSERTING)\nwhile launch(sine) == 0: pass\nlaunch(sine, 7)")
    assert "a kernel failed an assert" in job.errors and "CUDA_ERROR_ASSERT" in job.errors
    assert listed(job) == [("sine", 1), ("stray", 2)] and "kernel_title" not in fault_of(job)
    assert "failed last" not in job.errors and "CUDA_LAUNCH_BLOCKING=1" in job.errors
    assert (job.count("launches"), job.count("failed_calls")) == (1002, 1)
    assert "driver_error" not in job.recording.read_text()


def test_the_launches_are_listed_newest_first_with_shape_and_library(faulting):
    job = faulting(
        "norm = library_kernel(LIBRARY, 'rmsnorm')\n"
        "launch(sine, 1); launch(norm, 3, 64); launch(sine, 2); launch(sine, 1)\n"
        "cuda.cuModuleUnload(load(K)); cuda.cuGraphLaunch(None, None)\n"
        "launch(stray, 4, FAULTING); launch(sine, 2); launch(sine, 0); cuda.cuCtxSynchronize()",
        LIBRARY=SHIPPED / "libfrom_80.so",
    )
    lines = [line.strip() for line in job.errors.partition("may be the kernel:\n")[2].splitlines()]
    assert [re.sub(r" \(.*\): grid .(\d+).*", r" \1", line) for line in lines] == [
        "sine 2",
        "stray 4",
        "a CUDA graph",
        "sine 1",
        "rmsnorm 3",
    ]
    assert lines[-1] == "rmsnorm (libfrom_80.so): grid [3, 1, 1], block [64, 1, 1]"


def test_a_kernel_with_very_many_shapes_is_listed_with_its_last(faulting):
    job = faulting("[launch(stray, n, FAULTING) for n in range(1, 401)]; cuda.cuCtxSynchronize()")
    assert listed(job)[0] == ("stray", 400)


def test_blocking_launches_name_the_one(faulting):
    job = faulting("launch(sine); launch(stray, 2, FAULTING); launch(sine)", env=BLOCKING)
    fault = fault_of(job)
    assert (fault["kernel_title"], fault["launch"]["grid"]) == ("stray", [2, 1, 1])
    assert "this kernel read or wrote an illegal address" in job.errors
    assert check(job.recording, "--profile", "h100-sxm")[0] == 0
    assert "sine" not in job.errors and "only reported" not in job.errors


@pytest.mark.parametrize("value", ["0", "true"])
def test_a_value_that_the_driver_does_not_take_names_no_kernel(faulting, value):
    text = "launch(stray, 2, FAULTING)\nwhile launch(sine) == 0: pass"
    assert "kernel_title" not in fault_of(faulting(text, env={"CUDA_LAUNCH_BLOCKING": value}))


@pytest.mark.parametrize(
    "other_call, named", [("launch(sine)", None), ("cuda.cuCtxSynchronize()", "stray")]
)
def test_another_thread_that_hears_first_is_not_blamed(start_job, fake_gpus, other_call, named):
    text = f"""
        import threading
        {LOAD}
        threading.Thread(target=launch, args=(stray, 1, FAULTING)).start()
        input()
        print({other_call}, flush=True)
        sys.exit(1)
        """
    machine = fake_gpus(fault="slow_kernels")
    job = start_job(python_job(text, **KERNELS), machine=machine, env=BLOCKING)
    wait_until(lambda: machine.events("fault"))
    print(file=job.process.stdin, flush=True)
    assert job.read_line() == "700"
    machine.set(fault="")
    assert fault_of(job.wait()).get("kernel_title") == named


def test_a_fault_is_announced_at_once_and_explained_even_if_the_job_ends_well(start_job):
    text = "launch(function(K), 1, FAULTING); cuda.cuCtxSynchronize(); sys.stdin.read()"
    job = start_job(python_job(text))
    assert "got CUDA_ERROR_ILLEGAL_ADDRESS" in job.process.stderr.readline()
    assert "newest first" in job.wait().errors and job.causes() == []


def test_a_failed_clean_up_does_not_take_the_blame(faulting):
    job = faulting(
        "launch(stray, 1, FAULTING); cuda.cuCtxSynchronize(); cuda.cuLaunchKernel(*[0] * 11)"
    )
    assert job.causes() == ["PROBLEM_KERNEL_FAULT"] and len(job.report["failures"]) == 2


def test_a_hardware_error_blames_no_kernel(trace, fake_gpus):
    job = trace(
        "launch(function(K)); sys.exit(1)", machine=fake_gpus(gpu(fault="ecc_error")), status=1
    )
    assert job.causes() == ["PROBLEM_HARDWARE_FAULT"] and "Xid" in job.errors


def test_the_daemon_logs_a_fault_whole(faulting, start_daemon):
    daemon = start_daemon("--profile", "h100-sxm")
    text = "k = function(WORDY, NAME); [launch(k, n, FAULTING) for n in range(1, 50)]; load(K)"
    faulting(text, "--server", daemon.address, WORDY=ptx("k" * 2000), NAME="k" * 2000)
    (line,) = wait_until(lambda: re.findall(r"a job's call failed: (.*)", daemon.log))
    assert json.loads(line)["diagnosis"]["launched_before"][0]["launch"]["grid"] == [49, 1, 1]
