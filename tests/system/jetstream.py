"""Real nats-servers and members on loopback, and a client written from the NATS protocol."""

import collections
import contextlib
import json
import os
import signal
import socket
import time
import uuid
from pathlib import Path

from harness import BUILD, PATIENCE_S, Client, Refused, wait_until
from rigs import Program

NATS_SERVER = os.environ.get("NARX_NATS_SERVER", "/usr/sbin/nats-server")
MAPPING = '"narxd.in.*.*": "narxd.shard.{{partition(%d,2)}}.{{wildcard(1)}}.{{wildcard(2)}}"'


def free_ports(count):
    """Below the kernel's range, so that no connection takes one while its server is down."""
    ports, port = [], 20000 + int.from_bytes(os.urandom(2), "big") % 12000
    while len(ports) < count:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port := port + 1)):
            ports.append(port)
    return ports


class Nats:
    """One connection, to the first of `ports` that answers."""

    def __init__(self, ports, timeout_s=1):
        self.ports, self.timeout_s, self.link = list(ports), timeout_s, None
        self.inbox, self.requests = f"_INBOX.{uuid.uuid4().hex}", 0

    def close(self):
        if self.link:
            self.file.close()
            self.link.close()
        self.link = None

    def send(self, data):
        if not self.link:
            self.link = socket.create_connection(("127.0.0.1", self.ports[0]), self.timeout_s)
            self.link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.file = self.link.makefile("rb")
            data = (b'CONNECT {"verbose":false,"headers":true,"no_responders":true}\r\n'
                    b"SUB %s.* 0\r\n" % self.inbox.encode() + data)
        self.link.sendall(data)

    def publish(self, subject, payload, reply="", headers=None):
        self.send(frame(subject, payload, reply, headers))

    def subscribe(self, subject):
        self.send(b"SUB %s 1\r\n" % subject.encode())
        self.api("INFO")

    def receive(self):
        """The next (subject, headers as text, payload, reply subject)."""
        while True:
            words = self.file.readline().decode().split()
            if not words:
                raise ConnectionError("the server hung up")
            if words[0] == "PING":
                self.send(b"PONG\r\n")
            elif words[0] in ("MSG", "HMSG"):
                data = self.file.read(int(words[-1]) + 2)[:-2]
                if len(data) != int(words[-1]):
                    raise ConnectionError("the server hung up")
                head = int(words.pop(-2)) if words[0] == "HMSG" else 0
                return words[1], data[:head].decode(), data[head:], "".join(words[3:-1])

    def ask(self, subject, payload, headers=None):
        self.requests += 1
        self.publish(subject, payload, reply := f"{self.inbox}.{self.requests}", headers)
        return reply

    def persist(self, attempt):
        """The attempt's first true value, with the next server after each failure."""
        def once():
            try:
                return attempt()
            except OSError:
                self.close()
                self.ports.append(self.ports.pop(0))
        return wait_until(once, "NATS")

    def request(self, subject, payload, headers=None):
        """Repeats it until JetStream answers with success."""
        def attempt():
            reply = self.ask(subject, payload, headers)
            while (message := self.receive())[0] != reply:
                pass
            answer = json.loads(message[2] or '{"error": "no responders"}')
            return "error" not in answer and answer
        return self.persist(attempt)

    def api(self, subject, **parameters):
        return self.request(f"$JS.API.{subject}", json.dumps(parameters) if parameters else "")

    def read_stream(self, stream, after=0, server=None):
        """The (sequence number, subject, payload) of every message, from any replica or one."""
        messages, state = [], self.api(f"STREAM.INFO.{stream}")["state"]

        def reached():
            return messages[-1][0] if messages else max(after, state["first_seq"] - 1)

        def attempt():
            made = self.api(f"CONSUMER.CREATE.{stream}", stream_name=stream, config={
                "ack_policy": "none", "deliver_policy": "by_start_sequence", "mem_storage": True,
                "opt_start_seq": reached() + 1, "num_replicas": 1})
            if server and made["cluster"]["leader"] != server:
                return False
            while (count := min(state["last_seq"] - reached(), 2000)) > 0:
                self.ask(f"$JS.API.CONSUMER.MSG.NEXT.{stream}.{made['name']}", str(count))
                for _ in range(count):
                    subject, _, payload, facts = self.receive()
                    if not facts or int(facts.split(".")[-4]) != reached() + 1:
                        raise ConnectionError("the consumer lost its place")
                    messages.append((reached() + 1, subject, payload))
            return True
        if state["last_seq"] > reached():
            self.persist(attempt)
        return messages


def frame(subject, payload, reply="", headers=None):
    payload = payload.encode() if isinstance(payload, str) else payload
    if not headers:
        return b"PUB %s %s %d\r\n%s\r\n" % (subject.encode(), reply.encode(), len(payload), payload)
    head = "".join(["NATS/1.0\r\n", *(f"{key}: {value}\r\n" for key, value in headers.items()),
                    "\r\n"]).encode()
    return b"HPUB %s %s %d %d\r\n%s%s\r\n" % (
        subject.encode(), reply.encode(), len(head), len(head) + len(payload), head, payload)


class Node(Program):
    """A server or a member. Its log runs on over restarts."""

    def launch(self):
        if self.process:
            with self.log_file.with_suffix(".old").open("a") as old:
                old.write(self.log)
        return super().launch()

    @property
    def is_running(self):
        return self.process and self.process.poll() is None

    def children(self):
        return [int(pid) for path in Path(f"/proc/{self.process.pid}/task").glob("*/children")
                for pid in path.read_text().split()]

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)


