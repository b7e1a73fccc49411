"""One tuning of a penalised fit (100 penalties, 10 folds), against glmnet, scikit-learn and adelie.

    python bench/penalised.py [--scale 0.2] [--only wide] [--alone]

At full size the peers take several minutes; `--scale` shrinks the longer side of each problem.
adelie needs NumPy 1, so $ADELIE_PYTHON may name the interpreter of an environment that has it.
modsel is called from Python, on an array stored by columns and on one stored by rows, which it must
transpose. All times are CPU times.
Every tool gets the same folds. A peer's fit at the penalty that it chose is compared with ours at
that penalty, by the objective that all of them minimise.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import harness
import numpy as np
from harness import Array

FOLDS = 10
MOST_MEMORY = 2.5  # times the data, at the peak of the library's own call
OPTIONS: dict[str, Any] = {"by": "aic", "criteria": "aic", "scheme": "interleaved"}
ADELIE_PYTHON = os.environ.get("ADELIE_PYTHON", sys.executable)

# Both scripts read the columns and then y, and print seconds, lambda, intercept and coefficients.
GLMNET = """
suppressMessages(library(glmnet))
a <- commandArgs(TRUE); n <- as.integer(a[2]); p <- as.integer(a[3])
file <- file(a[1], "rb")
x <- matrix(readBin(file, "double", n * p), n); y <- readBin(file, "double", n)
folds <- (seq_len(n) - 1) %% 10 + 1
seconds <- sum(system.time(fit <- cv.glmnet(x, y, family = a[4], foldid = folds))[1:2])
cat(format(c(seconds, fit$lambda.min, as.numeric(coef(fit, s = "lambda.min"))), digits = 17))
"""
ADELIE = """
import sys, time
import adelie, numpy as np
n, p = int(sys.argv[2]), int(sys.argv[3])
values = np.fromfile(sys.argv[1]).reshape(p + 1, n)
x, y = values[:p].T, values[p]
glm = getattr(adelie.glm, sys.argv[4])(y)
start = time.process_time()
tuned = adelie.cv_grpnet(x, glm, n_folds=10, seed=1, min_ratio=1e-2 if p > n else 1e-4,
                         progress_bar=False)
