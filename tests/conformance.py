"""The launches of tests/testdata/conformance, and what a verdict on each has to say."""

import functools
import json
import re

from harness import CONFORMANCE, json_lines


@functools.cache
def cases(folder):
    """Pairs of a batch line, with its module's full path, and its truth."""
    base = CONFORMANCE / folder
    compiled = {}
    if (base / "kernels.jsonl").exists():
        for row in json_lines((base / "kernels.jsonl").read_text()):
            compiled[row["module"], row["kernel"]] = {
                "registers_per_thread": row["num_regs"],
                "static_shared_bytes": row["shared_size_bytes"],
                "local_bytes_per_thread": row["local_size_bytes"],
            }
    pairs = []
    for launch in json_lines((base / "launches.jsonl").read_text()):
        truth = launch.pop("truth")
        truth["envelope"] = compiled.get((launch["module"], launch["kernel"]), {})
        pairs.append((launch | {"module": str(base / launch["module"])}, truth))
    return pairs


def mistakes(launch, truth, verdict):
    """Yields what is wrong with a verdict, given as JSON. The driver's error is left out."""
    decision, status = ("ADMIT", "ok") if truth["launched"] else ("REJECT", "blocked")
    if verdict["decision"] != f"DECISION_{decision}":
        yield "decision"
    if f"status={status}" not in verdict["summary"].split("|"):
        yield "summary"
    expected = [("envelope", key, value) for key, value in truth["envelope"].items()]
    # The recorded occupancy of a 1,1,1 block takes no account of a required shape.
    if truth["launched"] and launch["block"] != [1, 1, 1]:
        places = {"blocks_per_sm": "occupancy", "active_clusters": "residency"}
        expected += [(part, key, truth[key]) for key, part in places.items() if key in truth]
    for part, key, value in expected:
        if int(verdict.get(part, {}).get(key, 0)) != value:
            yield key
    violations = verdict.get("violations", [])
    if bool(violations) == truth["launched"]:
        yield "violations"
    for family in truth.get("broken", []):
        if not any(violation["code"].startswith(f"CODE_{family}") for violation in violations):
            yield f"no violation of {family}"
    for name in truth.get("names", []):
        said = json.dumps([violations, verdict.get("suggestion")])
        if not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", said):
            yield f"{name} is not named"
