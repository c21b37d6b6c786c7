"""What each layer may depend on, read from the libraries that the build made."""

import json
import re
import shlex
import subprocess

from harness import BIN, BUILD, ROOT
from tracing import TRACER


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def symbols(path, kind):
    return set(output("nm", kind, "--format=just-symbols", "--demangle", path).splitlines())


def test_the_rules_need_no_library_and_no_heap():
    archive = BUILD / "lib/liblaunchgate_assess.a"
    defined = symbols(archive, "--defined-only")
    assert any(name.startswith("launchgate::Assess(") for name in defined)
    allowed = r"mem(cpy|set|cmp|move)|strlen|lround|_GLOBAL_OFFSET_TABLE_|__stack_chk_fail"
    # Only an unoptimised or sanitised build has these.
    allowed += (
        r"|__(asan|ubsan)_\w+|__gxx_personality_v0|_Unwind_Resume|std::__glibcxx_assert_fail.*"
    )
    needed = symbols(archive, "--undefined-only") - defined
    assert [name for name in needed if not re.fullmatch(allowed, name)] == []


def test_the_rules_include_no_protobuf_and_no_abseil():
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    entries = [entry for entry in entries if "/lib/policy/assess/" in entry["file"]]
    assert entries
    for entry in entries:
        compiler, *flags = shlex.split(entry["command"])
        folders = [flag for flag in flags if flag.startswith("-I")]
        headers = output(compiler, "-std=c++20", "-M", "-MG", *folders, entry["file"])
        assert not re.findall(r"\S*(?:absl/|google/|\.pb\.h)\S*", headers), entry["file"]


def test_a_program_that_only_talks_to_a_daemon_has_no_core_in_it():
    def has_core(program):
        return any(
            "launchgate::Admission::" in name for name in symbols(BIN / program, "--defined-only")
        )

    assert has_core("launchgate") and not has_core("launchgate_client_test")


def test_the_tracer_needs_only_libc_and_exports_only_what_it_wraps():
    needed = re.findall(r"NEEDED.*\[(.*)\]", output("readelf", "--dynamic", TRACER))
    assert "libc.so.6" in needed
    assert [name for name in needed if not re.match(r"lib(c|dl|pthread)\.so|ld-", name)] == []
    listed = output("nm", "--dynamic", "--defined-only", "--format=just-symbols", TRACER).split()
    wrapped = re.findall(r"^WRAP\((\w+)", (ROOT / "lib/trace/wrapped.inc").read_text(), re.M)
    # With the names of the versions in runtime.map.
    of_runtime = r"(cudaLaunch\w+@)?libcudart\.so\.(11\.0|12)|launchgate"
    assert {name for name in listed if not re.fullmatch(of_runtime, name)} == {"dlsym", *wrapped}
