"""What the tests of bursts and of the memory budget share."""

from harness import PATIENCE, admit_request, pb, wait_until

PROFILE = ("--profile", "h100-sxm")
# Too large for the cache, and for the shares of the smaller requests.
LARGE = 17 << 20
# The daemon's measured size, which a sanitizer inflates, then stays within its cache's allowance.
CHARGES_ALONE = ("--cache-bytes", "4GiB")
# Room for one such request, and none for another to wait in once it has arrived.
ONE_AT_A_TIME = ("--max-call-memory-bytes", "128MiB", *CHARGES_ALONE)


def large(module, size=LARGE):
    """The driver reads PTX up to a NUL, so this compiles as quickly as the module itself."""
    return module.ljust(size, b"\0")


def decisions(calls):
    return [call.result().verdicts[0].decision for call in calls]


def declared(method, request, **options):
    """The future of a call that declares its size."""
    metadata = [("launchgate-request-bytes", str(request.ByteSize()))]
    return method.future(request, timeout=PATIENCE, metadata=metadata, **options)


def admit_declared(stub, module):
    return declared(stub.Admit, admit_request(module))


def stall_upload(daemon, connection):
    """Begins a large request and sends none of it. Returns the call once it has its turn."""
    call = connection.start("Admit", LARGE, declare=True)
    wait_until(lambda: daemon.metric("upload_bytes"), "the upload's turn")
    return call


def details_of(call):
    """The ErrorDetails of a call that failed."""
    error = pb.Error.FromString(dict(call.trailing_metadata())["grpc-status-details-bin"])
    return pb.ErrorDetails.FromString(error.details[0].value)
