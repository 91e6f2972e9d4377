"""The Debian package and its units, under a real systemd."""

import json
from pathlib import Path

import pytest

from certificates import certify
from container import boot
from harness import BUILD, wait_until
from jetstream import MAPPING
from test_install import make, run

pytestmark = pytest.mark.unsanitized

SETTINGS = "/etc/narxd/narxd.yaml"
DROP_IN = "/etc/systemd/system/narxd.service.d/test.conf"
OVEN = "sessions: {oven: {inputs: [u], outputs: [y]}}\n"
STRANGER = "setpriv --reuid nobody --regid nogroup"


@pytest.fixture(scope="module")
def booted(tmp_path_factory):
    with boot(tmp_path_factory.mktemp("root")) as container:
        make("deb")
        [package] = BUILD.glob(f"narxd_{run(BUILD / 'narxd', '--version').split()[1]}_*.deb")
        container.run("cat > /tmp/narxd.deb", package.read_bytes())
        yield container


@pytest.fixture
def machine(booted):
    booted.run("dpkg --no-triggers --install /tmp/narxd.deb")
    yield booted
    booted.run("""dpkg --no-triggers --purge narxd
                  rm -rf /var/lib/narxd /etc/credstore /etc/systemd/system/narxd*.d
                  systemctl reset-failed""")


def samples(machine):
    return json.loads(machine.run("narxctl status oven --json"))["samples"]


def feed(machine):
    machine.run("""narxctl open oven --inputs u --outputs y
                   narxctl simulate s1 --samples 500 | narxctl feed oven -""")


def test_the_package_starts_serves_its_group_and_upgrades_in_place(machine):
    assert (machine.show("ActiveState"), machine.show("UnitFileState")) == ("active", "enabled")
    assert machine.run(f"stat -c %U /proc/{machine.show('MainPID')}") == "narxd"
    feed(machine)
    assert "oven" in machine.run(f"{STRANGER} --groups narxd narxctl status")
    refused = machine.attempt(f"{STRANGER} --clear-groups narxctl status")
    assert refused.returncode and b"owner and group" in refused.stderr
    assert machine.attempt(f"{STRANGER} --groups narxd cat /var/lib/narxd/token").returncode
    assert machine.run("python3 -c 'import narxd; print(narxd.__file__)'").startswith("/usr/lib")

    machine.write(SETTINGS, "log: debug\n")
    before = machine.show("MainPID")
    machine.run("dpkg --no-triggers --install /tmp/narxd.deb")
    assert machine.show("MainPID") != before and samples(machine) == 500
    assert machine.run(f"cat {SETTINGS}") == "log: debug"

    machine.run("dpkg --no-triggers --purge narxd")
    assert machine.show("ActiveState") == "inactive"
    assert "narxd.db" in machine.run("ls /var/lib/narxd")


def test_a_client_starts_it_and_the_watchdog_restarts_it(machine):
    feed(machine)
    machine.write(DROP_IN, "[Service]\nWatchdogSec=2\nWatchdogSignal=SIGKILL\nRestartSec=0\n")
    machine.run("systemctl stop narxd.service; systemctl daemon-reload")
    assert (machine.show("ActiveState"), machine.show("Result")) == ("inactive", "success")
    assert samples(machine) == 500

    pinged = machine.show("WatchdogTimestampMonotonic")
    wait_until(lambda: machine.show("WatchdogTimestampMonotonic") != pinged, "a ping")
    machine.run(f"kill -STOP {machine.show('MainPID')}")
    wait_until(lambda: machine.show("NRestarts") != "0", "a restart")
    assert samples(machine) == 500


def test_reload_takes_a_good_file_and_refuses_a_bad_one(machine):
    pid = machine.show("MainPID")
    machine.write(SETTINGS, OVEN)
    machine.run("systemctl reload narxd")
    assert "oven" in machine.run("narxctl status")

    # The file is valid, but its port is taken.
    port = "{session: oven, listen: 'tcp://127.0.0.1:9001', format: text}"
    machine.run("systemd-run --unit holder systemd-socket-activate -l 127.0.0.1:9001 true")
    wait_until(lambda: "9001" in machine.run("ss -ltn"), "the port to be taken")
    machine.write(SETTINGS, f"{OVEN}ports: [{port}]\n")
    assert machine.attempt("systemctl reload narxd").returncode

    machine.write(SETTINGS, "sesions: {}\n")
    assert machine.attempt("systemctl reload narxd").returncode
    errors = f"journalctl --output cat --priority err _PID={pid}"
    wait_until(lambda: "narxd.yaml:1:1" in machine.run(errors), "the error in the journal")
    assert "ready;" not in machine.run(errors)
    assert "ready;" in machine.run(errors.replace("err", "info"))
    assert machine.show("MainPID") == pid and samples(machine) == 0

    assert machine.attempt("systemctl restart narxd").returncode
    assert (machine.show("ExecMainStatus"), machine.show("NRestarts")) == ("78", "0")


