"""What `launchgate run` sees of a job, and what it says."""

import json
import re

import pytest

from fake_gpus import gpu, old_gpu
from harness import BUILT, CONFORMANCE, cli, error_of, json_lines, ptx, wait_until
from shipping import SHIPPED, fatbin
from tracing import JOBS, python_job

REFUSED = "launchgate: CUDA refused"
GRID = ["CODE_GRID_DIM"]


def test_a_clean_job_gets_one_line(trace):
    job = trace(
        """
        kernel = function(CUBIN)
        for blocks in range(1000):
            launch(kernel, 1 + blocks % 3, 256)
        """,
        CUBIN=fatbin("k", "90"),
    )
    assert job.errors == "launchgate: 1000 launches of 1 kernel; none failed\n"
    assert job.report["visibility"] == "VISIBILITY_FULL"


def test_verbose_says_how_many_verdicts_matched(trace):
    job = trace("k = function(K); [launch(k, n) for n in (1, 2, 0)]", "--verbose")
    assert "own verdict matched the driver's result on 3 of 3 distinct calls\n" in job.errors


def test_a_failure_is_explained_while_the_job_runs(start_job):
    text = "launch(library_kernel(LIBRARY, 'rmsnorm'), grid=(1, 70000)); sys.stdin.read()"
    job = start_job(python_job(text, LIBRARY=SHIPPED / "libfrom_80.so"))
    lines = []
    while not lines or not lines[-1].startswith("    fix"):
        lines.append(job.process.stderr.readline())
        assert lines[-1], lines
    said = "".join(lines)
    assert said.startswith(
        f"{REFUSED} a launch, which the job may handle: CUDA_ERROR_INVALID_VALUE"
    )
    for words in ("rmsnorm", str(SHIPPED / "libfrom_80.so"), "[1, 70000, 1]", "65535", "2 or more"):
        assert words in said
    assert job.wait().status == 0


def test_a_kernel_has_its_demangled_name(trace):
    name = "_Z4gemmILi128EEvv"
    job = trace("launch(function(GEMM, NAME), 0)", GEMM=ptx(name), NAME=name)
    assert re.search(r"kernel +gemm<128>\n", job.errors)


def test_each_distinct_failure_is_explained_once(trace):
    job = trace("""
        kernel = function(K)
        for _ in range(50):
            launch(kernel, (1, 70000))
            launch(kernel, shared=60000)
        """)
    assert job.errors.count(REFUSED) == 2
    assert [call["count"] for call in job.report["failures"]] == ["50", "50"]
    assert "the job ended well, so it handled these" in job.errors
    assert "failed last" not in job.errors


def test_the_failure_that_ended_the_job_is_explained_after_a_flood(trace):
    job = trace(
        """
        kernel = function(K)
        for more in range(3000):
            launch(kernel, (1, 70000 + more))
        launch(kernel, (1, 99999))
        sys.exit(1)
        """,
        status=1,
    )
    assert job.count("failed_calls") == 3001
    assert job.errors.count(REFUSED) == 4
    assert re.search(r"failed last .*99999", job.errors)


def test_a_repeated_failure_can_be_the_last(trace):
    text = "k = function(K); [launch(k, (1, y)) for y in (70000, 80000, 70000)]; sys.exit(1)"
    job = trace(text, status=1)
    assert re.search(r"failed last .*2 times.*70000", job.errors)
    assert "3 launches of 1 kernel; 3 calls failed" in job.errors


