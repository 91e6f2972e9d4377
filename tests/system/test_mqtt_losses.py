"""The bridge loses and doubles nothing that it can keep, and marks the rest where it is missing."""

import os
import random
import resource
import signal
import socket
import threading
import time

import pytest

import mqtt
from harness import PATIENCE_S, SISO, unpack, wait_until
from mqtt import SOURCE, Tap, publish, start
from rigs import Mosquitto, after_gaps, bridge, samples

KILLS = int(os.environ.get("NARX_KILLS", 8))
CHEAP = {**SISO, "preset": "textbook", "model": {"family": "linear"}}
PROMPT = "allow_anonymous true\nset_tcp_nodelay true"
INFLUX = {**SOURCE, "format": "influx"}


def counting(first, end):
    return [[n, n % 7] for n in range(first, end)]


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path, queue=1000) as mosquitto:
        yield mosquitto


@pytest.fixture
def tap(broker):
    with Tap(broker) as between:
        yield between


@pytest.mark.parametrize("outage", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "hung"])
def test_more_than_the_brokers_queue_waits_for_narxd(daemon, tap, outage):
    with start(daemon, tap.url, feeds=[{"session": "s", "topics": ["events"]}]):
        tap.publish(counting(0, 100))
        daemon.process.send_signal(outage)
        try:
            tap.publish(counting(100, 3100))
        finally:
            daemon.kill()
        client = daemon.start().connect()
        assert samples(client, 3100) == counting(0, 3100) and after_gaps(client, 3100) == []


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_what_it_acknowledged_outlasts_it(daemon, tap, end):
    running = start(daemon, tap.url)
    daemon.stop()
    tap.publish(counting(0, 300))
    getattr(running, end)()
    client = daemon.start().connect()
    with running.launch():
        assert samples(client, 300) == counting(0, 300) and after_gaps(client, 300) == []


def test_half_a_sample_outlasts_a_kill(daemon, client, tap):
    running = start(daemon, tap.url, samples=[INFLUX])
    tap.publish(["m u=1,y=2 10", "m u=3 20"])
    samples(client, 1)
    running.kill()
    with running.launch().expect("connected"):
        tap.publish(["m y=4 20"])
        assert samples(client, 2) == [[1, 2], [3, 4]] and after_gaps(client, 2) == []


def test_it_acknowledges_nothing_that_the_disk_refused(daemon, client, broker, tap):
    running = start(daemon, tap.url)
    tap.publish(counting(0, 10))
    samples(client, 10)
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
    publish(broker, counting(10, 20))
    assert running.process.wait(PATIENCE_S) == 1 and "cannot use the spool" in running.log
    assert tap.acknowledged == 10
    with running.launch():
        assert samples(client, 20) == counting(0, 20) and after_gaps(client, 20) == []


@pytest.mark.parametrize("end", ["cut", "kill"])
def test_messages_that_the_broker_repeats_count_once(daemon, client, broker, tap, end):
    with start(daemon, tap.url) as running:
        tap.deaf = True
        tap.publish([[1, 1]] * 10)
        if end == "cut":
            tap.cut()
        else:
            running.kill()
            running.launch()
        publish(broker, [[1, 1]] * 3 + [[2, 2]])
        wait_until(lambda: samples(client, 1)[-1] == [2, 2])
    assert samples(client, 0) == [[1, 1]] * 13 + [[2, 2]] and "10 repeated" in running.log


def test_the_gap_is_where_the_brokers_queue_overflowed(daemon, client, broker, tap):
    with start(daemon, tap.url) as running:
        tap.publish(counting(0, 5))
        running.stop()
        publish(broker, counting(5, 3005))
        running.launch()
        wait_until(lambda: tap.acknowledged == 1005)
        tap.publish(counting(3005, 3010))
        assert samples(client, 1010) == counting(0, 1005) + counting(3005, 3010)
    assert after_gaps(client, 1010) == [1005] and "the broker dropped 2000 messages" in running.log


def test_a_restart_is_a_gap_at_qos_0(daemon, client, broker):
    for end in (5, 10):
        with start(daemon, broker.url):
            publish(broker, counting(end - 5, end), qos=0)
            samples(client, end)
    assert after_gaps(client, 10) == [5]


def test_packet_ids_from_a_pool_are_no_sign_of_loss(daemon, client):
    ids = [*range(1, 41), 1, 1, 2, 5, 1, 9, 3]
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE_S)
        url = "mqtt://%s:%d" % server.getsockname()
        with bridge(daemon, url, samples=[SOURCE]).launch().expect("reached narxd") as running:
            with server.accept()[0] as link:
                link.recv(1024)  # and hang up on MQTT 5
            with server.accept()[0] as link:
                link.sendall(mqtt.packet(mqtt.CONNACK, b"\0\0") + b"".join(
                    mqtt.message("rig/oven", [1, 2], 1, number) for number in ids))
                assert after_gaps(client, len(ids)) == [] and "dropped" not in running.log


def test_a_full_spool_is_logged_and_marked_and_spares_other_sessions(daemon, client, tap):
    client.call("open", session="s", settings=SISO)
    client.call("push", session="s", samples=[])
    other = {**SOURCE, "topic": "rig/fan", "session": "fan"}
    with start(daemon, tap.url, samples=[SOURCE, other], spool_bytes=20000) as running:
        tap.publish(counting(0, 1000))
        tap.publish(counting(0, 100), topic="rig/fan")
        assert samples(client, 100, "fan") == counting(0, 100)
        running.expect("dropping messages for s").expect("s takes no samples, so they wait")
        client.call("release", session="s")
        samples(client, 100)
        running.stop()
        running.launch()
        tap.publish(counting(1000, 1001))
        wait_until(lambda: samples(client, 1)[-1][0] == 1000)
    kept = [u for u, _ in samples(client, 1)]
    holes = [seq for seq in range(1, len(kept)) if kept[seq] != kept[seq - 1] + 1]
    assert kept == sorted(set(kept)) and holes[0] > 200 and after_gaps(client, 1) == holes


