"""Reading a large CSV file, against pandas' C parser. Usage: read_csv.py [MEGABYTES]

modsel's time is that of a whole command, which also fits a mean to what it read.
"""

from __future__ import annotations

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


def main() -> None:
    megabytes = float(sys.argv[1]) if len(sys.argv) > 1 else 1000
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.csv")
        write_file(path, megabytes * 1e6)
        # A child's peak starts at its parent's, so this comes before pandas has read anything.
        mean, usage = harness.fit_mean(path, "x0")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        times = []
        for _ in range(ROUNDS):
            on_one, _ = harness.timed(partial(harness.fit_mean, path, "x0", 1))
            on_two, _ = harness.timed(partial(harness.fit_mean, path, "x0", 2))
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
