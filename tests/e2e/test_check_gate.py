"""`launchgate check` as a CI gate: thresholds, baselines and the reports."""

import html
import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from harness import BUILT, MODULES, check, cli, error_of, ptx
from shipping import EVERYWHERE, FROM_80, SHIPPED, fatbin, fatbin_of, kernel, shared_object, write

BEFORE, AFTER = SHIPPED / "before", SHIPPED / "after"


def failing(*arguments):
    """The exit status, and the kernels of each violation's code."""
    status, report = check(*arguments, "--profile", "h200")
    found = {}
    for part in report["devices"][0]["parts"]:
        for gap in part.get("gaps", []):
            found.setdefault(gap["violation"].get("code"), []).extend(gap["kernel_titles"])
    return status, found


@pytest.mark.parametrize(
    "flag, fails, passes, code",
    [
        ("--min-occupancy", "50%", "20%", "CODE_CONTRACT_OCCUPANCY"),
        ("--max-registers", 64, 128, "CODE_CONTRACT_REGISTERS"),
        ("--block", 1024, 256, "CODE_THREADS_REGISTERS"),
    ],
)
def test_every_kernel_is_held_to_a_threshold(flag, fails, passes, code):
    assert failing(BEFORE, flag, fails) == (1, {code: ["gemm"]})
    assert failing(BEFORE, flag, passes) == (0, {})
    assert failing(BEFORE, flag, fails, "--kernel", "ti*") == (0, {})
    # One part that fails is enough, unlike one that lacks code.
    assert failing(BEFORE, SHIPPED / "libfrom_80.so", flag, fails)[0] == 1


def test_a_threshold_is_one_problem_with_the_worst_kernel_first():
    paths = BEFORE, SHIPPED / "libgap.so"
    (finding,) = (
        each
        for each in check(*paths, "--profile", "l4,h200", "--max-registers", 1)[1]["findings"]
        if each["kind"] == "GAP_KIND_LAUNCH"
    )
    assert finding["kernel_titles"][0] == "gemm" and finding["kernel_count"] == 4
    assert finding["message"].startswith("at worst, ") and finding["devices"] == [0, 1]


def test_local_memory_is_told_from_spills(tmp_path):
    source = (MODULES / "edge_local_4096.ptx").read_bytes()
    path = write(tmp_path / "k.fatbin", fatbin_of((source, "90")))
    assert failing(path, "--max-local-bytes", "1KiB") == (1, {"CODE_CONTRACT_LOCAL_BYTES": ["k"]})
    assert failing(path, "--max-local-bytes", "4KiB")[0] == 0
    assert failing(path, "--max-spill-bytes", 0)[0] == 0


@pytest.mark.parametrize("target", ["sm_80", "sm_90", "sm_120"])
def test_a_cubins_spills_are_those_of_the_compilers_log(tmp_path, target):
    source = (MODULES / "triton_attend_64x64x64_w4_s2_c1_sm80.ptx").read_bytes()
    write(tmp_path / "k.ptx", source.replace(b".reqntid", b".maxnreg 64\n.reqntid"))
    command = ["ptxas", "-v", f"-arch={target}", "k.ptx", "-o", "k.cubin"]
    log = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stderr
    spills = int(re.search(r"(\d+) bytes spill stores", log)[1])
    gate = [tmp_path / "k.cubin", "--profile", target, "--max-spill-bytes"]
    assert [check(*gate, most)[0] for most in (spills - 1, spills)] == [1, 0]


def test_a_threshold_needs_gpus():
    assert "--profile" in error_of("check", BEFORE, "--max-registers", 32)


def test_an_objects_figures_are_those_of_its_link():
    threshold = ["--max-registers", 255]
    assert check(SHIPPED / "relocatable.o", "--profile", "l4", *threshold)[0] == 3
    linked = SHIPPED / "hopper_program"
    assert check(SHIPPED / "relocatable.o", linked, "--profile", "l4", *threshold)[0] == 3
    assert (
        "unknown"
        not in cli("check", SHIPPED / "relocatable.o", linked, "--profile", "l4", *threshold).stdout
    )


def regressions(tmp_path, before, after, *flags):
    saved = tmp_path / "baseline"
    check(write(tmp_path / "v1/lib.so.1", before), "--save", saved)
    status, report = check(write(tmp_path / "v2/lib.so.2", after), "--baseline", saved, *flags)
    found = report.get("regressions", [])
    assert status == (1 if found else 0)
    return [
        (r["kind"].removeprefix("REGRESSION_KIND_"), r.get("on", [])[:1], r.get("kernel_titles"))
        for r in found
    ]


