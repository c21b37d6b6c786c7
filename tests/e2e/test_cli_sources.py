"""The command line on executables, shared libraries and Triton caches."""

import json
import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BIN, BUILT, CONFORMANCE, MODULES, check, cli, environment, error_of, json_lines
from shipping import fatbin, importing, shared_object, write

METADATA = CONFORMANCE / "recorded/triton-metadata"


@pytest.fixture
def library(tmp_path):
    return lambda *fatbins: write(tmp_path / "lib.so", shared_object(*fatbins))


def admit(path, profiles, *flags):
    done = cli("admit", path, "--profile", profiles, "--json", *flags)
    return done.returncode, json_lines(done.stdout)


def outcomes(verdicts):
    return [verdict["decision"].removeprefix("DECISION_") for verdict in verdicts]


def test_a_library_loads_where_every_fatbin_does(library):
    path = library(fatbin("a", "80", "90"), fatbin("b", "80", "90"))
    status, (t4, l4) = admit(path, "t4,l4")
    assert (status, outcomes([t4, l4])) == (1, ["REJECT", "ADMIT"])
    assert (l4["fatbins"], l4["images"], l4["fatbins_that_load"]) == (2, 4, 2)
    assert t4["driver_error"] == "CUDA_ERROR_NO_BINARY_FOR_GPU"
    assert t4["reasons"] == [{"fatbins": 2, "reason": "built only for sm_80, sm_90"}]
    shown = cli("inspect", path, "--profile", "l4").stdout
    assert "4 images in 2 fatbins" in shown and "2 of 2 fatbins load" in shown


def test_a_wrong_name_is_answered_from_a_fatbin_that_has_kernels(library):
    path = library(fatbin(None, "90"), fatbin("scale", "90"))
    status, (verdict,) = admit(path, "h200", "--kernel", "scalr", "--grid", 1, "--block", 32)
    assert (status, verdict["violations"][0]["fix"]) == (1, "did you mean scale?")


def test_one_file_built_for_too_few_gpus_is_never_admitted(library):
    status, (verdict,) = admit(library(fatbin("a", "80", "90"), fatbin("b", "80")), "h200")
    assert (status, verdict["fatbins_that_fail"]) == (3, 1)


def test_variants_for_other_gpus_are_a_warning(library):
    status, (verdict,) = admit(library(fatbin("a", "80", "90"), fatbin("b", "90a")), "l4")
    assert (status, verdict["fatbins_that_fail"]) == (0, 1)
    assert "variants for other GPUs" in verdict["warnings"][0]["message"]


def test_a_kernel_is_there_if_any_fatbin_that_loads_has_it(library):
    common = fatbin("a", "80", "90")
    assert admit(library(common, fatbin("b", "80"), fatbin("b", "90")), "l4")[0] == 0
    assert admit(library(common, fatbin("b", "80"), fatbin("b", "75")), "t4")[0] == 3


def test_code_outside_the_usual_section_counts(library):
    path = library(fatbin("a", "75"))
    path.write_bytes(path.read_bytes() + fatbin("a", "90"))
    assert outcomes(admit(path, "h200,l4")[1]) == ["ADMIT", "REJECT"]
    assert admit(path, "h200", "--kernel", "a", "--grid", 1, "--block", 32)[0] == 0


def test_a_library_is_held_to_the_jobs_driver(library):
    path = library(fatbin("a", "80", "90"))
    status, (verdict,) = admit(path, "l4", "--driver-cuda-version", "12.4")
    assert (status, verdict["violations"][0]["code"]) == (1, "CODE_DRIVER_VERSION")


def test_a_kernel_is_found_in_its_fatbin(library):
    path = library(fatbin("a", "80", "90"), fatbin("b", "80"))
    launch = ["--kernel", "b", "--grid", 1, "--block"]
    _, (l4, h200) = admit(path, "l4,h200", *launch, 256)
    assert outcomes([l4, h200]) == ["ADMIT", "REJECT"]
    assert "no fatbin that loads on this GPU (1 of 2)" in h200["violations"][0]["message"]
    _, (too_wide,) = admit(path, "l4", *launch, 512)
    assert too_wide["violations"][0]["code"] == "CODE_THREADS_LAUNCH_BOUNDS"
    plan = cli("plan", path, "--kernel", "b", "--profile", "l4", "--json")
    assert json.loads(plan.stdout)["best_block_size"] == 256
    assert admit(path, "l4", "--grid", 1, "--block", 32) == (2, [])


def test_a_librarys_other_images_narrow_the_scope_and_explain_a_missing_kernel(library):
    built = [(BUILT / f"{name}.fatbin").read_bytes() for name in ("bounds_by_image", "guarded_out")]
    path = library(*built, fatbin("hopper_only", "90a"))

    def violation(kernel):
        _, (verdict,) = admit(path, "a10", "--kernel", kernel, "--grid", 1, "--block", 512)
        return verdict["violations"][0]

    assert violation("k")["scope"] == "SCOPE_THIS_GPU"
    assert "only in the code for sm_89," in violation("cast_f8")["message"]
    assert "only in the code for sm_90a," in violation("hopper_only")["message"]
    assert "only in" not in violation("nowhere")["message"]


