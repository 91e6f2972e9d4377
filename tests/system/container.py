"""A real systemd in private namespaces. Whatever a test installs there ends with it."""

import contextlib
import os
import signal
import subprocess
import uuid
from pathlib import Path

import pytest

from harness import PATIENCE_S, wait_until

NAMESPACES = ["--pid", "--mount", "--net", "--uts", "--ipc", "--cgroup"]


class Container:
    def __init__(self, pid):
        self.pid = pid

    def attempt(self, script, stdin=b""):
        command = ["nsenter", "--target", str(self.pid), *NAMESPACES, "sh", "-ec", script]
        return subprocess.run(command, input=stdin, capture_output=True, timeout=PATIENCE_S,
                              env={"PATH": "/usr/local/bin:/usr/bin:/usr/sbin"})

    def run(self, script, stdin=b""):
        """The output of a shell script that must succeed."""
        done = self.attempt(script, stdin)
        assert done.returncode == 0, (script, done.stderr, self.attempt("journalctl -n 30").stdout)
        return done.stdout.decode().strip()

    def write(self, path, data):
        self.run(f"install -D -m 644 /dev/stdin {path}", data.encode())

    def show(self, name, unit="narxd.service"):
        return self.run(f"systemctl show --value --property {name} {unit}")


def own_cgroup():
    found = subprocess.run(["findmnt", "-nf", "-t", "cgroup2", "-o", "TARGET"],
                           capture_output=True, text=True).stdout.strip()
    own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    return Path(found, own) if found else None


@contextlib.contextmanager
def boot(folder):
    parent = own_cgroup()
    if os.geteuid() != 0 or not parent or not os.access(parent, os.W_OK) or subprocess.run(
            ["unshare", *NAMESPACES, "--fork", "true"]).returncode:
        pytest.skip("a real systemd needs root, namespaces and a writable cgroup2")
    cgroup = parent / f"narxd-test-{uuid.uuid4().hex}"
    cgroup.mkdir()
    process = subprocess.Popen(
        ["unshare", *NAMESPACES, "--kill-child", Path(__file__).with_name("boot.sh"), folder],
        stdin=subprocess.DEVNULL, preexec_fn=lambda: (cgroup / "cgroup.procs").write_text("0"))

    def find_systemd():
        assert process.poll() is None, "the container did not start"
        children = subprocess.run(["pgrep", "-P", str(process.pid), "-x", "systemd"],
                                  capture_output=True).stdout
        return children and int(children)

    pid = None
    try:
        pid = wait_until(find_systemd, "systemd")
        container = Container(pid)
        journal = "systemctl is-active systemd-journald"
        wait_until(lambda: container.attempt(journal).returncode == 0, "the journal")
        yield container
    finally:
        # When PID 1 has been reaped, so has everything else in its namespace.
        if process.poll() is None:
            os.kill(pid or process.pid, signal.SIGKILL)
        process.wait()
        for each, _, _ in os.walk(cgroup, topdown=False):
            os.rmdir(each)
