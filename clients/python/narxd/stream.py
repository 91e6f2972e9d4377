"""Sending samples so that each counts once: they are kept until the daemon has them on disk."""

import struct
from collections import deque
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from .link import Link, LinkLost, Map, NarxError

_PUSH_BYTES = 64 << 10
_PUSHES_IN_FLIGHT = 32
_KEPT_BYTES = 256 << 20


class _Batch(NamedTuple):
    offset: int
    end: int
    samples: bytes


class Stream:
    """This producer's samples for one session."""

    def __init__(self, name: str, field_count: int, columns: tuple[str, ...]) -> None:
        self.columns = columns
        self.batch_rows = 1
        self.writing = False
        # Where to leave packed results, while they are wanted.
        self.results: bytearray | None = None
        self._name = name
        self._sample_bytes = 8 * field_count
        self._result_bytes = 8 * len(columns)
        self._unsent: deque[_Batch] = deque()
        self._sent: deque[_Batch] = deque()
        self._given = self._in_flight = self._next_seq = 0
        self._refusal: NarxError | None = None

    def _claim(self, link: Link) -> Map:
        """An empty push makes us the writer, and tells how many of our samples the daemon has."""
        return link.call("push", {"session": self._name, "samples": b""})

    def start(self, link: Link) -> None:
        reply = self._claim(link)
        self._given, self._next_seq = reply["offset"], reply["seq"]
        self._sent.clear()
        self._unsent.clear()
        most = link.greeting["message_bytes"] // 2 // self._result_bytes
        self.batch_rows = max(min(_PUSH_BYTES // self._sample_bytes, most), 1)
        self.writing = True

    @property
    def settled(self) -> bool:
        return not (self._unsent or self._in_flight or self._refusal)

    def add(self, rows: npt.NDArray[np.float64]) -> None:
        batch = _Batch(self._given, self._given + len(rows), rows.tobytes())
        self._given = batch.end
        self._unsent.append(batch)

    def take_results(self, packed: bytes) -> None:
        """After a crash, resent samples give results that we have had already."""
        rows = memoryview(packed)
        if rows and self.results is not None:
            repeats = self._next_seq - int(struct.unpack_from("<d", rows)[0])
            self.results += rows[max(repeats, 0) * self._result_bytes:]
            last = int(struct.unpack_from("<d", rows, len(rows) - self._result_bytes)[0])
            self._next_seq = max(self._next_seq, last + 1)

    def take_reply(self, reply: Map) -> None:
        self.take_results(reply.get("results", b""))
        self._next_seq = max(self._next_seq, reply["seq"])
        durable = reply.get("durable", 0)
        # While the disk is failing nothing becomes durable, and what is kept must stay bounded.
        if "storage" in reply:
            durable = max(durable, reply["offset"] - _KEPT_BYTES // self._sample_bytes)
        while self._sent and self._sent[0].end <= durable:
            self._sent.popleft()

    def _take_push_reply(self, error: Map | None, reply: Map) -> None:
        self._in_flight -= 1
        if not error:
            self.take_reply(reply)
        elif not self._refusal:
            self._refusal = NarxError(error["code"], error["message"])

    def pump(self, link: Link, wait: bool) -> None:
        """Sends what is unsent. With `wait`, returns only when all of it is answered."""
        while self._unsent and not self._refusal:
            if self._in_flight >= _PUSHES_IN_FLIGHT:
                link.serve()
                continue
            batch = self._unsent[0]
            self._sent.append(batch)
            self._unsent.popleft()  # last, so that Ctrl-C can lose no batch
            self._in_flight += 1
            link.request("push", {"session": self._name, "offset": batch.offset,
                                  "results": self.results is not None, "samples": batch.samples},
                         self._take_push_reply)
        while self._in_flight and (wait or self._refusal):
            link.serve()
        refusal, self._refusal = self._refusal, None
        if refusal:
            self.writing = False
            self._unsent.clear()
            raise refusal

    def _fetch_lost_results(self, link: Link, end: int) -> None:
        while self.results is not None and self._next_seq < end:
            first = self._next_seq
            rows = link.call("results", {"session": self._name, "from": first,
                                         "count": end - first, "packed": True})["rows"]
            if not rows or struct.unpack_from("<d", rows)[0] != first:
                raise NarxError("storage", f"results from {first} on were lost with the connection")
            self.take_results(rows)

    def resume(self, link: Link) -> None:
        """Goes on over a new connection. A refusal waits for the stream's next use."""
        if not self.writing or self._refusal:
            self._in_flight = 0
            return
        try:
            reply = self._claim(link)
            offset, kept = reply["offset"], [*self._sent, *self._unsent]
            if not (kept[0].offset if kept else self._given) <= offset <= self._given:
                raise NarxError("storage", f"narxd came back with {offset} of the {self._given} "
                                f"samples sent to {self._name}, and the rest are no longer kept")
            self._sent = deque(batch for batch in kept if batch.end <= offset)
            self._unsent = deque(batch for batch in kept if batch.end > offset)
            self._fetch_lost_results(link, reply["seq"])
            self._in_flight = 0
            self.pump(link, wait=False)
        except LinkLost:
            raise
        except NarxError as refusal:
            self._in_flight = 0
            self._refusal = refusal
