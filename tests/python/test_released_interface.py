"""Whatever a release offered is still offered: tests/fixtures/interface.txt only ever grows."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import modsel

ROOT = Path(__file__).resolve().parents[2]
HEADER = (ROOT / "include/modsel/modsel.h").read_text()
ESTIMATORS = ("SelectedRegressor", "SelectedClassifier")


def c_declarations():
    code = re.sub(r"/\*.*?\*/|^#.*?$|extern \"C\" \{", "", HEADER, flags=re.S | re.M)
    code = " ".join(code.replace("MODSEL_API", "").split())
    for kind, name, body in re.findall(r"(enum|struct) (\w+) \{(.*?)\}", code):
        members = body.replace(",", ";") if kind == "enum" else body
        for place, member in enumerate(filter(str.strip, members.split(";"))):
            yield f"c {name}[{place}]: {member.strip()}"
    for declaration in re.sub(r"\{.*?\} ", "", code).split(";")[:-1]:
        yield f"c {declaration.strip()}"


def public_members(name):
    offered = getattr(modsel, name)
    yield name, offered
    for kind in getattr(offered, "__mro__", []):
        for key, member in vars(kind).items() if kind.__module__.startswith("modsel") else []:
            if not key.startswith(("_", "set_")):  # scikit-learn adds the second kind
                yield f"{name}.{key}", member


def python_names():
    for name in [*modsel.__all__, *ESTIMATORS]:
        for label, value in public_members(name):
            yield f"python {label}"
            if inspect.isfunction(value) or label in ESTIMATORS:
                keys = inspect.signature(value).parameters
                yield from (f"python {label}({key})" for key in keys if key != "self")


def options(program):
    commands = ("rank", "predict", "study")
    text = "".join(program.run(command, "--help").stdout for command in commands)
    for flag, choices in re.findall(r"^ +(?:-\w, )?(--[a-z-]+) ?([a-z0-9]+\|\S+)?", text, re.M):
        yield f"option {flag}"
        yield from (f"option {flag} {choice}" for choice in choices.split("|") if choice)


def test_nothing_released_is_gone_or_changed(program):
    released = (ROOT / "tests/fixtures/interface.txt").read_text().splitlines()
    offered = {*c_declarations(), *python_names(), *options(program)}
    assert [line for line in released if line not in offered] == []
    assert sorted(offered - set(released)) == [], "add these lines to the fixture"


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the symbols of an ELF file")
def test_the_library_exports_the_header_and_nothing_else():
    command = ["nm", "--dynamic", "--defined-only", os.environ["MODSEL_LIBRARY"]]
    symbols = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    declared = re.findall(r"^MODSEL_API [^(]*?(\w+)\(", HEADER, re.M)
    assert sorted(line.split()[-1] for line in symbols.splitlines()) == sorted(declared)
