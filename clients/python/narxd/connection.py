"""A connection that is made again when it is lost, with the sample streams that use it."""

import secrets
import time
from collections.abc import Callable
from typing import TypeVar

from .endpoint import Endpoint
from .link import Link, LinkLost, Map, NarxError
from .stream import Stream

T = TypeVar("T")


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.streams: dict[str, Stream] = {}
        self._producer = secrets.token_hex(16)
        self._link = endpoint.dial(self._producer)
        self._closed = False

    def close(self) -> None:
        self._closed = True
        self._link.close()

    def _attempt(self, action: Callable[[Link], T]) -> T:
        if self._closed:
            raise NarxError("io", "this client is closed")
        try:
            if self._link.closed:
                self._link = self.endpoint.dial(self._producer)
                for stream in self.streams.values():
                    stream.resume(self._link)
            return action(self._link)
        except BaseException as cause:
            # Ctrl-C can strike in the middle of a message, so start afresh next time.
            if not isinstance(cause, (NarxError, TypeError)):
                self._link.close()
            raise

    def run(self, action: Callable[[Link], T]) -> T:
        """Runs an action that is safe to repeat, again after each lost connection."""
        pauses = self.endpoint.pauses()
        while True:
            link = self._link
            try:
                return self._attempt(action)
            except LinkLost:
                if link is not self._link:
                    pauses = self.endpoint.pauses()
                pause = next(pauses, None)
                if pause is None:
                    raise
                time.sleep(pause)

    def call(self, method: str, parameters: Map) -> Map:
        """A request whose reply is lost is not repeated, since it may have taken effect."""
        self.run(Link.serve_arrived)
        return self._attempt(lambda link: link.call(method, parameters))
