"""What `identify` and `fit` return, and how it is shown."""

import csv
import functools
import html
import io
import json
import os
import tempfile
from collections.abc import Iterator

import numpy as np

from .link import Map, NarxError
from .programs import run_narxctl
from .rows import Results, State, result_type

_HEADINGS = ("Output", "Prediction", "RMSE", "Fit")


class Outcome:
    """`status` is what narxctl prints with --json, and `notes` what it says of the record.

    `model` is the model document, which the setting `from` takes, or None after too few rows.
    """

    def __init__(self, status: Map, model: Map | None, notes: list[str], rows: bytes) -> None:
        self.status, self.model, self.notes = status, model, notes
        self.verdict: str = status["verdict"]
        self._rows = rows

    @functools.cached_property
    def results(self) -> Results:
        """The rows that narxctl writes with --out, as an array with a field for each column."""
        header, _, body = self._rows.partition(b"\n")
        # narxctl puts a quote before a name that a spreadsheet would take for a formula.
        names = [name.removeprefix("'") for name in next(csv.reader([header.decode()]))]
        for state in State:
            body = body.replace(state.name.lower().encode(), b"%d" % state)
        body = body.replace(b",,", b",nan,").replace(b",,", b",nan,").replace(b",\n", b",nan\n")
        return np.loadtxt(io.BytesIO(body), result_type(names), delimiter=",", ndmin=1)

    def save_model(self, path: str | os.PathLike[str]) -> None:
        """Writes the model in the format that the ending names: .json, .c, .fmu, .mat or .m."""
        if self.model is None:
            raise NarxError("not_ready", "the record was too short to give a model")
        with tempfile.NamedTemporaryFile("w", suffix=".json") as document:
            json.dump(self.model, document)
            document.flush()
            run_narxctl("export", document.name, os.path.abspath(path))

    def _figures(self, name: str) -> Iterator[tuple[str, Map | None]]:
        if "fit" in self.status:
            held = "One step" if self.status["fit"]["objective"] == "one-step" else "Free run"
            for key, rows in (("fit", "fitted rows"), ("test", "test record")):
                found = self.status.get(key, {}).get("outputs", {}).get(name, {})
                yield f"Free run, {rows}", found.get("simulation")
                yield f"One step, {rows}", found.get("one_step")
                yield f"{held}, held-out rows", {"rmse": found.get("held_out_rmse")}
        else:
            output = self.status["outputs"][name]
            yield "One step ahead", output
            yield "One step, a linear model", output.get("linear")
            yield "One step, the last value", output.get("last_value")
            if ahead := output.get("ahead"):
                yield f"{ahead['steps']} steps ahead", ahead

    def _table(self) -> Iterator[tuple[str, str, str, str]]:
        for name, output in self.status["outputs"].items():
            for label, found in self._figures(name):
                if found and found.get("rmse") is not None:
                    fit = "-" if found.get("fit") is None else f"{found['fit']:.1%}"
                    yield name, label, f"{found['rmse']:.4g} {output['unit']}".strip(), fit

    def _sentences(self) -> Iterator[str]:
        status = self.status
        for name, output in status["outputs"].items():
            yield f"Verdict on {name}: {output['verdict'].replace('_', ' ')}."
            yield from output["advice"]
        yield (f"{status['samples']:,} samples; a {status['family']} model with "
               f"{status['parameters']} parameters.")
        yield from self.notes

    def __repr__(self) -> str:
        rows = [_HEADINGS, *self._table()]
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*self._sentences(), "", *lines])

    def _repr_html_(self) -> str:
        def tagged(tag: str, text: str) -> str:
            return f"<{tag}>{html.escape(text)}</{tag}>"
        rows = ["".join(tagged("th", text) for text in _HEADINGS),
                *("".join(tagged("td", text) for text in row) for row in self._table())]
        # The classes keep MathJax from reading a name's dollar signs.
        return ('<div class="tex2jax_ignore mathjax_ignore">' +
                "".join(tagged("p", text) for text in self._sentences()) +
                f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table></div>")
