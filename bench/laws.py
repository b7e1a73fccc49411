"""How many of twenty laws from chemistry, biology and engineering does `discover` recover?

    python bench/laws.py [NOISE [FILE.csv]]

Each law has a name, a formula and its inputs' ranges; their constants are made up, but of a
realistic size. It is sampled on 300 rows, with Gaussian noise of NOISE (0.01) times the response's
root mean square. It counts as recovered if the first formula, refitted to new rows without noise,
is exact. The search was tuned on these laws, so they overstate its success on others.
"""

from __future__ import annotations

import csv
import sys
import time
from pathlib import Path
from typing import Any

import harness
import numpy as np
from harness import Array

ROWS = 300
EXACT = 1e-7  # the largest root-mean-square error, over the response's standard deviation
FUNCTIONS = {name: getattr(np, name) for name in ("exp", "log", "sqrt", "sin", "cos")}


def sample(law: dict[str, str], noise: float, random: np.random.Generator) -> dict[str, Array]:
    inputs = {}
    for entry in law["ranges"].split():
        name, low, high = entry.split(":")
        inputs[name] = random.uniform(float(low), float(high), ROWS)
    truth = eval(law["formula"], dict(FUNCTIONS), inputs)
    deviation = noise * np.linalg.norm(truth) / np.sqrt(ROWS)
    return {**inputs, "y": truth + deviation * random.standard_normal(ROWS)}


def reproduces(found: dict[str, Any], clean: dict[str, Array]) -> bool:
    formula = found["model"].partition(" where ")[0]
    if values := [f"{p['name']} = {p['value']!r}" for p in found.get("parameters", [])]:
        formula += " where " + ", ".join(values)
    try:
        refit = harness.modsel(clean, [formula], response="y", starts=1).result["models"][0]
    except RuntimeError:  # it is undefined on some of the new rows
        return False
    rss = refit.get("rss")
    return rss is not None and bool(np.sqrt(rss / ROWS) < EXACT * clean["y"].std())


def main() -> None:
    noise = float(sys.argv[1]) if sys.argv[1:] else 0.01
    path = Path(sys.argv[2]) if sys.argv[2:] else Path(__file__).with_suffix(".csv")
    laws = list(csv.DictReader(path.read_text().splitlines()))
    recovered, seconds = 0, []
    for index, law in enumerate(laws):
        random = np.random.default_rng(index)
        rows = sample(law, noise, random)
        run = harness.modsel(rows, ["discover(y ~ .)"], clock=time.process_time)
        found = run.result["models"][0]
        exact = reproduces(found, sample(law, 0, random))
        recovered += exact
        seconds.append(run.seconds)
        verdict = "recovered" if exact else "missed"
        print(f"  {law['name']:23} {verdict:9} {run.seconds:4.1f} s  {found['name']}", flush=True)
    print(
        f"{recovered} of {len(laws)} laws at {noise:.0%} noise, "
        f"in {np.mean(seconds):.1f} CPU seconds each and {max(seconds):.1f} at most"
    )


if __name__ == "__main__":
    main()
