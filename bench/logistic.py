"""Logistic regression against glum, and nested cv of its penalised forms against glmnet.

logistic.py [plain] [nested]
"""

import sys
import tempfile
from pathlib import Path

import harness
import numpy as np
from harness import Array

FOLDS = 10
# cv.glmnet tunes in each outer fold, and once on all the rows. The outer folds do equal work, so
# one of them is timed, and its error is compared on its own rows.
NESTED_GLMNET = """
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE)
d <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), ncol = 7)
x <- d[, 1:5]; y <- d[, 6]; test <- d[, 7] == 1
set.seed(1)
for (alpha in 0:1) {
    time <- system.time(fit <- cv.glmnet(x[!test, ], y[!test], family = "binomial", alpha = alpha))
    p <- predict(fit, x[test, ], s = "lambda.min", type = "response")
    cat(time[[1]] + time[[2]], -2 * mean(dbinom(y[test], 1, p, log = TRUE)), "")
}
"""


def problem(rows: int, columns: int) -> tuple[Array, Array]:
    x, _, signal = harness.correlated_problem(rows, columns, max(3, columns // 5))
    chance = 1 / (1 + np.exp(-1.5 * signal / signal.std()))
    return x, (np.random.default_rng(2).random(rows) < chance).astype(float)


def deviance(y: Array, eta: Array) -> float:
    return float(2 * np.sum(np.logaddexp(0, eta) - y * eta))


def plain() -> None:
    from glum import GeneralizedLinearRegressor

    x, y = problem(200_000, 50)
    peer = GeneralizedLinearRegressor(family="binomial", alpha=0)
    theirs, _ = harness.cpu_timed(lambda: peer.fit(x, y), 5)
    run = harness.package("fit", harness.named_columns(x, y), "y ~ .", family="binomial", repeats=5)
    values = np.array([p["value"] for p in run.result["models"][0]["parameters"]])
    excess = deviance(y, x @ peer.coef_ + peer.intercept_) - deviance(y, x @ values[1:] + values[0])
    harness.report("logistic regression, 200,000 x 50", "glum", theirs, run.seconds, 2)
    print(f"  glum's deviance less modsel's: {excess:.2g}")
    assert excess > -1e-8


def nested() -> None:
    x, y = problem(100_000, 5)
    data, models = harness.named_columns(x, y), ("ridge(y ~ .)", "lasso(y ~ .)")
    run = harness.package("rank", data, *models, family="binomial", by="cv")
    test = np.arange(len(y)) % FOLDS == 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")
        np.column_stack([x, y, test]).T.tofile(path)
        times, errors = np.array(harness.run_r(NESTED_GLMNET, path).split(), float).reshape(2, 2).T
    work = "logistic ridge and lasso with nested cv, 100,000 x 5"
    harness.report(work, "cv.glmnet", (FOLDS + 1) * times.sum(), run.seconds)
    training = harness.named_columns(x[~test], y[~test])
    for model, theirs in zip(models, errors, strict=True):
        fit = harness.package("fit", training, model, family="binomial").result["models"][0]
        values = {p["name"]: p["value"] for p in fit["parameters"]}
        eta = values["(Intercept)"] + x[test] @ [values.get(f"x{j + 1}", 0) for j in range(5)]
        ours = deviance(y[test], eta) / test.sum()
        print(f"  {model}: held-out deviance {ours:.5f}, glmnet's {theirs:.5f}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["plain", "nested"]:
        {"plain": plain, "nested": nested}[name]()
