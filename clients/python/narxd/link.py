"""MessagePack-RPC over one socket."""

import select
import socket
from collections.abc import Callable
from typing import Any

import msgpack
import numpy as np

Map = dict[str, Any]
ReplyHandler = Callable[[Map | None, Map], None]

_RECEIVE_BYTES = 1 << 20


class NarxError(Exception):
    """A refusal or a failure. `code` is one of the protocol's, such as "busy"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class LinkLost(NarxError):
    """The connection is gone, and making it again may help."""


def _plain(value: object) -> object:
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    raise TypeError(f"narxd cannot take a {type(value).__name__}")


class Link:
    """Sends requests and hands each reply to the handler that came with its request."""

    def __init__(self, connected: socket.socket, name: str) -> None:
        connected.setblocking(False)
        self.socket = connected
        self.name = name
        self.greeting: Map = {}
        self._packer = msgpack.Packer(default=_plain)
        self._unpacker = msgpack.Unpacker(max_buffer_size=2**31 - 1)
        self._buffer = memoryview(bytearray(_RECEIVE_BYTES))
        self._handlers: dict[int, ReplyHandler] = {}
        self._last_id = 0
        self._poll = select.poll()

    def close(self) -> None:
        self.socket.close()

    def __del__(self) -> None:
        self.close()

    @property
    def closed(self) -> bool:
        return self.socket.fileno() < 0

    def _lose(self, cause: object) -> LinkLost:
        self.close()
        return LinkLost("io", f"lost the connection to {self.name}: {cause}")

    def _wait(self, events: int, timeout: float | None) -> bool:
        if self.closed:
            raise self._lose("it is closed")
        self._poll.register(self.socket, events)
        return bool(self._poll.poll(None if timeout is None else max(timeout, 0) * 1000))

    def fill(self, timeout: float | None) -> bool:
        """Takes what has arrived, waiting up to `timeout` seconds. False if nothing has."""
        if not self._wait(select.POLLIN, timeout):
            return False
        try:
            size = self.socket.recv_into(self._buffer)
        except BlockingIOError:
            return False
        except OSError as cause:
            raise self._lose(cause) from None
        if not size:
            raise self._lose("the daemon closed it")
        self._unpacker.feed(self._buffer[:size])
        return True

    def _write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[self.socket.send(rest):]
            except BlockingIOError:
                # narxd stops reading from a client that leaves its replies unread.
                self._wait(select.POLLIN | select.POLLOUT, None)
                self.fill(0)
            except OSError as cause:
                raise self._lose(cause) from None

    def request(self, method: str, parameters: Map, handler: ReplyHandler) -> None:
        self._last_id = (self._last_id + 1) % 2**32
        data = self._packer.pack([0, self._last_id, method, [parameters]])
        most = self.greeting.get("message_bytes", len(data))
        if len(data) > most:
            raise NarxError("limit", f"the request has {len(data)} bytes, and the daemon's "
                            f"limits.message_bytes is {most}")
        self._handlers[self._last_id] = handler
        self._write(data)

    def take(self) -> list[Any] | None:
        """The next whole message already received. A reply has been to its handler."""
        try:
            message: list[Any] | None = next(self._unpacker, None)
            if message is not None and not (isinstance(message, list) and 3 <= len(message) <= 4):
                raise ValueError
        except ValueError:
            self.close()
            raise NarxError("malformed", f"{self.name} does not speak MessagePack-RPC") from None
        if message and len(message) == 4:
            self._handlers.pop(message[1])(message[2], message[3])
        elif message and message[1] == "error":
            self.close()
            raise LinkLost(message[2][0]["code"], message[2][0]["message"])
        return message

    def serve(self) -> None:
        """Waits for one message."""
        while self.take() is None:
            self.fill(None)

    def serve_arrived(self) -> None:
        while self.take() or self.fill(0):
            pass

    def call(self, method: str, parameters: Map) -> Map:
        replies: list[tuple[Map | None, Map]] = []
        self.request(method, parameters, lambda error, result: replies.append((error, result)))
        while not replies:
            self.serve()
        error, result = replies[0]
        if error:
            raise NarxError(error["code"], error["message"])
        return result
