"""The commands and probes of the chart and of the sidecar manifest, against a real daemon."""

import json
import re

import pytest
import yaml

from harness import ROOT, wait_until
from pods import NODE_NAME, Pod
from shipping import FROM_80, write
from tools import make_certificate, render

DAEMON = "launchgated"
TRUST = ["--tls-ca=/run/tls/ca.crt", "--tls-server-name=launchgate"]
IDENTITY = ["--tls-cert=/run/tls/tls.crt", "--tls-key=/run/tls/tls.key"]


def daemon_pod(package, folder, **values):
    return Pod(render(**values)["DaemonSet"]["spec"]["template"]["spec"], package, folder)


@pytest.mark.parametrize(
    "values, accepted, refused",
    [
        ({}, None, []),
        ({"grpc": {"insecure": True}}, [], None),
        ({"tls": {"secretName": "s"}}, TRUST, []),
        ({"tls": {"secretName": "s", "requireClientCert": True}}, TRUST + IDENTITY, TRUST),
    ],
    ids=["socket only", "insecure", "tls", "client certificates"],
)
def test_probes_and_tcp(package, tmp_path, values, accepted, refused):
    with daemon_pod(package, tmp_path, **values) as pod:
        if "tls" in values:
            make_certificate(pod.volume("tls"))
        assert pod.exec("prepare-host-paths").returncode == 0
        pod.start(DAEMON)
        assert pod.probe(DAEMON, "livenessProbe")
        assert pod.probe(DAEMON, "readinessProbe")
        ask = [DAEMON, "launchgate", "devices", "--json", "--server=127.0.0.1:9475"]
        if accepted is not None:
            assert json.loads(pod.exec(*ask, *accepted).stdout)["node_name"] == NODE_NAME
        if refused is not None:
            assert pod.exec(*ask, *refused).returncode == 2


def test_a_drained_daemon_is_unready_but_alive_and_a_killed_one_restarts(package, tmp_path):
    with daemon_pod(package, tmp_path) as pod:
        assert pod.exec("prepare-host-paths").returncode == 0
        process = pod.start(DAEMON)
        assert pod.exec(DAEMON, "launchgate", "drain").returncode == 0
        wait_until(lambda: not pod.probe(DAEMON, "readinessProbe"), "unreadiness")
        assert pod.probe(DAEMON, "livenessProbe")

        process.kill()
        wait_until(lambda: not pod.probe(DAEMON, "livenessProbe"), "the liveness probe to fail")
        assert pod.exec("prepare-host-paths").returncode == 0
        pod.start(DAEMON)
        assert pod.probe(DAEMON, "readinessProbe")


def test_who_may_use_the_host_folders(package, tmp_path):
    with daemon_pod(package, tmp_path) as pod:
        (pod.volume("features") / "others").write_text("feature=true\n")
        unprepared = pod.exec(DAEMON)
        assert unprepared.returncode == 1
        assert "Permission denied" in unprepared.stderr

        assert pod.exec("prepare-host-paths").returncode == 0
        pod.start(DAEMON)
        labels = pod.volume("features") / "launchgate"
        wait_until(labels.exists, "the feature file")
        assert "launchgate.io/ready=true" in labels.read_text()
        # NFD's worker is another user.
        assert labels.stat().st_mode & 0o004
        assert "not permitted" in pod.exec(DAEMON, "rm", "-f", "/run/features.d/others").stderr

        tenant = {"runAsUser": 1000, "runAsGroup": 1000}
        assert pod.exec(DAEMON, "launchgate", "devices", **tenant).returncode == 0
        assert pod.exec(DAEMON, "launchgate", "drain", **tenant).returncode == 2
        assert pod.exec(DAEMON, "touch", "/run/launchgate/new", **tenant).returncode == 1
        outsider = tenant | {"supplementalGroups": []}
        assert pod.exec(DAEMON, "launchgate", "devices", **outsider).returncode == 2


@pytest.mark.parametrize("profile, status", [("h100-sxm", 0), ("t4", 1)])
def test_the_sidecars_check_stops_a_pod_with_the_verdict(package, tmp_path, profile, status):
    libraries = write(tmp_path / "image", {"libops.so": FROM_80})
    spec = yaml.safe_load((ROOT / "deploy/sidecar.yaml").read_text())["spec"]
    with Pod(spec, package, tmp_path, profile) as pod:
        pod.image_files["/app/lib"] = libraries
        copy, sidecar, check = (container["name"] for container in spec["initContainers"])
        assert pod.exec(copy).returncode == 0
        pod.start(sidecar)
        checked = pod.exec(check)
        assert checked.returncode == status, checked.stdout + checked.stderr
        assert ("no code for sm_75" in checked.stdout) == bool(status)
        assert pod.exec("workload", "launchgate", "health", runAsUser=1000).returncode == 0
        if status != 0:
            log = tmp_path / f"{sidecar}.log"
            line = json.loads(wait_until(lambda: re.search(r"^\{.*\}$", log.read_text(), re.M))[0])
            assert (line["tenant"], line["job"], line["node"]) == (
                "research",
                "train-42",
                NODE_NAME,
            )
            assert line["codes"] == ["CODE_NO_IMAGE"]
