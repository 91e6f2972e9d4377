"""Faults that faults.c injects into a daemon."""

import ctypes
import mmap

from harness import BUILD


class Faults(ctypes.Structure):
    _fields_ = [(name, ctypes.c_long) for name in
                ("write_errno", "syncs_hang", "disk_countdown", "allocation_countdown",
                 "kill_countdown", "clock_ahead_s")]


def inject(daemon):
    """Returns the faults to set, which apply from the daemon's next start."""
    path = daemon.folder / "faults"
    daemon.env.update(LD_PRELOAD=str(BUILD / "faults.so"), NARX_FAULTS=str(path))
    with path.open("w+b") as file:
        file.truncate(ctypes.sizeof(Faults))
        return Faults.from_buffer(mmap.mmap(file.fileno(), 0))
