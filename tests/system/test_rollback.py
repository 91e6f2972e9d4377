"""Going back to a checkpoint while the plant, the operator's choices and Prometheus go on."""

import json
import math
import random
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import pytest

from harness import PATIENCE_S, SISO, plant_rows, wait_until
from web import HTTP

LINEAR = {**SISO, "preset": "textbook", "model": {"family": "linear"}}


def test_a_frozen_session_stays_frozen_and_the_checkpoint_has_an_event(daemon, client):
    client.call("open", session="s", settings=SISO)
    client.call("push", session="s", samples=plant_rows(1000))
    client.call("checkpoint", session="s", name="good")
    client.call("freeze", session="s")
    client.call("rollback", session="s", name="good")
    daemon.kill()
    client = daemon.start().connect()
    assert client.call("status", session="s")["state"] == "frozen"
    kinds = [event["kind"] for event in client.call("events", session="s")["events"]]
    assert kinds[-3:] == ["checkpoint", "command", "rolled_back"]


@pytest.mark.parametrize("crashes", [False, True])
@pytest.mark.parametrize("stamp", [{}, {"counter": "n"}])
def test_predictions_after_a_rollback_do_not_use_the_old_lags(daemon, client, stamp, crashes):
    rng, rows, y = random.Random(1), [], 0.0
    for n in range(2100):
        u = math.sin(n / 40) + rng.uniform(-1, 1)
        rows.append([n] * len(stamp) + [u, y + rng.gauss(0, 0.01)])
        y = 0.95 * y + 0.2 * u
    columns = client.call("open", session="s", settings={**LINEAR, **stamp})["columns"]
    client.call("push", session="s", samples=rows[:1570])
    client.call("checkpoint", session="s", name="good")
    client.call("push", session="s", samples=rows[1570:1950] + rows[1951:1952])  # the last is held
    rollback = client.send("rollback", session="s", name="good")
    if crashes:
        assert client.reply(rollback)["seq"] == 1951
        daemon.kill()
        client = daemon.start().connect()
        assert client.call("forecast", session="s")["seq"] == 1951
    results = client.call("push", session="s", samples=rows[1952:], results=True)["results"]
    assert results[0][0] == 1951
    residuals = [row[columns.index("y_resid")] for row in results]
    assert None not in residuals[5:] and max(abs(each or 0) for each in residuals) < 0.1
    assert client.call("status", session="s")["counts"]["lost"] == 0


@pytest.mark.unsanitized
def test_prometheus_sees_no_increase_from_a_rollback(new_daemon, tmp_path):
    daemon = new_daemon(HTTP).start()
    client, tokens = daemon.connect(), daemon.tokens()
    client.call("open", session="s", settings=LINEAR)
    client.call("push", session="s", samples=plant_rows(300))
    client.call("checkpoint", session="s", name="good")
    client.call("push", session="s", samples=[*plant_rows(200), [0, None]])
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "narxd", "scrape_interval": "100ms",
        "authorization": {"credentials": tokens["read"]},
        "static_configs": [{"targets": [tokens["http"]]}]}]}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def ask(query):
        url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                    url, timeout=PATIENCE_S) as reply:
                return sum(float(each["value"][1]) for each in json.load(reply)["data"]["result"])
        except urllib.error.URLError:
            return 0

    with subprocess.Popen(["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                           f"--web.listen-address={address}", "--log.level=error"],
                          cwd=tmp_path) as prometheus:
        try:
            scrapes = "count_over_time(narxd_session_samples_total[1h])"
            for _ in range(2):
                before = wait_until(lambda: ask(scrapes))
                client.call("rollback", session="s", name="good")
                wait_until(lambda: ask(scrapes) > before + 1)
            assert ask("narxd_session_samples_total") == 501
            assert ask("increase(narxd_session_samples_total[1h])") == 0
            assert ask("narxd_session_missing_total") == 1
        finally:
            prometheus.kill()
    daemon.kill()
    status = daemon.start().connect().call("status", session="s")
    assert (status["samples"], status["rolled_back"]["samples"]) == (300, 201)
