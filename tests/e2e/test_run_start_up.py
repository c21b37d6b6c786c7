"""What `launchgate run` says of a job that cannot start CUDA.

The runtime and the stub are the toolkit's real ones. Every other libcuda is the test driver under a
real one's name.
"""

import shlex
import shutil
import subprocess
import sys

import pytest

from fake_gpus import FakeGpus, gpu, toolkit_folder
from harness import BUILD
from shipping import gcc, write
from tracing import python_job

NODES = "580.95.05"
RUNTIME = toolkit_folder() / "lib/libcudart.so.13"
START_RUNTIME = [sys.executable, "-c", f"import ctypes; exit(ctypes.CDLL('{RUNTIME}').cudaFree(0))"]
INIT = python_job("sys.exit(cuda.cuInit(0) != 0)", start="")

needs_no_driver = pytest.mark.skipif(
    "libcuda.so" in subprocess.getoutput("/sbin/ldconfig -p"), reason="this machine has a libcuda"
)


def install(folder, version, *others):
    """Puts a libcuda of this version in the folder, with NVML or other files of the test driver."""
    folder.mkdir()
    shutil.copy(BUILD / "fakes/libcuda.so.1", folder / f"libcuda.so.{version}")
    (folder / "libcuda.so.1").symlink_to(f"libcuda.so.{version}")
    for name in others:
        shutil.copy(BUILD / "fakes" / name, folder)
    return folder


@pytest.fixture
def node(tmp_path):
    """The folder of the node's own driver."""
    return install(tmp_path / "node", NODES, "libnvidia-ml.so.1")


@pytest.fixture
def start(start_job, fake_gpus):
    """start(command, *folders) gives a job that ran with those folders as LD_LIBRARY_PATH."""

    def run(command, *folders, fault="", api=13000, driver=NODES, **env):
        machine = fake_gpus(fault=fault)
        machine.set(driver_version=driver, driver_api_version=api)
        env |= {"LD_LIBRARY_PATH": ":".join(map(str, folders))}
        return start_job(command, machine=machine, env=env).wait()

    return run


def diagnosis(job, problem):
    (failure,) = job.report["failures"]
    assert job.causes() == [f"PROBLEM_{problem}"] and "uses no GPU" not in job.errors
    found = failure["diagnosis"]
    assert found["message"] in job.errors and found["fix"] in job.errors
    return found


@needs_no_driver
def test_no_driver(start, tmp_path):
    found = diagnosis(start(START_RUNTIME, tmp_path), "NO_DRIVER")
    assert (
        found["message"].startswith("the loader finds no libcuda.so.1") and "--gpus" in found["fix"]
    )


@needs_no_driver
def test_a_kernel_driver_without_its_libcuda(start, node):
    (node / f"libcuda.so.{NODES}").write_bytes(b"")
    found = diagnosis(start(START_RUNTIME, node), "NO_DRIVER")
    assert f"{node}/libcuda.so.1 is empty" in found["message"]
    assert found["fix"].startswith(f"install the libraries of driver {NODES}")


