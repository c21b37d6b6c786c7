"""The API, health, reflection and metrics, on a profile."""

import json
import subprocess

import pytest
from grpc import StatusCode

from harness import MODULES, PATIENCE, admit_request, codes, digest, pb, ptx, refusal

SERVICE = "launchgate.v1.LaunchGateService"


def test_devices_are_listed_and_found_by_each_kind_of_name(daemon):
    (device,) = daemon.devices()
    assert (device.source, device.state) == (pb.SOURCE_RECORDED, pb.DEVICE_STATE_READY)
    assert (device.caps.sm_count, device.caps.derived.ptx_target) == (132, "sm_90a")
    for name in ("", "0", "h100-sxm", device.caps.uuid):
        assert daemon.stub.GetDevice(pb.GetDeviceRequest(device=name)).device == device


@pytest.mark.parametrize("name", ["1", "-1", "GPU-absent"])
def test_an_unknown_device_is_named_in_the_refusal(daemon, name):
    code, message = refusal(daemon.stub.Admit, admit_request(ptx(), name))
    assert code == StatusCode.INVALID_ARGUMENT
    assert name in message


def test_an_admit_carries_the_whole_verdict(daemon):
    module = ptx(shared=4096)
    verdict = daemon.admit(module, grid=[264, 2], block=[256])
    assert verdict.decision == pb.DECISION_ADMIT
    assert verdict.envelope.static_shared_bytes == 4096
    assert verdict.envelope.total_threads == 264 * 2 * 256
    assert verdict.envelope.max_dynamic_shared_bytes == 49152 - 4096
    assert (verdict.occupancy.blocks_per_sm, verdict.occupancy.waves) == (8, 0.5)
    assert verdict.residency.resident_blocks == 8 * 132
    assert (verdict.basis.module_digest, verdict.basis.compiler) == (digest(module), "ptxas")
    assert verdict.summary == (
        "cuda-kernel-capability-v1|kernel=k|status=ok|grid=[264, 2, 1]|block=[256, 1, 1]"
        "|grid_blocks=528|threads_per_block=256|dynamic_shared_bytes=0"
    )


def test_a_reject_is_an_ok_response_with_every_violation(daemon):
    verdict = daemon.admit(ptx(), grid=[1, 65536], block=[64, 32], dynamic_shared_bytes=100000)
    assert verdict.decision == pb.DECISION_REJECT
    assert verdict.driver_error == "CUDA_ERROR_INVALID_VALUE"
    assert {pb.Code.Name(v.code): (v.requested, v.limit) for v in verdict.violations} == {
        "CODE_GRID_DIM": (65536, 65535),
        "CODE_THREADS_DEVICE": (2048, 1024),
        "CODE_SHARED_MEMORY_NEEDS_OPT_IN": (100000, 49152),
    }
    assert all(violation.message and violation.fix for violation in verdict.violations)


def test_a_suggestion_is_admitted(daemon):
    suggestion = daemon.admit(ptx(), dynamic_shared_bytes=100000).suggestion
    assert suggestion.safe and suggestion.launch.shared_opt_in
    request = pb.AdmitRequest(module={"data": ptx()}, launch=suggestion.launch)
    assert daemon.stub.Admit(request).verdicts[0].decision == pb.DECISION_ADMIT


def test_a_module_that_does_not_compile_is_a_reject_with_its_line(daemon):
    verdict = daemon.admit(ptx().replace(b"ret;", b"frobnicate;"))
    assert codes(verdict) == ["CODE_MODULE_COMPILE"]
    assert "line 8" in verdict.violations[0].message
    assert "frobnicate" in verdict.violations[0].message


def test_a_wrong_kernel_name_lists_the_right_ones(daemon):
    verdict = daemon.admit(ptx("saxpy"), kernel="other")
    assert codes(verdict) == ["CODE_KERNEL_NOT_FOUND"]
    assert "saxpy" in str(verdict.violations)


