"""Site files: `check --site`, `place --site`, the constraint for Slurm, and `draft-site`."""

import os

import pytest
import yaml

from harness import check, cli, decisions, error_of, json_lines, ptx
from placing import kind, printed, site_file
from shipping import EVERYWHERE, FROM_80, SHIPPED, write

LIBRARY = SHIPPED / "libfrom_80.so"
NO_NODE = "launchgate_no_fitting_node\n"
KINDS = [
    kind("turing", "t4", slurm="gpu_cc:7.5"),
    kind("ampere-old", "a100-80gb", "535.183", slurm="a100_r535"),
    kind("ampere", "a100-80gb", slurm="a100_r580"),
    kind("hopper", "h100-sxm", slurm="h100"),
    kind("grace", "sm_90", processor="arm64", slurm="gh200"),
]


@pytest.fixture
def site(tmp_path):
    return site_file(tmp_path / "site.yaml", *KINDS)


def test_each_kind_is_checked_with_its_own_driver_and_processor(site):
    assert decisions(LIBRARY, "--site", site) == ["REJECT", "REJECT", "ADMIT", "ADMIT", "REJECT"]
    assert decisions(LIBRARY, "--site", site, "--device", "ampere") == ["ADMIT"]
    assert decisions(LIBRARY, "--site", site, "--driver-cuda-version", "580")[1] == "ADMIT"
    assert "ampere-old" in cli("check", LIBRARY, "--site", site).stdout


def test_a_launch_is_judged_with_the_kinds_driver(tmp_path):
    kinds = [kind(driver, "jetson-orin", driver) for driver in ("535", "540.4", "580")]
    module = write(tmp_path / "k.ptx", ptx(version="8.5"))
    done = cli("place", module, "--site", site_file(tmp_path / "site", *kinds), "--json")
    assert [(each["name"], each["decision"][9:]) for each in json_lines(done.stdout)] == [
        ("580", "ADMIT"),
        ("540.4", "UNKNOWN"),
        ("535", "REJECT"),
    ]


def test_a_site_file_as_people_write_it(tmp_path):
    saved = printed(cli("devices", "--profile", "h200,h200", "--json"))
    text = """\ufeff# Our cluster
launchgate_site_version: "1"
kinds:
  - &base {name: old, profile: A100-80GB, driver: 570.10}
  - {<<: *base, name: new, driver: 580.65.06 }
  - name: saved
    profile: profiles/node.json
  - {name: mixed, profile: [h200, t4], driver: 13.0}
""".replace("\n", "\r\n")
    write(tmp_path, {"site.yaml": text.encode(), "profiles/node.json": saved.encode()})
    _, report = check(LIBRARY, "--site", tmp_path / "site.yaml")
    assert [
        (d["driver"].get("version"), d["verdict"]["decision"][9:]) for d in report["devices"]
    ] == [
        ("570.10", "REJECT"),
        ("580.65.06", "ADMIT"),
        (json_lines(saved)[0]["devices"][0]["caps"]["driver_version"], "ADMIT"),
        (None, "ADMIT"),
        (None, "REJECT"),
    ]


@pytest.mark.parametrize(
    "kinds, cause",
    [
        ("[]", "at least one kind"),
        ("[t4]", "kind 1: it is not a mapping"),
        ("[{profile: t4, driver: 580}]", "kind 1: name is missing"),
        ("[{name: a, driver: 580}]", "kind a: profile is missing"),
        ("[{name: a, profile: h100-sxm}]", "kind a: driver is missing"),
        ("[{name: a, profile: h100, driver: 580}]", "it could mean h100-sxm"),
        ("[{name: a, profile: all, driver: 580}]", "cannot be all"),
        ("[{name: a, profile: t4, driver: latest}]", 'the driver is "latest"'),
        ("[{name: a, profile: t4, driver: [580]}]", "driver must be one value"),
        ("[{name: a, profile: t4, driver: 580, driver: 535}]", "driver is given twice"),
        ("[{name: a, profile: t4, driver: 580, label: {}}]", 'no key "label"'),
        ("[{name: a, profile: t4, driver: 580, labels: [a]}]", "labels is not a mapping"),
        ("[{name: a, profile: t4, driver: 580, processor: risc}]", 'processor is "risc"'),
        ("[{name: a, profile: t4, driver: 580, slurm: a|b&c}]", "(a&b)|c"),
        ("[&a {name: a, profile: t4, driver: 580}, *a]", "the same name"),
        ("[", "line 2"),
    ],
)
def test_a_bad_site_file_is_an_error_that_names_the_kind(kinds, cause):
    text = f"launchgate_site_version: 1\nkinds: {kinds}"
    assert cause in error_of("check", LIBRARY, "--site", "-", input=text)


