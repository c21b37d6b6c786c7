"""What each layer may depend on, read from the libraries that the build made."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import BIN, BUILD, ROOT
from tracing import TRACER


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def symbols(path, kind):
    return set(output("nm", kind, "--format=just-symbols", "--demangle", path).splitlines())


def command_for(source):
    """How the build compiles a file, which may be part of a unit that includes it."""
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        if unit == ROOT / source or ("Unity" in unit.parts and f'/{source}"' in unit.read_text()):
            return entry["command"]
    raise LookupError(source)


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
    tables = "".join(path.read_text() for path in (ROOT / "lib/trace").glob("*.inc"))
    wrapped = ["dlopen", "dlsym", *re.findall(r"(?:WRAP|WATCH)\((cu\w+)", tables)]
    # With the names of the versions in runtime.map.
    of_runtime = r"(cudaLaunch\w+@)?libcudart\.so\.(11\.0|12)|launchgate"
    assert {name for name in listed if not re.fullmatch(of_runtime, name)} == set(wrapped)


@pytest.mark.parametrize(
    "source, allowed, forbidden",
    [
        ("lib/policy/verdict.cc", "lib/base/text.h", "lib/check/check.h"),
        ("lib/policy/assess/assess.cc", "lib/base/arithmetic.h", "lib/base/text.h"),
        ("lib/check/check.cc", "lib/policy/plan.h", "lib/module/cubin.h"),
        ("lib/module/cubin.cc", "lib/policy/image.h", "lib/cuda/driver.h"),
        ("lib/workload/evaluate.cc", "lib/module/cubin.h", "lib/admission/admission.h"),
        ("lib/workload/evaluate.cc", "lib/check/check.h", "client/cli/options.h"),
        ("lib/admission/admission.cc", "lib/check/check.h", "lib/module/cubin.h"),
        ("lib/trace/recorder.cc", "lib/cuda/attributes.h", "lib/base/file.h"),
        ("server/service.cc", "lib/admission/admission.h", "lib/cuda/driver.h"),
        ("lib/overload/transfers.cc", "lib/api/errors.h", "lib/admission/admission.h"),
        ("client/fleet/place.cc", "lib/check/check.h", "client/cli/render/terminal.h"),
        ("client/c/check.cc", "lib/policy/assess/blob.h", "lib/policy/verdict.h"),
    ],
)
def test_a_header_of_a_forbidden_layer_does_not_compile(source, allowed, forbidden):
    compiler, *flags = shlex.split(command_for(source))
    flags = flags[: flags.index("-Winvalid-pch" if "-Winvalid-pch" in flags else "-o")]

    def errors(header):
        assert (ROOT / header).exists()
        command = [compiler, *flags, "-E", "-o", "/dev/null", "-xc++", "-"]
        text = f'#include "{header}"'
        return subprocess.run(command, input=text, cwd=BUILD, capture_output=True, text=True).stderr

    assert errors(allowed) == ""
    assert re.search(f"{forbidden}(: No such file|' file not found)", errors(forbidden))
