import os
import subprocess
import sys
from textwrap import dedent

import pytest


class Project:
    """A user's test suite, run in a process of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.report = folder / "softrhi-report"
        self.page = self.report / "softrhi-report.html"
        self.write("pytest.ini", "[pytest]\nfilterwarnings = error")

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(dedent(text), "utf-8")

    def run(self, *arguments, status=0, plugins=("softrhi", "xdist"), **variables):
        """Gives the output. Only the entry points in `plugins` are loaded, to save time."""
        inherited = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
        done = subprocess.run(
            [sys.executable, "-B", "-m", "pytest", *arguments, *(f"-p{name}" for name in plugins)],
            cwd=self.folder,
            env=inherited | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONUTF8": "1"} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert done.returncode == status, done.stdout
        return done.stdout


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
