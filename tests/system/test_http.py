"""Requests, feeds and metrics over HTTP, and the guards in front of them."""

import json
import random
import re
import shutil
import socket
import struct
import subprocess
import time
from urllib.parse import quote

import pytest

from harness import PATIENCE_S, ROOT, SISO, Refused, pack, plant_rows, wait_until
from narxctl import Narxctl
from rigs import port_addresses, samples, send_tcp
from web import HTTP, Web

BYTES = {"Content-Type": "application/octet-stream"}


@pytest.fixture
def daemon(new_daemon):
    return new_daemon({**HTTP, "log": "debug", "sessions": {"rig": SISO}}).start()


@pytest.fixture
def web(daemon):
    return Web(daemon)


def refusal(response):
    error = json.loads(response.body)["error"]
    return response.status, error["code"], error["message"]


def test_the_same_samples_give_the_same_predictions_as_through_rpc(client, web):
    rows = plant_rows(3000)
    rows[700][1] = rows[900][0] = None
    expected = client.call("push", session="rig", samples=rows, results=True)["results"]
    assert expected[-1][5] is not None

    web.call("open", session="json", settings=SISO)
    batches = [rows[0], rows[1:10], rows[10:]]  # a bare row, a small body, and one for a worker
    replies = [web.call("push", session="json", samples=batch, results=True) for batch in batches]
    assert [row for reply in replies for row in reply["results"]] == expected

    web.call("open", session="packed", settings=SISO)
    reply = web.send("POST", "/api/push?session=packed&results", pack(rows), BYTES)
    assert json.loads(reply.body)["results"] == [value for row in expected for value in row]


def test_any_number_and_layout_of_json_arrives_exactly(web):
    rng = random.Random(5)
    numbers = [struct.unpack("d", struct.pack("Q", rng.getrandbits(64) & ~(1 << 52)))[0]
               for _ in range(400)] + [0, -0.0, 5e-324, 1e22, -7, 2**53, None, 1.5]
    rows = [numbers[i:i + 2] for i in range(0, len(numbers), 2)]
    for style in ({"separators": (",", ":")}, {"indent": "\t"}):
        body = json.dumps({"session": "rig", "samples": rows, "results": True}, **style)
        results = json.loads(web.send("POST", "/api/push", body).body)["results"]
        assert [pack([row[3:5]]) for row in results] == [pack([row]) for row in rows]


def test_a_number_reads_the_same_as_on_a_port(new_daemon):
    texts = ["10000000000000000000", "1e-400", "-9223372036854775809", "-1E-99999", "1" + "0" * 50,
             "-0", "0." + "3" * 500, "9007199254740993", "2.5e-324", "1E+2", "NaN", "-Infinity"]
    rows = f"[{','.join(f'[{u},{y}]' for u, y in zip(texts[::2], texts[1::2]))}]"
    daemon = new_daemon({**HTTP, "sessions": {"port": SISO, "http": SISO}, "ports": [
        {"session": "port", "listen": "tcp://127.0.0.1:0", "format": "json"}]}).start()
    send_tcp(port_addresses(daemon)[0], rows.encode())
    body = f'{{"samples": {rows}}}'
    assert Web(daemon).send("POST", "/api/push?session=http", body).status == 200
    for session in ("port", "http"):
        read = [value for row in samples(daemon.connect(), 6, session) for value in row]
        assert pack([read]) == pack([[*map(float, texts[:-2]), None, None]])


def test_text_arrives_however_it_is_escaped(web):
    name = 'a/"\u00e9\u20ac\U0001f321'
    for text in (json.dumps(name).replace("/", "\\/"), json.dumps(name, ensure_ascii=False)):
        body = f'{{"session": {text}, "settings": {json.dumps(SISO)}}}'
        assert web.send("POST", "/api/open", body.encode()).status == 200
    assert [each["session"] for each in web.call("list")["sessions"]] == [name, "rig"]
    for text in (rb"\ud83c", rb"\udf21", rb"\ud83cx", rb"\u0000", rb"\u00g9", rb"\x", b"\xe9"):
        assert refusal(web.send("POST", "/api/list", b'{"session": "%s"}' % text))[1] == "malformed"


def test_every_request_of_the_table_is_served_and_only_reads_by_get(daemon, web):
    requests = web.call("describe")["requests"]
    assert len(requests) > 25
    reader = Web(daemon, "read")
    for request in requests:
        path = f"/api/{request['name']}?unheard_of=1"
        assert refusal(web.send("POST", path))[1] in ("invalid", "denied"), request["name"]
        if request["writes"] and request["name"] != "tokens":
            assert web.send("GET", path).status == 405
            assert reader.send("POST", f"/api/{request['name']}?session=rig").status == 403
    assert refusal(web.send("GET", "/api/tokens"))[:2] == (403, "denied")
    assert "status" in refusal(web.send("GET", "/api/staus"))[2]


