"""What reading costs: windows of a long session, and a rig's pushes behind heavy readers."""

import multiprocessing
import os
import selectors
import statistics
import tempfile
import time

import msgpack
import numpy as np

from harness import SISO, Client, Daemon, motor_rows, wait_until

LONG, READERS = 10_000_000, 200
TEXTBOOK = {**SISO, "preset": "textbook"}
ROWS = np.array(motor_rows(50_000))


def seconds_for(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def time_windows(client):
    rng = np.random.default_rng(1)

    def read(first, **more):
        return client.call("results", session="long", packed=True, **{"from": int(first)}, **more)

    def window(span, by_time=False):
        first = int(rng.integers(LONG - span + 1))
        ends = {"to": first + span}
        if by_time:
            since, until = (np.frombuffer(read(seq, count=1)["times"])[0]
                            for seq in (first, first + span - 1))
            first, ends = 0, {"since": since, "until": until}
        return seconds_for(lambda: read(first, **ends, buckets=1000 if span > 2000 else None))

    cases = {"2,000 rows in full": (2000,),
             **{f"{span:,} rows, 1,000 buckets": (span,) for span in (7900, 10**5, 10**6, LONG)},
             "1,000,000 of them by time": (10**6, True)}
    rounds = [[window(*case) for case in cases.values()] for _ in range(200)]
    medians = [statistics.median(times) for times in zip(*rounds)]
    print(f"{f'Windows of {LONG:,} results':40}{'median ms':>10}")
    for label, median in zip(cases, medians):
        print(f"  {label:38}{1e3 * median:10.2f}{median / medians[0]:8.1f}x")


def keep_reading(address, request):
    """Each reader asks again once its reply has come. They only count its bytes."""
    # Their own work is not the daemon's, and would be done on other machines.
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    message, selector = msgpack.packb([0, 1, request[0], [request[1]]]), selectors.DefaultSelector()
    for _ in range(READERS):
        link = Client(address).socket
        link.sendall(message)
        selector.register(link, selectors.EVENT_READ, msgpack.Unpacker(max_buffer_size=1 << 26))
    while True:
        for key, _ in selector.select():
            key.data.feed(key.fileobj.recv(1 << 18))
            try:
                key.data.skip()
            except msgpack.OutOfData:
                continue
            key.fileobj.sendall(message)


def time_pushes(client, count):
    samples, times = ROWS[:count].tobytes(), []
    for _ in range(300):
        times.append(seconds_for(lambda: client.call("push", session="rig", samples=samples)))
        time.sleep(0.002)
    return np.quantile(times, [0.5, 0.99])


def time_readers(daemon, client):
    print(f"\n{f'A push behind {READERS} readers':40}{'samples':>8}{'median and 99th, us':>22}"
          f"{'alone':>18}{'ratios':>14}")
    requests = {"forecasts of 100,000 steps": ("forecast", {"session": "rig", "steps": 100_000}),
                "8 MiB of results": ("results", {"session": "long", "packed": True}),
                "full statuses": ("status", {"session": "rig"})}
    for label, request in requests.items():
        alone = {count: time_pushes(client, count) for count in (1, 10_000)}
        readers = multiprocessing.Process(target=keep_reading, args=(daemon.socket, request))
        readers.start()
        wait_until(lambda: client.counter("connections") > READERS)
        for count, base in alone.items():
            behind = time_pushes(client, count)
            print(f"  {label:38}{count:8,}" + "{:13.0f}{:9.0f}{:9.0f}{:9.0f}{:7.1f}{:7.1f}".format(
                *behind * 1e6, *base * 1e6, *behind / base), flush=True)
        readers.terminate()
        wait_until(lambda: client.counter("connections") == 1)


def main():
    with tempfile.TemporaryDirectory(prefix="narxd-") as folder:
        daemon = Daemon(folder, {"sessions": {"long": TEXTBOOK, "rig": SISO}}).start()
        try:
            client = daemon.connect()
            client.call("push", session="rig", samples=ROWS.tobytes())
            for _ in range(LONG // len(ROWS)):
                client.call("push", session="long", samples=ROWS.tobytes())
            client.call("sync", session="long")
            size = (daemon.state / "narxd.db").stat().st_size
            print(f"The store holds {size / LONG:.0f} bytes for each sample of 16\n")
            time_windows(client)
            time_readers(daemon, client)
        finally:
            daemon.close()


if __name__ == "__main__":
    main()
