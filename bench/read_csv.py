"""Reading a large CSV file, against pandas' C parser. Usage: read_csv.py [MEGABYTES]

modsel's time is that of a whole command, which also fits a mean to what it read.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import harness
import numpy as np
import pandas as pd

BLOCK_ROWS = 20_000
NUMBER_COLUMNS = 16
ROUNDS = 4


def write_file(path: Path, size: float) -> None:
    """Repeats one block of measurements, counts and labels until the file has `size` bytes."""
    random = np.random.default_rng(1)
    frame = pd.DataFrame({f"x{j}": random.normal(0, 10, BLOCK_ROWS) for j in range(NUMBER_COLUMNS)})
    frame["count"] = random.poisson(40, BLOCK_ROWS)
    frame["site"] = random.choice(["north", "south", "east", "west"], BLOCK_ROWS)
    block = frame.to_csv(header=False, index=False, float_format="%.8g")
    with path.open("w") as file:
        file.write(",".join(frame.columns) + "\n")
        for _ in range(max(1, round(size / len(block)))):
            file.write(block)


def fit_mean(path: Path, threads: int) -> tuple[float, int]:
    """The mean of x0, and the program's peak memory in bytes."""
    command = [str(harness.PROGRAM), "rank", str(path), "x0 = a", "--criteria", "bic"]
    with subprocess.Popen(
        [*command, "--threads", str(threads), "--format", "json"], stdout=subprocess.PIPE
    ) as process:
        assert process.stdout is not None
        result = json.load(process.stdout)
        peak = os.wait4(process.pid, 0)[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return result["models"][0]["parameters"][0]["value"], peak


def main() -> None:
    megabytes = float(sys.argv[1]) if len(sys.argv) > 1 else 1000
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.csv")
        write_file(path, megabytes * 1e6)
        # A child's peak starts at its parent's, so this comes before pandas has read anything.
        mean, peak = fit_mean(path, 1)
        times = []
        for _ in range(ROUNDS):
            on_one, _ = harness.timed(partial(fit_mean, path, 1))
            on_two, _ = harness.timed(partial(fit_mean, path, 2))
            by_pandas, frame = harness.timed(lambda: pd.read_csv(path, engine="c"))
            times.append((on_one, on_two, by_pandas))
    ours, on_two, theirs = map(min, zip(*times, strict=True))
    if not np.isclose(mean, frame["x0"].mean(), rtol=1e-8):
        sys.exit("modsel and pandas read different numbers")
    harness.report(f"read {megabytes:g} MB of CSV", "pandas", theirs, ours, target=1)
    print(f"  two threads: {on_two:.3g} s, {ours / on_two:.1f}x")
    print(f"  peak memory {peak / 1e6:.0f} MB, for a table of {8 * frame.size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
