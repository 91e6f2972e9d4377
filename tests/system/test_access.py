"""Who may connect, and what each token allows."""

import stat
import subprocess

import pytest

from harness import BUILD, SISO

TCP = {"listen": "127.0.0.1:0", "log": "debug", "sessions": {"s": SISO}}


@pytest.fixture
def daemon(new_daemon):
    return new_daemon(TCP).start()


def test_files_are_private_and_tokens_last(daemon):
    modes = {path.name: stat.S_IMODE(path.stat().st_mode)
             for path in (daemon.socket, daemon.state, *daemon.state.iterdir())}
    assert (modes.pop("narxd.sock"), modes.pop("state")) == (0o660, 0o700)
    assert set(modes.values()) == {0o600}
    token = (daemon.state / "token").read_text().strip()
    daemon.stop()
    assert daemon.start().connect_tcp().call("hello", token=token)["access"] == "write"
    assert token not in daemon.log


def test_tcp_serves_nothing_without_a_token(daemon, client):
    stranger, token = daemon.connect_tcp(), daemon.tokens()["write"]
    for request in client.call("describe")["requests"]:
        assert stranger.refusal(request["name"]).code == "denied", request["name"]
    for wrong in (token[:-1], token + "0", token + "\0", token[::-1], "", 7):
        refusal = stranger.refusal("hello", token=wrong)
        assert refusal.code == "denied" and token[:8] not in refusal.message
    stranger.send("hello", token="x" * 5000)
    assert stranger.notice("error")["code"] == "limit"
    assert client.counter("refused_tokens") == 6


def test_a_read_only_token_changes_nothing(daemon, client):
    reader = daemon.connect_tcp(daemon.tokens()["read"])
    writes = [each["name"] for each in client.call("describe")["requests"] if each["writes"]]
    assert {"push", "delete", "set", "adopt", "rollback", "import", "backup"} <= set(writes)
    for method in writes:
        assert reader.refusal(method, session="s").code == "denied", method
    assert reader.refusal("push", session="s", samples=bytes(16)).code == "denied"
    assert reader.refusal("open", session="t", settings=SISO).code == "denied"
    assert reader.call("open", session="s")["fields"] == ["u", "y"]
    assert daemon.connect_tcp(daemon.tokens()["write"]).refusal("tokens").code == "denied"


def test_a_credential_is_the_token_and_a_reload_withdraws_the_old_one(new_daemon, tmp_path):
    (tmp_path / "token").write_text("first-token-of-some-length\n")
    daemon = new_daemon(TCP, env={"CREDENTIALS_DIRECTORY": str(tmp_path)}).start()
    old = daemon.connect_tcp("first-token-of-some-length")
    (tmp_path / "token").write_text("short")
    assert not daemon.reload(TCP) and old.call("health")
    (tmp_path / "token").write_text("second-token-of-some-length")
    assert daemon.reload(TCP)
    assert old.refusal("health").code == "denied"
    assert daemon.connect_tcp("second-token-of-some-length").call("health")


def test_a_local_narxctl_finds_the_token_by_itself(daemon, tmp_path):
    command = [BUILD / "narxctl", "--connect", daemon.tokens()["listen"], "status"]
    assert subprocess.run(command, env=daemon.env, capture_output=True).returncode == 0
    elsewhere = {**daemon.env, "XDG_RUNTIME_DIR": str(tmp_path)}
    refused = subprocess.run(command, env=elsewhere, capture_output=True, text=True)
    assert refused.returncode and "token" in refused.stderr
    given = {**elsewhere, "NARX_TOKEN_FILE": str(daemon.state / "read-token")}
    assert subprocess.run(command, env=given, capture_output=True).returncode == 0
