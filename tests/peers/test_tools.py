"""The recipes, run against Node-RED, InfluxDB, Prometheus and Octave.

Each tool listens on loopback alone, and reports to nobody.
"""

import json
import socket
import subprocess
import urllib.request
from urllib.parse import urlencode

import pytest
import yaml
from influxdb import InfluxDBClient

import conftest
from harness import BUILD, PATIENCE_S, ROOT, plant_rows, wait_until
from rigs import Program, port_addresses, results, samples
from test_recipes import ENGINE, OVEN, blocks, recipe, section

ROWS = plant_rows(200)
START = 1_700_000_000
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
new_daemon = conftest.new_daemon


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def ask(port, path, **query):
    url = f"http://127.0.0.1:{port}/{path}?{urlencode(query)}"
    with DIRECT.open(url, timeout=PATIENCE_S) as reply:
        return json.load(reply)


@pytest.fixture
def run(tmp_path):
    """run(*command) starts a program for the length of the test."""
    programs = []

    def launch(*command):
        programs.append(Program(tmp_path / f"{len(programs)}.log", *command).launch())
        return programs[-1]

    yield launch
    for program in programs:
        program.process.kill()
        program.process.wait(PATIENCE_S)


class Oven:
    """A narxd set up by a recipe that takes InfluxDB's writes."""

    def __init__(self, new_daemon, config):
        self.daemon = new_daemon(config).start()
        self.client, tokens = self.daemon.connect(), self.daemon.tokens()
        self.address, self.token = tokens["http"], tokens["write"]
        self.port = int(self.address.split(":")[1])

    def assert_has(self, rows, timed=True):
        assert samples(self.client, len(rows), *OVEN) == rows
        times = [row.get("time") for row in results(self.client, len(rows), "oven")]
        assert times == [START + i if timed else None for i in range(len(rows))]
        assert self.client.counter("refused_influx_writes") == 0


@pytest.fixture
def oven(new_daemon):
    return Oven(new_daemon, recipe("Node-RED"))


def node_red(run, folder, nodes, credentials, messages, pause_ms):
    """Sends the messages to the node "out". With no pause, they all go at once."""
    script = f"""{json.dumps(messages)}.forEach(
        (payload, i) => setTimeout(() => node.send({{payload}}), i * {pause_ms}));"""
    flow = [{"id": "start", "type": "inject", "once": True, "props": [], "wires": [["rig"]]},
            {"id": "rig", "type": "function", "func": script, "outputs": 1, "wires": [["out"]]},
            *nodes]
    flow = [{**node, "z": "tab", **({"x": 0, "y": 0} if "wires" in node else {})} for node in flow]
    (folder / "flows.json").write_text(json.dumps([{"id": "tab", "type": "tab"}, *flow]))
    (folder / "flows_cred.json").write_text(json.dumps(credentials))
    modules = BUILD / "node-red/node_modules"
    (folder / "settings.js").write_text("module.exports = " + json.dumps({
        "uiHost": "127.0.0.1", "uiPort": free_port(), "httpAdminRoot": False,
        "httpNodeRoot": False, "flowFile": "flows.json", "credentialSecret": False,
        "telemetry": {"enabled": False, "updateNotification": False},
        "externalModules": {"autoInstall": False, "palette": {"allowInstall": False}}}))
    return run(modules / ".bin/node-red", "--no-telemetry", "--userDir", folder, "--settings",
               folder / "settings.js").expect("Started flows")


def influx_nodes(oven, version):
    server = {"id": "narxd", "type": "influxdb", "influxdbVersion": version,
              "hostname": "127.0.0.1", "port": oven.port, "database": "oven",
              "url": f"http://{oven.address}"}
    out = {"id": "out", "type": "influxdb out", "influxdb": "narxd", "measurement": "plc",
           "database": "oven", "org": "organisation", "bucket": "oven", "precision": "ms",
           "precisionV18FluxV20": "ms", "wires": []}
    secret = {"token": oven.token} if version == "2.0" else {"username": "", "password": oven.token}
    return [server, out], {"narxd": secret}


@pytest.mark.parametrize("version", ["1.x", "1.8-flux", "2.0"])
def test_node_red_writes_a_burst_over_many_connections(run, tmp_path, oven, version):
    messages = [{"power": power, "temperature": temperature, "time": (START + i) * 1000}
                for i, (power, temperature) in enumerate(ROWS)]
    program = node_red(run, tmp_path, *influx_nodes(oven, version), messages, 0)
    oven.assert_has(ROWS)
    assert "[error]" not in program.log


@pytest.mark.parametrize("version", ["1.x", "2.0"])
def test_node_red_writes_messages_with_no_time(run, tmp_path, oven, version):
    messages = [dict(zip(OVEN[1], row)) for row in ROWS[:10]]
    node_red(run, tmp_path, *influx_nodes(oven, version), messages, 300)
    assert samples(oven.client, 10, *OVEN) == ROWS[:10]


def test_node_red_writes_with_its_own_http_node(run, tmp_path, oven):
    out = {"id": "out", "type": "http request", "method": "POST", "authType": "bearer",
           "url": f"http://{oven.address}/write?db=oven&precision=s", "wires": [[]]}
    lines = [f"plc power={u},temperature={y} {START + i}" for i, (u, y) in enumerate(ROWS[:50])]
    node_red(run, tmp_path, [out], {"out": {"password": oven.token}}, lines, 20)
    oven.assert_has(ROWS[:50])


