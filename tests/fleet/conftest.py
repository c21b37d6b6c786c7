import pytest

from cluster import control_plane
from harness import BUILD
from placed_images import push_images
from registries import running_registry
from tools import run


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture
def nodes(cluster):
    """The cluster, with the test's Nodes removed afterwards."""
    yield cluster
    cluster.kubectl("delete", "nodes", "--all")


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    """By name, the images of placed_images.py as a pod names them."""
    with running_registry(tmp_path_factory.mktemp("images")) as registry:
        yield push_images(registry)


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    """CPack's tarball, unpacked outside the checkout."""
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder / "made")
    (tarball,) = folder.glob("made/*.tar.gz")
    unpacked = folder / "moved here"
    unpacked.mkdir(0o755)
    run("tar", "-xf", tarball, "-C", unpacked, "--strip-components=1")
    return unpacked
