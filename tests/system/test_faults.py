"""A full, failing or slow disk, and allocations that fail, injected by faults.c."""

import errno
import os
import shutil
import signal

import pytest

from faults import inject
from harness import PATIENCE_S, SISO, Refused, pack, plant_rows, wait_until
from narxctl import Narxctl

pytestmark = pytest.mark.unsanitized

ROWS = plant_rows(1200)
STEP = int(os.environ.get("NARX_FAULT_STEP", 0))


@pytest.fixture
def new_faulty(new_daemon):
    """Gives a running daemon, a client that is a producer, and the faults to set."""
    def make(config=None):
        daemon = new_daemon(config)
        faults = inject(daemon)
        client = daemon.start().connect()
        client.call("hello", producer="p")
        return daemon, client, faults
    return make


def test_with_a_full_disk_predictions_go_on_and_the_store_mends_itself(new_faulty):
    daemon, client, faults = new_faulty()
    for name in ("s", "unwanted"):
        client.call("open", session=name, settings=SISO)
    client.call("push", session="s", samples=ROWS[:500])
    client.call("sync", session="s")
    faults.write_errno = errno.ENOSPC
    client.call("push", session="s", samples=ROWS[500:600])
    assert "is full" in client.refusal("sync", session="s").message
    reply = client.call("push", session="s", samples=ROWS[600:], results=True)
    assert reply["durable"] == 500 and "is full" in reply["storage"]
    assert reply["results"][-1][5] == pytest.approx(ROWS[-1][1], abs=0.2)
    health = client.call("health")
    assert not health["healthy"] and "is full" in health["reason"]
    assert client.refusal("checkpoint", session="s", name="c").code == "storage"
    assert client.call("open", session="new", settings=SISO)["stored"] is False
    assert client.call("delete", session="unwanted")["stored"] is False

    faults.write_errno = 0
    wait_until(lambda: client.call("health")["healthy"])
    assert client.call("sync", session="s")["durable"] == len(ROWS)
    before = client.call("status", session="s")["outputs"]
    assert daemon.log.count("is full") == 1
    daemon.kill()
    client = daemon.start().connect()
    assert [each["session"] for each in client.call("list")["sessions"]] == ["new", "s"]
    assert client.call("status", session="s")["outputs"] == before
    entries = client.call("journal", session="s")["entries"]
    assert [(entry["kind"], entry["seq"]) for entry in entries] == [("samples", 0), ("hole", 1200)]


def test_a_stop_that_cannot_save_says_so(new_faulty):
    daemon, client, faults = new_faulty()
    client.call("open", session="s", settings=SISO)
    faults.write_errno = errno.EIO
    client.call("push", session="s", samples=ROWS)
    daemon.stop(status=1)
    assert "without saving" in daemon.log


def test_a_slow_disk_holds_producers_back_and_nothing_is_durable_before_its_sync(new_faulty):
    daemon, client, faults = new_faulty({"journal": {"queue_bytes": 65536}})
    client.call("open", session="s", settings=SISO)
    faults.syncs_hang = 1
    try:
        assert [client.call("push", session="s", samples=pack(ROWS))["durable"]
                for _ in range(4)] == [0] * 4
        viewer = daemon.connect()
        wait_until(lambda: viewer.counter("disk_waits"))
        held = client.send("push", session="s", samples=pack(ROWS))
        assert viewer.call("status", session="s")["samples"] == 4 * len(ROWS)
    finally:
        faults.syncs_hang = 0
    assert client.reply(held)["offset"] == 5 * len(ROWS)


def exercise(client):
    """Makes many kinds of request, ignoring refusals. Returns how many samples were durable."""
    durable = offset = 0
    requests = [("open", {"settings": SISO}), ("subscribe", {}), ("push", {}), ("sync", {}),
                ("checkpoint", {"name": "c"}), ("push", {}), ("gap", {}), ("status", {}),
                ("rollback", {"name": "c"}), ("push", {}), ("subscribe", {"from": 5}), ("list", {}),
                ("journal", {}), ("export", {}), ("sync", {})]
    for method, params in requests:
        if method == "push":
            params = {"samples": pack(ROWS[offset:offset + 400]), "offset": offset, "results": True}
        try:
            reply = client.call(method, session="s", **params)
        except Refused:
            continue
        except (EOFError, ConnectionError):
            break
        offset, durable = reply.get("offset", offset), reply.get("durable", durable)
    return durable


@pytest.mark.parametrize("countdown", ["disk_countdown", "allocation_countdown"])
def test_a_failure_at_any_point_loses_nothing_durable(new_faulty, countdown):
    daemon, client, faults = new_faulty()
    setattr(faults, countdown, 1 << 30)
    assert exercise(client) == len(ROWS)
    calls = (1 << 30) - getattr(faults, countdown)
    daemon.close()
    assert calls > 20
    for nth in range(1, calls, STEP or calls // 8):
        daemon, client, faults = new_faulty()
        setattr(faults, countdown, nth)
        durable = exercise(client)
        setattr(faults, countdown, 0)
        daemon.process.kill()
        # libuv aborts where it cannot allocate.
        assert -daemon.process.wait(PATIENCE_S) in (signal.SIGKILL, signal.SIGABRT), nth
        client = daemon.start().connect()
        client.call("hello", producer="p")
        client.call("open", session="s", settings=SISO)
        kept = client.call("push", session="s", samples=[])
        assert kept["seq"] == kept["offset"] >= durable, nth
        for row in client.call("results", session="s", **{"from": 0})["rows"]:
            assert row[3:5] == ROWS[int(row[0])], nth
        daemon.close()
        shutil.rmtree(daemon.folder)


def test_narxctl_says_when_a_change_did_not_reach_the_disk(new_faulty, tmp_path):
    daemon, client, faults = new_faulty()
    client.call("open", session="s", settings=SISO)
    faults.write_errno = errno.ENOSPC
    assert "restart would undo" in Narxctl(tmp_path, daemon)("delete", "s", status=1).stderr
    faults.write_errno = 0
    wait_until(lambda: client.call("health")["healthy"])


def test_a_mat_file_is_whole_or_refused_whichever_allocation_fails(new_faulty):
    _, client, faults = new_faulty()
    client.call("open", session="s", settings=SISO)
    client.call("push", session="s", samples=pack(ROWS[:200]))
    client.call("sync", session="s")
    whole, refusals = client.call("model", session="s", format="mat")["data"], 0
    for nth in range(1, 1000):
        faults.allocation_countdown = nth
        try:
            assert client.call("model", session="s", format="mat")["data"] == whole
        except Refused:
            refusals += 1
        if faults.allocation_countdown > 0:
            break
    faults.allocation_countdown = 0
    assert refusals > 10
