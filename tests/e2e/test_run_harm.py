"""A job under `launchgate run` behaves as it does alone, whatever happens to either."""

import fcntl
import json
import os
import resource
import signal
import subprocess
import sys

import pytest

from harness import BIN, PATIENCE, alive, children, cli, environment, process_status, wait_until
from shipping import gcc, write
from tracing import JOBS, python_job

# It launches, says so, and launches again after a line of input.
PAUSING = python_job("""
    kernel = function(K)
    for _ in range(100):
        launch(kernel)
    print(os.getpid(), flush=True)
    sys.stdin.readline()
    print(sum(launch(function(K + b" " * 300000), blocks) for blocks in range(1, 10)))
    sys.exit(5)
    """)


def child_named(job, name):
    def find():
        return [pid for pid in children(job.pid) if process_status(pid).get("Name") == name]

    return wait_until(find, name)[0]


def recorded_grids(job):
    (part,) = json.loads(job.recording.read_text())["workload"]["parts"][:1]
    (kernel,) = part["fatbins"][0]["recorded_kernels"]
    return [each["launch"]["grid"] for each in kernel["launches"]]


def test_streams_and_the_exit_status_are_the_jobs(start_job):
    job = start_job(["sh", "-c", "cat; echo oops >&2; exit 42"]).wait("some input\n")
    assert (job.status, job.output) == (42, "some input\n")
    assert job.errors.startswith("oops\nlaunchgate: ") and job.report["exit_status"] == 42


def test_the_job_inherits_what_it_would_alone(start_job):
    def prepare():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.close(0)

    def inherited(*command):
        traced = start_job(command, preexec_fn=prepare).wait().output
        alone = subprocess.run(command, preexec_fn=prepare, stdout=subprocess.PIPE, text=True)
        return traced, alone.stdout

    for command in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        traced, alone = inherited(*command)
        assert traced == alone != ""


@pytest.mark.parametrize("name, status", [("missing", 127), ("plain_file", 126)])
def test_a_command_that_cannot_run(tmp_path, name, status):
    (tmp_path / "plain_file").touch()
    done = cli("run", "--", tmp_path / name)
    assert done.returncode == status and f"cannot run {tmp_path / name}" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL, signal.SIGTERM])
def test_a_crash_is_passed_on_and_loses_nothing(start_job, number):
    job = start_job(PAUSING, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)))
    os.kill(int(job.read_line()), number)
    assert job.wait().status == -number
    assert (job.count("launches"), job.report["exit_status"]) == (100, 128 + number)
    assert recorded_grids(job) == [[1, 1, 1]]


def test_a_sigkill_of_the_whole_group_loses_nothing(start_job):
    job = start_job(PAUSING)
    job.read_line()
    monitor = child_named(job, "lg-monitor")
    wait_until(lambda: os.getpgid(monitor) == monitor)
    os.killpg(job.pid, signal.SIGKILL)
    assert job.wait().count("launches") == 100 and recorded_grids(job) == [[1, 1, 1]]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_job_once(start_job, send):
    # Real-time signals queue, so a second one would not be lost.
    text = """
        both = [signal.SIGRTMIN, signal.SIGRTMIN + 1]
        signal.pthread_sigmask(signal.SIG_BLOCK, both)
        print(flush=True)
        while (number := signal.sigwait(both)) == both[0]:
            print("got it")
        """
    job = start_job(python_job(text))
    job.read_line()
    send(job.pid, signal.SIGRTMIN)
    os.kill(job.pid, signal.SIGRTMIN + 1)
    assert (job.wait().status, job.output) == (0, "got it\n")


def test_the_job_outlives_the_monitor(start_job):
    job = start_job(PAUSING)
    job.read_line()
    monitor = child_named(job, "lg-monitor")
    os.kill(monitor, signal.SIGKILL)
    wait_until(lambda: not alive(monitor))
    assert (job.wait("\n").status, job.output) == (5, "0\n")
    assert "the monitor ended early" in job.errors


def test_the_job_outlives_launchgate(start_job):
    job = start_job(PAUSING)
    job.read_line()
    os.kill(job.pid, signal.SIGKILL)
    assert job.wait("\n").output == "0\n"
    assert "launchgate was killed before the job ended" in job.report["gaps"]


def test_a_monitor_that_hangs_does_not_hold_the_job(start_job):
    job = start_job(PAUSING)
    job.read_line()
    monitor = child_named(job, "lg-monitor")
    os.kill(monitor, signal.SIGSTOP)
    try:
        print(file=job.process.stdin, flush=True)
        assert job.read_line() == "0"
    finally:
        os.kill(monitor, signal.SIGCONT)
    assert job.wait().status == 5 and "none failed" not in job.errors
    assert "the tracer lost some of a process's calls" in job.report["gaps"]


def test_a_full_disk_costs_only_the_files(fake_gpus):
    command = ["--save", "/dev/full", "--", JOBS / "linked_job"]
    done = cli("run", *command, env=fake_gpus().env)
    assert (done.returncode, done.stdout) == (0, "0\n1\n")
    assert "nothing was saved" in done.stderr and "No space left" in done.stderr


def test_a_limit_on_file_sizes_does_not_end_the_job(start_job):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    job = start_job([JOBS / "linked_job"], preexec_fn=limit).wait()
    assert (job.status, job.output) == (0, "0\n1\n") and "CODE_THREADS_DEVICE" in job.errors


