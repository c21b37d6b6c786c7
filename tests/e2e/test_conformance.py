"""Verdicts against launches whose outcome is known."""

import json

import pytest

from conformance import cases, mistakes
from harness import cli, json_lines


def judge(pairs, tmp_path, *target):
    batch = tmp_path / "batch.jsonl"
    batch.write_text("".join(json.dumps(launch) + "\n" for launch, _ in pairs))
    done = cli("admit", "--batch", batch, "--json", *target)
    assert done.returncode in (0, 1), done.stderr
    judged = [(*pair, v) for pair, v in zip(pairs, json_lines(done.stdout), strict=True)]
    wrong = [(found, *case) for case in judged if (found := list(mistakes(*case)))]
    assert not wrong, f"{len(wrong)} of {len(pairs)} are wrong, the first {wrong[0]}"
    return judged


def judge_recorded(tmp_path, *target):
    judged = judge(cases("recorded"), tmp_path, *target)
    assert len(judged) == 18490
    failed = [(truth, verdict) for _, truth, verdict in judged if not truth["launched"]]
    right = sum(verdict["driver_error"] == truth["result"] for truth, verdict in failed)
    assert right >= 0.99 * len(failed)
    return {verdict["basis"]["source"] for *_, verdict in judged}


def test_recorded_launches_on_the_profile(tmp_path):
    assert judge_recorded(tmp_path, "--profile", "h100-sxm") == {"SOURCE_RECORDED"}


def test_recorded_launches_on_the_live_path(tmp_path, start_daemon, fake_gpus):
    daemon = start_daemon("--workers", 2, env=fake_gpus().env)
    assert judge_recorded(tmp_path, "--server", daemon.address) == {"SOURCE_LIVE"}
    assert daemon.metric("driver_disagreements_total") == 0


@pytest.mark.parametrize("profile", sorted({truth["profile"] for _, truth in cases("reported")}))
def test_reported_launches(tmp_path, profile):
    pairs = [pair for pair in cases("reported") if pair[1]["profile"] == profile]
    assert judge(pairs, tmp_path, "--profile", profile)


def test_the_scorer_sees_each_kind_of_mistake():
    truth = {"launched": False, "envelope": {"barriers": 1}, "broken": ["GRID"], "names": ["38"]}
    verdict = {"decision": "DECISION_ADMIT", "summary": "v1|status=ok", "suggestion": "384"}
    assert len(list(mistakes({"block": [32]}, truth, verdict))) == 6