def test_a_query_gives_parameters_and_a_name_stays_text(web):
    for name in ("123", "true", "a b&c/é"):
        web.call("open", session=name, settings=SISO)
        status = json.loads(web.send("GET", f"/api/status?session={quote(name)}&brief=true").body)
        assert status["session"] == name and "settings" not in status
    assert web.send("GET", "/api/status?session=%ff").status == 400
    assert web.send("GET", "/api/status?session=nobody").status == 404


@pytest.mark.parametrize("rows, cause", [
    ("[[1, 2], [3, 4]", "not JSON at line 1"), ("[[1e999, 2]]", "column 33"), ("[" * 5000, "JSON"),
    ('[[1, 2]], "samples": [[3, 4]]', "duplicate"), ("[[1, 2], [3]]", "samples[1]"),
    ("[" + "[1,2]," * 20_000 + '[3, "4"]]', "samples[20000]"),
    ("[" + "0," * 2**20 + "{}]", "fewer"),
], ids=lambda text: text[:20])
def test_a_bad_body_is_explained_and_changes_nothing(web, rows, cause):
    status, _, message = refusal(
        web.send("POST", "/api/push", f'{{"session": "rig", "samples": {rows}}}'))
    assert 400 <= status < 500 and cause in message
    assert web.call("status", session="rig")["samples"] == 0


def test_a_list_made_in_parts_has_each_lasting_session_once(new_daemon):
    daemon = new_daemon({**HTTP, "state": "none"}).start()
    client, names = daemon.connect(), [f"rig-{number:04}" for number in range(1500)]
    for name in names:
        client.notify("open", session=name, settings={**SISO, "preset": "textbook"})
    client.call("health")
    assert [each["session"] for each in Web(daemon).call("list")["sessions"]] == names
    listing = client.send("list")
    for name in names[::3]:
        client.notify("delete", session=name)
    listed = [each["session"] for each in client.reply(listing)["sessions"]]
    assert listed == sorted(set(listed)) and set(names) - set(names[::3]) <= set(listed)


def test_an_export_is_a_file_that_imports(web):
    web.call("push", session="rig", samples=plant_rows(500))
    file = web.send("GET", "/api/export?session=rig")
    assert int(file.getheader("Narx-Size")) == len(file.body)
    assert web.send("POST", "/api/import?session=copy", file.body, BYTES).status == 200
    rig, copy = (web.call("forecast", session=name, inputs=[[0.5]], steps=3)["outputs"]
                 for name in ("rig", "copy"))
    assert rig == copy
    assert web.send("POST", "/api/backup").body.startswith(b"SQLite format 3")


def test_a_connection_is_one_writer_and_a_producer_resends_on_any(daemon, web):
    other, rows, named = Web(daemon), plant_rows(30), {"Narx-Producer": "logger-1"}
    web.call("push", named, session="rig", samples=rows[:10], offset=0)
    with pytest.raises(Refused, match="busy"):
        other.call("push", session="rig", samples=rows[:1])
    assert other.call("push", named, session="rig", samples=rows[:20], offset=0)["skipped"] == 10
    web.call("push", named, session="rig", samples=rows[20:], offset=20)
    assert other.call("sync", named, session="rig") == {"seq": 30, "offset": 30, "durable": 30}
    with pytest.raises(Refused, match="Narx-Producer"):
        web.call("push", {"Narx-Producer": "x" * 99}, session="rig", samples=rows)


def test_each_request_needs_the_token_and_none_is_logged(daemon, client, web):
    assert web.send("GET", "/api/list").status == 200
    for path in ("/api/list", "/metrics", "/feed?session=rig", f"/api/list?token={web.token}"):
        for header in (None, f"Bearer {web.token}x", f"Basic {web.token}", "Bearer "):
            response = web.send("GET", path, headers={"Authorization": header})
            assert response.status == 401 and response.getheader("WWW-Authenticate") == "Bearer"
            assert web.token.encode() not in response.body
    assert client.counter("refused_http_tokens") == 16
    assert web.send("GET", "/healthz", headers={"Authorization": None}).body == b"ok\n"
    assert web.token not in daemon.log


def test_other_sites_are_kept_out_until_they_are_listed(daemon, client, web):
    def status(**headers):
        return web.send("GET", "/api/list", headers=headers).status

    for host in ("localhost:1", "LOCALHOST", "[::1]:6280", "127.0.0.1", socket.gethostname()):
        assert status(Host=host, Origin=f"http://{host}") == 200
    for host in ("rig.example", "127.0.0.1.rig.example", "localhost.rig.example"):
        assert status(Host=host) == 403
    for origin in ("https://rig.example", "http://127.0.0.1:1", "null"):
        assert status(Origin=origin) == 403
    assert client.counter("refused_http_hosts") == client.counter("refused_http_origins") == 3
    assert daemon.reload({**HTTP, "web": {"hosts": ["rig.example"]}})
    assert status(Host="rig.example:443") == status(Origin="https://rig.example") == 200
    assert not daemon.reload({**HTTP, "web": {"hosts": ["https://rig.example"]}})


