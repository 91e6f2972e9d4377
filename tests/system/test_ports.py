"""Sample ports over real sockets on loopback."""

import select
import signal
import socket
import ssl
import struct
import subprocess
import threading

import pytest

from harness import PATIENCE_S, SISO, pack, plant_rows, wait_until
from rigs import (after_gaps, port_addresses, read_to_end, results, samples, send_datagrams,
                  send_tcp, start_port, udp_socket)


def connect(address, data):
    link = socket.create_connection(address, PATIENCE_S)
    link.sendall(data)
    return link


def test_nc_feeds_a_text_port_and_a_second_file_continues_the_series(new_daemon):
    _, client, (host, port) = start_port(new_daemon, "tcp", format="text")
    for text in ("1,2\n3,4", "Rig 7\ny;u\n6;5\n", "u:7 y:8\r\n"):
        subprocess.run(["nc", "-N", host, str(port)], input=text.encode(), check=True)
    assert samples(client, 4) == [[1, 2], [3, 4], [5, 6], [7, 8]]
    assert after_gaps(client, 4) == [2]  # below the title


def test_nc_may_cut_a_file_into_datagrams_anywhere(new_daemon, tmp_path):
    _, client, (host, port) = start_port(new_daemon, "udp", format="text")
    rows = plant_rows(1500)
    (tmp_path / "rows").write_text("\n".join(f"{u},{y}" for u, y in rows))
    with (tmp_path / "rows").open() as file:
        subprocess.run(["nc", "-u", "-q", "0", host, str(port)], stdin=file, check=True)
    assert samples(client, 1500) == rows


@pytest.mark.parametrize("form, good, bad", [
    ("text", b"1,2\n", b"1,2,3\n"), ("json", b'{"u":1,"y":2}', b'{"u":1,'),
    ("packed", pack([[1, 2]]), pack([[7]])), ("influx", b"m u=1,y=2", b"m u=1,y=")])
def test_bad_records_are_counted_and_become_one_gap(new_daemon, form, good, bad):
    daemon, client, address = start_port(new_daemon, "udp", format=form)
    send_datagrams(client, address, [good] * 20 + [bad] * 300 + [good] * 20)
    assert samples(client, 40) == [[1, 2]] * 40
    assert after_gaps(client, 40) == [20]
    assert client.counter("port_bad_records") == 300
    assert client.call("status", session="s")["counts"]["lost"] == 300
    assert 1 <= daemon.log.count("bad record") < 20


def test_a_field_named_counter_orders_the_samples_and_comes_back_in_the_reply(new_daemon):
    _, client, address = start_port(new_daemon, "udp", format="packed", byte_order="big",
                                    reply=True, fields=[{"counter": "u32"}, "u", "y"])
    rows = plant_rows(300)
    order = [*range(290), 291, 290, 290, *range(292, 300)]
    with udp_socket() as rig:
        replies = []
        for counter in order:
            rig.sendto(struct.pack(">Idd", counter, *rows[counter]), address)
            if counter < 290:
                replies.append(rig.recv(99))
        replies += [rig.recv(99) for _ in range(10)]
    assert samples(client, 300) == rows
    assert [struct.unpack(">Id", reply) for reply in replies[-20:]] == [
        (row["counter"], row["y_pred"]) for row in results(client, 300)[-20:]]
    counts = client.call("status", session="s")["counts"]
    assert (counts["duplicates"], counts["reordered"], counts["gaps"]) == (1, 1, 0)


def test_a_rig_that_has_finished_sending_still_gets_every_reply(new_daemon):
    _, client, address = start_port(new_daemon, "tcp", format="packed",
                                    reply=[{"seq": "u16"}, {"y": "f32"}])
    replies = send_tcp(address, pack([[i, -i] for i in range(20000)]))
    assert list(struct.iter_unpack("<Hf", replies)) == [(i, -i) for i in range(20000)]


@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_only_allowed_senders_are_heard_or_answered(new_daemon, transport):
    daemon, client, address = start_port(new_daemon, transport, format="packed", reply=["u"],
                                         allow=["127.0.0.8/30", "::1"])
    if transport == "tcp":
        assert send_tcp(address, pack([[1, 1]]), "127.0.0.12") == b""
        assert send_tcp(address, pack([[2, 2]]), "127.0.0.11") == pack([[2]])
    else:
        with udp_socket("127.0.0.12") as stranger, udp_socket("127.0.0.11") as rig:
            stranger.sendto(pack([[1, 1]]), address)
            rig.sendto(pack([[2, 2]]), address)
            assert rig.recv(99) == pack([[2]])
            assert not select.select([stranger], [], [], 0)[0]
    assert samples(client, 1) == [[2, 2]]
    assert client.counter("port_refusals") == 1 and "refused 127.0.0.12" in daemon.log