def test_influxdbs_python_client(oven):
    client = InfluxDBClient("127.0.0.1", oven.port, "anyone", oven.token, "oven", gzip=True)
    assert client.ping() == "narxd"
    client.create_database("oven")
    points = [{"measurement": "plc", "time": START + i, "fields": dict(zip(OVEN[1], row))}
              for i, row in enumerate(ROWS)]
    for _ in range(2):
        assert client.write_points(points, "s", batch_size=64)
    oven.assert_has(ROWS)


def influx(port, statement, *options):
    command = ["influx", "-host", "127.0.0.1", "-port", str(port), *options, "-execute", statement]
    output = subprocess.check_output(command, text=True, timeout=PATIENCE_S)
    assert "ERR" not in output


def test_influxdbs_shell(oven):
    influx(oven.port, f"INSERT plc power=1,temperature=2 {START}", "-database", "oven",
           "-precision", "s", "-username", "anyone", "-password", oven.token)
    oven.assert_has([[1, 2]])


def test_influxdb_passes_its_writes_on_and_stores_the_predictions(run, tmp_path, new_daemon):
    port, udp_port = free_port(), free_port(socket.SOCK_DGRAM)
    udp_input, = blocks(section("InfluxDB"), "toml")
    (tmp_path / "influxdb.conf").write_text(f"""
        reporting-enabled = false
        reporting-disabled = true
        bind-address = "127.0.0.1:{free_port()}"
        [meta]
        dir = "{tmp_path}/meta"
        [data]
        dir = "{tmp_path}/data"
        wal-dir = "{tmp_path}/wal"
        [monitor]
        store-enabled = false
        [http]
        bind-address = "127.0.0.1:{port}"
        {udp_input.replace("8089", str(udp_port))}""")
    program = run("influxd", "-config", tmp_path / "influxdb.conf").expect("Listening for signals")
    oven = Oven(new_daemon, recipe("InfluxDB", udp_port))
    subscription = blocks(section("InfluxDB"), "sql")[0].strip()
    influx(port, "CREATE DATABASE oven")
    influx(port, subscription.replace("TOKEN", oven.token).replace("127.0.0.1:6280", oven.address))
    program.expect("Added new subscription")
    for i, (u, y) in enumerate(ROWS):
        DIRECT.open(f"http://127.0.0.1:{port}/write?db=oven&precision=s",
                    f"plc power={u},temperature={y} {START + i}".encode(), PATIENCE_S).close()
    oven.assert_has(ROWS)

    def query(text):
        text = text.replace("$timeFilter", "time > 0")
        answer, = ask(port, "query", db="models", epoch="s", q=text)["results"]
        return answer.get("series", [{"values": []}])[0]["values"]

    series, annotations = blocks(section("Telegraf"), "sql")[0].splitlines()
    wait_until(lambda: len(query(series)) == len(ROWS) and query(annotations), "the predictions")
    assert query(series) == [[row["time"], row["temperature"], row.get("temperature_pred")]
                             for row in results(oven.client, len(ROWS), "oven")]


def test_prometheus_scrapes_and_loads_the_alert_rules(run, tmp_path, oven):
    config = yaml.safe_load(blocks((ROOT / "docs/reference/http.md").read_text(), "yaml")[0])
    config["scrape_configs"][0].update(
        static_configs=[{"targets": [oven.address]}], scrape_interval="1s",
        authorization={"credentials_file": str(oven.daemon.state / "read-token")})
    config.update({"rule_files": [str(ROOT / "conf/alerts.yml")],
                   "global": {"evaluation_interval": "1s"}})
    (tmp_path / "prometheus.yml").write_text(json.dumps(config))
    oven.client.call("push", session="oven", samples=[[i / 99, *row] for i, row in enumerate(ROWS)])
    port = free_port()
    run("prometheus", f"--config.file={tmp_path}/prometheus.yml",
        f"--storage.tsdb.path={tmp_path}/data",
        f"--web.listen-address=127.0.0.1:{port}").expect("Server is ready")

    def value(query):
        found = wait_until(lambda: ask(port, "api/v1/query", query=query)["data"]["result"], query)
        return found[0]["value"][1]

    assert value('narxd_session_samples_total{session="oven"}') == "200"
    assert value('ALERTS{alertname="NarxdRigSilent", session="oven"}') == "1"
    rules = ask(port, "api/v1/rules")["data"]["groups"][0]["rules"]
    assert {rule["health"] for rule in rules} == {"ok"}


def test_octave_gets_a_prediction_for_each_sample(tmp_path, new_daemon):
    daemon = new_daemon(recipe("MATLAB")).start()
    code, = blocks(section("MATLAB"), "matlab")
    (tmp_path / "rig.m").write_text(
        f"pkg load instrument-control\nrack = {[row[0] for row in ROWS]};\n"
        f"speed = {[row[1] for row in ROWS]};\n"
        + code.replace("9004", str(port_addresses(daemon)[0][1]))
        + 'printf("%.17g\\n", predicted(end - 9:end));')
    output = subprocess.check_output(["octave-cli", "--norc", tmp_path / "rig.m"],
                                     timeout=PATIENCE_S)
    client = daemon.connect()
    assert samples(client, len(ROWS), *ENGINE) == ROWS
    assert list(map(float, output.split())) == [
        row["speed_pred"] for row in results(client, len(ROWS), "engine")[-10:]]
