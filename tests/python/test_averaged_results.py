"""A result's averaged coefficients and importance."""

import numpy as np
from pytest import approx

import modsel

X = np.arange(12.0)
DATA = {"x": X, "y": 2 * X + np.cos(5 * X)}


def test_a_search_gives_them_by_name():
    found = modsel.rank(DATA, ["subsets(y ~ x)"])
    assert found.averaged["x"]["value"] == approx(np.polyfit(X, DATA["y"], 1)[0])
    assert found.averaged["x"]["se"] > 0
    assert found.importance == approx({"x": 1})


def test_a_typed_model_has_neither():
    found = modsel.rank(DATA, ["y ~ x"])
    assert found.averaged == found.importance == {}