@pytest.mark.parametrize("form, body", [("text", b"9,9\n"), ("packed", pack([[9, 9]]))])
def test_what_a_browser_would_send_is_dropped(new_daemon, form, body):
    _, client, address = start_port(new_daemon, "tcp", format=form)
    assert send_tcp(address, b"POST / HTTP/1.1\r\nHost: localhost\r\n\r\n" + body * 20) == b""
    assert send_tcp(address, b"PROPFIND /a/long/path HTTP/1.1\r\n\r\n" + body * 20) == b""
    with connect(address, b"GE") as slow:
        client.call("health")
        slow.sendall(b"T /x HTTP/1.0\r\n\r\n" + body * 20)
        assert read_to_end(slow) == b""
    with pytest.raises(OSError), socket.create_connection(address, PATIENCE_S) as secure:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(secure, server_hostname="localhost")
    send_tcp(address, b"HEAD u y\n0 1 2\n" if form == "text" else pack([[1, 2]]))
    assert samples(client, 1) == [[1, 2]]
    assert client.counter("port_refusals") == 4


def test_a_second_connection_is_refused_until_the_first_falls_quiet(new_daemon):
    _, client, address = start_port(new_daemon, "tcp", format="text")
    idle = [socket.create_connection(address) for _ in range(40)]
    with connect(address, b"1,1\n") as first, connect(address, b"2,2\n") as second:
        sent = 1
        while not select.select([second], [], [], 0.02)[0]:
            first.sendall(b"1,1\n")
            sent += 1
        first.sendall(b"1,")
        wait_until(lambda: send_tcp(address, b"3,3\n") == b"" and len(results(client, 0)) > sent)
        assert read_to_end(first) == b""
    assert samples(client, sent + 1) == [[1, 1]] * sent + [[3, 3]]
    assert after_gaps(client, sent + 1) == [sent]
    for link in idle:
        link.close()


def test_udp_takes_one_shot_senders_but_not_two_rigs_at_once(new_daemon):
    daemon, client, address = start_port(new_daemon, "udp", format="text")
    for i in range(10):
        send_datagrams(client, address, [b"%d,0" % i])
    with udp_socket() as first, udp_socket() as second:
        for link, line in [(first, b"1,1")] * 3 + [(second, b"2,2"), (first, b"1,1")] * 5:
            link.sendto(line, address)
    assert samples(client, 18) == [[i, 0] for i in range(10)] + [[1, 1]] * 8
    assert "another sender" in daemon.log


def test_a_port_respects_the_sessions_writer_and_lets_go_afterwards(new_daemon):
    daemon, client, address = start_port(new_daemon, "tcp", format="text")
    client.call("push", session="s", samples=[[1, 1]])
    send_tcp(address, b"2,2\nbad\n2,2\n")
    client.call("push", session="s", samples=[[1, 1]])
    assert "another client is writing" in daemon.log and after_gaps(client, 2) == []
    client.call("release", session="s")
    send_tcp(address, b"3,3\n")
    client.call("push", session="s", samples=[[4, 4]])
    assert samples(client, 4) == [[1, 1], [1, 1], [3, 3], [4, 4]]


def test_a_session_opened_anew_gets_its_columns_by_name(new_daemon):
    daemon, client, address = start_port(new_daemon, "tcp", format="packed", fields=["u", "y"])
    client.call("delete", session="s")
    client.call("open", session="s", settings={"inputs": ["a"], "outputs": ["b"]})
    send_tcp(address, pack([[1, 2]]))
    assert "does not match the port" in daemon.log and results(client, 0) == []
    client.call("delete", session="s")
    client.call("open", session="s", settings={"inputs": ["y"], "outputs": ["u"]})
    send_tcp(address, pack([[1, 2]]))
    assert samples(client, 1) == [[1, 2]]


def test_a_restart_of_the_daemon_is_a_gap(new_daemon):
    daemon, client, address = start_port(new_daemon, "tcp", format="influx")
    with connect(address, b"m u=1,y=2 1\nm u=3 2\n"):
        results(client, 1)
        daemon.stop()
    send_tcp(port_addresses(daemon.start())[0], b"m u=5,y=6 3\n")
    client = daemon.connect()
    assert samples(client, 3) == [[1, 2], [3, None], [5, 6]] and after_gaps(client, 3) == [2]


