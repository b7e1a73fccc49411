"""Fits with large factors, through the Python package, against glum."""

from __future__ import annotations

import math

import harness

# isort: split
import glum
import numpy as np
import pandas as pd
import sklearn

NUMBERS = [f"x{j + 1}" for j in range(5)]
MODEL = f"y ~ {' + '.join(NUMBERS)} + f + g"


def counts(rows: int, levels: int) -> pd.DataFrame:
    """Poisson counts that depend on five numbers and two factors."""
    random = np.random.default_rng(1)
    x = random.standard_normal((rows, len(NUMBERS)))
    data = pd.DataFrame(x, columns=NUMBERS)
    eta = 0.5 + x @ np.linspace(-0.2, 0.2, len(NUMBERS))
    for name in ("f", "g"):
        codes = random.integers(levels, size=rows)
        data[name] = pd.Categorical([f"{name}{code:05}" for code in codes])
        eta += 0.3 * random.standard_normal(levels)[codes]
    data["y"] = random.poisson(np.exp(eta)).astype(float)
    return data


def fit(data: pd.DataFrame, family: str = "poisson", repeats: int = 5) -> harness.Run:
    return harness.package("fit", data, MODEL, family=family, repeats=repeats)


def against_glum() -> None:
    """glum gives coefficients alone; modsel's time includes standard errors and checks."""
    data = counts(50_000, 200)
    x, y = data.drop(columns="y"), data["y"].to_numpy()
    peer = glum.GeneralizedLinearRegressor(family="poisson", alpha=0, drop_first=True)
    theirs, fitted = harness.cpu_timed(lambda: sklearn.clone(peer).fit(x, y), 5)
    run = fit(data)
    harness.report(
        "Poisson, 50,000 rows, two factors of 200 levels", "glum", theirs, run.seconds, 2
    )
    log_factorials = sum(math.lgamma(count + 1) for count in y)
    means = fitted.predict(x)
    their_nll = float(np.sum(means - y * np.log(means))) + log_factorials
    our_nll = run.result["models"][0]["nll"]
    print(f"  negative log-likelihood: glum {their_nll:.6f}, modsel {our_nll:.6f}")
    assert our_nll <= their_nll * (1 + 1e-12)


def growth() -> None:
    """The covariance of the coefficients needs memory as the levels squared, and time as cubed."""
    for family in ("poisson", "gaussian"):
        for rows, levels in ((50_000, 200), (500_000, 200), (50_000, 2_000)):
            run = fit(counts(rows, levels), family, repeats=1)
            print(
                f"{family}, {rows:,} rows, two factors of {levels:,} levels: "
                f"{run.seconds:.3g} s, {run.extra_bytes / 1e6:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    against_glum()
    growth()