def test_a_topic_that_is_no_longer_wanted_is_dropped_at_the_broker(daemon, client, broker):
    start(daemon, broker.url, samples=[{**INFLUX, "topic": "old/#"}]).stop()
    start(daemon, broker.url).stop()
    publish(broker, counting(0, 1500), topic="old/oven")
    publish(broker, counting(0, 10))
    with start(daemon, broker.url):
        assert samples(client, 10) == counting(0, 10)


def test_so_is_one_that_the_spool_does_not_know(daemon, client, broker, tmp_path):
    start(daemon, broker.url, samples=[{**SOURCE, "topic": "old"}], state=str(tmp_path)).stop()
    with start(daemon, broker.url) as running:
        publish(broker, ["[1, 2]"], topic="old")
        running.expect("no entry takes old")
    publish(broker, counting(0, 1500), topic="old")
    publish(broker, counting(0, 10))
    with start(daemon, broker.url):
        assert samples(client, 10) == counting(0, 10)


def test_two_bridges_cannot_share_a_spool(daemon, broker):
    with start(daemon, broker.url, client_id="a/b"):
        second = bridge(daemon, broker.url, "second", samples=[SOURCE], client_id="a/b").launch()
        assert second.process.wait(PATIENCE_S) == 1 and "its own client_id" in second.log


def test_a_daemon_that_keeps_nothing_gets_only_the_new_samples(new_daemon, tap):
    daemon = new_daemon({"state": "none"}).start()
    with start(daemon, tap.url) as running:
        client = daemon.connect()
        # The answer to the last push may be lost, so that holds one sample.
        for first, end in ((0, 50), (50, 51)):
            tap.publish(counting(first, end))
            wait_until(lambda: client.counter("samples") == end)
        daemon.stop()
        tap.publish(counting(51, 71))
        client = daemon.start().connect()
        wait_until(lambda: client.counter("samples") >= 20)
    assert client.counter("samples") in (20, 21) and "s counts 0 samples" in running.log


def gaps_in_series(client, count, session="s"):
    """Checks that the session holds counting(0, count), which may take several pages."""
    wait_until(lambda: client.call("open", session=session)["seq"] >= count, f"{count} results")
    layout, seq, gaps = client.call("open", session=session), 0, []
    assert layout["seq"] == count
    flags, u, y = (layout["columns"].index(name) for name in ("flags", "u", "y"))
    while seq < count:
        rows = unpack(client.call("results", session=session, packed=True, **{"from": seq})["rows"],
                      len(layout["columns"]))
        assert rows and [[row[u], row[y]] for row in rows] == counting(seq, seq + len(rows))
        gaps += [seq + i for i, row in enumerate(rows) if int(row[flags]) & 4]
        seq += len(rows)
    return gaps


@pytest.mark.unsanitized
def test_qos_2_is_right_after_an_outage_and_a_full_round_of_packet_ids(daemon, client, tmp_path):
    with Mosquitto(tmp_path, PROMPT) as broker, Tap(broker) as tap, start(
            daemon, tap.url, samples=[{**SOURCE, "settings": CHEAP}]) as running:
        tap.deaf = True
        tap.publish(counting(0, 30), qos=2)
        tap.cut()
        running.expect("connected", 2)
        publish(broker, counting(30, 66000), qos=2)
        assert gaps_in_series(client, 66000) == [30]


def test_kills_and_restarts_under_a_stream_lose_and_double_nothing(new_daemon, tmp_path):
    """A JSON rig at QoS 2, and one that sends each sample as two lines of influx at QoS 1."""
    daemon, rng, done, sent = new_daemon().start(), random.Random(1), threading.Event(), 0

    def rig():
        nonlocal sent
        while not done.wait(0.01):
            rows = counting(sent, sent + 10)
            publish(broker, rows, qos=2)
            publish(broker, [f"m {name}={value} {row[0]}" for row in rows
                             for name, value in zip("uy", row)], topic="rig/lines")
            sent += 10

    sources = [{**SOURCE, "settings": CHEAP},
               {**INFLUX, "topic": "rig/lines", "session": "lines", "settings": CHEAP}]
    with Mosquitto(tmp_path, PROMPT) as broker, start(
            daemon, broker.url, samples=sources) as running:
        thread = threading.Thread(target=rig)
        thread.start()
        try:
            for turn in range(KILLS):
                time.sleep(rng.uniform(0, 0.3))
                if turn % 4 == 3 and "reached narxd" in running.log:
                    running.stop()
                    running.launch()
                    time.sleep(rng.uniform(0, 0.05))
                if rng.random() < 0.5:
                    daemon.kill()
                    daemon.start()
                else:
                    running.kill()
                    running.launch()
        finally:
            done.set()
            thread.join()
        running.expect("reached narxd")
        client = daemon.connect()
        assert gaps_in_series(client, sent) == gaps_in_series(client, sent, "lines") == []
    print(f"\n{KILLS} kills: {2 * sent} samples in {3 * sent} messages, each once and in order")
