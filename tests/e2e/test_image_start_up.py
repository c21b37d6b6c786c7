"""Whether a container image starts, and which libcuda its job loads."""

import json
import shutil
import subprocess
import tarfile

import pytest

from harness import check, cli, decisions, error_of
from images import compat, cuda_base, docker_archive, libcuda, link, oci_image
from shipping import EVERYWHERE, kernel, tar, write

# Code that needs driver 525, and code that needs 580.
CUDA_12 = {"app/k.ptx": kernel("k")}
CUDA_13 = {"app/ops.so": EVERYWHERE}
OLD_COMPAT = "/usr/local/cuda-12.9/compat"


@pytest.fixture
def image(tmp_path):
    """image(env, *layers) gives the path of a `docker save`."""
    return lambda env, *layers: write(
        tmp_path / "job.tar", docker_archive(*map(tar, layers), env=env)
    )


def on(profile, driver):
    return ["--profile", profile, *(["--driver-cuda-version", driver] if driver else [])]


def verdict(*args):
    return check(*args)[1]["devices"][0]["verdict"]


@pytest.mark.parametrize(
    "condition, profile, driver, decision",
    [
        ("cuda>=12.4", "l4", "550.54", "ADMIT"),
        ("cuda>=12.4", "l4", "535.104", "REJECT"),
        ("cuda>=12.4", "l4", "12.2", "REJECT"),
        ("cuda>=12.10", "l4", "575", "REJECT"),
        ("cuda=12", "l4", "525", "ADMIT"),
        ("cuda>12.2 driver>=535,driver<536", "l4", "535", "ADMIT"),
        ("cuda>12.2,driver>=535", "l4", "535", "REJECT"),
        ("driver>=535.104", "l4", "535.54.03", "REJECT"),
        ("driver>=535.104", "l4", "535.104.05", "ADMIT"),
        ("driver>=535.104", "l4", "535", "UNKNOWN"),
        ("driver=535", "l4", "535", "REJECT"),
        ("driver!=535.104.05", "l4", "535.104.05", "REJECT"),
        ("arch>=8.0", "t4", None, "REJECT"),
        ("arch>=8.0", "l4", None, "ADMIT"),
        ("driver<570", "l4", None, "UNKNOWN"),
        ("cuda>=14.0", "l4", "700", "UNKNOWN"),
        ("BRAND=NVIDIA", "h200", "580", "ADMIT"),
        ("brand!=nvidia", "rtx-4090", "580", "ADMIT"),
        ("brand=tesla", "t4", "580", "UNKNOWN"),
        ("brand=tesla brand=nvidia", "sm_86", "580", "UNKNOWN"),
        ("cuda>=11.0 nonsense", "l4", "580", "ADMIT"),
        ("nonsense cuda>=11.0", "l4", "580", "REJECT"),
        ("cuda>=v12", "l4", "580", "REJECT"),
        ("", "l4", "580", "ADMIT"),
    ],
)
def test_a_condition_is_read_as_the_legacy_hook_reads_it(
    image, condition, profile, driver, decision
):
    path = image([f"NVIDIA_REQUIRE_OWN={condition}"], CUDA_12)
    assert decisions(path, *on(profile, driver), "--runtime", "legacy") == [decision]


@pytest.mark.parametrize(
    "env, flags, decision",
    [
        ([], [], "UNKNOWN"),
        ([], ["--runtime", "legacy"], "REJECT"),
        ([], ["--runtime", "enroot"], "REJECT"),
        ([], ["--runtime", "cdi"], "ADMIT"),
        ([], ["--runtime", "apptainer"], "ADMIT"),
        (["NVIDIA_DISABLE_REQUIRE=true"], [], "ADMIT"),
        (["NVIDIA_DISABLE_REQUIRE=yes"], ["--runtime", "legacy"], "REJECT"),
        (["NVIDIA_DISABLE_REQUIRE=0"], ["--runtime", "enroot"], "ADMIT"),
        ([], ["--env", "NVIDIA_DISABLE_REQUIRE=1"], "ADMIT"),
        ([], ["--env", "NVIDIA_REQUIRE_CUDA=cuda>=12.0"], "ADMIT"),
        (["NVIDIA_REQUIRE_CUDA=", "CUDA_VERSION=12.4.1"], ["--runtime", "legacy"], "REJECT"),
        (["NVIDIA_REQUIRE_CUDA=", "NVIDIA_REQUIRE_JETPACK=csv-mounts=all"], [], "ADMIT"),
    ],
)
def test_runtimes_and_variables_decide_whether_a_condition_counts(image, env, flags, decision):
    path = image(["NVIDIA_REQUIRE_CUDA=cuda>=12.4", *env], CUDA_12)
    assert decisions(path, *on("l4", 535), *flags) == [decision]


