"""One job of each kind, at any size, for scaling.py and limits.py."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import harness
import numpy as np
import refit_formulas
from harness import Array, Run

PENALTIES = 100
PATH_POINTS = 11 * PENALTIES  # ten folds, and all the rows
DECAY = "y = a + b*exp(-c*x)"
PRIORS = " where a ~ normal(0, 5), b ~ normal(0, 10), 0 <= c <= 5, sigma2 ~ invgamma(2, 0.1)"


class Work(Protocol):
    def __call__(self, size: int, /, **options: Any) -> Run: ...


@dataclass
class Workload:
    name: str
    size: int
    work: Work
    # What no method can avoid, in the units of machine.c; None where a search decides that.
    floor: Callable[[int], dict[str, float]] | None = None


def on_curve(model: str, by: str) -> Work:
    def work(rows: int, /, **options: Any) -> Run:
        random = np.random.default_rng(1)
        x = random.uniform(0.5, 3, rows)
        y = 2 + 5 * np.exp(-1.3 * x) + 0.1 * random.standard_normal(rows)
        return harness.modsel({"x": x, "y": y}, [model], by=by, **options)

    return work


def regression(
    model: str, shape: Callable[[int], tuple[int, int]], family: str = "gaussian"
) -> Work:
    def work(size: int, /, **options: Any) -> Run:
        x, y, _ = harness.correlated_problem(*shape(size), 10)
        response: Array = y if family == "gaussian" else (y > 0).astype(np.float64)
        columns = harness.named_columns(x, response)
        return harness.modsel(columns, [model], family=family, criteria="bic", by="bic", **options)

    return work


def refit(rows: int, /, **options: Any) -> Run:
    with np.errstate(all="ignore"):  # some generated formulas are not finite
        texts = refit_formulas.generate(200)
        columns, y = refit_formulas.make_data(refit_formulas.variables(texts), rows)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "formulas.txt")
        path.write_text("\n".join(texts))
        files = [f"heuristiclab:{path}"]
        return harness.modsel({**columns, "y": y}, files=files, response="y", **options)


def study(simulations: int, /, **options: Any) -> Run:
    return harness.modsel(
        {"x": np.linspace(-1, 1, 50)},
        ["y ~ poly(x, 1..10)"],
        command="study",
        simulations=simulations,
        truth="y = sin(3*x)",
        sigma=0.3,
        **options,
    )


WORKLOADS = [
    Workload(
        "one formula, N rows",
        1_000_000,
        on_curve(DECAY, "bic"),
        lambda n: {"exponentials": n, "bytes": 16 * n},  # one pass
    ),
    Workload("refit 200 formulas, N rows", 1_000, refit),
    Workload("subsets, N x 40", 1_000, regression("subsets(y ~ .)", lambda n: (n, 40))),
    Workload(
        "lasso, N x 200",
        100_000,
        regression("lasso(y ~ .)", lambda n: (n, 200)),
        lambda n: {"flops": n * 200**2, "bytes": 8 * n * 200},  # one Gram product
    ),
    Workload(
        "lasso, 500 x N",
        20_000,
        regression("lasso(y ~ .)", lambda n: (500, n)),
        lambda p: {"flops": PATH_POINTS * 2 * 500 * p},  # a gradient to check each point
    ),
    Workload(
        "logistic lasso, N x 200",
        10_000,
        regression("lasso(y ~ .)", lambda n: (n, 200), "binomial"),
        # The means, the deviance and a gradient at each point.
        lambda n: {"flops": PATH_POINTS * 4 * n * 200, "exponentials": PATH_POINTS * 2 * n},
    ),
    Workload(
        "ridge by loo, N x 200",
        100_000,
        regression("ridge(y ~ ., tune=loo)", lambda n: (n, 200)),
        # The Gram product, a rotation, and each penalty's fitted values and leverages.
        lambda n: {"flops": n * 200 * (3 * 200 + 4 * PENALTIES)},
    ),
    Workload("search to size 7, N rows", 32, on_curve("search(y ~ x, size=7)", "mdl")),
    Workload("evidence, N rows", 1_000, on_curve(DECAY + PRIORS, "evidence")),
    Workload(
        "study, N repeats",
        2_000,
        study,
        lambda repeats: {"flops": repeats * sum(2 * 50 * p**2 for p in range(2, 12))},  # the QRs
    ),
]


def chosen(words: list[str]) -> list[Workload]:
    """Those whose names hold any of the words; all, for none."""
    return [load for load in WORKLOADS if not words or any(word in load.name for word in words)]