class Cluster:
    """Servers that are running, and the means to add members."""

    def __init__(self, folder, servers=1, shards=2, server_settings="", mqtt=False, **settings):
        self.folder, self.shards = Path(folder), shards
        self.settings = {"stream_bytes": 1 << 25, **settings}  # a server reserves disk for it
        ports = free_ports(3 * servers)
        self.ports, routes, self.mqtt_ports = ports[::3], ports[1::3], ports[2::3]
        self.servers, self.members, self.links = [], [], []
        for index in range(servers):
            path = self.folder / f"server{index}.conf"
            path.write_text("\n".join([
                f"server_name: server{index}", f"listen: 127.0.0.1:{self.ports[index]}",
                f'jetstream: {{store_dir: "{self.folder}/store{index}"}}', server_settings,
                f"mappings: {{{MAPPING % shards}}}" * bool(shards),
                f"mqtt: {{listen: 127.0.0.1:{self.mqtt_ports[index]}}}" * mqtt,
                (f"cluster: {{name: test, listen: 127.0.0.1:{routes[index]}, routes: "
                 f"{json.dumps([f'nats://127.0.0.1:{port}' for port in routes])}}}")
                * (servers > 1)]))
            self.servers.append(Node(path.with_suffix(".log"), NATS_SERVER, "-c", path))

    def __enter__(self):
        for server in self.servers:
            server.launch()
        return self

    def __exit__(self, failure, *_):
        for link in self.links:
            link.close()
        try:
            for member in self.members:
                assert not member.process or member.process.poll() in (None, 0, 78, -signal.SIGKILL)
            running = [member for member in self.members if member.is_running and not failure]
            for member in running:
                member.process.terminate()
            for member in running:
                assert member.process.wait(PATIENCE_S) == 0, member.log
        finally:
            for node in self.members + self.servers:
                if node.process:
                    node.process.kill()
                    node.process.wait()
                if failure and node.process:
                    print(f"== {node.log_file.name}\n{node.log[-3000:]}")

    def add_member(self, prefix=(), **settings):
        """Not yet launched. Each prefers another server."""
        name, first = f"member{len(self.members)}", len(self.members) % len(self.ports)
        path = self.folder / f"{name}.yaml"
        path.write_text(json.dumps({
            "servers": [f"nats://127.0.0.1:{port}"
                        for port in self.ports[first:] + self.ports[:first]],
            "member": name, "socket": str(path.with_suffix(".sock")),
            "replicas": len(self.ports), **self.settings, **settings}))
        member = Node(path.with_suffix(".log"), *prefix, BUILD / "narxd-nats", "--config", path)
        member.name, member.socket = name, path.with_suffix(".sock")
        self.members.append(member)
        return member

    def start_members(self, count):
        """Returns once they serve every shard."""
        members = [self.add_member().launch() for _ in range(count)]
        for member in members:
            member.expect("ready; ")
        wait_until(lambda: self.call("health")["healthy"], "every shard")
        return members

    def connect(self, timeout_s=1):
        self.links.append(Nats(self.ports, timeout_s))
        return self.links[-1]

    def call(self, method, via=None, **parameters):
        member = via or next(member for member in self.members if member.is_running)
        with contextlib.closing(Client(member.socket)) as client:
            return client.call(method, **parameters)

    def refusal(self, method, **parameters):
        try:
            raise AssertionError(f"{method} gave {self.call(method, **parameters)}")
        except Refused as error:
            return error

    def holder(self, session, via=None):
        name = self.call("cluster", via, session=session)["member"]
        return next(member for member in self.members if member.name == name)

    def is_replicated(self):
        """Whether every server holds every stream, so that any one of them may fail."""
        with contextlib.closing(Nats(self.ports, 5)) as link:
            streams = link.api("STREAM.LIST")["streams"] or []
        groups = [stream.get("cluster", {}) for stream in streams]
        time.sleep(0.2)
        return len(groups) >= 3 * self.shards and all(
            group.get("leader") and all(peer["current"] for peer in group.get("replicas", []))
            for group in groups)

    def read_committed(self, link, stream):
        """With nats-server 2.9, a deposed leader's replica can hold a message that was not."""
        if len(self.servers) == 1:
            return link.read_stream(stream)
        replicas = [link.read_stream(stream, server=f"server{index}") for index in range(3)]
        copies = [collections.Counter(each) for each in zip(*replicas)]
        assert all(len(each) < 3 for each in copies)
        if strays := sum(len(each) > 1 for each in copies):
            print(f"In {stream}, {strays} messages differ on one replica.")
        return [each.most_common(1)[0][0] for each in copies]

    def outputs(self):
        """What the logs hold, as {(kind, name): [each line's map]}."""
        found = {}
        with contextlib.closing(Nats(self.ports, 5)) as link:
            for shard in range(self.shards):
                for _, subject, payload in self.read_committed(link, f"narxd-{shard}-out"):
                    if (key := tuple(subject.split(".")[3:]))[0] in ("results", "events", "alarms"):
                        found.setdefault(key, []).extend(map(json.loads, payload.splitlines()))
        return found


class Rig:
    """Sends each message until it is stored, numbered so that it counts once."""

    def __init__(self, cluster, session):
        self.link, self.session, self.sent = cluster.connect(), session, 0

    def send(self, payload):
        self.sent += 1
        self.link.request(f"narxd.in.samples.{self.session}", payload,
                          {"Narxd-Serial": f"rig {self.sent}"})

    def command(self, request, **parameters):
        self.link.request(f"narxd.in.commands.{self.session}",
                          json.dumps({"request": request, "id": uuid.uuid4().hex, **parameters}))


def time_until(condition):
    start = time.monotonic()
    wait_until(condition)
    return time.monotonic() - start
