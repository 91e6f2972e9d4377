"""An alarm reaches everyone who should hear of it, and lasts."""

import json
import subprocess

import pytest

from harness import ROOT, plant_rows
from mqtt import start
from narxctl import Narxctl
from rigs import Mosquitto
from web import Web

SETTINGS = {"inputs": ["u"], "outputs": ["y"], "preset": "textbook", "lags": [1, 1, 1]}


def test_an_alarm_is_logged_measured_published_and_kept_until_accepted(new_daemon, tmp_path):
    daemon, rows = new_daemon({"http": "127.0.0.1:0"}).start(), plant_rows(1100)
    client = daemon.connect()
    client.call("open", session="oven", settings=SETTINGS)
    client.call("push", session="oven", samples=rows[:1000])
    client.call("reference", session="oven")
    client.call("set", session="oven", settings={"alarms": {"limits": {"u": {"low": -50}}}})
    with Mosquitto(tmp_path) as broker:
        collect = broker.mailbox("narxd/#")
        with start(daemon, broker.url, feeds=[{"session": "*", "topics": ["events"], "qos": 1}]):
            client.call("push", session="oven", samples=[[u, 0.25] for u, _ in rows[1000:]])
            published = [json.loads(payload) for _, payload in collect(1)]
    assert {"kind": "alarm", "fault": "stuck_sensor", "channel": "y", "since": 1000,
            "size": 0.25}.items() <= published[0].items()
    assert "warning: oven: alarm: the sensor of y is stuck at 0.25, since sample 1000" in daemon.log
    client.call("sync", session="oven")
    daemon.kill()

    client, ctl = daemon.start().connect(), Narxctl(tmp_path, daemon)
    status = client.call("status", session="oven")
    assert status["settings"]["alarms"]["limits"]["u"]["low"] == -50
    assert ctl("status", "oven").stdout.startswith("ALARM  the sensor of y is stuck")
    assert "ALARM" in ctl("status").stdout
    stored = client.call("events", session="oven", **{"from": 0})["events"]
    assert [event["fault"] for event in stored if event["kind"] == "alarm"] == ["stuck_sensor"]
    series = b'narxd_alarm{session="oven",fault="stuck_sensor",channel="y",output="y"} 1'
    assert series in Web(daemon).send("GET", "/metrics").body
    Web(daemon).call("accept", session="oven")
    assert client.call("status", session="oven")["alarms"] == []
    assert series not in Web(daemon).send("GET", "/metrics").body


@pytest.mark.unsanitized
def test_the_alert_rules_fire_on_the_daemons_own_series(new_daemon, tmp_path):
    rig = {"session": "oven"}
    alarm = {**rig, "fault": "bias", "channel": "y"}
    cases = [("NarxdPlantAlarm", "narxd_alarm", alarm, "_x30 1x40", "critical"),
             ("NarxdPlantAlarmPassed", "narxd_session_alarms_total", rig, "0x55 1x15", "warning"),
             ("NarxdRigSilent", "narxd_session_silent", rig, "0x30 1x40", "warning"),
             ("NarxdModelInadequate", "narxd_output_verdict", rig, "1x30 2x40", "warning"),
             ("NarxdPortLosesSamples", "narxd_port_lost_samples_total", {}, "0x55 1x15", "warning"),
             ("NarxdUnhealthy", "narxd_healthy", {}, "1x30 0x40", "critical")]

    def firing(alert, minute, labels=None):
        fired = f'ALERTS{{alertname="{alert}", alertstate="firing"}}'
        return {"expr": f"sum without (alertname, alertstate) ({fired})", "eval_time": f"{minute}m",
                "exp_samples": [{"labels": spelt(labels), "value": 1}] if labels else []}

    def spelt(labels):
        return "{" + ",".join(f'{key}="{value}"' for key, value in labels.items()) + "}"

    tests = [{"interval": "1m",
              "input_series": [{"series": name + spelt(labels), "values": values}],
              "promql_expr_test": [firing(alert, 20),
                                   firing(alert, 65, {**labels, "severity": severity})]}
             for alert, name, labels, values, severity in cases]
    (tmp_path / "tests.yml").write_text(
        json.dumps({"rule_files": [str(ROOT / "conf/alerts.yml")], "tests": tests}))
    done = subprocess.run(["promtool", "test", "rules", tmp_path / "tests.yml"],
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    web = Web(new_daemon({"http": "127.0.0.1:0"}).start())
    metrics = web.send("GET", "/metrics").body.decode()
    assert [name for _, name, *_ in cases if f"# TYPE {name} " not in metrics] == []
