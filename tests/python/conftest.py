import asyncio
import contextlib

import pytest

import launchgate


class Awaited:
    """An AsyncClient that is called like a Client."""

    def __init__(self, *args, **options):
        self.client = launchgate.AsyncClient(*args, **options)
        self.loop = asyncio.new_event_loop()

    def __getattr__(self, name):
        method = getattr(self.client, name)
        return lambda *args, **options: self.loop.run_until_complete(method(*args, **options))

    def close(self):
        self.loop.run_until_complete(self.client.close())
        self.loop.close()


@pytest.fixture(params=[launchgate.Client, Awaited], ids=["sync", "asyncio"])
def connect(request):
    """connect(address, **options) gives a client of each kind in turn."""
    with contextlib.ExitStack() as clients:
        yield lambda *args, **options: clients.enter_context(
            contextlib.closing(request.param(*args, **options))
        )


@pytest.fixture
def client(connect, daemon):
    return connect(daemon.address)
