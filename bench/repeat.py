"""Counts the Gaussian peaks of a spectrum with repeat(1..6), in CPU time."""

from time import process_time

import harness

# isort: split
import numpy as np

ROWS = 1000
AIM_SECONDS = 5
PEAKS = [(5, 20, 3), (3, 27, 2.5), (2, 55, 1), (4, 78, 6)]  # height, position, width
MODEL = "m: y = c + repeat(1..6, A*exp(-((x - m)/s)^2/2))"


def main() -> None:
    x = np.linspace(0, 100, ROWS)
    y = np.random.default_rng(1).normal(1, 0.1, ROWS)
    for height, position, width in PEAKS:
        y += height * np.exp(-(((x - position) / width) ** 2) / 2)
    run = harness.modsel({"x": x, "y": y}, [MODEL], repeats=3, clock=process_time)
    selected = run.result["selected"]
    met = selected == f"m[{len(PEAKS)}]" and run.seconds < AIM_SECONDS
    print(
        f"{len(PEAKS)} peaks on {ROWS:,} rows: selected {selected} in {run.seconds:.3g} s"
        f"  (aim the true count in {AIM_SECONDS} s: {'met' if met else 'MISSED'})"
    )


if __name__ == "__main__":
    main()
