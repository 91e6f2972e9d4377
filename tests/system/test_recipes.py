"""The recipes and examples in the docs, with each tool's bytes replayed."""

import gzip
import io
import json
import os
import re
import socket
import struct
import subprocess
import sys
import tomllib

import pytest
import yaml

from harness import BUILD, PATIENCE_S, ROOT, plant_rows
from rigs import (PYTHON_PACKAGE, Mosquitto, bridge, port_addresses, results, samples, send_tcp,
                  udp_socket)
from web import Web

ROWS = plant_rows(200)
ENGINE, OVEN = ("engine", ("rack", "speed")), ("oven", ("power", "temperature"))


def blocks(text, language):
    return re.findall(f"```{language}\n(.*?)```", text, re.S)


def section(title):
    return (ROOT / "docs/guide/recipes.md").read_text().split(f"\n## {title}")[1].split("\n## ")[0]


def recipe(title, peer_port=None):
    """Its configuration, listening on any free port and sending to `peer_port`."""
    text = re.sub(r'(listen: "[^"]*:|http: .*:)\d+', r"\g<1>0", blocks(section(title), "yaml")[0])
    return yaml.safe_load(re.sub(r'(to: "[^"]*:)\d+', rf"\g<1>{peer_port}", text))


def start(new_daemon, config):
    daemon = new_daemon(config).start()
    return daemon.connect(), (port_addresses(daemon) or [None])[0]


def last_predictions(client):
    return [row["speed_pred"] for row in results(client, 200, "engine")[-2:]]


def test_labview_flattens_an_array_of_doubles(new_daemon):
    client, address = start(new_daemon, recipe("LabVIEW"))
    with socket.create_connection(address, PATIENCE_S) as rig, rig.makefile("rb") as replies:
        for first, second in zip(ROWS[::2], ROWS[1::2]):
            rig.sendall(struct.pack(">i4d", 4, *first, *second))
            reply = struct.unpack(">i2d", replies.read(20))
    assert samples(client, 200, *ENGINE) == ROWS and reply == (2, *last_predictions(client))


@pytest.mark.parametrize("decimate", [1, 4])
def test_labview_gets_one_reply_for_each_array_however_they_travel(new_daemon, decimate):
    config = recipe("LabVIEW")
    config["sessions"]["engine"].update(preset="textbook", decimate=decimate)
    config["ports"][0]["reply"] = ["seq"]
    client, address = start(new_daemon, config)
    sizes = [2, 3, 1, 0, 9000, 1, 5000, 0]
    arrays = [struct.pack(f">i{2 * size}d", 2 * size, *range(2 * size)) for size in sizes]
    arrays.insert(2, struct.pack(">i3d", 3, 1, 2, 3))  # not whole pairs
    sizes.insert(2, 0)
    data, replies = io.BytesIO(send_tcp(address, b"".join(arrays))), []
    while prefix := data.read(4):
        count, = struct.unpack(">i", prefix)
        replies.append(struct.unpack(f">{count}d", data.read(8 * count)))
    assert len(replies) == len(sizes) and (decimate > 1 or list(map(len, replies)) == sizes)
    assert sum(replies, ()) == tuple(range(client.call("open", session="engine")["seq"]))


@pytest.mark.parametrize("change, data", [
    ({"prefix": "none"}, struct.pack(">4d", 1.5, 2, 3, 4.25)),
    ({"prefix": "records"}, struct.pack(">i4d", 2, 1.5, 2, 3, 4.25)),
    ({"prefix": "bytes"}, struct.pack(">i4d", 32, 1.5, 2, 3, 4.25)),
    ({"format": "text", **dict.fromkeys(["prefix", "byte_order", "reply"])},
     b"1,500000\t2,000000\r\n3,000000\t4,250000\r\n")])
def test_labviews_other_layouts(new_daemon, change, data):
    config = recipe("LabVIEW")
    port = {**config["ports"][0], **change}
    config["ports"] = [{key: value for key, value in port.items() if value}]
    client, address = start(new_daemon, config)
    send_tcp(address, data)
    assert samples(client, 2, *ENGINE) == [[1.5, 2], [3, 4.25]]


def test_simulink_packs_bytes_and_receives_on_a_port_of_its_own(new_daemon):
    with udp_socket() as sender, udp_socket() as receiver:
        client, address = start(new_daemon, recipe("Simulink", receiver.getsockname()[1]))
        steps = [step for step in range(201) if step != 50]
        for step, (rack, speed) in zip(steps, ROWS):
            sender.sendto(struct.pack("<dfd", step, rack, speed), address)
            reply = struct.unpack("<2d", receiver.recv(99))
            assert reply[0] == step
    assert reply[1] == last_predictions(client)[1]
    assert client.call("status", session="engine")["counts"]["lost"] == 1


