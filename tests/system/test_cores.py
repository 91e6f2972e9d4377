"""Results do not depend on how many cores there are, or on what the others are doing."""

import os

import pytest

from harness import BUILD, SISO, plant_rows, wait_until

FITTED = {**SISO, "fit": {"effort": 0.02}}


def fit_together(client, names):
    """The model that a fit of the same samples gives each session."""
    for name in names:
        client.call("open", session=name, settings=FITTED)
        client.call("push", session=name, samples=plant_rows(600))
    for request in [client.send("fit", session=name, adopt=False) for name in names]:
        client.reply(request)
    return [wait_until(lambda: client.call("fit_status", session=name).get("last"))["model"]
            for name in names]


@pytest.mark.unsanitized
def test_fits_on_more_workers_than_cores_are_the_same_as_one_alone(new_daemon, client):
    crowded = new_daemon(env={"LD_PRELOAD": str(BUILD / "cores.so")}).start()
    alone, = fit_together(client, ["s"])
    together = fit_together(crowded.connect(), [f"s{i}" for i in range(8)])
    assert sum(model != alone for model in together) == 0


def test_openblas_starts_no_thread_and_every_core_stays_usable(new_daemon):
    def threads(blas_threads):
        daemon = new_daemon(env={"OPENBLAS_NUM_THREADS": blas_threads}).start()
        return [os.sched_getaffinity(int(thread))
                for thread in os.listdir(f"/proc/{daemon.process.pid}/task")]

    assert threads("8") == [os.sched_getaffinity(0)] * len(threads("1"))
