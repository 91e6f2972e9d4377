"""A cluster as its users meet it, on one nats-server."""

import json
import os
import signal
import socket
import subprocess
import tempfile

import pytest

import mqtt
from certificates import certify
from harness import BUILD, ROOT, SISO, plant_rows, wait_until
from jetstream import Cluster, Rig
from narxctl import SPEC, Narxctl
from ordeal import check_against, start_plants


@pytest.fixture
def new_cluster():
    with tempfile.TemporaryDirectory(prefix="narxd-") as folder:
        yield lambda **options: Cluster(folder, **{"lease_s": 0.8, **options})


@pytest.fixture(scope="module")
def shared():
    with tempfile.TemporaryDirectory(prefix="narxd-") as folder, \
            Cluster(folder, mqtt=True, lease_s=0.8) as cluster:
        cluster.start_members(1)
        yield cluster


def lines(cluster, kind, session, count):
    """Waits for `count` of them."""
    def enough():
        found = cluster.outputs().get((kind, session), [])
        return len(found) >= count and found
    return wait_until(enough, f"{count} {kind}")


def test_narxctl_opens_commands_and_finds_a_session(shared, tmp_path, daemon):
    ctl = Narxctl(tmp_path, daemon)
    assert "stands alone" in ctl("cluster").stdout
    ctl.env["NARX_ADDRESS"] = str(shared.members[0].socket)
    ctl("open", "oven", *SPEC)
    assert "narxd.in.samples.oven" in ctl("cluster", "oven", "format=text").stdout
    assert "format" in ctl("cluster", "oven", "format=texts", status=1).stderr
    Rig(shared, "oven").send("".join(f"{u},{y}\n" for u, y in plant_rows(300)))
    assert "From sample 300 on" in ctl("freeze", "oven").stdout
    assert ctl.json("status", "oven")["state"] == "frozen"
    assert "frozen" in ctl("status", "ov*").stdout
    shard = ctl.json("cluster", "oven")["shard"]
    assert ["oven", str(shard), "member0"] in map(str.split, ctl("cluster").stdout.splitlines())

    ctl("export", "oven", "oven.narx")
    ctl("import", "copy", "oven.narx")
    Rig(shared, "copy").send("[0.1, 0.2]")
    assert lines(shared, "results", "copy", 1)[0]["seq"] == 300
    ctl("delete", "oven")
    assert "no session" in ctl("cluster", "oven", status=1).stderr
    assert "through NATS" in ctl("feed", "copy", ctl.write("run.csv", [[1, 2]]), status=1).stderr
    for name in ("a.b", "a>", "a b", "a/b"):
        assert "NATS subjects" in ctl("open", name, *SPEC, status=1).stderr


def test_an_mqtt_rig_sends_and_a_subscriber_hears(shared):
    shared.call("open", session="cell", settings=SISO)
    viewer = shared.connect(60)
    viewer.subscribe("narxd.out.results.cell")
    with socket.create_connection(("127.0.0.1", shared.mqtt_ports[0])) as link:
        link.sendall(mqtt.packet(mqtt.CONNECT, b"\0\4MQTT\4\2\0\0\0\3rig"))
        assert link.recv(4) == mqtt.packet(mqtt.CONNACK, b"\0\0")
        link.sendall(mqtt.message("narxd/in/samples/cell", '{"u": 0.5, "y": 2}', 1, 1))
        result = json.loads(viewer.receive()[2])
    assert (result["session"], result["seq"], result["u"], result["y"]) == ("cell", 0, 0.5, 2)


def test_a_repeated_message_or_command_counts_once_and_a_missing_one_is_a_gap(shared):
    shared.call("open", session="serial", settings=SISO)
    link = shared.connect()
    for number in (1, 2, 2, 1, 3, 5):
        link.request("narxd.in.samples.serial", f"[{number}, 0]", {"Narxd-Serial": f"r {number}"})
    assert [(row["u"], int(row["flags"]) & 4) for row in lines(shared, "results", "serial", 4)] == [
        (1, 0), (2, 0), (3, 0), (5, 4)]
    for _ in range(2):
        link.request("narxd.in.commands.serial", '{"request": "reset", "id": "once"}')
    events = shared.call("events", session="serial")["events"]
    assert [event["text"] for event in events].count("reset: covariance") == 1


