"""Rigs that stream to a cluster whatever befalls it, and what a single daemon makes of the same."""

import json
import math
import random
import struct
import threading
import time

from harness import SISO, pack, unpack, wait_until
from jetstream import Rig

LOCAL_EVENTS = ("opened", "silent", "resumed")
PLANTS = [
    ({"inputs": ["u"], "outputs": ["y"]}, {"format": "json"}),
    (SISO, {"format": "text"}),
    ({**SISO, "counter": "n"}, {"format": "packed"}),
    ({**SISO, "time": "time"}, {"format": "influx", "precision": "s"}),
]
COMMANDS = [("freeze", {}), ("resume", {}), ("gap", {"lost": 3}), ("reset", {}),
            ("set", {"settings": {"learner": {"forgetting": 0.999}}}), ("accept", {})]


def encode(kind, rows, is_first):
    if kind == "text":  # in another order than the session's, and with the header only once
        return "y;u\n" * is_first + "".join(f"{y!r};{u!r}\n" for u, y in rows)
    if kind == "packed":
        return b"".join(struct.pack("<3d", *row) for row in rows)
    if kind == "influx":
        return "".join(f"rig u={u!r} {n}\nrig y={y!r} {n}\n" for n, u, y in rows)
    return json.dumps(rows)


class Plant(threading.Thread):
    """A noisy plant whose gain changes now and then, with a command after some messages."""

    def __init__(self, cluster, index, pause_s):
        super().__init__(daemon=True)
        self.session, self.pause_s, self.rng = f"rig{index}", pause_s, random.Random(index)
        self.settings, self.format = PLANTS[index % len(PLANTS)]
        self.rig, self.script, self.count = Rig(cluster, self.session), [], 0
        self.stopping, self.has_finished, self.u, self.y = False, False, 0.0, 0.0
        cluster.call("open", session=self.session, settings=self.settings)
        cluster.call("cluster", session=self.session, format=self.format)

    def sample(self):
        gain = 0.5 + 0.3 * (self.count // 4000 % 2)
        self.y = 0.6 * self.y + gain * self.u + 0.2 * math.sin(2 * self.u) + self.rng.gauss(0, 0.02)
        self.u, self.count = self.rng.uniform(-1, 1), self.count + 1
        return [self.count] * (self.format["format"] in ("packed", "influx")) + [self.u, self.y]

    def run(self):
        while not self.stopping:
            rows = [self.sample() for _ in range(self.rng.randint(1, 20))]
            self.rig.send(encode(self.format["format"], rows, not self.script))
            self.script.append(("push", {"samples": pack(rows)}))
            # Line protocol waits in its decoder, so a command would overtake the latest lines.
            if self.rng.random() < 0.01 and self.count > 500 and self.format["format"] != "influx":
                self.script.append(self.rng.choice(COMMANDS))
                self.rig.command(self.script[-1][0], **self.script[-1][1])
            time.sleep(self.pause_s)
        self.has_finished = True

    def wait_for(self, count):
        """Until it has sent that many more samples."""
        goal = self.count + count
        wait_until(lambda: self.count >= goal, f"samples of {self.session}")

    def unbroken(self, client):
        """The results and events of a single daemon, as the cluster would publish them."""
        columns = client.call("open", session=self.session, settings=self.settings)["columns"]
        client.call("subscribe", session=self.session, topics=["events"])
        results = []
        for method, parameters in self.script:
            extra = {"results": True} if method == "push" else {}
            reply = client.call(method, session=self.session, **parameters, **extra)
            results += [{name: value for name, value in zip(columns, row) if value == value}
                        for row in unpack(reply.get("results", b""), len(columns))]
        return results, [(event["seq"], event["kind"], event["text"])
                         for kind, event in client.notices
                         if kind == "events" and event["kind"] not in LOCAL_EVENTS]


def start_plants(cluster, count, pause_s):
    plants = [Plant(cluster, index, pause_s) for index in range(count)]
    for plant in plants:
        plant.start()
    return plants


def check_against(daemon, cluster, plants):
    """Stops the plants. Returns how many results and events were compared."""
    for plant in plants:
        plant.stopping = True
    for plant in plants:
        plant.join()
        assert plant.has_finished
        wait_until(lambda: cluster.call("cluster", session=plant.session)["seq"] >= plant.count)
        cluster.call("cluster", session=plant.session)  # after the events of the last turn
    outputs, compared = cluster.outputs(), [0, 0]
    for plant in plants:
        results, events = plant.unbroken(daemon.connect())
        published = outputs["results", plant.session]
        assert [row["seq"] for row in published] == list(range(plant.count)), plant.session
        for got, wanted in zip(published, results, strict=True):
            assert {**wanted, "session": plant.session, "timestamp": got["timestamp"]} == got
        for kind in ("events", "alarms"):
            assert [(event["at_seq"], event["kind"], event["text"])
                    for event in outputs.get((kind, plant.session), [])
                    if event["kind"] not in LOCAL_EVENTS] == [
                event for event in events if event[1].startswith("alarm") == (kind == "alarms")]
        compared = [compared[0] + len(results), compared[1] + len(events)]
    return compared
