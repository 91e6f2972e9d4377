"""Each limit refuses quickly, says why, is counted, and leaves the daemon serving."""

import resource

import msgpack
import pytest

from harness import SISO, pack, plant_rows, wait_until

HUGE = {
    "a list of four billion": b"\xdd\xff\xff\xff\xff",
    "a map of four billion": b"\xdf\xff\xff\xff\xff",
    "a bin of 4 GB": b"\xc6\xff\xff\xff\xff",
    "deep nesting": b"\x91" * 100_000,
    "lists that add up": b"\xdd\x00\x10\x00\x00" * 20,
}


def cap_memory_and_time():
    resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))


@pytest.mark.unsanitized
def test_huge_inputs_are_refused_under_a_cap_on_memory_and_time(new_daemon):
    daemon = new_daemon(env={"UV_THREADPOOL_SIZE": "2"}).start(preexec_fn=cap_memory_and_time)
    for name, data in HUGE.items():
        client = daemon.connect()
        client.socket.sendall(data)
        assert client.notice("error")["code"] == "limit", name
    client = daemon.connect()
    for data in HUGE.values():
        assert client.refusal("import", session="s", data=data).code == "invalid"
    refusal = client.refusal("open", session="s", settings={**SISO, "model": {"hidden": [200] * 3}})
    assert refusal.code == "limit" and "parameters" in refusal.message
    assert (client.counter("refused_messages"), client.counter("refused_models")) == (len(HUGE), 1)


@pytest.mark.parametrize("limit, counter, method, params", [
    ("sessions", "refused_sessions", "open", lambda n: {"session": f"s{n}", "settings": SISO}),
    ("subscriptions", "refused_subscriptions", "subscribe", lambda n: {"session": "*"}),
    ("checkpoints", "refused_checkpoints", "checkpoint",
     lambda n: {"session": "s0", "name": f"{n}"}),
])
def test_counts_are_capped(new_daemon, limit, counter, method, params):
    client = new_daemon({"limits": {limit: 2}, "sessions": {"s0": SISO}}).start().connect()
    for n in range(2):
        client.call(method, **params(n))
    refusal = client.refusal(method, **params(2))
    assert refusal.code == "limit" and f"limits.{limit}" in refusal.message
    assert client.counter(counter) == 1


def test_memory_is_capped_and_given_back(new_daemon):
    client = new_daemon({"limits": {"memory_bytes": 16 << 20}, "state": "none"}).start().connect()
    settings = {**SISO, "model": {"hidden": [60]}}
    for n in range(40):
        client.send("open", session=f"s{n}", settings=settings)
    assert "limits.memory_bytes" in client.refusal("open", session="t", settings=settings).message
    assert client.counter("memory_bytes") <= 17 << 20 and client.counter("refused_memory")
    client.call("push", session="s0", samples=plant_rows(100))
    for name in ("s0", "s1"):
        client.call("delete", session=name)
    assert client.call("open", session="t", settings=settings)["created"]


def test_a_message_and_its_results_are_capped(new_daemon):
    client = new_daemon({"limits": {"message_bytes": 6400}}).start().connect()
    client.call("open", session="s", settings=SISO)
    assert "100 samples" in client.refusal("push", session="s", samples=plant_rows(101)).message
    client.send("push", session="s", samples=bytes(1 << 20))
    assert "6400 bytes" in client.notice("error")["message"]


def test_connections_are_capped_and_strangers_cannot_use_them_up(new_daemon):
    daemon = new_daemon({"limits": {"connections": 2}, "listen": "127.0.0.1:0"}).start()
    first = daemon.connect()
    host, port = first.call("tokens")["listen"].split(":")
    stranger = daemon.connect((host, int(port)))
    stranger.refusal("health")
    assert daemon.connect().call("health")
    assert "limits.connections" in stranger.notice("error")["message"]
    assert "limits.connections" in daemon.connect().notice("error")["message"]
    assert first.counter("refused_connections") == 2


def test_idle_half_sent_and_tokenless_connections_end_but_subscribers_stay(new_daemon):
    limits = {"idle_s": 1, "half_sent_s": 0.2}
    daemon = new_daemon({"limits": limits, "listen": "127.0.0.1:0"}).start()
    subscriber = daemon.connect()
    subscriber.call("subscribe", session="*")
    half = daemon.connect()
    half.socket.sendall(msgpack.packb([2, "subscribe", [{"session": "*"}]]) + b"\x94\x00")
    idle, stranger = daemon.connect(), daemon.connect_tcp()
    assert "half_sent_s" in half.notice("error")["message"]
    assert "token" in stranger.notice("error")["message"]
    assert "idle_s" in idle.notice("error")["message"]
    assert subscriber.counter("half_sent_timeouts") == 2


def test_a_client_that_never_reads_is_held_back(new_daemon):
    daemon = new_daemon({"limits": {"feed_bytes": 65536}}).start()
    deaf, client = daemon.connect(), daemon.connect()
    requests = range(1, 151)
    deaf.socket.sendall(b"".join(msgpack.packb([0, n, "describe", []]) for n in requests))
    wait_until(lambda: client.counter("memory_bytes") > 1 << 20)
    assert client.counter("requests") - client.last_id < len(requests)
    assert all(deaf.reply(request) for request in requests)


def test_a_small_session_is_answered_while_a_large_one_works(daemon, client):
    large = daemon.connect()
    large.call("open", session="large", settings={**SISO, "model": {"hidden": [330]}})
    client.call("open", session="small", settings=SISO)
    large.notify("push", session="large", samples=pack(plant_rows(200)) * 500)
    wait_until(lambda: client.counter("samples") == 100_000)
    for row in plant_rows(100):
        client.call("push", session="small", samples=row)
    large_status, small_status = client.call("list")["sessions"]
    assert large_status["parameters"] > 1900 and large_status["samples"] < 100_000
    assert small_status["samples"] == 100
    daemon.kill()
