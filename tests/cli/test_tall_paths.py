"""Tuned logistic paths on enough rows to be solved on Taylor expansions."""

import numpy as np
import pytest
from test_penalised import Problem

ROWS = 4000
MODELS = {"ridge(y ~ .{})": 0.0, "lasso(y ~ .{})": 1.0, "enet(y ~ ., alpha=0.5{})": 0.5}
OPTIONS = ("--folds", 5, "--no-recheck")


def make_problem(modsel, kind):
    problem = Problem(modsel, ROWS, 4, "binomial", extras=kind == "weighted")
    if kind == "weighted":
        options = problem.options
        problem.offset = np.zeros(ROWS)
        problem.options = lambda: options()[:-2]
    if kind == "collinear":
        problem.x[:, 3] = problem.x[:, 0] - problem.x[:, 1]
    if kind == "in one fold":
        problem.x[:, 3] *= np.arange(ROWS) % 5 == 0
    if kind == "nearly separated":
        problem.y = (problem.x[:, 0] + 0.01 * problem.y > np.median(problem.x[:, 0])) * 1.0
    return problem


@pytest.mark.parametrize("kind", ["plain", "weighted"])
@pytest.mark.parametrize(("model", "alpha"), MODELS.items())
def test_every_solution_is_stationary(modsel, model, alpha, kind):
    problem = make_problem(modsel, kind)
    fit, path = problem.path(model.format(""), *OPTIONS)
    z, scale = problem.standardised()
    for point, values in zip(fit["tuning"]["path"], path, strict=True):
        b, residuals = values[1:] * scale, problem.residuals(values)
        score = z.T @ residuals - point["lambda"] * (1 - alpha) * b
        bound = point["lambda"] * alpha
        excess = np.where(b == 0, np.abs(score) - bound, np.abs(score - bound * np.sign(b)))
        assert max(*excess, abs(residuals.sum())) < 2e-6
    assert alpha == 0 or fit["tuning"]["path"][0]["nonzero"] == 0


@pytest.mark.parametrize("kind", ["weighted", "collinear", "in one fold", "nearly separated"])
@pytest.mark.parametrize("model", [*MODELS][:2])
def test_the_curve_is_that_of_exact_fits(modsel, model, kind):
    """Listed penalties are solved from the rows, each fold by itself."""
    problem = make_problem(modsel, kind)
    path = problem.fit(model.format(""), *OPTIONS)["tuning"]["path"][::9]
    listed = ", ".join(repr(point["lambda"]) for point in path)
    exact = problem.fit(model.format(f", lambda=[{listed}]"), *OPTIONS)["tuning"]["path"]
    # Expansions fail for the last two kinds, whose lassos then stop at a gap of up to 1e-4. That
    # bounds the objective, and a held-out deviance may move several times as far.
    falls_back = kind in ("in one fold", "nearly separated")
    tolerance = (1e-3 if "lasso" in model else 1e-4) if falls_back else 1e-6
    assert [p["score"] for p in path] == pytest.approx([p["score"] for p in exact], abs=tolerance)
