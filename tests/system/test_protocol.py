"""Requests, as docs/reference/protocol.md describes them, from a stock MessagePack library."""

import os
import random
import re
import socket
import subprocess
import sys

import msgpack
import pytest

from harness import BUILD, PATIENCE_S, ROOT, SISO, Client, pack, plant_rows, unpack, wait_until

PAGE = (ROOT / "docs/reference/protocol.md").read_text()
COSTLY = {**SISO, "model": {"hidden": [40]}}


def test_the_example_on_the_page_runs(daemon):
    program = re.search(r"```python\n(.*?)```", PAGE, re.S)[1]
    printed = subprocess.check_output([sys.executable, "-c", program, daemon.socket], text=True)
    assert printed == "3\n"


def test_every_request_and_parameter_is_documented(client):
    pages = "".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))
    for request in client.call("describe")["requests"]:
        rows = [row for row in pages.splitlines() if re.match(rf"\|[^|]*`{request['name']}`", row)]
        assert rows, request["name"]
        for name in (each["name"].split(".")[0] for each in request["parameters"]):
            assert name == "session" or f"`{name}`" in "".join(rows), (request["name"], name)


def test_open_list_status_and_delete(client):
    opened = client.call("open", session="rig-1", settings=SISO)
    assert opened["created"] and opened["fields"] == ["u", "y"]
    assert opened["columns"] == "seq state flags u y y_pred y_resid y_sigma".split()
    client.call("open", session="oven", settings=SISO)
    assert client.call("push", session="rig-1", samples=plant_rows(300))["seq"] == 300
    assert [each["session"] for each in client.call("list")["sessions"]] == ["oven", "rig-1"]
    assert [each["samples"] for each in client.call("list", session="rig-*")["sessions"]] == [300]
    status = client.call("status", session="rig-1")
    assert status["writer"] and status["outputs"]["y"]["tests"]
    assert "settings" not in client.call("status", session="rig-1", brief=True)
    assert 'did you mean "rig-1"' in client.refusal("status", session="rig1").message
    client.call("delete", session="rig-1")
    assert client.refusal("status", session="rig-1").code == "not_found"


def test_open_attaches_to_a_session_with_the_same_settings(client):
    client.call("open", session="s", settings=SISO)
    client.call("set", session="s", settings={"learner": {"forgetting": 0.99}})
    spelt_out = {**SISO, "lags": {"nk": 1, "nb": {"u": 2}, "na": 2.0}}
    assert not client.call("open", session="s", settings=spelt_out)["created"]
    assert not client.call("open", session="s")["created"]
    refusal = client.refusal("open", session="s", settings={**SISO, "lags": {"na": 5}})
    assert refusal.code == "exists" and "lags.na" in refusal.message


@pytest.mark.parametrize("settings", [SISO, COSTLY], ids=["on the loop", "on workers"])
def test_results_do_not_depend_on_batching_or_form(client, settings):
    rows, rng = plant_rows(3000), random.Random(2)
    rows[50][1] = None
    for name in "ab":
        client.call("open", session=name, settings=settings)
    whole = client.call("push", session="a", samples=pack(rows), results=True)["results"]
    requests, at = [], 0
    while at < len(rows):
        count = rng.choice([1, 1, 2, 30, 400])
        samples = rows[at] if count == 1 else rows[at:at + count]
        requests.append(client.send("push", session="b", samples=samples, results=True))
        if rng.random() < 0.2:
            client.notify("status", session="b")
        at += count
    pieces = [row for request in requests for row in client.reply(request)["results"]]
    assert repr(unpack(pack(pieces), 8)) == repr(unpack(whole, 8))
    assert client.counter("worker_jobs") > 0


