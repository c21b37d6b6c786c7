"""scripts/env.sh on a machine with no conda tool, and the GPU scripts on one with no GPU."""

import functools
import http.server
import importlib
import shutil
import subprocess
import sys
import threading

import pytest

from harness import BIN, ROOT, environment

# Stands in for the download: it makes the folder that it is asked for, and notes the request.
MICROMAMBA = """#!/bin/bash
[ "$1" = --version ] && exit
request=$*
while [ "$1" != -p ]; do shift; done
mkdir -p "$2/bin" && echo "$request" >"$2/request"
"""


@pytest.fixture
def release_page(tmp_path):
    folder = tmp_path / "release"
    folder.mkdir()
    (folder / "micromamba").write_text(MICROMAMBA)
    (folder / "broken").write_text("#!/bin/bash\nexit 1\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def use_toolchain(tmp_path):
    """Runs it with a PATH that has the basic tools, and no conda of any kind."""
    tools = tmp_path / "tools"
    tools.mkdir()
    for tool in "bash cat chmod cp curl dirname mkdir mv rm uname".split():
        (tools / tool).symlink_to(shutil.which(tool))

    def run(url):
        env = {"PATH": tools, "LAUNCHGATE_ENV": tmp_path / "env", "LAUNCHGATE_MICROMAMBA_URL": url}
        command = [tools / "bash", "-c", '. scripts/env.sh && use_toolchain && echo "$PATH"']
        return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)

    return run


def test_micromamba_is_fetched_once_when_there_is_none(use_toolchain, release_page, tmp_path):
    done = use_toolchain(f"{release_page}/micromamba")
    assert done.returncode == 0, done.stderr
    prefix = tmp_path / "env/toolchain"
    assert done.stdout.startswith(f"{prefix}/bin:")
    assert f"-f {ROOT}/environment.yml" in (prefix / "request").read_text()
    shutil.rmtree(prefix)
    assert use_toolchain(f"{release_page}/absent").returncode == 0


@pytest.mark.parametrize("name", ["absent", "broken"])
def test_a_bad_download_is_explained_and_not_kept(use_toolchain, release_page, tmp_path, name):
    done = use_toolchain(f"{release_page}/{name}")
    assert done.returncode != 0 and "LAUNCHGATE_MICROMAMBA_URL" in done.stderr
    assert list((tmp_path / "env").iterdir()) == []


@pytest.mark.parametrize("tool", ["micromamba", "mamba", "conda"])
def test_an_installed_tool_is_used(use_toolchain, release_page, tmp_path, tool):
    (tmp_path / "tools" / tool).write_text(MICROMAMBA)
    (tmp_path / "tools" / tool).chmod(0o755)
    assert use_toolchain(f"{release_page}/absent").returncode == 0
    assert [path.name for path in (tmp_path / "env").iterdir()] == ["toolchain"]


@pytest.mark.parametrize("script", ["sweep", "daemon_checks", "frameworks", "traced_jobs"])
def test_a_gpu_script_fails_without_a_gpu(script, tmp_path):
    done = subprocess.run(
        [sys.executable, ROOT / "tests/gpu" / script, BIN],
        env=environment({"CUDA_VISIBLE_DEVICES": ""}),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "FAILED" in done.stdout and "a GPU" in done.stdout and "PASSED" not in done.stdout


def test_the_sweep_counts_no_missing_figure_as_agreement(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/gpu")
    truth = importlib.import_module("truth")
    pairs = [(4, 4), (4, 5), (None, None), (4, truth.NOT_COMPARABLE)]
    assert [truth.compare(*pair) for pair in pairs] == ["right", "wrong", "wrong", "skipped"]
