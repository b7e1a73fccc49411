"""Each kind of work on one thread, on two, and at ten times the size: scaling.py [WORD ...]

Cores share caches, memory and, if virtual, perhaps more. So beside the speed-up on two threads
stands that of two separate processes, each doing the whole job: the most that they give.
"""

from __future__ import annotations

import math
import multiprocessing
import subprocess
import sys
from multiprocessing.synchronize import Event

import harness
import workloads
from workloads import Workload

SECONDS_A_TIMING = 0.5
ROUNDS = 4  # the settings take turns, so that a slow spell of the machine hits them alike


def keep_busy(name: str, started: Event) -> None:
    (load,) = (load for load in workloads.WORKLOADS if load.name == name)
    load.work(load.size, repeats=sys.maxsize, on_start=started.set)


def beside_a_twin(load: Workload, repeats: int) -> float:
    processes = multiprocessing.get_context("spawn")
    started = processes.Event()
    twin = processes.Process(target=keep_busy, args=(load.name, started), daemon=True)
    twin.start()
    started.wait()
    seconds = load.work(load.size, repeats=repeats).seconds
    twin.kill()
    twin.join()
    return seconds


def time_round(load: Workload, repeats: int) -> tuple[float, float, float]:
    one, two = (load.work(load.size, repeats=repeats, threads=n).seconds for n in (1, 2))
    return one, two, beside_a_twin(load, repeats)


def small_job() -> None:
    job = [str(harness.PROGRAM), "rank", str(harness.ROOT / "examples/puromycin.csv")]
    models = ["rate = Vm*conc/(K + conc)", "rate = a*conc^b", "--criteria", "aicc,bic,mdl,cv"]
    seconds, _ = harness.timed(
        lambda: subprocess.run([*job, *models], capture_output=True, check=True), 5
    )
    print(f"a small job, from start to exit: {1000 * seconds:.0f} ms (aim 50 ms)")


def main() -> None:
    small_job()
    print(
        "| work | N | one thread | two threads | two processes | time at 10 N | memory at N, 10 N |"
    )
    for load in workloads.chosen(sys.argv[1:]):
        first = load.work(load.size)
        repeats = math.ceil(SECONDS_A_TIMING / first.seconds)
        rounds = (time_round(load, repeats) for _ in range(ROUNDS))
        one, two, shared = map(min, zip(*rounds, strict=True))
        large = load.work(10 * load.size, repeats=math.ceil(repeats / 3))
        print(
            f"| {load.name} | {load.size:,} | {one:.2g} s | {one / two:.2f} "
            f"| {2 * one / shared:.2f} | x {large.seconds / one:.1f} "
            f"| {first.extra_bytes / 1e6:.0f} MB, {large.extra_bytes / 1e6:.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    main()
