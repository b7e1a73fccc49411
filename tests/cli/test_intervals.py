"""Profile intervals, derived quantities and correlations, against R and closed forms."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

# R's BOD data (Marske 1967, in Bates & Watts 1988).
TIME = np.array([1, 2, 3, 4, 5, 7.0])
DEMAND = np.array([8.3, 10.3, 19, 16, 15.6, 19.8])
RISE = "m: y = A*(1 - exp(-k*x))"


@pytest.fixture
def bod(modsel):
    return modsel.table(x=TIME, y=DEMAND, g=[1, 2, 3, 1, 2, 3])


def fit(modsel, *args):
    return modsel.models("fit", *args, "--no-recheck")["m"]


def ends(model, name, group="parameters"):
    item = next(item for item in model[group] if item["name"] == name)
    return item.get("lower"), item.get("upper")


def rise_rss(k, y=DEMAND, weights=1):
    """The least residual sum of squares at this rate."""
    shape = -np.expm1(-k * TIME)
    return np.sum(weights * y * y) - np.sum(weights * shape * y) ** 2 / np.sum(weights * shape**2)


def f_interval(rss, low, high, dof=4):
    best = optimize.minimize_scalar(rss, bounds=(low, high), method="bounded")
    limit = best.fun * (1 + stats.f.ppf(0.95, 1, dof) / dof)
    return [optimize.brentq(lambda v: rss(v) - limit, end, best.x) for end in (low, high)]


def test_a_formula_has_the_intervals_of_confint(modsel, bod):
    model = fit(modsel, bod, RISE)
    assert model["intervals"] == "profile"
    # R interpolates its profile, which costs it the fourth digit.
    assert ends(model, "k") == approx((0.131398, 1.808170), rel=2e-3)
    assert ends(model, "k") == approx(f_interval(rise_rss, 0.01, 5), rel=1e-5)
    assert np.array(model["correlations"]) == approx(np.array([[1, -0.8528], [-0.8528, 1]]), 1e-4)
    wald = fit(modsel, bod, RISE, "--intervals", "wald")
    assert wald["intervals"] == "wald"
    assert ends(wald, "k")[0] == approx(-0.032755, rel=1e-3)


def test_weights_and_transforms_are_profiled(modsel, bod):
    weighted = fit(modsel, bod, RISE, "--weights", "1/x")
    expected = f_interval(lambda k: rise_rss(k, weights=1 / TIME), 0.01, 5)
    assert ends(weighted, "k") == approx(expected, rel=1e-4)
    logged = fit(modsel, bod, "m: log(y) = a + log(1 - exp(-k*x))")
    expected = f_interval(lambda k: np.var(np.log(DEMAND / -np.expm1(-k * TIME))), 0.01, 5)
    assert ends(logged, "k") == approx(expected, rel=1e-4)


def test_a_bound_is_an_end_and_an_open_end_is_absent(modsel, bod):
    assert ends(fit(modsel, bod, RISE + " where k <= 1"), "k")[1] == 1
    assert ends(fit(modsel, bod, RISE, "--level", "0.999"), "k")[1] is None
    assert " none" in modsel.run("fit", bod, RISE, "--level", "0.999").stdout


def test_a_poisson_mean_has_its_likelihood_ratio_interval(modsel):
    table = modsel.table(y=[0, 1, 0, 2, 0, 1])
    model = fit(modsel, table, "m: y ~ 1", "--family", "poisson", "--intervals", "profile")

    def excess(b):
        return 2 * (6 * np.exp(b) - 4 * b - 4 + 4 * np.log(4 / 6)) - stats.chi2.ppf(0.95, 1)

    expected = [optimize.brentq(excess, end, np.log(4 / 6)) for end in (-9, 9)]
    assert ends(model, "(Intercept)") == approx(expected, rel=1e-5)


def test_a_derived_interval_is_that_of_the_reparametrised_model(modsel, bod):
    model = fit(modsel, bod, RISE, "--derive", "half = log(2)/k", "--derive", "slope = A*k")
    assert model["derived"][0]["value"] == approx(1.305137, rel=1e-5)
    assert model["derived"][0]["se"] == approx(0.499067, rel=1e-4)
    assert ends(model, "half", "derived") == approx(np.log(2) / ends(model, "k")[::-1])
    other = fit(modsel, bod, "m: y = slope/k*(1 - exp(-k*x))")
    assert ends(model, "slope", "derived") == approx(ends(other, "slope"), rel=1e-4)


@pytest.mark.parametrize(
    ("text", "sum_"), [("y ~ t", "(Intercept) + 2003*t"), ("y = a + b*t", "a + 2003*b")]
)
def test_a_derived_error_uses_the_covariance(modsel, text, sum_):
    table = modsel.table(t=TIME + 2000, y=DEMAND)
    derived = fit(modsel, table, "m: " + text, "--derive", "at = " + sum_)["derived"][0]
    line = stats.linregress(TIME - 3, DEMAND)
    assert (derived["value"], derived["se"]) == approx((line.intercept, line.intercept_stderr))


def test_only_models_with_the_parameters_derive(modsel, bod):
    models = modsel.models("rank", bod, RISE, "line: y = a + b*x", "--derive", "half = log(2)/k")
    assert "derived" in models["m"]
    assert "derived" not in models["line"]
    for text, status, message in [("h = 1/q", 1, "'q'"), ("1/k", 2, "a name and a formula")]:
        assert message in modsel.run("fit", bod, RISE, "--derive", text, status=status).stderr


def test_cluster_robust_intervals_are_kept(modsel, bod):
    assert fit(modsel, bod, RISE, "--group", "g")["intervals"] == "wald"
    refused = modsel.run("fit", bod, RISE, "--group", "g", "--intervals", "profile", status=2)
    assert "cluster-robust" in refused.stderr


def test_a_better_optimum_is_reported(modsel):
    x = np.linspace(0, 10, 15)
    table = modsel.table(x=x, y=np.sin(2 * x) + np.random.default_rng(1).normal(0, 0.3, 15))
    model = fit(modsel, table, "m: y = a*sin(w*x) where a = 0.1, w = 1.2", "--starts", "1")
    assert "better_optimum" in [warning["name"] for warning in model["warnings"]]
    assert model["intervals"] == "wald"


def test_the_report_draws_profiles(modsel, bod):
    modsel.run("fit", bod, RISE, "--report", "fit.html")
    assert "Profile of k" in (modsel.folder / "fit.html").read_text(encoding="utf-8")


@pytest.mark.repetitive
def test_profile_intervals_cover(modsel):
    random, count, covered = np.random.default_rng(5), 200, np.zeros(2)
    for _ in range(count):
        table = modsel.table(x=TIME, y=-19 * np.expm1(-0.5 * TIME) + random.normal(0, 2, 6))
        model = fit(modsel, table, RISE)
        for j, (name, truth) in enumerate([("A", 19), ("k", 0.5)]):
            lower, upper = ends(model, name)
            covered[j] += (lower is None or lower <= truth) and (upper is None or truth <= upper)
    assert covered / count == approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / count))


def test_a_group_has_the_intervals_of_its_indicator(modsel):
    y = np.concatenate([DEMAND, 0.6 * DEMAND[[1, 0, 3, 2, 5, 4]]])
    table = modsel.table(x=np.tile(TIME, 2), y=y, g=["a"] * 6 + ["b"] * 6, b=[0] * 6 + [1] * 6)
    grouped = fit(modsel, table, "m: y = A[g]*(1 - exp(-k*x))", "--derive", "r = A[b]/A[a]")
    plain = fit(modsel, table, "m: y = A*(1 - b + r*b)*(1 - exp(-k*x))")
    assert ends(grouped, "A[a]") == approx(ends(plain, "A"), rel=1e-4)
    assert ends(grouped, "k") == approx(ends(plain, "k"), rel=1e-4)
    assert ends(grouped, "r", "derived") == approx(ends(plain, "r"), rel=1e-4)