def test_a_digest_is_known_once_its_bytes_were_sent(daemon):
    module = ptx(tag="by digest")
    assert refusal(daemon.stub.Admit, admit_request(digest(module)))[0] == StatusCode.NOT_FOUND
    assert daemon.admit(module) == daemon.admit(digest(module))


@pytest.mark.parametrize(
    ("module", "launch"),
    [
        ("not a digest", {}),
        (ptx(), {"grid": [1, 1, 1, 1]}),
        (ptx(), {"block": []}),
        (ptx(), {"min_compute_capability": "new"}),
        (ptx(), {"driver_cuda_version": "12.x"}),
    ],
    ids=["digest", "four axes", "no block", "capability", "driver version"],
)
def test_a_malformed_request_is_not_to_be_retried(daemon, module, launch):
    code, _ = refusal(daemon.stub.Admit, admit_request(module, **launch))
    assert code == StatusCode.INVALID_ARGUMENT


def test_a_batch_answers_item_by_item_then_device_by_device(start_daemon):
    daemon = start_daemon("--profile", "t4", "--profile", "h200")
    launch = {"grid": [1], "block": [32], "dynamic_shared_bytes": 100000, "shared_opt_in": True}
    request = pb.AdmitBatchRequest(
        modules=[{"data": ptx("a")}, {"data": ptx("b")}],
        device="all",
        items=[{"module": 1, "launch": launch}, {"device": "h200", "launch": launch}],
    )
    verdicts = daemon.stub.AdmitBatch(request).verdicts
    assert [(v.kernel, v.basis.profile, v.decision) for v in verdicts] == [
        ("b", "t4", pb.DECISION_REJECT),
        ("b", "h200", pb.DECISION_ADMIT),
        ("a", "h200", pb.DECISION_ADMIT),
    ]
    assert verdicts[0].basis.source == pb.SOURCE_PUBLISHED
    request.items[1].module = 2
    assert refusal(daemon.stub.AdmitBatch, request)[0] == StatusCode.INVALID_ARGUMENT


def test_inspect_lists_a_fatbins_images_and_kernels(daemon):
    request = pb.InspectRequest(module={"data": (MODULES / "nvcc_sass_80_90.fatbin").read_bytes()})
    (inspection,) = daemon.stub.Inspect(request).inspections
    images = {image.target: image.chosen for image in inspection.module.images}
    assert images == {"sm_80": False, "sm_90": True}
    assert inspection.kernel_count == len(inspection.module.kernels) == 7
    assert inspection.verdict.decision == pb.DECISION_ADMIT


def test_plan_gives_the_limits_that_admit_enforces(daemon):
    (plan,) = daemon.stub.Plan(pb.PlanRequest(module={"data": ptx()})).plans
    assert (plan.best_block_size, plan.max_cluster_size) == (1024, 16)
    limit = plan.max_cooperative_grid_blocks
    assert not codes(daemon.admit(ptx(), grid=[limit], block=[1024], cooperative=True))
    over = daemon.admit(ptx(), grid=[limit + 1], block=[1024], cooperative=True)
    assert codes(over) == ["CODE_COOPERATIVE_RESIDENCY"]


def test_tcp_gives_what_the_socket_gives(daemon):
    response = daemon.connect(daemon.tcp_address).Admit(admit_request(ptx()), timeout=PATIENCE)
    assert list(response.verdicts) == [daemon.admit(ptx())]


def test_health(daemon):
    for service in ("", SERVICE, "liveness", "profile-h100-sxm"):
        assert daemon.serving(service)
    check = pb.HealthStub(daemon.channel()).Check
    assert refusal(check, pb.HealthCheckRequest(service="absent"))[0] == StatusCode.NOT_FOUND


