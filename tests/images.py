"""Makes container images, in each form that people hold them."""

import functools
import gzip
import hashlib
import json
import struct
import subprocess
import tarfile
import tempfile
from pathlib import Path

from shipping import gcc, tar

# As the notes of NVIDIA's real libraries have them.
COMPAT = {
    "575.57.08": ("12.9", [535, 550, 560, 565, 570, 575]),
    "590.48.01": ("13.1", [535, 550, 570, 575, 580, 590]),
    "595.45.04": ("13.2", [535, 570, 580, 590, 595]),
}


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def link(target):
    return tarfile.SYMTYPE, target


def config_of(layers, architecture="amd64", env=()):
    rootfs = {"type": "layers", "diff_ids": [digest_of(layer) for layer in layers]}
    config = {"architecture": architecture, "os": "linux", "config": {"Env": list(env)}}
    return json.dumps(config | {"rootfs": rootfs}).encode()


class Layout(dict):
    """The files of an OCI image layout."""

    def blob(self, kind, content, **more):
        if not isinstance(content, bytes):
            media_type = {"schemaVersion": 2, "mediaType": f"application/vnd.oci.image.{kind}"}
            content = json.dumps(media_type | content).encode()
        self[blob_path(digest_of(content))] = content
        media_type = f"application/vnd.oci.image.{kind}"
        return {"mediaType": media_type, "digest": digest_of(content), "size": len(content), **more}

    def image(self, layers, architecture="amd64", env=(), **more):
        manifest = {
            "config": self.blob("config.v1+json", config_of(layers, architecture, env)),
            "layers": [
                self.blob("layer.v1.tar+gzip", gzip.compress(one, mtime=0)) for one in layers
            ],
        }
        return self.blob("manifest.v1+json", manifest, **more)

    def platforms(self, **layers):
        """The descriptors of an image for each architecture."""
        return [
            self.image(own, name, platform={"os": "linux", "architecture": name})
            for name, own in layers.items()
        ]

    def index(self, *manifests):
        self["oci-layout"] = b'{"imageLayoutVersion": "1.0.0"}'
        self["index.json"] = json.dumps({"schemaVersion": 2, "manifests": manifests}).encode()
        return self

    def document(self, descriptor):
        return json.loads(self[blob_path(descriptor["digest"])])


def blob_path(digest):
    return f"blobs/{digest.replace(':', '/')}"


def oci_image(*layers, env=()):
    layout = Layout()
    return layout.index(layout.image(layers, env=env))


def multi_platform_image(**layers):
    layout = Layout()
    return layout.index(layout.blob("index.v1+json", {"manifests": layout.platforms(**layers)}))


def docker_archive(*layers, env=()):
    """As an older `docker save` writes it: the manifest is last, and a repeated layer is a link."""
    members = {}
    for number, layer in enumerate(layers):
        first = layers.index(layer)
        members[f"{number}/layer.tar"] = layer if first == number else link(f"../{first}/layer.tar")
    config = config_of(layers, env=env)
    name = f"{digest_of(config)[7:]}.json"
    manifest = [{"Config": name, "RepoTags": ["job:1"], "Layers": list(members)}]
    documents = {name: config, "manifest.json": json.dumps(manifest).encode()}
    return tar(dict(reversed(members.items())) | documents)


@functools.cache
def libcuda(version=None):
    """A stand-in for the driver's library, with the note of a version that is in COMPAT."""
    source = ""
    if version in COMPAT:
        cuda, branches = COMPAT[version]
        brands = [1, 2, 7, 8, 9, 10, 11, 12, 13, 14]
        note = json.dumps({"format": 1, "CUDA version": cuda, "driver": branches, "device": brands})
        lines = [
            '.pushsection .note.cuda.fwd_compatibility,"a",@note',
            f".balign 4; .long 19, {len(note) + 1}, 0",
            f'.asciz "NVIDIA Corporation"; .balign 4; .asciz {json.dumps(note)}',
            ".balign 4; .popsection",
        ]
        source = f"asm({json.dumps(chr(10).join(lines))});"
    return gcc(source, "-Wl,-soname,libcuda.so.1")


def compat(folder, version):
    name = f"libcuda.so.{version}"
    return {f"{folder}/{name}": libcuda(version), f"{folder}/libcuda.so.1": link(name)}


def cuda_base(version):
    """The environment and the files of one of NVIDIA's base images."""
    cuda, branches = COMPAT[version]
    exceptions = [
        f"brand={brand},driver>={branch},driver<{branch + 1}"
        for branch in branches[:-1]
        for brand in ("unknown", "tesla", "nvidia", "quadro", "quadrortx", "nvidiartx")
    ]
    env = [f"NVIDIA_REQUIRE_CUDA=cuda>={cuda} {' '.join(exceptions)}", f"CUDA_VERSION={cuda}.0"]
    return env, compat(f"usr/local/cuda-{cuda}/compat", version) | {
        "usr/local/cuda": link("/etc/alternatives/cuda"),
        "etc/alternatives/cuda": link(f"/usr/local/cuda-{cuda}"),
        "etc/ld.so.conf": b"include /etc/ld.so.conf.d/*.conf\n",
        "etc/ld.so.conf.d/x86_64-linux-gnu.conf": b"# Multiarch\n/usr/lib/x86_64-linux-gnu\n",
    }


def squashfs(files, compression="gzip"):
    """`files` are as tar() takes them."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["sqfstar", "-quiet", "-comp", compression, f"{folder}/out"]
        subprocess.run(command, input=tar(files), check=True, capture_output=True)
        return Path(folder, "out").read_bytes()


def sif(*partitions, architecture=b"02"):
    """Each partition is its bytes, its file system and its role, as Apptainer numbers them."""
    start, table, data = 32768, b"", b""
    for number, (content, file_system, role) in enumerate(partitions, 1):
        place = start + len(data), len(content), len(content)
        extra = struct.pack("<ii3s", file_system, role, architecture)
        table += struct.pack("<i?I8xqqq160x384s", 0x4004, True, number, *place, extra)
        data += content
    launch = b"#!/usr/bin/env run-singularity\n"
    header = struct.pack("<32s10s3s3s40xqq", launch, b"SIF_MAGIC", b"01", architecture, 48, 4096)
    return (header.ljust(4096, b"\0") + table).ljust(start, b"\0") + data


def apptainer_image(files, **options):
    return sif((squashfs(files), 1, 2), **options)