def test_where_runtimes_differ_the_report_says_how(image):
    path = image(["NVIDIA_REQUIRE_CUDA=cuda>=12.4"], CUDA_12)
    text = cli("check", path, *on("l4", 535)).stdout
    assert "under the container toolkit's legacy hook, the container does not start" in text
    assert "under the container toolkit's CDI mode the container starts" in text
    assert "use driver 550 (CUDA 12.4) or later" in text and "--runtime" in text
    assert "--runtime takes" in error_of("check", path, "--runtime", "docker")
    assert "NAME=VALUE" in error_of("check", path, "--env", "LD_LIBRARY_PATH")


@pytest.mark.parametrize(
    "profile, driver, decision",
    [
        ("rtx-4090", "570.211.01", "REJECT"),
        ("rtx-4090", "575.51", "ADMIT"),
        ("a100-80gb", "535.183", "ADMIT"),
        ("rtx-a6000", "550", "ADMIT"),
        ("a100-80gb", "545.23", "UNKNOWN"),
        ("h100-sxm", "580.105", "ADMIT"),
        ("rtx-4090", None, "ADMIT"),
    ],
)
def test_an_official_base_image(image, profile, driver, decision):
    assert decisions(image(*cuda_base("575.57.08"), CUDA_12), *on(profile, driver)) == [decision]


def test_a_refused_image_names_its_condition_and_the_driver_that_would_do(image):
    answer = verdict(image(*cuda_base("575.57.08"), CUDA_12), *on("rtx-4090", "570.211.01"))
    assert "NVIDIA_REQUIRE_CUDA asks for cuda>=12.9" in answer["violations"][0]["message"]
    assert "use driver 575" in answer["violations"][0]["fix"]


def test_a_newer_cuda_compat_fails_on_geforce_under_both_of_the_toolkits_modes(image):
    env, files = cuda_base("595.45.04")
    answer = verdict(
        image([*env, "NVIDIA_DISABLE_REQUIRE=1"], files, CUDA_12), *on("rtx-4090", 580)
    )
    assert answer["driver_error"] == "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE"
    assert "error 804" in answer["violations"][0]["message"]


@pytest.mark.parametrize(
    "driver, decision", [(535, "ADMIT"), (550, "REJECT"), (570, "ADMIT"), (575, "REJECT")]
)
def test_cuda_compat_runs_on_the_branches_of_its_own_note(image, driver, decision):
    path = image([], cuda_base("595.45.04")[1], CUDA_13)
    assert decisions(path, *on("h100-sxm", driver)) == [decision]


