"""Finding and running narxd and narxctl, also from a notebook whose PATH lacks them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from .link import NarxError


def find_program(name: str) -> str:
    folders = [*os.get_exec_path(), f"{sys.prefix}/bin", os.path.expanduser("~/.local/bin"),
               "/usr/local/bin", "/usr/bin"]
    package = Path(__file__).resolve().parent
    if package.match("clients/python/narxd"):
        folders.append(str(package.parents[2] / "build"))
    found = shutil.which(name, path=os.pathsep.join(folders))
    if not found:
        raise NarxError("io", f"cannot find {name}; install narxd, or add its folder to PATH")
    return found


def run_narxctl(*words: str, hidden: str = "") -> subprocess.CompletedProcess[str]:
    """Its messages lose its name, and the `hidden` folder of files that the user never saw."""
    done = subprocess.run([find_program("narxctl"), *words], stdin=subprocess.DEVNULL,
                          capture_output=True, encoding="utf-8", errors="replace")
    done.stderr = re.sub(r"(?m)^(narxctl: |See: narxctl .*\n)", "", done.stderr.replace(hidden, ""))
    if done.returncode:
        raise NarxError("invalid", (done.stdout + done.stderr).strip() or
                        f"narxctl ended with the status {done.returncode}")
    return done
