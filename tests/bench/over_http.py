"""Pushes over HTTP beside the same over RPC, InfluxDB's writes, a plot's feed, and a scrape of many
sessions. An argument picks one of pushes, json, influx, feeds and scrape.
"""

import contextlib
import gzip
import itertools
import json
import multiprocessing
import os
import re
import socket
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

import msgpack

from harness import SISO, Daemon, pack, plant_rows
from web import HTTP, Web

SECONDS = 0.5
ROWS = plant_rows(30_000)
LINE = b"rig,cell=7 u=%.6f,y=%.6f %d\n"
CHANNELS = {"inputs": ["u"], "outputs": ["y"]}
SESSIONS = {"rig": SISO, "default": CHANNELS,
            "textbook": {**CHANNELS, "preset": "textbook", "lags": [2, 3, 1]}}


def cpu_ns(daemon):
    tasks = Path(f"/proc/{daemon.process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks)


def repeat(daemon, work, seconds=SECONDS):
    """Wall time and the daemon's CPU time for one call, in microseconds."""
    work()
    count, start, cpu = 0, time.perf_counter(), cpu_ns(daemon)
    while (elapsed := time.perf_counter() - start) < seconds:
        work()
        count += 1
    return elapsed / count * 1e6, (cpu_ns(daemon) - cpu) / count / 1e3


def time_http(daemon, query, body, kind, session="rig", seconds=SECONDS):
    """The request is made ready beforehand, so that the client costs little."""
    web = Web(daemon)
    request = (f"POST /api/push?session={session}{query} HTTP/1.1\r\nHost: {web.address}\r\n"
               f"Authorization: Bearer {web.token}\r\nContent-Type: application/{kind}\r\n"
               f"Content-Length: {len(body)}\r\n\r\n").encode() + body

    def push():
        link.sendall(request)
        head, _, start = link.recv(4096).partition(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), start
        unread = int(re.search(rb"Content-Length: (\d+)", head)[1]) - len(start)
        while unread:
            unread -= len(link.recv(min(unread, 1 << 20)))

    with web.raw_socket() as link:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return repeat(daemon, push, seconds)


def time_rpc(daemon, samples, results):
    client = daemon.connect_tcp(daemon.tokens()["write"])
    parameters = {"session": "rig", "samples": samples, "results": results}
    request = msgpack.packb([0, 1, "push", [parameters]])
    figures = repeat(daemon, lambda: (client.socket.sendall(request), client.reply(1)))
    client.call("release", session="rig")
    return figures


def time_pushes(daemon):
    print("One push at a time to a default session, in us a sample: wall time (narxd's CPU time)")
    print(f"{'samples':>8} {'results':>8} {'HTTP, JSON':>18} {'HTTP, packed':>18} {'RPC':>18}")
    for count in (1, 100, len(ROWS)):
        for results in (False, True):
            rows, query = ROWS[:count], "&results" * results
            figures = [time_http(daemon, query, json.dumps({"samples": rows}).encode(), "json"),
                       time_http(daemon, query, pack(rows), "octet-stream"),
                       time_rpc(daemon, pack(rows), results)]
            cells = [f"{wall / count:.2f} ({cpu / count:.2f})" for wall, cpu in figures]
            print(f"{count:8} {'yes' if results else 'no':>8}", *(f"{cell:>18}" for cell in cells))


def time_json(daemon):
    """The two take turns on one session, so that both meet the same model and the same noise."""
    print("JSON against packed samples, in narxd's CPU time: the median of 7 turns")
    print(f"{'preset':>10} {'samples':>8} {'JSON, us':>10} {'packed, us':>11} {'ratio':>6}")
    for session in ("textbook", "default"):
        # A session searches often at first.
        for count in (len(ROWS), 1000, 100):
            bodies = {"json": json.dumps({"samples": ROWS[:count]}).encode(),
                      "octet-stream": pack(ROWS[:count])}
            turns = [[time_http(daemon, "", body, kind, session, 0.15)[1] / count
                      for kind, body in bodies.items()] for _ in range(7)]
            text, packed = map(median, zip(*turns))
            ratio = median(text / packed for text, packed in turns)
            print(f"{session:>10} {count:8} {text:10.2f} {packed:11.2f} {ratio:6.2f}")


def time_influx(daemon):
    print("InfluxDB writes to a textbook session, each answered once it is on disk")
    print(f"{'lines':>8} {'gzip':>5} {'a second':>10} {'CPU, us a line':>15}")
    web, times = Web(daemon), itertools.count(1_700_000_000 * 10**9, 10**6)
    for count, requests in ((1, 500), (1000, 100), (len(ROWS), 10), (10 * len(ROWS), 2)):
        for headers in ({}, {"Content-Encoding": "gzip"}):
            bodies = [b"".join(LINE % (*ROWS[i % len(ROWS)], next(times)) for i in range(count))
                      for _ in range(requests + 1)]
            bodies = [gzip.compress(body, 1) if headers else body for body in bodies]
            web.send("POST", "/write?db=textbook", bodies[0], headers)
            start, cpu = time.perf_counter(), cpu_ns(daemon)
            for body in bodies[1:]:
                assert web.send("POST", "/write?db=textbook", body, headers).status == 204
            lines, seconds = count * requests, time.perf_counter() - start
            print(f"{count:8} {'yes' if headers else 'no':>5} {lines / seconds:10,.0f} "
                  f"{(cpu_ns(daemon) - cpu) / lines / 1e3:15.2f}")


def time_feeds(daemon):
    for label, query in (("every result", {}), ("a dashboard's plot", {"span": 100_000})):
        web = Web(daemon)
        stream = web.feed(session="rig", topics="predictions", **query).response

        def read(stream=stream):
            with contextlib.suppress(ConnectionResetError):  # from the shutdown below
                while stream.fp.read1(1 << 20):
                    pass

        reader = threading.Thread(target=read)
        reader.start()
        _, cpu = time_rpc(daemon, pack(ROWS), False)
        web.link.sock.shutdown(socket.SHUT_RDWR)
        reader.join()
        print(f"With a feed of {label}: {cpu / len(ROWS):.2f} us of CPU a sample")


def ask_again_and_again(daemon, request, done):
    client, web = daemon.connect(), Web(daemon)
    while not done.is_set():
        client.call("list") if request == "list" else web.send("GET", request)


def waits_us(client, seconds=3):
    """Of pushes of one sample, a millisecond apart, from the least."""
    waits, end = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        client.call("push", session="textbook", samples=ROWS[len(waits)])
        waits.append((time.perf_counter() - start) * 1e6)
        time.sleep(0.001)
    return sorted(waits)


def time_waits(daemon, client):
    print(f"{'A push waits, in us, beside':<30}{'median':>8}{'99%':>8}{'99.9%':>8}{'most':>8}")
    for request in (None, "/metrics", "/api/list", "list"):
        done = multiprocessing.Event()
        asker = multiprocessing.Process(target=ask_again_and_again, args=(daemon, request, done))
        if request:
            asker.start()
            # It stands for another machine, and must not keep narxd from a core.
            os.sched_setscheduler(asker.pid, os.SCHED_IDLE, os.sched_param(0))
        waits = waits_us(client)
        if request:
            done.set()
            asker.join()
        print(f"{request or 'nothing':<30}", *(f"{waits[int(share * (len(waits) - 1))]:7.0f}"
                                               for share in (0.5, 0.99, 0.999, 1)))


def time_scrape(daemon, sessions=10_000):
    client, web = daemon.connect(), Web(daemon)
    for number in range(sessions):
        client.notify("open", session=f"small-{number}", settings=SISO)
    assert client.call("health")["sessions"] > sessions
    for number in range(sessions):
        client.notify("push", session=f"small-{number}", samples=pack(ROWS[:100]))
    client.call("sync", session=f"small-{sessions - 1}")
    for path in ("/metrics", "/api/list"):
        size = len(web.send("GET", path).body)
        wall, cpu = repeat(daemon, lambda path=path: web.send("GET", path))
        print(f"{path} of {sessions} sessions: {size / 1e6:.1f} MB in {wall / 1e3:.0f} ms "
              f"({cpu / 1e3:.0f} ms of CPU)")
    time_waits(daemon, client)


def main():
    with tempfile.TemporaryDirectory(prefix="narxd-") as folder:
        daemon = Daemon(folder, {**HTTP, "listen": "127.0.0.1:0", "sessions": SESSIONS})
        try:
            for part in (time_pushes, time_json, time_influx, time_feeds, time_scrape):
                if sys.argv[1:] in ([], [part.__name__.removeprefix("time_")]):
                    part(daemon.start())
                    daemon.stop()
        finally:
            daemon.close()


if __name__ == "__main__":
    main()
