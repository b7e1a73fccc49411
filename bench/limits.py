"""How far each kind of work is from the machine's limit, on one thread: limits.py [WORD ...]

The floor is the work that no method can avoid, done at the limit. Linux's perf, where it can run,
also gives the shares of the time that SLEEF and BLAS take.
"""

from __future__ import annotations

import json
import subprocess
import sys

import harness
import workloads
from workloads import Workload

SECONDS_PROFILED = 2


def shares(load: Workload, repeats: int) -> str:
    files = harness.profile(lambda: load.work(load.size, repeats=repeats))
    if not files:
        return "- | -"
    counts = (sum(library in file for file in files) for library in ("libsleef", "libopenblas"))
    return " | ".join(f"{count / len(files):.0%}" for count in counts)


def main() -> None:
    probe = subprocess.run([harness.BUILD / "machine"], capture_output=True, check=True)
    rates = json.loads(probe.stdout)
    print(
        f"dgemm: {rates['flops'] / 1e9:.3g} GFLOP/s; memory: {rates['bytes'] / 1e9:.3g} GB/s; "
        f"SLEEF's exp: {1e9 / rates['exponentials']:.3g} ns"
    )
    print("| work | N | time | floor | times the floor | in SLEEF | in BLAS |")
    for load in workloads.chosen(sys.argv[1:]):
        seconds = load.work(load.size, repeats=3).seconds
        distance = "- | -"
        if load.floor:
            floor = sum(count / rates[unit] for unit, count in load.floor(load.size).items())
            distance = f"{floor:.2g} s | {seconds / floor:.1f}"
        profile = shares(load, 1 + round(SECONDS_PROFILED / seconds))
        print(
            f"| {load.name} | {load.size:,} | {seconds:.2g} s | {distance} | {profile} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
