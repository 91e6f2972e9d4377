"""Feeds pushed to viewers."""

import json
import socket
import time

import msgpack
import pytest

from harness import PATIENCE_S, SISO, pack, plant_rows, wait_until
from rigs import results, udp_socket

NAME, CHANNEL = 'a "b",c=<d>', 'x y,"z"=\\'


def start(new_daemon, viewer, session=SISO, name="s", config=None, **forward):
    scheme = "tcp" if viewer.type == socket.SOCK_STREAM else "udp"
    daemon = new_daemon({"sessions": {name: session}, **(config or {}), "forward": [
        {"session": name, "to": "%s://%s:%d" % (scheme, *viewer.getsockname()), **forward}]})
    return daemon, daemon.start().connect()


def strict_json(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


@pytest.mark.parametrize("form, decode", [("json", strict_json), ("msgpack", msgpack.unpackb)])
def test_each_datagram_is_one_flat_map_with_a_rising_time(new_daemon, form, decode):
    session = {**SISO, "inputs": [CHANNEL], "outputs": ["timestamp"]}
    with udp_socket() as viewer:
        _, client = start(new_daemon, viewer, session, NAME, format=form, every=2)
        client.call("push", session=NAME, samples=plant_rows(300) + [[None, float("inf")]])
        messages = [decode(viewer.recv(9999)) for _ in range(151)]
    times = [message.pop("timestamp") for message in messages]
    assert times == sorted(set(times)) and abs(times[-1] - time.time()) < PATIENCE_S
    assert messages == [
        {"session": NAME, **{key + "_" * (key == "timestamp"): value for key, value in row.items()
                             if abs(value) < float("inf")}}
        for row in results(client, 301, NAME)[::2]]


def test_line_protocol_escapes_names_and_uses_the_rigs_time(new_daemon):
    session = {"inputs": [CHANNEL], "outputs": ["y"], "time": "time"}
    with udp_socket() as viewer:
        _, client = start(new_daemon, viewer, session, NAME, format="influx")
        client.call("push", session=NAME, samples=[[1.7e9, 1.5, None], [1.7e9 + 0.25, 1e-30, 2]])
        lines = viewer.recv(9999).decode().splitlines()
    head = r'narxd,session=a\ "b"\,c\=<d> '
    assert lines == [
        head + r'seq=0,state=0,flags=0,time_=1700000000,x\ y\,\"z\"\=_=1.5 1700000000000000000',
        head + r'seq=1,state=0,flags=0,time_=1700000000.25,x\ y\,\"z\"\=_=1e-30,y=2 '
        '1700000000250000000']


def test_tests_and_events_come_as_flat_messages(new_daemon):
    with udp_socket() as viewer:
        _, client = start(new_daemon, viewer, topics=["tests", "events"])
        client.call("push", session="s", samples=pack(plant_rows(3000)))
        client.call("freeze", session="s")
        seen = {}
        while not {"command", 3000} <= seen.keys():
            message = strict_json(viewer.recv(9999))
            seen[message.get("kind") or message["samples"]] = message
    output = client.call("status", session="s")["outputs"]["y"]
    assert seen[3000]["y_rmse"] == output["rmse"]
    assert seen[3000]["y_adequate"] == (output["verdict"] == "adequate")
    assert seen["command"]["at_seq"] == 3000 and "frozen" in seen["command"]["text"]


def test_tcp_waits_for_its_receiver_within_a_bound_and_reconnects(new_daemon):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(PATIENCE_S)
        daemon, client = start(new_daemon, server, config={"limits": {"feed_bytes": 1 << 17}})
        client.call("push", session="s", samples=pack(plant_rows(5000)))
        server.listen()
        with server.accept()[0] as link, link.makefile() as lines:
            lost = wait_until(lambda: client.counter("forward_lost_messages"))
            numbers = [json.loads(next(lines))["seq"] for _ in range(5000 - lost)]
        assert numbers == sorted(set(numbers)) and numbers[0] == 0
        with server.accept()[0] as link, link.makefile() as lines:
            client.call("push", session="s", samples=[[1, 2]])
            assert json.loads(next(lines))["seq"] == 5000
            assert daemon.reload({}) and list(lines) == []


def test_check_points_at_a_wrong_forward(new_daemon):
    text = "forward:\n  - {session: s, to: 'udp://:9870', topics: [residuals]}\n"
    log = new_daemon(text, "--check").fail_to_start()
    assert "narxd.yaml:2:" in log and "predictions, tests or events" in log
