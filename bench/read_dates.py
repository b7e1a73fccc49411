"""Reading ISO date-times, against Polars on one thread. Usage: read_dates.py [ROWS]

Both times are CPU times. modsel's is that of a command that starts, reads the table and then stops
at an unknown column. The time of one that goes on to fit the dates' mean is printed too.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
import numpy as np

ROUNDS = 7
SECONDS_PER_DAY = 86_400


def read_only(path: Path) -> float:
    """Columns are looked up only once the whole table has been read and typed."""
    command = [str(harness.PROGRAM), "rank", str(path), "-y", "absent", "--threads", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr is not None
        message = process.stderr.read()
        usage = os.wait4(process.pid, 0)[2]
    if "absent" not in message:
        sys.exit(f"modsel did not read the table: {message}")
    return usage.ru_utime + usage.ru_stime


def time_mean(path: Path) -> tuple[float, float]:
    """The program's CPU time, and the mean in days since 1970."""
    mean, usage = harness.fit_mean(path, "when")
    return usage.ru_utime + usage.ru_stime, mean


def main() -> None:
    # Both are read at start-up. OpenBLAS's idle threads would spin, and count as CPU time.
    os.environ.update(POLARS_MAX_THREADS="1", OPENBLAS_NUM_THREADS="1")
    import polars as pl

    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    seconds = np.random.default_rng(1).integers(0, 2_000_000_000, rows)
    cells = np.datetime_as_string(seconds.astype("datetime64[s]"))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "dates.csv")
        path.write_text("when\n" + "\n".join(cells) + "\n")
        ours = min(read_only(path) for _ in range(ROUNDS))
        with_fit, mean = min(time_mean(path) for _ in range(ROUNDS))
        # Given the format, Polars is ten times as fast as when it has to infer it.
        parse = pl.col("when").str.to_datetime("%Y-%m-%dT%H:%M:%S", cache=False)
        theirs, frame = harness.timed(
            lambda: pl.read_csv(path).select(parse), ROUNDS, time.process_time
        )
    means = [mean * SECONDS_PER_DAY, frame["when"].dt.epoch("s").to_numpy().mean()]
    if not np.allclose(means, seconds.mean(), rtol=1e-10):
        sys.exit("modsel or Polars read other dates than were written")
    harness.report(f"read {rows:,} ISO date-times", "Polars", theirs, ours, target=1)
    print(f"  with a fit of their mean: {with_fit:.3g} s")


if __name__ == "__main__":
    main()
