"""`discover` against Operon on five real tables with no known law, by held-out error.

    python bench/discover.py [TABLE ...]

Both search the same training rows. Operon gets the CPU time that `discover` took, and the same
limit on size. Its front is then refitted, simplified and chosen from by `mdl`, as the rows of
`discover` are. The tables are exported from R's datasets and MASS packages, and scikit-learn.
"""

from __future__ import annotations

import io
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import harness
import numpy as np
from harness import Array

SIZE = 40
SPLITS = 3
TEST_SHARE = 0.25
# The name, and an R data frame with the response last.
R_TABLES = {
    "boston": "MASS::Boston[, c(1:11, 13:14)]",
    "cpus": "transform(MASS::cpus[, 2:8], perf = log(perf))",
    "ozone": "na.omit(airquality)[, c(2:6, 1)]",
    "quakes": "quakes[, c(1:3, 5, 4)]",
}
OPERON_SYMBOLS = "add,sub,mul,div,sqrt,square,exp,log,sin,cos,pow,constant,variable"


def load(name: str) -> Array:
    if name == "diabetes":
        from sklearn.datasets import load_diabetes

        return np.column_stack(load_diabetes(return_X_y=True, scaled=False))
    text = harness.run_r(f"write.table({R_TABLES[name]}, row.names = FALSE, col.names = FALSE)")
    return np.loadtxt(io.StringIO(text))


def names_of(rows: Array) -> list[str]:
    return [f"v{j}" for j in range(1, rows.shape[1])]


def operon_front(rows: Array, seconds: float) -> list[str]:
    from pyoperon.sklearn import SymbolicRegressor

    search = SymbolicRegressor(
        allowed_symbols=OPERON_SYMBOLS,
        objectives=["r2", "length"],
        optimizer_iterations=3,
        max_length=SIZE,
        generations=2,
        max_evaluations=10**9,
        n_threads=1,
        warm_start=True,
        random_state=0,
    )
    deadline = time.process_time() + seconds
    while time.process_time() < deadline:  # its own time limit counts whole seconds
        search.random_state += 1
        search.fit(np.asfortranarray(rows[:, :-1]), rows[:, -1])
    return [search.get_model_string(m["tree"], 12, names_of(rows)) for m in search.pareto_front_]


def rank(train: Array, test: Path, models: list[str], files: list[str]) -> harness.Run:
    columns = dict(zip([*names_of(train), "y"], train.T, strict=True))
    return harness.modsel(
        columns, models, files=files, clock=time.process_time, response="y", by="mdl", test=test
    )


def winner(run: harness.Run) -> dict[str, Any]:
    return dict(next(model for model in run.result["models"] if model["nodes"] <= SIZE))


def compare(rows: Array, seed: int, folder: Path) -> list[float]:
    """The seconds, then the test error over the variance and the nodes of each side's winner."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    held_out, train = np.split(shuffled, [int(TEST_SHARE * len(rows))])
    test, front = folder / "test.csv", folder / "front.txt"
    np.savetxt(test, held_out, delimiter=",", header=",".join([*names_of(rows), "y"]), comments="")
    ours = rank(train, test, [f"discover(y ~ ., size={SIZE})"], [])
    front.write_text("\n".join(operon_front(train, ours.seconds)))
    figures = [ours.seconds]
    for model in (winner(ours), winner(rank(train, test, [], [f"operon:{front}"]))):
        figures += [model["scores"].get("test", np.inf) / rows[:, -1].var(), model["nodes"]]
    return figures


def main() -> None:
    print(f"test error as a share of the variance; medians of {SPLITS} splits")
    for name in sys.argv[1:] or [*R_TABLES, "diabetes"]:
        rows = load(name)
        with tempfile.TemporaryDirectory() as folder:
            figures = [compare(rows, seed, Path(folder)) for seed in range(SPLITS)]
        seconds, ours, our_nodes, theirs, their_nodes = np.median(figures, axis=0)
        print(
            f"{name}, {len(rows)} x {rows.shape[1] - 1}, {seconds:.1f} s each: "
            f"Operon {theirs:.3f} with {their_nodes:.0f} nodes, modsel {ours:.3f} with "
            f"{our_nodes:.0f}  (aim no worse: {'met' if ours <= theirs else 'MISSED'})",
            flush=True,
        )


if __name__ == "__main__":
    main()
