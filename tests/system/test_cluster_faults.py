"""Three nats-servers and three members, killed and paused while rigs stream."""

import collections
import os
import random
import tempfile
import time
from statistics import median

import pytest

from harness import wait_until
from jetstream import Cluster
from ordeal import check_against, start_plants

pytestmark = pytest.mark.unsanitized
FAULTS = int(os.environ.get("NARX_FAULTS", 0))


def wait_for_recovery(cluster, plants, via):
    """Until every session answers again, after further samples."""
    for plant in plants:
        plant.wait_for(30)
    for plant in plants:
        cluster.holder(plant.session, via)


def strike(cluster, plants, member, server, fault, hold_s):
    """Kills or pauses a member, a server or both. Returns the time to recovery."""
    nodes, start = [node for node in (member, server) if node], time.monotonic()
    assert all(node.is_running for node in cluster.members + cluster.servers)
    for node in nodes:
        {"kill": node.kill, "pause": node.pause}[fault]()
    if hold_s is None:
        wait_for_recovery(cluster, plants,
                          next(other for other in cluster.members if other is not member))
    else:
        time.sleep(hold_s)
    recovery_s = time.monotonic() - start
    for node in nodes:
        (node.resume if fault == "pause" else node.launch)()
    if member:
        member.expect("ready; ")
    if server:
        wait_until(cluster.is_replicated, "the server to catch up")
    return recovery_s


@pytest.mark.skipif(FAULTS, reason="the long run replaces it")
def test_a_few_faults_change_no_result(daemon):
    with tempfile.TemporaryDirectory() as folder, Cluster(folder, 3, 2, lease_s=0.8) as cluster:
        cluster.start_members(3)
        plants = start_plants(cluster, 4, 0.1)
        for fault in ("kill", "pause"):
            strike(cluster, plants, cluster.holder("rig0"), None, fault, None)
        cluster.servers[0].kill()
        wait_for_recovery(cluster, plants, None)
        cluster.servers[0].launch()
        wait_until(cluster.is_replicated)
        assert check_against(daemon, cluster, plants)[0] > 300


@pytest.mark.skipif(not FAULTS, reason="see make test-cluster-faults")
def test_many_faults_change_no_result(daemon):
    """With default settings. Two faults in three last until every session is served again."""
    seed = int(os.environ.get("NARX_SEED", 1))
    rng, counts, times = random.Random(seed), collections.Counter(), collections.defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, \
            Cluster(folder, 3, 6, stream_bytes=1 << 28) as cluster:
        cluster.start_members(3)
        plants = start_plants(cluster, 8, 0.2)
        for number in range(FAULTS):
            index, target = rng.randrange(3), rng.choice(["member", "member", "server", "machine"])
            fault = rng.choice(["kill", "pause"])
            hold_s = rng.choice([None, None, rng.uniform(0, 5)])
            if target == "member":
                index = cluster.members.index(cluster.holder(rng.choice(plants).session))
            print(number, fault, target, index, end=" ", flush=True)
            took_s = strike(cluster, plants, target != "server" and cluster.members[index],
                            target != "member" and cluster.servers[index], fault, hold_s)
            print(f"{'recovered' if hold_s is None else 'undone'} after {took_s:.1f} s")
            counts[fault, target] += 1
            times[fault, target] += [took_s] * (hold_s is None)
            time.sleep(rng.uniform(0, 2))
        results, events = check_against(daemon, cluster, plants)
    for key, seconds in sorted(times.items()):
        print(*key, f"{counts[key]} times", end="")
        print(f"; all served again after {median(seconds):.1f} s, at worst {max(seconds):.1f} s"
              if seconds else "")
    print(f"{results} results and {events} events, each once and as from a single daemon")