def test_a_standard_error_with_no_reader(start_job):
    reader, writer = os.pipe()
    os.close(reader)
    job = start_job([JOBS / "linked_job"], stderr=writer)
    os.close(writer)
    assert (job.wait().status, job.output, job.count("launches")) == (0, "0\n1\n", 2)


@pytest.fixture
def full_pipe():
    """The end to write to of a pipe whose reader reads nothing, so that a write blocks."""
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    yield writer
    os.close(reader)
    os.close(writer)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_a_signal_ends_a_run_that_is_blocked_on_standard_error(start_job, full_pipe, number):
    job = start_job([JOBS / "linked_job"], stderr=full_pipe)
    assert job.count("launches") == 2 and job.process.poll() is None
    os.kill(job.pid, number)
    assert job.wait().status == 0 and job.recording.exists()


def test_the_signal_that_ends_the_job_also_ends_a_blocked_run(start_job, full_pipe):
    job = start_job(PAUSING, stderr=full_pipe)
    job.read_line()
    os.kill(job.pid, signal.SIGTERM)
    assert job.process.wait(PATIENCE) == -signal.SIGTERM and job.count("launches") == 100


def test_a_signal_ends_a_run_that_is_blocked_on_its_own_error(start_job, full_pipe, tmp_path):
    job = start_job([tmp_path / "missing"], stderr=full_pipe)
    wait_until(lambda: int(process_status(job.pid)["SigBlk"], 16), "run to block signals")
    os.kill(job.pid, signal.SIGTERM)
    assert job.process.wait(PATIENCE) == -signal.SIGTERM


def test_a_job_that_closes_every_descriptor_keeps_its_files_clean(trace, tmp_path):
    job = trace(
        """
        kernel = function(K)
        os.closerange(3, 100)
        files = [open(f"{FOLDER}/{number}", "w") for number in range(10)]
        print(launch(kernel, 2))
        """,
        FOLDER=tmp_path,
    )
    assert job.output == "0\n" and job.report["visibility"] == "VISIBILITY_PARTIAL"
    assert [file.stat().st_size for file in tmp_path.iterdir()] == [0] * 10


def test_a_child_that_is_left_running_does_not_hold_the_exit(start_job):
    text = """
        launch(function(K))
        if os.fork() == 0:
            launch(function(K))
            sys.stdin.readline()
            print(launch(function(K), 2))
        """
    job = start_job(python_job(text))
    assert wait_until(lambda: job.process.poll() is not None) and job.process.returncode == 0
    assert job.wait("\n").output == "0\n"


def test_a_job_can_locate_libcuda_by_its_version_function(trace):
    job = trace("""
        info = (ctypes.c_char_p * 4)()
        ctypes.CDLL(None).dladdr(cuda.cuDriverGetVersion, info)
        print(os.path.basename(info[0].decode()))
        """)
    assert job.output == "libcuda.so.1\n"


def test_it_lives_beside_another_preloaded_library(fake_gpus):
    command = ["env", f"LD_PRELOAD={JOBS}/libother_preload.so", BIN / "launchgate", "run", "--"]
    done = subprocess.run(
        [*command, JOBS / "linked_job"],
        env=environment(fake_gpus().env | {"ASAN_OPTIONS": "verify_asan_link_order=0"}),
        capture_output=True,
        text=True,
    )
    seen = "the other library saw a launch\n"
    assert (done.returncode, done.stdout) == (0, f"{seen}0\n{seen}1\n")
    assert "2 launches of 1 kernel; 1 call failed" in done.stderr


def test_it_lives_beside_a_profiler_that_stands_in_for_libcuda(start_job, tmp_path):
    # As Nsight Compute does, this library takes the file that defines dlopen for its own.
    source = """#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <string.h>
        void* dlopen(const char* name, int flags) {
          Dl_info own;
          if (name && !strcmp(name, "libcuda.so.1") && dladdr(dlopen, &own)) name = own.dli_fname;
          return ((void* (*)(const char*, int))dlsym(RTLD_NEXT, "dlopen"))(name, flags);
        }
        int cuDriverGetVersion(int* version) { return 42; }
        int cuInit(int flags) { return 0; }
        """
    write(tmp_path / "libprofiler.so", gcc(source))
    text = "import ctypes; c = ctypes.CDLL('libcuda.so.1')\n"
    text += "print(c.cuDriverGetVersion(0), c.cuInit(0))"
    behind = f'LD_PRELOAD="$LD_PRELOAD {tmp_path}/libprofiler.so" exec "$@"'
    job = start_job(["sh", "-c", behind, "sh", sys.executable, "-c", text]).wait()
    assert (job.output, job.count("processes")) == ("42 0\n", 1)


def test_shapes_that_never_repeat_are_bounded_and_their_extremes_kept(trace):
    job = trace("""
        kernel = function(K)
        for i in range(5000):
            launch(kernel, (1 + i, 60000 if i == 2500 else 1))
        """)
    grids = recorded_grids(job)
    assert job.count("launches") == 5000 and job.count("launches_not_compared") > 4000
    assert len(grids) < 300 and [5000, 1, 1] in grids and [2501, 60000, 1] in grids
    assert "grid.y reached 60000" in job.errors
