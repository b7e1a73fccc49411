"""The negative binomial family, against SciPy's density and optimiser."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

NEGBIN = ("--family", "negbin")


@pytest.fixture
def counts(modsel):
    random = np.random.default_rng(4)
    u, v, w = random.normal(size=(3, 150))
    y = random.negative_binomial(2, 2 / (2 + np.exp(1.5 + 0.6 * u)))
    return modsel.table(u=u, v=v, w=w, y=y), {"u": u, "v": v, "w": w}, y


def nll_at(y, eta, theta):
    return -stats.nbinom.logpmf(y, theta, theta / (theta + np.exp(eta))).sum()


def maximum_likelihood(y, columns):
    x = np.column_stack([np.ones(len(y)), *columns])
    found = optimize.minimize(
        lambda p: nll_at(y, x @ p[:-1], np.exp(p[-1])), np.zeros(x.shape[1] + 1), tol=1e-10
    )
    return found.fun, np.exp(found.x[-1])


@pytest.mark.parametrize("model", ["y ~ u", "y = a + b*u", "lasso(y ~ u, lambda=0)"])
def test_the_mean_and_theta_are_fitted_jointly(modsel, counts, model):
    data, x, y = counts
    nll, theta = maximum_likelihood(y, [x["u"]])
    fit = modsel.json("fit", data, model, *NEGBIN)["models"][0]
    assert (fit["nll"], fit["k"]) == approx((nll, 3), abs=1e-6)
    assert fit["noise"][0]["value"] == approx(theta, rel=1e-4)


def test_each_subset_has_its_own_theta(modsel, counts):
    data, x, y = counts
    result = modsel.json("rank", data, "subsets(y ~ ., keep=1)", *NEGBIN)
    weights = {}
    for names in ("", "u", "v", "w", "uv", "uw", "vw", "uvw"):
        nll, _ = maximum_likelihood(y, [x[name] for name in names])
        weights[names] = np.exp(-nll - len(names) * np.log(150) / 2)
    total = sum(weights.values())
    shares = [sum(w for names, w in weights.items() if name in names) / total for name in x]
    assert [term["weight"] for term in result["importance"]] == approx(shares, abs=1e-5)


def test_a_tuned_lasso_meets_its_optimality_conditions(modsel, counts):
    data, x, y = counts
    fit = modsel.json("fit", data, "lasso(y ~ ., tune=bic)", *NEGBIN)["models"][0]
    values = {parameter["name"]: parameter["value"] for parameter in fit["parameters"]}
    eta = values["(Intercept)"] + sum(values.get(name, 0) * x[name] for name in x)
    theta, penalty = fit["noise"][0]["value"], fit["tuning"]["lambda"]
    assert fit["nll"] == approx(nll_at(y, eta, theta))
    scores = (y - np.exp(eta)) / (1 + np.exp(eta) / theta)
    for name, column in x.items():
        gradient = np.mean(scores * column) / column.std()
        if name in values:
            assert gradient == approx(np.sign(values[name]) * penalty, rel=1e-3)
        else:
            assert abs(gradient) < penalty


def test_without_overdispersion_it_is_the_poisson(modsel):
    data = modsel.table(y=[3, 4, 5, 4, 3, 5, 4, 4])
    fit = modsel.json("fit", data, "y ~ 1", *NEGBIN)["models"][0]
    assert fit["nll"] == approx(-stats.poisson.logpmf([3, 4, 5, 4, 3, 5, 4, 4], 4).sum())
    assert "se" not in fit["noise"][0]