def test_bad_messages_are_refused_and_stop_nothing(shared):
    shared.call("open", session="sturdy", settings=SISO)
    link, replies = shared.connect(), shared.connect(60)
    replies.subscribe("narxd.out.replies.*")
    for junk in (b"", b"[1]", b"\xc1", b"{", b'{"request": 5}', b'{"id": "a.b"}'):
        link.request("narxd.in.commands.sturdy", junk)
    link.request("narxd.in.samples.nobody", "[1, 2]")
    link.request("narxd.in.samples.sturdy", "[1, 2]", {"Narxd-Serial": "no number"})
    for number, (command, cause) in enumerate([
            ({}, "request is missing"), ({"request": "frieze"}, "freeze"),
            ({"request": "push", "samples": [1, 2]}, "does not serve")]):
        link.request("narxd.in.commands.sturdy", json.dumps({**command, "id": f"c{number}"}))
        subject, _, reply, _ = replies.receive()
        assert subject.endswith(f".c{number}") and cause in json.loads(reply)["error"]["message"]
    assert "deep" in shared.refusal("set", session="sturdy",
                                    settings=json.loads("[" * 20 + "]" * 20)).message
    place = shared.call("cluster", session="sturdy")
    assert (place["seq"], place["bad_records"]) == (0, 1)
    assert "nobody, which is no session" in shared.members[0].expect("nobody").log
    assert "dropped shard" not in shared.members[0].log


def test_members_share_hand_over_and_take_over(new_cluster, daemon):
    with new_cluster(shards=4) as cluster:
        first, = cluster.start_members(1)
        plants = start_plants(cluster, 4, 0.02)
        cluster.call("open", session="late", settings={**SISO, "counter": "n"})
        Rig(cluster, "late").send(json.dumps([[n, n % 2, 0] for n in (*range(50), 51)]))
        second, = cluster.start_members(1)
        first.expect("handed over")
        first.stop()
        wait_until(lambda: cluster.call("health")["healthy"])
        assert "a whole lease" not in second.log
        first.launch().expect("took shard")
        plants[0].wait_for(100)
        second.kill()
        assert check_against(daemon, cluster, plants)[0] > 400
        # Giving up on sample 50 needs a clock, which reaches the session through its stream.
        assert [row["n"] for row in lines(cluster, "results", "late", 51)] == [*range(50), 51]


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_shard_outlives_its_daemon(new_cluster, fault):
    with new_cluster(shards=1) as cluster:
        member, = cluster.start_members(1)
        cluster.call("open", session="s", settings=SISO)
        rig = Rig(cluster, "s")
        rig.send(json.dumps(plant_rows(10)))
        lines(cluster, "results", "s", 10)
        os.kill(*member.children(), fault)
        rig.send("[1, 2]")
        assert [row["seq"] for row in lines(cluster, "results", "s", 11)] == list(range(11))


def test_a_member_that_lost_its_lease_publishes_nothing(new_cluster):
    with new_cluster(shards=1) as cluster:
        member, = cluster.start_members(1)
        cluster.call("open", session="s", settings=SISO)
        link = cluster.connect()
        # A claim that no heartbeat tells of, so only the stream's condition can stop the member.
        claim = link.request("narxd.log.0.lease", "another")["seq"]
        Rig(cluster, "s").send("[1, 2]")
        assert [row["seq"] for row in lines(cluster, "results", "s", 1)] == [0]
        assert "another member has written" in member.log
        assert link.read_stream("narxd-0-out", claim)[0][1:] == ("narxd.log.0.lease", b"member0")


@pytest.mark.unsanitized
def test_streams_are_bounded_and_a_loss_is_announced(new_cluster):
    with new_cluster(shards=1, stream_bytes=1 << 20) as cluster:
        member, = cluster.start_members(1)
        cluster.call("open", session="s", settings=SISO)
        rig, padded = Rig(cluster, "s"), "[1, 2]" + " " * 50_000

        def state(kind):
            return rig.link.api(f"STREAM.INFO.narxd-0-{kind}")["state"]

        for _ in range(45):
            rig.send(padded)
            cluster.holder("s")
        assert state("in")["first_seq"] > 1 and state("snapshots")["messages"] == 1
        member.kill()
        member.launch().expect("took shard")
        assert [row["seq"] for row in lines(cluster, "results", "s", 45)] == list(range(45))
        assert "lost" not in member.log

        member.stop()
        for _ in range(30):
            rig.send(padded)
        kept = state("in")["messages"]
        member.launch().expect(f"has lost {30 - kept} messages")
        after = lines(cluster, "results", "s", 45 + kept)[45:]
        assert [int(row["flags"]) & 4 for row in after] == [4] + [0] * (kept - 1)
        assert [event["kind"] for event in cluster.outputs()["events", "s"]].count("lost") == 1


