"""Files that users stored with a release give the answers that they gave then."""

import json

import pytest

from harness import ROOT, check, cli, json_lines

RELEASED = ROOT / "tests/testdata/released"
RELEASES = sorted(path.parent for path in RELEASED.glob("*/profile.json"))


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_a_saved_profile_opens_whole_and_keeps_its_fingerprint(folder):
    saved = json.loads((folder / "profile.json").read_text())
    opened = json.loads(cli("devices", "--profile", folder / "profile.json", "--json").stdout)
    assert [device["caps"] for device in opened["devices"]] == [d["caps"] for d in saved["devices"]]
    assert opened["fingerprint"] == saved["fingerprint"]


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_a_batch_file_gets_the_same_verdicts(folder):
    def outcomes(text):
        keys = (
            "decision",
            "driver_error",
            "kernel",
            "summary",
            "envelope",
            "occupancy",
            "residency",
        )
        return [[verdict.get(key) for key in keys] for verdict in json_lines(text)]

    done = cli(
        "admit", "--batch", folder / "batch.jsonl", "--profile", folder / "profile.json", "--json"
    )
    assert outcomes(done.stdout) == outcomes((folder / "verdicts.jsonl").read_text())


@pytest.mark.parametrize(
    "name, status_on_h200", [("8966547/workload.json", 3), ("8966547/recording.json", 0)]
)
def test_a_saved_workload_opens_whole(name, status_on_h200, tmp_path):
    check(RELEASED / name, "--save", tmp_path / "again")
    assert json.loads((tmp_path / "again").read_text()) == json.loads((RELEASED / name).read_text())
    statuses = [check(RELEASED / name, "--profile", gpu)[0] for gpu in ("h200", "v100")]
    assert statuses == [status_on_h200, 1]