def test_no_gpu_code_and_damage_are_errors(library):
    def error(path):
        return error_of("admit", path, "--profile", "l4")

    good = fatbin("a", "80", "90")
    assert "no fatbin" in error("/bin/true")
    assert "damaged at byte" in error(library(good, b"not a fatbin"))
    os.truncate(path := library(good), 500)
    assert "lib.so" in error(path)


def test_progress_is_drawn_only_on_a_terminal(library):
    command = [BIN / "launchgate", "admit", library(fatbin("a", "80", "90")), "--profile", "l4"]
    ours, theirs = pty.openpty()
    with open(ours, "rb", 0) as screen, open(theirs, "wb") as stderr:
        subprocess.run(command, stderr=stderr, env=environment(), check=True)
        assert b"\rReading: 1 file" in screen.read(4096)
    assert cli(*command[1:]).stderr == ""


@pytest.fixture
def cache(tmp_path):
    """Adds a recorded Triton kernel to tmp_path, laid out as Triton does."""

    def add(recorded, entry=None, **changes):
        metadata = json.loads((METADATA / f"triton_{recorded}.json").read_text()) | changes
        folder = tmp_path / (entry or recorded)
        folder.mkdir()
        name = metadata["name"]
        (folder / f"{name}.json").write_text(json.dumps(metadata))
        (folder / f"__grp__{name}.json").write_text('{"child_paths": {}}')
        return Path(shutil.copy(MODULES / f"triton_{recorded}.ptx", folder / f"{name}.ptx"))

    return add


SMALL = "softmax_64x64x1_w8_s1_c1_sm90"


def test_tritons_shared_memory_comes_from_its_metadata(cache, tmp_path):
    fits, too_large = cache("matmul_128x256x64_w8_s3_c1_sm90"), cache(SMALL, shared=245760)
    cache(SMALL, "amd", target={"backend": "hip"})
    done = cli("admit", tmp_path, "--profile", "h200", "--json")
    verdicts = {verdict["module"]: verdict for verdict in json_lines(done.stdout)}
    assert verdicts.keys() == {str(fits), str(too_large)}
    assert verdicts[str(fits)]["decision"] == "DECISION_ADMIT"
    assert verdicts[str(too_large)]["violations"][0]["requested"] == "245760"
    assert done.returncode == 1
    assert "smallest valid" in done.stderr and "left out 1 kernel" in done.stderr


@pytest.mark.parametrize(
    "launcher, profile", [("hash/__triton_launcher.so", "gh200"), ("a/b/wrapper.so", "h200")]
)
def test_a_triton_cache_may_hold_host_code(cache, tmp_path, launcher, profile):
    kernel = cache(SMALL)
    write(tmp_path / launcher, importing("cuLaunchKernel"))
    status, verdicts = admit(tmp_path, profile, "--grid", "3,5")
    assert (status, [verdict["module"] for verdict in verdicts]) == (0, [str(kernel)])
    assert "|grid=[3, 5, 1]|" in verdicts[0]["summary"]


def test_tritons_grid_counts_programs(cache, tmp_path):
    cache("matmul_128x128x64_w4_s4_c2_sm90")
    cache(SMALL, num_ctas=4, cluster_dims=[2, 2, 1])
    status, (new, old) = admit(tmp_path, "h200", "--grid", "3,5")
    assert status == 0
    assert "|grid=[6, 5, 1]|block=[128, 1, 1]|" in new["summary"]
    assert "|grid=[6, 10, 1]|" in old["summary"]


def test_tritons_cooperative_flag_tensor_memory_and_cluster_of_16(cache, tmp_path):
    cache(SMALL, "a", launch_cooperative_grid=True)
    cache(SMALL, "b", tmem_size=64)
    cache(SMALL, "c", num_ctas=16)
    _, verdicts = admit(tmp_path, "h200", "--grid", 5000)
    assert [[v["code"] for v in verdict.get("violations", [])] for verdict in verdicts] == [
        ["CODE_COOPERATIVE_RESIDENCY"],
        ["CODE_TENSOR_MEMORY"],
        [],
    ]


def test_tritons_cubin_comes_before_its_ptx(cache, tmp_path):
    source = cache(SMALL)
    cubin = source.with_suffix(".cubin")
    subprocess.run(["ptxas", "-arch=sm_90a", source, "-o", cubin], check=True)
    status, (verdict,) = admit(tmp_path, "h200")
    assert (status, verdict["module"]) == (0, str(cubin))