def test_a_lost_architecture_fails_whichever_gpus_are_named(tmp_path):
    before, after = fatbin("k", "75", "80", "90"), fatbin("k", "80", "90")
    for flags in [], ["--profile", "h200"]:
        assert regressions(tmp_path, before, after, *flags) == [("ARCHITECTURE", ["sm_75"], ["k"])]
    assert regressions(tmp_path, after, before) == []
    assert regressions(tmp_path, before, fatbin("renamed", "80", "90")) == [
        ("ARCHITECTURE", ["sm_75"], None)
    ]
    to_jit = regressions(tmp_path, before, fatbin("k", "75", "80", "ptx80"))
    assert to_jit == [("ARCHITECTURE", ["sm_90"], ["k"])]


def test_a_newer_driver_fails(tmp_path):
    lz4, zstd = ((BUILT / f"{name}.fatbin").read_bytes() for name in ("lz4", "zstd"))
    assert regressions(tmp_path, lz4, zstd) == [("DRIVER", [], None)]
    assert regressions(tmp_path, zstd, lz4) == []


def test_lower_occupancy_and_new_local_memory_fail(tmp_path):
    plain, local = (
        fatbin_of(((MODULES / f"edge_{name}.ptx").read_bytes(), "90"))
        for name in ("plain", "local_4096")
    )
    assert regressions(tmp_path, plain, local) == [("LOCAL_MEMORY", ["sm_90"], ["k"])]
    assert regressions(tmp_path, local, plain) == []
    light, heavy = ((folder / "libtiles.so").read_bytes() for folder in (BEFORE, AFTER))
    assert regressions(tmp_path, light, heavy, "--profile", "l4") == [
        ("OCCUPANCY", ["l4"], ["tile"])
    ]


def test_a_kernel_keeps_its_identity_when_its_namespaces_hash_changes(tmp_path):
    def build(hashed, *targets):
        text = ptx(f"_ZN19_GLOBAL__N__{hashed}1kEv")
        return fatbin_of(*((text, target) for target in targets))

    (found,) = regressions(tmp_path, build("aaaaaaa", "75", "80"), build("bbbbbbb", "80"))
    assert found == ("ARCHITECTURE", ["sm_75"], ["(anonymous namespace)::k"])


@pytest.fixture
def releases(tmp_path):
    """The second release drops the T4, and no longer needs the JIT on an H100."""
    text = kernel("k", header=".version 9.0\n.target sm_75")
    old = write(
        tmp_path / "old.so", shared_object(fatbin_of(*((text, sm) for sm in ("75", "80", "ptx80"))))
    )
    return write(tmp_path / "new.so", shared_object(fatbin("k", "80", "90"))), "--baseline", old


def test_only_named_holds_a_baseline_to_the_named_gpus_and_lists_gains(releases):
    gpus = "--profile", "a100-80gb,h100-sxm"
    assert check(*releases, *gpus)[0] == 1
    status, report = check(*releases, *gpus, "--only-named")
    (gain,) = report["gains"]
    assert (status, gain["on"], gain["message"]) == (0, ["sm_90"], "native code replaces the JIT")
    assert check(*releases, "--profile", "t4", "--only-named")[1]["regressions"][0]["on"] == [
        "sm_75"
    ]
    assert "need --baseline" in error_of("check", releases[0], *gpus, "--only-named")
    assert "needs GPUs or a driver" in error_of("check", *releases, "--only-named")


def test_only_named_holds_a_baseline_to_the_named_driver():
    builds = BUILT / "zstd.fatbin", "--baseline", BUILT / "lz4.fatbin", "--only-named"
    for gpus in [], ["--profile", "a100-80gb"]:
        on = [check(*builds, *gpus, "--driver-cuda-version", driver)[1] for driver in (550, 535)]
        assert [len(report.get("regressions", [])) for report in on] == [0, 1]


def test_a_newer_driver_is_no_regression_on_a_gpu_that_no_older_one_runs(tmp_path):
    def build(name, version):
        text = kernel("k", header=f".version {version}\n.target sm_80")
        return write(tmp_path / name, shared_object(fatbin_of((text, "ptx80"))))

    builds = build("new.so", "8.7"), "--baseline", build("old.so", "8.0"), "--only-named"
    assert [check(*builds, "--profile", gpu)[0] for gpu in ("l4", "rtx-5090")] == [1, 0]


def test_the_heading_agrees_with_the_table_and_the_baseline_is_named(releases):
    def markdown(*flags):
        return cli("check", *releases, "--markdown", "-", "--profile", *flags).stdout

    elsewhere = markdown("a100-80gb,h100-sxm")
    assert elsewhere.startswith("### launchgate check: ADMIT; 1 regression on other GPUs\n")
    assert "| same | better |" in elsewhere and f"Against the baseline {releases[2]}:" in elsewhere
    lost = markdown("t4,l4")
    assert lost.startswith("### launchgate check: REJECT on 1 GPU, ADMIT on 1 GPU; 1 regression\n")
    assert "| **worse** | same |" in lost


