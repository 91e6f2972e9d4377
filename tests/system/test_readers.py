"""Readers never hold up a rig: they take turns, work on a copy, and stop when they leave."""

import os
import signal
import socket

import pytest

from harness import SISO, pack, plant_rows, wait_until
from web import HTTP, Web

ROWS = plant_rows(1300)
FIXED = {**SISO, "preset": "textbook", "model": {"hidden": [30]}}
HEAVY = {"session": "s", "steps": 100_000}
CROWD = 200


@pytest.fixture
def daemon(new_daemon):
    """It has two cores at most, so that a crowd of readers has to wait on any machine."""
    cores = sorted(os.sched_getaffinity(0))[:2]
    return new_daemon(HTTP).start(preexec_fn=lambda: os.sched_setaffinity(0, cores))


@pytest.fixture
def rig(client):
    client.call("open", session="s", settings=FIXED)
    client.call("push", session="s", samples=pack(ROWS[:1000]))
    return client


def crowd(daemon, rig, method, **params):
    readers = [daemon.connect() for _ in range(CROWD)]
    for reader in readers:
        reader.send(method, **params)
    wait_until(lambda: rig.counter("waiting_queries") > CROWD // 4)
    return readers


def assert_dropped(rig):
    wait_until(lambda: not rig.counter("waiting_queries"))
    assert rig.counter("abandoned_queries") > CROWD // 4


def test_a_rig_goes_on_ahead_of_waiting_forecasts_which_end_with_their_clients(daemon, rig):
    readers = crowd(daemon, rig, "forecast", **HEAVY)
    for row in ROWS[1000:1020]:
        rig.call("push", session="s", samples=row)
    assert rig.counter("waiting_queries") > CROWD // 4
    for reader in readers:
        reader.close()
    assert_dropped(rig)


def test_reads_of_results_that_hang_up_are_dropped(daemon, rig):
    busy = daemon.connect()
    for _ in range(CROWD):
        busy.send("forecast", **HEAVY)
    rig.call("sync", session="s")
    daemon.process.send_signal(signal.SIGSTOP)
    for _ in range(CROWD):
        reader = daemon.connect()
        reader.send("results", session="s")
        reader.close()
    daemon.process.send_signal(signal.SIGCONT)
    wait_until(lambda: rig.counter("abandoned_queries") > CROWD // 4)
    busy.close()


def test_http_readers_that_hang_up_are_dropped(daemon, rig):
    web = Web(daemon, "read")
    request = (f"GET /api/forecast?session=s&steps=100000 HTTP/1.1\r\nHost: localhost\r\n"
               f"Authorization: Bearer {web.token}\r\n\r\n").encode()
    links = [web.raw_socket() for _ in range(CROWD)]
    for link in links:
        link.sendall(request)
    wait_until(lambda: rig.counter("waiting_queries") > CROWD // 2)
    for link in links:
        link.close()
    assert_dropped(rig)


def test_a_client_with_many_queries_gets_only_its_share(daemon, rig):
    greedy, modest = daemon.connect(), daemon.connect()
    for _ in range(CROWD):
        greedy.send("forecast", **HEAVY)
    wait_until(lambda: rig.counter("waiting_queries") > CROWD // 2)
    for _ in range(3):
        modest.call("linearize", session="s")
    assert rig.counter("waiting_queries") > CROWD // 4
    greedy.close()


def test_a_query_that_waits_sees_its_clients_earlier_changes_and_no_later_one(daemon, rig):
    alone = rig.call("forecast", session="s")
    readers = crowd(daemon, rig, "forecast", **HEAVY)
    before = rig.send("forecast", session="s")
    rig.send("push", session="s", samples=pack(ROWS[1000:]))
    after = rig.send("status", session="s")
    rig.send("freeze", session="s")
    for reader in readers:
        reader.close()
    assert rig.reply(before) == alone
    status = rig.reply(after)
    assert status["samples"] == len(ROWS) and status["state"] != "frozen"


def test_a_client_that_has_only_finished_asking_is_answered(daemon, rig):
    reader = daemon.connect()
    requests = [reader.send("forecast", session="s", steps=5000) for _ in range(5)]
    reader.socket.shutdown(socket.SHUT_WR)
    assert all(reader.reply(request)["seq"] == 1000 for request in requests)
