"""Which missing kernels count against a library, and which fix is offered for them."""

import re

import pytest

from harness import BUILT, check, cli, decisions, error_of, ptx
from shipping import built, c_array, fatbin_of, gcc, installed, kernel, shared_object, write

WIDE = "75 80 90 100 120 ptx120"


def numbered(stem, count):
    return " ".join(f"{stem}{number}" for number in range(count))


def many(targets=WIDE, count=30):
    return built(numbered("op", count), targets)


@pytest.fixture
def library(tmp_path):
    return lambda *fatbins, name="lib.so": write(tmp_path / name, shared_object(*fatbins))


def said(*arguments):
    """The exit status and the text of `launchgate check`."""
    done = cli("check", *arguments)
    return done.returncode, done.stdout


def test_a_kernel_that_is_empty_on_every_target_gets_no_fix(library):
    path = library(many(), built("signal", "!75 !80 !90 !100 !120 !ptx120"))
    status, text = said(path, "--profile", "t4,h100-sxm,b200", "--verbose")
    assert status == 0 and "empty on every target" in text and "fix" not in text.split("VERDICT")[1]
    assert check(path, "--profile", "t4", "--strict")[0] == 1


def test_a_stub_in_code_for_this_gpu_or_a_later_one_is_left_to_verbose(library):
    path = library(many(), built("fp8", "!75 !80 !89 90"))
    status, text = said(path, "--profile", "t4,a100-80gb,a10")
    assert status == 0 and "fp8" in text and "guard" not in text
    assert "guard" in said(path, "--profile", "t4", "--verbose")[1]


def test_a_stub_in_the_older_code_that_a_gpu_falls_back_on_counts(library):
    fatbins = many("80 90"), built("fp8", "!80 90")
    status, text = said(library(*fatbins), "--profile", "l4")
    assert status == 3 and "fp8" in text and "code=sm_89" in text
    # No file shows that such a library never calls the stub.
    assert decisions(library(*fatbins, name="libtorch_cuda.so"), "--profile", "l4") == ["ADMIT"]
    from_ptx = library(many("80"), built("k", "!ptx75 90"), name="libggml-cuda.so")
    assert decisions(from_ptx, "--profile", "l4") == ["UNKNOWN"]


def test_a_stub_in_a_target_with_the_same_instructions_is_guarded_in_a_build_for_this_gpu(library):
    fp8 = built("fp8", "!80 90")
    assert decisions(library(many("80 86 89"), fp8), "--profile", "a10,l4") == ["ADMIT", "UNKNOWN"]
    assert decisions(library(many("80"), fp8), "--profile", "a10") == ["UNKNOWN"]


def test_a_stub_of_a_kernel_that_works_in_older_code_is_guarded(library):
    assert decisions(library(many(), built("k", "90 !100 120")), "--profile", "b300") == ["ADMIT"]
    assert decisions(library(many("75 80"), built("k", "75 !80")), "--profile", "l4") == ["ADMIT"]


def test_kernels_for_older_gpus_count_unless_they_are_few_in_a_build_for_this_one(library):
    ampere = built("ampere_gemm", "80")
    for others, status in (many(), 0), (many(count=1), 3), (many("80 ptx80"), 3):
        found, text = said(library(others, ampere), "--profile", "h100-sxm")
        assert found == status and "ampere_gemm" in text


def test_a_kernel_that_is_only_for_later_plain_targets_counts(library):
    assert decisions(library(many(), built("attend", "80 90")), "--profile", "t4") == ["UNKNOWN"]


def test_a_few_kernels_that_their_own_fatbin_lacks_for_this_gpu_are_guarded(library):
    def lacking(count):
        common = numbered("op", 150).split()
        later = kernel(*common, *numbered("int4_", count).split())
        return library(fatbin_of((kernel(*common), "75"), (later, "80")))

    assert decisions(lacking(1), "--profile", "t4") == ["ADMIT"]
    status, text = said(lacking(2), "--profile", "t4")
    assert status == 3 and "-gencode" not in text


def test_a_gpu_with_kernels_of_its_own_does_not_need_another_gpus(library):
    own = built(numbered("turing", 2), "75")
    assert decisions(
        library(many(), own, built(numbered("ampere", 20), "80")), "--profile", "t4"
    ) == ["ADMIT"]
    assert decisions(
        library(many(), own, built(numbered("ampere", 21), "80")), "--profile", "t4"
    ) == ["UNKNOWN"]
    skips_ampere = built("general", "75 90 100 120")
    assert decisions(library(many(), built("own", "80"), skips_ampere), "--profile", "l4") == [
        "UNKNOWN"
    ]


