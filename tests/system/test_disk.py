"""A disk that is really full or read-only, one with no shared memory, and a wrong clock."""

import subprocess

import pytest

from faults import inject
from harness import PATIENCE_S, SISO, Refused, pack, plant_rows, wait_until
from narxctl import Narxctl

pytestmark = pytest.mark.unsanitized

CHEAP = {**SISO, "preset": "textbook", "model": {"family": "linear"}}
SAMPLES = pack(plant_rows(5000))


@pytest.fixture
def small_disk(new_daemon):
    """A daemon whose state is a 12 MiB file system of its own, and a way to run commands there."""
    daemon = new_daemon()
    daemon.state.mkdir()
    script = f"mount -t tmpfs -o size=12m tmpfs {daemon.state} && echo mounted && exec cat"
    with subprocess.Popen(["unshare", "--map-root-user", "--mount", "sh", "-c", script],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system allows no private mounts")
        inside = ["nsenter", f"--target={holder.pid}", "--user", "--mount",
                  "--preserve-credentials"]
        daemon.command[:0] = inside
        yield daemon, lambda line: subprocess.run(
            [*inside, "sh", "-c", f"cd {daemon.state}; {line}"], check=True, timeout=PATIENCE_S)


def fill(client, name):
    client.call("open", session=name, settings=CHEAP)
    with pytest.raises(Refused, match="is full"):
        for _ in range(200):
            client.call("push", session=name, samples=SAMPLES)
            client.call("sync", session=name)


def assert_stores_again(daemon, client):
    wait_until(lambda: client.call("health")["healthy"])
    seq = client.call("push", session="s", samples=SAMPLES)["seq"]
    client.call("sync", session="s")
    daemon.kill()
    assert daemon.start().connect().call("status", session="s")["seq"] == seq


def test_lowering_journal_bytes_mends_a_full_disk(small_disk):
    daemon, _ = small_disk
    client = daemon.start().connect()
    fill(client, "s")
    assert daemon.reload({"journal": {"bytes": 2 << 20}})
    assert_stores_again(daemon, client)


def test_a_full_disk_shows_at_a_start_and_deleting_a_session_mends_it(small_disk, tmp_path):
    daemon, run = small_disk
    client = daemon.start().connect()
    client.call("open", session="s", settings=CHEAP)
    run("head -c 5000000 /dev/zero > other")
    fill(client, "hog")
    daemon.kill()
    client = daemon.start().connect()
    assert "is full" in client.call("health")["reason"]
    ctl = Narxctl(tmp_path, daemon)
    settings = ["--lags", "2,2,1", "--set", "preset=textbook", "--set", "model.family=linear"]
    assert "is full" in ctl("open", "s", "--inputs", "u", "--outputs", "y", *settings).stderr
    ctl("delete", "hog")
    assert_stores_again(daemon, client)


def test_a_read_only_state_directory_is_named(small_disk):
    daemon, run = small_disk
    run("mount -o remount,bind,ro .")
    log = daemon.fail_to_start()
    assert "cannot write to the state directory" in log and "Read-only" in log


def test_a_file_system_that_cannot_keep_a_log_is_refused(new_daemon):
    daemon = new_daemon(env={"NARX_NO_SHARED_MEMORY": "1"})
    inject(daemon)
    assert "cannot have a write-ahead log" in daemon.fail_to_start()


def test_a_clock_that_is_far_ahead_deletes_nothing(new_daemon):
    daemon = new_daemon({"silence_s": 0.1})
    faults = inject(daemon)
    client = daemon.start().connect()
    client.call("open", session="s", settings=CHEAP)
    for _ in range(8):
        client.call("push", session="s", samples=SAMPLES)
    faults.clock_ahead_s = 40 * 86400
    wait_until(lambda: "the clock has jumped by 3456000 s" in daemon.log)
    for _ in range(2):  # the second start knows of no jump
        client.call("push", session="s", samples=SAMPLES[:16])
        wait_until(lambda: client.call("status", session="s")["silent"])  # a second has passed
        client.call("sync", session="s")
        assert client.call("journal", session="s", packed=True)["entries"][0]["seq"] == 0
        assert client.call("results", session="s", count=1)["rows"][0][0] == 0
        daemon.stop()
        client = daemon.start().connect()
