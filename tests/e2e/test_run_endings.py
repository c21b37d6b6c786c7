"""Which failure `launchgate run` blames for a job's end, if any."""

import os
import shlex
import signal
import subprocess

import pytest

from harness import check, ptx
from shipping import gcc, write
from tracing import JOBS, python_job

REFUSED = "kernel = function(K); launch(kernel, (1, 70000))"
# As the runtime loads its code.
BY_RUNTIME = """
image = ctypes.create_string_buffer(K)
kernel = function(struct.pack("<IIQQ", 0x466243B1, 1, ctypes.addressof(image), 0))
launch(kernel, (1, 70000))
"""
NO_CAUSE = "and nothing that launchgate found is the cause"


def is_admitted_on_its_own_gpu(job):
    return check(job.recording, "--profile", "h100-sxm")[0] == 0


@pytest.mark.parametrize("good_launches", [0, 5])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_job_that_is_stopped_did_not_end_on_a_failure(start_job, number, good_launches):
    text = f"""
        {REFUSED}
        [launch(kernel) for _ in range({good_launches})]
        print(os.getpid(), flush=True)
        input()
        """
    job = start_job(python_job(text))
    os.kill(int(job.read_line()), number)
    assert (job.wait().report["ending"], job.report["signal"]) == ("ENDING_STOPPED", number.name)
    assert f"stopped by {number.name}" in job.errors and "failed last" not in job.errors
    assert is_admitted_on_its_own_gpu(job)


@pytest.mark.parametrize(
    "on_signal, causes",
    [("sys.exit(1)", []), ("sys.exit(launch(kernel, 0))", ["CALL_KIND_LAUNCH"])],
)
def test_a_job_that_catches_sigterm_is_blamed_only_for_what_fails_afterwards(
    start_job, on_signal, causes
):
    text = f"""
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        {REFUSED}
        print(flush=True)
        signal.sigwait([signal.SIGTERM])
        {on_signal}
        """
    job = start_job(python_job(text))
    job.read_line()
    os.kill(job.pid, signal.SIGTERM)
    assert (job.wait().status, job.causes()) == (1, causes)
    assert is_admitted_on_its_own_gpu(job) == (causes == [])


def test_a_shell_passes_on_that_its_child_was_stopped(start_job):
    command = shlex.join(python_job(f"{REFUSED}; os.kill(os.getpid(), signal.SIGTERM)"))
    job = start_job(["sh", "-c", f"{command}; exit $?"]).wait()
    assert (job.status, job.report["ending"], job.causes()) == (143, "ENDING_STOPPED", [])


@pytest.mark.parametrize(
    "text, is_blamed",
    [
        (REFUSED, True),
        (f"{REFUSED}; os.abort()", True),
        (f"{REFUSED}; launch(kernel)", False),
        (f"{REFUSED}; cuda.cuGraphLaunch(None, None)", False),
        (f"{REFUSED}; cuda.cuModuleUnload(load(K)); launch(kernel)", False),
        (f"{REFUSED}; launch(kernel); launch(kernel, (1, 70000))", True),
        (f"{BY_RUNTIME}launch(kernel)", True),
        (f"{BY_RUNTIME}launch(kernel); launch(kernel)", False),
    ],
)
def test_a_failure_is_blamed_only_if_the_job_did_not_go_on(start_job, tmp_path, text, is_blamed):
    job = start_job(python_job(f"{text}\nsys.exit(3)"), cwd=tmp_path).wait()
    assert ("failed last" in job.errors, NO_CAUSE in job.errors) == (is_blamed, not is_blamed)
    assert is_admitted_on_its_own_gpu(job) != is_blamed


def test_an_earlier_steps_failure_is_not_blamed(start_job):
    steps = [python_job(f"{REFUSED}; sys.exit(1)"), python_job("launch(function(K)); sys.exit(1)")]
    job = start_job(["sh", "-c", ";".join(map(shlex.join, steps))]).wait()
    assert job.causes() == [] and NO_CAUSE in job.errors


def test_one_ranks_failure_is_blamed_although_another_goes_on(trace):
    text = """
        import subprocess
        launch(kernel := function(K))
        subprocess.run(RANK)
        launch(kernel)
        sys.exit(1)
        """
    assert trace(text, RANK=python_job(f"{REFUSED}; sys.exit(1)"), status=1).causes() == [
        "CALL_KIND_LAUNCH"
    ]


def test_a_rank_that_starts_late_and_ends_well_does_not_clear_a_dead_one(start_job):
    dead, late = map(
        shlex.join, [python_job(f"{REFUSED}; sys.exit(1)"), python_job("launch(function(K))")]
    )
    assert start_job(["sh", "-c", f"{dead}; {late}; exit 1"]).wait().causes() == [
        "CALL_KIND_LAUNCH"
    ]


@pytest.mark.parametrize(
    "parent, causes", [("launch(function(K))", []), ("pass", ["CALL_KIND_LAUNCH"])]
)
def test_a_child_that_ended_well_is_blamed_only_if_no_other_process_used_the_gpu(
    trace, parent, causes
):
    text = f"import subprocess; subprocess.run(CHILD); {parent}; sys.exit(1)"
    assert trace(text, CHILD=python_job(REFUSED), status=1).causes() == causes


