"""Refits formulas from their own values, against SciPy's and Operon's Levenberg-Marquardt.

    python bench/refit.py [FILE]

FILE has one formula a line in HeuristicLab's infix form; without it, like formulas are generated.
The peers are timed on the optimiser alone. modsel is timed from the text to the ranking, standard
errors and degrees of freedom included.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import harness
import numpy as np
import refit_formulas as formulas
from harness import Array
from scipy.optimize import least_squares

# Both sides stop at a relative gain of about 1e-8, and Operon rounds to single precision.
SAME_RSS = 1 + 1e-6


def with_scipy(compiled: list[formulas.NumpyFormula], y: Array) -> tuple[float, Array]:
    def fit(formula: formulas.NumpyFormula) -> float:
        found = least_squares(
            lambda values: formula.values(values) - y,
            formula.start,
            formula.jacobian,
            method="lm",
            max_nfev=100,
        )
        return float(2 * found.cost)

    return harness.timed(lambda: np.array([fit(formula) for formula in compiled]))


def with_operon(texts: list[str], columns: dict[str, Array], y: Array) -> tuple[float, Array]:
    import pyoperon as operon

    dataset = operon.Dataset(np.asfortranarray(np.column_stack([*columns.values(), y])))
    *inputs, response = sorted(dataset.Variables, key=lambda variable: variable.Index)
    hashes = {name: variable.Hash for name, variable in zip(columns, inputs, strict=True)}
    rows = operon.Range(0, len(y))
    problem = operon.Problem(dataset)
    problem.TrainingRange = problem.TestRange = rows
    problem.Target, problem.InputHashes = response, list(hashes.values())
    table = operon.DispatchTable()
    method = operon.LMOptimizer(table, problem, max_iter=100, batch_size=len(y))
    optimise, random = operon.CoefficientOptimizer(method), operon.RandomGenerator(1)
    trees = [
        operon.Tree(formulas.operon_nodes(operon, formulas.parse(text), hashes)).UpdateNodes()
        for text in texts
    ]
    seconds, fitted = harness.timed(lambda: [optimise(random, tree)[0] for tree in trees], 3)
    rss = np.array([np.sum((operon.Evaluate(tree, dataset, rows) - y) ** 2) for tree in fitted])
    return seconds, np.where(np.isfinite(rss), rss, np.inf)


def with_modsel(texts: list[str], columns: dict[str, Array], y: Array) -> tuple[float, Array]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "formulas.txt")
        path.write_text("\n".join(texts) + "\n")
        run = harness.modsel(
            {**columns, "response": y},
            files=[f"heuristiclab:{path}"],
            repeats=3,
            response="response",
            criteria="aic",
            by="aic",
        )
    rss = {model["name"]: model.get("rss", np.inf) for model in run.result["models"]}
    return run.seconds, np.array([rss[f"formulas:{line + 1}"] for line in range(len(texts))])


def compare(texts: list[str], rows: int, scipy_target: float) -> None:
    columns, y = formulas.make_data(formulas.variables(texts), rows)
    compiled = {text: formulas.NumpyFormula(text, columns) for text in texts}
    # SciPy refuses a start that is not finite on every row.
    texts = [t for t in texts if np.isfinite(compiled[t].values(np.array(compiled[t].start))).all()]
    work = f"refit {len(texts)} formulas on {rows:,} rows"
    our_seconds, ours = with_modsel(texts, columns, y)
    peers = {"SciPy": (*with_scipy([compiled[text] for text in texts], y), scipy_target)}
    try:
        peers["pyoperon"] = (*with_operon(texts, columns, y), 1.5)
    except ImportError:
        print("pyoperon is not installed, so it is left out")
    for peer, (seconds, theirs, target) in peers.items():
        harness.report(work, peer, seconds, our_seconds, target)
        print(
            f"    modsel's RSS is at least as good on {np.mean(ours <= theirs * SAME_RSS):.1%}"
            f" (aim 97%), and over 1% lower on {np.mean(ours < 0.99 * theirs):.1%}"
        )


def main() -> None:
    np.seterr(all="ignore")
    lines = Path(sys.argv[1]).read_text().splitlines() if sys.argv[1:] else formulas.generate(656)
    texts = [line.strip() for line in lines if line.strip()]
    compare(texts, 100, 40)
    compare(texts, 10_000, 8)


if __name__ == "__main__":
    main()