def test_cubs_empty_kernel_is_no_sign_that_a_library_works(library):
    empty = built("_ZN3cub11EmptyKernelEPf", "!80")
    assert decisions(library(empty), "--profile", "a100-80gb") == ["ADMIT"]
    stubs = built("attend", "!80", stub="traps")
    assert decisions(library(empty, stubs), "--profile", "a100-80gb") == ["UNKNOWN"]


def test_the_hint_for_a_missing_specific_target_comes_first(library):
    path = library(many(), built("fp8", "!80 !90 100"), built("mla", "!80 !90", stub="traps"))
    status, report = check(path, "--profile", "h100-sxm")
    hint = report["findings"][0]
    assert (status, hint["kernel_titles"]) == (0, ["mla"]) and "code=sm_90a" in hint["fix"]
    assert "(mla)" in report["devices"][0]["verdict"]["warnings"][0]["message"]


def test_a_packages_hint_is_conditional_where_no_target_shows_the_need(tmp_path):
    code = shared_object(many(), built("mla", "!80 !90", stub="traps"))
    write(tmp_path, installed("ops", "1.0", {"ops/_C.so": code}))
    hint = check(tmp_path, "--profile", "h100-sxm")[1]["findings"][0]
    assert hint["fix"] == "if the source needs sm_90a, install a build of ops with that target"


def test_a_stub_that_may_want_a_specific_target_is_a_warning_throughout_its_family(library):
    path = library(many("90 120"), built("mla", "!90 !120", stub="traps"))
    gpus = "--profile", "rtx-5090,gb10", "--processor", "x86_64"
    assert decisions(path, *gpus) == ["ADMIT", "ADMIT"]


def test_the_fix_for_a_stub_is_conditional_if_the_kernel_works_only_on_later_gpus(library):
    path = library(many("80"), built("fp8", "!80 90"))
    (finding,) = check(path, "--profile", "l4")[1]["findings"]
    assert finding["fix"].startswith("if the source does not need sm_90, rebuild with")


def test_a_merged_gap_keeps_the_fix_for_a_specific_target(tmp_path):
    files = {"ops/a.so": shared_object(many("90")), "ops/b.so": shared_object(built("k", "100a"))}
    write(tmp_path, installed("ops", "1.0", files))
    (finding,) = check(tmp_path, "--profile", "b300")[1]["findings"]
    assert [line.split(" code for ")[1] for line in finding["fix"].splitlines()] == [
        "sm_103",
        "sm_103a or sm_100f",
    ]


def test_a_kernel_that_requires_a_large_cluster_can_launch(library):
    large = ptx("wide", target="sm_90", directives=".explicitcluster\n.reqnctapercluster 16, 1, 1")
    assert decisions(library(fatbin_of((large, "90"))), "--profile", "h100-sxm") == ["ADMIT"]


@pytest.mark.parametrize(
    "targets, gpu, fix, never",
    [
        ("100a", "b300", "sm_103a or sm_100f", r"code=sm_103\b"),
        ("90a", "b200", "turn this path off", "-gencode"),
        ("120 !121", "gb10", "leave the later target out", "code=sm_121"),
        ("!75 80", "t4", "turn this path off", "-gencode"),
        ("80 120", "h100-sxm", "code=sm_90$", "sm_90a"),
        ("75", "v100", "CUDA 12 or older", "install"),
    ],
)
def test_a_fix_follows_from_the_targets(library, targets, gpu, fix, never):
    path = library(built("k", targets, stub="traps"))
    status, report = check(path, "--profile", gpu, "--processor", "x86_64")
    (finding,) = report["findings"]
    assert status != 0 and re.search(fix, finding["fix"]) and not re.search(never, finding["fix"])


def test_no_rebuild_is_offered_that_the_toolkit_cannot_make(library):
    path = library((BUILT / "lz4.fatbin").read_bytes())
    (finding,) = check(path, "--profile", "b300")[1]["findings"]
    assert finding["fix"].startswith("CUDA 12.8 predates sm_103: with CUDA 12.9 or later, rebuild")


