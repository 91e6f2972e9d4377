"""Raw MQTT for the bridge's tests: a fast publisher, and a tap between the bridge and a broker."""

import contextlib
import select
import socket
import threading

from harness import PATIENCE_S, SISO, wait_until
from rigs import bridge

SOURCE = {"topic": "rig/oven", "session": "s", "format": "json", "settings": SISO}
CONNECT, CONNACK, PUBLISH, PUBACK, PUBREL = 1, 2, 3, 4, 6
PINGREQ, PINGRESP = 12, 13


def start(daemon, url, **settings):
    """The bridge, in touch with both ends."""
    running = bridge(daemon, url, **{"samples": [SOURCE], **settings})
    return running.launch().expect("connected").expect("reached narxd")


def packet(kind, body, flags=0):
    """Of under 128 bytes."""
    return bytes([kind << 4 | flags, len(body)]) + body


def message(topic, payload, qos, number):
    head = len(topic).to_bytes(2, "big") + topic.encode() + number.to_bytes(2, "big")[:2 * qos]
    return packet(PUBLISH, head + str(payload).encode(), qos << 1)


def take_packets(buffer):
    """Removes the whole packets, each of under 128 bytes, and returns their kinds and bodies."""
    packets, at = [], 0
    while at + 2 <= len(buffer) and (end := at + 2 + buffer[at + 1]) <= len(buffer):
        packets.append((buffer[at] >> 4, bytes(buffer[at + 2:end])))
        at = end
    del buffer[:at]
    return packets


def publish(broker, payloads, qos=1, topic=SOURCE["topic"]):
    """Returns once the broker has dealt with them all."""
    with socket.create_connection(("127.0.0.1", broker.port), PATIENCE_S) as link:
        link.sendall(packet(CONNECT, b"\0\4MQTT\4\2\0\0\0\0"))
        for first in range(0, len(payloads), 500):
            link.sendall(b"".join(
                message(topic, payload, qos, number) +
                (packet(PUBREL, number.to_bytes(2, "big"), 2) if qos == 2 else b"")
                for number, payload in enumerate(payloads[first:first + 500], 1)) +
                packet(PINGREQ, b""))
            replies = bytearray()
            while not any(kind == PINGRESP for kind, _ in take_packets(replies)):
                assert (more := link.recv(1 << 16)), "the broker hung up"
                replies += more


class Tap:
    """Passes the bridge's connections on to a broker, and counts its acknowledgements."""

    def __init__(self, broker, newest_protocol=5):
        self.broker, self.newest_protocol = broker, newest_protocol
        self.server = socket.create_server(("127.0.0.1", 0))
        self.url = "mqtt://%s:%d" % self.server.getsockname()
        self.acknowledged, self.deaf, self.near = 0, False, None
        threading.Thread(target=self.serve, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown(socket.SHUT_RDWR)
        self.server.close()

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                self.near = self.server.accept()[0]
                self.deaf = False
                with self.near, contextlib.suppress(OSError), \
                        socket.create_connection(("127.0.0.1", self.broker.port)) as far:
                    self.relay(self.near, far)

    def relay(self, near, far):
        sent = bytearray()
        while data := (ready := select.select([near, far], [], [])[0][0]).recv(1 << 16):
            if ready is far:
                near.sendall(data)
                continue
            sent += data
            packets = take_packets(sent)
            if any(kind == CONNECT and body[6] > self.newest_protocol for kind, body in packets):
                return near.sendall(packet(CONNACK, b"\0\1"))
            if not self.deaf:
                far.sendall(data)
            self.acknowledged += sum(kind == PUBACK for kind, _ in packets)

    def cut(self):
        self.near.shutdown(socket.SHUT_RDWR)

    def publish(self, payloads, **options):
        """Returns once the bridge has acknowledged them, so that no queue overflows."""
        for first in range(0, len(payloads), 500):
            some = payloads[first:first + 500]
            total = self.acknowledged + len(some)
            publish(self.broker, some, **options)
            wait_until(lambda: self.acknowledged >= total, "acknowledgements")