def test_a_costly_session_holds_its_rig_back_and_loses_nothing(new_daemon):
    costly = {**SISO, "model": {"hidden": [100]}}
    _, client, address = start_port(new_daemon, "tcp", costly, format="packed")
    with socket.create_connection(address) as rig:
        rig.setblocking(False)
        chunk, sent = pack(plant_rows(4096)), 0
        while sent < 1 << 28 and select.select([], [rig], [], 0.3)[1]:
            sent += rig.send(chunk[sent % len(chunk):])
        assert sent < 1 << 26 and client.counter("memory_bytes") < 1 << 26
        assert client.counter("port_lost_samples") == 0
        client.call("delete", session="s")


def test_datagrams_that_the_kernel_drops_are_counted_as_a_gap(new_daemon):
    daemon, client, address = start_port(new_daemon, "udp", format="json")
    with udp_socket() as rig:
        rig.sendto(b"[1,1]", address)
        results(client, 1)
        daemon.process.send_signal(signal.SIGSTOP)
        for _ in range(1000):
            rig.sendto(b"[2,2]".ljust(60000), address)
        daemon.process.send_signal(signal.SIGCONT)
        wait_until(lambda: rig.sendto(b"[3,3]", address) and samples(client, 0)[-1] == [3, 3])
    rows = samples(client, 0)
    assert client.counter("port_lost_datagrams") >= 1000 - rows.count([2, 2]) > 0
    assert after_gaps(client, 0)[-1] == rows.index([3, 3])


def test_a_reload_changes_ports_and_leaves_the_unchanged_connected(new_daemon):
    def config(*ports):
        return {"sessions": {"s": SISO, "t": SISO}, "ports": [
            {"session": "s", "listen": "tcp://127.0.0.1:0", "format": "text"}, *ports]}

    other = {"session": "t", "listen": "tcp://127.0.0.1:0", "format": "text"}
    daemon = new_daemon(config(other)).start()
    client, (kept, changed) = daemon.connect(), port_addresses(daemon)
    with connect(kept, b"y,u\n2,1\n4,") as rig:
        other.update(listen="tcp://%s:%d" % changed, format="json")
        assert daemon.reload(config(other))
        send_tcp(changed, b'{"y":6,"u":5}')
        assert not daemon.reload(config({**other, "fields": ["u"]}))
        assert daemon.reload(config({**other, "listen": "tcp://%s:%d" % kept}))
        assert "already in use" in daemon.log
        rig.sendall(b"3\n")
        assert samples(client, 2) == [[1, 2], [3, 4]] and samples(client, 1, "t") == [[5, 6]]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(changed)


@pytest.mark.parametrize("entry, message", [
    ("listen: 'tcp://0.0.0.0:9001', format: text", "beyond loopback needs its senders"),
    ("listen: '127.0.0.1:9001', format: text", "must start with tcp:// or udp://"),
    ("listen: 'tcp://:9001', format: text, allow: [rig7]", "addresses and networks"),
    ("listen: 'tcp://:9001', format: csv", "must be text, packed, json or influx"),
    ("listen: 'tcp://:9001', format: text, fields: [u, why]", 'the session\'s "y"'),
    ("listen: 'tcp://:9001', format: text, reply: true", "only a packed port replies"),
    ("listen: 'tcp://:9001', format: packed, reply: [y_hat]", 'no column "y_hat"'),
    ("listen: 'udp://:9001', format: packed, reply_to: 'udp://:9001'", "this port itself"),
    ("listen: 'udp://:9001', format: packed, allow: 127.0.0.1, reply_to: 'udp://127.0.0.2:9'",
     "only to allowed senders")])
def test_check_points_at_a_wrong_port(new_daemon, entry, message):
    text = f"sessions:\n  s: {{inputs: [u], outputs: [y]}}\nports:\n  - {{session: s, {entry}}}\n"
    log = new_daemon(text, "--check").fail_to_start()
    assert message in log and "narxd.yaml:4:" in log


@pytest.mark.unsanitized
def test_ports_of_several_sessions_run_side_by_side(new_daemon):
    names = "abcd"
    daemon = new_daemon({"sessions": dict.fromkeys(names, SISO), "ports": [
        {"session": name, "listen": "tcp://127.0.0.1:0", "format": "packed"} for name in names]})
    rigs = [threading.Thread(target=send_tcp, args=(address, pack(plant_rows(9000, seed))))
            for seed, address in enumerate(port_addresses(daemon.start()))]
    for rig in rigs:
        rig.start()
    for seed, name in enumerate(names):
        assert samples(daemon.connect(), 9000, name) == plant_rows(9000, seed)
        rigs[seed].join()
