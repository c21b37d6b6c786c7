"""What `launchgate run --save` writes, and how `check`, `place` and `--baseline` judge it."""

import json
import shutil
from xml.etree import ElementTree

import pytest

from harness import check, cli, error_of, ptx
from shipping import SHIPPED, fatbin, fatbin_of

ADMIT, REJECT, UNKNOWN = 0, 1, 3
GAP, STUB = SHIPPED / "libgap.so", SHIPPED / "libstub.so"


def statuses(path, profiles, *flags):
    return [check(path, "--profile", profile, *flags)[0] for profile in profiles.split()]


def gap_kinds(path, profile):
    (device,) = check(path, "--profile", profile)[1]["devices"]
    return [gap["kind"] for part in device["parts"] for gap in part.get("gaps", [])]


@pytest.fixture
def record(trace):
    """record(library, kernel, text) gives the recording of a job that does this with `kernel`."""

    def run(library, kernel, text="launch(kernel)", **options):
        text = f"kernel = library_kernel(LIBRARY, {kernel!r})\n{text}"
        return trace(text, LIBRARY=library, **options).recording

    return run


def test_it_has_the_kernels_that_were_used_and_their_distinct_launches(record):
    saved = record(GAP, "rmsnorm", "[launch(kernel, 1 + i % 2, 64) for i in range(10)]")
    workload = json.loads(saved.read_text())["workload"]
    (part,) = workload["parts"]
    (kernel,) = part["fatbins"][0]["recorded_kernels"]
    assert (part["path"], workload["kernel_names"]) == (str(GAP), [kernel["name"]])
    assert [each["launch"]["grid"][0] for each in kernel["launches"]] == [1, 2]


def test_it_holds_no_code(trace):
    saved = trace("launch(function(CODE))", CODE=ptx(shared=64, tag="private")).recording
    for words in ("private", "st.volatile", "tile"):
        assert words not in saved.read_text()


def test_it_settles_what_a_scan_leaves_unknown(record):
    assert statuses(GAP, "t4") == [UNKNOWN]
    assert statuses(record(GAP, "activation"), "t4 h100-sxm b200") == [ADMIT] * 3
    assert statuses(record(GAP, "rmsnorm"), "t4 h100-sxm b200") == [REJECT, ADMIT, ADMIT]


def test_it_needs_neither_the_files_nor_a_gpu(record, tmp_path):
    saved = record(shutil.copy(GAP, tmp_path), "rmsnorm")
    (tmp_path / GAP.name).unlink()
    assert statuses(saved, "t4 a100-80gb") == [REJECT, ADMIT]


def test_a_kernel_that_the_job_calls_must_be_no_stub(record):
    assert statuses(record(STUB, "copy"), "t4") == [ADMIT]
    assert statuses(record(STUB, "gemm"), "t4") == [REJECT]


def test_an_old_driver_is_a_reject(record):
    saved = record(GAP, "activation")
    assert statuses(saved, "h100-sxm a100-80gb", "--driver-cuda-version", "550") == [REJECT] * 2


def test_a_launch_that_is_too_large_for_another_architecture_may_be_chosen_otherwise(record):
    text = "cuda.cuKernelSetAttribute(SHARED_LIMIT, 200000, kernel, 0)\n"
    saved = record(GAP, "activation", text + "assert launch(kernel, shared=200000) == 0")
    assert statuses(saved, "h200 b200 l4") == [ADMIT, ADMIT, UNKNOWN]
    assert gap_kinds(saved, "l4") == ["GAP_KIND_MAY_DIFFER"]
    assert statuses(saved, "l4", "--strict") == [REJECT]


def test_a_cooperative_grid_is_chosen_by_the_sms_that_the_job_finds(record):
    saved = record(GAP, "activation", "assert launch_with(kernel, COOPERATIVE, 1, 132 * 32) == 0")
    assert statuses(saved, "h100-sxm h100-pcie") == [ADMIT, UNKNOWN]


def as_from_library(saved, soname="libops.so"):
    """Changes a recording of code on the heap, which counts as made at run time."""
    content = json.loads(saved.read_text())
    (part,) = content["workload"]["parts"]
    part["recording"]["made_at_run_time"] = False
    part["soname"] = soname
    saved.write_text(json.dumps(content))
    return saved


