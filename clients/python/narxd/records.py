"""A model from a whole record in one call, by running narxctl."""

import json
import os
import re
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .columns import write_columns
from .daemon import private
from .link import Map, NarxError
from .outcome import Outcome
from .programs import run_narxctl
from .rows import Samples

Record = str | os.PathLike[str] | Samples
Names = str | int | Iterable[str | int] | None

_NAME = "record"


def _path(record: Record, scratch: Path) -> str:
    if isinstance(record, (str, os.PathLike)):
        return os.path.abspath(os.path.expanduser(record))
    write_columns(record, scratch)
    return str(scratch)


def _plain(value: Any) -> Any:
    """For what JSON lacks: paths, and the arrays and numbers of NumPy and pandas."""
    return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()


def _words(command: str, keywords: Map) -> Iterator[str]:
    """A keyword is one of the command's options, or else a setting."""
    options = re.findall(r"(?m)^  --([\w-]+)", run_narxctl(command, "--help").stdout)
    for key, value in keywords.items():
        option = key.replace("_", "-")
        if value is None:
            continue
        if option not in options or key in ("inputs", "outputs") or isinstance(value, Mapping):
            yield f"--set={key}={json.dumps(value, ensure_ascii=False, default=_plain)}"
        elif isinstance(value, bool):
            yield from [f"--{option}"] * value
        else:
            listed = value if isinstance(value, (list, tuple)) else [value]
            yield f"--{option}={','.join(map(str, listed))}"


def _run(command: str, data: Record, test: Record | None, keywords: Map) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="narxd-") as folder, private() as client:
        rows = Path(folder, "rows.csv")
        keywords["test"] = None if test is None else _path(test, Path(folder, "test"))
        done = run_narxctl(command, _path(data, Path(folder, "data")), *_words(command, keywords),
                           "--json", f"--out={rows}", f"--connect={client.address}",
                           f"--keep={_NAME}", hidden=f"{folder}/")
        notes = done.stderr.splitlines()
        for note in notes:
            if ": the period is " not in note:  # which is no cause for concern
                warnings.warn(note, stacklevel=3)
        try:
            model = client.call("model", session=_NAME, format="json")["model"]
        except NarxError as refusal:
            if refusal.code != "not_ready":
                raise
            model = None
        return Outcome(json.loads(done.stdout), model, notes, rows.read_bytes())


def identify(data: Record, inputs: Names = None, outputs: Names = None, **options: Any) -> Outcome:
    """Learns a model in one pass over a file or a table, and judges it, as `narxctl identify` does.

    `options` are that command's, such as `sheet` and `lags`, or settings, such as `time`.
    """
    return _run("identify", data, None, {"inputs": inputs, "outputs": outputs, **options})


def fit(data: Record, inputs: Names = None, outputs: Names = None, *, test: Record | None = None,
        **options: Any) -> Outcome:
    """Finds the model that simulates a file or a table best, as `narxctl fit` does.

    It is tried on `test`, which has no say in the fit. `options` are as for `identify`.
    """
    return _run("fit", data, test, {"inputs": inputs, "outputs": outputs, **options})
