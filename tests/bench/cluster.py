"""What a cluster of three servers and three members costs, beside a single narxd."""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import Daemon, plant_rows, wait_until
from jetstream import Cluster, frame, time_until
from rigs import port_addresses, send_tcp

SETTINGS = {"inputs": ["u"], "outputs": ["y"]}
SESSIONS = int(os.environ.get("SESSIONS", 150))


def cpu_s(pids):
    ticks = [Path(f"/proc/{pid}/stat").read_text().rsplit(")")[1].split()[11:15] for pid in pids]
    return sum(int(tick) for each in ticks for tick in each) / os.sysconf("SC_CLK_TCK")


def resident_bytes(pids):
    return sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids) * 4096


def groups(cluster):
    """The processes of the members' daemons, of the members, and of the servers."""
    members = [member for member in cluster.members if member.is_running]
    return ([pid for member in members for pid in member.children()],
            [member.process.pid for member in members],
            [server.process.pid for server in cluster.servers])


def spend(cluster, work, count):
    """Microseconds of CPU for each of `count`, by group."""
    before = [cpu_s(pids) for pids in groups(cluster)]
    work()
    return [(cpu_s(pids) - was) / count * 1e6 for pids, was in zip(groups(cluster), before)]


def describe(costs):
    return "{:.1f} us: daemons {:.1f}, members {:.1f}, servers {:.1f}".format(sum(costs), *costs)


def publish(link, messages, window=256):
    """Sends (session, payload), and waits for an acknowledgement after each window."""
    for first in range(0, len(messages), window):
        *some, (session, last) = messages[first:first + window]
        link.send(b"".join(frame(f"narxd.in.samples.{name}", payload) for name, payload in some))
        link.request(f"narxd.in.samples.{session}", last)


def wait_for(cluster, names, count):
    for name in names:
        wait_until(lambda: cluster.call("cluster", session=name)["seq"] >= count)


def batched(rows, size):
    return [json.dumps(rows[first:first + size]) for first in range(0, len(rows), size)]


def single_daemon_us(folder, payloads, count):
    daemon = Daemon(folder, {"sessions": {"s": SETTINGS}, "ports": [
        {"session": "s", "listen": "tcp://127.0.0.1:0", "format": "json"}]}).start()
    client, before = daemon.connect(), cpu_s([daemon.process.pid])
    send_tcp(port_addresses(daemon)[0], "\n".join([*payloads, ""]).encode())
    wait_until(lambda: client.call("open", session="s")["seq"] == count)
    spent_s = cpu_s([daemon.process.pid]) - before
    daemon.close()
    return spent_s / count * 1e6


def overhead(cluster):
    link = cluster.connect(60)
    print("Idle:", describe(spend(cluster, lambda: time.sleep(5), 5e3)).replace("us", "ms/s"))
    for size, count in ((1, 100_000), (100, 400_000)):
        name, payloads = f"batches-{size}", batched(plant_rows(count), size)
        cluster.call("open", session=name, settings=SETTINGS)
        costs = spend(cluster, lambda: (publish(link, [(name, payload) for payload in payloads]),
                                        wait_for(cluster, [name], count)), count)
        single_us = single_daemon_us(cluster.folder / name, payloads, count)
        print(f"{size} a message, one session: a sample costs {describe(costs)}; "
              f"{single_us:.1f} us on a single narxd's TCP port")


def latency(cluster):
    cluster.call("open", session="latency", settings=SETTINGS)
    link, times_ms = cluster.connect(60), []
    link.subscribe("narxd.out.results.latency")
    for row in plant_rows(2000):
        start = time.perf_counter()
        link.publish("narxd.in.samples.latency", json.dumps(row))
        link.receive()
        times_ms.append((time.perf_counter() - start) * 1e3)
    print(f"From a sample to its result: median {statistics.median(times_ms):.2f} ms, "
          f"99% within {statistics.quantiles(times_ms, n=100)[-1]:.2f} ms")


def stored_bytes(link, cluster, kind):
    return sum(link.api(f"STREAM.INFO.narxd-{shard}-{kind}")["state"]["bytes"]
               for shard in range(cluster.shards))


def count_moves(cluster):
    return sum(member.log.count("handed over") for member in cluster.members)


def sessions(cluster):
    link, rows, warm, rounds = cluster.connect(60), plant_rows(1400), 1300, 100
    names = [f"s{index}" for index in range(SESSIONS)]
    for name in names:
        cluster.call("open", session=name, settings=SETTINGS)
    for name in names:
        publish(link, [(name, json.dumps(rows[:warm]))])
        wait_for(cluster, [name], warm)
    before = [stored_bytes(link, cluster, kind) for kind in ("in", "out")]

    def trickle():
        for row in rows[warm:warm + rounds]:
            publish(link, [(name, json.dumps(row)) for name in names])
            cluster.call("cluster")
    count = rounds * SESSIONS
    moves = count_moves(cluster)
    print(f"1 a message, {SESSIONS} sessions in turn: a sample costs",
          describe(spend(cluster, trickle, count)),
          f"({count_moves(cluster) - moves} shards moved)")
    grown = [(stored_bytes(link, cluster, kind) - was) / count
             for kind, was in zip(("in", "out"), before)]
    print("A sample takes {:.0f} bytes in its stream, and its result {:.0f}".format(*grown))
    daemons, members, _ = groups(cluster)
    print(f"A session takes {resident_bytes(daemons + members) / SESSIONS / 1e3:.0f} kB of memory")

    victim, leaver, witness = cluster.members
    for member, end in ((victim, victim.kill), (leaver, leaver.stop)):
        held = [shard["sessions"] for shard in cluster.call("cluster", witness)["shards"]
                if shard["member"] == member.name and shard["sessions"]]
        took_s = time_until(lambda: end() or [cluster.holder(some[0], witness) for some in held])
        print(f"After {end.__name__}, {sum(map(len, held))} sessions are served in {took_s:.1f} s")
        wait_until(lambda: all("sessions" in shard
                               for shard in cluster.call("cluster", witness)["shards"]))
    witness.stop()
    print(f"A snapshot takes {stored_bytes(link, cluster, 'snapshots') / SESSIONS / 1e3:.0f} kB "
          "a session")


def main():
    for part in (overhead, latency, sessions):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with tempfile.TemporaryDirectory(prefix="narxd-") as folder, \
                    Cluster(folder, 3, 12) as cluster:
                cluster.start_members(3)
                part(cluster)


if __name__ == "__main__":
    main()