def test_a_block_that_follows_the_kernels_own_bounds_is_no_reject(trace):
    bounded = [(ptx(directives=f".maxntid {n}, 1, 1"), sm) for n, sm in [(128, "80"), (256, "90")]]
    job = trace("assert launch(function(IMAGE), block=256) == 0", IMAGE=fatbin_of(*bounded))
    saved = as_from_library(job.recording)
    assert statuses(saved, "a100-80gb") == [ADMIT]
    assert gap_kinds(saved, "a100-80gb") == ["GAP_KIND_JOB_ADAPTS"]


@pytest.mark.parametrize(
    "soname, target, verdict",
    [
        ("libops.so", "90", REJECT),
        ("libops.so", "90a", UNKNOWN),
        ("libtorch_cuda.so", "90", ADMIT),
    ],
)
def test_a_kernel_that_another_architecture_lacks(trace, soname, target, verdict):
    text = "launch(function(COMMON)); launch(function(HOPPER, 'fast'))"
    job = trace(text, COMMON=fatbin("k", "80", "90"), HOPPER=fatbin("fast", target))
    saved = as_from_library(job.recording, soname)
    assert statuses(saved, "h200 a100-80gb t4") == [ADMIT, verdict, REJECT]


@pytest.mark.parametrize("status, verdict", [(0, ADMIT), (1, REJECT)])
def test_a_failure_counts_only_if_the_job_ended_on_it(record, status, verdict):
    text = f"launch(kernel); launch(kernel, (1, 70000)); sys.exit({status})"
    assert statuses(record(GAP, "activation", text, status=status), "h100-sxm") == [verdict]


def test_code_made_at_run_time_is_no_evidence_on_another_architecture(record, trace):
    text = "launch(function(COMPILED))"
    alone = trace(text, COMPILED=fatbin("k", "90")).recording
    assert statuses(alone, "h200 a100-80gb") == [ADMIT, UNKNOWN]
    saved = record(GAP, "activation", f"launch(kernel); {text}", COMPILED=fatbin("k", "90"))
    assert statuses(saved, "h200 a100-80gb") == [ADMIT, ADMIT]
    assert statuses(saved, "a100-80gb", "--strict") == [REJECT]
    junit = ElementTree.fromstring(cli("check", saved, "--profile=l4", "--junit=-").stdout)
    assert len(junit.findall(".//testcase[skipped]")) == 1


def test_a_recording_with_a_gap_is_never_admitted(record):
    saved = record(GAP, "activation", "launch(kernel); os.closerange(3, 100); launch(kernel, 2)")
    assert statuses(saved, "h100-sxm") == [UNKNOWN]


def test_place_takes_it(record):
    saved = record(GAP, "rmsnorm")
    answers = [cli("place", saved, "--pool", pool).returncode for pool in ("t4", "a100-80gb")]
    assert answers == [REJECT, ADMIT]


def test_a_baseline_takes_it(record):
    before, after = (record(SHIPPED / when / "libtiles.so", "tile") for when in ("before", "after"))
    assert check(before, "--profile=h100-sxm", "--baseline", before)[0] == ADMIT
    status, report = check(after, "--profile=h100-sxm", "--baseline", before)
    assert status == REJECT and "REGRESSION_KIND_OCCUPANCY" in json.dumps(report)


def test_a_scan_is_no_worse_than_a_recording_for_kernels_that_the_job_never_used(record):
    assert check(GAP, "--profile=h100-sxm", "--baseline", record(GAP, "activation"))[0] == ADMIT


def test_a_damaged_launch_is_an_error(record):
    saved = record(GAP, "activation")
    content = json.loads(saved.read_text())
    (kernel,) = content["workload"]["parts"][0]["fatbins"][0]["recorded_kernels"]
    kernel["launches"][0]["launch"]["grid"] = [1, 1, 1, 1]
    saved.write_text(json.dumps(content))
    assert "grid" in error_of("check", saved, "--profile=l4")
