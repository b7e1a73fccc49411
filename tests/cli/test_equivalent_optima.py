"""Optima with the same fitted curve: those that are reported, and the form given to a wave."""

import re

import numpy as np
import pytest

X = np.linspace(0.25, 12, 60)
NAMES = {"exp": np.exp, "sin": np.sin, "cos": np.cos, "tanh": np.tanh, "pi": np.pi}
ORAL = "A*ka/(ka - ke)*(exp(-ke*x) - exp(-ka*x))"
HILL = "bottom + (top - bottom)/(1 + (c/x)^h)"
SIGMOID = {"bottom": 1, "top": 9, "c": 4, "h": 3}


def curve(formula, values, x=X):
    return eval(formula.replace("^", "**"), {**NAMES, **values, "x": x})


def fit(modsel, formula, truth, where="", *options, x=X):
    mean = curve(formula, truth, x)
    y = mean + 0.005 * np.ptp(mean) * np.random.default_rng(2).normal(size=len(x))
    model = modsel.json("fit", modsel.table(x=x, y=y), f"y = {formula} {where}", *options)
    model = model["models"][0]
    warnings = {each["name"]: each["message"] for each in model.get("warnings", [])}
    values = {each["name"]: each["value"] for each in model["parameters"]}
    return values, warnings.get("equivalent_optimum")


@pytest.mark.parametrize("rows", [60, 3000])
@pytest.mark.parametrize(
    ("formula", "truth"),
    [
        (ORAL, {"A": 10, "ka": 1.5, "ke": 0.1}),
        ("300*ka/(V*(ka - ke))*(exp(-ke*x) - exp(-ka*x))", {"V": 30, "ka": 1.5, "ke": 0.1}),
        ("ka*ke/(Cl*(ka - ke))*(exp(-ke*x) - exp(-ka*x))", {"Cl": 0.04, "ka": 1.5, "ke": 0.1}),
        ("ka/(V*ka - Cl)*(exp(-Cl/V*x) - exp(-ka*x))", {"V": 30, "ka": 1.5, "Cl": 3}),
        (HILL, SIGMOID),
        ("d + (a - d)/(1 + exp(u + v*x))", {"a": 9, "d": 1, "u": 5, "v": -1}),
        ("d + (a - d)/(1 + K*x^h)", {"a": 9, "d": 1, "K": 0.02, "h": 3}),
        ("a*exp(-k*x) + b*exp(-x/tau)", {"a": 5, "k": 2, "b": 3, "tau": 5}),
    ],
)
def test_the_other_optimum_is_shown_and_gives_the_same_curve(modsel, formula, truth, rows):
    values, warning = fit(modsel, formula, truth, x=np.linspace(0.25, 12, rows))
    other = {name: float(value) for name, value in re.findall(r"(\w+) = ([-+.\de]+)", warning)}
    assert any(abs(other[name] / values[name]) != pytest.approx(1, rel=0.5) for name in other)
    assert curve(formula, values | other) == pytest.approx(curve(formula, values), rel=1e-3)


def test_the_warning_is_printed(modsel):
    fit(modsel, HILL, SIGMOID)
    assert "another optimum fits equally" in modsel.run("fit", "data.csv", f"y = {HILL}").stdout


@pytest.mark.parametrize(
    ("formula", "truth", "where"),
    [
        (HILL, SIGMOID, "where h >= 0"),
        (ORAL, {"A": 10, "ka": 1.5, "ke": 0.1}, "where ke <= 0.5"),
        ("a*exp(-b*x) + c*exp(-d*x)", {"a": 5, "b": 2, "c": 3, "d": 0.2}, ""),
        ("k + a*exp(-b*x) - c*exp(-d*x)", {"k": 1, "a": 5, "b": 2, "c": 3, "d": 0.2}, ""),
        ("a*exp(-(x - m)^2/(2*s^2))", {"a": 5, "m": 4, "s": 1}, ""),
        ("c + a*tanh(k*(x - m))", {"c": 1, "a": 5, "m": 4, "k": 1}, ""),
        ("a*(x - r)*(x - s)", {"a": 2, "r": 3, "s": 8}, ""),
        ("V*x/(K + x)", {"V": 2, "K": 3}, ""),
        ("a*sin(w*x + p) + c", {"a": 2, "w": 3, "p": 1, "c": 1}, ""),
    ],
)
def test_relabellings_signs_and_excluded_optima_are_not_shown(modsel, formula, truth, where):
    assert fit(modsel, formula, truth, where)[1] is None


@pytest.mark.parametrize("start", ["", "where w = -2"])
@pytest.mark.parametrize("phase", [-2.8, -1, 2.2])
@pytest.mark.parametrize(
    ("formula", "per_radian", "others"),
    [
        ("a*sin(w*x + p) + c", 1, {"c": 1}),
        ("cos(w*x - p)*a", 1, {}),
        ("c - a*sin(w*(x - p))", 1 / 2, {"c": 1}),
        ("a*cos(2*pi*(x/w + p))", 1 / (2 * np.pi), {}),
        ("a*exp(-k*x)*sin(w*x + p*pi/180)", 180 / np.pi, {"k": 0.1}),
        ("a*sin(w*x + p) + b*cos(2*w*x + q)", 1, {"b": 1, "q": 2.5}),
    ],
)
def test_a_wave_has_positive_amplitude_and_frequency_and_a_reduced_phase(
    modsel, formula, per_radian, others, phase, start
):
    truth = {"a": 3, "w": 2, "p": phase * per_radian, **others}
    assert fit(modsel, formula, truth, start)[0] == pytest.approx(truth, rel=0.03)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("where p = 30", {"a": 3, "w": 2, "p": -1}),
        ("where p >= 0", {"a": 3, "w": 2, "p": 2 * np.pi - 1}),
        ("where a <= 0", {"a": -3, "w": 2, "p": np.pi - 1}),
        ("where a = 3, w = 2, p = 11.5", {"a": 3, "w": 2, "p": 4 * np.pi - 1}),
    ],
)
def test_only_bounds_and_a_whole_set_of_starts_keep_another_form(modsel, where, expected):
    values, _ = fit(modsel, "a*sin(w*x + p)", {"a": 3, "w": 2, "p": -1}, where)
    assert values == pytest.approx(expected, rel=0.01)