def test_an_intended_change_is_accepted_by_what_the_report_suggests(releases):
    (regression,) = check(*releases)[1]["regressions"]
    status, report = check(*releases, "--accept", regression["accept"])
    assert (status, report["accepted_regressions"][0]["on"]) == (0, regression["on"])
    assert check(*releases, "--accept", "sm_75")[1]["regressions"][0]["on"] == regression["on"][1:]
    for glob, status in ("occupancy", 0), ("occupancy:ti*", 0), ("l4", 0), ("driver:tile", 1):
        found = check(AFTER, "--baseline", BEFORE, "--profile", "l4", "--accept", glob)
        assert (found[0], len(found[1].get("notes", []))) == (status, status)


def test_a_lost_gpu_ranks_above_a_register_more(tmp_path):
    for folder, targets in (BEFORE, ["75", "80"]), (AFTER, ["80"]):
        files = {
            "tiles.so": (folder / "libtiles.so").read_bytes(),
            "k.so": shared_object(fatbin("k", *targets)),
        }
        write(tmp_path / folder.name, files)
    flags = "--baseline", tmp_path / "before", "--profile", "l4", "--max-registers", 64
    shown = cli("check", tmp_path / "after", *flags).stdout
    assert shown.index("no longer runs") < shown.index("occupancy fell") < shown.index("threshold")


def test_one_file_can_be_the_baseline_and_be_saved_again(tmp_path):
    saved = tmp_path / "saved"
    check(BEFORE, "--save", saved)
    assert [check(AFTER, "--baseline", saved, "--save", saved)[0] for _ in range(2)] == [1, 0]
    assert "--baseline" in error_of("check", AFTER, "--baseline", tmp_path / "missing")


NAME = "a|b `c` <script>&amp;[x](y) @you _z_ \\ ]]>.so"


@pytest.fixture
def odd(tmp_path):
    write(tmp_path / "env", {NAME: FROM_80, "two\nlines\x1b[31m.so": EVERYWHERE})
    return tmp_path / "env"


def test_names_stay_text_in_markdown(odd):
    done = cli("check", odd, "--profile", "t4,l4", "--markdown", "-")
    rows = [line for line in done.stdout.split("\n") if line.startswith("|")]
    assert done.returncode == 3 and [row.count("|") for row in rows] == [5] * 6
    cell = re.fullmatch(r" <code>([^<`\[@\\]*)</code> ", rows[2].split("|")[1])
    assert html.unescape(cell[1]) == NAME
    assert set(re.findall(r"<(/?\w+)", done.stdout)) == {"code", "/code", "pre", "/pre"}
    assert "\x1b" not in done.stdout + cli("check", odd, "--profile", "t4").stdout


def test_junit_has_a_case_for_each_part_and_is_written_beside_the_text(odd, tmp_path):
    flags = ["--profile", "t4,l4", "--junit", tmp_path / "junit.xml", "--baseline", BEFORE]
    assert "VERDICT" in cli("check", odd, *flags).stdout
    t4, l4, baseline = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert [(s.get("tests"), s.get("failures"), s.get("errors")) for s in (t4, l4, baseline)] == [
        ("3", "1", "1"),
        ("3", "0", "0"),
        ("4", "0", "0"),
    ]
    assert t4[1].get("name") == f"{odd}/{NAME}" and "rmsnorm" in t4[1].find("failure").text
    worse = cli("check", AFTER, "--baseline", BEFORE, "--junit", "-").stdout
    assert ElementTree.fromstring(worse).find(".//testcase[failure]").get("name") == "occupancy"


def test_a_saved_workloads_text_is_made_printable(tmp_path):
    check(SHIPPED / "libfrom_80.so", "--save", tmp_path / "saved")
    saved = json.loads((tmp_path / "saved").read_text())
    saved["workload"]["parts"][0]["path"] = "\x1b[2J"
    saved["workload"]["notes"] = ["\x1b[2J"]
    shown = cli("check", write(tmp_path / "saved", json.dumps(saved).encode())).stdout
    assert shown.count("\\x1b[2J") == 3 and "\x1b" not in shown


def test_copies_of_a_library_share_a_row_and_a_gap(tmp_path):
    for number in range(40):
        shutil.copy(SHIPPED / "libfrom_80.so", tmp_path / f"lib{number}.so")
    write(tmp_path / "odd_one.so", shared_object(fatbin("k", "75")))
    short = cli("check", tmp_path, "--profile", "t4").stdout
    assert " and 34 more" in short and "odd_one.so" in short
    assert short.count("rmsnorm") == short.count("no code for sm_75") == 1
    assert cli("check", tmp_path, "--profile", "t4", "--verbose").stdout.count("lib39.so") == 2