@pytest.mark.parametrize("settings", [SISO, {**SISO, "counter": "n"}], ids=["plain", "stamped"])
def test_single_samples_sent_together_are_answered_as_if_sent_apart(new_daemon, settings):
    rng, requests, offset = random.Random(3), [], 0
    for n, row in enumerate(plant_rows(600)):
        stamp = [n + rng.choice([0] * 20 + [1, -1])] if "counter" in settings else []
        proper = {"session": "s", "samples": pack([stamp + row]), "offset": offset}
        odd = [{"offset": offset + 1}, {"offset": 0}, {"samples": b"short"}, {"session": "t"}]
        params = {**proper, **rng.choice([{}] * 40 + odd + [{"results": True}])}
        offset += all(params[key] == value for key, value in proper.items())
        requests.append(msgpack.packb([0, 1000 + n, "push", [params]]))
    outcomes = []
    for size in (1, len(requests)):
        client = new_daemon({"state": "none", "reorder_wait_s": 999}).start().connect()
        client.call("hello", producer="p")
        client.call("open", session="s", settings=settings)
        for at in range(0, len(requests), size):
            client.socket.sendall(b"".join(requests[at:at + size]))
            while len(client.replies) < at + size:
                client.receive()
        outcomes.append((client.call("model", session="s"), client.replies))
    assert outcomes[0] == outcomes[1]


def test_a_push_needs_no_reply_and_a_failed_one_is_reported(client):
    client.call("open", session="s", settings=SISO)
    client.notify("push", session="s", samples=[1, 2])
    client.notify("push", session="s", samples=[1, 2, 3])
    assert client.call("status", session="s")["samples"] == 1
    assert client.notice("error")["code"] == "invalid" and not client.replies


@pytest.mark.parametrize("method, params, code, words", [
    ("psuh", {}, "unknown_method", 'did you mean "push"'),
    ("push", {"session": "s", "sample": []}, "invalid", 'did you mean "samples"'),
    ("push", {"session": "s"}, "invalid", "samples is missing"),
    ("push", {"session": "s", "samples": "1,2"}, "invalid", "list of rows"),
    ("push", {"session": "s", "samples": [[1, 2], [3, "x"]]}, "invalid", "samples[1]"),
    ("push", {"session": "s", "samples": [[1, 2]] * 9000 + [[3]]}, "invalid", "samples[9000]"),
    ("push", {"session": "s", "samples": bytes(24)}, "invalid", "2 numbers a sample"),
    ("push", {"session": "s", "samples": [1, 2], "offset": 0}, "invalid", "producer"),
    ("open", {"session": "a*", "settings": SISO}, "invalid", "name"),
    ("open", {"session": "t", "settings": {**SISO, "lag": 1}}, "invalid", '"lags"'),
    ("reset", {"session": "s", "what": "everything"}, "invalid", "covariance or all"),
    ("freeze", {}, "invalid", "session is missing"),
    ("hello", {"protocol": 2}, "invalid", "protocol"),
])
def test_a_bad_request_is_explained_and_changes_nothing(client, method, params, code, words):
    client.call("open", session="s", settings=SISO)
    client.call("push", session="s", samples=plant_rows(100))
    before = client.call("export", session="s")
    refusal = client.refusal(method, **params)
    assert refusal.code == code and words in refusal.message
    assert client.call("export", session="s") == before
    assert client.call("health")["sessions"] == 1


def test_a_malformed_request_leaves_the_connection_usable(client):
    client.socket.sendall(msgpack.packb([0, 77, "list", {"session": "s"}]))
    client.socket.sendall(msgpack.packb([0, 78, "list", [{"session": "?"}]]).replace(b"?", b"\xe9"))
    client.call("health")
    assert [client.replies[n][0]["code"] for n in (77, 78)] == ["malformed"] * 2


@pytest.mark.parametrize("data", [b"\xc1", b"GET / HTTP/1.1\r\n", msgpack.packb([5, 1, "x", []])])
def test_other_bytes_get_one_error_and_the_connection_closes(client, data):
    client.socket.sendall(data)
    assert client.notice("error")["code"] == "malformed"
    with pytest.raises(EOFError):
        client.receive()