def test_the_page_may_load_nothing_from_elsewhere(web):
    policy = web.send("GET", "/").getheader("Content-Security-Policy")
    assert set(re.findall(r"[\w-]+ ([^;]+)", policy)) == {"'none'", "'self'", "'script'"}
    assert web.send("GET", "/../style.css").status == 404


def test_each_limit_refuses_with_a_reason_and_counts(new_daemon):
    daemon = new_daemon({**HTTP, "web": {"connections": 2, "body_bytes": 4096}}).start()
    client, webs = daemon.connect(), [Web(daemon) for _ in range(3)]
    for body in (b" " * 5000, iter([b" " * 3000] * 2)):  # with a length, and in chunks
        status, _, message = refusal(webs[0].send("POST", "/api/list", body))
        assert status == 413 and "web.body_bytes" in message
    webs[1].call("list")
    status, _, message = refusal(webs[2].send("GET", "/healthz"))
    assert status == 503 and "web.connections" in message
    assert client.counter("refused_http_bodies") == 2
    assert client.counter("refused_http_connections") == 1
    assert webs[0].send("POST", "/api/list", headers={"Content-Length": str(2**40)}).status == 413


def test_idle_and_half_sent_connections_are_closed(daemon, client, web):
    assert daemon.reload({**HTTP, "web": {"idle_s": 0.3}})
    web.call("list")
    assert web.link.sock.recv(1) == b""
    assert daemon.reload({**HTTP, "limits": {"half_sent_s": 0.1}})
    with web.raw_socket() as slow:
        slow.sendall(b"GET /healthz HT")
        assert slow.recv(1) == b""
    assert client.counter("expired_http_connections") == 2
    wait_until(lambda: client.counter("http_connections") == 0)


def test_a_feed_gives_every_result_and_resumes_from_its_last_id(daemon, client, web):
    def push(rows):
        return client.call("push", session="rig", samples=rows, results=True)["results"]

    def read(feed, count):
        rows = []
        while len(rows) < count:
            rows += feed.event("predictions")["rows"]
        return rows

    rows, feed = plant_rows(3000), web.feed(session="rig", interval_ms=20)
    assert feed.event("layout")["fields"] == ["u", "y"]
    assert push(rows[:2000]) == read(feed, 2000)
    last_id, unseen = feed.last_id, push(rows[2000:])
    assert len(feed.event("tests")["status"]["outputs"]["y"]["tests"]) in (0, 5)
    again = Web(daemon).feed({"Last-Event-ID": last_id}, session="rig", topics="predictions,events")
    assert read(again, 1000) == unseen
    client.call("freeze", session="rig")
    assert "frozen" in again.event("events")["text"]
    daemon.stop()  # with both feeds suspended


def test_a_quiet_feed_has_heartbeats_and_ends_with_its_token(daemon, client, web):
    gone = Web(daemon)
    gone.feed(session="*").response.close()
    gone.link.close()
    feed = web.feed(session="nobody")
    assert feed.block() == feed.block() == {"": ""}
    wait_until(lambda: client.counter("subscriptions") == 1)
    (daemon.state / "token").write_text("a-new-token-for-all")
    assert daemon.reload(HTTP)
    assert feed.block() is None


def test_a_stalled_feed_is_bounded_and_told_what_it_missed(daemon, client, web):
    assert daemon.reload({**HTTP, "limits": {"feed_bytes": 65536}})
    client.call("open", session="fast", settings={**SISO, "model": {"family": "linear"}})
    feed, batch, pushed = web.feed(session="fast", topics="predictions"), pack(plant_rows(500)), 0
    while client.counter("missed_predictions") < 20_000:
        pushed = client.call("push", session="fast", samples=batch)["seq"]
        assert pushed < 1_000_000
    accounted = 0
    while accounted < pushed:
        data = feed.event("predictions", "missed")
        assert "rows" not in data or data["rows"][0][0] == accounted
        accounted += len(data["rows"]) if "rows" in data else data["predictions"]
    assert accounted == pushed