@pytest.mark.parametrize(
    "text, kind, code",
    [
        ("load(b'.version 8.0\\n.target sm_75\\nnonsense')", "LOAD", "CODE_MODULE_COMPILE"),
        ("load(ONLY_80)", "LOAD", "CODE_NO_IMAGE"),
        ("function(K, 'other')", "LOAD", "CODE_KERNEL_NOT_FOUND"),
        ("link_ptx(new_link(), K.replace(b'8.0', b'9.9'))", "LINK", "CODE_PTX_VERSION"),
        ("link_ptx(new_link(), K + b'nonsense')", "LINK", "CODE_MODULE_COMPILE"),
        (
            "cuda.cuFuncSetAttribute(function(K), SHARED_LIMIT, 300000)",
            "ATTRIBUTE",
            "CODE_SHARED_MEMORY_LIMIT",
        ),
        ("launch_with(function(K), COOPERATIVE, 1, 99999)", "LAUNCH", "CODE_COOPERATIVE_RESIDENCY"),
        (
            "launch(function(K), 99999, through=cuda.cuLaunchCooperativeKernel)",
            "LAUNCH",
            "CODE_COOPERATIVE_RESIDENCY",
        ),
        ("launch_with(function(K), CLUSTER, 4, 7)", "LAUNCH", "CODE_CLUSTER_GRID"),
        ("add_node(function(K), grid=(1, 1, 70000))", "GRAPH_NODE", "CODE_GRID_DIM"),
        (
            "params = bytes(16) + node_params(function(K), 0)\n"
            "handle_from(cuda.cuGraphAddNode_v2, None, None, None, c_void_p(), params)",
            "GRAPH_NODE",
            "CODE_GRID_DIM",
        ),
        (
            "k = function(K); cuda.cuGraphKernelNodeSetParams_v2(add_node(k), node_params(k, 0))",
            "GRAPH_NODE",
            "CODE_GRID_DIM",
        ),
        (
            "node = add_node(function(K), grid=9)\n"
            "cuda.cuGraphKernelNodeSetAttribute(node, CLUSTER, attribute_value(2))",
            "GRAPH_NODE",
            "CODE_CLUSTER_GRID",
        ),
    ],
)
def test_every_kind_of_call_gets_its_verdict(trace, text, kind, code):
    job = trace(text, ONLY_80=fatbin("k", "80"))
    (failure,) = job.report["failures"]
    assert (failure["kind"], job.codes()) == (f"CALL_KIND_{kind}", [[code]])
    assert job.errors.count(REFUSED) == 1 and job.count("disagreed") == 0


def test_a_launch_is_judged_with_the_attributes_that_were_set(trace):
    job = trace("""
        kernel = function(K)
        cuda.cuFuncSetAttribute(kernel, SHARED_LIMIT, 100000)
        print(launch(kernel, shared=100000), launch(kernel, shared=100004))
        """)
    assert job.output == "0 1\n"
    assert (job.count("agreed"), job.count("disagreed")) == (2, 0)
    assert job.report["failures"][0]["launch"]["shared_limit_bytes"] in (100000, "100000")


@pytest.mark.parametrize(
    "through, per_thread",
    [
        ("cuda.cuLaunchKernel", 0),
        ("cuda.cuLaunchKernel_ptsz", 1),
        ("by_address('cuLaunchKernel')", 0),
        ("by_address('cuLaunchKernel', PER_THREAD_STREAM)", 1),
    ],
)
def test_every_way_to_the_driver_is_seen_and_kept(trace, fake_gpus, through, per_thread):
    machine = fake_gpus()
    job = trace(f"print(launch(function(K), (1, 70000), through={through}))", machine=machine)
    assert (job.output, job.codes()) == ("1\n", [GRID])
    assert len(machine.events("per_thread_launch")) == per_thread


def test_a_function_that_the_driver_lacks_stays_missing(trace):
    job = trace("print(hasattr(cuda, 'cuLibraryLoadFromFile'), hasattr(cuda, 'cuInit'))")
    assert job.output == "False True\n"


def test_a_program_that_links_the_driver(start_job):
    job = start_job([JOBS / "linked_job"]).wait()
    assert (job.status, job.output, job.count("launches")) == (0, "0\n1\n", 2)
    assert job.report["failures"][0]["source"]["path"] == str(JOBS / "linked_job")


def test_what_a_shared_runtime_refuses_alone_with_two_copies_of_it(trace):
    job = trace(
        """
        extensions = [ctypes.CDLL(f"{JOBS}/libextension_{copy}.so") for copy in "ab"]
        print([each.Launch(grid_y) for grid_y in (1, 70000) for each in extensions])
        """,
        JOBS=JOBS,
    )
    assert job.output == "[0, 0, 9, 9]\n"
    assert (job.count("launches"), job.codes()) == (4, [GRID, GRID])
    assert "cudaErrorInvalidConfiguration from cudaLaunchKernel" in job.errors


