"""What the two clients are made with."""

from __future__ import annotations

import math
import os
import re
from pathlib import Path
from typing import Any

import grpc

DEFAULT_ADDRESS = "unix:/run/launchgate/launchgate.sock"
_File = str | os.PathLike[str] | None


def check_seconds(name: str, seconds: float) -> float:
    if not 0 <= seconds <= 1e6:
        raise ValueError(f"{name} is {seconds!r}; give seconds, from 0 to a million")
    return seconds


def _read_pem(path: Path) -> bytes:
    text = path.read_bytes()
    if b"\0" in text:
        raise ValueError(f"{path} holds a NUL byte, as UTF-16 does; save it as PEM, in UTF-8")
    return text


class Settings:
    # The daemon neither logs nor counts the verdicts, since one placement is reported after them.
    _for_placement = False

    def __init__(
        self,
        address: str | None = None,
        *,
        timeout: float = 120,
        deadline: float | None = None,
        reconnect_for: float = 2,
        tls: bool = False,
        tls_ca: _File = None,
        tls_cert: _File = None,
        tls_key: _File = None,
        tls_server_name: str | None = None,
        tenant: str | None = None,
        job: str | None = None,
    ) -> None:
        """Nothing is sent until the first call.

        Args:
            address: unix:PATH or HOST:PORT. By default $LAUNCHGATE_SERVER, or the daemon's own.
            timeout: Seconds for each call with its retries, and for each part of a long batch. The
                default outlasts the daemon's limit on a compile.
            deadline: No call outlasts this moment of time.monotonic().
            reconnect_for: Seconds to keep trying a daemon that cannot be reached, as in a restart.
            tls: TCP uses TLS if this or any tls_ argument is set, by default with gRPC's roots.
            tls_ca, tls_cert, tls_key: PEM files.
            tls_server_name: The name in the daemon's certificate, where that is not the address.
            tenant, job: Whose job it is, for the daemon's decision log and metrics. By default
                $LAUNCHGATE_TENANT and $LAUNCHGATE_JOB. A call can name others.
        """
        self.address = address or os.environ.get("LAUNCHGATE_SERVER") or DEFAULT_ADDRESS
        if not re.fullmatch(r"unix:.+|.+:\d{1,5}", self.address):
            raise ValueError(f"{self.address!r} is neither unix:PATH nor HOST:PORT")
        if deadline is not None and math.isnan(deadline):
            raise ValueError("deadline is nan; give a moment of time.monotonic()")
        if bool(tls_cert) != bool(tls_key):
            raise ValueError("a client certificate needs both tls_cert and tls_key")
        self.timeout = check_seconds("timeout", timeout)
        self.deadline = math.inf if deadline is None else deadline
        self.reconnect_for = check_seconds("reconnect_for", reconnect_for)
        self.tenant = os.environ.get("LAUNCHGATE_TENANT", "") if tenant is None else tenant
        self.job = os.environ.get("LAUNCHGATE_JOB", "") if job is None else job

        self._channel_options: list[tuple[str, int | str]] = [
            ("grpc.max_receive_message_length", -1),
            # A connection of its own, since that is what the daemon shares its queue by.
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.enable_http_proxy", 0),
            ("grpc.enable_retries", 0),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 500),
            ("grpc.keepalive_time_ms", 10000),
            ("grpc.keepalive_timeout_ms", 10000),
            ("grpc.http2.ping_timeout_ms", 10000),
            ("grpc.http2.max_pings_without_data", 0),
        ]
        self._credentials = None
        if (tls or tls_ca or tls_cert or tls_server_name) and not self.address.startswith("unix:"):
            pems = [_read_pem(Path(f)) if f else None for f in (tls_ca, tls_key, tls_cert)]
            self._credentials = grpc.ssl_channel_credentials(*pems)
            if tls_server_name:
                self._channel_options.append(("grpc.ssl_target_name_override", tls_server_name))

    def _open_channel(self, api: Any) -> Any:
        """`api` is the module grpc or grpc.aio."""
        if self._credentials is None:
            return api.insecure_channel(self.address, self._channel_options)
        return api.secure_channel(self.address, self._credentials, self._channel_options)
