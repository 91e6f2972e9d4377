"""A real narxd for a test, and a client for it written from docs/reference/protocol.md alone."""

import collections
import json
import math
import os
import random
import re
import signal
import socket
import sqlite3
import struct
import subprocess
import time
from contextlib import closing
from pathlib import Path

import msgpack

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("NARX_BUILD", "build")).resolve()
PATIENCE_S = float(os.environ.get("NARX_PATIENCE_S", 120))
SISO = {"inputs": ["u"], "outputs": ["y"], "lags": {"na": 2, "nb": 2, "nk": 1}}


def wait_until(condition, what="the condition"):
    """Return the condition's first true value."""
    deadline, pause = time.monotonic() + PATIENCE_S, 0.002
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return value


def plant_rows(count, seed=1):
    """Rows of [u, y] from a mildly nonlinear plant."""
    rng, rows, u, y = random.Random(seed), [], 0.0, 0.0
    for _ in range(count):
        y = 0.6 * y + 0.5 * u + 0.2 * math.sin(2 * u) + rng.gauss(0, 0.01)
        u = rng.uniform(-1, 1)
        rows.append([u, y])
    return rows


def motor_rows(count, seed=1):
    """Rows of [u, y] from a stepped motor with friction, through a noisy and coarse sensor.

    The last leads on to the first, so they can be sent again and again."""
    current = speed = 0.0
    for start in (max(0, count - 1000), 0):
        rng, rows, levels = random.Random(seed), [], []
        while len(levels) < count:
            levels += [rng.uniform(-1, 1)] * rng.randint(30, 150)
        for u in levels[start:count]:
            rows.append([u, round(speed + rng.gauss(0, 0.01), 2)])
            current += (u - current) / 4.5
            speed += (current - speed - 0.06 * math.tanh(speed / 0.07)) / 50
    return rows


def pack(rows):
    numbers = [math.nan if number is None else number for row in rows for number in row]
    return struct.pack(f"<{len(numbers)}d", *numbers)


def unpack(data, width):
    return [list(row) for row in struct.iter_unpack(f"<{width}d", data)]


class Refused(Exception):
    def __init__(self, error):
        super().__init__(f"{error['code']}: {error['message']}")
        self.code, self.message = error["code"], error["message"]


class Client:
    """`address` is a socket path or (host, port)."""

    def __init__(self, address):
        is_tcp = isinstance(address, tuple)
        self.socket = socket.socket(socket.AF_INET if is_tcp else socket.AF_UNIX)
        self.socket.settimeout(PATIENCE_S)
        self.socket.connect(address if is_tcp else str(address))
        self.unpacker = msgpack.Unpacker(max_buffer_size=1 << 30)
        self.last_id, self.replies, self.notices = 0, {}, collections.deque()

    def close(self):
        self.socket.close()

    def send(self, method, /, **params):
        """Make a request without waiting. Returns its id."""
        self.last_id += 1
        self.socket.sendall(msgpack.packb([0, self.last_id, method, [params]]))
        return self.last_id

    def notify(self, method, /, **params):
        self.socket.sendall(msgpack.packb([2, method, [params]]))

    def receive(self):
        while (message := next(self.unpacker, None)) is None:
            data = self.socket.recv(1 << 18)
            if not data:
                raise EOFError("narxd closed the connection")
            self.unpacker.feed(data)
        if message[0] == 1:
            self.replies[message[1]] = message[2:]
        else:
            self.notices.append((message[1], message[2][0]))

    def reply(self, number):
        while number not in self.replies:
            self.receive()
        error, result = self.replies.pop(number)
        if error:
            raise Refused(error)
        return result

    def call(self, method, /, **params):
        return self.reply(self.send(method, **params))

    def refusal(self, method, /, **params):
        """The error from a request that must fail."""
        try:
            result = self.call(method, **params)
        except Refused as error:
            return error
        raise AssertionError(f"{method} succeeded with {result}")

    def next_notice(self):
        """The next notification, as (method, params)."""
        while not self.notices:
            self.receive()
        return self.notices.popleft()

    def notice(self, method, **wanted):
        """Skip to the next notification of this method that holds `wanted`."""
        while True:
            name, params = self.next_notice()
            if name == method and wanted.items() <= params.items():
                return params

    def counter(self, name):
        return self.call("health")["counters"][name]


class Daemon:
    """One narxd with its socket, state, configuration and log in `folder`."""

    def __init__(self, folder, config=None, *options, env=None, prefix=()):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.socket, self.state = self.folder / "narxd.sock", self.folder / "state"
        self.config_file, self.log_file = self.folder / "narxd.yaml", self.folder / "log"
        self.env = {**os.environ, "XDG_RUNTIME_DIR": str(self.folder), **(env or {})}
        self.command = [*prefix, BUILD / "narxd", "--config", self.config_file, *options]
        self.process, self.clients = None, []
        self.configure(config or {})

    def configure(self, config):
        """Write the configuration file from a map, or from text."""
        if not isinstance(config, str):
            config = json.dumps({"socket": str(self.socket), "state": str(self.state), **config})
        self.config_file.write_text(config)

    @property
    def log(self):
        """What it has logged since it last started."""
        return self.log_file.read_text(errors="replace")

    def launch(self, **popen):
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stderr=log, env=self.env, **popen)

    def start(self, **popen):
        self.launch(**popen)
        wait_until(lambda: "ready; " in self.log or self.process.poll() is not None, "narxd")
        assert self.process.poll() is None, self.log
        return self

    def fail_to_start(self):
        """Returns the log of a start that must fail."""
        self.launch()
        assert self.process.wait(PATIENCE_S) > 0, self.log
        assert "Sanitizer" not in self.log
        self.process = None
        return self.log

    def stop(self, status=0):
        self.process.terminate()
        assert self.process.wait(PATIENCE_S) == status, self.log
        self.process = None

    def kill(self):
        self.process.kill()
        assert self.process.wait() == -signal.SIGKILL, self.log
        self.process = None

    def reload(self, config):
        """Returns whether the new settings were taken."""
        before = len(self.log)
        self.configure(config)
        self.process.send_signal(signal.SIGHUP)
        outcome = "reloaded the settings|keeping the old settings"
        return "reloaded" in wait_until(lambda: re.search(outcome, self.log[before:]))[0]

    def sql(self, statement, *values):
        """Runs a statement on its database, as another program would."""
        with closing(sqlite3.connect(self.state / "narxd.db")) as database, database:
            return database.execute(statement, values).fetchall()

    def connect(self, address=None):
        self.clients.append(Client(address or self.socket))
        return self.clients[-1]

    def tokens(self):
        """`write` and `read`, with the addresses `listen` and `http` where they are served."""
        client = self.connect()
        tokens = client.call("tokens")
        client.close()
        return tokens

    def connect_tcp(self, token=None):
        host, port = self.tokens()["listen"].rsplit(":", 1)
        client = self.connect((host, int(port)))
        if token:
            client.call("hello", token=token)
        return client

    def close(self):
        """Stop it if it runs. It must exit cleanly, which under sanitizers means no findings."""
        for client in self.clients:
            client.close()
        try:
            if self.process:
                self.stop()
        finally:
            if self.process:
                self.process.kill()