def test_reflection_describes_and_calls_both_services(daemon):
    def grpcurl(*words):
        command = ["grpcurl", "-plaintext", daemon.tcp_address, *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    assert {SERVICE, "grpc.health.v1.Health"} <= set(grpcurl("list").split())
    assert "rpc AdmitBatch" in grpcurl("describe", SERVICE)
    assert json.loads(grpcurl("grpc.health.v1.Health/Check")) == {"status": "SERVING"}


def test_metrics_hold_every_capability(daemon):
    caps, metrics = daemon.devices()[0].caps, daemon.metrics()
    labels = {"gpu": "0", "UUID": caps.uuid, "modelName": caps.name}
    series = metrics.select("launchgate_device_capability", **labels)
    exported = {has["capability"]: value for has, value in series}
    for prefix, message in (("", caps), ("", caps.derived), ("neutral_", caps.derived.neutral)):
        for field in message.DESCRIPTOR.fields:
            value = getattr(message, field.name)
            if field.type in (field.TYPE_STRING, field.TYPE_MESSAGE, field.TYPE_ENUM):
                continue
            if field.is_repeated:
                assert [exported[f"{prefix}{field.name}_{axis}"] for axis in "xyz"] == value
            else:
                assert exported[prefix + field.name] == value
    assert metrics.value("launchgate_device_state", state="ready", **labels) == 1
    clusters = {"blocks_per_sm": "1", "cluster_size": "16"}
    assert metrics.value("launchgate_device_active_clusters", **clusters) == 7


def test_metrics_count_what_happened(start_daemon):
    daemon = start_daemon("--profile", "h100-sxm")
    assert daemon.metric("verdicts_total") == daemon.metric("violations_total") == 0
    module = ptx("private_name")
    refusal(daemon.stub.Admit, admit_request(digest(module)))
    daemon.admit(module)
    daemon.admit(digest(module))
    daemon.admit(digest(module), block=[64, 32])
    assert daemon.metric("verdicts_total", decision="admit") == 2
    assert daemon.metric("verdicts_total", decision="reject") == 1
    assert daemon.metric("violations_total", code="CODE_THREADS_DEVICE") == 1
    assert daemon.metric("rpc_errors_total", code="NOT_FOUND") == 1
    assert daemon.metric("rpc_duration_seconds_count", method="Admit") == 4
    assert daemon.metric("compile_duration_seconds_count") == 1
    assert (daemon.metric("cache_entries"), daemon.metric("cache_hits_total")) == (1, 2)
    assert daemon.metric("cache_bytes") > 0
    assert "private_name" not in daemon.metrics().text
    assert digest(module) not in daemon.metrics().text


def test_a_compilers_hexadecimal_limit_is_given_in_decimal(start_daemon):
    daemon = start_daemon("--profile", "a100-80gb")
    module = MODULES / "edge_static_shared_100000_sm_80.ptx"
    (violation,) = daemon.admit(module.read_bytes()).violations
    assert "50848 bytes less: it has 100000, and the limit is 49152" in violation.fix


def test_a_batchs_verdicts_are_those_of_single_calls(start_daemon):
    """A batch writes each verdict over the last, and adds a basis that it encoded once."""
    daemon = start_daemon("--profile", "h100-sxm,t4")
    modules = [ptx(), ptx(shared=4096, target="sm_90"), b"no module"]
    shapes = [{"block": [2048]}, {"block": [64]}, {"cluster": [2]}, {"dynamic_shared_bytes": 60000}]
    cases = [(n, {"grid": [2], "block": [32]} | shape) for shape in shapes for n in range(3)]
    singles = [
        verdict
        for n, launch in cases
        for verdict in daemon.stub.Admit(admit_request(modules[n], "all", **launch)).verdicts
    ]
    request = pb.AdmitBatchRequest(
        modules=[{"data": module} for module in modules],
        items=[{"module": n, "launch": launch} for n, launch in cases] * 50,
        device="all",
    )
    assert list(daemon.stub.AdmitBatch(request).verdicts) == singles * 50


def test_a_batch_that_is_no_message_is_refused(daemon):
    method = daemon.channel().unary_unary("/launchgate.v1.LaunchGateService/AdmitBatch")
    assert refusal(method, b"\xff\xff")[0] == StatusCode.INTERNAL
    assert method(b"") == b""
