"""The commands of docs/integrating.md, run as that page has them."""

import json
import re

import pytest

from harness import ROOT, ptx
from tools import attempt

PAGE = ROOT / "docs/integrating.md"


def follow(heading, folder, daemon, edit=lambda script: script):
    """Runs the first shell block under a heading, on a kernel of at most 256 threads."""
    section = PAGE.read_text().partition(f"\n## {heading}\n")[2]
    script = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]
    script = script.replace("/run/launchgate/launchgate.sock", str(daemon.socket))
    for name in ("proto", "examples"):
        (folder / name).symlink_to(ROOT / name)
    (folder / "kernel.ptx").write_bytes(ptx(directives=".maxntid 256, 1, 1", tag=folder.name))
    return attempt("bash", "-eo", "pipefail", "-c", edit(script), cwd=folder)


@pytest.mark.parametrize(
    "flags, status, says",
    [
        ("--block 256", 0, "dispatch: 8 blocks per SM"),
        ("--block 512", 1, "refuse: "),
        ("--block 1 1 1 1", 2, "no verdict: INVALID_ARGUMENT"),
    ],
)
def test_python(daemon, tmp_path, flags, status, says):
    done = follow("Python", tmp_path, daemon, lambda script: script.replace("--block 256", flags))
    assert done.returncode == status, done.stderr
    assert says in done.stdout + done.stderr


def test_grpcurl(daemon, tmp_path):
    done = follow("grpcurl", tmp_path, daemon)
    assert done.returncode == 0, done.stderr
    (verdict,) = json.loads(done.stdout)["verdicts"]
    assert verdict["decision"] == "DECISION_REJECT"
    assert verdict["violations"][0]["code"] == "CODE_THREADS_LAUNCH_BOUNDS"
