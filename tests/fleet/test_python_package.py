"""The Python package, installed outside the checkout with no protoc at hand."""

import os
import shutil
import sys

import pytest

from harness import BUILD, ROOT, ptx
from tools import attempt, run

# With Protobuf 5, and with Protobuf 7.
PYTHONS = {"oldest": os.environ.get("LAUNCHGATE_OLDEST_PYTHON"), "newest": sys.executable}
# The environments have setuptools and the package's needs, so no index is asked.
OFFLINE = ["--quiet", "--no-index", "--no-build-isolation"]


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """An environment in which git is the only program."""
    folder = tmp_path_factory.mktemp("bin")
    (folder / "git").symlink_to(shutil.which("git"))
    return {"PATH": str(folder), "HOME": str(folder)}


@pytest.fixture(scope="module")
def sources(tmp_path_factory, bare):
    """What pip is given for each kind of install. All are made from the working tree."""
    clone = tmp_path_factory.mktemp("clone")
    leftovers = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
    folder = clone / "client/python"
    shutil.copytree(ROOT / "client/python", folder, symlinks=True, ignore=leftovers)
    for name in ("LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "."], [*identity, "commit", "-m", "Add the package"]):
        run("git", *step, cwd=clone)
    wheels = tmp_path_factory.mktemp("wheels")
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--no-deps", "-w", wheels, folder, env=bare)
    (wheel,) = wheels.glob("launchgate-*-py3-none-any.whl")
    url = f"git+{clone.as_uri()}#subdirectory=client/python"
    return {"wheel": wheel, "folder": folder, "git": url}


def install(age, source, folder, env):
    """Gives the Python of a new virtual environment that has the package."""
    run(PYTHONS[age], "-m", "venv", "--system-site-packages", "--without-pip", folder / "venv")
    python = folder / "venv/bin/python"
    run(python, "-m", "pip", "install", *OFFLINE, source, env=env, cwd=folder)
    return python


@pytest.mark.parametrize("kind", ["wheel", "folder", "git"])
@pytest.mark.parametrize("age, protobuf", [("oldest", "5."), ("newest", "7.")])
def test_an_install_runs_the_example(sources, bare, daemon, tmp_path, kind, age, protobuf):
    python = install(age, sources[kind], tmp_path, bare)
    versions = (
        "import importlib.metadata as m; print(m.version('protobuf'), m.version('launchgate'))"
    )
    found, version = run(python, "-c", versions, cwd=tmp_path).split()
    assert found.startswith(protobuf) and version in daemon.cli("--version").stdout

    shutil.copy(ROOT / "examples/python/predispatch.py", tmp_path)
    (tmp_path / "k.ptx").write_bytes(ptx(directives=".maxntid 256, 1, 1"))
    env = bare | {"LAUNCHGATE_SERVER": daemon.address}
    for block, status, says in [(256, 0, "8 blocks per SM"), (512, 1, "at most 256 threads")]:
        command = [python, "-Werror", "predispatch.py", "k.ptx", "k", 64, block]
        done = attempt(*command, env=env, cwd=tmp_path)
        assert (done.returncode, done.stderr) == (status, "") and says in done.stdout


def test_the_wheel_passes_the_clients_tests_on_the_oldest_protobuf(sources, bare, tmp_path):
    python = install("oldest", sources["wheel"], tmp_path, bare)
    options = ["-q", "-o", "pythonpath=tests", "-p", "no:cacheprovider", "tests/python"]
    env = os.environ | {"LAUNCHGATE_BUILD": BUILD}
    assert " passed" in run(python, "-m", "pytest", *options, cwd=ROOT, env=env)


def test_a_type_checker_sees_the_installed_packages_types(sources, bare, tmp_path):
    python = install("newest", sources["wheel"], tmp_path, bare)
    (tmp_path / "user.py").write_text(
        "import launchgate\n"
        "async def ask() -> int:\n"
        "    verdict = await launchgate.AsyncClient().admit(b'', grid=(1, 2), block=32)\n"
        "    return verdict.occupancy.blocks_per_sm\n"
        "launchgate.Client().admit(b'', gird=1)\n"
        "number: int = launchgate.Client().plan('k.ptx').verdict.reason\n"
    )
    done = attempt(python, "-m", "mypy", "--strict", "user.py", cwd=tmp_path)
    wrong = [line.split(":")[1] for line in done.stdout.splitlines() if ": error:" in line]
    assert wrong == ["5", "6"], done.stdout


def test_the_readmes_command_installs_the_whole_package(sources, daemon, tmp_path):
    """With build isolation and nothing installed, so this test asks pip's index."""
    command = "pip install ./client/python"
    assert command in (ROOT / "README.md").read_text()
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", venv)
    run(venv / "bin/python", "-m", *command.split(), cwd=sources["folder"].parents[1])

    (record,) = venv.glob("lib/python3.??/site-packages/launchgate-*.dist-info/RECORD")
    installed = {line.partition(",")[0].rpartition("/")[2] for line in record.read_text().split()}
    stubs = {stub.name for stub in ROOT.glob("client/python/src/launchgate/v1/*.pyi")}
    assert stubs and installed >= {"py.typed", "LICENSE", *stubs}

    ask = (
        "import asyncio, sys, launchgate\n"
        "ptx = sys.argv[1]\n"
        "print(launchgate.Client().admit(ptx, grid=1, block=32).decision)\n"
        "print(asyncio.run(launchgate.AsyncClient().admit(ptx, grid=1, block=2048)).decision)"
    )
    env = {"LAUNCHGATE_SERVER": daemon.address}
    output = run(venv / "bin/python", "-c", ask, ptx().decode(), env=env, cwd=tmp_path)
    assert output.split() == ["ADMIT", "REJECT"]
