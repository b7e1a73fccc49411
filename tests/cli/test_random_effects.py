"""Random effects, against lme4's lmer and the dense marginal likelihood."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

# R: lmer(MODEL, data, REML = FALSE, control = lmerControl(optimizer = "bobyqa",
#         optCtrl = list(rhoend = 1e-10))). Each has nll, estimates, standard errors and noise.
INTERCEPT = (2811.17201, [27.844165, 8.7262548], [4.350854, 0.17534611], [28.247138, 26.499754])
CORRELATED = (
    2414.922715,
    [29.176605, 8.4535392],
    [1.9377106, 0.53535337],
    [12.786801, 11.693415, 3.7217304, -0.95293805],
)
SLOPE = (2466.047131, [28.882129, 8.5063928], [1.1244986, 0.42949486], [14.333826, 2.940466])
NO_VARIANCE = (
    74.32616941,
    [37.22727, -3.8778307, -0.031772947],
    [1.5220004, 0.60234434, 0.0085960275],
    [2.4688545, 0],
)


def fit(modsel, data, model, *options):
    return modsel.json("fit", data, model, *options)["models"][0]


def column(model, part, field="value"):
    return [item[field] for item in model[part]]


@pytest.mark.parametrize(
    ("data", "text", "expected"),
    [
        ("chickweight", "weight ~ Time + (1 | Chick)", INTERCEPT),
        ("chickweight", "weight = a + b*Time with random=Chick", INTERCEPT),
        ("chickweight", "subsets(weight ~ Time) with random=Chick", INTERCEPT),
        ("chickweight", "weight ~ Time + (1 + Time | Chick)", CORRELATED),
        ("chickweight", "weight = a + b*Time with random=(1 + Time | Chick)", CORRELATED),
        ("chickweight", "weight ~ Time + (0 + Time | Chick)", SLOPE),
        ("mtcars", "mpg ~ wt + hp + (1 | gear)", NO_VARIANCE),
        ("mtcars", "mpg = a + b*wt + c*hp with random=gear", NO_VARIANCE),
    ],
)
def test_agreement_with_lmer(modsel, data, text, expected):
    nll, estimates, errors, noise = expected
    model = modsel.json("rank", modsel.examples / f"{data}.csv", text)["models"][0]
    assert (model["status"], model["k"]) == ("ok", len(estimates) + len(noise))
    assert model["nll"] == approx(nll, abs=1e-5)
    assert column(model, "parameters") == approx(estimates, rel=1e-5)
    assert column(model, "parameters", "se") == approx(errors, rel=1e-5)
    assert column(model, "noise") == approx(noise, rel=1e-5)


def test_autoregression_within_groups_agrees_with_gls(modsel):
    """R: gls(weight ~ Time, ChickWeight, corAR1(form = ~ 1 | Chick), method = "ML")."""
    data = modsel.examples / "chickweight.csv"
    model = fit(modsel, data, "weight ~ Time with ar=1", "--group", "Chick")
    assert model["nll"] == approx(2271.337367, abs=1e-5)
    assert column(model, "parameters") == approx([39.716574, 8.1749319], rel=1e-5)
    assert column(model, "parameters", "se") == approx([6.753435, 0.23052414], rel=1e-4)
    assert column(model, "noise") == approx([47.712917, 0.97389223], rel=1e-4)


@pytest.fixture
def table():
    random = np.random.default_rng(3)
    x, g = random.uniform(0, 5, 60), random.integers(0, 10, 60)
    return {"x": x, "g": g, "y": 9 * np.exp(-x / 2) + random.normal(size=10)[g] + np.sin(99 * x)}


def test_a_nonlinear_formula_reaches_the_joint_maximum(modsel, table):
    x, g, y = table.values()

    def nll(v):
        covariance = v[2] ** 2 * np.eye(60) + v[3] ** 2 * np.equal.outer(g, g)
        return -stats.multivariate_normal.logpdf(y, v[0] * np.exp(-v[1] * x), covariance)

    best = optimize.minimize(nll, [9, 0.5, 0.7, 1])
    model = fit(modsel, modsel.table(**table), "y = a*exp(-k*x) with random=g")
    assert model["nll"] == approx(best.fun, abs=1e-6)
    assert column(model, "parameters") + column(model, "noise") == approx(abs(best.x), rel=1e-3)


def test_held_out_groups_are_scored_by_their_marginal_distribution(modsel, table):
    trains, text = table["g"] < 7, "y ~ x + (1 | g)"
    alone = fit(modsel, modsel.table(**{name: v[trains] for name, v in table.items()}), text)
    (a, b), deviation = column(alone, "parameters"), np.hypot(*column(alone, "noise"))
    losses = -stats.norm.logpdf(table["y"], a + b * table["x"], deviation)
    data = modsel.table(**table, trains=trains.astype(int))
    model = fit(modsel, data, text, "--train-column", "trains", "--metric", "logloss")
    assert model["scores"]["test"] == approx(losses[~trains].mean())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y ~ x + (1 | g) with ar=1", "cannot be combined"),
        ("y ~ x + (1 | g) with family=student", "needs the gaussian family"),
        ("y ~ x + (1 | y)", "the response cannot be the grouping column"),
        ("y ~ 1 + (1 | x)", "no group of x has more rows than random effects"),
        ("lasso(y ~ x) with random=g", "not available with"),
    ],
)
def test_what_cannot_be_fitted_is_named(modsel, table, text, words):
    done = modsel.run("fit", modsel.table(**table), text, status=1)
    assert words in done.stdout + done.stderr
