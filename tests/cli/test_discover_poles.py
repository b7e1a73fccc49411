"""discover() offers no formula that is unbounded or undefined between the rows."""

import re

import numpy as np
import pytest

QUICK = "discover(y ~ x, effort=0.1)"
X = np.r_[np.linspace(1, 2.6, 15), np.linspace(3.4, 5, 15)]


def found(modsel, x, y):
    noise = np.random.default_rng(1).normal(0, 0.01, len(x))
    return modsel.json("rank", modsel.table(x=x, y=y + noise), QUICK, "--no-recheck")["models"]


def curve(row, x):
    functions = {name: getattr(np, name) for name in ("exp", "log", "sqrt", "sin", "cos", "pi")}
    functions |= {"square": np.square, "cube": lambda u: u**3, "inv": lambda u: 1 / u}
    values = {p["name"]: p["value"] for p in row["parameters"]}
    text = row["name"].split("=")[-1].replace("^", "**")
    return eval(text, {**functions, **values, "x": x}) + 0 * x


@pytest.mark.parametrize("y", [1 / (X - 3.1), 1 / (X - 3.1) ** 2, np.sqrt((X - 3) ** 2 - 0.15)])
def test_every_formula_is_bounded_between_the_rows(modsel, y):
    for row in found(modsel, X, y):
        assert np.abs(curve(row, np.linspace(1, 5, 200_000))).max() < 1e3, row["name"]


@pytest.mark.parametrize("law", [lambda x: 3 * x / (x + 7), lambda x: 3 * np.sin(x) / x])
def test_a_law_without_a_pole_stays(modsel, law):
    x = np.linspace(-5, 6, 40)
    assert curve(found(modsel, x, law(x))[0], x) == pytest.approx(law(x), abs=0.02)


def test_an_unresolved_wave_does_not_fit_the_rounding_of_the_planets_periods(modsel):
    axis = [0.387, 0.723, 1, 1.524, 5.203, 9.537, 19.19, 30.07]
    period = [0.241, 0.615, 1, 1.881, 11.86, 29.46, 84.01, 164.8]
    rows = modsel.json("rank", modsel.table(x=axis, y=period), "discover(y ~ x)", "--no-recheck")
    assert not any("sin(exp(x))" in row["name"] for row in rows["models"])


def test_no_constant_is_hidden_in_a_function_of_an_indicator(modsel):
    x = np.arange(40.0) % 2
    for row in found(modsel, x, np.cos(x)):
        assert not re.search(r"\w\(-?x\)", row["name"])