@pytest.mark.parametrize(
    ("release", "grid", "status"),
    [
        ({"triton_version": "3.5.1", "cluster_dims": [4, 4, 1]}, 1, 1),
        ({"triton_version": None, "cluster_dims": [16, 1, 1]}, 1, 1),
        ({"triton_version": "3.6.0"}, 1, 0),
        ({"triton_version": "3.10.0+git1234"}, 1, 0),
        ({"triton_version": "3.6.0"}, 0, 0),
        ({"triton_version": "3.5.1", "cluster_dims": [4, 4, 1]}, "4,0", 0),
        ({"triton_version": "3.6.0", "shared": 300000}, 0, 1),
    ],
)
def test_tritons_cluster_of_16_by_release_and_its_empty_grid(
    cache, tmp_path, release, grid, status
):
    cache(SMALL, num_ctas=16, **release)
    assert admit(tmp_path, "h100-sxm", "--grid", grid)[0] == status


def build_with_spills(source, cuda_version):
    """Writes the cubin beside Triton's PTX, as from that toolkit, and returns ptxas's log."""
    source.write_text(source.read_text().replace(".reqntid", ".maxnreg 160\n.reqntid"))
    cubin = source.with_suffix(".cubin")
    command = ["ptxas", "-v", "-arch=sm_90a", source, "-o", cubin]
    log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    # EIATTR_CUDA_API_VERSION, and its four bytes.
    attribute = b"\x04\x37\x04\0"
    older = attribute + cuda_version.to_bytes(4, "little")
    code, count = re.subn(attribute + b".\0\0\0", older, cubin.read_bytes())
    assert count == 1
    cubin.write_bytes(code)
    return log


# Only from CUDA 12.6 on does a cubin mark its spills.
@pytest.mark.parametrize("cuda_version, without_ptx", [(124, 3), (126, 1)])
def test_tritons_ptx_tells_the_spills_of_its_cubin(cache, tmp_path, cuda_version, without_ptx):
    source = cache("matmul_128x256x64_w8_s3_c1_sm90")
    log = build_with_spills(source, cuda_version)
    status, (verdict,) = admit(tmp_path, "h200", "--max-spill-bytes", 0)
    assert status == 1 and f" {verdict['envelope']['spill_bytes']} bytes spill stores" in log
    source.unlink()
    assert admit(tmp_path, "h200", "--max-spill-bytes", 0)[0] == without_ptx


def test_ptx_that_is_too_large_only_leaves_the_spills_unknown(start_daemon, cache, tmp_path):
    source = cache("matmul_128x256x64_w8_s3_c1_sm90")
    build_with_spills(source, 124)
    source.write_text(source.read_text() + "\n" * 2**21)
    daemon = start_daemon("--profile", "h200", "--max-module-bytes", "2MiB")
    assert cli("admit", tmp_path, "--server", daemon.address).returncode == 0
    assert (
        cli("admit", tmp_path, "--server", daemon.address, "--max-spill-bytes", 0).returncode == 3
    )


def test_an_empty_or_broken_cache_is_an_error(cache, tmp_path):
    assert "no Triton kernel" in cli("admit", tmp_path, "--profile", "h200").stderr
    cache(SMALL, num_warps="eight")
    done = cli("admit", tmp_path, "--profile", "h200")
    assert done.returncode == 2 and "softmax.json: num_warps" in done.stderr


def test_check_gives_a_cache_the_decisions_of_admit(cache, tmp_path):
    for source in cache(SMALL), cache(SMALL, "large", shared=245760):
        subprocess.run(
            ["ptxas", "-arch=sm_90a", source, "-o", source.with_suffix(".cubin")], check=True
        )
    status, report = check(tmp_path, "--profile", "h200")
    assert status == admit(tmp_path, "h200")[0] == 1
    assert outcomes(report["devices"][0]["parts"]) == ["REJECT", "ADMIT"]
    assert check(tmp_path, "--profile", "h200", "--ignore", "*/large/*")[0] == 0


def test_an_entry_whose_kernel_is_not_in_its_code_is_rejected(cache, tmp_path):
    cache(SMALL, name="other")
    assert check(tmp_path, "--profile", "h200")[0] == admit(tmp_path, "h200")[0] == 1


def test_a_cache_beside_a_library_does_not_pin_it(cache, library, tmp_path):
    source = cache(SMALL, shared=245760)
    subprocess.run(
        ["ptxas", "-arch=sm_90a", source, "-o", source.with_suffix(".cubin")], check=True
    )
    library(fatbin("a", "80", "90"))
    status, (launch, l4, h200) = admit(tmp_path, "l4,h200")
    # Triton compiles again for the L4, and its autotuner may pass over what fails on the H200.
    assert (status, outcomes([launch, l4, h200])) == (3, ["REJECT", "ADMIT", "UNKNOWN"])
    assert launch["module"] == str(source.with_suffix(".cubin"))


def test_a_library_and_a_cache_can_be_placed(daemon, library, cache, tmp_path):
    cache(SMALL)
    for job in (library(fatbin("a", "80", "90")), tmp_path):
        done = cli("place", job, "--pool", "t4", "--node", daemon.address, "--json")
        ranked = [(p["address"], p["decision"]) for p in json_lines(done.stdout)]
        assert ranked == [(daemon.address, "DECISION_ADMIT"), ("t4", "DECISION_REJECT")]
