"""The same samples give the same results, bit for bit, through every way in."""

import http.client
import json
import struct

import pytest

from harness import pack, plant_rows
from narxctl import Narxctl
from rigs import Mosquitto, bridge, port_addresses, results, send_datagrams, send_tcp

import narxd

SESSION = {"inputs": ["u"], "outputs": ["y"]}
ROWS = plant_rows(1500)
ROWS[700][1] = ROWS[900][0] = None


def pairs(row):
    return {name: value for name, value in zip("uy", row) if value is not None}


RECORDS = {
    "text": [b"%s,%s\n" % tuple(str(value).encode() for value in row) for row in ROWS],
    "json": [json.dumps(pairs(row)).encode() + b"\n" for row in ROWS],
    "packed": [struct.pack(">2d", *struct.unpack("<2d", pack([row]))) for row in ROWS],
    "influx": ["".join(f"m {name}={value} {time}\n" for name, value in pairs(row).items()).encode()
               for time, row in enumerate(ROWS)],
}


def post(daemon, request, **parameters):
    tokens = daemon.tokens()
    link = http.client.HTTPConnection(tokens["http"])
    link.request("POST", f"/api/{request}", json.dumps(parameters),
                 {"Authorization": f"Bearer {tokens['write']}"})
    assert link.getresponse().status == 200
    link.close()


@pytest.mark.unsanitized
def test_every_way_in_gives_the_same_results(new_daemon, tmp_path):
    ports = [{"session": f"{form}-{transport}", "listen": f"{transport}://127.0.0.1:0",
              "format": form, **({"byte_order": "big"} if form == "packed" else {})}
             for form in RECORDS for transport in ("tcp", "udp")]
    names = [port["session"] for port in ports] + ["mqtt", "http", "python", "libnarx"]
    daemon = new_daemon({"http": "127.0.0.1:0", "ports": ports,
                         "sessions": dict.fromkeys([*names, "rpc"], SESSION)}).start()
    client = daemon.connect()

    client.call("push", session="rpc", samples=ROWS)
    for port, address in zip(ports, port_addresses(daemon)):
        records = RECORDS[port["format"]]
        if port["listen"].startswith("tcp"):
            send_tcp(address, b"".join(records))
        else:
            send_datagrams(client, address,
                           [b"".join(records[i:i + 13]) for i in range(0, len(records), 13)])
    with Mosquitto(tmp_path) as broker, bridge(daemon, broker.url, samples=[
            {"topic": "rig", "session": "mqtt", "format": "json"}]).launch().expect("connected"):
        broker.publish("rig", map(json.dumps, ROWS))
        results(client, len(ROWS), "mqtt")
    post(daemon, "push", session="http", samples=ROWS)
    with narxd.connect(daemon.socket) as python:
        python.open("python").send(ROWS)
    narxctl = Narxctl(tmp_path, daemon)
    narxctl("feed", "libnarx", narxctl.write("rows.csv", ROWS))

    expected = results(client, len(ROWS), "rpc")
    assert sum("y_pred" in row for row in expected) > 1200
    for name in names:
        assert results(client, len(ROWS), name) == expected, name
