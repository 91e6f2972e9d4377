"""The client of a daemon, and `connect`."""

from __future__ import annotations

import os
import weakref
from collections.abc import Sequence
from typing import Any

from .connection import Connection
from .endpoint import Endpoint
from .link import Map, NarxError
from .session import Session
from .subscription import Subscription


class Client:
    """Made by `connect` or `private`, for one thread at a time. A `with` block closes it."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.address = endpoint.address
        self._connection = Connection(endpoint)
        self._sessions: dict[str, Session] = {}
        self._subscriptions: weakref.WeakSet[Subscription] = weakref.WeakSet()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, _: object, cause: BaseException | None, __: object) -> None:
        # Do not wait all over again for a daemon that has just proved to be gone.
        if isinstance(cause, (NarxError, KeyboardInterrupt)):
            self._connection.endpoint.reconnect = 0
        self.close()

    def close(self) -> None:
        """Finishes each session, so that all its samples are on disk, and disconnects."""
        failures = []
        while self._sessions:
            try:
                self._sessions.popitem()[1].finish()
            except NarxError as failure:
                failures.append(failure)
        for subscription in self._subscriptions:
            subscription.close()
        self._connection.close()
        if failures:
            raise failures[0]

    def call(self, method: str, /, **parameters: Any) -> Map:
        """Makes any request of the protocol."""
        return self._connection.call(method, parameters)

    def open(self, name: str, settings: Map | None = None, /, **more: Any) -> Session:
        """Creates a session, or attaches to it if it exists with the same settings.

        With no settings it only attaches.
        """
        request = {"session": name, "settings": {**(settings or {}), **more} or None}
        layout = self._connection.run(lambda link: link.call("open", request))
        self._sessions[name] = Session(self._connection, name, layout)
        return self._sessions[name]

    def import_session(self, name: str, data: bytes) -> Session:
        """Makes a new session from what `Session.export` gave."""
        self.call("import", session=name, data=data)
        return self.open(name)

    def sessions(self, pattern: str = "*") -> list[Map]:
        """The brief status of each session that matches."""
        return list(self.call("list", session=pattern)["sessions"])

    def health(self) -> Map:
        return self.call("health")

    def subscribe(self, pattern: str, topics: Sequence[str] | None = None, *, every: int = 1,
                  interval: float = 1, start: int | None = None) -> Subscription:
        """Follows the sessions that match a name or a pattern, from now or from the `seq` `start`.

        `topics` are among "predictions", "tests" and "events". `interval` is between tests, in
        seconds.
        """
        subscription = Subscription(self._connection.endpoint, {
            "session": pattern, "topics": [topics] if isinstance(topics, str) else topics,
            "every": every, "interval_ms": round(interval * 1000), "from": start, "packed": True})
        self._subscriptions.add(subscription)
        return subscription


def connect(address: str | os.PathLike[str] | None = None, token: str | None = None, *,
            reconnect: float = 60) -> Client:
    """Connects to a socket path or HOST:PORT: by default $NARX_ADDRESS, or else the local daemon.

    TCP needs a token: by default $NARX_TOKEN, the file $NARX_TOKEN_FILE, or a local daemon's own.
    A lost connection is tried again for `reconnect` seconds.
    """
    return Client(Endpoint(address, token, reconnect))
