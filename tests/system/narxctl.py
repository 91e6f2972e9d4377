"""Running narxctl as a user does."""

import csv
import json
import os
import subprocess

from harness import BUILD, PATIENCE_S

SPEC = ["--inputs", "u", "--outputs", "y", "--lags", "2,2,1"]


class Narxctl:
    """Runs in `folder`, and finds `daemon` if there is one."""

    def __init__(self, folder, daemon=None):
        self.folder = folder
        self.env = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}",
                    "NARX_ADDRESS": str(daemon.socket if daemon else folder / "none.sock")}
        if daemon:
            self.env["XDG_RUNTIME_DIR"] = daemon.env["XDG_RUNTIME_DIR"]

    def start(self, *words, **popen):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([BUILD / "narxctl", *map(str, words)], cwd=self.folder,
                                env=self.env, text=True, **{**streams, **popen})

    def __call__(self, *words, status=0, text=""):
        with self.start(*words) as process:
            output, errors = process.communicate(text, PATIENCE_S)
        assert process.returncode == status, errors
        assert "Sanitizer" not in errors
        return subprocess.CompletedProcess(words, status, output, errors)

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def shell(self, script):
        done = subprocess.run(["bash", "-euo", "pipefail", "-c", script], cwd=self.folder,
                              env=self.env, stdin=subprocess.DEVNULL, capture_output=True,
                              text=True, timeout=PATIENCE_S)
        assert done.returncode == 0, f"{script}\n{done.stderr}"
        return done.stdout

    def write(self, name, rows, header="u,y"):
        (self.folder / name).write_text(table(rows, header))
        return name

    def read(self, name):
        with open(self.folder / name, newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def bytes(self, name):
        return (self.folder / name).read_bytes()


def table(rows, header="u,y"):
    lines = [",".join("" if value is None else str(value) for value in row) for row in rows]
    return "".join(line + "\n" for line in [header] * bool(header) + lines)
