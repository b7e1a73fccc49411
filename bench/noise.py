"""Noise models against the R functions that define them, and the cost of the checks, in CPU time.

noise.py [negbin] [mixed] [growth] [checks]
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from time import process_time

import harness
from harness import Array, Run, correlated_problem, named_columns, profile, report, run_r

# isort: split
import numpy as np

ROWS = 100_000
GROUP_SIZE = 50
SECONDS_PROFILED = 2
RANDOM_SLOPE = "y ~ x + (1 + x | g)"

modsel = partial(harness.modsel, clock=process_time)

GLM_NB = """
library(MASS)
time <- system.time(fit <- glm.nb(y ~ ., data))
cat(sprintf("%.15g", c(sum(time[1:2]), -logLik(fit), fit$theta, coef(fit))))
"""
LMER = f"""
library(lme4)
data$g <- factor(data$g)
time <- system.time(fit <- lmer({RANDOM_SLOPE}, data, REML = FALSE))
cat(sprintf("%.15g", c(sum(time[1:2]), -logLik(fit), sigma(fit), fixef(fit))))
"""


def against_r(work: str, columns: dict[str, Array], model: str, peer: str, script: str) -> None:
    """The script prints its time, the nll, the first noise parameter and the coefficients."""
    ours = modsel(columns, [model], command="fit", repeats=5)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.txt"
        np.savetxt(
            path, np.column_stack([*columns.values()]), header=" ".join(columns), comments=""
        )
        read = 'data <- read.table(commandArgs(TRUE)[1], header = TRUE, colClasses = "numeric")'
        seconds, nll, noise, *coefficients = map(float, run_r(read + script, path).split())
    fit = ours.result["models"][0]
    np.testing.assert_allclose(fit["nll"], nll, rtol=1e-9)
    np.testing.assert_allclose(fit["noise"][0]["value"], noise, rtol=1e-5)
    np.testing.assert_allclose([p["value"] for p in fit["parameters"]], coefficients, atol=1e-5)
    report(work, peer, seconds, ours.seconds, target=10)


def negbin() -> None:
    x, _, signal = correlated_problem(ROWS, 20, 10)
    mean = np.exp(1 + 0.7 * signal / signal.std())
    y = np.random.default_rng(2).negative_binomial(2, 2 / (2 + mean))
    columns = named_columns(x, y.astype(float))
    model = "y ~ . with family=negbin"
    against_r("negative binomial, 100,000 x 20", columns, model, "glm.nb", GLM_NB)


def grouped(rows: int) -> dict[str, Array]:
    random = np.random.default_rng(3)
    g = np.arange(rows) // GROUP_SIZE
    x, noise = random.standard_normal((2, rows))
    first, second = random.standard_normal((2, rows // GROUP_SIZE))[:, g]
    return {
        "x": x,
        "g": g.astype(float),
        "y": 1 + first + (2 + 0.2 * first + second / 2) * x + noise,
    }


def serial(rows: int) -> dict[str, Array]:
    x, shocks = np.random.default_rng(4).standard_normal((2, rows))
    return {"x": x, "y": 1 + 2 * x + np.convolve(shocks, 0.8 ** np.arange(100))[:rows]}


def mixed() -> None:
    work = "random slope, 100,000 rows in 2,000 groups"
    against_r(work, grouped(ROWS), RANDOM_SLOPE, "lmer", LMER)


def fit_generated(model: str, make: Callable[[int], dict[str, Array]], rows: int) -> Run:
    return modsel(make(rows), [model], command="fit", repeats=3)


def growth() -> None:
    for model, make in (("y ~ x with ar=2", serial), (RANDOM_SLOPE, grouped)):
        # Each fit has a new process, since pages that another had freed would hide its memory.
        with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            small, large = (pool.apply(fit_generated, (model, make, n)) for n in (ROWS, 10 * ROWS))
        print(
            f"{model}, {ROWS:,} rows and ten times as many: "
            f"{small.seconds:.3g} s and {large.seconds:.3g} s "
            f"(x {large.seconds / small.seconds:.1f}), "
            f"{small.extra_bytes / 1e6:.0f} MB and {large.extra_bytes / 1e6:.0f} MB",
            flush=True,
        )


def checks() -> None:
    """No option turns the checks off, so their share is that of the profile."""
    x, y, signal = correlated_problem(ROWS, 20, 10)
    counts = np.random.default_rng(5).poisson(np.exp(signal / signal.std())).astype(float)
    time = np.linspace(0, 1, ROWS)
    curve = {"t": time, "y": np.exp(-3 * time) + (y - signal) / 20}
    for model, columns, options in (
        ("y ~ .", named_columns(x, y), {}),
        ("subsets(y ~ .)", named_columns(x, y), {}),
        ("lasso(y ~ .)", named_columns(x, y), {}),
        ("y ~ .", named_columns(x, counts), {"family": "poisson"}),
        ("y ~ poly(t, 0..9)", curve, {}),
        ("y = a*exp(-k*t)", curve, {}),
    ):
        work = partial(modsel, columns, [model], **options)
        run = work()
        assert run.result["checks"] and all(check["passed"] for check in run.result["checks"])
        stacks = profile(partial(work, repeats=1 + round(SECONDS_PROFILED / run.seconds)), True)
        if not stacks:
            print("the share of the checks needs Linux's perf")
            return
        share = np.mean(["ms_checks_run" in stack for stack in stacks])
        added = share / (1 - share)
        print(
            f"checks of {model}, {options.get('family', 'gaussian')}: add {added:.1%} in a run of "
            f"{run.seconds:.2g} s  (aim 10%: {'met' if added < 0.1 else 'MISSED'})",
            flush=True,
        )


if __name__ == "__main__":
    for part in (negbin, mixed, growth, checks):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