def test_tokens_come_from_credentials_on_an_activated_port(machine):
    token = "a-token-for-this-test"
    machine.write("/etc/credstore/narxd.token", token)
    machine.write("/etc/systemd/system/narxd.socket.d/tcp.conf",
                  "[Socket]\nListenStream=127.0.0.1:6279\n")
    machine.run("systemctl daemon-reload; systemctl restart narxd.socket")
    remote = "narxctl --connect 127.0.0.1:6279 status"
    machine.run(f"NARX_TOKEN={token} {STRANGER} --clear-groups {remote}")
    machine.run(f"{STRANGER} --groups narxd {remote}")
    assert b"token" in machine.attempt(f"{STRANGER} --clear-groups {remote}").stderr
    assert token not in machine.run("journalctl")


def test_https_is_served_and_linked_under_the_certificates_name(machine, tmp_path):
    for source, name in zip(certify(tmp_path, "rig", "DNS:*.example,DNS:rig.example,IP:127.0.0.1"),
                            ("cert", "key")):
        machine.run(f"install -m 640 -g narxd /dev/stdin /etc/narxd/{name}.pem",
                    Path(source).read_bytes())
    machine.write(SETTINGS, "http: 0.0.0.0:6280\n"
                  "web: {cert_file: /etc/narxd/cert.pem, key_file: /etc/narxd/key.pem}\n")
    machine.run("systemctl restart narxd; systemctl reload narxd")
    assert machine.run("narxctl dashboard").startswith("https://rig.example:6280/#token=")
    health = machine.run("curl -sS --cacert /etc/narxd/cert.pem https://127.0.0.1:6280/healthz")
    assert health == "ok"


def test_the_bridge_signs_in_with_a_credential_and_reaches_the_socket(machine):
    assert machine.show("UnitFileState", "narxd-mqtt") == "disabled"
    machine.write("/etc/credstore/narxd-mqtt.password", "secret")
    machine.write("/tmp/broker.conf", "listener 1883 127.0.0.1\npassword_file /tmp/passwords\n")
    machine.run("""mosquitto_passwd -c -b /tmp/passwords narxd secret
                   chmod 644 /tmp/passwords
                   systemd-run mosquitto -c /tmp/broker.conf
                   echo 'username: narxd' >> /etc/narxd/mqtt.yaml
                   systemctl start narxd-mqtt""")
    publish = "mosquitto_pub -h 127.0.0.1 -u narxd -P secret -t cell/oven -m '[0.7, 20.4]'"
    wait_until(lambda: machine.attempt(f"{publish}; narxctl status oven").returncode == 0
               and samples(machine), "a sample through the bridge")


def test_a_member_signs_in_serves_its_group_and_hands_over_on_stop(machine):
    assert machine.show("UnitFileState", "narxd-nats") == "disabled"
    machine.write("/etc/credstore/narxd-nats.password", "secret")
    machine.write("/tmp/nats.conf", f"""listen: 127.0.0.1:4222
                  jetstream: {{store_dir: /tmp/jetstream}}
                  authorization: {{user: narxd, password: secret}}
                  mappings: {{{MAPPING % 1}}}""")
    machine.run("""systemd-run nats-server -c /tmp/nats.conf
                   printf '%s\\n' 'username: narxd' 'replicas: 1' 'stream_bytes: 2e6' \\
                       'lease_s: 0.8' >> /etc/narxd/nats.yaml
                   systemctl start narxd-nats""")
    ctl = "setpriv --reuid nobody --regid narxd --clear-groups narxctl --connect " \
          "/run/narxd-nats/nats.sock"
    wait_until(lambda: machine.attempt(f"{ctl} open oven --outputs y").returncode == 0)
    machine.run("systemctl stop narxd-nats")
    assert machine.show("Result", "narxd-nats") == "success"
    wait_until(lambda: "handed over shard 0" in machine.run("journalctl -u narxd-nats"))