@pytest.mark.unsanitized
def test_a_replay_that_reads_other_inputs_says_so(new_cluster):
    with new_cluster(shards=1) as cluster:
        member, = cluster.start_members(1)
        cluster.call("open", session="s", settings=SISO)
        member.kill()
        # As if the last holder had read the first input from a replica that differs.
        cluster.connect().request("narxd.log.0.lease", "", {"Narxd-Position": "0 0 1 1 0 12345"})
        member.launch().expect("differs")
        wait_until(lambda: lines(cluster, "events", "s", 1)[-1]["kind"] == "lost")


@pytest.mark.unsanitized
def test_a_takeover_on_another_kernel_repeats_no_result(new_cluster):
    with new_cluster(shards=1) as cluster:
        first, = cluster.start_members(1)
        cluster.call("open", session="s", settings=SISO)
        if cluster.call("status", session="s")["kernel"] in ("baseline", "neon"):
            pytest.skip("this CPU has one kernel")
        rig = Rig(cluster, "s")
        rig.send(json.dumps(plant_rows(300)))
        before = lines(cluster, "results", "s", 300)
        first.kill()
        cluster.add_member(["env", "NARX_KERNEL=baseline"]).launch().expect("may differ slightly")
        rig.send("[0, 0]")
        after = lines(cluster, "results", "s", 301)
        assert after[:-1] == before and after[-1]["seq"] == 300


@pytest.mark.unsanitized
def test_tls_and_a_password(new_cluster, tmp_path):
    cert, key = certify(tmp_path, "server", "DNS:localhost")
    own_cert, own_key = certify(tmp_path, "member")
    for word in ("right", "wrong"):
        (tmp_path / word).write_text(f"{word}\n")
    with new_cluster(shards=1, server_settings=f"""
            tls: {{cert_file: "{cert}", key_file: "{key}", ca_file: "{own_cert}", verify: true}}
            authorization: {{user: narxd, password: right}}""") as cluster:
        port = cluster.ports[0]
        cluster.settings.update(servers=f"tls://localhost:{port}", ca_file=cert, username="narxd",
                                password_file=str(tmp_path / "right"), cert_file=own_cert,
                                key_file=own_key)
        cluster.start_members(1)
        assert cluster.call("open", session="s", settings=SISO)["created"]
        wrong = cluster.add_member(password_file=str(tmp_path / "wrong")).launch()
        assert wrong.process.wait() == 78 and "Authorization" in wrong.log
        for doubt in ({"ca_file": own_cert}, {"ca_file": None},
                      {"servers": f"tls://127.0.0.1:{port}"}):
            assert "SSL" in cluster.add_member(**doubt).launch().expect("waiting").log


def test_the_servers_mapping_must_be_there_and_stay(new_cluster):
    with new_cluster(shards=1) as cluster:
        cluster.start_members(1)[0].stop()
    for shards, cause in ((2, "cannot change"), (0, 'mappings: {"narxd.in.*.*"')):
        with new_cluster(shards=shards) as cluster:
            member = cluster.add_member().launch()
            assert member.process.wait() == 78 and cause in member.log


def test_settings_are_checked(tmp_path):
    def check(text):
        (tmp_path / "nats.yaml").write_text(text)
        return subprocess.run([BUILD / "narxd-nats", "--config", tmp_path / "nats.yaml", "--check"],
                              capture_output=True, text=True)

    assert check((ROOT / "conf/nats.yaml").read_text()).returncode == 0
    for text, cause in [("{}", "servers"), ("servers: [127.0.0.1:1]", "1:11: a server must be"),
                        ("servers: ['nats://127.0.0.1', 'tls://127.0.0.1']", "every server"),
                        ("servers: nats://127.0.0.1\ncluster: a.b", "2:10: cluster"),
                        ("servers: nats://127.0.0.1\nca_file: x", "needs tls://")]:
        refused = check(text)
        assert refused.returncode == 78 and cause in refused.stderr


def test_a_single_narxd_needs_no_nats():
    for program in ("narxd", "narxctl", "libnarx.so"):
        assert b"libnats" not in subprocess.check_output(["ldd", BUILD / program])
