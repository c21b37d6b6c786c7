"""A scheduler's check before it dispatches a kernel. docs/integrating.md says how to run it."""

import argparse
import hashlib
import sys
import time
from pathlib import Path

import grpc
from launchgate.v1.launch_pb2 import Launch
from launchgate.v1.requests_pb2 import AdmitRequest, Module
from launchgate.v1.service_pb2_grpc import LaunchGateServiceStub
from launchgate.v1.verdict_pb2 import DECISION_ADMIT, DECISION_REJECT, Verdict


def admit(stub: LaunchGateServiceStub, module: bytes, launch: Launch) -> Verdict:
    """Asks by digest, and sends the bytes only if the daemon lacks them."""
    sent = Module(digest=hashlib.sha256(module).hexdigest())
    pauses = [0.1, 0.4, 1.6]
    while True:
        try:
            # The deadline outlasts the daemon's 60 s limit on a compile.
            return stub.Admit(AdmitRequest(module=sent, launch=launch), timeout=120).verdicts[0]
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.NOT_FOUND and sent.digest:
                sent = Module(data=module)
            elif error.code() == grpc.StatusCode.UNAVAILABLE and pauses:
                time.sleep(pauses.pop(0))
            else:
                raise


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", type=Path)
    parser.add_argument("--server", default="unix:/run/launchgate/launchgate.sock")
    parser.add_argument("--kernel", default="")
    parser.add_argument("--grid", type=int, nargs="+", required=True)
    parser.add_argument("--block", type=int, nargs="+", required=True)
    args = parser.parse_args()

    with grpc.insecure_channel(args.server) as channel:
        try:
            launch = Launch(kernel=args.kernel, grid=args.grid, block=args.block)
            verdict = admit(LaunchGateServiceStub(channel), args.module.read_bytes(), launch)
        except (OSError, ValueError) as error:
            parser.error(str(error))
        except grpc.RpcError as error:
            print(f"no verdict: {error.code().name}: {error.details()}", file=sys.stderr)
            return 2

    if verdict.decision == DECISION_ADMIT:
        print(f"dispatch: {verdict.occupancy.blocks_per_sm} blocks per SM")
        return 0
    if verdict.decision == DECISION_REJECT:
        for violation in verdict.violations:
            print(f"refuse: {violation.message} {violation.fix}")
        return 1
    print(f"unknown: {verdict.reason}")
    return 3


if __name__ == "__main__":
    sys.exit(main())