@pytest.mark.parametrize("version, is_named", [("8.4", True), ("9.0", False)])
def test_a_static_runtime_that_refuses_launches_alone_is_named(trace, version, is_named):
    text = """
        image = ctypes.create_string_buffer(K)
        launch(function(struct.pack("<IIQQ", 0x466243B1, 1, ctypes.addressof(image), 0)))
        """
    job = trace(text, K=ptx(version=version))
    assert job.count("launches") == 1 and ("-cudart shared" in job.errors) == is_named


def test_threads_lose_no_launch(trace):
    job = trace("""
        from concurrent.futures import ThreadPoolExecutor
        kernel = function(K)
        context = handle_from(cuda.cuDevicePrimaryCtxRetain, 0)
        def work(thread):
            # Not use_gpu(): the test driver's cuInit is not safe beside another thread's launch.
            assert cuda.cuCtxSetCurrent(context) == 0
            return sum(launch(kernel, 1 + (thread + i) % 50) for i in range(500))
        assert not any(ThreadPoolExecutor(8).map(work, range(8)))
        """)
    assert (job.count("launches"), job.count("agreed")) == (4000, 50)


def test_each_gpu_has_its_own_verdict(trace, fake_gpus):
    machine = fake_gpus(gpu(), old_gpu())
    job = trace(
        """
        for ordinal in (0, 1):
            use_gpu(ordinal)
            print(cuda.cuFuncSetAttribute(function(K), SHARED_LIMIT, 100000))
        """,
        machine=machine,
    )
    (failure,) = job.report["failures"]
    basis = failure["verdict"]["basis"]
    assert job.output == "0\n1\n"
    assert (basis["device_name"], basis["device_uuid"]) == ("Test Turing", machine.uuids[1])


def test_children_by_fork_and_by_exec(trace):
    job = trace(
        """
        import subprocess
        kernel = function(K)
        launch(kernel)
        if os.fork() == 0:
            launch(function(K), (1, 70000))
            os._exit(0)
        os.wait()
        subprocess.run(CHILD, check=True)
        launch(kernel)
        os.execv(CHILD[0], CHILD)
        """,
        CHILD=python_job("launch(function(K), (1, 70000))"),
    )
    assert job.count("launches") == 5 and job.count("processes") >= 3
    assert job.errors.count(REFUSED) == 1
    assert job.report["failures"][0]["count"] == "3"


def test_a_handle_that_is_used_again_is_the_new_kernels(trace):
    job = trace(
        """
        for image, name in [(K, "k"), (SMALL, "small")] * 5:
            module = load(image)
            launch(function(module, name), block=128)
            cuda.cuModuleUnload(module)
        """,
        SMALL=ptx("small", directives=".maxntid 64, 1, 1"),
    )
    (failure,) = job.report["failures"]
    assert (failure["kernel_title"], failure["count"], job.count("disagreed")) == ("small", "5", 0)


@pytest.mark.parametrize(
    "end",
    [
        "cuda.cuDevicePrimaryCtxReset_v2(0)",
        "cuda.cuDevicePrimaryCtxRelease_v2(0)",
        "cuda.cuCtxDestroy_v2(handle_from(cuda.cuCtxGetCurrent))",
    ],
)
def test_a_handle_that_is_used_again_after_its_contexts_end_is_the_new_kernels(trace, end):
    text = f"""
        launch(before := function(K))
        {end}
        use_gpu()
        launch(after := function(OTHER, "other"))
        assert before.value == after.value
        """
    assert "2 launches of 2 kernels" in trace(text, OTHER=ptx("other")).errors


def test_launches_in_a_changing_order_are_each_counted(trace):
    job = trace("""
        import random
        kernel = function(K)
        heights = [70000] * 100 + [80000] * 200 + [1] * 300
        for height in random.Random(1).sample(heights, len(heights)):
            launch(kernel, (1, height))
        """)
    counts = {call["launch"]["grid"][1]: call["count"] for call in job.report["failures"]}
    assert (counts, job.count("launches")) == ({70000: "100", 80000: "200"}, 600)


