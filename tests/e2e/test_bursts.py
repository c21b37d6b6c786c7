"""Many callers and large modules at once: one of them uploads, and the rest join it."""

from grpc import StatusCode

from bare_http2 import Connection
from harness import admit_request, digest, pb, ptx, refusal, wait_until
from large_calls import PROFILE, decisions, large, stall_upload


def test_a_digest_joins_the_compile_of_a_module_too_large_to_cache(start_daemon, compiler):
    daemon = start_daemon(*compiler.flags)
    module = large(compiler.module("hang"))
    calls = [daemon.admit_later(module)]
    compiler.wait_for("hang")
    calls += [daemon.admit_later(digest(module), daemon.connect()) for _ in range(20)]
    wait_until(lambda: daemon.metric("cache_misses_total") == 21, "all to wait")
    compiler.cure()
    assert decisions(calls) == [pb.DECISION_ADMIT] * 21
    assert len(compiler.calls("hang")) == 1
    assert daemon.metric("rpc_errors_total", code="NOT_FOUND") == 0


def test_one_caller_is_told_to_upload_and_the_rest_wait_for_it(start_daemon):
    daemon = start_daemon(*PROFILE)
    module = large(ptx())
    # While any upload is under way, the rest wait however slow this test is.
    with Connection(daemon.socket) as connection:
        stall_upload(daemon, connection)
        calls = [daemon.admit_later(digest(module), daemon.connect()) for _ in range(20)]
        (told,) = wait_until(lambda: [call for call in calls if call.done()], "a miss")
        assert told.code() == StatusCode.NOT_FOUND
        calls.remove(told)
        assert daemon.admit(module).decision == pb.DECISION_ADMIT
        assert decisions(calls) == [pb.DECISION_ADMIT] * 19


def test_nobody_waits_long_for_an_upload_that_never_begins(daemon):
    request = admit_request(digest(ptx(tag="never sent")))
    assert [refusal(daemon.stub.Admit, request)[0] for _ in range(2)] == [StatusCode.NOT_FOUND] * 2


def test_a_caller_stops_waiting_in_time_to_upload_it_itself(start_daemon):
    daemon = start_daemon(*PROFILE)
    request = admit_request(digest(ptx()))
    with Connection(daemon.socket) as connection:
        stall_upload(daemon, connection)
        assert refusal(daemon.stub.Admit, request)[0] == StatusCode.NOT_FOUND
        assert daemon.stub.Admit.future(request, timeout=6).code() == StatusCode.NOT_FOUND
