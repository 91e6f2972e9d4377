"""A private daemon that keeps nothing and never outlives this process."""

import os
import socket
import subprocess
import tempfile

from .client import Client
from .endpoint import Endpoint
from .link import Link, NarxError
from .programs import find_program


class _PrivateClient(Client):
    def __init__(self, program: str) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="narxd-")
        path = os.path.join(self._folder.name, "narxd.sock")
        ours, theirs = socket.socketpair()
        # The daemon exits when this closes.
        self._parent_link = Link(ours, "the private narxd")
        try:
            # In a session of its own, so that interrupting a notebook's cell does not stop it.
            self._process = subprocess.Popen([program, "--private", "--socket", path],
                                             stdin=theirs.fileno(), start_new_session=True)
        except OSError as cause:
            self._folder.cleanup()
            raise NarxError("io", f"cannot start {program}: {cause.strerror}; install narxd, or "
                            "give its path") from None
        finally:
            theirs.close()
        self._parent_link.call("hello", {"protocol": 1})
        super().__init__(Endpoint(path))

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._parent_link.close()
            self._process.terminate()  # a forked child may hold that link open
            self._process.wait()
            self._folder.cleanup()


def private(program: str | os.PathLike[str] | None = None) -> Client:
    """Starts a daemon of your own, which ends when the client is closed."""
    return _PrivateClient(os.fspath(program or find_program("narxd")))
