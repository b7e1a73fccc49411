"""Optima that random starts miss. An optimum fits at least as well as the true values."""

import numpy as np
import pytest
from scipy import stats
from test_formula_fits import curve, field, fit, noise, warnings

UNEVEN = np.sort(np.random.default_rng(2).uniform(0, 300, 55))
NIGHTS = np.random.default_rng(3).choice(140, (4, 18))
SEASONS = np.sort((2459000 + 365 * np.arange(4)[:, None] + NIGHTS).ravel() + 0.05 * noise(72)[::-1])
SPECTRUM = np.linspace(400, 700, 4000)
SCREEN = np.linspace(-5, 5, 180)
WAVE = "a*cos(2*pi*x/P + p) + c"
LINE = "a*exp(-((x - m)/s)^2)"

CURVES = {
    WAVE: (UNEVEN, dict(a=1, P=0.731, p=2, c=5)),
    "a*sin(2*pi*f*(x - t)) + c": (SEASONS, dict(a=1, f=1.763, t=2459000.2, c=14)),
    "a*sin(w*x) + b*cos(w*x) + c*exp(-k*x)": (UNEVEN, dict(a=1, b=0.5, w=9.1, c=15, k=0.01)),
    "a*sin(w*x + p) + b*sin(2*w*x + q)": (UNEVEN, dict(a=0.5, b=1, w=4.3, p=1, q=2)),
    "a*sin(w*x + p) + b*cos(v*x + q)": (UNEVEN, dict(a=1, b=0.6, w=4.3, v=7.7, p=1, q=2)),
    "a*sin(w*x + p)*cos(v*x + q)": (UNEVEN, dict(a=1, w=5.2, v=0.4, p=1, q=2)),
    "c + d*x - a/(1 + ((x - m)/g)^2)": (SPECTRUM, dict(c=1, d=0.02, a=0.7, m=589.3, g=0.1)),
    f"(c + d*x)*(1 - {LINE})": (SPECTRUM, dict(c=1, d=0.004, a=0.2, m=486.1, s=0.12)),
    f"{LINE} + b*exp(-((x - n)/t)^2) + c*x": (
        SPECTRUM,
        dict(a=0.8, m=434, s=0.1, b=-0.6, n=656.3, t=0.15, c=0.01),
    ),
    f"{LINE} + c + d*x": (np.linspace(0, 1, 50000), dict(a=0.6, m=0.618, s=5e-5, c=1, d=3)),
    "a*(sin(pi*(x - m)/w)/(x - m))^2": (SCREEN, dict(a=0.1, m=0.83, w=0.55)),
}


@pytest.mark.parametrize("unit", [1e-5, 1e3])
@pytest.mark.parametrize("formula", CURVES)
def test_the_optimum_is_reached_in_any_units(modsel, formula, unit):
    x, truth = CURVES[formula]
    errors = 0.05 * noise(len(x))
    model = fit(modsel, f"y = {formula}", x=x * unit, y=curve(formula, x, truth) + errors)
    assert model["rss"] <= errors @ errors
    assert "optimum_uncertain" not in warnings(model)


@pytest.mark.parametrize("centre", [450, 490, 570])
def test_a_narrow_line_is_found_though_random_starts_agree_on_a_weak_broad_one(modsel, centre):
    x = np.linspace(400, 700, 20000)
    broad = curve(LINE, x, dict(a=0.02, m=550, s=40))
    y = curve(LINE, x, dict(a=0.9, m=centre, s=0.03)) + broad + 1 + 0.05 * noise(len(x))
    model = fit(modsel, f"y = {LINE} + c", x=x, y=y)
    assert field(model, "value")["m"] == pytest.approx(centre, abs=0.01)


def test_a_wave_in_counts_is_found(modsel):
    mean = np.exp(curve(WAVE, UNEVEN, dict(a=1, P=1.37, p=0.4, c=3)))
    y = np.random.default_rng(4).poisson(mean)
    model = fit(modsel, f"y = {WAVE}", "--family", "poisson", "--link", "log", x=UNEVEN, y=y)
    assert model["nll"] <= -stats.poisson.logpmf(y, mean).sum()


def test_rows_with_large_errors_do_not_hide_a_wave(modsel):
    sigma = np.where(np.arange(len(UNEVEN)) % 3 == 0, 30, 0.1)
    y = curve(WAVE, UNEVEN, dict(a=1, P=0.9, p=0, c=0)) + sigma * noise(len(UNEVEN))
    model = fit(modsel, f"y = {WAVE}", "--sigma", "sigma", x=UNEVEN, y=y, sigma=sigma)
    assert field(model, "value")["P"] == pytest.approx(0.9, rel=1e-3)


DAYS = np.arange(90.0)
GRIDS = {
    "even": DAYS,
    "with gaps": np.cumsum(np.random.default_rng(5).integers(2, 9, 60)).astype(float),
    "nearly even": DAYS + np.random.default_rng(6).uniform(-0.03, 0.03, 90),
}


@pytest.mark.parametrize("grid", GRIDS)
def test_rows_on_a_grid_give_the_lowest_alias(modsel, grid):
    x = GRIDS[grid]
    y = curve(WAVE, x, dict(a=1, P=2.6, p=1, c=0)) + 0.4 * noise(len(x))
    model = fit(modsel, f"y = {WAVE}", x=x, y=y)
    assert field(model, "value")["P"] == pytest.approx(2.6, rel=1e-2)


def test_few_uneven_rows_keep_a_slow_wave_against_chance_fits_of_fast_ones(modsel):
    x = UNEVEN[::4]
    y = curve(WAVE, x, dict(a=1, P=170, p=1, c=0)) + 0.25 * noise(len(x))
    model = fit(modsel, f"y = {WAVE}", x=x, y=y)
    assert field(model, "value")["P"] == pytest.approx(170, rel=0.15)


@pytest.mark.repetitive
def test_a_search_that_does_not_reach_the_optimum_says_so(modsel):
    formula = "a*sin(b*x^3 + c*x^2 + d*x + p)"
    x = np.linspace(0, 1, 600)
    errors = 0.05 * noise(len(x))
    y = curve(formula, x, dict(a=1, b=3100, c=-4300, d=900, p=1)) + errors
    for seed in "123":
        model = fit(modsel, f"y = {formula}", "--seed", seed, x=x, y=y)
        assert model["rss"] <= errors @ errors or "optimum_uncertain" in warnings(model)
