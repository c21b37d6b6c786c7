"""Flags and files that are wrong, in every place where each kind can be given."""

import json
import re
import subprocess

import pytest

from certificates import Authority
from harness import BIN, MODULES, cli, environment, error_of, ptx

PLAIN = MODULES / "edge_plain.ptx"
LAUNCH = json.dumps({"module": str(PLAIN), "grid": 1, "block": 32})


def daemon_says(*flags, env=None):
    command = [BIN / "launchgated", *map(str, flags)]
    return subprocess.run(command, capture_output=True, text=True, env=environment(env), timeout=60)


@pytest.mark.parametrize("value", ["nan", "-NaN", "inf", "0", "soon"])
def test_a_time_is_a_number_in_range(value):
    flags = set(re.findall(r"^\s+(--[\w-]+-(?:seconds|ms))\b", daemon_says("--help").stdout, re.M))
    assert len(flags) >= 8
    for flag in flags:
        refused = daemon_says(f"{flag}={value}")
        assert refused.returncode == 2 and flag in refused.stderr
    assert daemon_says(env={"LAUNCHGATE_BACKOFF_SECONDS": value}).returncode == 2
    assert "--timeout" in error_of("admit", PLAIN, "--profile", "t4", f"--timeout={value}")


READERS = {
    "batch": (LAUNCH, ["admit", "--profile", "t4", "--batch"]),
    "nodes": ("unix:/nowhere", ["place", PLAIN, "--nodes-file"]),
    "profile": ('{"devices": []}', ["devices", "--profile"]),
    "pool": ('{"devices": []}', ["place", PLAIN, "--json", "--pool"]),
    "manifest": ("spec: {containers: []}", ["place", PLAIN, "--pool", "t4", "--manifest"]),
    "site": ("launchgate_site_version: 1", ["check", PLAIN, "--site"]),
    "node-list": ('{"items": []}', ["place", PLAIN, "--node-list"]),
    "audit": ('{"items": []}', ["audit"]),
    "scontrol": ("NodeName=a Gres=gpu:t4:1", ["draft-site"]),
    "roots": ("-----BEGIN CERTIFICATE-----", ["health", "--server", "127.0.0.1:0", "--tls-ca"]),
}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
@pytest.mark.parametrize("reader", READERS)
def test_utf_16_is_refused_by_name(tmp_path, reader, encoding):
    text, command = READERS[reader]
    (tmp_path / "wide").write_text(text, encoding)
    assert re.search("wide: line 1: .*UTF-16.*UTF-8", error_of(*command, tmp_path / "wide"))


@pytest.mark.parametrize("reader", ["batch", "nodes"])
def test_a_line_is_at_most_a_mebibyte(reader):
    text, command = READERS[reader]
    assert cli(*command, "-", input=f"\n{text.ljust(1 << 20)}\n").returncode != 2
    said = error_of(*command, "-", input=f"\n{text.ljust((1 << 20) + 1)}\n")
    assert "stdin: line 2: it is longer than 1.0 MiB" in said


@pytest.fixture
def triton_cache(tmp_path):
    (tmp_path / "k.ptx").write_bytes(ptx())
    (tmp_path / "k.json").write_text('{"name": "k", "num_warps": 4, "shared": 0}')
    return tmp_path


@pytest.mark.parametrize("name", ["loop.json", "k.cubin", "loop"])
def test_a_looping_link_does_not_end_a_triton_scan(triton_cache, name):
    checked = cli("check", triton_cache, "--profile", "t4").returncode
    (triton_cache / name).symlink_to(name)
    done = cli("admit", triton_cache, "--profile", "t4")
    assert done.returncode == 0, done.stderr
    assert ("1 broken or looping link" in done.stdout) == name.endswith(".json")
    assert cli("check", triton_cache, "--profile", "t4").returncode == checked != 2


def test_utf_16_in_a_triton_cache_matters_only_beside_code(triton_cache):
    (triton_cache / "settings.json").write_text("{}", "utf-16")
    assert cli("admit", triton_cache, "--profile", "t4").returncode == 0
    metadata = triton_cache / "k.json"
    metadata.write_text(metadata.read_text(), "utf-16")
    for command in ("admit", "check"):
        done = cli(command, triton_cache, "--profile", "t4")
        assert done.returncode in (2, 3) and "UTF-16" in done.stdout + done.stderr


def test_only_the_clis_own_words_reach_standard_error(start_daemon, compiler, tmp_path):
    (tmp_path / "k.ptx").write_bytes(compiler.module("crash"))
    crashed = cli("admit", tmp_path / "k.ptx", *compiler.flags)
    assert (crashed.returncode, crashed.stderr) == (3, "")
    ours, theirs = Authority(tmp_path, "ours"), Authority(tmp_path, "theirs")
    daemon = start_daemon("--profile", "t4", "--listen", "127.0.0.1:0", *ours.flags)
    said = error_of("health", "--server", daemon.tcp_address, "--tls-ca", theirs.ca)
    assert (
        said.startswith("launchgate: ") and said.count("\n") == 1 and "CERTIFICATE" in said.upper()
    )
