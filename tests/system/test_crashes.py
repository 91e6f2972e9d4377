"""kill -9 at random moments, under a feed that reconnects and resends through libnarx."""

import csv
import os
import random
import subprocess
import threading
import time

from harness import BUILD, PATIENCE_S, SISO, plant_rows, unpack, wait_until

KILLS = int(os.environ.get("NARX_KILLS", 6))
SESSIONS = {"cheap": SISO, "costly": {**SISO, "model": {"hidden": [16]}}}
LINES = [f"{u!r},{y!r}\n" for u, y in plant_rows(5000)]


def start_feed(daemon, name, out):
    command = [BUILD / "narxctl", "--connect", daemon.socket, "feed", name, "-", "--out", out]
    feed = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)
    feed.stdin.write("u,y\n")
    return feed


def finish(feed):
    feed.stdin.close()
    assert feed.wait(PATIENCE_S) == 0


def stream(feed, sent, stop):
    """Keeps samples flowing in uneven bursts."""
    rng = random.Random(2)
    while not stop.wait(0.004):
        at = len(sent) % len(LINES)
        burst = LINES[at:at + rng.randint(1, 150)]
        feed.stdin.writelines(burst)
        feed.stdin.flush()
        sent += burst


def stored_predictions(client, name):
    predictions, page = [], {"next": 0}
    while page["next"] is not None:
        page = client.call("results", session=name, packed=True, **{"from": page["next"]})
        predictions += [row[5] for row in unpack(page["rows"], 8)]
    return predictions


def model_events(reply):
    return [(event["seq"], event["text"]) for event in reply["events"]
            if event["kind"] not in ("silent", "resumed")]


def test_output_equals_that_of_an_unbroken_run(new_daemon, tmp_path):
    daemon = new_daemon({"sessions": SESSIONS}).start()
    rng, stop = random.Random(1), threading.Event()
    feeds = {name: start_feed(daemon, name, tmp_path / f"{name}.csv") for name in SESSIONS}
    sent = {name: [] for name in SESSIONS}
    threads = [threading.Thread(target=stream, args=(feeds[name], sent[name], stop))
               for name in SESSIONS]
    try:
        for thread in threads:
            thread.start()
        for kill in range(KILLS):
            if kill % 4 != 3:  # the others fall during recovery or resending
                client = daemon.connect()
                wait_until(lambda: all(each["writer"] for each in client.call("list")["sessions"]))
            time.sleep(rng.uniform(0, 0.12))
            daemon.kill()
            (daemon.launch if kill % 4 == 2 else daemon.start)()
        stop.set()
        for thread, feed in zip(threads, feeds.values()):
            thread.join()
            finish(feed)
    finally:
        stop.set()
        for feed in feeds.values():
            feed.kill()
    daemon.kill()
    recovered = daemon.start().connect()

    unbroken = new_daemon({"sessions": SESSIONS, "state": "none"}).start()
    for name, lines in sent.items():
        feed = start_feed(unbroken, name, tmp_path / "unbroken.csv")
        feed.stdin.writelines(lines)
        finish(feed)
        assert (tmp_path / f"{name}.csv").read_bytes() == (tmp_path / "unbroken.csv").read_bytes()
        status = recovered.call("status", session=name)
        expected = unbroken.connect().call("status", session=name)
        assert status["samples"] == len(lines) and status["outputs"] == expected["outputs"]
        with open(tmp_path / "unbroken.csv", newline="") as file:
            delivered = [float(row["y_pred"] or "nan") for row in csv.DictReader(file)]
        assert repr(stored_predictions(recovered, name)) == repr(delivered)
        events = model_events(unbroken.connect().call("events", session=name))
        stored = model_events(recovered.call("events", session=name, **{"from": 0}))
        assert stored[-len(events):] == events and len(set(stored)) == len(stored)
