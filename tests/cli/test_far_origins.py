"""Variables far from 0, such as timestamps. The reference is NumPy on the centred variable."""

import numpy as np
import pytest
from scipy import optimize, special

U = np.arange(40.0)
Z, NOISE = np.random.default_rng(3).normal(size=(2, len(U)))
Y = 20 + 0.3 * U - 0.01 * U**2 + 1e-4 * U**3 + 0.5 * Z + 0.1 * NOISE
SECONDS = 1.7e9 + U
CLOCKS = {"julian": 2459000 + U / 8, "hour": 1.7e9 + 90 * U, "ms": 1.7e12 + U, "past": -3e9 + U}


def fit(modsel, model, *options, **columns):
    table = modsel.table(**columns)
    return modsel.json("fit", table, model, *options)["models"][0]


def least_squares(*columns):
    design = np.column_stack(columns)
    values, rss = np.linalg.lstsq(design, Y, rcond=None)[:2]
    return design, values, rss[0]


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize(
    ("model", "columns"),
    [
        ("y = a*t^2 + b*t + c", [U**2]),
        ("y = c - t*b + a*t*t/2 + d*z", [U**2, Z]),
        ("y = a*t^3 + b*t^2 + c*t + d", [U**2, U**3]),
        ("y ~ t + I(t^2)", [U**2]),
        ("y ~ z + t + I(t*t) + I(t^3)", [U**2, U**3, Z]),
        ("y ~ (t + I(t^2))*z", [U**2, Z, U * Z, U**2 * Z]),
    ],
)
def test_a_polynomial_is_the_same_wherever_its_origin_is(modsel, clock, model, columns):
    found = fit(modsel, model, t=CLOCKS[clock], z=Z, y=Y)
    assert (found["status"], found["df"]) == ("ok", len(columns) + 2)
    assert found["rss"] == pytest.approx(least_squares(U**0, U, *columns)[2], rel=1e-9)


def test_estimates_and_errors_are_those_of_the_formula_as_typed(modsel):
    design, values, rss = least_squares(U**0, U, U**2)
    covariance = np.linalg.inv(design.T @ design) * rss / (len(U) - 3)
    shift = np.array([[0, 0, 2], [0, -1, 2 * 1.7e9], [1, -1.7e9, 1.7e9**2]])
    found = fit(modsel, "y = a*t^2/2 - b*t + c", t=SECONDS, y=Y)["parameters"]
    assert [each["value"] for each in found] == pytest.approx(shift @ values, rel=1e-9)
    errors = np.sqrt(np.diag(shift @ covariance @ shift.T))
    assert [each["se"] for each in found] == pytest.approx(errors, rel=1e-9)


def test_folds_and_saved_predictions_agree_with_poly(modsel):
    table = modsel.table(t=SECONDS, y=Y)
    models = ["typed: y = a*t^2 + b*t + c", "poly: y ~ poly(t, 2)"]
    found = modsel.models("rank", table, *models, "--criteria", "aic,cv,loo,press")
    assert found["typed"]["scores"] == pytest.approx(found["poly"]["scores"], rel=1e-8)
    modsel.run("fit", table, models[0], "--save", "saved.json")
    lines = modsel.run("predict", "saved.json", table, "--format", "csv").stdout.splitlines()
    design, values, _ = least_squares(U**0, U, U**2)
    assert [float(line.split(",")[1]) for line in lines[1:]] == pytest.approx(
        design @ values, rel=1e-9
    )


def test_grouped_errors_and_scores_agree_with_poly(modsel):
    options = ["--group", "g", "--criteria", "loo"]
    typed, poly = (
        fit(modsel, model, *options, t=SECONDS, g=U % 8, y=Y)
        for model in ["y = c + b*t + a*t^2", "y ~ poly(t, 2)"]
    )
    assert typed["scores"] == pytest.approx(poly["scores"], rel=1e-8)
    errors = [[each["se"] for each in model["parameters"]] for model in (typed, poly)]
    assert errors[0] == pytest.approx(errors[1], rel=1e-8)


def test_a_polynomial_under_a_link(modsel):
    y = np.random.default_rng(4).poisson(np.exp(2 + 0.1 * U - 0.002 * U**2))

    def nll(values):
        eta = np.polyval(values, U / 40)
        return np.sum(np.exp(eta) - y * eta + special.gammaln(y + 1))

    found = fit(modsel, "y = a*t^2 + b*t + c", "--family", "poisson", t=SECONDS, y=y)
    assert found["df"] == 3
    assert found["nll"] == pytest.approx(optimize.minimize(nll, [-3, 4, 2]).fun, abs=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        "y = c + t*(b + a*t)",
        "y = a*b*t^2 + c*t + d",
        "y = a*exp(b*t)",
        "y = a*exp(b*t) + c",
        "y = a*log(t) + b*t + c",
        "y ~ t + log(t)",
        "y ~ I(t^2) + t",
    ],
)
def test_what_doubles_cannot_hold_fails_and_names_an_origin(modsel, model):
    found = modsel.models("rank", modsel.table(t=SECONDS, y=Y), f"m: {model}", "y ~ 1")["m"]
    assert found["status"] == "failed"
    assert "subtract an origin, as in (t - 1700000020)" in found["message"]


def test_a_lesser_optimum_is_not_reported_where_the_best_one_overflows(modsel):
    y = special.expit(0.25 * (U - 15)) + 0.05 * NOISE
    model = "y = K/(1 + A*exp(-r*t))"
    far = modsel.json("fit", modsel.table(t=2459000 + 7 * U, y=y), model, status=1)["models"][0]
    assert "subtract an origin" in far["message"]
    near = fit(modsel, model, t=1980 + U, y=y)
    best = optimize.least_squares(lambda v: v[0] * special.expit(v[1] * (U - v[2])) - y, [1, 1, 15])
    assert near["rss"] == pytest.approx(2 * best.cost, rel=1e-6)


@pytest.mark.parametrize(
    ("model", "df"),
    [
        ("y = a*b*t + c", 2),
        ("y = a*(t + b) + c", 2),
        ("y = a*t^2 + b*c*(t > 0)", 2),
        ("y = a*t + b*twice + c", 2),
        ("y = a*log(t) + b*logged + c", 2),
        ("y = a*t + b*(t > 100) + c", 2),
        ("y = a*t + b*cos(2*pi*t) + c", 2),
        ("y = a*two^2 + b*two + c", 2),
        ("y ~ log(t) + logged", 2),
        ("y ~ two + I(two^2)", 2),
    ],
)
def test_true_redundancy_keeps_its_df(modsel, model, df):
    t = 2000 + U
    found = fit(modsel, model, t=t, twice=2 * t, logged=np.log(t), two=1.7e9 + U % 2, y=Y)
    assert (found["status"], found["df"]) == ("ok", df)
