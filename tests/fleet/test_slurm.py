"""The constraint and the filter, on Debian's slurmctld and slurmd."""

import os

import pytest

from harness import ROOT, cli
from images import apptainer_image
from placing import printed
from shipping import FROM_80, SHIPPED, built, shared_object, write
from slurm import running_slurm
from tools import run

# Each node's features and its GPU's type. Only a pair of features selects h100 or a100.
NODES = {
    "cpu": ("ib", None),
    "t4": ("gpu_cc:7.5,ib,driver_580", "tesla_t4"),
    "a100-old": ("gpu_cc:8.0,ib,driver_535", "a100_80gb"),
    "a100": ("gpu_cc:8.0,eth,driver_580", "a100_80gb"),
    "h100": ("gpu_cc:9.0,ib,driver_580", "h100"),
    "l4": ("gpu_cc:8.9,eth,driver_580", "l4"),
}
LIBRARY = SHIPPED / "libfrom_80.so"
FITTING = ["a100", "h100", "l4"]


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    """With a site file drafted from its own nodes, where the filter looks for it."""
    with running_slurm(tmp_path_factory.mktemp("slurm"), NODES) as started:
        draft = cli("draft-site", input=started.run("scontrol", "show", "nodes"))
        assert draft.stderr == ""
        one_line = cli("draft-site", input=started.run("scontrol", "--oneliner", "show", "nodes"))
        assert one_line.stdout == printed(draft)
        started.site = write(started.folder / "launchgate-site.yaml", draft.stdout.encode())
        yield started


def constraint(slurm, path, *flags):
    return (
        "--constraint=" + cli("place", path, "--site", slurm.site, "--slurm", *flags).stdout.strip()
    )


def test_jobs_land_only_on_nodes_whose_features_fit(slurm):
    flag = constraint(slurm, LIBRARY)
    assert slurm.nodes_that_take(NODES, flag) == FITTING
    # Each job holds its node for a moment, so that the later ones have to look further.
    jobs = [slurm.submit(flag, "--gres=gpu:1", command="sleep 1") for _ in range(6)]
    assert {slurm.node_of(job) for job in jobs} == set(FITTING)
    assert slurm.node_of(slurm.submit(constraint(slurm, SHIPPED / "libonly_90a.so"))) == "h100"


def test_slurm_refuses_a_job_that_fits_nowhere_or_was_not_placed(slurm, tmp_path):
    blackwell = write(tmp_path / "ops.so", shared_object(built("k", "100")))
    for path in blackwell, tmp_path / "missing.so":
        refused = slurm.submit(constraint(slurm, path))
        assert refused.returncode != 0 and "Invalid feature" in refused.stderr


@pytest.mark.parametrize(
    "own, nodes",
    [
        ("ib", ["h100"]),
        ("gpu_cc:7.5|gpu_cc:8.0", ["a100"]),
        ("eth&gpu_cc:8.9", ["l4"]),
        ("(gpu_cc:7.5|gpu_cc:8.9)", ["l4"]),
        ("ib,driver_535", []),
    ],
)
def test_the_filter_keeps_the_users_own_constraint(slurm, own, nodes):
    flags = f"--comment=launchgate:{LIBRARY}", f"--constraint={own}"
    assert slurm.nodes_that_take(NODES, *flags) == nodes


@pytest.mark.parametrize("own", ["[ib|eth]", "(ib&driver_580)|gpu_cc:7.5"])
def test_a_constraint_with_brackets_is_joined_too(slurm, own):
    flag = constraint(slurm, SHIPPED / "libonly_90a.so", "--constraint", own)
    assert own in flag and slurm.nodes_that_take(NODES, flag) == ["h100"]


