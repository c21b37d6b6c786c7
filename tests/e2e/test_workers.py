"""Compilers that crash, hang and eat memory, what confines them, and how they are shared."""

import os
import signal
import socket

import pytest

from harness import alive, children, codes, digest, pb, process_status, ptx, wait_until

NO_BACKOFF = ("--backoff-seconds", 0.001)


def assert_unknown(verdict, *words):
    assert verdict.decision == pb.DECISION_UNKNOWN
    assert "|status=unknown|" in verdict.summary and not verdict.violations
    assert all(word in verdict.reason for word in words), verdict.reason


@pytest.mark.parametrize(
    ("act", "flags", "reason", "named"),
    [
        ("crash", (), "crash", ""),
        ("kill_worker", (), "crash", ""),
        ("hang", ("--compile-timeout-seconds", 3), "timeout", "--compile-timeout-seconds"),
        ("large_file", ("--max-output-bytes", "1MiB"), "", "--max-output-bytes"),
        ("no_file", (), "resources", "disk"),
        ("short_file", (), "resources", ""),
    ],
)
def test_a_failing_compiler_gives_an_unknown_that_is_not_kept(
    start_daemon, compiler, act, flags, reason, named
):
    daemon = start_daemon(*compiler.flags, *flags, "--workers", 1)
    verdict = daemon.admit(compiler.module(act))
    assert_unknown(verdict, named)
    assert verdict.reason
    assert daemon.metric("worker_failures_total", **{"reason": reason} if reason else {}) == 1
    wait_until(lambda: not any(map(alive, compiler.calls(act))), "the compiler to be gone")
    assert daemon.admit(ptx()).decision == pb.DECISION_ADMIT
    compiler.cure()
    assert daemon.admit(compiler.module(act)).decision == pb.DECISION_ADMIT


def test_ptxas_out_of_memory_is_not_taken_for_a_syntax_error(start_daemon, compiler):
    daemon = start_daemon(*compiler.flags, *NO_BACKOFF)
    module = compiler.module("no_memory") + b".global .b8 table[100000000] = {1};\n"
    assert_unknown(daemon.admit(module), "memory")
    assert_unknown(daemon.admit(module), "memory")
    assert len(compiler.calls("no_memory")) == 2


def test_ptxas_is_held_to_the_memory_bound(start_daemon):
    daemon = start_daemon("--profile", "h100-sxm", "--worker-memory-bytes", "400MiB")
    verdict = daemon.admit(ptx() + b".global .b8 table[1000000000] = {1};\n")
    assert_unknown(verdict, "--worker-memory-bytes")
    assert daemon.metric("worker_failures_total", reason="memory") == 1
    assert daemon.admit(ptx()).decision == pb.DECISION_ADMIT


def test_a_syntax_error_is_kept_whatever_words_it_quotes(start_daemon, compiler):
    daemon = start_daemon(*compiler.flags)
    module = compiler.module("behave") + b'"Memory allocation failure"\n'
    assert codes(daemon.admit(module)) == codes(daemon.admit(module)) == ["CODE_MODULE_COMPILE"]
    assert len(compiler.calls("behave")) == 1


@pytest.mark.parametrize(
    ("fault", "flags"),
    [
        ("jit_crash", ()),
        ("jit_hang", ("--compile-timeout-seconds", 3)),
        ("jit_eats_memory", ("--worker-memory-bytes", "400MiB")),
        ("jit_out_of_memory", ()),
    ],
)
def test_a_failing_jit_gives_an_unknown_that_is_not_kept(start_daemon, fake_gpus, fault, flags):
    machine = fake_gpus()
    daemon = start_daemon(*flags, "--workers", 1, env=machine.env)
    machine.set(fault=fault)
    assert_unknown(daemon.admit(ptx()))
    reason = {"jit_crash": "crash", "jit_hang": "timeout", "jit_eats_memory": "memory"}
    assert daemon.metric("worker_failures_total", reason=reason.get(fault, "resources")) == 1
    machine.set(fault="")
    assert daemon.admit(ptx()).decision == pb.DECISION_ADMIT
    assert daemon.devices()[0].state == pb.DEVICE_STATE_READY


def test_others_go_on_while_one_compile_hangs(start_daemon, compiler):
    daemon = start_daemon(*compiler.flags, "--workers", 2)
    hung = daemon.admit_later(compiler.module("hang"))
    compiler.wait_for("hang")
    assert_unknown(daemon.admit(compiler.module("kill_worker")))
    assert daemon.admit(ptx()).decision == pb.DECISION_ADMIT
    assert not hung.done()
    compiler.cure()
    assert hung.result().verdicts[0].decision == pb.DECISION_ADMIT


def test_a_worker_killed_while_idle_costs_no_request(start_daemon):
    daemon = start_daemon("--profile", "h100-sxm", "--workers", 1)
    daemon.admit(ptx())
    (worker,) = daemon.workers("compiler")
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not alive(worker), "the worker to end")
    assert daemon.admit(ptx(tag="next")).decision == pb.DECISION_ADMIT


