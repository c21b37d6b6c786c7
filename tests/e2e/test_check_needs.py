"""What a job needs beside its own kernels: compilers, driver calls and NVIDIA's core libraries."""

import re
import shutil
from pathlib import Path

import pytest

from harness import BUILT, ROOT, check, cli, decisions
from shipping import (
    AARCH64,
    EVERYWHERE,
    built,
    c_array,
    gcc,
    importing,
    installed,
    shared_object,
    write,
)

FRAMEWORK = installed("frame", "2.0", {"frame/libframe.so": EVERYWHERE})
# For sm_80, from CUDA 12.8.
CUDA_12 = (BUILT / "lz4.fatbin").read_bytes()


def compiler(release):
    return gcc(f'const char banner[] = "Cuda compilation tools, release {release}, V{release}.93";')


def triton(release, name="triton"):
    return installed(name, "3.5.0", {f"{name}/backends/nvidia/bin/ptxas": compiler(release)})


def test_tritons_ptxas_must_know_the_gpu(tmp_path):
    write(tmp_path, FRAMEWORK | triton("12.8"))
    done = cli("check", tmp_path, "--profile", "gb10", "--processor", "x86_64")
    assert done.returncode == 3
    assert "Triton's ptxas is from CUDA 12.8, and cannot compile for sm_121" in done.stdout
    assert "CUDA 12.9 or later, or set TRITON_PTXAS_PATH" in done.stdout
    done = cli("check", tmp_path, "--profile", "h100-sxm")
    assert done.returncode == 0 and "made at run time (Triton's ptxas)" in done.stdout


def test_triton_takes_only_a_ptxas_from_its_own_folder(tmp_path):
    gb10 = "--profile", "gb10", "--processor", "x86_64"
    write(tmp_path, FRAMEWORK | triton("12.8") | {"cuda/bin/ptxas": compiler("13.0")})
    assert decisions(tmp_path, *gb10) == ["UNKNOWN"]
    write(tmp_path / "triton/backends/nvidia/bin/ptxas-blackwell", compiler("12.9"))
    assert decisions(tmp_path, *gb10) == ["ADMIT"]


def test_a_further_cause_of_a_reject_comes_behind_the_causes_of_unknowns(tmp_path):
    write(tmp_path, FRAMEWORK | triton("13.0"))
    for name, targets in ("a", "80"), ("b", "80 90"):
        write(tmp_path, installed(name, "1.0", {f"{name}.so": shared_object(built(name, targets))}))
    status, report = check(tmp_path, "--profile", "v100,t4")
    assert status == 1 and report["findings"][-1]["kind"] == "GAP_KIND_COMPILER"


def test_a_compiler_alone_decides(tmp_path):
    write(tmp_path, triton("12.4"))
    assert decisions(tmp_path, "--profile", "h100-sxm,b200") == ["ADMIT", "REJECT"]


def test_the_toolkits_own_ptxas_is_read():
    status, report = check(shutil.which("ptxas"), "--profile", "v100,b200")
    assert status == 1 and report["findings"][0]["devices"] == [0]
    assert report["oldest_driver"]["reason"] == "a run-time compiler from CUDA 13.0"


@pytest.mark.parametrize("name", ["libnvrtc.so.12", "libnvJitLink.so.12"])
def test_one_compiler_of_a_kind_that_knows_the_gpu_is_enough(tmp_path, name):
    write(tmp_path, FRAMEWORK | {f"old/{name}": compiler("12.4")})
    assert decisions(tmp_path, "--profile", "h100-sxm,b200") == ["ADMIT", "UNKNOWN"]
    assert decisions(tmp_path, "--profile", "b200", "--require", "*/old/*") == ["REJECT"]
    write(tmp_path / "new" / name, compiler("12.9"))
    assert decisions(tmp_path, "--profile", "b200") == ["ADMIT"]


def test_nvrtcs_release_is_also_told_by_its_builtins(tmp_path):
    write(tmp_path, FRAMEWORK | {"libnvrtc-builtins.so.12.4": gcc("int unused;")})
    assert decisions(tmp_path, "--profile", "b200") == ["UNKNOWN"]


def test_a_compiler_sets_the_oldest_driver(tmp_path):
    write(tmp_path, {"libops.so": shared_object(CUDA_12), "libnvrtc.so.13": compiler("13.0")})
    assert check(tmp_path)[1]["oldest_driver"]["branch"] == 580
    assert decisions(tmp_path, "--profile", "l4", "--driver-cuda-version", 550) == ["UNKNOWN"]


@pytest.mark.parametrize("newest, on_b200", [("sm_90a", "UNKNOWN"), ("sm_120a", "ADMIT")])
def test_xla_knows_only_the_gpus_that_its_library_names(tmp_path, newest, on_b200):
    source = f'const char* targets[] = {{"sm_100", "{newest}"}};' + c_array(
        "code", built("k", "ptx80")
    )
    path = write(tmp_path / "xla_cuda_plugin.so", gcc(source))
    assert decisions(path, "--profile", "h100-sxm,b200") == ["ADMIT", on_b200]


def test_an_imported_driver_call_needs_its_driver(tmp_path):
    path = write(tmp_path / "lib.so", importing("cuCtxCreate_v4", CUDA_12))
    on_driver = path, "--profile", "rtx-4090", "--driver-cuda-version"
    done = cli("check", *on_driver, "12.2")
    assert done.returncode == 1
    assert "imports cuCtxCreate_v4, which came with driver 555 (CUDA 12.5)" in done.stdout
    # Branch 540 spans several releases.
    assert [decisions(*on_driver, driver) for driver in (555, 540)] == [["ADMIT"], ["UNKNOWN"]]
    need = check(path)[1]["oldest_driver"]
    assert (need["branch"], need["reason"]) == (555, "imports cuCtxCreate_v4")
    write(path, importing("cuCtxCreate_v4", CUDA_12, weak=True))
    assert decisions(*on_driver, "12.2") == ["ADMIT"]


