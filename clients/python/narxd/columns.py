"""Named columns as a TDMS file, which is exact and far quicker to write than text."""

import struct
from pathlib import Path
from typing import Any

import numpy as np

from .link import NarxError
from .rows import doubles, kind_of, named_columns

_DOUBLE, _STRING, _TIME_STAMP = 0x0a, 0x20, 0x44
_METADATA_LIST_AND_VALUES, _VERSION = 0x0e, 4713
_SECONDS_1904_TO_1970 = 2082844800


def _channel(column: Any) -> tuple[bytes, bytes]:
    """Its index, and its values."""
    if kind_of(column) == "M":
        times = np.asarray(column, "M8[us]")
        seconds, micros = np.divmod(times.astype(np.int64), 10**6)
        stamps = np.empty(len(times), [("fraction", "<u8"), ("seconds", "<i8")])
        stamps["fraction"] = micros * (2.0**64 / 10**6)
        stamps["seconds"] = seconds + _SECONDS_1904_TO_1970  # NaT is too early to be read
        return struct.pack("<IIIQ", 20, _TIME_STAMP, 1, len(times)), stamps.tobytes()
    try:
        numbers = doubles(column)
    except (TypeError, ValueError):
        texts = [b"" if cell is None else str(cell).encode() for cell in column]
        values = np.cumsum([len(text) for text in texts]).astype("<u4").tobytes() + b"".join(texts)
        return struct.pack("<IIIQQ", 28, _STRING, 1, len(texts), len(values)), values
    if numbers.ndim != 1:
        raise NarxError("invalid", "each column must have one dimension, and a name of its own")
    return struct.pack("<IIIQ", 20, _DOUBLE, 1, len(numbers)), numbers.tobytes()


def write_columns(table: Any, path: Path) -> None:
    columns = named_columns(table)
    if columns is None:
        raise NarxError("invalid", "the data must be a path, or have named columns as a DataFrame, "
                        "a dict or a structured array has")
    metadata, parts = struct.pack("<I", len(columns)), []
    for name, column in columns.items():
        index, values = _channel(column)
        place = "/'data'/'{}'".format(str(name).replace("'", "''")).encode()
        metadata += struct.pack("<I", len(place)) + place + index + struct.pack("<I", 0)
        parts.append(values)
    if len({len(column) for column in columns.values()}) > 1:
        raise NarxError("invalid", "the columns differ in length")
    size = len(metadata) + sum(map(len, parts))
    with path.open("wb") as file:
        file.writelines([b"TDSm", struct.pack("<IIQQ", _METADATA_LIST_AND_VALUES, _VERSION, size,
                                              len(metadata)), metadata, *parts])