def test_arduino_prints_for_the_serial_plotter(new_daemon):
    config = recipe("Arduino")
    client, address = start(new_daemon, config)
    send_tcp(address, b"Starting...\r\npower:0.5000,temperature:20.1000\r\n"
             b"power:ovf,temperature:nan\r\npower:-0.7000,temperature:inf,\r\n")
    assert samples(client, 3, *OVEN) == [[0.5, 20.1], [None, None], [-0.7, None]]
    config["ports"][0]["cut_start"] = True
    client, address = start(new_daemon, config)
    send_tcp(address, b"0\t20.10\t\r\n0.60\t20.20\t\r\n0.70\t20.30\t\r\n")
    assert samples(client, 2, *OVEN) == [[0.6, 20.2], [0.7, 20.3]]


@pytest.mark.parametrize("output", ["influxdb_v2", "socket_writer"])
def test_telegraf_sends_one_tag_a_line_and_takes_predictions_back(new_daemon, output):
    first, second = map(tomllib.loads, blocks(section("Telegraf"), "toml"))
    settings, = {**first["outputs"], **second["outputs"]}[output]
    assert first["agent"]["precision"] == first["agent"]["interval"]
    times = [(1700000000 + second) * 10**9 for second in range(200)]
    lines = [f'opcua,host=cell,id=ns\\=2;s\\={name} {name}={row[column]},'
             f'Quality="The operation succeeded.\nStatusGood (0x0)" {time}\n'
             for column, name in enumerate(OVEN[1]) for row, time in zip(ROWS, times)]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        daemon = new_daemon({**recipe("Telegraf", listener.getsockname()[1]), "ports": [
            {"session": "oven", "listen": "tcp://127.0.0.1:0", "format": "influx"}]}).start()
        client, web = daemon.connect(), Web(daemon)
        if output == "socket_writer":
            assert settings["startup_error_behavior"] == "retry"
            send_tcp(port_addresses(daemon)[0], "".join(lines).encode())
        else:
            for batch in (lines[:250], lines[250:]):
                assert web.send("POST", f"/api/v2/write?bucket={settings['bucket']}&org=",
                                iter([gzip.compress("".join(batch).encode())]),
                                {"Authorization": f"Token {web.token}",
                                 "Content-Encoding": "gzip"}).status == 204
        with listener.accept()[0] as link, link.makefile() as feed:
            link.settimeout(PATIENCE_S)
            predictions = (line for line in feed if line.startswith("narxd,session=oven "))
            forwarded = [next(predictions).split() for _ in ROWS]
    assert samples(client, 200, *OVEN) == ROWS and client.counter("port_bad_records") == 0
    assert [int(line[2]) for line in forwarded] == times and "temperature_pred=" in forwarded[-1][1]


def test_plotjuggler_gets_numbers_and_a_timestamp_in_every_datagram(new_daemon):
    with udp_socket() as viewer:
        client, _ = start(new_daemon, recipe("PlotJuggler", viewer.getsockname()[1]))
        client.call("push", session="engine", samples=ROWS)
        messages = [json.loads(viewer.recv(9999), parse_constant=pytest.fail) for _ in range(201)]
    assert all(message["timestamp"] > 1e9 for message in messages)
    assert {type(value) for message in messages for value in message.values()} <= {int, float, str}
    assert any("speed_pred" in message for message in messages)


def test_mqtt(daemon, client, tmp_path):
    config = recipe("MQTT")
    with Mosquitto(tmp_path) as broker:
        collect = broker.mailbox("narxd/oven")
        config.update(broker=broker.url, feeds=[{**config["feeds"][0], "qos": 1}])
        with bridge(daemon, broker.url, **config).launch().expect("connected"):
            broker.publish("cell/oven", ['{"n": 7, "heater": {"power": 0.7}, "temperature": 20.4}'])
            assert {"n": 7, "power": 0.7}.items() <= json.loads(collect(1)[0][1]).items()


@pytest.mark.parametrize("page", ["guide/recipes", "reference/python"])
def test_python(daemon, page):
    code = "".join(blocks((ROOT / f"docs/{page}.md").read_text(), "python"))
    settings = {"PYTHONPATH": str(PYTHON_PACKAGE), "PATH": str(BUILD),
                "NARX_ADDRESS": str(daemon.socket)}
    assert subprocess.check_output([sys.executable, "-W", "error", "-c", code], timeout=PATIENCE_S,
                                   env={**os.environ, **settings}, cwd=daemon.folder)


def test_the_example_files_are_valid(tmp_path):
    for program, page, example in [("narxd", "ports", "rigs"), ("narxd-mqtt", "mqtt", "mqtt")]:
        text = (ROOT / f"docs/reference/{page}.md").read_text()
        (tmp_path / page).write_text(blocks(text, "yaml")[0])
        for path in (tmp_path / page, ROOT / f"conf/{example}.yaml"):
            subprocess.run([BUILD / program, "--config", path, "--check"], check=True)
