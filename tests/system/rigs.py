"""Stand-ins for rigs and viewers, and a real Mosquitto with the bridge."""

import json
import re
import signal
import socket
import subprocess
import sys

from harness import BUILD, PATIENCE_S, ROOT, SISO, unpack, wait_until

PYTHON_PACKAGE = ROOT / "clients/python"
sys.path.insert(0, str(PYTHON_PACKAGE))


def port_addresses(daemon):
    """Where its ports listen, in the order that they opened."""
    return [(host, int(port))
            for host, port in re.findall(r"listens on \w+://([\d.]+):(\d+)", daemon.log)]


def start_port(new_daemon, transport, session=SISO, **port):
    """A daemon with the session "s" and one port. Returns it, a client and the port's address."""
    daemon = new_daemon({"sessions": {"s": session}, "ports": [
        {"session": "s", "listen": f"{transport}://127.0.0.1:0", **port}]}).start()
    return daemon, daemon.connect(), port_addresses(daemon)[0]


def udp_socket(host="127.0.0.1"):
    link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
    link.settimeout(PATIENCE_S)
    link.bind((host, 0))
    return link


def read_to_end(link):
    data = b""
    try:
        while more := link.recv(1 << 16):
            data += more
    except ConnectionResetError:
        pass
    return data


def send_tcp(address, data, source="127.0.0.1"):
    """Sends everything, and returns what comes back before the port closes the connection."""
    with socket.create_connection(address, PATIENCE_S, (source, 0)) as link:
        try:
            link.sendall(data)
            link.shutdown(socket.SHUT_WR)
        except OSError:
            return b""
        return read_to_end(link)


def send_datagrams(client, address, datagrams):
    """Few enough at a time that no socket buffer overflows."""
    with udp_socket() as link:
        for index, datagram in enumerate(datagrams):
            link.sendto(datagram, address)
            if index % 50 == 49:
                client.call("health")


def results(client, count, session="s"):
    """Waits for `count` results, and returns all there are, as maps by column."""
    wait_until(lambda: client.call("open", session=session)["seq"] >= count, f"{count} results")
    columns = client.call("open", session=session)["columns"]
    rows = client.call("results", session=session, packed=True, **{"from": 0})["rows"]
    return [{name: value for name, value in zip(columns, row) if value == value}
            for row in unpack(rows, len(columns))]


def samples(client, count, session="s", names=("u", "y")):
    return [[row.get(name) for name in names] for row in results(client, count, session)]


def after_gaps(client, count, session="s"):
    """The seq of each result that follows a gap."""
    return [row["seq"] for row in results(client, count, session) if int(row["flags"]) & 4]


class Program:
    """A process with its log in a file."""

    def __init__(self, log_file, *command):
        self.log_file, self.command, self.process = log_file, command, None

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def launch(self):
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log)
        return self

    def expect(self, text, count=1):
        wait_until(lambda: self.log.count(text) >= count or self.process.poll() is not None, text)
        assert self.log.count(text) >= count, self.log
        return self

    def stop(self):
        self.process.terminate()
        try:
            assert self.process.wait(PATIENCE_S) == 0, self.log
        finally:
            self.process.kill()

    def kill(self):
        self.process.kill()
        assert self.process.wait() == -signal.SIGKILL, self.log

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class Mosquitto(Program):
    def __init__(self, folder, settings="allow_anonymous true", queue=0):
        """`queue` is how many messages it holds for a client: 0 for all, 1000 as it is shipped."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url, self.options = f"mqtt://127.0.0.1:{self.port}", []
        # As root it would change to a user who cannot read the folder.
        (folder / "mosquitto.conf").write_text(
            f"user root\nmax_queued_messages {queue}\nlistener {self.port} 127.0.0.1\n{settings}\n")
        super().__init__(folder / "mosquitto.log", "/usr/sbin/mosquitto", "-c",
                         folder / "mosquitto.conf")
        self.start()

    def start(self):
        self.launch().expect(" running")

    def tool(self, name, topic, *options):
        return [name, "-h", "127.0.0.1", "-p", str(self.port), "-t", topic, *self.options, *options]

    def publish(self, topic, lines, *options):
        """One message for each line."""
        subprocess.run(self.tool("mosquitto_pub", topic, "-q", "1", "-l", *options), check=True,
                       input="".join(f"{line}\n" for line in lines).encode(), timeout=PATIENCE_S)

    def mailbox(self, topic):
        """Subscribes now. Returns a function that collects a number of (topic, payload)."""
        command = self.tool("mosquitto_sub", topic, "-q", "1", "-c", "-i", "mailbox")
        subprocess.run([*command, "-E"], check=True, timeout=PATIENCE_S)

        def collect(count):
            text = subprocess.check_output([*command, "-C", str(count), "-F", "%x %t"], text=True,
                                           timeout=PATIENCE_S)
            return [(line.split(" ", 1)[1], bytes.fromhex(line.split(" ")[0]))
                    for line in text.splitlines()]
        return collect


def bridge(daemon, url, name="bridge", **settings):
    """narxd-mqtt, not yet launched."""
    path = daemon.folder / f"{name}.yaml"
    path.write_text(json.dumps({"broker": url, "narxd": str(daemon.socket),
                                "state": str(daemon.folder / "spool"), **settings}))
    return Program(daemon.folder / f"{name}.log", BUILD / "narxd-mqtt", "--config", path)
