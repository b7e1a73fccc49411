"""Forward selection to 40 terms among 10,000, against abess's search of the same sizes.

Both are called from Python on an array stored by rows, and choose a size by EBIC. An answer is
judged by the EBIC of its columns after a least-squares fit. abess also exchanges columns, so it
may fit better at a given size; its fit of the largest size alone is shown too.
"""

from __future__ import annotations

import math
import sys

import harness
import numpy as np
from harness import Array

ROWS, COLUMNS, TRUE_COUNT, MAX_TERMS = 500, 10_000, 20, 40


def rss(x: Array, y: Array, columns: list[int]) -> float:
    design = np.column_stack([np.ones(ROWS), x[:, columns]])
    return float(np.sum((y - design @ np.linalg.lstsq(design, y, rcond=None)[0]) ** 2))


def ebic(x: Array, y: Array, columns: list[int]) -> float:
    penalty = len(columns) * math.log(ROWS) + 2 * math.log(math.comb(COLUMNS, len(columns)))
    return ROWS * math.log(rss(x, y, columns)) + penalty


def main() -> int:
    from abess import LinearRegression

    x, y, _ = harness.correlated_problem(ROWS, COLUMNS, TRUE_COUNT)
    x = np.ascontiguousarray(x)
    search = f"stepwise(y ~ ., direction=forward, max={MAX_TERMS})"
    run = harness.package("rank", x, search, repeats=3, y=y)
    ranked = [
        [int(item["name"][1:]) for item in model["parameters"] if item["name"].startswith("x")]
        for model in run.result["models"]
    ]

    def by_abess(sizes: range) -> tuple[float, list[int]]:
        model = LinearRegression(support_size=sizes, ic_type="ebic")
        seconds, _ = harness.cpu_timed(lambda: model.fit(x, y), 3)
        return seconds, np.flatnonzero(model.coef_).tolist()

    title = f"forward selection to {MAX_TERMS} terms, {ROWS} x {COLUMNS:,}"
    seconds, chosen = by_abess(range(MAX_TERMS + 1))
    harness.report(title, "abess", seconds, run.seconds, 1)
    excess = ebic(x, y, chosen) - ebic(x, y, ranked[0])
    print(f"  it chose {len(chosen)} terms and we {len(ranked[0])}; its EBIC is {excess:.3g} above")
    seconds, largest = by_abess(range(MAX_TERMS, MAX_TERMS + 1))
    harness.report(title, "abess at that size alone", seconds, run.seconds)
    print(f"  its RSS there is {rss(x, y, largest) / rss(x, y, max(ranked, key=len)):.3f} of ours")
    return 0 if excess >= -1e-6 else 1


if __name__ == "__main__":
    sys.exit(main())
