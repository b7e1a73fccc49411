"""The checks of the winner's noise, against SciPy and closed forms."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, signal, stats


def checks(modsel, *args):
    return {check["name"]: check for check in modsel.json(*args, "--no-recheck")["checks"]}


def residuals(y, *columns):
    x = np.column_stack([np.ones(len(y)), *columns])
    return y - x @ np.linalg.lstsq(x, y, rcond=None)[0]


def drift(random, count, correlation=0.8):
    return signal.lfilter([1], [1, -correlation], random.normal(size=count + 50))[50:]


def test_chi_squared_has_its_distribution(modsel):
    random = np.random.default_rng(1)
    x, err = random.normal(size=40), random.uniform(0.5, 1.5, 40)
    y = x + 2 * err * random.normal(size=40)
    found = checks(modsel, "fit", modsel.table(x=x, e=err, y=y), "y ~ x", "--sigma", "e")
    statistic = np.polyfit(x, y, 1, w=1 / err, full=True)[1][0]
    assert found["chi_squared"] == {
        "name": "chi_squared",
        "statistic": approx(statistic),
        "p": approx(stats.chi2.sf(statistic, 38), rel=1e-6, abs=0),
        "passed": False,
        "advice": "sigma=sqrt(e^2 + scatter^2)",
    }


def test_groups_is_the_f_test_among_the_groups_that_the_winner_leaves(modsel):
    random = np.random.default_rng(2)
    g = np.repeat(np.arange(10), 6)
    columns = random.normal(size=(7, 10))[:, g]
    y = 5 * random.normal(size=10)[g] + random.normal(size=60)
    data = modsel.table(g=g, y=y, **{f"x{j}": column for j, column in enumerate(columns)})
    total = (residuals(y, *columns) ** 2).sum()
    within = (residuals(y, *np.eye(10)[:, g]) ** 2).sum()
    p = stats.f.sf((total - within) / 2 / (within / 50), 2, 50)
    found = checks(modsel, "fit", data, "y ~ .", "--group", "g", "--by", "bic")["groups"]
    assert (found["p"], found["advice"]) == (approx(p, rel=1e-6, abs=0), "random=g")
    assert "groups" not in checks(modsel, "fit", data, "y ~ .", "--group", "g")
    fixed = checks(modsel, "fit", data, "y ~ factor(g)", "--group", "g", "--by", "aic")
    assert fixed["groups"]["p"] == 1


def test_serial_allows_for_what_a_cubic_absorbs(modsel):
    t = np.arange(30.0)
    y = drift(np.random.default_rng(1), 30)
    r = residuals(y, t, t**2, t**3)
    correlation = r[1:] @ r[:-1] / (r @ r)
    # The exact probability, by Imhof's (1961) formula.
    m = residuals(np.eye(30), t, t**2, t**3)
    a = (np.eye(30, k=1) + np.eye(30, k=-1)) / 2 - correlation * np.eye(30)
    values = np.linalg.eigvalsh(m @ a @ m)

    def integrand(u):
        return np.sin(np.arctan(values * u).sum() / 2) / u / np.prod(1 + (values * u) ** 2) ** 0.25

    tail = 0.5 + integrate.quad(integrand, 0, np.inf)[0] / np.pi
    found = checks(modsel, "fit", modsel.table(t=t, y=y), "y ~ poly(t, 3)")["serial"]
    assert found["statistic"] == approx(correlation)
    assert found["p"] == approx(2 * tail, rel=0.25)


def test_tails_is_anscombe_and_glynns_test(modsel):
    y = np.random.default_rng(3).standard_t(2, 80)
    found = checks(modsel, "fit", modsel.table(y=y), "y ~ 1")["tails"]
    assert found["statistic"] == approx(stats.kurtosis(y, fisher=False))
    assert found["p"] == approx(
        stats.kurtosistest(y, alternative="greater").pvalue, abs=0, rel=1e-6
    )
    assert found["advice"] == "family=student"


def test_growing_noise_gets_advice_and_no_recheck(modsel):
    random = np.random.default_rng(4)
    x = random.uniform(1, 10, 200)
    args = "rank", modsel.table(x=x, y=x * random.normal(1, 0.1, 200)), "y ~ x", "y ~ 1"
    assert checks(modsel, *args)["spread"]["advice"] == "sigma=s*fitted^p"
    assert "recheck" not in modsel.json(*args)
    verdict = " ".join(modsel.run(*args).stdout.split())
    assert "the residuals grow with the fitted value" in verdict
    assert "very strong" not in verdict


@pytest.mark.parametrize(("mean", "trials"), [(0.1, None), (20, None), (0.3, 4)])
def test_dispersion_is_calibrated_for_small_and_large_counts(modsel, mean, trials):
    random = np.random.default_rng(5)
    family = ("binomial", "--weights", "n") if trials else ("poisson",)
    p = []
    for _ in range(60):
        x = random.normal(size=300)
        y = random.binomial(trials, mean, 300) / trials if trials else random.poisson(mean * 2**x)
        data = modsel.table(x=x, y=y, n=[trials] * 300)
        p.append(checks(modsel, "fit", data, "y ~ x", "--family", *family)["dispersion"]["p"])
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_only_a_stated_order_is_tested(modsel):
    random = np.random.default_rng(6)
    x, y, rows = random.normal(size=60), drift(random, 60), np.arange(60)
    day = np.datetime64("2020-12-01") + rows
    shuffled = random.permutation(60)

    def serial(*args, **columns):
        return checks(modsel, "fit", modsel.table(**columns), *args).get("serial")

    assert serial("y ~ x", x=x, y=y) is None
    assert serial("y ~ x", x=x, y=y, day=day[shuffled]) is None
    assert serial("y ~ .", id=rows + 1, x=x, y=np.sort(y)) is None
    assert serial("y ~ t", t=rows[:19], y=y[:19]) is None
    dated = serial("y ~ x", x=x, y=y, day=day)
    assert (dated["passed"], dated["advice"]) == (False, "ar=1")
    assert serial("y ~ x", "--time", "t", x=x[shuffled], y=y[shuffled], t=shuffled) == approx(dated)


@pytest.mark.parametrize("count", [3, 8, 200])
@pytest.mark.parametrize("options", [(), ("--sigma", "0.1"), ("--group", "g", "--by", "bic")])
def test_an_exact_fit_fails_nothing(modsel, count, options):
    x = np.linspace(1, 3, count)
    data = modsel.table(x=x, y=2 * np.sin(x), g=np.arange(count) // 2)
    found = checks(modsel, "fit", data, "y = a*sin(b*x)", *options)
    assert all(check["passed"] for check in found.values())
