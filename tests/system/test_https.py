"""HTTPS, and who gets a connection when there are too many."""

import contextlib
import http.client
import json
import socket
import ssl
import subprocess

import pytest

from certificates import certify
from harness import PATIENCE_S, SISO, pack, plant_rows, wait_until
from narxctl import Narxctl
from web import HTTP, Web

NAMES = "DNS:*.example,DNS:rig.lab.example,IP:127.0.0.1"


def secured(pair, **web):
    return {**HTTP, "web": {"cert_file": pair[0], "key_file": pair[1], **web}}


@pytest.fixture
def pair(tmp_path):
    return certify(tmp_path, "rig", NAMES)


@pytest.fixture
def daemon(new_daemon, pair):
    return new_daemon(secured(pair)).start()


def test_requests_large_bodies_and_feeds_go_over_tls(daemon, client, pair, tmp_path):
    web, rows = Web(daemon, authority=pair[0]), plant_rows(20000)
    web.call("open", session="s", settings={**SISO, "preset": "textbook"})
    listener = Web(daemon, authority=pair[0])
    feed = listener.feed(session="s", topics="predictions")
    reply = web.send("POST", "/api/push?session=s&results", pack(rows),
                     {"Content-Type": "application/octet-stream"})
    assert json.loads(reply.body)["seq"] == len(rows) and len(reply.body) > 1 << 20
    while feed.event("predictions")["next"] < len(rows):
        pass
    assert web.send("GET", "/", headers={"Host": "rig.lab.example"}).status == 200
    assert web.send("GET", "/", headers={"Host": "other.lab.example"}).status == 403
    assert Narxctl(tmp_path, daemon)("dashboard").stdout.startswith(f"https://{web.address}/#")

    with contextlib.suppress(ssl.SSLError, OSError):
        listener.link.sock.settimeout(0)
        listener.link.sock.unwrap()  # says farewell
    feed.response.close()
    listener.link.close()
    wait_until(lambda: client.counter("subscriptions") == 0)


def test_plain_http_and_old_tls_get_no_answer(daemon):
    address = daemon.tokens()["https"]
    with contextlib.closing(http.client.HTTPConnection(address, timeout=PATIENCE_S)) as plain, \
            pytest.raises((ConnectionError, http.client.HTTPException)):
        plain.request("GET", "/healthz")
        plain.getresponse()
    statuses = [subprocess.run(
        ["openssl", "s_client", "-connect", address, version, "-cipher", "DEFAULT@SECLEVEL=0"],
        stdin=subprocess.DEVNULL, capture_output=True, timeout=PATIENCE_S).returncode
        for version in ("-tls1_1", "-tls1_2")]
    assert statuses == [1, 0]


def test_a_reload_takes_a_renewed_certificate_and_otherwise_keeps_connections(daemon, pair,
                                                                              tmp_path):
    web = Web(daemon, authority=pair[0])
    web.call("list")
    assert daemon.reload(secured(pair))
    web.call("list")
    Web(daemon, authority=pair[0]).feed(session="*")
    certify(tmp_path, "rig")
    assert daemon.reload(secured(pair))
    assert not daemon.reload(secured((pair[0], pair[0])))
    assert Web(daemon, authority=pair[0]).call("list")["sessions"] == []
    assert daemon.reload(HTTP)
    assert Web(daemon).call("list")["sessions"] == []


def test_a_wrong_certificate_or_key_is_named(new_daemon, pair, tmp_path):
    for files, message in [((pair[0], None), "web.key_file is missing"),
                           ((None, pair[1]), "web.cert_file is missing"),
                           ((pair[0], str(tmp_path / "none")), "No such file"),
                           ((pair[1], pair[1]), "holds no certificate"),
                           ((pair[0], certify(tmp_path, "other")[1]), "do not match")]:
        log = new_daemon(secured(files), "--check").fail_to_start()
        assert message in log and "narxd.yaml:1:" in log


@pytest.mark.parametrize("tls", [False, True])
def test_connections_with_no_token_give_way(new_daemon, pair, tls):
    daemon = new_daemon(secured(pair) if tls else HTTP).start()
    client, authority = daemon.connect(), pair[0] if tls else None
    first = Web(daemon, authority=authority)
    first.call("list")
    with contextlib.ExitStack() as stack:
        strangers = [stack.enter_context(first.raw_socket()) for _ in range(300)]
        wait_until(lambda: client.counter("refused_http_connections") == 45)
        assert strangers[0].recv(1) == b""
        for path in ("/api/list", "/metrics", "/healthz"):
            assert Web(daemon, authority=authority).send("GET", path).status == 200
        first.call("list")
        wait_until(lambda: client.counter("http_connections") == 256)
        with pytest.raises(BlockingIOError):
            strangers[-1].setblocking(False)
            strangers[-1].recv(1, socket.MSG_PEEK)


def test_those_that_are_only_to_be_refused_give_way_to_each_other(new_daemon):
    daemon = new_daemon({**HTTP, "web": {"connections": 1}}).start()
    first = Web(daemon)
    first.call("list")
    with contextlib.ExitStack() as stack:
        for _ in range(50):
            stack.enter_context(first.raw_socket())
        assert Web(daemon).send("GET", "/healthz").status == 503
        first.call("list")
