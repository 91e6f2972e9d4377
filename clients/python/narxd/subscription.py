"""Following a feed, with `for` or `async for`."""

from __future__ import annotations

import asyncio
import contextlib
import socket
import time
from dataclasses import dataclass

import numpy as np

from .endpoint import Endpoint
from .link import Link, LinkLost, Map
from .rows import Results, join_results, result_type


@dataclass(frozen=True)
class Notice:
    """`kind` is "predictions", "tests", "events" or "missed". Only the first has `rows`."""

    kind: str
    session: str
    rows: Results
    data: Map


class Subscription:
    """Made by `Client.subscribe`, on a connection of its own. Iteration ends when it is closed."""

    def __init__(self, endpoint: Endpoint, parameters: Map) -> None:
        self._endpoint = endpoint
        self._parameters = parameters  # "from" and "from_event" follow what has arrived
        self._types: dict[str, np.dtype[np.void]] = {}
        self._closed = self._resuming = False
        self._waiter: asyncio.Future[None] | None = None
        self._link = self._subscribe(again=False)

    def _subscribe(self, again: bool = True) -> Link:
        link = self._endpoint.dial()
        # A daemon with no store may have begun the session anew.
        if again and not link.greeting["store"]:
            self._parameters["from"] = None
        self._resuming = self._parameters["from"] is not None
        link.call("subscribe", self._parameters)
        return link

    def close(self) -> None:
        self._closed = True
        if self._waiter:
            self._waiter.get_loop().remove_reader(self._link.socket)
            self._wake()
        # This wakes a thread that is waiting for a notice.
        with contextlib.suppress(OSError):
            self._link.socket.shutdown(socket.SHUT_RDWR)
        self._link.close()

    def __enter__(self) -> Subscription:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _take(self) -> Notice | None:
        """The next notice that has already arrived."""
        while message := self._link.take():
            _, kind, (data,) = message
            session = data["session"]
            named = session == self._parameters["session"]
            position = data.get("seq", data.get("next"))
            if kind == "layout" and self._resuming:
                self._resuming = False
            elif position is not None and named:
                self._parameters["from"] = position
                self._parameters["from_event"] = data["index"] + 1 if "index" in data else None
            if kind == "layout":
                self._types[session] = result_type(data["columns"])
                continue
            dtype = self._types.get(session, result_type(["seq"]))
            return Notice(kind, session, join_results([data.pop("rows", b"")], dtype), data)
        return None

    def _reconnect(self, lost: LinkLost) -> Link:
        for pause in self._endpoint.pauses():
            time.sleep(pause)
            if self._closed:
                return self._link
            try:
                return self._subscribe()
            except LinkLost as cause:
                lost = cause
        raise lost

    def get(self, timeout: float | None = None) -> Notice | None:
        """The next notice, or None if it is closed or none comes in `timeout` seconds."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while not self._closed:
            try:
                if notice := self._take():
                    return notice
                left = None if deadline is None else deadline - time.monotonic()
                if not self._link.fill(left) and left is not None:
                    break
            except LinkLost as lost:
                self._link = self._link if self._closed else self._reconnect(lost)
        return None

    def __iter__(self) -> Subscription:
        return self

    def __next__(self) -> Notice:
        if notice := self.get():
            return notice
        raise StopIteration

    def __aiter__(self) -> Subscription:
        return self

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    async def _readable(self) -> None:
        loop = asyncio.get_running_loop()
        self._waiter = loop.create_future()
        loop.add_reader(self._link.socket, self._wake)
        try:
            await self._waiter
        finally:
            self._waiter = None
            if not self._closed:
                loop.remove_reader(self._link.socket)

    async def _reconnect_async(self, lost: LinkLost) -> Link:
        for pause in self._endpoint.pauses():
            await asyncio.sleep(pause)
            if self._closed:
                return self._link
            try:
                return await asyncio.to_thread(self._subscribe)
            except LinkLost as cause:
                lost = cause
        raise lost

    async def __anext__(self) -> Notice:
        while not self._closed:
            try:
                if notice := self._take():
                    return notice
                if not self._link.closed:
                    await self._readable()
                self._link.fill(0)
            except LinkLost as lost:
                self._link = self._link if self._closed else await self._reconnect_async(lost)
        raise StopAsyncIteration
