"""Finding a daemon and its token, and connecting to it, by the same rules as libnarx."""

import ipaddress
import os
import socket
import time
from collections.abc import Iterator
from pathlib import Path

from .link import Link, LinkLost, NarxError

_CONNECT_SECONDS = 10


def _runtime_files(name: str) -> list[Path]:
    """Where the user's daemon, then the system's, would keep a file."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    folder = os.environ.get("XDG_RUNTIME_DIR") or ("/run" if os.geteuid() == 0 else state)
    return [Path(folder, "narxd", name), Path("/run/narxd", name)]


def _local_token(host: str, port: int) -> str | None:
    """Asks whichever local daemon serves this port. The token goes to no other listener."""
    hosts = (f"[{host}]", "[::]") if ":" in host else (host, "0.0.0.0", "[::]")
    served = [f"{each}:{port}" for each in hosts]
    for path in _runtime_files(f"port-{port}.sock"):
        try:
            tokens = Endpoint(path).dial().call("tokens", {})
        except NarxError:
            continue
        if tokens.get("listen") in served:
            return str(tokens["write"])
    return None


def _connect_tcp(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    if not port.isdigit() or int(port) > 65535 or "/" in host:
        raise NarxError("invalid", f'"{address}" must be a socket path or HOST:PORT')
    link = socket.create_connection((host.strip("[]") or "127.0.0.1", int(port)), _CONNECT_SECONDS)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Notice within half a minute that the other machine has lost power.
    link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, seconds in (("TCP_KEEPIDLE", 10), ("TCP_KEEPINTVL", 2)):
        if hasattr(socket, option):
            link.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), seconds)
    return link


def _connect_unix(path: str) -> socket.socket:
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(path)
        return link.dup()


class Endpoint:
    """A daemon's address, and how long to keep trying once a connection to it is lost."""

    def __init__(self, address: str | os.PathLike[str] | None = None, token: str | None = None,
                 reconnect: float = 0) -> None:
        address = address or os.environ.get("NARX_ADDRESS")
        if not address:
            user, system = _runtime_files("narxd.sock")
            address = user if user.exists() else system
        self.address = os.fspath(address)
        self.reconnect = reconnect
        self._is_path = ("://" not in self.address if "/" in self.address
                         else ":" not in self.address)
        if not token and not self._is_path:
            token, token_file = os.environ.get("NARX_TOKEN"), os.environ.get("NARX_TOKEN_FILE")
            if not token and token_file:
                token = Path(token_file).read_text().strip()
        self._token = token or None

    def dial(self, producer: str | None = None) -> Link:
        token = self._token
        try:
            link = Link((_connect_unix if self._is_path else _connect_tcp)(self.address),
                        self.address)
            if not token and not self._is_path:
                host, port = link.socket.getpeername()[:2]
                token = _local_token(host, port) if ipaddress.ip_address(host).is_loopback else None
        except OSError as cause:
            cure = ("only its owner and group may" if isinstance(cause, PermissionError)
                    else "is narxd running?")
            raise LinkLost("io", f"cannot connect to {self.address}: {cause.strerror or cause}; "
                           f"{cure}") from None
        link.greeting = link.call("hello", {"protocol": 1, "token": token, "producer": producer})
        return link

    def pauses(self) -> Iterator[float]:
        """Seconds to wait before each new attempt, for as long as one is allowed."""
        start, pause = time.monotonic(), 0.005
        while time.monotonic() - start < self.reconnect:
            yield pause
            pause = min(2 * pause, 0.5)
