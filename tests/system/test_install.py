"""`make install` and `make uninstall`, and what they leave."""

import json
import os
import re
import subprocess

import pytest

from harness import BUILD, ROOT

pytestmark = pytest.mark.unsanitized

PROGRAM = r"""
#include <narx.h>
#include <stdio.h>
int main(int count, char **arguments)
{
    struct narx *narx = narx_new();
    puts(narx_start(narx, arguments[count - 1]) ? narx_call(narx, "health", NULL) : "failed");
    narx_free(narx);
}
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def make(*arguments):
    env = {key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "MFL"))}
    return run("make", f"BUILD={os.path.relpath(BUILD, ROOT)}", *arguments, cwd=ROOT, env=env)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


def test_installed_narxctl_identifies_with_no_path(prefix, tmp_path):
    narxctl, bare = prefix / "bin/narxctl", {"cwd": tmp_path, "env": {"PATH": "/nowhere"}}
    run(narxctl, "simulate", "s1", "--out", "plant.csv", **bare)
    report = subprocess.check_output(
        [narxctl, "identify", "plant.csv", "--inputs", "u", "--outputs", "y", "--json"], **bare)
    assert json.loads(report)["outputs"]["y"]["fit"] > 0.5


def test_a_c_program_builds_from_pkg_config_and_runs_without_ldconfig(prefix, tmp_path):
    flags = run("pkg-config", "--cflags", "--libs", prefix / "lib/pkgconfig/narx.pc").split()
    run("cc", "-xc", "-", *flags, "-o", tmp_path / "program", input=PROGRAM)
    assert json.loads(run(tmp_path / "program", prefix / "bin/narxd", env={}))["healthy"]


def test_the_installed_configuration_is_valid(prefix):
    assert "valid" in run("bin/narxd", "--config", "etc/narxd/narxd.yaml", "--check", cwd=prefix)


def test_each_program_has_a_man_page_with_all_its_options(prefix):
    for program in (prefix / "bin").iterdir():
        [page] = prefix.glob(f"share/man/man?/{program.name}.?")
        text = run("man", "--warnings", "--nh", "-l", page, env={**os.environ, "LC_ALL": "C"})
        assert "warning:" not in text and "@" not in text
        for option in re.findall(r"--[a-z-]+", run(program, "--help")):
            assert option in text


def test_completion_offers_commands(prefix):
    script = """source "$0"; COMP_WORDS=(narxctl iden); COMP_CWORD=1
                $(complete -p narxctl | sed 's/.*-F //; s/ .*//') narxctl iden; echo $COMPREPLY"""
    completion = prefix / "share/bash-completion/completions/narxctl"
    assert run("bash", "-c", script, completion).strip() == "identify"


def test_units_are_valid_and_little_exposed(prefix):
    units = prefix / "lib/systemd/system"
    verify = ["systemd-analyze", "verify", "--recursive-errors=no", "--man=no"]
    assert run(*verify, *units.iterdir()) == ""
    for service in units.glob("*.service"):
        run("systemd-analyze", "security", "--offline=true", "--threshold=20", service)


def test_uninstall_removes_all_but_changed_settings(tmp_path):
    stage = tmp_path / "a stage"
    place = [f"DESTDIR={stage}", "PREFIX=/opt/rig"]
    make("install", *place)
    assert all(name.startswith("opt/rig/") for name in files_in(stage))
    unit = (stage / "opt/rig/lib/systemd/system/narxd.service").read_text()
    assert "ExecStart=/opt/rig/bin/narxd --config /opt/rig/etc/narxd/narxd.yaml" in unit

    settings = stage / "opt/rig/etc/narxd/narxd.yaml"
    settings.write_text("log: debug\n")
    make("install", *place)
    make("uninstall", *place)
    assert files_in(stage) == {"opt/rig/etc/narxd/narxd.yaml"}
    assert settings.read_text() == "log: debug\n"