def test_a_span_sends_the_least_and_greatest_value_of_each_point(client, web):
    rows = plant_rows(5003)
    rows[4500][1], rows[4600][0] = 99.0, None
    feed, points = web.feed(session="rig", topics="predictions", span=1000, points=100), {}
    client.call("push", session="rig", samples=rows)
    while 5000 not in points or points[5000][1][0] < 5002:
        frame = feed.event("envelope")
        assert abs(frame["time"] - time.time()) < PATIENCE_S
        assert frame["step"] == 10 and len(frame["low"]) <= 101
        points.update((low[0], (low, high)) for low, high in zip(frame["low"], frame["high"]))
    for seq in range(4000, 5003, 10):
        columns = [[v for v in column if v is not None] for column in zip(*rows[seq:seq + 10])]
        low, high = points[seq]
        assert (low[3:5], high[3:5]) == (list(map(min, columns)), list(map(max, columns)))


AWKWARD = {"inputs": ["u"], "outputs": ['y"\\}'], "lags": SISO["lags"]}


def test_metrics_escape_names_and_are_bounded(daemon, client, web):
    client.call("open", session='a",b="c', settings=AWKWARD)
    client.call("push", session='a",b="c', samples=plant_rows(1500))
    rmse = client.call("status", session='a",b="c')["outputs"]['y"\\}']["rmse"]
    assert daemon.reload({**HTTP, "web": {"metrics_outputs": 1}})
    lines = web.send("GET", "/metrics").body.decode().splitlines()
    series = dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    assert float(series[r'narxd_output_rmse{session="a\",b=\"c",output="y\"\\}"}']) == rmse
    assert series["narxd_samples_total"] == "1500" and series["narxd_sessions_left_out"] == "1"
    assert series['narxd_sessions_by_state{state="warming_up"}'] == "1"
    assert not any('"rig"' in name for name in series)
    assert b'session="rig"' in web.send("GET", "/metrics?session=r*").body


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_promtool_accepts_the_metrics(client, web):
    client.call("open", session='a",b="c', settings=AWKWARD)
    client.call("push", session='a",b="c', samples=plant_rows(1500))
    checked = subprocess.run(["promtool", "check", "metrics"], capture_output=True, check=False,
                             input=web.send("GET", "/metrics").body)
    assert checked.returncode == 0, checked.stderr


def test_the_examples_on_the_pages_run(daemon, web, tmp_path):
    ctl = Narxctl(tmp_path, daemon)
    ctl.env.update(NARXD=f"http://{web.address}", TOKEN=web.token, no_proxy="*")
    web.call("open", session="engine", settings=SISO)
    pages = "".join((ROOT / f"docs/{name}.md").read_text()
                    for name in ("reference/http", "guide/dashboard"))
    ctl.shell("".join(re.findall(r"^```sh\n(.*?)^```", pages, re.M | re.S)))
    assert web.call("status", session="spare")["samples"] == 2
    for setting in web.call("describe")["configuration"]:
        assert not setting["name"].startswith("web.") or f"`{setting['name']}`" in pages


def test_clients_that_leave_at_any_moment_leave_nothing_behind(daemon, client, web):
    rng, body = random.Random(7), json.dumps({"session": "rig", "samples": plant_rows(2000)})
    head = f"HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {web.token}\r\n"
    requests = [f"POST /api/push?results {head}Content-Length: {len(body)}\r\n\r\n{body}",
                f"GET /feed?session=rig&span=500&from=0&interval_ms=20 {head}\r\n",
                f"GET /metrics {head}\r\nGET /api/status?session=rig {head}\r\n"]

    def visit():
        with web.raw_socket() as link:
            request = rng.choice(requests).encode()
            link.sendall(request[:rng.choice([None, None, rng.randrange(len(request))])])
            link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER,
                            struct.pack("ii", rng.randrange(2), 0))

    for _ in range(60):
        visit()
    with web.raw_socket() as last:  # accepted after the others, and only half closed
        last.sendall(f"GET /api/list {head}\r\n".encode())
        last.shutdown(socket.SHUT_WR)
        assert last.makefile("rb").read().endswith(b"}]}")
    wait_until(lambda: client.counter("http_connections") == client.counter("subscriptions") == 0)
    assert client.counter("expired_http_connections") == 0
    assert web.call("push", session="rig", samples=[0, 0])["seq"] % 2000 == 1
    for _ in range(10):
        visit()
    daemon.stop()  # with requests under way


def test_the_past_is_read_while_a_rig_keeps_its_session_busy(daemon, client, web):
    slow = {**SISO, "lags": [10, 10, 1], "model": {"family": "mlp", "hidden": [112]}}
    client.call("open", session="slow", settings=slow)
    client.call("push", session="slow", samples=plant_rows(20))
    client.send("push", session="slow", samples=pack(plant_rows(1000) * 100))
    client.call("health")  # which shows that the push has been taken
    assert 20 <= len(web.call("results", session="slow")["rows"]) < 100_000
    assert web.call("events", session="slow")["events"][0]["kind"] == "opened"
    daemon.kill()
