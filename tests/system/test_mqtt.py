"""narxd-mqtt between a real Mosquitto and a real daemon."""

import json
import socket
import subprocess

import pytest

from certificates import certify
from harness import PATIENCE_S, SISO, plant_rows, wait_until
from mqtt import SOURCE, Tap, start
from rigs import Mosquitto, after_gaps, bridge, results, samples


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as mosquitto:
        yield mosquitto


def test_samples_go_in_and_predictions_come_out_but_a_retained_sample_is_stale(daemon, broker):
    name, rows = "a/+#", plant_rows(300)
    broker.publish("rig/oven", [[9, 9]], "-r")
    collect = broker.mailbox("narxd/#")
    with start(daemon, broker.url, samples=[{**SOURCE, "session": name}],
               feeds=[{"session": "*", "qos": 1}]) as running:
        broker.publish("rig/oven", rows[:100] + ["{oops"] + rows[100:])
        messages = collect(300)
    client = daemon.connect()
    assert samples(client, 300, name) == rows and after_gaps(client, 300, name) == [100]
    assert {topic for topic, _ in messages} == {"narxd/a___"}
    assert [json.loads(payload).get("y_pred") for _, payload in messages] == [
        row.get("y_pred") for row in results(client, 300, name)]
    assert "1 retained" in running.log and 'bad record 1: "{oops"' in running.log


def test_it_outlasts_restarts_of_the_broker_the_daemon_and_itself(new_daemon, broker):
    daemon, rows = new_daemon(), plant_rows(400)
    broker.stop()
    with bridge(daemon, broker.url, samples=[SOURCE]).launch().expect("waiting") as running:
        daemon.start()
        running.expect("cannot connect to mqtt")
        broker.start()
        running.expect("connected").expect("reached narxd")
        broker.publish("rig/oven", rows[:100])
        results(daemon.connect(), 100)
        broker.stop()
        broker.start()
        running.expect("connected", 2)
        broker.publish("rig/oven", rows[100:200])
        daemon.kill()
        broker.publish("rig/oven", rows[200:300])
        results(daemon.start().connect(), 300)
        running.stop()
        broker.publish("rig/oven", rows[300:])
        running.launch()
        assert samples(daemon.connect(), 400) == rows
    assert after_gaps(daemon.connect(), 400) == [100]


def test_a_counter_exposes_what_the_publisher_repeats(daemon, client, broker):
    source = {**SOURCE, "settings": {**SISO, "counter": "n"}}
    with start(daemon, broker.url, samples=[source]):
        broker.publish("rig/oven", [[n, n, n] for n in (0, 1, 1, 2, 1, 3)])
        assert samples(client, 4) == [[n, n] for n in range(4)]


def test_a_session_that_is_deleted_is_opened_again(daemon, client, broker):
    with start(daemon, broker.url) as running:
        client.call("delete", session="s")
        wait_until(lambda: broker.publish("rig/oven", [[1, 2]]) or client.call("list")["sessions"])
        assert samples(client, 1)[0] == [1, 2] and "s takes no samples" in running.log


def test_tls_and_credentials_are_checked_both_ways(daemon, client, tmp_path):
    (authority, key), (own, own_key) = (certify(tmp_path, name) for name in "ab")
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "users", "cell", "se cret"],
                   check=True)
    for name, word in (("right", "se cret\n"), ("wrong", "guess\n")):
        (tmp_path / name).write_text(word)
    good = {"ca_file": authority, "cert_file": own, "key_file": own_key, "username": "cell",
            "password_file": str(tmp_path / "right"), "samples": [SOURCE]}
    with Mosquitto(tmp_path, f"certfile {authority}\nkeyfile {key}\ncafile {own}\n"
                   f"require_certificate true\npassword_file {tmp_path}/users") as broker:
        url = f"mqtts://127.0.0.1:{broker.port}"
        for address, change, cause in [
                (url, {"ca_file": own}, "certificate verify failed"),
                (url, {"ca_file": None}, "certificate verify failed"),
                (url.replace("127.0.0.1", "localhost"), {}, "host name verification failed"),
                (url, {"password_file": str(tmp_path / "wrong")}, "Not authorized")]:
            with bridge(daemon, address, **{**good, **change}).launch() as refused:
                assert cause in refused.expect("cannot connect").log and "guess" not in refused.log
        broker.options = ["--cafile", authority, "--cert", own, "--key", own_key, "-u", "cell",
                          "-P", "se cret"]
        with start(daemon, url, **good):
            broker.publish("rig/oven", plant_rows(500))
            assert samples(client, 500) == plant_rows(500)


