"""Times Python, each port format, forwarding and the MQTT bridge, with the store on.

The model is the textbook 5-5-1, which is cheap enough to let the interface's cost show.
"""

import contextlib
import ctypes
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from harness import BUILD, Daemon, plant_rows
from rigs import Mosquitto, bridge, port_addresses, send_tcp, udp_socket

import narxd

SESSION = {"inputs": ["u"], "outputs": ["y"], "preset": "textbook",
           "lags": {"na": 2, "nb": 3, "nk": 1}}
PLANT = plant_rows(10000)
LIBC = ctypes.CDLL(None)
UDP_SEGMENT, BURST, DATAGRAM_CHARGE = 103, 50, 2048
RECORDS = {
    "packed": lambda u, y: struct.pack("<2d", u, y),
    "text": lambda u, y: b"%.6f,%.6f\n" % (u, y),
    "json": lambda u, y: b'{"u": %.6f, "y": %.6f}\n' % (u, y),
    "influx": lambda u, y: b"rig,cell=7 u=%.6f,y=%.6f %%d\n" % (u, y),
}


def records(form, count):
    lines = [RECORDS[form](*row) for row in PLANT[:count]] * -(-count // len(PLANT))
    if form == "influx":
        return [line % (1700000000 * 10**9 + i * 1000) for i, line in enumerate(lines)]
    return lines


@contextlib.contextmanager
def running(**config):
    with tempfile.TemporaryDirectory(prefix="narxd-") as folder:
        daemon = Daemon(folder, {"sessions": {"s": SESSION}, **config}).start()
        try:
            yield daemon
        finally:
            daemon.close()


def cpu_s(process):
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{process.pid}/task").glob("*/schedstat")) / 1e9


def report(name, count, process, work):
    start, cpu = time.perf_counter(), cpu_s(process)
    work()
    seconds, cpu = time.perf_counter() - start, cpu_s(process) - cpu
    print(f"{name:<28}{count:>10,}{count / seconds:>13,.0f}{cpu / count * 1e9:>12,.0f}", flush=True)


def heading(title, whose="narxd"):
    print(f"\n{title:<28}{'samples':>10}{'a second':>13}{'CPU ns each':>12} (in {whose})")


def await_counter(client, name, count):
    deadline = time.monotonic() + 60
    while (reached := client.counter(name)) < count:
        assert time.monotonic() < deadline, client.call("health")
        time.sleep(0.001)
    return reached


def time_libnarx(daemon, rows, batch, method):
    rows.tofile(daemon.folder / "rows")
    with (daemon.folder / "rows").open() as file:
        return float(subprocess.check_output(
            [BUILD / "bench-batches", daemon.socket, "s", str(batch), method], stdin=file))


def time_python(daemon, rows, batch, method):
    with narxd.connect(daemon.socket) as client:
        session = client.open("s")
        action, start = getattr(session, method), time.perf_counter()
        for first in range(0, len(rows), batch):
            action(rows[first:first + batch])
        session.wait()
        return time.perf_counter() - start


def python():
    rows = np.tile(PLANT, (50, 1))
    print(f"\n{'Samples a second':<28}{'batch':>10}{'libnarx':>13}{'Python':>12}{'ratio':>7}")
    with running() as daemon:
        for method, title in (("send", "without results"), ("push", "with results")):
            for batch in (1000, 10000, 100000):
                runs = [[timer(daemon, rows, batch, method)
                         for timer in (time_libnarx, time_python)] for _ in range(3)]
                c, ours = len(rows) / np.min(runs, axis=0)
                print(f"{title:<28}{batch:>10,}{c:>13,.0f}{ours:>12,.0f}{ours / c:>7.2f}")


def send_paced(client, address, datagrams, cut):
    """As fast as they are taken, and no faster, so that none is dropped.

    Python would be the slowest part, so one call sends a burst. The kernel still takes each
    datagram all the way by itself, unless it may `cut` the burst at the end, which costs less.
    """
    data, size, taken = np.frombuffer(b"".join(datagrams), np.uint8), len(datagrams[0]), 0
    parts = np.zeros((len(datagrams), 2), np.uint64)  # struct iovec
    parts[:] = [data.ctypes.data, size]
    parts[:, 0] += np.arange(len(parts), dtype=np.uint64) * size
    headers = np.zeros((len(parts), 8), np.uint64)  # struct mmsghdr
    headers[:, 2], headers[:, 3] = parts.ctypes.data + 16 * np.arange(len(parts)), 1
    with udp_socket() as rig:
        rig.connect(address)
        rig.setsockopt(socket.SOL_UDP, UDP_SEGMENT, size * cut)
        # The port's buffer is at least as large as this socket's.
        window = rig.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) // DATAGRAM_CHARGE
        for first in range(0, len(datagrams), BURST):
            if first + BURST - taken > window:
                taken = await_counter(client, "port_samples", first - window // 2)
            if cut:
                rig.send(data[first * size:(first + BURST) * size])
            else:
                assert LIBC.sendmmsg(rig.fileno(), headers[first:].ctypes, BURST, 0) == BURST
        await_counter(client, "port_samples", len(datagrams))
    client.call("sync", session="s")


def round_trips(address, datagrams):
    with udp_socket() as rig:
        for datagram in datagrams:
            rig.sendto(datagram, address)
            rig.recv(99)


def port(transport, form, session=SESSION, **more):
    return running(sessions={"s": session}, ports=[
        {"session": "s", "listen": f"{transport}://127.0.0.1:0", "format": form, **more}])


def ports():
    heading("Ports")
    for count in (100000, 1000000):
        with running() as daemon:
            rows = np.tile(PLANT, (count // len(PLANT), 1))
            report("libnarx, to compare", count, daemon.process,
                   lambda: time_libnarx(daemon, rows, 10000, "send"))
        for form in RECORDS:
            data = b"".join(records(form, count))
            with port("tcp", form) as daemon:
                report(f"{form}, TCP", count, daemon.process,
                       lambda: send_tcp(port_addresses(daemon)[0], data))
                assert daemon.connect().counter("samples") == count


def udp():
    heading("UDP, one packed a datagram")
    datagrams = records("packed", 500000)
    for name, session in (("textbook", SESSION), ("default", {"inputs": "u", "outputs": "y"})):
        for cut in (False, True):
            with port("udp", "packed", session) as daemon:
                # A session searches often at first.
                time_libnarx(daemon, np.tile(PLANT, (20, 1)), 10000, "send")
                report(name + ", cut by the kernel" * cut, len(datagrams), daemon.process,
                       lambda: send_paced(daemon.connect(), port_addresses(daemon)[0], datagrams,
                                          cut))
    with port("udp", "packed", reply=True) as daemon:
        report("textbook, awaiting replies", 50000, daemon.process,
               lambda: round_trips(port_addresses(daemon)[0], datagrams[:50000]))


def drain(server):
    with server.accept()[0] as link:
        while link.recv(1 << 20):
            pass


def push_and_forward(client, count):
    for done in range(0, count, len(PLANT)):
        client.call("push", session="s", samples=np.array(PLANT).tobytes())
        await_counter(client, "forwarded_messages", done + len(PLANT))


def forward():
    heading("Forwarding, TCP")
    for count in (30000, 300000):
        for form in ("json", "msgpack", "influx"):
            with socket.create_server(("127.0.0.1", 0)) as server, running(forward=[
                    {"session": "s", "to": "tcp://%s:%d" % server.getsockname(), "format": form}
            ]) as daemon:
                threading.Thread(target=drain, args=(server,), daemon=True).start()
                report(form, count, daemon.process,
                       lambda: push_and_forward(daemon.connect(), count))


def publish(broker, client, payloads, count):
    """Raw MQTT at QoS 0, since mosquitto_pub would be the slowest part."""
    def packet(kind, body):
        size = bytes([len(body)] if len(body) < 128 else [len(body) % 128 + 128, len(body) // 128])
        return kind + size + body

    with socket.create_connection(("127.0.0.1", broker.port)) as link:
        link.sendall(packet(b"\x10", b"\0\4MQTT\4\2\0\0\0\0"))
        link.sendall(b"".join(packet(b"\x30", b"\0\3rig" + payload) for payload in payloads))
        await_counter(client, "samples", count)


def mqtt():
    heading("MQTT, JSON", "narxd-mqtt")
    for count, each in ((10000, 1), (100000, 1), (100000, 100), (1000000, 100)):
        lines = records("json", count)
        payloads = [b"".join(lines[first:first + each]) for first in range(0, count, each)]
        with running() as daemon, Mosquitto(daemon.folder) as broker, bridge(
                daemon, broker.url, samples=[{"topic": "rig", "session": "s", "format": "json"}]
        ).launch().expect("connected") as program:
            report(f"{each} a message", count, program.process,
                   lambda: publish(broker, daemon.connect(), payloads, count))


if __name__ == "__main__":
    for part in (python, ports, udp, forward, mqtt):
        if sys.argv[1:] in ([], [part.__name__]):
            part()
