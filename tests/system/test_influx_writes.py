"""InfluxDB's write requests, as its clients send and resend them."""

import base64
import errno
import gzip
import json
import random
import signal
import time

import pytest

from faults import inject
from harness import SISO, plant_rows, wait_until
from rigs import results, samples
from web import HTTP, Web

CHEAP = {**SISO, "preset": "textbook"}
TIMED = {**CHEAP, "time": "time"}
ROWS = plant_rows(3000)
START = 1_700_000_000
GZIP = {"Content-Encoding": "gzip"}


def lines(first, last, fields="uy", per_second=10**9):
    """One field a line, and a sample a second."""
    return [f"rig,cell=7 {name}={ROWS[i]['uy'.index(name)]} {(START + i) * per_second}\n"
            for i in range(first, last) for name in fields]


def write(web, body, path="/api/v2/write?org=lab&bucket=s", headers=None):
    """The status, and the message of a refusal."""
    response = web.send("POST", path, body if isinstance(body, bytes) else "".join(body), headers)
    if response.status == 204:
        return 204, None
    refusal = json.loads(response.body)
    assert refusal["error"] == refusal["message"] and refusal["code"]
    return response.status, refusal["message"]


def count(client):
    return client.call("open", session="s")["seq"]


@pytest.fixture
def daemon(new_daemon):
    return new_daemon({**HTTP, "web": {"body_bytes": 1 << 20}, "sessions": {"s": TIMED}}).start()


@pytest.fixture
def web(daemon):
    return Web(daemon)


def test_each_version_precision_and_form_of_token_feeds_one_series(daemon, client, web):
    token = web.token
    basic = "Basic " + base64.b64encode(f"anyone:{token}".encode()).decode()
    forms = [("/write?db=s", basic, 10**9), (f"/write?db=s&rp=&precision=u&p={token}", None, 10**6),
             ("/write?db=s&precision=n", f"Bearer {token}", 10**9),
             ("/api/v2/write?bucket=s&precision=s", f"Token {token}", 1),
             ("/api/v2/write?org=&bucket=s%2Fautogen&precision=ms", f"Token anyone:{token}", 1000)]
    for i, (path, header, per_second) in enumerate(forms):
        body = lines(i, i + 1, per_second=per_second)
        wrong = header and header[:-6] + "AAAA"
        assert write(web, body, path.replace(token, "x"), {"Authorization": wrong})[0] == 401
        assert write(Web(daemon, "read"), body, path)[0] == 403
        assert write(Web(daemon), body, path, {"Authorization": header}) == (204, None)
        assert count(client) == i + 1
    assert samples(client, 5, names=("time", "u", "y")) == [[START + i, *ROWS[i]] for i in range(5)]
    for header in (basic, f"Token {token}"):
        response = web.send("GET", f"/api/list?p={token}", None, {"Authorization": header})
        assert response.status == 401
    assert token not in daemon.log


def test_what_clients_ask_before_they_write(web):
    nobody = {"Authorization": None}
    assert {web.send(method, "/ping", None, nobody).status for method in ("GET", "HEAD")} == {204}
    assert json.loads(web.send("GET", "/health", None, nobody).body)["status"] == "pass"
    for path, form in (("/query", "q=CREATE+DATABASE+%22s%22"),
                       ("/query?q=create%20database%20s", "")):
        assert json.loads(web.send("POST", path, form).body) == {"results": [{"statement_id": 0}]}
    assert write(web, "q=SELECT+*+FROM+rig", "/query")[0] == 400


@pytest.mark.parametrize("session", [TIMED, CHEAP], ids=["timed", "unstamped"])
def test_any_cutting_shuffling_and_resending_gives_each_sample_once(new_daemon, session):
    daemon = new_daemon({**HTTP, "sessions": {"s": session}}).start()
    rng, every, done, web = random.Random(3), lines(0, len(ROWS)), 0, Web(daemon)
    while done < len(every):
        first, done = max(done - rng.choice([0, 0, 1, 300]), 0), done + rng.choice([1, 6, 1501])
        body = [*every[first:done], 'log text="a\nrig u=9,y=9 5\n" 7\n', "cpu idle=9i 8\n"]
        rng.shuffle(body)
        data = "".join(body).encode()
        if rng.random() < 0.5:
            members = [gzip.compress(data[:99], 1), gzip.compress(data[99:], 1)]
            assert web.send("POST", "/write?db=s", iter(members), GZIP).status == 204
        else:
            assert write(web, data) == (204, None)
    assert samples(daemon.connect(), len(ROWS)) == ROWS


@pytest.mark.parametrize("session", [TIMED, CHEAP], ids=["timed", "unstamped"])
def test_a_crash_loses_nothing_answered_and_doubles_no_retry(new_daemon, session):
    daemon = new_daemon({**HTTP, "sessions": {"s": session}}).start()
    for first, last in ((0, 50), (50, 80), (50, 90), (90, 100)):
        assert write(Web(daemon), ["same each=1 5\n", *lines(first, last)])[0] == 204
    daemon.kill()
    web = Web(daemon.start())
    assert count(daemon.connect()) == 100
    for first, last in ((50, 90), (90, 120), (90, 130), (130, 140)):
        assert write(web, lines(first, last))[0] == 204
    assert samples(daemon.connect(), 140) == ROWS[:140]