@needs_no_driver
def test_a_job_that_asks_for_the_linkers_name(start, node):
    job = start([sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so')"], node)
    assert diagnosis(job, "NO_DRIVER")["fix"].startswith(f"open libcuda.so.1, which is in {node}")


@needs_no_driver
def test_a_program_that_links_a_missing_driver(start, tmp_path, node):
    program = tmp_path / "program"
    source = "int cuInit(int); int main() { return cuInit(0); }"
    subprocess.run(
        [
            "gcc",
            "-o",
            program,
            "-xc",
            "-",
            "-xnone",
            node / "libcuda.so.1",
            "-Wl,--allow-shlib-undefined",
        ],
        input=source,
        text=True,
        check=True,
    )
    job = start([program], tmp_path)
    assert job.status == 127 and job.report["possible_causes"][0]["problem"] == "PROBLEM_NO_DRIVER"


def test_a_driver_that_is_loaded_and_left_unused_is_no_problem(start, node):
    job = start([sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so.1'); exit(1)"], node)
    assert job.report["ending"] == "ENDING_UNEXPLAINED"
    assert not {"failures", "possible_causes"} & job.report.keys()


@pytest.fixture
def stubs(tmp_path):
    (tmp_path / "linking").mkdir()
    (tmp_path / "linking/libcuda.so.1").symlink_to(toolkit_folder() / "lib/stubs/libcuda.so")
    return tmp_path / "linking"


@pytest.mark.parametrize("command", [START_RUNTIME, INIT])
def test_the_stub(start, stubs, node, command):
    job = start(command, stubs, node)
    found = diagnosis(job, "STUB_LIBRARY")
    assert "CUDA_ERROR_STUB_LIBRARY" in job.errors and "only a stub for linking" in found["message"]
    assert found["fix"] == (
        f"take {stubs} out of LD_LIBRARY_PATH, so that the job loads the node's own "
        f"{node}/libcuda.so.{NODES}"
    )


def test_a_job_can_close_the_stub_and_open_the_driver(start, stubs, node):
    text = f"""if True:
        import _ctypes, ctypes
        stub = ctypes.CDLL("{stubs}/libcuda.so.1")
        print(stub.cuInit(0))
        _ctypes.dlclose(stub._handle)
        print(ctypes.CDLL("libcuda.so.1").cuInit(0))
        """
    assert start([sys.executable, "-c", text], node).output == "34\n0\n"


@pytest.fixture(params=["shared", "static"])
def cuda_13_job(request, tmp_path):
    if request.param == "shared":
        return START_RUNTIME
    source = "int cudaFree(void*); int main() { return cudaFree(0); }"
    library = toolkit_folder() / "lib/libcudart_static.a"
    command = ["gcc", "-o", tmp_path / "job", "-xc", "-", "-xnone", library, "-lstdc++"]
    subprocess.run(command, input=source, text=True, check=True)
    return [tmp_path / "job"]


def test_a_runtime_that_is_too_new_for_the_libcuda_first_on_the_path(
    start, cuda_13_job, tmp_path, node
):
    compat = install(tmp_path / "compat", "575.57.08")
    job = start(cuda_13_job, compat, node, api=12090)
    found = diagnosis(job, "RUNTIME_TOO_NEW")
    assert job.status == 35 and found["fix"].startswith(f"take {compat} out of LD_LIBRARY_PATH")
    assert found["setup"].pop("runtime").endswith(("libcudart.so.13.0.96", "/job"))
    assert found["setup"] == {
        "libcuda": f"{compat}/libcuda.so.575.57.08",
        "libcuda_version": "575.57.08",
        "libcuda_cuda_version": "12.9",
        "why_loaded": "LD_LIBRARY_PATH puts this libcuda first",
        "kernel_driver_version": NODES,
        "runtime_release": 13,
    }


def test_a_runtime_that_is_too_new_for_the_node(start, tmp_path):
    old = install(tmp_path / "old", "550.54.15", "libnvidia-ml.so.1")
    found = diagnosis(start(START_RUNTIME, old, api=12040, driver="550.54.15"), "RUNTIME_TOO_NEW")
    assert found["fix"].startswith("install the job's builds for CUDA 12, or use driver 580")


def test_bindings_that_know_a_newer_cuda_are_no_runtime(start, node):
    text = "cuda.cuGetProcAddress_v2(b'cuInit', byref(c_void_p()), 13000, None, None); sys.exit(1)"
    assert "failures" not in start(python_job(text, start=""), node, api=12090).report


@pytest.mark.parametrize(
    "fault, version, problem, words",
    [
        ("init_error", "580.65.06", "DRIVER_MISMATCH", f"is older than driver {NODES} (CUDA 13.0)"),
        ("init_error", "595.45.04", "DRIVER_MISMATCH", f"does not run on driver {NODES}"),
        (
            "compat_error",
            "595.45.04",
            "COMPAT_NOT_SUPPORTED",
            "cannot stand in for an older driver",
        ),
    ],
)
def test_a_libcuda_of_another_driver(start, tmp_path, node, fault, version, problem, words):
    compat = install(tmp_path / "compat", version)
    found = diagnosis(start(INIT, f"{compat}/", node, fault=fault), problem)
    assert f"libcuda {version}, and that libcuda {words}" in found["message"]
    assert found["fix"].startswith(f"take {compat}/ out of LD_LIBRARY_PATH")


def test_a_driver_that_was_upgraded_without_a_reboot(start, node):
    found = diagnosis(start(INIT, node, fault="init_error", driver="570.86.15"), "DRIVER_MISMATCH")
    assert found["fix"].startswith("if the node's driver was upgraded, reboot")


@pytest.mark.parametrize("way", ["preload", "path", "rpath"])
def test_each_way_to_a_libcuda_is_told(start, tmp_path, node, way):
    compat = install(tmp_path / "compat", "580.65.06")
    libcuda, opener = compat / "libcuda.so.1", tmp_path / "libopener.so"
    # The loader takes the rpath from dlopen's caller, which the tracer must not become.
    source = '#include <dlfcn.h>\nint Open() { return dlopen("libcuda.so.1", RTLD_NOW) != 0; }'
    write(opener, gcc(source, "-Wl,--disable-new-dtags,-rpath,$ORIGIN/compat"))
    first, preload, why = {
        "preload": ("pass", libcuda, "LD_PRELOAD names"),
        "path": (f"ctypes.CDLL('{libcuda}')", "", "the job opens this libcuda by its path"),
        "rpath": (f"ctypes.CDLL('{opener}').Open()", "", f"the rpath of {opener} puts"),
    }[way]
    text = f"import ctypes; {first}; exit(ctypes.CDLL('libcuda.so.1').cuInit(0) != 0)"
    command = [
        "sh",
        "-c",
        'LD_PRELOAD="$LD_PRELOAD $EXTRA" exec "$@"',
        "sh",
        sys.executable,
        "-c",
        text,
    ]
    job = start(command, node, fault="init_error", EXTRA=preload)
    setup = diagnosis(job, "DRIVER_MISMATCH")["setup"]
    assert setup["why_loaded"].startswith(why) and setup["libcuda_version"] == "580.65.06"


@pytest.mark.parametrize(
    "value, problem, words",
    [
        ("", "HIDDEN_DEVICES", "is empty, which hides every GPU"),
        ("-1", "HIDDEN_DEVICES", 'is "-1", which hides every GPU'),
        ("GPU-\x1b[2J", "WRONG_DEVICES", "names no GPU; the job has 1 GPU"),
    ],
)
def test_hidden_devices(start, node, value, problem, words):
    text = f"os.environ['CUDA_VISIBLE_DEVICES'] = {value!r}; use_gpu()"
    job = start(python_job(text, start=""), node)
    assert (
        words in diagnosis(job, problem)["message"]
        and "\x1b" not in job.errors.partition("launchgate:")[2]
    )


def test_hidden_devices_are_told_without_nvml(start, node):
    diagnosis(start(INIT, node, fault="no_nvml", CUDA_VISIBLE_DEVICES=""), "HIDDEN_DEVICES")


def test_a_job_that_was_given_no_gpu(start_job, tmp_path):
    job = start_job(INIT, machine=FakeGpus(tmp_path)).wait()
    assert "--gpus" in diagnosis(job, "NO_DEVICE")["fix"]


def test_a_job_that_falls_back_on_the_processor_is_told_why(start, node):
    job = start(python_job("cuda.cuInit(0)", start=""), node, CUDA_VISIBLE_DEVICES="")
    assert "ended well, but ran no kernel" in job.errors and "hides every GPU" in job.errors


def test_a_helper_whose_gpus_are_hidden_is_not_blamed(trace):
    text = """
        import subprocess
        launch(function(K))
        subprocess.run(HELPER, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
        sys.exit(1)
        """
    job = trace(text, HELPER=INIT, status=1)
    assert job.causes() == [] and "CUDA did not start" not in job.errors


def test_a_later_step_whose_gpus_are_hidden_is_blamed(start_job):
    first = shlex.join(python_job("launch(function(K))"))
    steps = f"{first} && CUDA_VISIBLE_DEVICES= {shlex.join(INIT)}"
    assert start_job(["sh", "-c", steps]).wait().causes() == ["PROBLEM_HIDDEN_DEVICES"]


@pytest.mark.parametrize("call", ["cuda.cuInit(0)", "cuda.cuMemAlloc_v2(None, c_void_p(1))"])
def test_a_child_that_was_forked_after_cuinit(trace, call):
    job = trace(f"sys.exit(os.wait()[1] != 0 if os.fork() else {call})", status=1)
    assert "spawn" in diagnosis(job, "FORKED")["fix"]


@pytest.mark.parametrize(
    "call",
    [
        "cuda.cuDevicePrimaryCtxRetain, 0",
        "by_address('cuDevicePrimaryCtxRetain'), 0",
        "cuda.cuCtxCreate_v4, None, 0, 0",
    ],
)
@pytest.mark.parametrize(
    "device, problem, words",
    [
        ({"fault": "context_taken", "compute_mode": 3}, "COMPUTE_MODE", "exclusive-process mode"),
        ({"fault": "context_taken", "compute_mode": 2}, "COMPUTE_MODE", "prohibits all contexts"),
        (
            {"fault": "context_out_of_memory", "free_memory": 5 << 20},
            "NO_MEMORY_FOR_CONTEXT",
            "5.0 MiB is free",
        ),
    ],
)
def test_a_context_that_is_refused(trace, fake_gpus, call, device, problem, words):
    text = f"sys.exit(handle_from({call}) is None)"
    job = trace(text, start="cuda.cuInit(0)", machine=fake_gpus(gpu(**device)), status=1)
    assert words in diagnosis(job, problem)["message"] and "CUDA refused a context" in job.errors


@pytest.mark.parametrize("call", ["load(K)", "link_ptx(new_link(), K)"])
def test_a_missing_jit_library(start, node, call):
    job = start(python_job(f"{call}; sys.exit(1)"), node, fault="no_jit")
    found = diagnosis(job, "NO_JIT")
    assert not job.recording.exists()
    assert f"libnvidia-ptxjitcompiler.so.1 that comes with libcuda {NODES}" in found["fix"]


@pytest.mark.parametrize("version, is_named", [("595.45.04", True), (NODES, False)])
def test_a_crash_with_another_drivers_jit_library(start, tmp_path, node, version, is_named):
    write(node, {f"libnvidia-ptxjitcompiler.so.{NODES}": gcc("int unused;")})
    (node / "libnvidia-ptxjitcompiler.so.1").symlink_to(f"libnvidia-ptxjitcompiler.so.{NODES}")
    crash = python_job(
        "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); os.abort()"
    )
    job = start(crash, install(tmp_path / "compat", version), node)
    assert ("has no JIT library of its own" in job.errors) == is_named
