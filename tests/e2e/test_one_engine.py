"""`admit`, `check` and `place` give one decision, whatever flags of no consequence are added."""

import json
import os
import random
import shutil
import subprocess

import pytest
from google.protobuf import json_format

from harness import BUILT, MODULES, check, cli, json_lines, pb, ptx
from shipping import AARCH64, SHIPPED, fatbin, fatbin_of, shared_object, write, zipped

ADMIT, REJECT, UNKNOWN = 0, 1, 3
BROKEN = (MODULES / "edge_text_bad_opcode.ptx").read_bytes()
TOO_WIDE = b".visible .entry wide() .reqntid 2048 { ret; }\n"
# For a longer search than CI's.
ROUNDS = int(os.environ.get("LAUNCHGATE_TEST_ROUNDS", 1))


def assembled(path, text):
    write(path.with_suffix(".ptx"), text)
    subprocess.run(["ptxas", "-arch=sm_90", path.with_suffix(".ptx"), "-o", path], check=True)


def triton_entry(**fields):
    return json.dumps({"name": "k", "num_warps": 4, "shared": 0} | fields).encode()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("engine")
    for source in SHIPPED, BUILT:
        shutil.copytree(source, folder, dirs_exist_ok=True)
    contents = {
        "plain.ptx": ptx(),
        "broken.ptx": BROKEN,
        "no_kernel.ptx": (MODULES / "edge_no_entry.ptx").read_bytes(),
        "one_too_wide.ptx": ptx() + TOO_WIDE,
        "libjit.so": shared_object(fatbin("k", "ptx75"), fatbin("other", "80")),
        "libarm.so": shared_object(fatbin("k", "80", "90"), machine=AARCH64),
        "ops.whl": zipped({"ops/_C.so": (SHIPPED / "libgap.so").read_bytes()}),
        "ptx_cache": {"a/k.json": triton_entry(), "a/k.ptx": ptx()},
        "cache": {"a/k.json": triton_entry(), "b/big.json": triton_entry(name="big", shared=2**20)},
    }
    write(folder, contents)
    assembled(folder / "cache/a/k.cubin", ptx())
    assembled(folder / "cache/b/big.cubin", ptx("big"))
    spilling = (MODULES / "triton_attend_64x64x64_w4_s2_c1_sm80.ptx").read_bytes()
    assembled(folder / "spills.cubin", spilling.replace(b".reqntid", b".maxnreg 64\n.reqntid"))
    return folder


# Each input, with a kernel that it has.
INPUTS = {
    "plain.ptx": "k",
    "broken.ptx": "k",
    "no_kernel.ptx": None,
    "one_too_wide.ptx": "wide",
    "spills.cubin": None,
    "guarded_out.fatbin": "cast_f8",
    "trap_stub.fatbin": "gemm",
    "libfrom_80.so": "rmsnorm",
    "libgap.so": "fp4_gemm",
    "libstub.so": "gemm",
    "libtwins.so": "work",
    "libjit.so": "k",
    "libarm.so": "k",
    "default_program": None,
    "relocatable.o": None,
    "ops.whl": "rmsnorm",
    "ptx_cache": "k",
    "cache": "k",
}
GPUS = ["t4", "a10", "h100-sxm", "gh200", "b200"]
DEMANDS = [
    [],
    [],
    ["--max-registers", 16],
    ["--max-spill-bytes", 0],
    ["--min-occupancy", "60%"],
    ["--driver-cuda-version", "12.4"],
]
OF_NO_CONSEQUENCE = [[], ["--json"], ["--ignore", "*/absent/*"], ["--require", "*"]]


def decision(files, command, gpu, *arguments):
    where = "--pool" if command == "place" else "--profile"
    done = cli(command, *arguments, where, gpu, cwd=files)
    assert done.returncode != 2, done.stderr
    return done.returncode


@pytest.mark.parametrize("name", INPUTS)
def test_every_command_gives_the_same_decision(files, name):
    draw = random.Random(name)
    severity = [ADMIT, UNKNOWN, REJECT].index
    named = [[], ["--kernel", INPUTS[name]]] if INPUTS[name] else [[]]
    for kernel in named * ROUNDS:
        gpu, question = draw.choice(GPUS), [name, *kernel, *draw.choice(DEMANDS)]
        expected = decision(files, "check", gpu, *question)
        for command in "admit", "place", "check":
            flags = draw.choice(OF_NO_CONSEQUENCE)
            got = decision(files, command, gpu, *question, *flags)
            assert got == expected, (command, gpu, question, flags)
        strict = {decision(files, each, gpu, *question, "--strict") for each in ("admit", "check")}
        assert len(strict) == 1 and severity(strict.pop()) >= severity(expected), (gpu, question)


@pytest.mark.parametrize(
    "arguments, gpu, expected",
    [
        ("broken.ptx", "h100-sxm", REJECT),
        ("broken.ptx --strict", "h100-sxm", REJECT),
        ("one_too_wide.ptx", "h100-sxm", REJECT),
        ("libfrom_80.so --kernel rmsnorm", "gh200", REJECT),
        ("libarm.so --kernel k", "h100-sxm", UNKNOWN),
        ("libarm.so --kernel k --processor aarch64", "h100-sxm", ADMIT),
        ("libstub.so --kernel gemm", "a10", UNKNOWN),
        ("guarded_out.fatbin", "a10", UNKNOWN),
        ("spills.cubin --max-spill-bytes 0", "h100-sxm", REJECT),
        ("cache --kernel k", "h100-sxm", ADMIT),
        ("cache --kernel k --require *", "h100-sxm", ADMIT),
        ("ptx_cache", "h100-sxm", ADMIT),
    ],
)
def test_the_one_decision_is_the_right_one(files, arguments, gpu, expected):
    for command in "admit", "check", "place":
        assert decision(files, command, gpu, *arguments.split()) == expected, command


