"""Fits with large factors, whose columns are sparse, against NumPy on the dense design."""

import numpy as np
import pytest
from pytest import approx

ROWS = 900


def dummies(codes):
    return np.eye(codes.max() + 1)[codes][:, 1:]


def crossed(first, second):
    return np.column_stack([first * column[:, None] for column in second.T])


def independent(design):
    """The columns that are not combinations of earlier ones, by modified Gram-Schmidt."""
    rest, kept = design.copy(), []
    for j in range(design.shape[1]):
        length = np.linalg.norm(rest[:, j])
        if length > 1e-9:
            kept.append(j)
            unit = rest[:, [j]] / length
            rest -= unit * (unit * rest).sum(axis=0)
    return design[:, kept]


def example(terms):
    random = np.random.default_rng(19)
    f, g = random.integers(30, size=ROWS), random.integers(15, size=ROWS)
    h = np.where(f % 7 == 0, 1 + g % 2, g % 3)  # some cells of f by h are empty
    x, w = random.normal(size=ROWS), random.uniform(0.5, 2, ROWS)
    y = random.poisson(np.exp(2 + 0.2 * x + 0.3 * np.sin(f) + 0.2 * np.cos(g)))
    # All but a multiple of the dummies, which only QR can fit to full precision.
    near = np.sin(f) + 1e-4 * random.normal(size=ROWS)
    columns = {
        "x + factor(f) + factor(g)": [x, dummies(f), dummies(g)],
        "x * factor(f)": [x, dummies(f), dummies(f) * x[:, None]],
        "factor(block) + factor(f) + x": [dummies(f // 2), dummies(f), x],
        "factor(f) * factor(h)": [dummies(f), dummies(h), crossed(dummies(f), dummies(h))],
        "factor(f) + near": [dummies(f), near],
    }[terms]
    table = {"y": y, "x": x, "w": w, "f": f, "g": g, "h": h, "block": f // 2, "near": near}
    return table, independent(np.column_stack([np.ones(ROWS), *columns]))


TERMS = [
    "x + factor(f) + factor(g)",
    "x * factor(f)",
    "factor(block) + factor(f) + x",
    "factor(f) * factor(h)",
    "factor(f) + near",
]


def check(model, coefficients, r, variance):
    errors = np.sqrt(variance) * np.linalg.norm(np.linalg.inv(r), axis=1)
    found = model["parameters"]
    assert [p["value"] for p in found] == approx(coefficients, rel=1e-8, abs=1e-9)
    assert [p["se"] for p in found] == approx(errors, rel=1e-8)


@pytest.mark.parametrize("terms", TERMS)
def test_weighted_least_squares(modsel, terms):
    table, design = example(terms)
    roots = np.sqrt(table["w"])
    q, r = np.linalg.qr(design * roots[:, None])
    projected = q.T @ (roots * table["y"])
    residuals = roots * table["y"] - q @ projected
    options = ["--weights", "w", "--criteria", "press"]
    (model,) = modsel.models("fit", modsel.table(**table), f"y ~ {terms}", *options).values()
    check(model, np.linalg.solve(r, projected), r, residuals @ residuals / (ROWS - len(r)))
    press = np.sum((residuals / (1 - (q**2).sum(axis=1))) ** 2)
    assert model["scores"]["press"] == approx(press, rel=1e-9)


@pytest.mark.parametrize("terms", TERMS)
def test_poisson(modsel, terms):
    table, design = example(terms)
    y = table["y"]
    eta = np.log(y + 0.5)
    for _ in range(10):
        roots = np.exp(eta / 2)
        q, r = np.linalg.qr(design * roots[:, None])
        coefficients = np.linalg.solve(r, q.T @ (roots * (eta - 1) + y / roots))
        eta = design @ coefficients
    options = ["--family", "poisson"]
    (model,) = modsel.models("fit", modsel.table(**table), f"y ~ {terms}", *options).values()
    check(model, coefficients, r, 1)
