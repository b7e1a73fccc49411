"""Runs the built program, named by $MODSEL, in a scratch folder."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# A background job starts with Ctrl-C ignored, and several tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    config.addinivalue_line(
        "markers",
        "repetitive: many fits through code that other tests reach, so left out under sanitizers",
    )


def refuse_constant(word):
    raise ValueError(f"{word} is not JSON")


class Program:
    def __init__(self, folder):
        self.path = Path(os.environ.get("MODSEL", ROOT / "build" / "modsel")).resolve()
        self.folder = folder
        self.examples = ROOT / "examples"

    def run(self, *args, status=0, stdin=""):
        done = subprocess.run(
            [self.path, *map(str, args)],
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done

    def json(self, *args, **options):
        done = self.run(*args, "--format", "json", **options)
        return json.loads(done.stdout, parse_constant=refuse_constant)

    def models(self, *args, **options):
        """The result's models by name."""
        return {model["name"]: model for model in self.json(*args, **options)["models"]}

    def table(self, name="data.csv", **columns):
        """Writes columns as a CSV file in the scratch folder, and returns its name."""
        rows = zip(*columns.values(), strict=True)
        lines = [",".join(columns), *(",".join(map(str, row)) for row in rows)]
        (self.folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return name


@pytest.fixture
def modsel(tmp_path):
    return Program(tmp_path)