def test_the_filter_finds_what_a_job_names(slurm, images, tmp_path):
    odd = write(tmp_path / "it's 100%s $(a)" / "ops.so", FROM_80)
    image = write(tmp_path / "job.sif", apptainer_image({"opt/ops.so": FROM_80}))
    bundle = write(tmp_path / "bundle", {"rootfs/opt/ops.so": FROM_80})
    expected = constraint(slurm, LIBRARY).removeprefix("--constraint=")
    gpu = "--hold", "--gres=gpu:1"
    for flags, options in [
        (gpu, {"env": {"LAUNCHGATE_PATHS": f"{odd}:{LIBRARY}"}}),
        (("--hold", "--gpus=1"), {"command": f"apptainer exec --nv \\\n  -B /a {image} python"}),
        ((*gpu, f"--container={bundle}"), {}),
        ((*gpu, f"--container-image={images['from-80'].replace('/', '#', 1)}"), {}),
        (("--hold", f"--chdir={odd.parent}", "--comment=run 3 launchgate:ops.so"), {}),
    ]:
        submitted = slurm.submit(*flags, **options)
        assert slurm.constraint_of(submitted) == expected, (flags, submitted.stderr)
    script = f"#!/bin/sh\n#SBATCH --gpus-per-node=1 --hold\nsingularity run --nv {image}\n"
    submitted = slurm.attempt("sbatch", "--parsable", write(tmp_path / "job.sh", script.encode()))
    assert slurm.constraint_of(submitted) == expected
    hopper = f"--comment=launchgate:{SHIPPED / 'libonly_90a.so'}"
    assert slurm.run("srun", hopper, "printenv", "SLURMD_NODENAME") == "h100\n"


def test_a_preferred_feature_does_not_lead_to_a_node_that_refuses(slurm):
    comment = f"--comment=launchgate:{LIBRARY}"
    assert slurm.node_of(slurm.submit(comment, "--prefer=gpu_cc:7.5")) in FITTING
    assert slurm.node_of(slurm.submit(comment, "--prefer=gpu_cc:8.9")) == "l4"


def test_each_image_that_a_script_runs_has_to_fit(slurm, tmp_path):
    hopper = (SHIPPED / "libonly_90a.so").read_bytes()
    wide = write(slurm.folder / "wide.sif", apptainer_image({"opt/ops.so": FROM_80}))
    narrow = write(tmp_path / "narrow.sif", apptainer_image({"opt/ops.so": hopper}))

    def nodes(command):
        return slurm.nodes_that_take(NODES, "--gres=gpu:1", command=command)

    assert nodes(f"apptainer run --nv wide.sif && apptainer run --nv {narrow}") == ["h100"]
    assert nodes(f"apptainer run --nv --overlay {narrow} -B {narrow}:/data {wide}") == FITTING
    for unsure in "cd /tmp; apptainer run --nv wide.sif", "apptainer run --nv $HOME/wide.sif":
        submitted = slurm.submit("--hold", "--gres=gpu:1", command=unsure)
        assert slurm.constraint_of(submitted) == "" and "is not checked" in submitted.stderr


def test_the_filter_leaves_other_jobs_alone(slurm):
    paths = {"LAUNCHGATE_PATHS": LIBRARY}
    for flags, env in [
        (["--gres=gpu:1"], {}),
        ([], paths),
        (["--gres=gpu:0"], paths),
        (["--gres=gpu:1", "--comment=launchgate:off"], paths),
    ]:
        submitted = slurm.submit("--hold", "--constraint=ib", *flags, env=env)
        assert (slurm.constraint_of(submitted), submitted.stderr) == ("ib", "")


def test_the_filter_lets_a_job_through_with_a_warning_whatever_goes_wrong(slurm, tmp_path):
    blackwell = write(tmp_path / "ops.so", shared_object(built("k", "100")))
    write(tmp_path / "crash/launchgate", b"#!/bin/sh\necho h100; kill -SEGV $$").chmod(0o755)
    write(tmp_path / "slow/timeout", b"#!/bin/sh\nexit 124").chmod(0o755)
    system = os.defpath
    for path, own, search_path, said in [
        (tmp_path / "missing", "ib", None, "missing"),
        (blackwell, "ib", None, "no kind of node here runs"),
        (LIBRARY, "ib*1", None, "cannot join"),
        (LIBRARY, "ib", system, "exit status 127"),
        (LIBRARY, "ib", f"{tmp_path}/crash:{system}", "unchecked"),
        (LIBRARY, "ib", f"{tmp_path}/slow:{system}", "no answer in 60 seconds"),
    ]:
        flags = "--hold", f"--comment=launchgate:{path}", f"--constraint={own}"
        submitted = slurm.submit(*flags, env=search_path and {"PATH": search_path})
        assert slurm.constraint_of(submitted) == own
        assert "launchgate: warning: " in submitted.stderr and said in submitted.stderr


def test_the_filter_passes_its_linter():
    assert "0 warnings / 0 errors" in run("luacheck", "--no-color", "deploy/slurm", cwd=ROOT)
