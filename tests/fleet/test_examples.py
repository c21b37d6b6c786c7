"""The commands of the docs, run as their pages have them."""

import json
import os
import re
import shutil

from harness import ROOT, ptx
from tools import attempt


def follow(page, heading, folder, daemon, **options):
    """Runs the first shell block under a heading, on a kernel of at most 256 threads."""
    section = (ROOT / "docs" / page).read_text().partition(f"\n## {heading}\n")[2]
    script = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]
    script = script.replace("/run/launchgate/launchgate.sock", str(daemon.socket))
    (folder / "kernel.ptx").write_bytes(ptx(directives=".maxntid 256, 1, 1", tag=folder.name))
    return attempt("bash", "-eo", "pipefail", "-c", script, cwd=folder, **options)


def test_grpcurl(daemon, tmp_path):
    done = follow("integrating.md", "grpcurl", tmp_path, daemon)
    assert done.returncode == 0, done.stderr
    (verdict,) = json.loads(done.stdout)["verdicts"]
    assert verdict["decision"] == "DECISION_REJECT"
    assert verdict["violations"][0]["code"] == "CODE_THREADS_LAUNCH_BOUNDS"


def test_plain_c(daemon, package, tmp_path):
    """With the system's compiler, and a prefix whose path has no space for the shell to split."""
    (tmp_path / "prefix").symlink_to(package)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    env = {
        "PATH": f"/usr/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": tmp_path / "prefix/lib/pkgconfig",
        "LD_LIBRARY_PATH": package / "lib",
    }
    done = follow("c-library.md", "From C", tmp_path, daemon, env=env)
    assert (done.returncode, done.stdout) == (0, "256 threads\n"), done.stderr
    done = attempt(tmp_path / "largest_block", tmp_path / "kernel.ptx", env=env)
    assert done.returncode == 2 and "not a blob" in done.stderr
