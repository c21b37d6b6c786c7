"""Fixtures for every Python test. harness.py has what they hand out."""

import contextlib

import pytest

from bad_compiler import BadCompiler
from fake_gpus import FakeGpus, gpu
from harness import Daemon
from tracing import Job, python_job


@pytest.fixture
def start_daemon():
    """start_daemon(*flags, env=...) gives a ready Daemon, which ends with the test."""
    with contextlib.ExitStack() as daemons:
        yield lambda *flags, **options: daemons.enter_context(Daemon(*flags, **options))


@pytest.fixture(scope="module")
def daemon():
    """A daemon on the h100-sxm profile, also on loopback TCP, that a file's tests share."""
    with Daemon("--profile", "h100-sxm", "--listen", "127.0.0.1:0") as shared:
        yield shared


@pytest.fixture
def fake_gpus(tmp_path_factory):
    """fake_gpus(*gpus, fault="") gives a FakeGpus, by default of one H100. See fake_gpus.py."""

    def make(*gpus, fault=""):
        return FakeGpus(tmp_path_factory.mktemp("gpus"), *gpus or [gpu()], fault=fault)

    return make


@pytest.fixture
def compiler(tmp_path_factory):
    """A BadCompiler, which lets go of whatever hangs when the test ends."""
    bad = BadCompiler(tmp_path_factory.mktemp("compiler"))
    yield bad
    bad.cure()


@pytest.fixture
def start_job(tmp_path_factory, fake_gpus):
    """start_job(command, *flags, machine=..., env=...) gives a running Job. See tracing.py."""
    with contextlib.ExitStack() as jobs:

        def start(command, *flags, machine=None, env=None, **options):
            env = (machine or fake_gpus()).env | (env or {})
            job = Job(tmp_path_factory.mktemp("job"), command, flags, env, **options)
            return jobs.enter_context(contextlib.closing(job))

        yield start


@pytest.fixture
def trace(start_job):
    """trace(text, *flags, machine=..., status=0, NAME=value) gives a Python job that has ended."""

    def run(text, *flags, machine=None, status=0, **values):
        job = start_job(python_job(text, **values), *flags, machine=machine).wait()
        assert job.status == status
        return job

    return run