def test_requests_that_overtake_each_other_are_put_in_order(daemon, client):
    webs = [Web(daemon) for _ in range(20)]
    for web in webs:
        web.send("GET", "/ping")
    daemon.process.send_signal(signal.SIGSTOP)
    for i, web in enumerate(reversed(webs)):
        body = "".join(lines(i * 7 % 20, i * 7 % 20 + 1))
        web.link.request("POST", f"/write?db=s&p={web.token}", body)
    daemon.process.send_signal(signal.SIGCONT)
    assert [web.link.getresponse().status for web in webs] == [204] * 20
    assert count(client) == 20 and samples(client, 20) == ROWS[:20]


def test_the_first_request_of_a_burst_waits_for_any_that_it_overtook(web):
    start = time.monotonic()
    assert write(web, lines(1, 2))[0] == 204 and time.monotonic() - start > 0.09


def test_lines_with_no_time_are_never_taken_for_retries(client, web):
    for body in ("m u=1,y=2", "m u=1,y=2", "m u=3", "m y=4"):
        assert write(web, body)[0] == 204
    assert count(client) == 3 and samples(client, 3) == [[1, 2], [1, 2], [3, 4]]


def test_a_refusal_names_its_cause_and_the_good_lines_count(daemon, client, web):
    assert write(web, lines(0, 3) + lines(4, 5))[0] == 204
    for body, words in [(lines(3, 4), "2 of 2 lines refused"), (["m u=\n", *lines(5, 6)], "m u="),
                        (f"rig,cell=7 u=9 {START}000000000", "no later than"),
                        ("rig a=1,b=2 5", 'such as "y"')]:
        status, message = write(web, body)
        assert status == 400 and words in message
    good = "".join(lines(6, 7)).encode()
    for body, path, headers, status, words in [
            (good, "/write?db=t", None, 404, "database not found"),
            (good, "/write?db=*", None, 404, "database not found"),
            (good, "/write", None, 400, "db=oven"),
            (good, "/write?db=s&precision=d", None, 400, "precision must be"),
            (good, "/write?db=s&precision=s", None, 400, "check the precision"),
            (good, "/write?db=s", {"Content-Encoding": "zstd"}, 415, "gzip"),
            (good, "/write?db=s", GZIP, 400, "gzip"),
            (gzip.compress(good)[:-3], "/write?db=s", GZIP, 400, "cut short"),
            (gzip.compress(good + b"\n" * 2**21), "/write?db=s", GZIP, 413, "web.body_bytes")]:
        answer = write(web, body, path, headers)
        assert answer[0] == status and words in answer[1]
    assert samples(client, 5) == ROWS[:3] + ROWS[4:6]
    assert client.counter("refused_influx_writes") == 13 and "2 of 2 lines" in daemon.log


def test_a_busy_session_asks_for_a_retry_and_keeps_what_waits(client, web):
    assert write(web, lines(0, 1, "u"))[0] == 204
    client.call("push", session="s", samples=[])
    status, message = write(web, lines(0, 1, "y") + lines(1, 2))
    assert status == 503 and "another client" in message
    client.call("release", session="s")
    assert write(web, lines(0, 1, "y") + lines(1, 2))[0] == 204
    assert samples(client, 2) == ROWS[:2]


@pytest.mark.unsanitized
def test_a_failing_disk_asks_for_a_retry(new_daemon):
    daemon = new_daemon({**HTTP, "sessions": {"s": CHEAP}})
    faults = inject(daemon)
    web = Web(daemon.start())
    assert write(web, lines(0, 5))[0] == 204
    faults.write_errno = errno.EIO
    assert write(web, lines(5, 10))[0] == 503
    faults.write_errno = 0
    wait_until(lambda: write(web, lines(5, 12))[0] == 204)
    daemon.kill()
    assert count(daemon.start().connect()) == 12


def test_a_session_opened_anew_takes_the_same_times_again(client, web):
    for _ in range(2):
        assert write(web, lines(0, 4))[0] == 204 and count(client) == 4
        client.call("delete", session="s")
        assert write(web, lines(0, 4))[0] == 404 and client.counter("subscriptions") == 0
        client.call("open", session="s", settings=TIMED)


def test_a_write_port_counts_against_the_memory_limit(client, web):
    before = client.counter("memory_bytes")
    assert write(web, lines(0, 4))[0] == 204
    assert client.counter("memory_bytes") > before + (1 << 20)
    client.call("delete", session="s")
    wait_until(lambda: client.counter("memory_bytes") < before)


def test_a_port_entry_renames_and_chooses_and_a_reload_applies_it(daemon, client, web):
    body = "a,cell=1 heat=5,u=6 1\nb,cell=1 heat=1,u=2 1\nb,cell=2 heat=7,u=8 1"
    assert write(web, "a other=1 1")[0] == 400
    port = {"session": "s", "listen": "http", "format": "influx", "measurement": "b",
            "tags": {"cell": "1"}, "names": {"y": "heat"}}
    config = {**HTTP, "sessions": {"s": TIMED}}
    for ports in ([{**port, "format": "json"}], [{**port, "allow": "10.0.0.1"}],
                  [{**port, "precision": "s"}], [port, {**port, "measurement": "a"}]):
        assert not daemon.reload({**config, "ports": ports})
    assert daemon.reload({**config, "ports": [port]})
    assert write(web, body, "/write?db=s&precision=ms")[0] == 204
    assert {"time": 0.001, "u": 2, "y": 1}.items() <= results(client, 1)[0].items()
