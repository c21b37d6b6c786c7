"""A gRPC client in bare HTTP/2, for calls that no library makes: slow, stalled or never read."""

import contextlib
import posixpath
import socket
import struct
import threading

DATA, HEADERS, RESET, SETTINGS, PING, WINDOW_UPDATE = 0, 1, 3, 4, 6, 8
END_STREAM, ACK, END_HEADERS = 1, 1, 4
INITIAL_WINDOW_SETTING = 4
DEFAULT_WINDOW, LARGEST_WINDOW, LARGEST_FRAME = 65535, 2**31 - 1, 16384
SHORT_REQUEST = 1000
PATIENCE = 120


def frame(kind, flags, stream, payload):
    return len(payload).to_bytes(3) + struct.pack(">BBI", kind, flags, stream) + payload


class Call:
    """One unary call, whose request of `size` bytes is sent piece by piece."""

    def __init__(self, connection, number):
        self.number = number
        # What the daemon has added to the stream's window, less what was sent.
        self.credit = 0
        self.received = b""
        self.ended = False
        self._connection = connection

    def send(self, data, last=False):
        """Returns early if the daemon ends the call."""
        self._connection.send_data(self, memoryview(data), last)
        return self

    def answer(self):
        """The encoded response; None if the call ended with an error."""
        self._connection.wait_for(lambda: self.ended or self._connection.closed)
        return self.received[5:] if self.received else None


class Connection:
    """To a Unix socket, for many calls at once, as a proxy has.

    With `window`, the daemon may send only so much of each answer. After `freeze()` nothing more is
    read from the socket, as if the client's process were stopped.
    """

    def __init__(self, path, window=LARGEST_WINDOW):
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(str(path))
        self._changed = threading.Condition()
        self._writing = threading.RLock()
        self._calls = {}
        self._credit = self._first_window = DEFAULT_WINDOW
        self._frozen = self.closed = False
        self._pongs = 0
        self._socket.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        self._write(SETTINGS, 0, 0, struct.pack(">HI", INITIAL_WINDOW_SETTING, window))
        self._write(WINDOW_UPDATE, 0, 0, struct.pack(">I", LARGEST_WINDOW - DEFAULT_WINDOW))
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def ping(self):
        """Whether the daemon answers a keepalive."""
        pongs = self._pongs
        with contextlib.suppress(OSError):
            self._write(PING, 0, 0, bytes(8))
        self.wait_for(lambda: self._pongs > pongs or self.closed)
        return not self.closed

    def freeze(self):
        self._frozen = True

    def start(self, method, size, declare=False, encoding=None):
        """`method` is launchgate's, or a whole path. With an `encoding`, send compressed bytes."""
        return self._open(method, size, declare, encoding, b"", 0)

    def call(self, method, request, declare=False, encoding=None):
        """A short request goes in one write with its headers, as a library sends it."""
        if len(request) <= SHORT_REQUEST:
            return self._open(method, len(request), declare, encoding, request, END_STREAM)
        return self.start(method, len(request), declare, encoding).send(request, last=True)

    def _open(self, method, size, declare, encoding, first_bytes, flags):
        headers = {
            ":method": "POST",
            ":scheme": "http",
            ":path": posixpath.join("/launchgate.v1.LaunchGateService", method),
            ":authority": "localhost",
            "content-type": "application/grpc",
            "te": "trailers",
        }
        headers |= {"launchgate-request-bytes": str(size)} if declare else {}
        headers |= {"grpc-encoding": encoding} if encoding else {}
        block = "".join(f"\0{len(k):c}{k}{len(v):c}{v}" for k, v in headers.items()).encode()
        data = struct.pack(">BI", bool(encoding), size) + first_bytes
        with self._changed:
            self.wait_for(lambda: self._credit >= len(data))
            self._credit -= len(data)
        with self._writing:
            call = Call(self, 2 * len(self._calls) + 1)
            call.credit -= len(data)
            self._calls[call.number] = call
            opening = frame(HEADERS, END_HEADERS, call.number, block)
            self._socket.sendall(opening + frame(DATA, flags, call.number, data))
        return call

    def wait_for(self, condition):
        with self._changed:
            if not self._changed.wait_for(condition, PATIENCE):
                raise TimeoutError("the daemon neither answered nor let the call go on")

    def send_data(self, call, data, last):
        def room():
            return min(self._credit, self._first_window + call.credit, LARGEST_FRAME)

        if last and not data:
            self._write(DATA, END_STREAM, call.number, b"")
        while data:
            with self._changed:
                self.wait_for(lambda: call.ended or room() > 0)
                if call.ended:
                    return
                piece, data = data[: room()], data[room() :]
                self._credit -= len(piece)
                call.credit -= len(piece)
            self._write(DATA, END_STREAM if last and not data else 0, call.number, piece)

    def _write(self, kind, flags, stream, payload):
        with self._writing:
            self._socket.sendall(frame(kind, flags, stream, payload))

    def _read(self):
        with contextlib.suppress(OSError), self._socket.makefile("rb") as frames:
            while not self._frozen and len(header := frames.read(9)) == 9:
                kind, flags, stream = struct.unpack(">BBI", header[3:])
                payload = frames.read(int.from_bytes(header[:3]))
                if kind in (SETTINGS, PING) and not flags & ACK:
                    self._write(kind, ACK, 0, payload if kind == PING else b"")
                with self._changed:
                    self._take(kind, flags, self._calls.get(stream), payload)
                    self._changed.notify_all()
        with self._changed:
            self.closed = not self._frozen
            self._changed.notify_all()

    def _take(self, kind, flags, call, payload):
        if kind == SETTINGS:
            settings = dict(struct.iter_unpack(">HI", payload))
            self._first_window = settings.get(INITIAL_WINDOW_SETTING, self._first_window)
        elif kind == WINDOW_UPDATE and call:
            call.credit += int.from_bytes(payload)
        elif kind == WINDOW_UPDATE:
            self._credit += int.from_bytes(payload)
        elif kind == PING and flags & ACK:
            self._pongs += 1
        elif kind == DATA:
            call.received += payload
        elif kind == RESET or (kind == HEADERS and flags & END_STREAM):
            call.ended = True