def test_a_module_that_keeps_killing_workers_is_backed_off(start_daemon, compiler):
    daemon = start_daemon(*compiler.flags, "--backoff-seconds", 1000)
    for _ in range(6):
        assert_unknown(daemon.admit(compiler.module("kill_worker")))
    assert len(compiler.calls("kill_worker")) == 2
    assert daemon.admit(ptx()).decision == pb.DECISION_ADMIT


def test_a_back_off_ends(start_daemon, compiler):
    daemon = start_daemon(*compiler.flags, "--backoff-seconds", 0.3)
    module = compiler.module("crash")
    assert_unknown(daemon.admit(module))
    assert_unknown(daemon.admit(module))
    compiler.cure()
    wait_until(lambda: daemon.admit(module).decision == pb.DECISION_ADMIT, "another try")


def test_a_compiler_cannot_reach_the_network(start_daemon, compiler):
    daemon = start_daemon(*compiler.flags)
    with socket.create_server(("127.0.0.1", 0)) as server:
        daemon.admit(compiler.module("connect", server.getsockname()[1]))
        assert int((compiler.folder / "connected").read_text()) != 0
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_every_worker_is_confined(start_daemon, fake_gpus):
    daemon = start_daemon(env=fake_gpus().env)
    daemon.admit(ptx())
    assert daemon.workers("device") and daemon.workers("compiler")
    for worker in daemon.workers():
        status = process_status(worker)
        assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")


def test_a_busy_compiler_dies_with_a_killed_daemon_and_leaves_no_file(
    start_daemon, compiler, tmp_path
):
    daemon = start_daemon(*compiler.flags, env={"TMPDIR": tmp_path}, cwd=tmp_path)
    daemon.admit(ptx())
    daemon.admit(compiler.module("kill_worker"))
    pending = daemon.admit_later(compiler.module("hang"))
    family = compiler.wait_for("hang") + daemon.workers()
    daemon.process.kill()
    wait_until(lambda: not any(map(alive, family)), "the workers and ptxas to end")
    assert pending.exception()
    assert list(tmp_path.iterdir()) == []


def test_workers_stuck_in_the_driver_die_with_a_killed_daemon(start_daemon, fake_gpus):
    machine = fake_gpus()
    daemon = start_daemon("--poll-interval-ms", 10, env=machine.env)
    machine.set(fault="jit_hang")
    pending = daemon.admit_later(ptx())
    wait_until(lambda: machine.events("library"), "the compile")
    machine.change(0, fault="hang")
    workers = daemon.workers()
    assert len(workers) >= 2
    daemon.process.kill()
    wait_until(lambda: not any(map(alive, workers)), "the workers to end")
    assert pending.exception()


def test_module_bytes_never_reach_the_log(start_daemon, compiler):
    daemon = start_daemon(*compiler.flags)
    bad = ptx().replace(b"ret;", b"trade_secret;")
    assert "trade_secret" in daemon.admit(bad).violations[0].message
    for act in ("crash", "kill_worker", "no_file"):
        daemon.admit(compiler.module(act, "trade_secret") + b"trade_secret;")
    daemon.admit(b"trade_secret")
    assert daemon.stop() == 0
    assert "trade_secret" not in daemon.log


def test_a_hundred_callers_cause_one_compile_whoever_cancels(start_daemon, compiler):
    daemon = start_daemon(*compiler.flags, "--workers", 4)
    module = compiler.module("hang")
    first = daemon.admit_later(module, daemon.connect())
    compiler.wait_for("hang")
    stubs = [daemon.connect() for _ in range(9)]
    others = [daemon.admit_later(module, stub) for stub in stubs for _ in range(11)]
    for stub in stubs:
        stub.Ping(pb.PingRequest())
    assert first.cancel()
    daemon.admit(ptx())
    compiler.cure()
    assert {call.result().verdicts[0].decision for call in others} == {pb.DECISION_ADMIT}
    assert len(compiler.calls("hang")) == 1


def test_gpus_of_one_target_share_a_compile(start_daemon, compiler):
    daemon = start_daemon(*compiler.flags, "--profile", "h200")
    for device in ("h100-sxm", "h200"):
        assert daemon.admit(compiler.module("behave"), device).decision == pb.DECISION_ADMIT
    assert len(compiler.calls("behave")) == 1


def test_the_pool_grows_to_its_size_and_idle_workers_are_let_go(start_daemon, compiler):
    daemon = start_daemon(*compiler.flags, "--workers", 3, "--worker-idle-seconds", 0.3)
    modules = [compiler.module("hang", number) for number in range(5)]
    calls = [daemon.admit_later(module) for module in modules]
    compiler.wait_for("hang", 3)
    assert len(daemon.workers("compiler")) == daemon.metric("compiler_workers") == 3
    compiler.cure()
    assert all(call.result().verdicts[0].decision == pb.DECISION_ADMIT for call in calls)
    wait_until(lambda: not children(daemon.pid), "the workers to be let go")
    assert daemon.admit(digest(modules[0])).decision == pb.DECISION_ADMIT
    assert daemon.admit(ptx()).decision == pb.DECISION_ADMIT
