"""Who may connect and who may drain, TLS, and text that has to stay text."""

import grp
import json
import os
import re
import socket
import stat
import subprocess
import sys
from pathlib import Path

import grpc
import pytest
from grpc import StatusCode

import launchgate
from bare_http2 import Connection
from certificates import Authority
from harness import BIN, cli, open_channel, open_files, pb, ptx, refusal, wait_until

PROFILE = ("--profile", "h100-sxm")
TCP = ("--listen", "127.0.0.1:0")
STRANGER = 54321


def listening_ports(pid):
    """The local address of each TCP socket on which a process listens, as the kernel writes it."""
    inodes = re.findall(r"socket:\[(\d+)\]", " ".join(open_files(pid)))
    tables = Path(f"/proc/{pid}/net").glob("tcp*")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()]
    return [row[1] for row in rows if row[3] == "0A" and row[9] in inodes]


def test_by_default_there_is_a_unix_socket_and_metrics_on_loopback(start_daemon):
    text = subprocess.run([BIN / "launchgated", "--help"], capture_output=True, text=True).stdout
    assert "unix:/run/launchgate/launchgate.sock" in text and "127.0.0.1:9474" in text
    daemon = start_daemon(*PROFILE)
    assert [address.split(":")[0] for address in listening_ports(daemon.pid)] == ["0100007F"]
    assert stat.S_IMODE(daemon.socket.stat().st_mode) == 0o660
    assert listening_ports(start_daemon(*PROFILE, "--metrics-listen", "off").pid) == []


def test_the_sockets_mode_and_group_are_settable(start_daemon):
    group = grp.getgrgid(os.getgid())
    daemon = start_daemon(*PROFILE, "--socket-mode", "0666", "--socket-group", group.gr_name)
    assert stat.S_IMODE(daemon.socket.stat().st_mode) == 0o666
    assert daemon.socket.stat().st_gid == group.gr_gid
    assert stat.S_IMODE(os.stat(f"{daemon.socket}.admin").st_mode) == 0o600
    unknown = start_daemon(*PROFILE, "--socket-group", "no-such-group", wait=False)
    assert unknown.wait_exit() != 0 and "no-such-group" in unknown.log


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_the_group_reaches_the_socket_but_not_the_administrators(start_daemon):
    daemon = start_daemon(*PROFILE, "--socket-group", STRANGER)
    daemon.folder.chmod(0o755)

    def connects(path, group):
        program = (
            f"import os, socket; os.setgroups([]); os.setgid({group}); os.setuid({STRANGER});"
            f"exit(socket.socket(socket.AF_UNIX).connect_ex({str(path)!r}))"
        )
        return subprocess.run([sys.executable, "-c", program]).returncode == 0

    assert connects(daemon.socket, STRANGER)
    assert not connects(daemon.socket, STRANGER + 1)
    assert not connects(f"{daemon.socket}.admin", STRANGER)


def test_only_the_administrators_socket_drains_and_resumes(daemon):
    for stub in (daemon.stub, daemon.connect(daemon.tcp_address)):
        assert refusal(stub.Drain, pb.DrainRequest())[0] == StatusCode.PERMISSION_DENIED
        assert refusal(stub.Resume, pb.ResumeRequest())[0] == StatusCode.PERMISSION_DENIED
    assert cli("drain", "--server", daemon.tcp_address).returncode == 2
    assert daemon.serving()
    assert daemon.admin.Drain(pb.DrainRequest()).devices[0].state == pb.DEVICE_STATE_DRAINED
    assert daemon.admin.Resume(pb.ResumeRequest()).devices[0].state == pb.DEVICE_STATE_READY


@pytest.fixture
def ours(tmp_path):
    return Authority(tmp_path, "ours")


@pytest.fixture
def theirs(tmp_path):
    return Authority(tmp_path, "theirs")


def answers(daemon, trusting=None, showing=None):
    identity = (showing.key.read_bytes(), showing.cert.read_bytes()) if showing else ()
    credentials = trusting and grpc.ssl_channel_credentials(trusting.ca.read_bytes(), *identity)
    with open_channel(daemon.tcp_address, credentials) as channel:
        call = pb.LaunchGateServiceStub(channel).Ping.future(pb.PingRequest(), timeout=30)
        return call.code() == StatusCode.OK


@pytest.fixture(scope="module")
def no_network():
    """A command that runs another where "every address" reaches nothing."""
    command = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*command, "true"]).returncode != 0:
        pytest.skip("network namespaces are not to be had here")
    return command


def test_tcp_beyond_loopback_needs_tls_or_the_insecure_flag(start_daemon, no_network, ours):
    def start(address, *flags):
        flags = (*PROFILE, "--metrics-listen", "off", "--listen", address, *flags)
        return start_daemon(*flags, under=no_network, wait=False)

    for address in ("0.0.0.0:0", "[::]:0"):
        refused = start(address)
        assert refused.wait_exit() != 0
        assert "--insecure" in refused.log and "--tls-cert" in refused.log
    assert start("0.0.0.0:0", "--insecure").wait_ready().tcp_address
    assert start("0.0.0.0:0", *ours.flags).wait_ready().tcp_address


