"""Every kind of model under every noise is fitted with that likelihood, or refused by name."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

ROWS = 36
RANDOM = np.random.default_rng(3)
X = RANDOM.uniform(1, 3, ROWS)
COLUMNS = {
    "y": 1 + RANDOM.negative_binomial(3, 3 / (3 + np.exp(1 + 0.6 * X))),
    "x": X,
    "z": RANDOM.normal(size=ROWS),
    "site": [f"s{row // 6}" for row in range(ROWS)],
    "flag": np.arange(ROWS) % 2,
    "kind": np.arange(ROWS) % 3,
}
COVARIANCE = 9 * np.eye(ROWS) + 1

PENALISED = ("ridge", "lasso", "enet")
SMOOTHERS = ("minnorm", "descent", "kernel")
MODELS = {
    "terms": "{} ~ x + z",
    "formula": "{} = a + b*x",
    "search": "search({} ~ x, size=3)",
    **{
        kind: kind + "({} ~ x + z)"
        for kind in ("subsets", "stepwise", "bridge", *PENALISED, *SMOOTHERS)
    },
}
ANY_FAMILY = set(MODELS) - set(SMOOTHERS)
CLASSES = {"terms", "subsets", "stepwise", *PENALISED}
STRUCTURES = {"terms", "formula", "subsets", "stepwise"}

# A setting, the noise parameters that it estimates, and the kinds of model that take it.
SETTINGS = [
    ("family=gaussian", ["sigma"], set(MODELS)),
    ("family=poisson", [], ANY_FAMILY),
    ("family=binomial", [], ANY_FAMILY | {"kernel"}),
    ("family=negbin", ["theta"], ANY_FAMILY),
    ("family=gamma", ["shape"], ANY_FAMILY),
    ("family=student", ["sigma", "nu"], ANY_FAMILY),
    ("family=multinomial", [], CLASSES),
    ("sigma=s*x", ["s"], STRUCTURES),
    ("ar=1", ["sigma", "ar1"], STRUCTURES),
    ("ar=2", ["sigma", "ar1", "ar2"], STRUCTURES),
    ("random=site", ["sigma", "sd[(Intercept)]"], STRUCTURES),
    ("--covariance", [], STRUCTURES),
]
LOG_LIKELIHOODS = {
    "gaussian": lambda y, mean, sigma: stats.norm.logpdf(y, mean, sigma),
    "poisson": stats.poisson.logpmf,
    "binomial": stats.bernoulli.logpmf,
    "negbin": lambda y, mean, theta: stats.nbinom.logpmf(y, theta, theta / (theta + mean)),
    "gamma": lambda y, mean, shape: stats.gamma.logpdf(y, shape, scale=mean / shape),
    "student": lambda y, mean, sigma, nu: stats.t.logpdf(y, nu, mean, sigma),
}


def command(modsel, model, *settings):
    """The arguments of a quick run of `model` under the settings."""
    clause = ", ".join(setting for setting in settings if setting != "--covariance")
    options = ["--folds", 3, "--threads", 1, "--no-recheck"]
    if "--covariance" in settings:
        np.savetxt(modsel.folder / "covariance.txt", COVARIANCE)
        options += ["--covariance", "covariance.txt"]
    text = f"{model} with {clause}" if clause else model
    return "rank", modsel.table(**COLUMNS), text, *options


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize(("setting", "noise", "kinds"), SETTINGS, ids=[s[0] for s in SETTINGS])
def test_a_pairing_is_fitted_or_refused(modsel, kind, setting, noise, kinds):
    named = setting.removeprefix("family=")
    family = "gaussian" if named == setting else named
    response = {"binomial": "flag", "multinomial": "kind"}.get(family, "y")
    arguments = command(modsel, MODELS[kind].format(response), setting)
    if kind not in kinds:
        cause = modsel.run(*arguments, status=1).stderr.split(": ", 2)[2]
        assert (setting if named == setting else f"{family} family") in cause
        return

    result = modsel.json(*arguments, "--save", "m.json")
    for model in result["models"]:
        assert (model["status"], model["family"]) == ("ok", family)
        assert [parameter["name"] for parameter in model["noise"]] == noise
        assert model["k"] - model["df"] == pytest.approx(len(noise))
    if named in LOG_LIKELIHOODS and kind not in SMOOTHERS:
        winner = next(model for model in result["models"] if model["name"] == result["selected"])
        mean = np.array(modsel.json("predict", "m.json", "data.csv")["predictions"])
        values = [parameter["value"] for parameter in winner["noise"]]
        nll = -LOG_LIKELIHOODS[family](COLUMNS[response], mean, *values).sum()
        assert winner["nll"] == pytest.approx(nll, rel=1e-6)


@pytest.mark.parametrize("family", ["poisson", "negbin", "gamma", "student", "multinomial"])
@pytest.mark.parametrize("structure", ["sigma=s*x", "ar=1", "random=site", "--covariance"])
def test_a_structure_is_refused_outside_the_gaussian_family(modsel, family, structure):
    arguments = command(modsel, "y ~ x", f"family={family}", structure)
    message = modsel.run(*arguments, status=1).stderr
    assert (
        f"{structure} needs the gaussian" in message or f"{structure} is for the gauss" in message
    )


@pytest.mark.parametrize(
    "pair",
    [("ar=1", "random=site"), *product(["ar=1", "random=site"], ["sigma=s*x", "--covariance"])],
)
def test_two_structures_are_refused(modsel, pair):
    message = modsel.run(*command(modsel, "y ~ x", *pair), status=1).stderr
    assert any(f"{a} cannot be combined with {b}" in message for a, b in (pair, pair[::-1]))


def test_a_sigma_expression_adds_to_a_known_covariance(modsel):
    (model,) = modsel.json(*command(modsel, "y ~ x", "sigma=s*x", "--covariance"))["models"]
    a, b, s = (parameter["value"] for parameter in model["parameters"] + model["noise"])
    errors = stats.multivariate_normal(a + b * X, COVARIANCE + np.diag((s * X) ** 2))
    assert model["nll"] == pytest.approx(-errors.logpdf(COLUMNS["y"]))
