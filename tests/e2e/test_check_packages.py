"""`launchgate check` on packages: real ones, who owns a part, how parts add up, and the page."""

import json
import re

import pytest

from harness import BUILT, check, cli, decisions, error_of
from images import oci_image
from shipping import (
    EVERYWHERE,
    FROM_80,
    PACKAGES,
    built,
    gcc,
    installed,
    shared_object,
    tar,
    write,
    zipped,
)

SEVEN = "--profile", "v100,t4,a100-80gb,l4,h100-sxm,b200,rtx-5090", "--driver-cuda-version", 580
FRAMEWORK = installed("frame", "2.0", {"frame/libframe.so": EVERYWHERE})


@pytest.mark.parametrize(
    "package, expected",
    [
        ("gromacs-2026.3", "AAAAAAA"),
        ("warp-lang-1.11.1", "AAAAAAA"),
        ("lammps-2025.07.22", "RRAARRR"),
        ("onnxruntime-1.30.0", "UUAAAAA"),
        ("vllm-0.10.2", "UUAAAUU"),
        ("xformers-0.0.34", "RRAARAA"),
    ],
)
def test_a_real_package_gets_its_verdicts_on_one_screen(package, expected):
    shown = cli("check", PACKAGES / f"{package}.json.gz", *SEVEN).stdout
    verdicts = re.search(r"^VERDICT(.*)", shown, re.M)[1].split()
    assert "".join(verdict[0] for verdict in verdicts) == expected
    assert " ".join(package.rsplit("-", 1)) in shown and shown.count("\n") <= 60
    assert "-gencode" not in shown


def test_gromacs_is_told_to_change_nothing():
    findings = check(PACKAGES / "gromacs-2026.3.json.gz", *SEVEN)[1]["findings"]
    assert [(each["kind"], each.get("fix")) for each in findings] == [("GAP_KIND_EMPTY", None)]


def test_vllms_silent_stub_on_a_t4_comes_first():
    first = check(PACKAGES / "vllm-0.10.2.json.gz", *SEVEN)[1]["findings"][0]
    assert (first["kind"], first["devices"]) == ("GAP_KIND_STUB", [1])
    assert any(title.startswith("vllm::awq::gemm") for title in first["kernel_titles"])


def conda_record(name, build, files):
    return json.dumps({"name": name, "version": "2.8.3", "build": build, "files": files}).encode()


RECORD = "site/fast_attention-2.8.3.dist-info/RECORD"
OWNERS = {
    "pip": {RECORD: b'"a,b/ops.so",sha256=x,1\n'},
    "pip on Windows": {RECORD: b'\xef\xbb\xbf"a,b/ops.so",,\r\n'},
    "conda": {"conda-meta/x.json": conda_record("fast-attention", "0", ["site/a,b/ops.so"])},
    "an unpacked conda package": {"info/index.json": conda_record("fast-attention", "0", [])},
    "dpkg": {
        "var/lib/dpkg/info/fast-attention:amd64.list": b"/.\n/site/a,b/ops.so\n",
        "var/lib/dpkg/status": b"Package: fast-attention\nVersion: 2.8.3\n",
    },
}


@pytest.mark.parametrize("metadata", OWNERS.values(), ids=OWNERS)
def test_a_parts_package_is_read_from_metadata_and_saved(tmp_path, metadata):
    files = metadata | {"site/a,b/ops.so": FROM_80}
    for path in write(tmp_path / "env", files), write(tmp_path / "image", oci_image(tar(files))):
        check(path, "--save", tmp_path / "saved")
        report = check(tmp_path / "saved", "--profile", "t4")[1]
        assert report["findings"][0]["packages"] == ["fast-attention 2.8.3"]
        assert report["parts"][0]["package"] == report["devices"][0]["packages"][0]["package"]


def test_damaged_metadata_only_leaves_a_part_without_a_package(tmp_path):
    write(tmp_path, {"conda-meta/x.json": b'{"name": ', "ops.so": FROM_80})
    status, report = check(tmp_path, "--profile", "l4")
    assert status == 0 and "package" not in report["parts"][0]


def test_a_package_is_named_beside_others(tmp_path):
    write(tmp_path, FRAMEWORK | installed("fast_attention", "2.8.3", {"attention.so": FROM_80}))
    done = cli("check", tmp_path, "--profile", "t4")
    assert done.returncode == 3 and "fast-attention 2.8.3 (attention.so) on t4:" in done.stdout