@pytest.mark.parametrize(
    "library_path, driver, error",
    [
        ("/usr/local/cuda/compat", "580.105", "SYSTEM_DRIVER_MISMATCH"),
        (f"/opt/lib::{OLD_COMPAT}/../compat//", "580.105", "SYSTEM_DRIVER_MISMATCH"),
        (OLD_COMPAT, "575.64.03", "SYSTEM_DRIVER_MISMATCH"),
        (OLD_COMPAT, "575.57.08", None),
        (OLD_COMPAT, "570.86", None),
        (f"/usr/lib/x86_64-linux-gnu:{OLD_COMPAT}", "580.105", None),
        ("/usr/local/cuda/lib64/stubs", "580.105", "STUB_LIBRARY"),
        (f"/usr/lib/aarch64-linux-gnu:{OLD_COMPAT}", "580.105", "SYSTEM_DRIVER_MISMATCH"),
        ("/opt/stubs", "580.105", None),
    ],
)
def test_the_first_libcuda_of_the_library_path_is_loaded(image, library_path, driver, error):
    stubs = {
        "usr/local/cuda-12.9/lib64/stubs/libcuda.so": libcuda(),
        "usr/local/cuda-12.9/lib64/stubs/libcuda.so.1": link("libcuda.so"),
        # The loader asks for libcuda.so.1.
        "opt/stubs/libcuda.so": libcuda(),
    }
    path = image([f"LD_LIBRARY_PATH={library_path}"], cuda_base("575.57.08")[1], stubs, CUDA_12)
    answer = verdict(path, *on("h100-sxm", driver))
    expected = ("DECISION_REJECT", f"CUDA_ERROR_{error}") if error else ("DECISION_ADMIT", None)
    assert (answer["decision"], answer.get("driver_error")) == expected


@pytest.mark.parametrize("driver", [None, "575"])
def test_a_cuda_compat_that_comes_first_needs_the_nodes_whole_version(image, driver):
    path = image([f"LD_LIBRARY_PATH={OLD_COMPAT}"], cuda_base("575.57.08")[1], CUDA_12)
    done = cli("check", path, *on("l4", driver))
    assert done.returncode == 3 and "whole driver version" in done.stdout


def test_ld_so_conf_counts_in_cdi_mode_and_a_later_layer_can_undo_it(image):
    env, files = cuda_base("575.57.08")
    first = {"etc/ld.so.conf.d/00-compat.conf": f"{OLD_COMPAT}/\n".encode(), **CUDA_12}
    flags = [image(env, files, first), *on("h100-sxm", "580.105")]
    assert "/etc/ld.so.conf.d/00-compat.conf" in verdict(*flags)["reason"]
    by_runtime = [
        decisions(*flags, "--runtime", name)[0] for name in ("cdi", "legacy", "apptainer")
    ]
    assert by_runtime == ["REJECT", "ADMIT", "ADMIT"]
    image(env, files, first, {"etc/ld.so.conf.d/.wh.00-compat.conf": b""})
    assert decisions(*flags) == ["ADMIT"]


@pytest.mark.parametrize(
    "config",
    [
        {"00.conf": OLD_COMPAT},
        {"zz.conf": OLD_COMPAT},
        {"00.txt": OLD_COMPAT},
        {"00.conf": f"# {OLD_COMPAT}"},
        {"00.conf": "  /usr/local/cuda/compat  # for old nodes"},
        {"00.conf": f"/usr/lib/x86_64-linux-gnu\n{OLD_COMPAT}"},
        {"00.conf": "include more/*", "more/a": OLD_COMPAT},
    ],
)
def test_ld_so_conf_is_read_as_ldconfig_reads_it(image, tmp_path, config):
    files = cuda_base("575.57.08")[1] | CUDA_12
    files |= {f"etc/ld.so.conf.d/{name}": f"{text}\n".encode() for name, text in config.items()}
    path = image([], files)
    root = tmp_path / "root"
    mounted = {"usr/lib/x86_64-linux-gnu/libcuda.so.580.105.08": libcuda()}
    tarfile.open(write(tmp_path / "root.tar", tar(files | mounted))).extractall(
        root, filter="fully_trusted"
    )
    ldconfig = shutil.which("ldconfig", path="/usr/sbin:/sbin")

    def node_comes_first(*folders):
        subprocess.run([ldconfig, "-r", root, *folders], check=True, capture_output=True)
        cache = subprocess.check_output([ldconfig, "-p", "-C", root / "etc/ld.so.cache"], text=True)
        return "/usr/lib/" in cache.splitlines()[1]

    # The legacy hook names the node's folder on ldconfig's command line.
    for runtime, folders in ("cdi", []), ("legacy", ["/usr/lib/x86_64-linux-gnu"]):
        expected = "ADMIT" if node_comes_first(*folders) else "REJECT"
        assert decisions(path, *on("l4", "580.105.08"), "--runtime", runtime) == [expected]


