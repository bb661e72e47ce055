"""Real git repositories for tests, written with one process for each commit."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from pytest_verifier.evidence.git import Repository

ALONE = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class Entry(NamedTuple):
    mode: str
    content: str | bytes


class Repo:
    def __init__(self, path):
        self.path = Path(path)
        self.commits = 0

    @classmethod
    def create(cls, path, files):
        Path(path).mkdir(parents=True, exist_ok=True)
        repo = cls(path)
        repo.git("init", "-q", "--template=", "-b", "main")
        repo.commit("main", files, parents=[])
        return repo

    def git(self, *arguments, input=None):
        command = ["git", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.path, input=input, env=os.environ | ALONE, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip()

    def commit(self, branch, files, parents=("main",)):
        """None deletes a file. Returns the commit's id."""
        self.commits += 1
        script = f"commit refs/heads/{branch}\nmark :1\n"
        script += f"committer T <t@example.invalid> {1_700_000_000 + self.commits} +0000\ndata 0\n"
        for word, parent in zip(["from", "merge"], parents, strict=False):
            script += f"{word} {parent}^0\n"
        stream = os.fsencode(script)
        for path, entry in files.items():
            stream += _change(path, entry)
        return self.git("fast-import", "--quiet", "--force", input=stream + b"\nget-mark :1\n")

    def switch(self, branch):
        self.git("checkout", "-qf", branch, "--")

    def clone(self, path, *options):
        self.git("clone", "-q", "--template=", *options, self.path.as_uri(), path)
        return Repo(path)

    def open(self):
        return Repository(self.path, os.environ | ALONE)


def _change(path, entry):
    name = '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(path)) + '"'
    if entry is None:
        return f"D {name}\n".encode()
    mode, content = entry if isinstance(entry, Entry) else ("100644", entry)
    if mode == "160000":
        return f"M {mode} {content} {name}\n".encode()
    data = content.encode() if isinstance(content, str) else content
    return f"M {mode} inline {name}\ndata {len(data)}\n".encode() + data + b"\n"


def write_junit(folder, **outcomes):
    """Each keyword is a test; its value is "passed", "failure", "error" or "skipped"."""
    cases = "".join(
        f'<testcase classname="tests" name="{name}">'
        + ("" if outcome == "passed" else f'<{outcome} message="it went wrong"/>')
        + "</testcase>"
        for name, outcome in outcomes.items()
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "junit.xml").write_text(f"<testsuites><testsuite>{cases}</testsuite></testsuites>")