def test_a_site_file_needs_its_version():
    assert "no site file" in error_of("check", LIBRARY, "--site", "-", input="kinds: []")
    later = "launchgate_site_version: 2\nracks: []"
    assert "version 2" in error_of("check", LIBRARY, "--site", "-", input=later)


def constraint(site, *flags, path=LIBRARY, **options):
    return cli("place", path, "--site", site, "--slurm", *flags, **options)


def test_the_constraint_names_the_kinds_that_run_the_job(site):
    done = constraint(site)
    assert printed(done) == "a100_r580|h100\n"
    assert "fix: " in done.stderr and "driver 580" in done.stderr
    assert printed(constraint(site, path=SHIPPED / "libgap.so")) == "a100_r580|h100\n"
    with_unknown = constraint(site, "--allow-unknown", path=SHIPPED / "libgap.so")
    assert printed(with_unknown) == "gpu_cc:7.5|a100_r580|h100\n"


def test_the_constraint_is_never_empty(site, tmp_path):
    turing = site_file(tmp_path / "turing.yaml", KINDS[0])
    unnamed = site_file(tmp_path / "unnamed.yaml", kind("hopper", "h200"))
    for status, done in [
        (1, constraint(turing)),
        (3, constraint(turing, path=SHIPPED / "libgap.so")),
        (2, constraint(unnamed)),
        (2, constraint(tmp_path / "missing.yaml")),
        (2, constraint(site, path=tmp_path / "missing.so")),
        (2, constraint(site, "--constraint", "ib*2")),
        (2, cli("place", LIBRARY, "--pool", "h200", "--slurm")),
        (2, cli("place", LIBRARY, "--site", "--slurm")),
        (2, constraint(site, "--mistyped")),
        (2, constraint(turing, "--pool", "h200")),
        (2, constraint(site, path=write(tmp_path / "wrapper", b'#!/bin/sh\nexec solver "$@"'))),
    ]:
        assert (done.returncode, done.stdout) == (status, NO_NODE), done.stderr


def test_a_feature_that_a_refusing_kind_has_too_is_left_out(tmp_path):
    kinds = [
        kind("ampere", "a100-80gb", slurm="sm_80"),
        kind("hopper-old", "h100-sxm", "550", slurm="sm_90&old", slurm_features="sm_75,sm_80"),
        kind("hopper", "h100-sxm", slurm="sm_90&new"),
    ]
    done = constraint(site_file(tmp_path / "site.yaml", *kinds))
    assert printed(done) == "sm_90&new\n"
    assert "ampere is left out, since sm_80 would also select hopper-old" in done.stderr


def test_with_each_the_worst_path_decides(site, tmp_path):
    paths = SHIPPED / "libonly_90a.so", write(tmp_path / "data", {"notes.txt": b"no code"})
    assert printed(constraint(site, *paths, "--allow-unknown")) == "a100_r580|h100\n"
    assert printed(constraint(site, *paths, "--allow-unknown", "--each")) == "h100\n"


def test_a_program_on_path_stands_for_its_environment(site, tmp_path):
    venv = write(
        tmp_path / "venv", {"pyvenv.cfg": b"", "lib/python3.12/site-packages/o.so": FROM_80}
    )
    (venv / "bin").mkdir()
    (venv / "bin/python3").symlink_to("/bin/true")
    programs = {"serve": f"#!{venv}/bin/python3 -u\n".encode(), "solver": EVERYWHERE}
    for name, content in programs.items():
        write(tmp_path / "bin" / name, content).chmod(0o755)
    train = write(tmp_path / "train.py", b"#!/usr/bin/env python3\n")
    env = {"PATH": f"{venv}/bin:{tmp_path}/bin:{os.environ['PATH']}"}
    for name in ("python3", "serve", venv / "bin/python3", train):
        done = constraint(site, path=name, env=env)
        assert printed(done) == "a100_r580|h100\n" and f"stands for {venv}." in done.stderr
    assert printed(constraint(site, path="solver", env=env)) == "gpu_cc:7.5|a100_r580|h100\n"