def test_many_helpers_do_not_push_the_cause_out(start_job):
    rank = shlex.join(python_job(f"{REFUSED}; sys.exit(1)"))
    helpers = f"for i in $(seq 20); do CUDA_VISIBLE_DEVICES= {JOBS}/linked_job; done"
    assert "CALL_KIND_LAUNCH" in start_job(["sh", "-c", f"{rank}; {helpers}"]).wait().causes()


def test_a_launcher_that_kills_its_group_does_not_hide_the_cause(start_job):
    command = shlex.join(python_job(f"{REFUSED}; sys.exit(1)"))
    job = start_job(["sh", "-c", f"{command} || kill 0"]).wait()
    assert (job.status, job.causes()) == (-signal.SIGTERM, ["CALL_KIND_LAUNCH"])


def test_a_crash_after_a_signal_that_the_job_survived_is_a_crash(start_job, tmp_path):
    text = """
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
        os.kill(os.getppid(), signal.SIGHUP)
        signal.sigwait([signal.SIGHUP])
        os.abort()
        """
    report = start_job(python_job(text), cwd=tmp_path).wait().report
    assert (report["ending"], report["signal"]) == ("ENDING_UNEXPLAINED", "SIGABRT")


def test_an_error_that_only_follows_from_another_is_not_blamed(start_job):
    command = python_job("load(K); sys.exit(1)", start="cuda.cuInit(0)")
    job = start_job(command, env={"CUDA_VISIBLE_DEVICES": ""}).wait()
    assert job.causes() == ["PROBLEM_HIDDEN_DEVICES"] and job.count("failed_calls") == 2


@pytest.mark.parametrize("end, words", [("sys.exit(150)", "status 150"), ("os.abort()", "SIGABRT")])
def test_a_failure_of_the_jobs_own_is_said_plainly(start_job, tmp_path, end, words):
    job = start_job(python_job(f"launch(function(K)); {end}"), cwd=tmp_path).wait()
    assert f"the job failed with {words}, {NO_CAUSE}" in job.errors
    assert job.report["ending"] == "ENDING_UNEXPLAINED" and "none failed" not in job.errors


def test_an_allocation_is_explained_only_if_the_job_ends_on_it(trace):
    too_much = "cuda.cuMemAlloc_v2(None, c_void_p(1 << 50))"
    assert "CUDA refused" not in trace(f"{too_much}; launch(function(K))").errors
    assert (
        trace(f"{too_much}; cuda.cuMemAlloc_v2(None, c_void_p(1)); sys.exit(1)", status=1).causes()
        == []
    )
    job = trace(f"{REFUSED}; {too_much}; sys.exit(1)", status=1)
    assert job.causes() == ["CALL_KIND_MEMORY"] and "too little of the GPU's memory" in job.errors


def banner(release):
    return f'const char banner[] = "Cuda compilation tools, release {release}, V{release}.99";'


def assert_says_what_check_says(job, compiler):
    (cause,) = job.report["possible_causes"]
    (device,) = check(compiler, "--profile", "h100-sxm")[1]["devices"]
    violation = device["parts"][0]["gaps"][0]["violation"]
    assert (cause["message"], cause["fix"]) == (violation["message"], violation["fix"])
    assert cause["path"] == str(compiler) and "cannot compile for sm_90" in job.errors


@pytest.mark.parametrize("failure", ["pass", "load(ONLY_100)"])
def test_a_loaded_compiler_that_is_too_old_is_named(trace, tmp_path, failure):
    write(tmp_path, {"libnvrtc.so.11.2": gcc(banner("11.7"))})
    nvrtc = tmp_path / "libnvrtc.so.11.2"
    text = f"ctypes.CDLL(NVRTC).banner; {failure}; os._exit(1)"
    job = trace(text, NVRTC=nvrtc, ONLY_100=ptx(target="sm_100", version="8.7"), status=1)
    assert_says_what_check_says(job, nvrtc)


def test_a_ptxas_that_is_too_old_is_named(trace, tmp_path):
    ptxas = tmp_path / "triton/backends/nvidia/bin/ptxas"
    ptxas.parent.mkdir(parents=True)
    source = banner("11.7") + "int main() { return 255; }"
    subprocess.run(["gcc", "-xc", "-", "-o", ptxas], input=source, text=True, check=True)
    job = trace("sys.exit(os.system(PTXAS + ' -arch=sm_90 k.ptx') != 0)", PTXAS=ptxas, status=1)
    assert_says_what_check_says(job, ptxas)
    assert "TRITON_PTXAS_PATH" in job.errors and job.count("processes") == 1


@pytest.mark.parametrize("release, status", [("11.8", 1), ("11.7", 0)])
def test_a_compiler_is_not_named_if_it_fits_or_the_job_ends_well(trace, tmp_path, release, status):
    write(tmp_path, {"libnvrtc.so.11.2": gcc(banner(release))})
    text = f"ctypes.CDLL(NVRTC).banner; sys.exit({status})"
    job = trace(text, NVRTC=tmp_path / "libnvrtc.so.11.2", status=status)
    assert "possible_causes" not in job.report
