"""What `launchgate check` reads, and what it does with files that it cannot."""

import bz2
import gzip
import json
import lzma
import os
import shutil
import struct
import subprocess
import tarfile
import zipfile

import pytest

from harness import BIN, MODULES, check, cli, environment, error_of, ptx
from images import docker_archive, oci_image
from shipping import (
    EVERYWHERE,
    FROM_80,
    SHIPPED,
    fatbin,
    shared_object,
    tar,
    write,
    zipped,
    zstd,
)

DLL = b"MZ".ljust(0x3C, b"\0") + struct.pack("<I", 64) + b"PE\0\0".ljust(300, b"\0") + b".nv_fatb"


def parts(path, *flags):
    """The parts' paths within `path`, each with its first target or its error."""
    _, report = check(path, *flags)
    return {
        part["path"].removeprefix(f"{path}/"): part.get("error") or part["targets"][0]["target"]
        for part in report["parts"]
    }


def conda(members):
    inner = {
        "info-x.tar.zst": zstd(tar({"info/index.json": b"{}"})),
        "pkg-x.tar.zst": zstd(tar(members)),
    }
    return zipped({"metadata.json": "{}"} | inner, zipfile.ZIP_STORED)


PACKERS = {
    "zip": zipped,
    "tar": tar,
    "gzip": lambda members: gzip.compress(tar(members)),
    "bzip2": lambda members: bz2.compress(tar(members)),
    "xz": lambda members: lzma.compress(tar(members)),
    "zstd": lambda members: zstd(tar(members)),
    "pzstd": lambda members: struct.pack("<III", 0x184D2A50, 4, 0) + zstd(tar(members)),
    "conda": conda,
    "oci archive": lambda members: tar(oci_image(tar(members))),
    "docker save": lambda members: docker_archive(tar(members)),
    "docker save, gzip": lambda members: gzip.compress(docker_archive(tar(members))),
}


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_an_archive_is_known_by_its_content_also_from_a_pipe(tmp_path, pack):
    # Past the size that is copied to memory.
    members = {"lib/größe.dat": FROM_80 + bytes(2 << 20), "lib/fake.so": b"text"}
    path = write(tmp_path / "named.txt", pack(members))
    assert parts(path) == {"lib/größe.dat": "sm_80"}
    command = [BIN / "launchgate", "check", "-", "--profile", "t4"]
    piped = subprocess.run(command, input=path.read_bytes(), env=environment(), capture_output=True)
    assert piped.returncode == 1, piped.stderr


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_an_archive_that_is_cut_short_is_an_error(tmp_path, pack):
    whole = pack({"a.so": EVERYWHERE + os.urandom(3 << 20), "b.so": FROM_80})
    path = write(tmp_path / "cut", whole[: len(whole) // 2])
    assert "cut: " in error_of("check", path, "--profile", "t4")


def test_archives_within_archives_modules_and_several_paths(tmp_path):
    wheel = zipped(
        {"k.ptx.gz": gzip.compress(ptx()), "k.cubin": (MODULES / "nvcc_sm_90.cubin").read_bytes()}
    )
    write(
        tmp_path,
        {
            "dist/a.tar": tar({"a.whl": wheel}),
            "k": fatbin("k", "86"),
            "man.gz": gzip.compress(b"x"),
        },
    )
    assert parts(tmp_path, tmp_path / "k") == {
        "dist/a.tar/a.whl/k.cubin": "sm_90",
        "dist/a.tar/a.whl/k.ptx.gz": "PTX sm_75",
        "k": "sm_86",
    }


def test_no_path_of_an_archive_is_written(tmp_path):
    large = FROM_80 + bytes(2 << 20)
    members = {"../../out.so": large, f"{tmp_path}/absolute.so": large}
    path = write(tmp_path / "in/a/b.tar", tar(members))
    (tmp_path / "temporary").mkdir()
    before = set(tmp_path.rglob("*"))
    assert check(path, cwd=path.parent, env={"TMPDIR": tmp_path / "temporary"})[0] == 0
    assert set(tmp_path.rglob("*")) == before
    assert "TMPDIR" in error_of("check", path, env={"TMPDIR": tmp_path / "missing"})


def test_a_folders_links_are_followed_once_and_a_pipe_is_left_alone(tmp_path):
    write(tmp_path, {"env/lib/own.so": FROM_80, "store/pkg/far.so": EVERYWHERE})
    env = tmp_path / "env"
    for name, target in {
        "a": "lib",
        "up": "..",
        "root": "/",
        "proc": "/proc",
        "self": "self",
        "pkg": "../store/pkg",
    }.items():
        (env / name).symlink_to(target)
    os.link(env / "lib/own.so", env / "lib/twin.so")
    os.mkfifo(env / "pipe")
    assert parts(env) == {"lib/own.so": "sm_80", "pkg/far.so": "sm_75"}


@pytest.mark.parametrize(
    "damaged",
    [
        FROM_80[:20000],
        zipped({"a.so": FROM_80})[:-30],
        DLL,
        (MODULES / "mix_00.fatbin").read_bytes()[:-8],
    ],
    ids=["library", "wheel", "dll", "fatbin"],
)
def test_one_damaged_file_is_named_and_makes_the_answer_unknown(tmp_path, damaged):
    write(tmp_path, {"a_bad": damaged, "good.so": FROM_80})
    done = cli("check", tmp_path, "--profile", "t4,l4", "--strict", "--ignore", "*/good.so")
    assert done.returncode == 3 and "a_bad" in done.stdout
    status, report = check(tmp_path, "--profile", "l4")
    assert (status, len(report["parts"])) == (3, 2)
    assert "a_bad" in report["devices"][0]["verdict"]["reason"]
    assert check(tmp_path, "--profile", "l4", "--ignore", "*/a_bad")[0] == 0


@pytest.mark.parametrize("command", ["check", "admit", "inspect"])
@pytest.mark.parametrize(
    "content, what",
    [
        (DLL, "Windows DLL"),
        (DLL[:200], "Windows DLL"),
        (zipped({"x.pyd": DLL}), "Windows DLL"),
        (b"\xcf\xfa\xed\xfe" + bytes(60), "macOS"),
    ],
    ids=["dll", "plain dll", "windows wheel", "mach-o"],
)
def test_a_file_that_cannot_be_read_is_an_error_that_says_what_it_is(
    tmp_path, command, content, what
):
    assert what in error_of(command, write(tmp_path / "f", content), "--profile", "l4")


def test_other_files_say_what_they_are(tmp_path):
    assert "CUDA C++ source" in error_of(
        "check", write(tmp_path / "k.cu", b"__global__ void k() {}")
    )
    assert "no workload" in error_of("check", write(tmp_path / "x.json", b"{}"))
    assert "empty" in error_of("check", write(tmp_path / "empty", b""))
    assert "No such file" in error_of("check", tmp_path / "missing")
    assert "docker://" in error_of("check", "job:1")
    assert "no file, folder or pipe" in error_of("check", "/dev/zero")


def test_a_table_of_names_that_all_overlap_is_damage_and_no_hang(tmp_path):
    library = bytearray(shared_object(b""))
    count, length = 60000, 8 << 20
    struct.pack_into("<Q", library, 0x28, len(library))
    struct.pack_into("<H", library, 0x3C, count)
    names = struct.pack(
        "<IIQQQQIIQQ", 0, 3, 0, 0, len(library) + 64 * count, length + 1, 0, 0, 1, 0
    )
    library += bytes(64) + names + bytes(64 * (count - 2)) + b"x" * length + b"\0"
    assert "cannot be read" in error_of("check", write(tmp_path / "lib.so", bytes(library)))


def test_a_name_that_takes_years_to_demangle_is_left_as_it_is(tmp_path):
    # A pack expansion of a list in which each type is a pair of the one before it.
    pairs = "".join(f"S0_IS{n}_S{n}_E" for n in "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    name = f"_Z1fDp1XI1AIiiE{pairs}E"
    path = write(tmp_path / "k.ptx", ptx(name, target="sm_90"))
    status, report = check(path, "--profile", "t4")
    assert (status, report["devices"][0]["parts"][0]["gaps"][0]["kernel_titles"]) == (1, [name])


def test_limits_refuse_quickly(tmp_path):
    nested = FROM_80
    for _ in range(8):
        nested = tar({"inner": nested})
    assert check(write(tmp_path / "eight", nested))[0] == 0
    assert "over 8 deep" in error_of("check", write(tmp_path / "nine", tar({"inner": nested})))
    # Only the start of each is there, so it is the declared size that is refused.
    for start, cause in (b"", "expand to over"), (EVERYWHERE, "member has over"):
        header = tarfile.TarInfo("bomb")
        header.size = 1 << 40
        bomb = gzip.compress(header.tobuf() + start + b"\1" * (1 << 20))
        assert cause in error_of("check", write(tmp_path / "bomb", bomb))


@pytest.mark.parametrize(
    "upper, left",
    [
        ({"opt/.wh.lib": b""}, {"opt/library.so"}),
        (
            {"opt/lib/new.so": FROM_80, "opt/lib/.wh..wh..opq": b""},
            {"opt/lib/new.so", "opt/library.so"},
        ),
        ({"./opt/lib/a.so": b"text"}, {"opt/lib/hard.so", "opt/library.so"}),
        ({"opt/lib": (tarfile.SYMTYPE, "/nowhere")}, {"opt/library.so"}),
        ({}, {"opt/lib/a.so", "opt/library.so"}),
    ],
    ids=[
        "folder deleted",
        "opaque folder",
        "replaced by text",
        "replaced by a link",
        "empty layer",
    ],
)
@pytest.mark.parametrize("make", [oci_image, docker_archive])
def test_layers_are_applied(tmp_path, make, upper, left):
    hard = tarfile.LNKTYPE, "opt/lib/a.so"
    lower = tar({"opt/lib/a.so": FROM_80, "opt/lib/hard.so": hard, "opt/library.so": FROM_80})
    assert set(parts(write(tmp_path / "image", make(lower, tar(upper))))) == left


def test_a_layer_can_come_twice(tmp_path):
    layer = tar({"a.so": FROM_80})
    assert parts(
        write(tmp_path / "image", docker_archive(layer, tar({".wh.a.so": b""}), layer))
    ) == {"a.so": "sm_80"}


def test_a_missing_or_damaged_layer_is_an_error(tmp_path):
    layout = oci_image(tar({"a.so": EVERYWHERE}), tar({"noise": os.urandom(100_000)}))
    name = max(layout, key=lambda each: len(layout[each]))
    assert "the layer" in error_of(
        "check", write(tmp_path / "cut", layout | {name: layout[name][:50_000]})
    )
    del layout[name]
    assert "is missing" in error_of("check", write(tmp_path / "missing", layout))


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """A program with no GPU code that links a library, which links one that has some."""
    folder = tmp_path_factory.mktemp("program")
    write(folder, {"main.c": b"int main() {}", "empty.c": b"", "lib/code.bin": fatbin("k", "80")})
    write(folder / "code.s", b'.section .nv_fatbin, "a"\n.incbin "lib/code.bin"\n')
    for command in (
        "-shared code.s -o lib/libcode.so",
        "-shared empty.c -o lib/libmiddle.so -Llib -lcode -Wl,-rpath,$ORIGIN",
        "main.c -o program -Llib -lmiddle -Wl,-rpath,$ORIGIN/lib",
    ):
        flags = ["-Wl,--no-as-needed,-z,noexecstack", *command.split()]
        subprocess.run([os.environ.get("CC", "cc"), *flags], cwd=folder, check=True)
    return folder / "program"


def test_a_programs_libraries_are_followed_where_they_are_found(program, tmp_path):
    status, report = check(program, "--profile", "t4")
    assert (status, [part["path"] for part in report["parts"]]) == (
        1,
        [f"{program.parent}/lib/libcode.so"],
    )
    moved = shutil.copy(program, tmp_path)
    assert "links libmiddle.so, not found" in error_of("check", moved)
    assert check(moved, "--profile", "l4", env={"LD_LIBRARY_PATH": program.parent / "lib"})[0] == 0


def test_a_saved_workload_holds_no_code_and_opens_as_people_save_it(tmp_path):
    saved = tmp_path / "saved"
    flags = ["--profile", "t4,h200"]
    expected = check(SHIPPED / "libgap.so", SHIPPED / "libstub.so", *flags, "--save", saved)
    assert saved.stat().st_size < 5000
    text = json.dumps(json.loads(saved.read_text()), indent=2, sort_keys=True)
    for content in (
        saved.read_bytes(),
        gzip.compress(saved.read_bytes()),
        ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    ):
        assert check(write(tmp_path / "other.so", content), *flags) == expected
    assert cli("admit", saved, *flags).returncode == expected[0]
    assert "UTF-16" in error_of("check", write(tmp_path / "wide", text.encode("utf-16")))
    assert "would be lost" in error_of("check", saved, "--save", saved)


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ('version":1', 'version":2,"more":1', "format version 2"),
        ('"kernel_names":[0]', '"kernel_names":[7]', "does not have"),
        ('"parts"', '"prats"', "damaged"),
    ],
)
def test_a_saved_workload_that_is_wrong_is_refused(tmp_path, old, new, cause):
    check(SHIPPED / "libfrom_80.so", "--save", tmp_path / "saved")
    text = (tmp_path / "saved").read_text()
    assert cause in error_of("check", write(tmp_path / "edited", text.replace(old, new).encode()))
