"""Makes what people ship: libraries, wheels, tar archives and container images."""

import functools
import io
import struct
import subprocess
import tarfile
import tempfile
import zipfile
from pathlib import Path

from harness import ROOT, ptx

SHIPPED = ROOT / "tests/testdata/shipped"
PACKAGES = ROOT / "tests/testdata/packages"
# One kernel each: for sm_75 and later, and for sm_80 and later.
EVERYWHERE = (SHIPPED / "libeverywhere.so").read_bytes()
FROM_80 = (SHIPPED / "libfrom_80.so").read_bytes()
X86_64, AARCH64 = 62, 183


@functools.cache
def fatbin_of(*images):
    """Each image is (PTX, target), with a target such as "90a", or "ptx80" for the PTX itself."""
    with tempfile.TemporaryDirectory() as folder:
        run = functools.partial(subprocess.run, check=True, cwd=folder)
        flags = []
        for number, (text, target) in enumerate(images):
            Path(folder, f"{number}.ptx").write_bytes(text)
            if target.startswith("ptx"):
                flags.append(f"--image3=kind=ptx,sm={target[3:]},file={number}.ptx")
            else:
                run(["ptxas", f"-arch=sm_{target}", f"{number}.ptx", "-o", f"{number}.cubin"])
                flags.append(f"--image3=kind=elf,sm={target},file={number}.cubin")
        run(["fatbinary", "--64", "--create=k.fatbin", *flags])
        return Path(folder, "k.fatbin").read_bytes()


def fatbin(kernel, *targets):
    """One kernel of at most 256 threads, or none."""
    empty = b".version 8.0\n.target sm_75\n.address_size 64\n"
    text = ptx(kernel, directives=".maxntid 256, 1, 1") if kernel else empty
    return fatbin_of(*((text, target) for target in targets))


BODIES = {
    "works": ".reg .b64 %p; ld.param.u64 %p, [p]; st.global.u64 [%p], %p;",
    "returns": "",
    "traps": "trap;",
}


def kernel(*names, does="works", header=".version 8.0\n.target sm_75"):
    """PTX whose kernels store through their parameter, or else are stubs."""
    entries = (
        f".visible .entry {name}(.param .u64 p) {{ {BODIES[does]} ret; }}\n" for name in names
    )
    return f"{header}\n.address_size 64\n{''.join(entries)}".encode()


def built(names, targets, stub="returns"):
    """A fatbin of these kernels. They are stubs in each target with a "!" before it."""
    return fatbin_of(
        *(
            (kernel(*names.split(), does=stub if "!" in target else "works"), target.strip("!"))
            for target in targets.split()
        )
    )


def installed(name, version, files):
    """A Python package as pip leaves it in site-packages."""
    record = "".join(f"{path},,\n" for path in files).encode()
    return files | {f"{name}-{version}.dist-info/RECORD": record}


def gcc(source, *flags, files=None):
    """A shared library from C. `files` lie beside the source."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), {"lib.c": source.encode(), **(files or {})})
        subprocess.run(
            ["gcc", "-shared", "-fPIC", "lib.c", "-o", "out", *flags], check=True, cwd=folder
        )
        return Path(folder, "out").read_bytes()


def c_array(name, content):
    values = ",".join(map(str, content))
    return f"const unsigned char {name}[] __attribute__((aligned(8))) = {{{values}}};\n"


def importing(call, fatbin=b"", weak=False):
    """A library that links libcuda for one call."""
    libcuda = gcc(f"int {call}() {{ return 0; }}", "-Wl,-soname,libcuda.so.1")
    attribute = "__attribute__((weak))" if weak else ""
    source = f"{attribute} int {call}(); int start() {{ return {call}(); }}"
    source += c_array("code", fatbin) if fatbin else ""
    return gcc(source, "-L.", "-Wl,--no-as-needed", "-lcuda", files={"libcuda.so": libcuda})


def shared_object(*fatbins, machine=X86_64):
    """An ELF library with nothing but these fatbins, and zeros between them."""
    names = b"\0.shstrtab\0.nv_fatbin\0".ljust(24, b"\0")
    code = b"".join(one + bytes(1000) for one in fatbins)
    header = b"\x7fELF\2\1\1".ljust(16, b"\0")
    header += struct.pack("<HHIQQQIHHHHHH", 3, machine, 1, 0, 0, 64, 0, 64, 0, 0, 64, 3, 1)
    section = struct.Struct("<IIQQQQIIQQ").pack
    sections = bytes(64) + section(1, 3, 0, 0, 256, len(names), 0, 0, 1, 0)
    sections += section(11, 1, 2, 0, 256 + len(names), len(code), 0, 0, 8, 0)
    return header + sections + names + code


def write(path, content):
    """`content` is bytes, or a dict of such by their paths for a folder."""
    if isinstance(content, dict):
        for name, inner in content.items():
            write(path / name, inner)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return path


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def tar(members):
    """A member is bytes, or (tarfile.SYMTYPE or tarfile.LNKTYPE, target)."""
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                (entry.type, entry.linkname), content = content, b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return out.getvalue()


def zstd(content):
    return subprocess.run(["zstd", "-q"], input=content, capture_output=True, check=True).stdout