@pytest.mark.parametrize(
    "files",
    [
        compat("opt/conda/cuda-compat", "590.48.01"),
        compat("usr/local/cuda-13.1/compat", "590.48.01"),
        compat("usr/local/cuda/compat", "595.45.04") | compat("usr/local/cuda/compat", "590.48.01"),
    ],
    ids=["elsewhere", "no link", "two libraries"],
)
def test_a_cuda_compat_that_nothing_loads_is_no_help(image, files):
    flags = [image([], files, CUDA_13), *on("h100-sxm", "535.104")]
    done = cli("check", *flags)
    assert done.returncode == 1 and "first in LD_LIBRARY_PATH" in done.stdout
    folder = next(iter(files)).rpartition("/")[0]
    assert decisions(*flags, "--env", f"LD_LIBRARY_PATH=/{folder}") == ["ADMIT"]


def test_gke_loads_no_cuda_compat_and_needs_its_own_folder_on_the_path(image):
    path = image(*cuda_base("595.45.04"), CUDA_13)
    gke = ["--runtime", "gke", "--env", "LD_LIBRARY_PATH=/usr/local/nvidia/lib64"]
    assert [decisions(path, *on("l4", driver), *gke)[0] for driver in (535, 580)] == [
        "REJECT",
        "ADMIT",
    ]
    assert "/usr/local/nvidia/lib64" in verdict(path, *on("l4", 580), *gke[:2])["reason"]


def test_a_cuda_compat_with_no_note_is_trusted_only_on_the_branches_that_the_image_names(image):
    files = compat("usr/local/cuda/compat", "550.54.15") | CUDA_12
    assert decisions(image([], files), *on("h100-sxm", 535)) == ["UNKNOWN"]
    path = image(
        ["NVIDIA_REQUIRE_CUDA=cuda>=12.4 brand=nvidia,driver>=535,driver<536"],
        files,
    )
    assert decisions(path, *on("h100-sxm,rtx-4090", 535)) == ["ADMIT", "REJECT"]


def test_a_cuda_compat_that_only_an_entrypoint_links_is_unknown_where_it_is_needed(image):
    files = compat("usr/local/cuda/compat/lib.real", "590.48.01") | CUDA_13
    path = image(["LD_LIBRARY_PATH=/usr/local/cuda/compat/lib"], files)
    assert "entrypoint" in verdict(path, *on("l4", 535))["reason"]
    assert decisions(path, *on("l4,rtx-4090", 580)) == ["ADMIT", "ADMIT"]


def test_a_driver_that_was_installed_in_the_image_counts_only_if_it_is_newer(image):
    path = image([], compat("usr/lib/x86_64-linux-gnu", "575.57.08"), CUDA_12)
    assert [decisions(path, *on("rtx-4090", driver))[0] for driver in (570, 580)] == [
        "REJECT",
        "ADMIT",
    ]


def test_one_images_cuda_compat_does_not_help_another(image, tmp_path):
    helped = image(*cuda_base("595.45.04"), CUDA_13)
    plain = write(tmp_path / "plain", oci_image(tar(CUDA_13)))
    (device,) = check(helped, plain, *on("l4", 535))[1]["devices"]
    assert [part["decision"] for part in device["parts"]] == ["DECISION_ADMIT", "DECISION_REJECT"]


def test_an_image_that_does_not_start_fails_as_a_part_does(image, tmp_path):
    image(["NVIDIA_REQUIRE_ARCH=arch>=9.0"], CUDA_12)
    flags = [write(tmp_path, CUDA_13), *on("l4", 580), "--runtime", "legacy"]
    assert decisions(*flags) == ["UNKNOWN"]
    assert decisions(*flags, "--strict") == decisions(*flags, "--require", "*.ptx") == ["REJECT"]