def test_missing_code_is_told_beside_a_driver_that_is_too_old(tmp_path):
    path = write(tmp_path / "lib.so", importing("cuCtxCreate_v4", built("k", "90")))
    report = check(path, "--profile", "v100", "--driver-cuda-version", 535)[1]
    codes = [violation["code"] for violation in report["devices"][0]["verdict"]["violations"]]
    assert codes == ["CODE_DRIVER_VERSION", "CODE_NO_IMAGE"]


def test_a_driver_that_is_too_old_is_not_told_again_as_a_warning(tmp_path):
    write(tmp_path, FRAMEWORK | {"libcusparseLt.so.0": EVERYWHERE})
    report = check(tmp_path, "--profile", "l4", "--driver-cuda-version", 550)[1]
    assert [finding["decision"] for finding in report["findings"]] == ["DECISION_REJECT"]


def test_gaps_that_one_newer_driver_closes_are_told_once(tmp_path):
    blas = shared_object(built("gemm", "80"), built("hopper", "90a"))
    write(tmp_path, FRAMEWORK | triton("13.0") | installed("blas", "13", {"libcublas.so.13": blas}))
    (finding,) = check(tmp_path, "--profile", "l4", "--driver-cuda-version", 550)[1]["findings"]
    assert len(finding["packages"]) == 3 and "needs a driver for CUDA 13.0" in finding["message"]


def test_a_helper_for_another_processor_counts_only_if_no_binary_fits_the_host(tmp_path):
    write(tmp_path, {"k.fatbin": built("k", "90"), "loader.so": importing("cuLaunchKernel")})
    assert decisions(tmp_path, "--profile", "gh200") == ["UNKNOWN"]
    write(tmp_path / "arm.so", shared_object(built("k", "90"), machine=AARCH64))
    assert decisions(tmp_path, "--profile", "gh200") == ["ADMIT"]


@pytest.mark.parametrize("flags", [[], ["--processor", "x86_64"]])
def test_a_package_may_carry_its_kernels_for_other_processors_too(tmp_path, flags):
    arm = {"tool/arm.so": shared_object(built("k", "90"), machine=AARCH64)}
    own = {"tool/x86.so": shared_object(built("other", "90"))}
    together = write(tmp_path / "a", installed("tool", "1", arm | own))
    apart = write(tmp_path / "b", installed("tool", "1", arm) | installed("more", "1", own))
    assert [decisions(path, "--profile", "h200", *flags)[0] for path in (together, apart)] == [
        "ADMIT",
        "UNKNOWN",
    ]


def test_the_table_has_each_call_that_the_toolkits_header_dates_after_cuda_11():
    prefix = Path(shutil.which("ptxas")).parent.parent
    header = next(prefix.glob("targets/*/include/cudaTypedefs.h")).read_text()
    table = {}
    for release, calls in re.findall(
        r"\{(\d+),([^}]*)\}", (ROOT / "lib/check/driver_calls.inc").read_text()
    ):
        for call in re.findall(r"cu\w+", calls):
            table.setdefault(re.sub(r"_v\d$", "", call), set()).add(int(release))
    dated = {
        (name, int(version) // 1000 * 10 + int(version) % 1000 // 10)
        for name, version in re.findall(r"\*PFN_(cu\w+?)_v(\d{5})\)", header)
        if int(version) > 11000
    }
    assert len(dated) > 150
    # The drivers export this call one release later than the header says.
    assert {(name, release) for name, release in dated if release not in table.get(name, ())} == {
        ("cuGreenCtxGetId", 129)
    }


def test_a_core_library_of_nvidias_must_have_code_for_the_gpu(tmp_path):
    for_pascal = shared_object((BUILT / "effects_before_75.fatbin").read_bytes())
    write(tmp_path, {"libprovider.so": for_pascal, "libcudnn_ops.so.9": shared_object(CUDA_12)})
    status, report = check(tmp_path, "--profile", "sm_61")
    assert status == 3 and report["findings"][0]["fix"].endswith("(cuDNN 9.10 or earlier)")


def test_one_copy_of_a_core_library_that_runs_is_enough_and_sets_the_driver(tmp_path):
    write(tmp_path, {"libops.so": shared_object(CUDA_12), "cu13/libcublas.so.13": EVERYWHERE})
    old_driver = "--profile", "l4", "--driver-cuda-version", 550
    assert check(tmp_path)[1]["oldest_driver"]["branch"] == 580
    assert decisions(tmp_path, *old_driver) == ["UNKNOWN"]
    write(tmp_path / "cu12/libcublas.so.12", shared_object(CUDA_12))
    assert check(tmp_path)[1]["oldest_driver"]["branch"] == 525
    assert decisions(tmp_path, *old_driver) == ["ADMIT"]


def test_nvidias_package_fails_with_its_core_library(tmp_path):
    files = {"libcudnn_ops.so.9": shared_object(CUDA_12), "libcudnn_engines.so.9": EVERYWHERE}
    write(tmp_path, installed("nvidia_cudnn", "9.12", files))
    assert decisions(tmp_path, "--profile", "t4,l4") == ["REJECT", "ADMIT"]
