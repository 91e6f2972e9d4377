"""Starts a cluster on loopback with default settings, kills a member, and shows what happens."""

import subprocess
import tempfile

from harness import BUILD, Daemon, wait_until
from jetstream import Cluster, time_until
from ordeal import check_against, start_plants


def show(member):
    print("\n$ narxctl cluster", flush=True)
    subprocess.run([BUILD / "narxctl", "--connect", member.socket, "cluster"], check=True)
    print()


def main():
    with tempfile.TemporaryDirectory(prefix="narxd-") as folder, Cluster(folder, 3, 12) as cluster:
        print("Starting three nats-servers, three members and six rigs.", flush=True)
        cluster.start_members(3)
        plants = start_plants(cluster, 6, 0.05)
        plants[0].wait_for(1000)
        victim = cluster.holder("rig0")
        witness = next(member for member in cluster.members if member is not victim)
        show(witness)

        print(f"kill -9 {victim.name}, which holds rig0.", flush=True)
        victim.kill()
        took_s = time_until(lambda: cluster.holder("rig0", witness))
        print(f"After {took_s:.1f} s, {cluster.holder('rig0').name} has caught up with rig0.")
        wait_until(lambda: cluster.call("health")["healthy"])
        show(witness)

        print(f"Starting {victim.name} again.", flush=True)
        victim.launch().expect("took shard")
        plants[0].wait_for(400)
        show(witness)

        daemon = Daemon(f"{folder}/single").start()
        try:
            results, events = check_against(daemon, cluster, plants)
        finally:
            daemon.close()
        print(f"Each of {results:,} samples has one result. These and {events} events equal those "
              "of an unbroken single narxd.")


if __name__ == "__main__":
    main()