def test_tls_by_the_systems_authorities_outlasts_a_restart_of_the_broker(daemon, client, tmp_path):
    authority, key = certify(tmp_path, "a")
    settings = f"certfile {authority}\nkeyfile {key}\nallow_anonymous true"
    with Mosquitto(tmp_path, settings) as broker:
        broker.options = ["--cafile", authority]
        running = bridge(daemon, f"mqtts://127.0.0.1:{broker.port}", samples=[SOURCE])
        running.command = ["env", f"SSL_CERT_FILE={authority}", *running.command]
        with running.launch().expect("connected").expect("reached narxd"):
            broker.stop()
            broker.start()
            running.expect("connected", 2)
            broker.publish("rig/oven", [[1, 2]])
            assert samples(client, 1) == [[1, 2]]


def test_a_broker_that_does_not_answer_is_reported_and_tried_again(daemon):
    # One accepts and stays silent. The other's backlog is full, so a connect gets no answer.
    with socket.create_server(("127.0.0.1", 0)) as mute, \
            socket.create_server(("127.0.0.1", 0), backlog=0) as deaf, \
            socket.create_connection(deaf.getsockname()):
        first, second = (bridge(daemon, "mqtt://%s:%d" % server.getsockname(), name,
                                feeds=[{"session": "s"}])
                         for name, server in (("mute", mute), ("deaf", deaf)))
        with first.launch(), second.launch():
            for running, server in ((first, mute), (second, deaf)):
                running.expect("Connection timed out")
                server.settimeout(PATIENCE_S)
                with server.accept()[0], server.accept()[0] as again:
                    assert b"MQTT" in again.recv(64)


def test_a_broker_without_mqtt_5_is_spoken_to_in_3_1_1(daemon, client, broker):
    with Tap(broker, newest_protocol=4) as tap, start(daemon, tap.url) as running:
        broker.publish("rig/oven", plant_rows(100))
        assert samples(client, 100) == plant_rows(100)
    assert "MQTT 3.1.1" in running.log and "cannot connect" not in running.log


def test_topics_that_overlap_give_each_session_its_messages_once(daemon, client, broker):
    wide = {"session": "wide", "format": "influx", "settings": SISO}
    with start(daemon, broker.url, samples=[
            {**wide, "topic": "rig/+/a"}, {**wide, "topic": "rig/oven/#", "session": "deep"},
            {**wide, "topic": "rig/oven/a", "session": "exact"}]) as running:
        for topic, first in (("rig/oven/a", 0), ("rig/fan/b", 50), ("rig/oven/a", 100)):
            broker.publish(topic, [f"m u={n},y=1" for n in range(first, first + 50)])
        for name in ("wide", "deep", "exact"):
            assert samples(client, 100, name) == [[n, 1] for n in (*range(50), *range(100, 150))]
            assert after_gaps(client, 100, name) == []
    assert "took 100 messages" in running.log


def test_wrong_settings_for_a_session_end_it(daemon, broker):
    running = bridge(daemon, broker.url, samples=[{**SOURCE, "fields": ["u"]}]).launch()
    assert running.process.wait(PATIENCE_S) == 78 and "bridge.yaml:1:" in running.log


@pytest.mark.parametrize("settings, message", [
    ({"broker": "localhost:1883"}, "must be mqtt://HOST:PORT"),
    ({"ca_file": "ca.pem"}, "needs an mqtts:// broker"),
    ({"samples": []}, "nothing to bridge"),
    ({"samples": [{**SOURCE, "topic": "$share/g/rig"}]}, "split the series"),
    ({"samples": [{**SOURCE, "topic": "rig/+"}]}, "mix several series"),
    ({"samples": [SOURCE, SOURCE]}, "one entry only"),
    ({"feeds": [{"session": "oven", "topic": "rig/{session}"}]}, "come back as samples")])
def test_check_names_the_fault(new_daemon, settings, message):
    command = bridge(new_daemon(), "mqtt://127.0.0.1", **{"samples": [SOURCE], **settings}).command
    run = subprocess.run([*command, "--check"], capture_output=True, text=True)
    assert run.returncode == 78 and message in run.stderr and "bridge.yaml:1:" in run.stderr
