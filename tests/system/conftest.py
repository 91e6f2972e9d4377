"""Fixtures that start real daemons."""

import tempfile

import pytest

from harness import Daemon


@pytest.fixture
def new_daemon():
    """new_daemon(config, *options, env=...) gives a Daemon that has not been started."""
    # Not tmp_path, which can be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="narxd-") as folder:
        daemons = []

        def make(*arguments, **options):
            daemons.append(Daemon(f"{folder}/{len(daemons)}", *arguments, **options))
            return daemons[-1]

        yield make
        failures = []
        for each in daemons:
            try:
                each.close()
            except AssertionError as failure:
                failures.append(failure)
        assert not failures


@pytest.fixture
def daemon(new_daemon):
    """A running narxd with a store and default settings."""
    return new_daemon().start()


@pytest.fixture
def client(daemon):
    return daemon.connect()
