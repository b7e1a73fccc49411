"""Every `sh` and `python` block of the README and the docs runs, in a copy of the examples."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *ROOT.glob("examples/**/*.md")]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(page):
    """A page's Python blocks build on each other, so they are one program."""
    python = "\n".join(blocks(page, "python"))
    shell = [["bash", "-euc", block] for block in blocks(page, "sh")]
    return shell + ([[sys.executable, "-c", python]] if python else [])


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda p: p.name)
def test_the_commands_run(modsel, page):
    shutil.copytree(ROOT / "examples", modsel.folder / "examples")
    path = os.pathsep.join(
        [str(modsel.path.parent), str(Path(sys.executable).parent), os.environ["PATH"]]
    )
    package = {
        "PYTHONPATH": str(ROOT / "python"),
        "MODSEL_LIBRARY": str(next(modsel.path.parent.glob("libmodsel.[sd][oy]*"))),
    }
    for command in commands(page):
        done = subprocess.run(
            command,
            cwd=modsel.folder,
            env={**os.environ, **package, "PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"], ids=lambda page: page.name
)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text(), flags=re.M | re.S)
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_every_option_is_described(modsel):
    helps = "".join(modsel.run(command, "--help").stdout for command in ("rank", "study"))
    described = (ROOT / "docs/reference/options.md").read_text()
    assert [flag for flag in set(re.findall(r"--[a-z-]+", helps)) if flag not in described] == []


def test_the_warnings_that_are_described_are_those_that_are_given():
    call = r'(?:warn|note)\w*\([^;"]*?"([a-z]+(?:_[a-z]+)*)",'
    sources = (path.read_text() for path in ROOT.glob("src/**/*.c") if "report" not in path.parts)
    given = {name for source in sources for name in re.findall(call, source)}
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/reference/warnings.md").read_text(), re.M)
    assert given == set(re.findall(r"`(\w+)`", " ".join(rows)))