@pytest.mark.parametrize(
    "log, words",
    [
        (
            "ctypes.create_string_buffer(99)",
            "the linker says: error   : Undefined reference to 'f'\n",
        ),
        ("None", "left no log"),
    ],
)
def test_a_link_that_does_not_complete_gets_the_linkers_words(trace, log, words):
    job = trace(
        f"log = {log}; sys.exit(cuda.cuLinkComplete(new_link(log), None, None) != 0)", status=1
    )
    assert job.causes() == ["PROBLEM_LINK"] and words in job.errors


def test_a_file_that_does_not_link_is_named(trace, tmp_path):
    (tmp_path / "new.ptx").write_bytes(ptx(version="9.9"))
    text = "cuda.cuLinkAddFile_v2(new_link(), 1, FILE.encode(), 0, None, None)"
    job = trace(text, FILE=tmp_path / "new.ptx")
    assert job.codes() == [["CODE_PTX_VERSION"]] and str(tmp_path / "new.ptx") in job.errors


def test_the_linkers_ptx_counts_as_jit_work_and_not_as_a_load(trace):
    job = trace("assert link_ptx(new_link(), K) == 0")
    assert (job.report["jit"][0]["ptx_bytes"], job.count("loads")) == (str(len(ptx())), 0)


@pytest.mark.parametrize(
    "function", ["cuda.cuGraphInstantiate_v2", "by_address('cuGraphInstantiate', version=11080)"]
)
def test_cuda_11s_graph_instantiation_is_seen(trace, function):
    (failure,) = trace(f"{function}(None, None, None, None, c_void_p())").report["failures"]
    assert (failure["kind"], failure["function"]) == (
        "CALL_KIND_GRAPH_INSTANTIATION",
        "cuGraphInstantiate_v2",
    )


def test_graphs_are_counted(trace):
    job = trace("add_node(function(K)); [cuda.cuGraphLaunch(None, None) for _ in range(3)]")
    assert (job.count("graph_nodes"), job.count("graph_launches")) == (1, 3)


def test_a_node_is_taken_without_the_cluster_that_its_kernel_needs(trace):
    job = trace("add_node(function(K))", K=ptx(directives=".explicitcluster", target="sm_90"))
    assert (job.count("agreed"), job.count("disagreed")) == (1, 0)


def test_stubs_and_grid_syncs_that_were_launched(trace):
    job = trace(
        """
        launch(function(STUB, "gemm"))
        launch(function(SYNC))
        launch_with(function(SYNC + b"// again"), COOPERATIVE, 1)
        """,
        STUB=BUILT / "print_stub.fatbin",
        SYNC=(BUILT / "grid_sync.ptx").read_bytes(),
    )
    warnings = [str(call["verdict"]["warnings"]) for call in job.report["hazards"]]
    assert len(warnings) == 2 and "HAZARD_STUB" in warnings[0] and "HAZARD_GRID_SYNC" in warnings[1]
    assert "no work done" in job.errors


@pytest.mark.parametrize("height, near", [(32767, False), (32768, True)])
def test_a_grid_over_half_of_its_limit(trace, height, near):
    job = trace(f"launch(function(K), (1, {height}))")
    assert (f"grid.y reached {height} of at most 65535" in job.errors) == near


def test_the_jit_is_reported_by_its_source(trace, tmp_path):
    (tmp_path / "k.ptx").write_bytes(ptx())
    job = trace(
        "launch(function(handle_from(cuda.cuModuleLoad, FILE.encode()))); launch(function(CUBIN))",
        FILE=tmp_path / "k.ptx",
        CUBIN=fatbin("k", "90"),
    )
    (work,) = job.report["jit"]
    assert (work["source"]["path"], work["modules"]) == (str(tmp_path / "k.ptx"), 1)
    assert work["seconds"] > 0 and re.search(r"JIT +k.ptx: \d", job.errors)


def test_kernels_to_tune_are_those_launched_often_with_low_occupancy(trace):
    job = trace(
        """
        often, seldom, light = function(HEAVY), function(HEAVY + b"// again"), function(K)
        launch(seldom, block=128)
        for _ in range(100):
            launch(often, block=128)
            launch(light, block=128)
        """,
        HEAVY=(CONFORMANCE / "reported/modules/many_registers.ptx").read_bytes(),
    )
    (call,) = job.report["inefficient"]
    assert call["count"] == "100" and call["verdict"]["occupancy"]["fraction"] < 0.25
    assert "to tune" in job.errors