@pytest.mark.parametrize("flags", [[], ["--strict"], ["--ignore", "*/absent/*"]])
@pytest.mark.parametrize(
    "arguments",
    [
        "broken.ptx --grid 1 --block 32",
        "plain.ptx --grid 1 --block 2048",
        "effects.cu --grid 1 --block 32",
        "cache/a --grid 1,70000",
    ],
)
def test_no_flag_lifts_the_reject_of_a_launch(files, arguments, flags):
    assert decision(files, "admit", "h100-sxm", *arguments.split(), *flags) == REJECT


@pytest.mark.parametrize("machine, expected", [({}, ADMIT), ({"machine": AARCH64}, REJECT)])
def test_only_the_host_code_counts_in_a_required_part_without_the_kernel(
    tmp_path, machine, expected
):
    other = shared_object(fatbin("other", "75"), **machine)
    write(tmp_path, {"libk.so": shared_object(fatbin("k", "90")), "libother.so": other})
    question = [".", "--kernel", "k", "--require", "*libother.so", "--processor", "x86_64"]
    for command in "admit", "check", "place":
        assert decision(tmp_path, command, "h200", *question) == expected, command


def test_a_grid_applies_to_a_saved_cache_too(files, tmp_path):
    check(files / "cache/a", "--save", tmp_path / "saved")
    grids = [
        decision(files, "admit", "h200", tmp_path / "saved", "--grid", g) for g in (9, "1,70000")
    ]
    assert grids == [ADMIT, REJECT]


def test_each_named_module_is_compiled_and_one_in_a_folder_is_not(files, tmp_path):
    for command in "check", "place":
        assert decision(files, command, "h200", "plain.ptx", "broken.ptx") == UNKNOWN
    assert cli("check", "-", "--profile", "h200", input=BROKEN.decode()).returncode == REJECT
    write(tmp_path, {"broken.ptx": BROKEN})
    assert [check(tmp_path, "--profile", "h200", *f)[0] for f in ([], ["--compile"])] == [0, 1]


def test_what_was_compiled_is_saved(files, tmp_path):
    check(files / "broken.ptx", "--profile", "h200", "--save", tmp_path / "saved")
    assert check(tmp_path / "saved", "--profile", "h200")[0] == REJECT


def test_a_launchs_verdict_tells_of_the_wrong_processor(files):
    launch = ["--kernel", "rmsnorm", "--grid", 1, "--block", 32, "--json"]
    done = cli("admit", files / "libfrom_80.so", *launch, "--profile", "gh200,h200")
    arm, x86 = json_lines(done.stdout)
    assert (arm["decision"], x86["decision"]) == ("DECISION_REJECT", "DECISION_ADMIT")
    assert arm["violations"][0]["fix"] == "install the build for aarch64"


def test_a_gap_that_no_launch_shows_is_told_after_the_launches(files):
    done = cli("admit", files / "guarded_out.fatbin", "--profile", "a10")
    assert "UNKNOWN  as a whole on a10" in done.stdout and "cast_f8" in done.stdout


def test_a_garbled_cubin_in_a_cache_is_never_admitted(tmp_path):
    write(tmp_path, {"k.json": triton_entry(), "k.cubin": b"", "k.ptx": ptx()})
    assert [decision(tmp_path, each, "h200", ".") for each in ("admit", "check")] == [
        REJECT,
        UNKNOWN,
    ]


def test_only_the_fatbin_of_a_named_kernel_goes_to_the_daemon(start_daemon, tmp_path):
    fatbins = [fatbin_of((ptx(f"k{n}"), "90")) for n in range(5)]
    path = write(tmp_path / "lib.so", shared_object(*fatbins))
    daemon = start_daemon("--profile", "h200")
    assert daemon.cli("admit", path, "--kernel", "k3", "--grid", 1, "--block", 32).returncode == 0
    assert daemon.metric("cache_misses_total") == 1


def test_the_rpc_says_which_fact_is_missing_and_names_no_flag(daemon, files, tmp_path):
    check(files / "libarm.so", files / "libjit.so", "--save", tmp_path / "saved")
    facts = json_format.Parse((tmp_path / "saved").read_text(), pb.SavedWorkload()).workload
    options = {"launch": {"contract": {"max_registers": 255}}}
    response = daemon.stub.CheckWorkload(pb.CheckWorkloadRequest(workload=facts, options=options))
    missing = {gap.missing_fact for part in response.devices[0].parts for gap in part.gaps}
    assert {pb.MISSING_FACT_PROCESSOR, pb.MISSING_FACT_COMPILED_PTX} <= missing
    assert "--" not in str(response)
    shown = daemon.cli("check", tmp_path / "saved", "--max-registers", 255).stdout
    assert "give --processor" in shown and "give --compile" in shown
