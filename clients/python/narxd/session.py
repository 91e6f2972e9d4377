"""One plant under identification."""

from __future__ import annotations

import json
import os
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np

from .connection import Connection
from .link import Link, Map, NarxError
from .rows import Results, Samples, join_results, pack_plans, result_type, sample_rows, with_times
from .stream import Stream


class Session:
    """Made by `Client.open`. Leaving a `with` block calls `finish`.

    `fields` names the values of a sample, and `columns` those of a result.
    """

    def __init__(self, connection: Connection, name: str, layout: Map) -> None:
        self.name = name
        self.fields: tuple[str, ...] = tuple(layout["fields"])
        self.columns: tuple[str, ...] = tuple(layout["columns"])
        self._stamped: bool = layout["stamped"]
        self._inputs = self.fields[self._stamped:self._stamped + layout["inputs"]]
        self._dtype = result_type(self.columns)
        self._connection = connection
        # Handles on one session share its offsets.
        stream = connection.streams.get(name)
        if layout["created"] or not stream or stream.columns != self.columns:
            stream = connection.streams[name] = Stream(name, len(self.fields), self.columns)
        self._stream: Stream = stream

    def __repr__(self) -> str:
        return f"<narxd.Session {self.name!r}: {', '.join(self.fields)}>"

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.finish()

    def send(self, samples: Samples) -> None:
        """Sends samples without waiting for them, so a refusal may be raised by a later call."""
        rows = sample_rows(samples, self.fields)
        stream, run = self._stream, self._connection.run
        if not stream.writing:
            run(stream.start)
        size = stream.batch_rows
        for first in range(0, len(rows), size):
            stream.add(rows[first:first + size])
            run(lambda link: stream.pump(link, wait=False))

    def wait(self) -> None:
        """Waits until every sample sent has been answered."""
        if not self._stream.settled:
            self._connection.run(lambda link: self._stream.pump(link, wait=True))

    def push(self, samples: Samples) -> Results:
        """Sends samples and returns their results, as an array with a field for each column."""
        self.wait()
        packed = self._stream.results = bytearray()
        try:
            self.send(samples)
            self.wait()
        finally:
            self._stream.results = None
        return np.frombuffer(packed, self._dtype)

    def step(self, sample: Samples) -> np.void:
        """Sends one sample. Returns the newest result that it gave, or all NaN if it gave none."""
        results = self.push(sample)
        return cast(np.void, results[-1] if len(results) else np.full(1, np.nan, self._dtype)[0])

    def _ask(self, method: str) -> Map:
        def ask(link: Link) -> Map:
            self._stream.pump(link, wait=True)
            return link.call(method, {"session": self.name})
        return self._connection.run(ask)

    def flush(self) -> Results:
        """Stops waiting for late samples, and returns the results of those that were held."""
        return join_results([self._ask("flush").get("results", b"")], self._dtype)

    def sync(self) -> None:
        """Waits until every sample sent is on disk."""
        self._stream.take_reply(self._ask("sync"))

    def finish(self) -> None:
        """Lets held samples through, waits until all are on disk, and lets another client write."""
        if not self._stream.writing:
            return
        if self._stamped:
            self.flush()
        self.sync()
        self._stream.writing = False
        self._ask("release")

    def call(self, method: str, /, **parameters: Any) -> Map:
        """Makes any request about this session, after the samples already sent."""
        self.wait()
        return self._connection.call(method, {"session": self.name, **parameters})

    def status(self, brief: bool = False) -> Map:
        return self.call("status", brief=brief)

    def _pages(self, method: str, parameters: Map) -> Iterator[Map]:
        while parameters["count"] != 0:
            page = self.call(method, **parameters)
            yield page
            if page.get("next") is None:
                return
            left = parameters["count"] and parameters["count"] - len(page["times"]) // 8
            parameters = {**parameters, "from": page["next"], "count": left}

    def events(self, start: int | None = None, *, end: int | None = None,
               since: float | None = None, until: float | None = None) -> list[Map]:
        """The latest events, or all that are held in a range of `seq` or of Unix time."""
        wanted = {"from": start, "to": end, "since": since, "until": until, "count": None}
        return [event for page in self._pages("events", wanted) for event in page["events"]]

    def results(self, start: int = 0, count: int | None = None, *, end: int | None = None,
                since: float | None = None, until: float | None = None, clock: str = "received",
                times: bool = False) -> Results:
        """Past results as they were delivered, in a range of `seq` or of time.

        `clock` is "received" for the daemon's Unix time, or "stamp" for the rig's own. `times`
        adds the field `received`.
        """
        present = self._ask("open")["seq"]  # or a fast rig could keep the pages coming for ever
        pages = list(self._pages("results", {
            "from": start, "to": present if end is None else min(end, present), "count": count,
            "since": since, "until": until, "clock": clock, "packed": True}))
        rows = join_results([page["rows"] for page in pages], self._dtype)
        return with_times(rows, b"".join(page["times"] for page in pages)) if times else rows

    def extremes(self, buckets: int, start: int = 0, *, end: int | None = None,
                 since: float | None = None, until: float | None = None,
                 clock: str = "received") -> Map:
        """The same range reduced to at most `buckets` of `step` results each.

        `low` and `high` hold each column's least and greatest, and `times` when each began.
        """
        reply = self.call("results", **{"from": start, "to": end}, since=since, until=until,
                          clock=clock, buckets=buckets, packed=True)
        return {"step": reply["step"], "times": np.frombuffer(reply["times"], "<f8"),
                **{side: join_results([reply[side]], self._dtype) for side in ("low", "high")}}

    def _forecast(self, shape: tuple[int, ...], **parameters: Any) -> Map:
        reply = self.call("forecast", packed=True, **parameters)

        def unpack(packed: bytes, *rest: int) -> Any:
            return np.frombuffer(bytearray(packed), "<f8").reshape(*shape, reply["steps"], *rest)
        for output in reply["outputs"].values():
            for key, found in output.items():
                output[key] = unpack(found) if key != "jacobian" else {
                    name: unpack(slopes, -1) for name, slopes in found.items()}
        return reply

    def forecast(self, inputs: Samples | None = None, steps: int | None = None, *,
                 jacobian: bool = False, sigma: bool = True, blend: bool = True) -> Map:
        """Runs the model ahead on future inputs, of which the last row is held.

        `jacobian` adds, for each output and input, the slopes by step and by row of the inputs.
        """
        rows = None if inputs is None else sample_rows(inputs, self._inputs)
        return self._forecast((), inputs=rows, steps=steps, jacobian=jacobian, sigma=sigma,
                              blend=blend)

    def forecast_plans(self, plans: Iterable[Samples], steps: int | None = None, *,
                       jacobian: bool = False, sigma: bool = True, blend: bool = True) -> Map:
        """The same for many plans of inputs at once. Each array's first index is the plan."""
        packed = pack_plans(plans, self._inputs)
        reply = self._forecast((len(packed),), plans=packed, steps=steps, jacobian=jacobian,
                               sigma=sigma, blend=blend)
        reply.update({key: np.array(reply[key]) for key in ("unstable", "out_of_range")})
        return reply

    def linearize(self, at: Mapping[str, float] | None = None) -> Map:
        return self.call("linearize", at=at and dict(at))

    def response(self, at: Mapping[str, float] | None = None, **options: Any) -> Map:
        """Gains, dead times, time constants and curves, each with its uncertainty."""
        return self.call("response", at=at and dict(at), **options)

    def excite(self, **options: Any) -> Map:
        """The next test signal, timed from the model."""
        return self.call("excite", **options)

    def model(self) -> Map:
        """The model document, which `adopt` and the setting `from` take."""
        return dict(self.call("model")["model"])

    def save_model(self, path: str | os.PathLike[str],
                   at: Mapping[str, float] | None = None) -> None:
        """Writes the model in the format that the ending names: .json, .c, .fmu, .mat or .m."""
        path = Path(path)
        reply = self.call("model", format=path.suffix[1:].lower(), name=path.name,
                          at=at and dict(at))
        if reply.get("needs_period"):
            warnings.warn("the model has no period, so set the unit's parameter `period`",
                          stacklevel=2)
        path.write_bytes(reply.get("data") or json.dumps(reply["model"], indent=2).encode() + b"\n")

    def state_space(self, at: Mapping[str, float] | None = None) -> Map:
        """The linearised model: A, B, C, D and Ts, for deviations from u0 and y0."""
        system: Map = self.call("model", format="state-space", at=at and dict(at))["state_space"]
        states, inputs, outputs = (len(system[key]) for key in ("states", "inputs", "outputs"))
        shapes = {"A": (states, states), "B": (states, inputs), "C": (outputs, states),
                  "D": (outputs, inputs), "u0": (inputs,), "y0": (outputs,),
                  "input_range": (inputs, 2), "output_range": (outputs, 2)}
        return {**system, **{key: np.array(system[key], float).reshape(shape)
                             for key, shape in shapes.items()}}

    def adopt(self, model: Map) -> None:
        self.call("adopt", model=model)

    def fit(self, adopt: bool = True) -> Map:
        """Fits the session's history, and waits. The result is adopted only if it does better."""
        self.call("fit", adopt=adopt)
        start = time.monotonic()
        while (status := self.call("fit_status"))["running"]:
            time.sleep(min(0.05, 2e-4 + (time.monotonic() - start) / 50))
        result: Map = status.get("last", {"error": {"code": "cancelled",
                                                    "message": "narxd restarted during the fit"}})
        if "error" in result:
            raise NarxError(**result["error"])
        return result

    def freeze(self) -> None:
        self.call("freeze")

    def resume(self) -> None:
        self.call("resume")

    def accept(self) -> None:
        """Ends the alarms, and takes the plant as it now is for healthy."""
        self.call("accept")

    def reset(self, what: str = "covariance") -> None:
        self.call("reset", what=what)

    def set(self, **settings: Any) -> None:
        self.call("set", settings=settings)

    def gap(self, lost: int = 0) -> None:
        """Marks lost samples, or with 0, the start of a separate run."""
        self.call("gap", lost=lost)

    def checkpoint(self, name: str) -> None:
        self.call("checkpoint", name=name)

    def rollback(self, name: str, keep_lags: bool = False) -> None:
        """`keep_lags` is for next samples that follow on from the checkpoint's."""
        self.call("rollback", name=name, keep_lags=keep_lags)

    def export(self) -> bytes:
        """The whole session, for `Client.import_session`."""
        return bytes(self.call("export")["data"])

    def delete(self) -> None:
        self.call("delete")
        self._stream.writing = False
