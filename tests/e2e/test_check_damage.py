"""Damaged input is never admitted in silence, and a lack of threads or memory ends in a message."""

import bz2
import gzip
import io
import itertools
import lzma
import os
import random
import resource
import stat
import subprocess
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest

from harness import BIN, BUILD, PATIENCE, check, environment, error_of
from shipping import EVERYWHERE, FROM_80, tar, write, zipped, zstd

NOBODY = 65534
TAR = tar({"lib.so": EVERYWHERE})
# By name: the bytes, and another program's way to unpack them.
PACKED = {
    "a.tar.gz": (gzip.compress(TAR, mtime=0), gzip.decompress),
    "a.tar.bz2": (bz2.compress(TAR), bz2.decompress),
    "a.tar.xz": (lzma.compress(TAR), lzma.decompress),
    "a.tar.zst": (zstd(TAR), lambda data: subprocess.check_output(["zstd", "-qd"], input=data)),
    "lib.so.gz": (gzip.compress(EVERYWHERE, mtime=0), gzip.decompress),
    "a.whl": (
        zipped({"lib.so": EVERYWHERE}),
        lambda data: zipfile.ZipFile(io.BytesIO(data)).read("lib.so"),
    ),
}


def refused_copies(whole, unpack):
    """Copies with one wrong bit each, which `unpack` refuses."""
    draw = random.Random(1)
    while True:
        damaged = bytearray(whole)
        damaged[draw.randrange(40, len(whole) - 100)] ^= 1 << draw.randrange(8)
        try:
            unpack(bytes(damaged))
        except Exception:
            yield bytes(damaged)


@pytest.mark.parametrize("name", PACKED)
def test_each_copy_with_a_wrong_bit_is_named(tmp_path, name):
    whole, unpack = PACKED[name]
    for number, damaged in enumerate(itertools.islice(refused_copies(whole, unpack), 42)):
        write(tmp_path / f"{number}/{name}", damaged)
    write(tmp_path / f"whole/{name}", whole)
    status, report = check(tmp_path, "--profile", "t4")
    assert (status, ["error" in part for part in report["parts"]]) == (3, [True] * 42 + [False])


def test_gzips_own_trailer_is_verified(tmp_path):
    whole = PACKED["a.tar.gz"][0]
    for damaged in whole[:-8] + bytes(4) + whole[-4:], whole[:-1], whole + b"junk":
        assert "the gzip data is" in error_of("check", write(tmp_path / "a", damaged))


def test_gzip_may_have_several_members_and_zeros_behind(tmp_path):
    plain = tar({"lib.so": FROM_80})
    packed = gzip.compress(plain[:700]) + gzip.compress(b"") + gzip.compress(plain[700:])
    assert check(write(tmp_path / "a", packed + bytes(10240)), "--profile", "t4")[0] == 1


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd])
def test_a_tar_archive_that_is_cut_between_members_is_an_error(tmp_path, pack):
    whole = tar({"good.so": EVERYWHERE, "bad.so": FROM_80})
    second = tarfile.open(fileobj=io.BytesIO(whole)).getmember("bad.so").offset
    assert "cut short" in error_of("check", write(tmp_path / "cut", pack(whole[:second])))
    one_end_block = write(tmp_path / "whole", pack(whole[:second] + bytes(512)))
    assert check(one_end_block, "--profile", "t4")[0] == 0


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_members_behind_a_tar_archives_end_are_not_passed_over(tmp_path, pack):
    good, bad = tar({"good.so": EVERYWHERE}), tar({"bad.so": FROM_80})
    for gap in 0, 1 << 20:
        assert "data behind" in error_of(
            "check", write(tmp_path / "a", pack(good + bytes(gap) + bad))
        )
        assert check(write(tmp_path / "a", pack(good + bytes(gap))), "--profile", "t4")[0] == 0


def test_a_file_that_starts_with_zeros_is_named(tmp_path):
    write(tmp_path, {"disc.iso": bytes(32768) + b"CD001", "empty.tar": bytes(10240)})
    assert "did not read" in error_of("check", tmp_path, "--json")
    write(tmp_path, {"good.so": EVERYWHERE, "unfinished.so": bytes(99999)})
    status, report = check(tmp_path, "--profile", "t4")
    assert status == 3 and "disc.iso: the name" in report["notes"][0]


