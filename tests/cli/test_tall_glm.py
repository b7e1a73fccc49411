"""Generalised linear models on enough rows for the normal equations, and for a sampled start."""

import numpy as np
import pytest
from scipy import special

MEANS = {"binomial": special.expit, "poisson": np.exp}


def sample(family, rows, columns, seed=1):
    random = np.random.default_rng(seed)
    x = np.round(random.normal(size=(rows, columns)), 3)
    mean = MEANS[family](x[:, :3] @ [0.8, -0.5, 0.2] - 0.3)
    return x, random.binomial(1, mean) if family == "binomial" else random.poisson(mean)


def maximum_likelihood(family, x, y, weights=1.0, offset=0.0):
    """Estimates and standard errors, by Newton's method with a QR factorisation."""
    design = np.column_stack([np.ones(len(y)), x])
    values = np.zeros(design.shape[1])
    for _ in range(12):
        mean = MEANS[family](design @ values + offset)
        variance = mean * (1 - mean) if family == "binomial" else mean
        root = np.linalg.inv(np.linalg.qr(design * np.sqrt(weights * variance)[:, None], "r"))
        values += root @ (root.T @ (design.T @ (weights * (y - mean))))
    return values, np.linalg.norm(root, axis=1)


def fit(modsel, family, x, y, model="y ~ .", options=(), **others):
    table = modsel.table(y=y, **{f"x{j}": column for j, column in enumerate(x.T)}, **others)
    return modsel.json("fit", table, model, "--family", family, *options)["models"][0]


def assert_agrees(found, wanted, tolerance):
    values, errors = wanted
    assert ([p["value"] for p in found["parameters"]] - values) / errors == pytest.approx(
        0, abs=tolerance
    )
    assert [p["se"] for p in found["parameters"]] == pytest.approx(errors, rel=tolerance)


@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize(("rows", "columns"), [(600, 5), (9000, 3), (11000, 16)])
def test_estimates_and_standard_errors(modsel, family, rows, columns):
    x, y = sample(family, rows, columns)
    assert_agrees(fit(modsel, family, x, y), maximum_likelihood(family, x, y), 1e-7)


@pytest.mark.parametrize(("rows", "columns"), [(9000, 3), (11000, 16)])
def test_weights_and_an_offset_reach_the_sample(modsel, rows, columns):
    x, y = sample("poisson", rows, columns)
    model = "y ~ " + " + ".join(f"x{j}" for j in range(columns)) + " + offset(o)"
    w, o = 1 + np.arange(len(y)) % 3, np.arange(len(y)) % 7 / 8
    found = fit(modsel, "poisson", x, y, model, ["--weights", "w"], w=w, o=o)
    assert_agrees(found, maximum_likelihood("poisson", x, y, w, o), 1e-7)


@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize("has_offset", [False, True])
def test_the_share_explained_is_against_an_intercept_alone(modsel, family, has_offset):
    x, y = sample(family, 600, 3)
    w, o = 1 + np.arange(len(y)) % 3, has_offset * (np.arange(len(y)) % 7 / 8)

    def deviance(columns):
        values, _ = maximum_likelihood(family, columns, y, w, o)
        mean = MEANS[family](values[0] + columns @ values[1:] + o)
        failures = special.kl_div(1 - y, 1 - mean) if family == "binomial" else 0
        return 2 * w @ (special.kl_div(y, mean) + failures)

    model = "y ~ x0 + x1 + x2" + has_offset * " + offset(o)"
    found = fit(modsel, family, x, y, model, ["--weights", "w"], w=w, o=o)
    wanted = 1 - deviance(x) / deviance(x[:, :0])
    assert found["diagnostics"]["explained"] == pytest.approx(wanted, rel=1e-9)


def test_nearly_collinear_columns_keep_their_digits(modsel):
    """The normal equations would leave these standard errors only three digits."""
    x, y = sample("binomial", 1000, 4)
    near = x.copy()
    near[:, 3] = x[:, 0] + 2.0**-21 * x[:, 3]
    values, errors = maximum_likelihood("binomial", x, y)
    last = fit(modsel, "binomial", near, y)["parameters"][-1]
    assert [last["value"], last["se"]] == pytest.approx(
        [2.0**21 * values[-1], 2.0**21 * errors[-1]], rel=1e-7
    )


def test_a_column_that_the_sample_misses_is_kept(modsel):
    x, y = sample("poisson", 9000, 4)
    x[np.arange(len(y)) % 128 < 8, 3] = 0
    assert_agrees(fit(modsel, "poisson", x, y), maximum_likelihood("poisson", x, y), 1e-7)


def test_separation_is_found_among_many_rows(modsel):
    x, y = sample("binomial", 9000, 4)
    x[:, 3] = y * (x[:, 3] > 1)
    errors = [p.get("se") for p in fit(modsel, "binomial", x, y)["parameters"]]
    assert [error is None for error in errors] == [False] * 4 + [True]
