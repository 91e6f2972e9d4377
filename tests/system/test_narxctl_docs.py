"""What narxctl's help and manual show must work as it stands."""

import re
import subprocess

import pytest

from harness import BUILD, PATIENCE_S, ROOT
from narxctl import Narxctl


@pytest.fixture
def ctl(tmp_path, new_daemon):
    return Narxctl(tmp_path, new_daemon({"http": "127.0.0.1:0"}).start())


def commands(ctl):
    names = re.findall(r"^  ([a-z]+)  +", ctl("--help").stdout, re.M)
    assert {"identify", "backup"} < set(names)
    return names


@pytest.mark.unsanitized
@pytest.mark.parametrize("page", [
    "guide/quickstart", "guide/identify", "guide/connect", "guide/monitoring", "guide/export",
    "reference/narxctl", "reference/files", "reference/fitting"])
def test_a_pages_examples_run_in_order(ctl, page):
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / f"docs/{page}.md").read_text(), re.M | re.S)
    assert blocks
    ctl.shell("".join(blocks))


@pytest.mark.unsanitized
def test_each_commands_example_runs(ctl):
    ctl("simulate", "engine", "--samples", 500, "--out", "run.csv")
    for name in commands(ctl):
        ctl("open", "engine", "--inputs", "rack", "--outputs", "speed")
        if ctl.json("status", "engine")["state"] == "warming_up":
            ctl("feed", "engine", "run.csv")
        example = ctl(name, "--help").stdout.split("Example:\n")[1]
        assert f"narxctl {name}" in example
        ctl.shell(example.replace("simulate engine", "simulate engine --samples 500"))


def test_manual_man_page_and_completion_cover_every_command(ctl):
    manual = (ROOT / "docs/reference/narxctl.md").read_text()
    man = ctl("help", "--man").stdout.replace("\\-", "-").replace("\\&", "")
    (ctl.folder / "completion").write_text(ctl("help", "--bash").stdout)

    def complete(*words):
        return ctl.shell(f'set +e; . ./completion; COMP_WORDS=(narxctl {" ".join(words)}); '
                         f'COMP_CWORD={len(words)}; _narxctl; echo "${{COMPREPLY[@]}}"').split()

    assert complete("--connect", "x", "''") == commands(ctl)
    assert complete("feed", "rig", "--decimal", "c") == ["comma"]
    assert complete("identify", "ru") == []
    for name in commands(ctl):
        options = re.findall(r"^  (--[a-z-]+)", ctl("help", name).stdout, re.M)
        assert complete(name, "--") == options
        assert f".SS {name}" in man and f"`{name}" in manual
        assert [option for option in options if option not in man] == []


def test_the_demo_shows_a_live_feed_and_cleans_up(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("t")
    done = subprocess.run([ROOT / "docs/demo/demo.sh", BUILD, "1"], capture_output=True, text=True,
                          env={"PATH": "/usr/bin:/bin", "TMPDIR": scratch}, timeout=PATIENCE_S)
    assert done.returncode == 0, done.stderr
    assert re.search(r"^ +194 .* learning", done.stdout, re.M) and "400 samples" in done.stdout
    assert list(scratch.iterdir()) == []