def test_a_tar_archive_of_the_oldest_format_is_read(tmp_path):
    write(tmp_path / "lib.so", FROM_80)
    subprocess.run(["tar", "--format=v7", "-cf", "old", "lib.so"], cwd=tmp_path, check=True)
    assert check(tmp_path / "old", "--profile", "t4")[0] == 1


def test_an_archive_that_is_not_read_is_named(tmp_path):
    pointer = b"version https://git-lfs.github.com/spec/v1\n"
    write(tmp_path, {"good.so": EVERYWHERE, "job.sif": pointer, "more.tar.lz": b"LZIP"})
    status, report = check(tmp_path, "--profile", "t4")
    assert status == 0
    assert f"did not read {tmp_path}/job.sif, {tmp_path}/more.tar.lz" in report["notes"][0]
    write(tmp_path / "packed", b"7z\xbc\xaf\x27\x1c" + bytes(30))
    status, report = check(tmp_path, "--profile", "t4")
    assert status == 3 and "packed: " in report["devices"][0]["verdict"]["reason"]


@pytest.fixture
def open_folder():
    """A folder that a user other than root may enter."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def as_a_user(*args, limits=None, user=NOBODY):
    """Runs `launchgate ARGS` without root, which no limit or permission stops."""

    def restrict():
        if os.geteuid() == 0:
            os.setgroups([])
            os.setresgid(user, user, user)
            os.setresuid(user, user, user)
        for limit, most in (limits or {}).items():
            resource.setrlimit(limit, (most, most))

    if not all(folder.stat().st_mode & stat.S_IXOTH for folder in BIN.parents):
        pytest.skip("other users cannot reach the build")
    options = {"capture_output": True, "text": True, "timeout": PATIENCE, "env": environment()}
    return subprocess.run([BIN / "launchgate", *map(str, args)], preexec_fn=restrict, **options)


def test_a_link_behind_a_closed_folder_is_unknown(open_folder):
    write(open_folder, {"env/good.so": EVERYWHERE, "closed/bad.so": FROM_80})
    (open_folder / "env/bad.so").symlink_to("../closed/bad.so")
    (open_folder / "closed").chmod(0)
    done = as_a_user("check", open_folder / "env", "--profile", "t4")
    (open_folder / "closed").chmod(0o700)
    assert done.returncode == 3 and "Permission denied" in done.stdout, done.stderr


@pytest.mark.skipif(BUILD.name != "build", reason="a sanitizer needs threads and memory of its own")
@pytest.mark.parametrize(
    "limit, values",
    [
        (resource.RLIMIT_NPROC, range(1, 9)),
        (resource.RLIMIT_DATA, range(8 << 20, 88 << 20, 4 << 20)),
    ],
    ids=["threads", "memory"],
)
def test_a_lack_of_threads_or_memory_ends_in_a_message(open_folder, limit, values):
    path = write(open_folder / "a.tar.gz", gzip.compress(tar({"a.so": FROM_80 + bytes(8 << 20)})))
    statuses = set()
    for most in values:
        # The limit counts all of a user's threads, so this user is no other test's.
        done = as_a_user("check", path, "--profile", "t4", limits={limit: most}, user=NOBODY - 1)
        statuses.add(done.returncode)
        assert done.returncode == 1 or "thread" in done.stderr or "memory" in done.stderr, most
    assert 2 in statuses and statuses <= {1, 2}


@pytest.mark.skipif(BUILD.name != "build", reason="a sanitizer needs threads of its own")
def test_a_lack_of_threads_for_grpc_ends_in_a_message(daemon):
    for most in range(1, 7):
        limits = {resource.RLIMIT_NPROC: most}
        done = as_a_user("devices", "--server", daemon.address, limits=limits, user=NOBODY - 2)
        assert (done.returncode, "cannot start a thread" in done.stderr) == (2, True)