fit = tuned.fit(x, glm, progress_bar=False)
seconds = time.process_time() - start
print(seconds, fit.lmdas[-1], fit.intercepts[-1], *fit.betas[-1].toarray().ravel())
"""


@dataclass
class Problem:
    x: Array  # standardised, so that tools which do not do that solve the same problem
    y: Array
    family: str


@dataclass
class Fit:
    seconds: float
    penalty: float
    intercept: float
    coefficients: Array


def make_problem(rows: int, columns: int, family: str) -> Problem:
    x, y, _ = harness.correlated_problem(rows, columns, 20)
    x -= x.mean(axis=0)
    x /= x.std(axis=0)
    return Problem(x, (y > 0).astype(np.float64) if family == "binomial" else y, family)


def from_script(problem: Problem, run: Callable[..., str]) -> Fit:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data"
        with path.open("wb") as file:
            problem.x.T.tofile(file)
            problem.y.tofile(file)
        numbers = np.array(run(path, *problem.x.shape, problem.family).split(), np.float64)
    return Fit(numbers[0], numbers[1], numbers[2], numbers[3:])


def glmnet(problem: Problem) -> Fit:
    return from_script(problem, lambda *arguments: harness.run_r(GLMNET, *arguments))


def adelie(problem: Problem) -> Fit:
    def run(*arguments: object) -> str:
        command = [ADELIE_PYTHON, "-c", ADELIE, *map(str, arguments)]
        done = subprocess.run(command, check=True, capture_output=True, text=True)
        return done.stdout.splitlines()[-1]

    return from_script(problem, run)


def lasso_cv(problem: Problem) -> Fit:
    from sklearn.linear_model import LassoCV
    from sklearn.model_selection import PredefinedSplit

    rows, columns = problem.x.shape
    folds = PredefinedSplit(np.arange(rows) % FOLDS)
    model = LassoCV(eps=1e-2 if columns > rows else 1e-4, cv=folds)
    seconds, _ = harness.cpu_timed(lambda: model.fit(problem.x, problem.y))
    return Fit(seconds, model.alpha_, model.intercept_, model.coef_)


def ridge_cv(problem: Problem) -> Fit:
    from sklearn.linear_model import RidgeCV

    rows = len(problem.y)
    model = RidgeCV(alphas=rows * np.geomspace(1e4, 1e-5, 100))
    seconds, _ = harness.cpu_timed(lambda: model.fit(problem.x, problem.y))
    return Fit(seconds, model.alpha_ / rows, model.intercept_, model.coef_)


@dataclass
class Workload:
    name: str
    rows: int
    columns: int
    family: str
    model: str
    tune: str
    peers: dict[str, tuple[Callable[[Problem], Fit], float]]  # each with the ratio aimed for


WORKLOADS = [
    Workload(
        "tall",
        100_000,
        200,
        "gaussian",
        "lasso",
        "cv",
        {"scikit-learn": (lasso_cv, 20), "glmnet": (glmnet, 3), "adelie": (adelie, 3)},
    ),
    Workload(
        "wide",
        500,
        20_000,
        "gaussian",
        "lasso",
        "cv",
        {"scikit-learn": (lasso_cv, 2), "glmnet": (glmnet, 7), "adelie": (adelie, 2)},
    ),
    # scikit-learn's logistic lasso has no path solver, and takes far longer than the other two.
    Workload(
        "logistic",
        10_000,
        200,
        "binomial",
        "lasso",
        "cv",
        {"glmnet": (glmnet, 3), "adelie": (adelie, 1)},
    ),
    Workload("ridge", 100_000, 200, "gaussian", "ridge", "loo", {"scikit-learn": (ridge_cv, 50)}),
]


def ours(problem: Problem, model: str, repeats: int = 1) -> harness.Run:
    return harness.package(
        "rank", problem.x, model, repeats=repeats, y=problem.y, family=problem.family, **OPTIONS
    )


def our_fit(problem: Problem, model: str, penalty: float) -> Fit:
    run = ours(problem, f"{model}(y ~ ., lambda={float(penalty)!r})")
    values = {item["name"]: item["value"] for item in run.result["models"][0]["parameters"]}
    coefficients = np.array([values.get(f"x{j}", 0) for j in range(problem.x.shape[1])])
    return Fit(run.seconds, penalty, values["(Intercept)"], coefficients)


def objective(problem: Problem, model: str, fit: Fit) -> float:
    eta = fit.intercept + problem.x @ fit.coefficients
    if problem.family == "binomial":
        loss = np.mean(np.logaddexp(0, eta) - problem.y * eta)
    else:
        loss = np.mean((problem.y - eta) ** 2) / 2
    size = np.abs(fit.coefficients).sum() if model == "lasso" else (fit.coefficients**2).sum() / 2
    return float(loss + fit.penalty * size)


def has_adelie() -> bool:
    probe = [ADELIE_PYTHON, "-c", "import adelie"]
    return subprocess.run(probe, capture_output=True, check=False).returncode == 0


def measure(work: Workload, scale: float, alone: bool) -> bool:
    """Prints the ratios, and says whether the objectives and the memory were as they must be."""
    rows, columns = work.rows, work.columns
    if rows > columns:
        rows = round(rows * scale)
    else:
        columns = round(columns * scale)
    problem = make_problem(rows, columns, work.family)
    title = f"{work.family} {work.model} by {work.tune}, {rows:,} x {columns:,}"
    model = f"{work.model}(y ~ ., tune={work.tune})"
    table = harness.named_columns(problem.x, problem.y)
    library_bytes = harness.modsel(table, [model], family=problem.family, **OPTIONS).extra_bytes
    run = ours(problem, model, repeats=2)
    by_rows = ours(replace(problem, x=np.ascontiguousarray(problem.x)), model, repeats=2)
    size = problem.x.nbytes + problem.y.nbytes
    memory = 1 + library_bytes / size
    print(f"{title}: modsel {run.seconds:.3g} s, peak memory {memory:.2f} times the data")
    print(f"{title}, stored by rows: modsel {by_rows.seconds:.3g} s")
    sound = memory <= MOST_MEMORY or scale < 1
    for peer, (fit_by_peer, aim) in {} if alone else work.peers.items():
        if fit_by_peer is adelie and not has_adelie():
            print(f"{title}: adelie is not installed; see $ADELIE_PYTHON")
            continue
        theirs = fit_by_peer(problem)
        for label, timing in ((title, run), (f"{title}, stored by rows", by_rows)):
            harness.report(label, peer, theirs.seconds, timing.seconds, aim if scale == 1 else None)
        own = objective(problem, work.model, our_fit(problem, work.model, theirs.penalty))
        excess = objective(problem, work.model, theirs) / own - 1
        print(f"  at its lambda of {theirs.penalty:.4g}, its objective is {excess:.1e} above ours")
        sound &= excess >= -1e-12
    return sound


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--only", choices=[work.name for work in WORKLOADS])
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    chosen = [work for work in WORKLOADS if arguments.only in (None, work.name)]
    verdicts = [measure(work, arguments.scale, arguments.alone) for work in chosen]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
