"""--sigma beside a transformed left side: whose error it is, and everything that reads it."""

import numpy as np
import pytest
from scipy.stats import norm

RANDOM = np.random.default_rng(5)
X = np.linspace(1, 9, 30)
Z = RANDOM.normal(size=30)
S = RANDOM.uniform(0.5, 2, 30)
Y = 20 * X**0.8 + S * RANDOM.normal(size=30)
RESPONSE = ["--sigma-units", "response"]
SIGMAS = pytest.mark.parametrize(("sigma", "errors"), [("s", S), ("1.5", np.full(30, 1.5))])


@pytest.fixture
def data(modsel):
    return modsel.table(x=X, z=Z, s=S, y=Y)


def log_fit(errors, rows=slice(None)):
    """Weighted least squares of log(y) on log(x): the coefficients and their covariance."""
    return np.polyfit(np.log(X[rows]), np.log(Y[rows]), 1, w=(Y / errors)[rows], cov="unscaled")


def test_the_units_must_be_named(modsel, data):
    error = modsel.run("rank", data, "y ~ x", "log(y) ~ x", "--sigma", "s", status=1).stderr
    assert "--sigma-units response" in error
    args = ["rank", data, "sqrt(y) ~ x", "log(y) ~ x", "--sigma", "s", "--sigma-units"]
    assert "one left side" in modsel.run(*args, "transformed", status=1).stderr
    assert "needs --sigma" in modsel.run("fit", data, "y ~ x", *RESPONSE, status=2).stderr


@SIGMAS
@pytest.mark.parametrize("model", ["log(y) ~ log(x)", "log(y) = a + b*log(x)"])
def test_propagated_errors_give_weighted_least_squares(modsel, data, model, sigma, errors):
    args = ["fit", data, model, "--sigma", sigma, *RESPONSE, "--criteria", "bic,loo,press"]
    fit = modsel.json(*args)["models"][0]
    line, covariance = log_fit(errors)
    assert [p["value"] for p in fit["parameters"]] == pytest.approx(line[::-1])
    assert [p["se"] for p in fit["parameters"]] == pytest.approx(np.diag(covariance)[::-1] ** 0.5)
    density = norm.logpdf(np.log(Y), np.polyval(line, np.log(X)), errors / Y) - np.log(Y)
    assert fit["nll"] == pytest.approx(-density.sum())
    left_out = np.array(
        [np.polyval(log_fit(errors, np.arange(30) != i)[0], np.log(X[i])) for i in range(30)]
    )
    weights = S**-2 if sigma == "s" else 1
    assert fit["scores"]["press"] == pytest.approx(
        np.sum(weights * (Y * (np.log(Y) - left_out)) ** 2)
    )
    assert fit["scores"]["loo"] == pytest.approx(np.mean(weights * (Y - np.exp(left_out)) ** 2))


@SIGMAS
def test_a_saved_model_adds_the_noise_on_the_scale_of_the_response(modsel, data, sigma, errors):
    modsel.run("fit", data, "log(y) ~ log(x)", "--sigma", sigma, *RESPONSE, "--save", "m.json")
    predicted = modsel.json("predict", "m.json", modsel.table("new.csv", x=X, s=S))
    line, covariance = log_fit(errors)
    design = np.vander(np.log(X), 2)
    means = np.exp(design @ line)
    spread = np.sqrt(means**2 * np.sum(design @ covariance * design, axis=1) + errors**2)
    assert predicted["predictions"] == pytest.approx(means)
    assert predicted["lower"] == pytest.approx(means - norm.ppf(0.975) * spread)
    assert predicted["upper"] == pytest.approx(means + norm.ppf(0.975) * spread)


@pytest.mark.parametrize("sigma", ["s", "1.5"])
@pytest.mark.parametrize(
    "model",
    ["{} ~ x + z", "{} = a*x^b", "subsets({} ~ x + z)", "stepwise({} ~ x + z)"]
    + [f"ridge({{}} ~ x + z, lambda=[1, 0.1, 0.001], tune={by})" for by in ["cv", "loo", "cp"]],
)
@pytest.mark.repetitive
def test_a_change_of_units_on_the_left_changes_no_score(modsel, data, model, sigma):
    options = ["--sigma", sigma, *RESPONSE, "--criteria", "bic,cv,loo,edf"]
    plain, scaled = (
        modsel.json("rank", data, model.format(left), *options)["models"][0]
        for left in ["y", "I(y/50)"]
    )
    assert scaled["scores"] == pytest.approx(plain["scores"], rel=1e-5)


@pytest.mark.parametrize(
    ("model", "criteria"),
    [
        ("log(y) ~ log(x) + z", "bic,mdl,press,cp,evidence,waic,looic,dic"),
        ("log(y) = a + log(x + c)*b", "bic,mdl,press"),
        ("subsets(log(y) ~ log(x) + z + x)", "bic,cp"),
        ("lasso(log(y) ~ log(x) + z, tune=bic)", "bic"),
        ("ridge(log(y) ~ log(x) + z, tune=press)", "bic,press"),
        ("search(log(y) ~ x, size=4)", "mdl"),
    ],
)
def test_propagation_equals_errors_that_were_transformed_by_hand(modsel, model, criteria):
    data = modsel.table(x=X, z=Z, s=S, relative=S / Y, y=Y)
    propagated, by_hand = (
        modsel.json("rank", data, model, "--criteria", criteria, "--sigma", *sigma)["models"][0]
        for sigma in [["s", *RESPONSE], ["relative", "--sigma-units", "transformed"]]
    )
    for name in criteria.split(","):
        assert propagated["scores"][name] == pytest.approx(by_hand["scores"][name], rel=1e-5)


@pytest.mark.parametrize("family", ["ridge", "lasso"])
@pytest.mark.parametrize("groups", [[], ["--group", "g"]])
def test_tuning_by_loo_weighs_errors_of_the_response(modsel, family, groups):
    data = modsel.table(x=X, s=S, g=np.arange(30) % 10, y=Y)
    options = ["--sigma", "s", *RESPONSE, "--criteria", "loo", *groups]
    model = f"{family}(log(y) ~ log(x), lambda=[1e-9, 1e-10], tune=loo)"
    path = modsel.json("fit", data, model, *options)["models"][0]["tuning"]["path"]
    plain = modsel.json("fit", data, "log(y) ~ log(x)", *options)["models"][0]
    assert path[-1]["score"] == pytest.approx(plain["scores"]["loo"], rel=1e-5)


def test_a_study_adds_the_noise_where_it_is_told(modsel):
    args = ["study", "y ~ x", "--truth", "log(y) = 3 + x", "--sigma", "0.5", "--rows", "20"]
    args += ["--draw", "x ~ uniform(0, 1)", "--repeats", "5"]
    assert "--sigma-units" in modsel.run(*args, status=1).stderr
    assert "noise of variance 0.25" in " ".join(modsel.run(*args, *RESPONSE).stdout.split())
