"""Runs real jobs alone and under `launchgate run`."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from programs import Json, expect

JOBS = Path(__file__).resolve().parent / "jobs"
Command = list[str | Path]


def python_job(name: str, file: str = "python_jobs.py") -> Command:
    return [sys.executable, JOBS / file, name]


def execute(command: Command, **environment: str | Path) -> subprocess.CompletedProcess[str]:
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=400)


def output_of(command: Command, **environment: str | Path) -> list[str]:
    done = execute(command, **environment)
    expect(done.returncode == 0, f"{command} failed: {done.stderr[-2000:]}")
    return sorted(done.stdout.splitlines())


@dataclass
class Traced:
    done: subprocess.CompletedProcess[str]
    report: Json
    recording: Path

    def said(self) -> str:
        """What launchgate wrote to standard error, without the job's own lines."""
        kept, ours = [], False
        for line in self.done.stderr.splitlines():
            ours = line.startswith("launchgate:") or ours and line.startswith(("  ", "{"))
            kept += [line] * ours
        return "\n".join(kept)


def trace(
    launchgate: Path,
    stem: Path,
    command: Command,
    before: Sequence[str | Path] = (),
    **environment: str | Path,
) -> Traced:
    """The report and the recording are named after `stem`. `before` is a command around `run`."""
    report, saved = stem.with_suffix(".report"), stem.with_suffix(".json")
    run: Command = [launchgate, "run", "--report", report, "--save", saved, "--"]
    done = execute([*before, *run, *command], **environment)
    expect(report.exists(), f"{stem.name}: no report: {done.stderr[-2000:]}")
    return Traced(done, json.loads(report.read_text()), saved)