def slurm_node(name, features, gres, arch="x86_64"):
    return (
        f"NodeName={name} {arch and 'Arch='}{arch} CoresPerSocket=32\n"
        f"   AvailableFeatures={features}\n   ActiveFeatures={features}\n   Gres={gres}\n"
        "   OS=Linux 5.14.0-427.el9.x86_64 #1 SMP PREEMPT_DYNAMIC\n   Reason=a b [root@now]\n\n"
    )


def drafted(*nodes, flags=("--driver", "580.65.06")):
    done = cli("draft-site", *flags, input="".join(nodes))
    return {each.pop("name"): each for each in yaml.safe_load(printed(done))["kinds"]}, done


def test_a_draft_has_a_kind_for_each_gpu_and_a_feature_that_selects_it(tmp_path):
    kinds, done = drafted(
        slurm_node("cpu1", "rome,ib", "(null)"),
        slurm_node("g1", "rome,ib,GPU_CC:8.0", "gpu:4(S:0,1),shard:16"),
        slurm_node("g2", "milan,GPU_CC:8.0", "gpu:4", arch=""),
        slurm_node("h1", "ib,hopper", "gpu:nvidia_h100_80gb_hbm3:8(S:0-1)"),
        slurm_node("h2", "hopper,grace", "gpu:gh200:1", arch="aarch64"),
        slurm_node("m1", "mig,a100_r535", "gpu:1g.10gb:7(S:0),gpu:3g.40gb:2(S:1)"),
        slurm_node("t1", "slot4,rtx2080ti", "gpu:2"),
    )
    new = {"driver": "580.65.06"}
    assert kinds == {
        "sm_80": {"profile": "sm_80", "slurm": "GPU_CC:8.0", "slurm_features": ["ib"]} | new,
        "nvidia_h100_80gb_hbm3": {"profile": "h100-sxm", "slurm": "hopper&ib"} | new,
        "gh200": {"profile": "gh200", "processor": "aarch64", "slurm": "grace"}
        | {"slurm_features": ["hopper"]}
        | new,
        "1g.10gb+3g.40gb-r535": {"profile": "sm_80", "driver": "535", "slurm": "a100_r535"},
        "sm_75": {"profile": "sm_75", "slurm": "rtx2080ti"} | new,
    }
    assert done.stderr == ""
    site = write(tmp_path / "site.yaml", done.stdout.encode())
    assert printed(constraint(site)) == "GPU_CC:8.0|(hopper&ib)\n"


@pytest.mark.parametrize(
    "features, gres, profile",
    [
        ("a100,k80", "gpu:k80:2,gpu:a100:2", None),
        ("row-a2", "gpu:mi250:4", None),
        ("p4d.24xlarge", "gpu:8", None),
        ("t4_r640", "gpu:2", "t4"),
        ("a100,a100-80gb", "gpu:a100:4", "a100-80gb"),
        ("titanv", "gpu:tesla:4", "sm_70"),
        ("any", "gpu:rtx6000ada:4", "sm_89"),
        ("any", "gpu:l40s:2,gpu:nvidia_a16:4", ["l40s", "sm_86"]),
    ],
)
def test_a_draft_names_a_gpu_only_where_the_node_tells_it(features, gres, profile):
    (only,) = drafted(slurm_node("a", features, gres))[0].values()
    assert (only["profile"], only["driver"]) == (profile, "580.65.06")


def test_a_draft_says_what_slurm_does_not_tell(tmp_path):
    kinds, done = drafted(
        slurm_node("a", "sm_70,sm_75", "gpu:2"),
        slurm_node("b", "sm_70,sm_75,sm_80,sm_86", "gpu:2"),
        slurm_node("c", "(null)", 'gpu:it"s:2'),
        flags=(),
    )
    assert kinds == {
        "sm_75": {"profile": "sm_75", "driver": None, "slurm": "sm_70"},
        "sm_86": {
            "profile": "sm_86",
            "driver": None,
            "slurm": "sm_80",
            "slurm_features": ["sm_70"],
        },
        'it"s': {"profile": None, "driver": None},
    }
    for point in "also select another kind", "not know the driver", "GPU is not known", "selects c":
        assert point in done.stderr and point in done.stdout
    assert "driver is missing" in error_of("check", LIBRARY, "--site", "-", input=done.stdout)
    assert "Gres=gpu" in error_of("draft-site", input="PARTITION AVAIL TIMELIMIT")