@pytest.mark.parametrize(
    "fault, block, decision",
    [("refuses_launches", 32, "DECISION_ADMIT"), ("takes_any_launch", 2048, "DECISION_REJECT")],
)
def test_a_disagreement_is_a_bug_report(trace, fake_gpus, fault, block, decision):
    job = trace(f"launch(function(K), block={block})", machine=fake_gpus(gpu(fault=fault)))
    (call,) = json_lines(job.errors.partition("no code or data.\n")[2])
    assert [call] == job.report["disagreements"] and job.count("disagreed") == 1
    assert (call["verdict"]["decision"], call["launch"]["block"][0]) == (decision, block)
    assert "matched the driver's result on 0 of 1 distinct call\n" in job.errors
    assert call["evidence"]["device"]["sm_count"] == 132
    assert call["evidence"]["kernel_by_driver"]["registers_per_thread"] > 0


def test_the_daemon_hears_of_failures_and_disagreements(trace, start_daemon, fake_gpus):
    daemon = start_daemon("--profile", "h100-sxm")
    text = "kernel = function(K); [launch(kernel, (1, 70000)) for _ in range(5)]; launch(kernel)"
    flags = ("--server", daemon.address, "--tenant", "research", "--job", "train-42")
    trace(text, *flags, machine=fake_gpus(gpu(fault="refuses_launches")))
    assert daemon.metric("traced_failures_total", code="CODE_GRID_DIM") == 1
    assert daemon.metric("traced_disagreements_total") == 1
    wait_until(lambda: "disagrees with a job's driver" in daemon.log)
    (failure,) = re.findall(r"a job's call failed: (.*)", daemon.log)
    call = json.loads(failure)
    assert call["launch"]["grid"] == [1, 70000, 1]
    assert (call["tenant"], call["job"]) == ("research", "train-42")


def test_a_daemon_that_is_not_there_changes_nothing_else(trace, tmp_path):
    job = trace("launch(function(K), 0); sys.exit(7)", f"--server=unix:{tmp_path}/no", status=7)
    assert "the daemon was not told all" in job.errors and job.codes() == [GRID]


def test_a_job_with_no_cuda_is_not_called_clean(start_job):
    job = start_job(["true"]).wait()
    assert (job.status, job.report["visibility"]) == (0, "VISIBILITY_NO_CUDA")
    assert "saw no call of the CUDA driver" in job.errors and "none failed" not in job.errors
    assert "nothing was saved" in job.errors and not job.recording.exists()


def test_a_job_that_drops_the_tracer_is_not_called_clean(start_job):
    # The monitor looks for such a process every two seconds at the least.
    untraced = python_job("import time; launch(function(K)); time.sleep(3)")
    job = start_job(["env", "-u", "LD_PRELOAD", *untraced]).wait()
    assert job.report["visibility"] == "VISIBILITY_PARTIAL"
    assert "could not see into the job" in job.errors and "without the tracer" in job.errors


def test_a_names_control_characters_do_not_reach_the_terminal(trace):
    job = trace("function(K, 'a\\x1b[2J\\nlaunchgate: all is well')")
    assert "\x1b" not in job.errors and "\nlaunchgate: all is well" not in job.errors
    assert job.codes() == [["CODE_KERNEL_NOT_FOUND"]]


@pytest.mark.parametrize(
    "flags, words",
    [
        (["--save", "/nonexistent/a.json"], "/nonexistent"),
        (["--report", "-"], "take a file"),
        (["--save", "a", "--report", "a"], "one file"),
        (["--json"], "--json"),
    ],
)
def test_bad_usage_shows_before_the_job_starts(flags, words, tmp_path):
    assert words in error_of("run", *flags, "--", "touch", "ran", cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("separator", [["--"], []])
def test_the_jobs_arguments_are_its_own(separator):
    arguments = [
        "--a_b",
        "--save",
        "--",
        "--help",
        "",
        "[a,b]",
        "[[aa]]",
        "{}",
        "%%",
        "++",
        "check",
    ]
    done = cli("run", *separator, "printf", "%s|", *arguments)
    assert (done.returncode, done.stdout) == (0, "|".join([*arguments, ""]))
