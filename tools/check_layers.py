"""Checks that data flows one way: a folder includes only itself and those above it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAYERS = [
    *("base", "numeric", "table", "expr", "likelihood", "language", "design", "penalty"),
    *("learner", "resample", "fit", "score", "tune", "search", "select", "store", "report"),
    *("plan", "api"),
]
CLIENTS = ["cli", "mpi", "python", "r", "examples"]
LINEAR_ALGEBRA = {"cblas.h", "lapacke.h"}
CRITERION_IDENTITY = r"[=!]=\s*&ms_criterion_|&ms_criterion_\w+\s*[=!]=|ms_criterion_\w+\.name"
FAMILY_TABLE = (ROOT / "src/likelihood/families.c").read_text()
FAMILIES = "|".join(re.findall(r"\bX\((\w+)\)", FAMILY_TABLE))
# The string "gamma" also names a function, a prior, a Greek letter and a kernel's setting.
FAMILY_NAME = rf'\bms_({FAMILIES})\b|"(?!gamma")({FAMILIES})"'
LEARNER_KIND = r'learner->(formula|terms)\b|#include "fit/'


def includes(folder: Path) -> Iterator[tuple[Path, str]]:
    for path in sorted(folder.rglob("*")):
        if path.suffix in {".c", ".h", ".cpp", ".inc"}:
            for header in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.M):
                yield path.relative_to(ROOT), header


def faults() -> Iterator[str]:
    for folder in sorted((ROOT / "src").iterdir()):
        if folder.name not in LAYERS:
            yield f"src/{folder.name} is not a known layer"
            continue
        below = LAYERS[LAYERS.index(folder.name) + 1 :]
        for path, header in includes(folder):
            if header.split("/")[0] in below or header.startswith(".."):
                yield f"{path} includes {header}, which lies below it"
            if header in LINEAR_ALGEBRA and folder.name != "numeric":
                yield f"{path} includes {header}; only src/numeric calls BLAS and LAPACK"
            if header == "design/storage.h" and folder.name != "design":
                yield f"{path} reads a design's storage; use its products"
    for path in sorted((ROOT / "src").rglob("*.[ch]")):
        name, text = path.relative_to(ROOT), path.read_text()
        if name.parts[1] != "score" and re.search(CRITERION_IDENTITY, text):
            yield f"{name} compares criteria by identity; ask for a trait of the descriptor"
        if name.parts[1] != "likelihood" and re.search(FAMILY_NAME, text):
            yield f"{name} names a family; ask its descriptor for a capability"
        if name.parts[1] == "score" and re.search(LEARNER_KIND, text):
            yield f"{name} depends on the kind of learner; use the learner's operations"
    for client in CLIENTS:
        for path, header in includes(ROOT / client):
            if header.split("/")[0] in LAYERS:
                yield f"{path} includes {header}; a client sees only the public header"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
