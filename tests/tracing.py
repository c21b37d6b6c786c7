"""Small Python jobs under `launchgate run`, on the test driver.

A job's text can use all of tests/jobs/driver_api.py, and has a context on the first GPU:

    def test_it(trace):
        job = trace("launch(function(K), block=2048)")
        assert job.codes() == [["CODE_BLOCK_DIM", "CODE_THREADS_DEVICE"]]
"""

import json
import os
import signal
import subprocess
import sys
import textwrap

from harness import BIN, BUILD, PATIENCE, ROOT, environment, ptx, wait_until

JOBS = BUILD / "jobs"
TRACER = BUILD / "libexec/launchgate/liblaunchgate_trace.so"


def python_job(text, start="use_gpu()", **values):
    """The command. Each of `values` is a variable in the text, and K is a small module."""
    values = {"K": ptx()} | values
    lines = ["import os, signal, sys", "from driver_api import *", start]
    for name, value in values.items():
        lines.append(f"{name} = {str(value) if isinstance(value, os.PathLike) else value!r}")
    return [sys.executable, "-c", "\n".join([*lines, textwrap.dedent(text)])]


class Job:
    """A `launchgate run --report --save` in a session of its own. `options` go to Popen."""

    def __init__(self, folder, command, flags=(), env=None, **options):
        self.report_file, self.recording = folder / "report.json", folder / "recording.json"
        files = ["--report", self.report_file, "--save", self.recording]
        # A shell starts the tests with SIGINT ignored if they run in the background.
        options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        self.process = subprocess.Popen(
            [BIN / "launchgate", "run", *files, *flags, "--", *command],
            env=environment({"PYTHONPATH": ROOT / "tests/jobs"} | (env or {})),
            text=True,
            errors="replace",
            start_new_session=True,
            **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | options,
        )
        self.pid = self.process.pid

    def read_line(self):
        return self.process.stdout.readline().strip()

    def wait(self, text=""):
        """Sends the last of its input. It returns once the monitor has ended too."""
        self.output, self.errors = self.process.communicate(text, timeout=4 * PATIENCE)
        self.status = self.process.returncode
        assert "Sanitizer" not in (self.errors or ""), self.errors
        print(self.errors, file=sys.stderr)
        return self

    @property
    def report(self):
        wait_until(self.report_file.exists, "the report")
        return json.loads(self.report_file.read_text())

    def count(self, field):
        return int(self.report.get(field, 0))

    def codes(self):
        """The violations of each failure."""
        verdicts = [call["verdict"] for call in self.report.get("failures", [])]
        return [[each["code"] for each in verdict.get("violations", [])] for verdict in verdicts]

    def causes(self):
        """The problem, or else the kind, of each call that is blamed for the job's end."""
        fatal = [call for call in self.report.get("failures", []) if call.get("fatal")]
        return [call.get("diagnosis", {}).get("problem", call["kind"]) for call in fatal]

    def close(self):
        if self.process.poll() is None:
            os.killpg(self.pid, signal.SIGKILL)
        self.process.__exit__(None, None, None)