def test_a_cuda_build_with_no_gpu_code_is_named(tmp_path):
    files = {"lib/libquantise_cpu.so": gcc("int quantise;")}
    files["conda-meta/quantise.json"] = conda_record("quantise", "cuda120_py312_0", list(files))
    note = "quantise 2.8.3 is labelled as a CUDA build, but has no GPU code"
    error = error_of("check", write(tmp_path, files))
    assert note in error and "run time" not in error
    done = cli("check", write(tmp_path, FRAMEWORK), "--profile", "a100-80gb")
    assert done.returncode == 0 and note in done.stdout


def test_a_packages_part_for_later_gpus_does_not_count_but_one_for_earlier_gpus_does(tmp_path):
    hopper = shared_object(built("mla", "90a"))
    engine = write(
        tmp_path / "a", installed("engine", "1.0", {"_C.so": EVERYWHERE, "_hopper.so": hopper})
    )
    assert decisions(engine, "--profile", "a100-80gb,b200") == ["ADMIT", "UNKNOWN"]
    assert "_hopper.so" in cli("check", engine, "--profile", "b200").stdout
    for flags in ["--strict"], ["--require", "*_hopper.so"]:
        assert decisions(engine, "--profile", "a100-80gb", *flags) == ["REJECT"]
    apart = write(tmp_path / "b", FRAMEWORK | installed("mla", "1.0", {"_hopper.so": hopper}))
    assert decisions(apart, "--profile", "a100-80gb") == ["UNKNOWN"]


def test_of_a_packages_builds_for_several_releases_the_best_counts(tmp_path):
    builds = {
        "libops_118.so": shared_object((BUILT / "lz4.fatbin").read_bytes()),
        "libops_124.so": shared_object((BUILT / "zstd.fatbin").read_bytes()),
    }
    old_driver = "--profile", "l4", "--driver-cuda-version", 535
    wheel = write(tmp_path / "ops-1.0-py3-none-any.whl", zipped(builds))
    assert decisions(wheel, *old_driver) == ["ADMIT"]
    assert check(wheel)[1]["oldest_driver"]["branch"] == 525
    assert decisions(write(tmp_path / "loose", builds), *old_driver) == ["UNKNOWN"]
    builds["libops_124.so"] = FROM_80
    assert decisions(write(wheel, zipped(builds)), *old_driver) == ["UNKNOWN"]


def test_packages_in_which_next_to_nothing_works_are_rejected(tmp_path):
    large = shared_object(built(" ".join(f"op{number}" for number in range(150)), "80"))
    write(tmp_path, installed("large", "1.0", {"liblarge.so": large}) | FRAMEWORK)
    assert decisions(tmp_path, "--profile", "t4") == ["REJECT"]
    assert decisions(tmp_path, "--profile", "t4", "--require", "*/frame/*") == ["UNKNOWN"]
    write(tmp_path / "own_program", EVERYWHERE + b"\0")
    assert decisions(tmp_path, "--profile", "t4") == ["UNKNOWN"]


def test_a_gap_is_said_once_for_all_its_gpus_and_packages(tmp_path):
    for name in "abc":
        write(
            tmp_path, installed(name, "1.0", {f"{name}/lib.so": shared_object(built(name, "75"))})
        )
    shown = cli("check", tmp_path, "--profile", "p100,v100").stdout
    assert shown.count("problem") == 1
    assert "a 1.0, b 1.0, c 1.0 on p100, v100:" in shown and "no code for sm_60 or sm_70" in shown


def test_many_packages_with_their_own_gaps_fit_a_screen(tmp_path):
    for mask in range(1, 32):
        targets = [sm for bit, sm in enumerate(["75", "80", "90", "100", "120"]) if mask >> bit & 1]
        library = shared_object(built("k", " ".join(targets)))
        write(tmp_path, installed(f"p{mask}", "1.0", {f"p{mask}/lib.so": library}))
    shown = cli("check", tmp_path, *SEVEN).stdout
    assert shown.count("\n") <= 60 and "more gaps" in shown


def test_the_table_has_a_gpu_to_a_column_and_shows_each_ones_driver(tmp_path):
    path = write(tmp_path / "lib.so", EVERYWHERE)

    def driver_rows(*flags):
        shown = cli("check", path, "--profile", *flags).stdout
        return [row.split() for row in re.findall(r"^DRIVER(.*)", shown, re.M)]

    ((recorded, published),) = driver_rows("h100-sxm,h100-pcie")
    assert recorded.startswith("580.") and published == "any"
    assert driver_rows("l4", "--driver-cuda-version", "12.4") == [["CUDA", "12.4"]]
    assert driver_rows("l4", "--driver-cuda-version", "550.54") == [["550.54"]]
    bands = driver_rows("all")
    assert len(bands) > 1 and max(map(len, bands)) <= 8