@pytest.mark.parametrize(
    "targets, flags, fix",
    [
        (
            None,
            ["b300"],
            "ops 1.0 for CUDA 12.8 predates sm_103: install a build for CUDA 12.9 or later",
        ),
        ("75 80", ["v100"], "CUDA 13 has dropped sm_70: install a build of ops for CUDA 12"),
        (
            "80",
            ["v100"],
            "install a build of ops for sm_70 if there is one; "
            "otherwise this code needs sm_80 or later",
        ),
        ("80", ["h100-sxm"], "install a build of ops with code for sm_90"),
        ("100a", ["b300"], "install a build of ops with code for sm_103a or sm_100f"),
        (
            "80",
            ["l4", "--driver-cuda-version", 550],
            "install a build of ops for CUDA 12.4, or use driver 580 (CUDA 13.0) or later",
        ),
    ],
)
def test_the_fix_for_a_package_is_another_build_of_it(tmp_path, targets, flags, fix):
    code = built("k", targets) if targets else (BUILT / "lz4.fatbin").read_bytes()
    write(tmp_path, installed("ops", "1.0", {"ops/_C.so": shared_object(code)}))
    report = check(tmp_path, "--profile", *flags)[1]
    assert (
        report["findings"][0]["fix"]
        == report["devices"][0]["verdict"]["violations"][0]["fix"]
        == fix
    )


@pytest.mark.parametrize("command", ["check", "admit"])
def test_kernels_are_waived_by_glob(library, tmp_path, command):
    path = library(many(), built("_ZN4fast6attendIfEEvPf", "80"))

    def run(*globs):
        flags = [word for glob in globs for word in ("--ignore-kernel", glob)]
        return cli(command, path, "--profile", "t4", *flags)

    assert run().returncode == run("other*").returncode == 3
    assert "no kernel has a name" in run("other*").stdout
    for glob in "fast::attend", "*attend<float>", "_ZN4fast*":
        assert run("op1", glob).returncode == 0 and "ignoring 2 kernels" in run("op1", glob).stdout
    assert "every kernel is ignored" in error_of(
        command, path, "--profile", "t4", "--ignore-kernel", "*"
    )


def test_a_waived_kernel_is_still_saved(library, tmp_path):
    path, saved = library(many(), built("attend", "80")), tmp_path / "saved"
    assert check(path, "--profile", "t4", "--ignore-kernel", "attend", "--save", saved)[0] == 0
    assert check(saved, "--profile", "t4")[0] == 3


@pytest.mark.parametrize(
    "name",
    [
        "_ZN3ops4normIfEENSt9enable_ifIXgtLi8ELi0EEvE4typeEPT_",
        "__nv_static_25__1f657720_4_k_cu_82343d94__ZN3ops4normIfEEvPT_",
    ],
)
def test_a_title_has_no_return_type_and_no_files_prefix(library, name):
    findings = check(library(built(name, "80")), "--profile", "t4")[1]["findings"]
    assert findings[0]["kernel_titles"] == ["ops::norm<float>"]


def cubin(name, target):
    whole = built(name, target)
    return whole[whole.index(b"\x7fELF") :]


def test_bare_ptx_and_cubins_in_a_binarys_data_are_found(tmp_path):
    text = kernel("from_ptx", header=".version 8.0\n.target sm_90")
    # A Rust string has no NUL behind it, and other text follows at once.
    source = c_array("a", text + b"called `Option::unwrap()`") + c_array(
        "b", cubin("from_cubin", "80")
    )
    path = write(
        tmp_path / "lib.so", gcc(source + c_array("no_image", b".version %d\n.target %s\n"))
    )
    (part,) = check(path)[1]["parts"]
    assert [target["target"] for target in part["targets"]] == ["sm_80", "PTX sm_90"]
    # The binary's own code picks the image for the GPU.
    assert decisions(path, "--profile", "t4,l4,h100-sxm") == ["REJECT", "ADMIT", "ADMIT"]
    launch = "--kernel", "from_ptx", "--grid", 1, "--profile", "h100-sxm", "--block"
    assert [cli("admit", path, *launch, block).returncode for block in (32, 2048)] == [0, 1]


def test_each_kernel_of_bare_ptx_counts_towards_the_driver(tmp_path):
    def on_t4(*kernels):
        arrays = (
            c_array(f"a{i}", kernel(name, header=f".version {version}\n.target sm_75") + b"\0")
            for i, (name, version) in enumerate(kernels)
        )
        path = write(tmp_path / "lib.so", gcc("".join(arrays)))
        return check(path, "--profile", "t4")[1]["devices"][0]["oldest_driver"]["branch"]

    assert on_t4(("a", "8.0"), ("b", "8.3")) == 545
    assert on_t4(("a", "8.0"), ("a", "8.3")) == 525
