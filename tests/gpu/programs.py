"""Runs launchgated and launchgate for the GPU scripts, with the standard library alone."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
MODULES = ROOT / "tests/testdata/conformance/recorded/modules"
ADMIT, REJECT = "DECISION_ADMIT", "DECISION_REJECT"


class Failure(Exception):
    pass


def expect(holds: object, otherwise: object) -> None:
    if not holds:
        raise Failure(otherwise)


def command_line(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "programs",
        nargs="?",
        type=lambda folder: Path(folder).resolve(),
        default=ROOT / "build/bin",
        help="the folder of launchgated and launchgate (default: build/bin)",
    )
    return parser


def run_checks(checks: Iterable[Callable[[], None]]) -> int:
    """Runs each check whatever became of the others. Returns the exit status."""
    failed = []
    for check in checks:
        print(f"== {check.__name__}", flush=True)
        try:
            check()
        except Exception as error:
            failed.append(check.__name__)
            detail = error if isinstance(error, Failure) else traceback.format_exc()
            print(f"FAILED: {detail}", flush=True)
    print(f"FAILED: {', '.join(failed)}" if failed else "PASSED")
    return 1 if failed else 0


def family(pid: int) -> list[int]:
    """A process and all its descendants."""
    found = [pid]
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                found += family(int(stat.parent.name))
    return found


def run_cli(programs: Path, *arguments: object) -> str:
    command = [str(programs / "launchgate"), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    expect(done.returncode in (0, 1, 3), f"{command} exited {done.returncode}: {done.stderr}")
    return done.stdout


def json_lines(text: str) -> list[Json]:
    return [json.loads(line) for line in text.split("\n") if line]


def admit_batch(programs: Path, launches: list[Json], *target: object) -> list[Json]:
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as batch:
        batch.writelines(json.dumps(launch) + "\n" for launch in launches)
        batch.flush()
        verdicts = json_lines(run_cli(programs, "admit", "--batch", batch.name, "--json", *target))
    expect(len(verdicts) == len(launches), f"{len(verdicts)} verdicts for {len(launches)} launches")
    return verdicts


class Daemon:
    """A launchgated on a socket of its own. Raises Failure, with the log, if it does not start."""

    def __init__(self, programs: Path, *flags: object, under: Iterable[str] = ()) -> None:
        """`under` is a command that becomes the daemon, such as prlimit."""
        self.programs = programs
        self._folder = Path(tempfile.mkdtemp(prefix="lg-", dir="/tmp"))
        self.address = f"unix:{self._folder}/s"
        command = [*under, str(programs / "launchgated"), "--listen", self.address]
        command += ["--metrics-listen", "off", *map(str, flags)]
        kept = {k: v for k, v in os.environ.items() if not k.startswith("LAUNCHGATE_")}
        started = time.monotonic()
        with open(self._folder / "log", "wb") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=kept)
        while not re.search(r"(^|\] )ready$", self.log(), re.MULTILINE):
            if self.process.poll() is not None or time.monotonic() > started + 120:
                text = self.log()
                self.__exit__()
                raise Failure(f"launchgated exited {self.process.returncode}:\n{text}")
            time.sleep(0.005)
        self.seconds_to_ready = time.monotonic() - started

    def __enter__(self) -> Daemon:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
            shutil.rmtree(self._folder)

    def log(self) -> str:
        return (self._folder / "log").read_text(errors="replace")

    def cli(self, *arguments: object) -> str:
        return run_cli(self.programs, *arguments, "--server", self.address)

    def ask(self, *arguments: object) -> list[Json]:
        return json_lines(self.cli(*arguments, "--json"))

    def device(self) -> Json:
        first: Json = json.loads(self.cli("devices", "--json"))["devices"][0]
        return first

    def admit(self, launches: list[Json]) -> list[Json]:
        return admit_batch(self.programs, launches, "--server", self.address)
