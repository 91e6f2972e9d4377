"""Samples from, and results as, NumPy arrays."""

import enum
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .link import NarxError

Samples = npt.ArrayLike | Mapping[str, npt.ArrayLike]
Results = npt.NDArray[np.void]


class State(enum.IntEnum):
    """The values of a result's `state`."""

    WARMING_UP = 0
    LEARNING = 1
    POORLY_EXCITED = 2
    FROZEN = 3
    RECOVERING = 4


class Flag(enum.IntFlag):
    """The bits of a result's `flags`."""

    OUT_OF_RANGE = 1
    SPIKE = 2
    AFTER_GAP = 4


def result_type(columns: Sequence[str]) -> np.dtype[np.void]:
    return np.dtype([(name, "<f8") for name in columns])


def join_results(parts: Sequence[bytes], dtype: np.dtype[np.void]) -> Results:
    return np.frombuffer(bytearray().join(parts), dtype)


def with_times(rows: Results, times: bytes) -> Results:
    names = list(rows.dtype.names or ())
    timed = np.empty(len(rows), result_type([*names, "received"]))
    timed[names] = rows
    timed["received"] = np.frombuffer(times, "<f8")
    return timed


def kind_of(values: Any) -> str:
    """NumPy's letter for the type of an array or a Series, or an empty string."""
    return getattr(getattr(values, "dtype", None), "kind", "")


def doubles(values: Any) -> npt.NDArray[np.float64]:
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(values.mask, np.nan, values.data)
    kind = kind_of(values)
    if kind in ("b", "i", "u", "f") and hasattr(values, "isna"):
        values = values.to_numpy(float, na_value=np.nan)
    if kind in ("M", "m"):
        times = np.asarray(values, f"{kind}8[us]")
        values = (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s")
    return np.asarray(values, "<f8")


def named_columns(table: Any) -> Any:
    """A dict, a structured array or a DataFrame as columns by name, or None for plain rows.

    An index with a name is a column too, as is one of times, which is "time" if it has none. A
    Series has names only if its labels are text.
    """
    if isinstance(table, (np.ndarray, np.void)):
        return {name: table[name] for name in table.dtype.names or ()} or None
    if hasattr(table, "to_frame") and hasattr(table, "keys"):
        return dict(table) if kind_of(table.index) == "O" else None
    if not hasattr(table, "columns") or not hasattr(table, "index"):
        return table if hasattr(table, "keys") else None
    unnamed = "time" if kind_of(table.index) in ("M", "m") else None
    levels = {name or unnamed: level for level, name in enumerate(table.index.names)}
    return ChainMap(table, {name: table.index.get_level_values(level)
                            for name, level in levels.items() if name})


def sample_rows(samples: Samples, fields: Sequence[str]) -> npt.NDArray[np.float64]:
    """One row for each sample. Whatever has names, such as a DataFrame, is taken by name."""
    columns = named_columns(samples)
    if columns is not None:
        absent = [field for field in fields if field not in columns]
        if absent:
            raise NarxError("invalid", f'the samples have no "{absent[0]}", only {list(columns)}')
        return np.column_stack([doubles(columns[field]) for field in fields])
    rows = doubles(samples)
    if rows.ndim < 2 and (len(fields) == 1 or rows.size in (0, len(fields))):
        return rows.reshape(-1, len(fields))
    if rows.ndim != 2 or rows.shape[1] != len(fields):
        raise NarxError("invalid", f"the samples have the shape {rows.shape}, but each row must "
                        f"hold {len(fields)} values: {', '.join(fields)}")
    return rows


def pack_plans(plans: Iterable[Samples], fields: Sequence[str]) -> list[bytes]:
    """Each plan's rows as bytes. The first settles the form of an array that holds them all."""
    if type(plans) is np.ndarray and len(plans) and not plans.dtype.names:
        size, packed = sample_rows(plans[0], fields).nbytes, doubles(plans).tobytes()
        return [packed[size * plan:size * (plan + 1)] for plan in range(len(plans))]
    return [sample_rows(plan, fields).tobytes() for plan in plans]
