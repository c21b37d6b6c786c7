"""liblaunchgate_check from the tarball, with the system's compiler and the system's gRPC."""

import contextlib
import re
import shlex
import shutil
import subprocess

import pytest

from fake_gpus import gpu
from harness import MODULES, ROOT, wait_until
from tools import run

SYSTEM = {"PATH": "/usr/bin:/bin"}


def test_it_needs_only_glibc_and_exports_only_its_header(package):
    library = package / "lib/liblaunchgate_check.so"
    dynamic = run("readelf", "--dynamic", library)
    assert set(re.findall(r"NEEDED.*\[(.*)\]", dynamic)) <= {"libc.so.6", "libm.so.6"}
    assert "[liblaunchgate_check.so.1]" in dynamic

    def symbols(kind):
        listed = run("nm", "--dynamic", kind, "--format=just-symbols", library)
        return {name.partition("@")[0] for name in listed.split()}

    header = (package / "include/launchgate/check.h").read_text()
    declared = set(re.findall(r"^\w.* (launchgate_\w+)\(", header, re.MULTILINE))
    # The one other name is the symbols' version.
    assert symbols("--defined-only") == declared | {"LAUNCHGATE_CHECK_1"}
    # Nothing here can take a lock, or allocate but through malloc.
    allowed = r"malloc|free|mem(cpy|set|cmp|move)|strlen|lround|__stack_chk_fail"
    # What the compiler's start-up files put in every library.
    allowed += r"|__gmon_start__|__cxa_finalize|_ITM_\w+"
    assert [name for name in symbols("--undefined-only") if not re.fullmatch(allowed, name)] == []


def test_plain_c_links_it_by_pkg_config_and_a_check_allocates_nothing(package, tmp_path):
    env = SYSTEM | {
        "PKG_CONFIG_PATH": package / "lib/pkgconfig",
        "LD_LIBRARY_PATH": package / "lib",
    }
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "launchgate_check", env=env))
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    source = ROOT / "tests/fleet/no_allocation.c"
    run("gcc", *strict, source, "-o", tmp_path / "count", *flags, env=env)
    with open(ROOT / "tests/testdata/blobs/version_1.blob", "rb") as blob:
        assert run(tmp_path / "count", stdin=blob, env=env) == "1 to open, 0 after, 256 admitted\n"


@pytest.fixture(scope="module")
def gate(package, tmp_path_factory):
    """examples/own_grpc, built outside the checkout."""
    folder = tmp_path_factory.mktemp("own-grpc")
    shutil.copytree(ROOT / "examples/own_grpc", folder / "source")
    cmake = shutil.which("cmake")
    options = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}"]
    # The toolchain's CMake would look in its own prefix too.
    options += [f"-DCMAKE_PREFIX_PATH={package};/usr"]
    run(cmake, *options, "-S", folder / "source", "-B", folder, env=SYSTEM)
    run(cmake, "--build", folder, env=SYSTEM)
    linked = run("ldd", folder / "gate", env=SYSTEM)
    assert re.search(r"libgrpc\+\+\S* => /(usr/)?lib/", linked), linked
    return folder / "gate"


@contextlib.contextmanager
def asking(gate, daemon, module):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([gate, daemon.address, module, ""], env=SYSTEM, **pipes) as process:

        def ask(threads):
            print(threads, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        yield ask
    assert process.returncode == 0


def test_a_program_on_debians_grpc_follows_memory_and_learns_that_it_is_stale(
    gate, start_daemon, fake_gpus
):
    machine = fake_gpus(gpu())
    daemon = start_daemon("--poll-interval-ms", 50, env=machine.env)
    module = MODULES / "edge_global_2gib.ptx"
    with asking(gate, daemon, module) as ask:
        assert ask(1024) == "admit"
        assert ask(0) == "reject: CODE_BLOCK_DIM"
        machine.change(0, free_memory=1 << 30)
        wait_until(lambda: ask(32) == "reject: CODE_GLOBAL_MEMORY", "the new reading")
        assert daemon.cli("drain").returncode == 0
        wait_until(lambda: "prepare the kernel again" in ask(32), "the drain to be noticed")
    machine.change(0, free_memory=8 << 30)
    assert daemon.cli("resume").returncode == 0
    with asking(gate, daemon, module) as ask:
        assert ask(32) == "admit"
        daemon.stop()
        wait_until(lambda: ask(32).startswith("unknown"), "the daemon's end to be noticed")