def test_a_message_may_arrive_a_byte_at_a_time_and_be_the_last(client):
    for byte in msgpack.packb([0, 9, "open", [{"session": "é", "settings": SISO}]]):
        client.socket.send(bytes([byte]))
    client.socket.shutdown(socket.SHUT_WR)
    assert client.reply(9)["session"] == "é"


def test_one_writer_at_a_time(daemon, client):
    other = daemon.connect()
    client.call("open", session="s", settings=SISO)
    client.call("push", session="s", samples=[1, 2])
    assert other.refusal("push", session="s", samples=[1, 2]).code == "busy"
    assert other.call("gap", session="s")["seq"] == 1
    client.call("release", session="s")
    other.call("push", session="s", samples=[1, 2])
    other.close()
    wait_until(lambda: not client.call("status", session="s")["writer"])
    assert client.call("push", session="s", samples=[1, 2])["seq"] == 3


def test_resent_samples_count_once(daemon):
    rows, old, new = plant_rows(30), daemon.connect(), daemon.connect()
    for each in (old, new):
        each.call("hello", producer="p")
    old.call("open", session="s", settings=SISO)
    old.call("push", session="s", samples=rows[:20], offset=0)
    reply = new.call("push", session="s", samples=rows[10:], offset=10, results=True)
    assert (reply["skipped"], reply["offset"]) == (10, 30)
    assert [row[3:5] for row in reply["results"]] == rows[20:]
    assert old.refusal("push", session="s", samples=rows[20:], offset=20).code == "busy"
    assert "only 30" in new.refusal("push", session="s", samples=rows, offset=31).message
    assert new.call("sync", session="s")["durable"] == 30


def test_a_session_can_be_deleted_and_reopened_with_work_under_way(client):
    client.call("open", session="s", settings=COSTLY)
    push = client.send("push", session="s", samples=pack(plant_rows(3000)))
    client.send("delete", session="s")
    assert client.call("open", session="s", settings=SISO)["seq"] == 0
    assert client.reply(push)["seq"] == 3000
    assert client.call("status", session="s")["samples"] == 0


def test_a_private_daemon_keeps_nothing_and_ends_with_its_parent(daemon, tmp_path):
    client = Client(daemon.socket)
    client.socket.close()
    client.socket, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen([BUILD / "narxd", "--private"], stdin=theirs, cwd=tmp_path)
    assert client.call("hello")["store"] is False
    client.call("open", session="s", settings=SISO)
    assert client.call("push", session="s", samples=[1, 2])["durable"] == 1
    assert client.refusal("checkpoint", session="s", name="x").code == "storage"
    client.close()
    assert process.wait(PATIENCE_S) == 0 and not list(tmp_path.iterdir())


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_small_pushes_that_spread_over_the_cores_give_the_same_results(client):
    settings, rows = {**SISO, "preset": "textbook", "model": {"hidden": [12]}}, plant_rows(60)
    names = [f"s{i:02}" for i in range(50)]
    for name in ["alone", *names]:
        client.call("open", session=name, settings=settings)
    expected = client.call("push", session="alone", samples=pack(rows), results=True)["results"]
    turn = [("push", {"session": name, "results": True}) for name in names]
    requests = [(method, {**more, "samples": pack([row])} if method == "push" else more)
                for row in rows for method, more in [*turn, ("list", {"session": "s4*"})]]
    first = client.last_id + 1
    client.socket.sendall(b"".join(msgpack.packb([0, number, method, [more]])
                                   for number, (method, more) in enumerate(requests, first)))
    client.last_id += len(requests)
    replies = [client.reply(first + i) for i in range(len(requests))]
    for i in range(len(names)):
        assert b"".join(reply["results"] for reply in replies[i::len(turn) + 1]) == expected
    for listed in replies[len(turn)::len(turn) + 1]:
        assert [each["session"] for each in listed["sessions"] if "samples" in each] == names[40:]
    assert client.counter("spread_pushes") > 0
