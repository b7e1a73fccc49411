"""Runs the benchmarks, each in a process of its own: run.py [WORKLOAD[=ARGUMENT] ...]"""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORKLOADS = [
    "refit",
    "subsets",
    "penalised",
    "logistic",
    "forward",
    "sparse_paths",
    "kernel",
    "gam",
    "line_up",
    "search",
    "discover",
    "laws",
    "million",
    "evidence",
    "study",
    "noise",
    "repeat",
    "groups",
    "factors",
    "read_csv",
    "read_dates",
    "scaling",
    "limits",
]


def main() -> int:
    failures = 0
    for request in sys.argv[1:] or WORKLOADS:
        name, _, argument = request.partition("=")
        if not (HERE / f"{name}.py").exists():
            sys.exit(f"there is no workload {name}; there are {' '.join(WORKLOADS)}")
        print(f"\n== {name}", flush=True)
        command = [sys.executable, str(HERE / f"{name}.py"), *argument.split()]
        failures += subprocess.run(command, check=False).returncode != 0
    return failures


if __name__ == "__main__":
    sys.exit(main())
