"""A default narxd, with its store and one subscriber, beside Vowpal Wabbit's daemon with --nn 5.

Vowpal Wabbit listens on every address, so run this only in a private network namespace. Its lines
are written before the clock starts, with the lags already worked out.
"""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from signal import SIGKILL

import numpy as np
from scipy import signal

import narxd

ROWS, PORT = 1_000_000, 26542
DAEMON = f"""import vowpalwabbit
vowpalwabbit.Workspace(
    "--daemon --foreground --num_children 1 --port {PORT} --nn 5 --quiet").run_parser()"""


def dial(connect):
    for _ in range(600):
        try:
            return connect()
        except (OSError, narxd.NarxError):
            time.sleep(0.1)
    sys.exit("a daemon did not start")


def time_vowpal(python, u, y):
    lines = "".join(f"{y[t]:.6g} | a:{u[t - 1]:.6g} b:{u[t - 2]:.6g} c:{u[t - 3]:.6g} "
                    f"d:{y[t - 1]:.6g} e:{y[t - 2]:.6g}\n" for t in range(ROWS)).encode()
    with subprocess.Popen([python, "-W", "ignore", "-c", DAEMON], start_new_session=True) as daemon:
        try:
            link = dial(lambda: socket.create_connection(("127.0.0.1", PORT), timeout=120))
            start = time.perf_counter()
            threading.Thread(target=link.sendall, args=[lines], daemon=True).start()
            replies, count = [], 0
            while count < ROWS:
                replies.append(link.recv(1 << 20))
                assert replies[-1], "Vowpal Wabbit hung up"
                count += replies[-1].count(b"\n")
            seconds = time.perf_counter() - start
        finally:
            os.killpg(daemon.pid, SIGKILL)  # it forks a worker
    return seconds, np.array(b"".join(replies).split(), float)


def time_narxd(program, u, y, **settings):
    with tempfile.TemporaryDirectory() as state, subprocess.Popen(
            [program, "--socket", f"{state}/s", "--state", state],
            stderr=subprocess.DEVNULL) as daemon:
        try:
            client = dial(lambda: narxd.connect(f"{state}/s", reconnect=0))
            session = client.open("rig", inputs=["u"], outputs=["y"], **settings)
            feed = narxd.connect(f"{state}/s").subscribe("rig", ["predictions"])
            start = time.perf_counter()
            feeder = threading.Thread(target=session.send, args=[np.column_stack([u, y])])
            feeder.start()
            batches, count = [], 0
            while count < ROWS:
                batches.append(next(feed).rows["y_pred"])
                count += len(batches[-1])
            feeder.join()
            session.sync()
            return time.perf_counter() - start, np.concatenate(batches)
        finally:
            daemon.kill()


def main(program, python):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("run this in a private network namespace")
    rng = np.random.default_rng(1)
    u = rng.uniform(-1, 1, ROWS)
    drive = np.roll(0.4 * (u + u**2 + u**3), 1) + rng.normal(0, 0.02, ROWS)
    y = signal.lfilter([1], [1, -0.8], drive)
    runs = {"Vowpal Wabbit, --nn 5": time_vowpal(python, u, y),
            "narxd, default settings": time_narxd(program, u, y),
            "narxd, the same five lags": time_narxd(program, u, y, lags=[2, 3, 1])}
    peer_s = next(iter(runs.values()))[0]
    print(f"{'S1 with a noise of 0.02':28}{'samples/s':>11}{'ratio':>8}{'RMSE':>9}")
    for label, (seconds, predicted) in runs.items():
        error = np.sqrt(np.mean((y - predicted)[ROWS // 2:] ** 2))
        print(f"{label:28}{ROWS / seconds:11,.0f}{peer_s / seconds:7.1f}x{error:9.4f}")


main(*sys.argv[1:])
