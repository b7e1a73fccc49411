"""One tuning of a lasso (100 penalties, 10 folds) on a large factor or on word counts.

    python bench/sparse_paths.py [--only factor] [--alone]

The times are CPU times of the Python package, and of `cv.glmnet` on a sparse matrix, with the same
folds. At the penalty that glmnet chose, its fit is compared with ours by their common objective.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
import numpy as np
from harness import Array
from scipy import sparse

MOST_BYTES = 500e6
NUMBERS = 5

# Reads the rows, columns and values of the entries, and then y.
GLMNET = """
suppressMessages(library(glmnet))
a <- commandArgs(TRUE); size <- as.integer(a[2:4]); file <- file(a[1], "rb")
e <- matrix(readBin(file, "double", 3 * size[3]), ncol = 3); y <- readBin(file, "double", size[1])
x <- Matrix::sparseMatrix(e[, 1] + 1, e[, 2] + 1, x = e[, 3], dims = size[1:2])
folds <- (seq_along(y) - 1) %% 10 + 1
seconds <- sum(system.time(fit <- cv.glmnet(x, y, family = a[5], foldid = folds))[1:2])
cat(format(c(seconds, fit$lambda.min, as.numeric(coef(fit, s = "lambda.min"))), digits = 17))
"""


@dataclass
class Problem:
    data: Any  # as the package is given it
    options: dict[str, Any]
    x: Any  # the design, as a sparse matrix
    names: list[str]
    y: Array
    family: str


def factor_problem(rows: int, level_count: int) -> Problem:
    random = np.random.default_rng(1)
    numbers = random.normal(size=(NUMBERS, rows))
    codes = random.integers(level_count, size=rows)
    used, codes = np.unique(codes, return_inverse=True)
    y = numbers.sum(axis=0) + random.normal(size=level_count)[codes] + random.normal(size=rows)
    levels = np.array([f"L{level:05}" for level in used])
    columns = {f"x{j}": numbers[j] for j in range(NUMBERS)}
    dummies = sparse.csc_array((np.ones(rows), (np.arange(rows), codes)))[:, 1:]
    x = sparse.hstack([sparse.csc_array(numbers.T), dummies])
    names = [*columns, *(f"g[{level}]" for level in levels[1:])]
    return Problem({**columns, "g": levels[codes], "y": y}, {}, x, names, y, "gaussian")


def word_problem(rows: int, words: int) -> Problem:
    """Texts of about 100 words with Zipf's frequencies, of which 200 bear on the class."""
    random = np.random.default_rng(1)
    frequencies = 1 / np.arange(1, words + 1)
    texts = np.repeat(np.arange(rows), random.poisson(100, rows))
    drawn = random.choice(words, len(texts), p=frequencies / frequencies.sum())
    x = sparse.csc_array((np.ones(len(texts)), (texts, drawn)), shape=(rows, words))
    effects = np.zeros(words)
    effects[random.choice(np.arange(20, 1000), 200, replace=False)] = random.normal(0, 1.5, 200)
    eta = x @ effects
    y = (random.logistic(size=rows) < eta - eta.mean()).astype(np.float64)
    names = [f"x{j}" for j in range(words)]
    data = sparse.hstack([x, sparse.csc_array(y[:, None])], format="csc")
    return Problem(data, {"columns": [*names, "y"]}, x, names, y, "binomial")


# Each has a title, its data, and the ratio to glmnet that is aimed for.
WORKLOADS: dict[str, tuple[str, Callable[[], Problem], float | None]] = {
    "factor": ("lasso, 20,000 rows, 1,000 levels", lambda: factor_problem(20_000, 1000), 5),
    "levels": ("lasso, 100,000 rows, 20,000 levels", lambda: factor_problem(100_000, 20_000), None),
    "words": ("logistic lasso, 2,000 x 12,000 counts", lambda: word_problem(2000, 12_000), 2),
}


def ours(problem: Problem, model: str, repeats: int = 1) -> harness.Run:
    options = {"by": "aic", "criteria": "aic", "scheme": "interleaved", **problem.options}
    return harness.package(
        "rank", problem.data, model, repeats=repeats, family=problem.family, **options
    )


def glmnet(problem: Problem) -> Array:
    """The seconds, the chosen penalty, the intercept and the coefficients."""
    x = problem.x.tocoo()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data"
        np.concatenate([x.row, x.col, x.data, problem.y]).tofile(path)
        printed = harness.run_r(GLMNET, path, *x.shape, x.nnz, problem.family)
    return np.array(printed.split(), np.float64)


def objective(problem: Problem, penalty: float, coefficients: Array) -> float:
    x, eta = problem.x, coefficients[0] + problem.x @ coefficients[1:]
    spreads = np.sqrt(x.multiply(x).mean(axis=0) - x.mean(axis=0) ** 2)
    if problem.family == "binomial":
        loss = np.mean(np.logaddexp(0, eta) - problem.y * eta)
    else:
        loss = np.mean((problem.y - eta) ** 2) / 2
    return float(loss + penalty * spreads @ np.abs(coefficients[1:]))


def measure(name: str, alone: bool) -> bool:
    """Prints the ratio, and says whether the objective and the memory were as they must be."""
    title, make, aim = WORKLOADS[name]
    problem = make()
    run = ours(problem, "lasso(y ~ .)", repeats=3 if aim else 1)
    print(f"{title}: modsel {run.seconds:.3g} s, {run.extra_bytes / 1e6:.0f} MB beyond the data")
    if alone:
        return run.extra_bytes < MOST_BYTES
    theirs = glmnet(problem)
    harness.report(title, "glmnet", theirs[0], run.seconds, aim)
    penalty = float(theirs[1])
    fit = ours(problem, f"lasso(y ~ ., lambda={penalty!r})").result["models"][0]
    values = {item["name"]: item["value"] for item in fit["parameters"]}
    own = np.array([values.get(column, 0) for column in ["(Intercept)", *problem.names]])
    excess = objective(problem, penalty, theirs[2:]) / objective(problem, penalty, own) - 1
    print(f"  at its lambda of {penalty:.4g}, its objective is {excess:.1e} above ours")
    return excess >= -1e-12 and run.extra_bytes < MOST_BYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(WORKLOADS))
    parser.add_argument("--alone", action="store_true", help="leave the peer out")
    arguments = parser.parse_args()
    chosen = [name for name in WORKLOADS if arguments.only in (None, name)]
    verdicts = [measure(name, arguments.alone) for name in chosen]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