def test_tls(start_daemon, ours, theirs):
    daemon = start_daemon(*PROFILE, *TCP, *ours.flags)
    assert answers(daemon, trusting=ours)
    assert not answers(daemon, trusting=theirs) and not answers(daemon)
    assert daemon.serving(), "the Unix socket stays plain"
    assert cli("health", "--server", daemon.tcp_address, "--tls-ca", ours.ca).returncode == 0


def test_client_certificates(start_daemon, ours, theirs):
    daemon = start_daemon(*PROFILE, *TCP, *ours.flags, "--tls-client-ca", theirs.ca)
    assert answers(daemon, trusting=ours, showing=theirs)
    assert not answers(daemon, trusting=ours, showing=ours)
    assert not answers(daemon, trusting=ours)
    done = cli("health", "--server", daemon.tcp_address, "--tls-ca", ours.ca, *theirs.flags)
    assert done.returncode == 0


def test_a_client_with_no_certificate_is_told_so_by_every_service(start_daemon, ours):
    daemon = start_daemon(*PROFILE, *TCP, *ours.flags, "--tls-client-ca", ours.ca)
    done = cli("devices", "--server", daemon.tcp_address, "--tls-ca", ours.ca)
    assert done.returncode == 2 and "needs a client certificate" in done.stderr
    channel = daemon.channel(daemon.tcp_address, grpc.ssl_channel_credentials(ours.ca.read_bytes()))
    for path in (
        "/launchgate.v1.LaunchGateService/Admit",
        "/launchgate.v1.LaunchGateService/WatchDevices",
        "/grpc.health.v1.Health/Check",
        "/grpc.health.v1.Health/Watch",
        "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    ):
        assert refusal(channel.unary_unary(path), b"")[0] == StatusCode.UNAUTHENTICATED
    assert "needs a client certificate" in daemon.log


@pytest.mark.parametrize("verbosity", ["", "NONE"])
def test_failed_handshakes_are_logged_within_a_bound(start_daemon, ours, theirs, verbosity):
    flags = (*PROFILE, *TCP, *ours.flags, "--tls-client-ca", ours.ca)
    daemon = start_daemon(*flags, env={"GRPC_VERBOSITY": verbosity})
    for _ in range(40):
        assert not answers(daemon, trusting=ours, showing=theirs)
    assert 0 < daemon.log.count("certificate verify failed") <= 20


def test_malformed_requests_are_logged_within_a_bound(start_daemon):
    daemon = start_daemon(*PROFILE)
    digest_not_utf8 = b"\x0a\x03\x12\x01\xff"
    with Connection(daemon.socket) as connection:
        for _ in range(40):
            assert connection.call("Admit", digest_not_utf8).answer() is None
    assert 0 < daemon.log.count("invalid UTF-8") <= 20


@pytest.mark.parametrize(
    "name, tenant",
    [("common-name", "theirs"), ("dns", "theirs.test"), ("uri", "spiffe://t/theirs")],
)
def test_the_tenant_can_come_from_the_certificate(start_daemon, ours, theirs, name, tenant):
    flags = (*ours.flags, "--tls-client-ca", theirs.ca, "--tenant-from-certificate", name)
    daemon = start_daemon(*PROFILE, *TCP, *flags)
    files = {"tls_ca": ours.ca, "tls_cert": theirs.cert, "tls_key": theirs.key}
    for address in (daemon.tcp_address, daemon.address):
        with launchgate.Client(address, tenant="claimed", job="j", **files) as client:
            assert not client.admit(ptx(), grid=1, block=2048)
    assert [line["tenant"] for line in daemon.decisions(2)] == [tenant, "claimed"]
    assert daemon.metric("tenant_verdicts_total", tenant=tenant) == 1


def test_a_certificate_without_the_tenants_name_is_refused(start_daemon, ours, tmp_path):
    nameless = Authority(tmp_path, "nameless", other_names=False)
    flags = (*ours.flags, "--tls-client-ca", nameless.ca, "--tenant-from-certificate", "uri")
    daemon = start_daemon(*PROFILE, *TCP, *flags)
    done = cli("devices", "--server", daemon.tcp_address, "--tls-ca", ours.ca, *nameless.flags)
    assert done.returncode == 2 and "--tenant-from-certificate" in done.stderr


def test_a_client_authority_need_not_be_a_root(start_daemon, ours, theirs):
    daemon = start_daemon(*PROFILE, *TCP, *ours.flags, "--tls-client-ca", theirs.cert)
    assert answers(daemon, trusting=ours, showing=theirs)
    assert not answers(daemon, trusting=ours, showing=ours)


def test_no_setting_of_grpc_turns_tls_off(start_daemon, ours):
    env = {"GRPC_EXPERIMENTS": "-event_engine_listener"}
    daemon = start_daemon(*PROFILE, *TCP, *ours.flags, env=env)
    assert answers(daemon, trusting=ours) and not answers(daemon)


def test_a_handshake_that_never_ends_does_not_hold_up_the_end(start_daemon, ours):
    daemon = start_daemon(*PROFILE, *TCP, *ours.flags, "--shutdown-seconds", 1000)
    with socket.create_connection(daemon.tcp_address.split(":")):
        assert answers(daemon, trusting=ours)
        assert daemon.stop() == 0


def test_certificates_are_reloaded_when_they_rotate(start_daemon, ours, theirs, tmp_path):
    clients = tmp_path / "clients.pem"
    clients.write_bytes(ours.ca.read_bytes())
    flags = (*ours.flags, "--tls-client-ca", clients, "--tls-reload-seconds", 1)
    daemon = start_daemon(*PROFILE, *TCP, *flags)
    assert answers(daemon, trusting=ours, showing=ours)
    for path, source in ((ours.cert, theirs.cert), (ours.key, theirs.key), (clients, theirs.ca)):
        path.write_bytes(source.read_bytes())
    wait_until(lambda: answers(daemon, trusting=theirs, showing=theirs), "the new certificates")
    assert not answers(daemon, trusting=ours, showing=theirs)


def test_half_of_a_rotation_leaves_the_last_good_files_in_use(start_daemon, ours, theirs):
    daemon = start_daemon(*PROFILE, *TCP, *ours.flags, "--tls-reload-seconds", 1)
    ours.key.write_bytes(theirs.key.read_bytes())
    wait_until(lambda: "is not the key of the certificate" in daemon.log, "the daemon to notice")
    assert answers(daemon, trusting=ours)


def test_a_weak_certificate_is_refused(start_daemon, tmp_path):
    cert, key = tmp_path / "cert", tmp_path / "key"
    make = "openssl req -x509 -noenc -newkey rsa:512 -subj /CN=weak".split()
    subprocess.run([*make, "-out", cert, "-keyout", key], check=True, capture_output=True)
    daemon = start_daemon(*PROFILE, *TCP, "--tls-cert", cert, "--tls-key", key, wait=False)
    assert daemon.wait_exit() == 1 and "too weak" in daemon.log


def test_unusable_tls_files_stop_the_start(start_daemon, ours, theirs, tmp_path):
    for flags in (
        ("--tls-cert", ours.cert),
        ("--tls-client-ca", ours.ca),
        (*ours.flags, "--tenant-from-certificate", "uri"),
        ("--tls-cert", ours.cert, "--tls-key", tmp_path / "absent"),
        ("--tls-cert", ours.cert, "--tls-key", theirs.key),
        (*ours.flags, "--tls-client-ca", ours.key),
    ):
        with pytest.raises(AssertionError, match="ended with [12]"):
            start_daemon(*PROFILE, *TCP, *flags)


def test_a_kernel_name_stays_text(daemon, tmp_path):
    name = "k|status=ok\nI0101 forged\x1b[2J<script>alert(1)</script>\u2028"
    summary = daemon.admit(ptx(), kernel=name).summary
    assert summary.isprintable()
    assert [field for field in summary.split("|") if field.startswith("status=")] == [
        "status=blocked"
    ]
    (tmp_path / "k.ptx").write_bytes(ptx())
    launch = (tmp_path / "k.ptx", "--kernel", name, "--grid", 1, "--block", 32)
    shown = daemon.cli("admit", *launch)
    assert shown.returncode == 1
    for text in (shown.stdout, shown.stderr, daemon.log):
        assert "\x1b" not in text and "\nI0101 forged" not in text
    assert json.loads(daemon.cli("admit", *launch, "--json").stdout)["summary"] == summary
    daemon.cli("plan", *launch, "--html", tmp_path / "plan.html")
    assert "<script>alert" not in (tmp_path / "plan.html").read_text()


def test_a_compiler_message_stays_text(start_daemon, compiler, tmp_path):
    daemon = start_daemon(*compiler.flags)
    (tmp_path / "k.ptx").write_bytes(compiler.module("escapes"))
    launch = (tmp_path / "k.ptx", "--grid", 1, "--block", 32)
    shown = daemon.cli("admit", *launch)
    assert shown.returncode == 1 and "<b>bad" in shown.stdout
    assert not re.search("[\x1b\a]", shown.stdout + shown.stderr + daemon.log)
    verdict = json.loads(daemon.cli("admit", *launch, "--json").stdout)
    assert "<b>bad" in verdict["violations"][0]["message"]
    daemon.cli("plan", *launch, "--html", tmp_path / "plan.html")
    assert "&lt;b&gt;bad" in (tmp_path / "plan.html").read_text()
