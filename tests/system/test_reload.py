"""`narxd --reload`, which is what `systemctl reload` runs."""

import signal
import subprocess
from pathlib import Path

from harness import BUILD, PATIENCE_S, SISO, wait_until


def ask(pid):
    return subprocess.Popen([BUILD / "narxd", "--reload", str(pid)], stderr=subprocess.PIPE,
                            text=True)


def outcome(asking):
    return asking.communicate(timeout=PATIENCE_S)[1], asking.returncode


def ask_a_stopped(daemon):
    """Returns once the request has arrived."""
    status = Path(f"/proc/{daemon.process.pid}/status")
    daemon.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: "T (stopped)" in status.read_text())
    asking = ask(daemon.process.pid)
    wait_until(lambda: "ShdPnd:\t0000000000000001" in status.read_text(), "SIGHUP")
    return asking


def test_it_returns_once_the_settings_are_applied(daemon, client):
    daemon.configure({"sessions": {"oven": SISO}})
    asking = ask_a_stopped(daemon)
    has_waited = asking.poll() is None
    daemon.process.send_signal(signal.SIGCONT)
    assert has_waited and outcome(asking) == ("", 0) and "reloaded the settings" in daemon.log
    assert len(client.call("list")["sessions"]) == 1


def test_it_fails_with_the_settings_or_the_daemon(daemon):
    daemon.configure({"sesions": {}})
    message, status = outcome(ask(daemon.process.pid))
    assert status == 1 and "see its log" in message and "sesions" in daemon.log
    asking = ask_a_stopped(daemon)
    daemon.kill()
    assert "gave no answer" in outcome(asking)[0]
    assert "takes the process id" in outcome(ask("narxd"))[0]