def test_outside_an_image_cuda_compat_makes_a_reject_unknown(tmp_path):
    write(tmp_path, {"cuda-compat/libcuda.so.595.45.04": libcuda("595.45.04"), **CUDA_13})
    assert [decisions(tmp_path, *on("l4", driver))[0] for driver in (550, 580)] == [
        "UNKNOWN",
        "ADMIT",
    ]


@pytest.mark.parametrize(
    "version, code, branches",
    [("575.57.08", CUDA_12, [535, 575, 565]), ("595.45.04", CUDA_13, [535, 595, 570])],
)
def test_the_oldest_driver_counts_start_up(image, version, code, branches):
    path = image(*cuda_base(version), code)
    report = check(path, "--profile", "a100-80gb,rtx-4090,b200")[1]
    assert [device["oldest_driver"]["branch"] for device in report["devices"]] == branches
    # With no GPU named, the answer holds for every brand.
    assert check(path)[1]["oldest_driver"]["branch"] == branches[1]


def test_an_image_that_starts_on_no_branch_has_no_oldest_driver(image):
    path = image([f"LD_LIBRARY_PATH={OLD_COMPAT}"], cuda_base("575.57.08")[1], CUDA_12)
    assert (
        "no branch is sure to work: LD_LIBRARY_PATH"
        in cli("check", path, "--profile", "rtx-4090").stdout
    )
    assert check(path, "--profile", "rtx-4090,l4")[1]["oldest_driver"]["branch"] == 535
    assert "but LD_LIBRARY_PATH puts" in check(path)[1]["oldest_driver"]["reason"]


def test_a_saved_workload_keeps_start_up_and_no_other_variable(image, tmp_path, daemon):
    env, files = cuda_base("575.57.08")
    path = image([*env, "TOKEN=secret", f"LD_LIBRARY_PATH={OLD_COMPAT}"], files, CUDA_12)
    saved = tmp_path / "saved.json"
    expected = check(path, "--profile", "h100-sxm", "--save", saved)
    assert expected[0] == 1 and check(saved, "--profile", "h100-sxm") == expected
    assert "secret" not in saved.read_text()
    served = json.loads(daemon.cli("check", saved, "--json").stdout)
    assert served["findings"] == expected[1]["findings"]


def test_each_runtime_has_its_own_folder_for_the_nodes_libcuda(image):
    flags = [image([], cuda_base("575.57.08")[1], CUDA_12), *on("l4", 580)]
    for first, runtime, decision in [
        ("/usr/lib64", "legacy", "UNKNOWN"),
        ("/.singularity.d/libs", "apptainer", "ADMIT"),
        ("/.singularity.d/libs", "legacy", "REJECT"),
    ]:
        path = f"LD_LIBRARY_PATH={first}:/usr/local/cuda/compat"
        assert decisions(*flags, "--runtime", runtime, "--env", path) == [decision]
    assert "take /usr/local/cuda/compat out of" in cli("check", *flags, "--env", path).stdout


def test_an_image_that_no_longer_starts_is_a_regression(image, tmp_path):
    env, files = cuda_base("575.57.08")
    check(image(env, files, CUDA_12), "--save", good := tmp_path / "good")
    path = image([*env, f"LD_LIBRARY_PATH={OLD_COMPAT}"], files, CUDA_12)
    status, report = check(path, "--baseline", good)
    assert (status, "gains" in report) == (1, False)
    assert "error 803" in report["regressions"][0]["message"] and "error 803" in report["notes"][0]
    assert check(path, "--baseline", good, "--only-named", *on("l4", 570))[0] == 0
    assert [gain["message"] for gain in check(good, "--baseline", path)[1]["gains"]] == [
        "the image now starts"
    ]


def test_an_affinity_keeps_out_the_drivers_that_some_brand_fails_on(image):
    path = image(*cuda_base("575.57.08"), CUDA_12)
    for flags in [], ["--driver-cuda-version", 580]:
        affinity = cli("place", path, "--pool", "l4", "--affinity", *flags).stdout
        assert '"12.8"' in affinity and '"12.9"' not in affinity
