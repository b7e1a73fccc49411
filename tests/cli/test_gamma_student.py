"""The gamma and Student families, and what all families with noise parameters share."""

import csv

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special, stats

DENSITIES = {
    "negbin": lambda y, eta, theta: stats.nbinom.logpmf(y, theta, theta / (theta + np.exp(eta))),
    "gamma": lambda y, eta, shape: stats.gamma.logpdf(y, shape, scale=np.exp(eta) / shape),
    "student": lambda y, eta, sigma, nu: stats.t.logpdf(y, nu, eta, sigma),
}


def draw(family, random, eta):
    if family == "student":
        return eta + 0.5 * random.standard_t(3, eta.shape)
    if family == "gamma":
        return random.gamma(4, np.exp(eta) / 4)
    return random.negative_binomial(3, 3 / (3 + np.exp(eta)))


def sample(family, rows=80, seed=2):
    random = np.random.default_rng(seed)
    u, v = random.normal(size=(2, rows))
    return {"u": u, "v": v, "y": draw(family, random, 2 + 0.7 * u)}


def noise_of(fit):
    return [parameter["value"] for parameter in fit["noise"]]


def fit_of(modsel, columns, model, *options):
    return modsel.json("fit", modsel.table(**columns), model, *options)["models"][0]


def maximum_likelihood(family, d, start=(2, 0.7)):
    def nll(p):
        return -DENSITIES[family](d["y"], p[0] + p[1] * d["u"], *np.exp(p[2:])).sum()

    noise = [-1, 1] if family == "student" else [1]
    bounds = [(None, None)] * 3 + [(0, np.log(200))] * (family == "student")
    found = optimize.minimize(nll, [*start, *noise], bounds=bounds, tol=1e-13)
    return found.fun, np.exp(found.x[2:])


@pytest.mark.parametrize("family", ["gamma", "student"])
@pytest.mark.parametrize("model", ["y ~ u", "y = a + b*u", "lasso(y ~ u, lambda=0)"])
def test_the_mean_and_the_noise_are_fitted_jointly(modsel, family, model):
    d = sample(family)
    nll, noise = maximum_likelihood(family, d)
    fit = fit_of(modsel, d, model, "--family", family)
    assert (fit["nll"], fit["k"]) == approx((nll, 2 + len(noise)), abs=1e-6)
    assert noise_of(fit) == approx(noise, rel=1e-3)


def test_gamma_weights_multiply_the_shape(modsel):
    d = sample("gamma") | {"w": np.linspace(0.5, 3, 80)}
    fit = fit_of(modsel, d, "y ~ u with family=gamma", "--weights", "w")
    eta = fit["parameters"][0]["value"] + fit["parameters"][1]["value"] * d["u"]
    found = optimize.minimize_scalar(
        lambda shape: -DENSITIES["gamma"](d["y"], eta, shape * d["w"]).sum(), bounds=(0.1, 50)
    )
    assert (fit["nll"], *noise_of(fit)) == approx((found.fun, found.x), rel=1e-5)


def test_the_errors_of_sigma_and_nu_allow_for_each_other(modsel):
    y = sample("student")["y"] - 0.7 * sample("student")["u"]
    fit = fit_of(modsel, {"y": y}, "y ~ 1 with family=student")
    at, steps = np.array(noise_of(fit)), 1e-4 * np.eye(2)

    def nll(p):
        return -DENSITIES["student"](y, fit["parameters"][0]["value"], *p).sum()

    hessian = [
        [nll(at + a + b) - nll(at + a - b) - nll(at - a + b) + nll(at - a - b) for a in steps]
        for b in steps
    ]
    errors = np.sqrt(np.diag(np.linalg.inv(np.array(hessian) / 4e-8)))
    assert [parameter["se"] for parameter in fit["noise"]] == approx(errors, rel=1e-3)


@pytest.mark.parametrize("model", ["y ~ u", "y = a + b*u"])
def test_outliers_of_high_leverage_do_not_hold_the_line(modsel, model):
    random = np.random.default_rng(5)
    u = np.r_[random.normal(size=36), 8 + random.normal(size=4) / 4]
    d = {"u": u, "y": np.where(u < 6, 2 + 0.7 * u, -2) + random.normal(size=40) / 8}
    fit = fit_of(modsel, d, model, "--family", "student")
    assert fit["nll"] == approx(maximum_likelihood("student", d)[0], abs=1e-5)


@pytest.mark.parametrize("family", ["gamma", "student"])
@pytest.mark.parametrize("model", ["y ~ u", "y = a + b*u", "lasso(y ~ .)", "ridge(y ~ .)"])
@pytest.mark.repetitive
def test_the_units_of_the_response_do_not_matter(modsel, family, model):
    d = sample(family)
    plain = fit_of(modsel, d, model, "--family", family)
    for unit in (1e-20, 1e12):
        fit = fit_of(modsel, d | {"y": unit * d["y"]}, model, "--family", family)
        assert fit["nll"] - 80 * np.log(unit) == approx(plain["nll"], abs=1e-3)


def test_the_first_lambda_of_a_student_lasso_is_the_least_that_selects_nothing(modsel):
    d = sample("student")
    model = "lasso(y ~ .{}) with family=student, sigma=0.5, nu=3"
    centre = optimize.minimize_scalar(lambda m: -DENSITIES["student"](d["y"], m, 0.5, 3).sum()).x
    scores = 4 * (d["y"] - centre) / (3 + ((d["y"] - centre) / 0.5) ** 2)
    first = np.mean(scores * d["u"]) / d["u"].std()
    modsel.run("fit", modsel.table(**d), model.format(""), "--path", "path.csv")
    row = next(csv.DictReader((modsel.folder / "path.csv").read_text().splitlines()))
    assert (float(row["lambda"]), int(row["nonzero"])) == approx((first, 0), rel=1e-5)
    for ratio, count in ((1.001, 1), (0.999, 2)):
        fit = fit_of(modsel, d, model.format(f", lambda={ratio * first}"))
        assert len(fit["parameters"]) == count


def test_a_student_fit_does_not_call_an_outlier_influential(modsel):
    d = sample("student")
    d["y"][np.argmax(d["u"])] += 1000
    plain, robust = (
        fit_of(modsel, d, "y ~ u", "--family", family)["diagnostics"]
        for family in ("gaussian", "student")
    )
    assert (plain["influential_rows"], robust["influential_rows"]) == (1, 0)
    assert "overdispersion" not in robust


@pytest.mark.parametrize("rows", [2, 3, 6, 7, 8, 9, 500])
def test_the_quartiles_of_deviance_residuals_with_ties(modsel, rows):
    y = np.r_[1, 7, np.random.default_rng(rows).integers(1, 9, rows - 2)]
    fit = fit_of(modsel, {"y": y}, "y ~ 1 with family=gamma, shape=1")
    ratio = y / y.mean()
    residuals = np.sign(ratio - 1) * np.sqrt(2 * (ratio - 1 - np.log(ratio)))
    found = [fit["diagnostics"]["residuals"][q] for q in ("min", "q1", "median", "q3", "max")]
    assert found == approx(np.quantile(residuals, np.linspace(0, 1, 5)), abs=1e-6)


def test_a_likelihood_with_no_maximum_fails(modsel):
    data = modsel.table(y=[5] * 12 + [1, 9, 30])
    result = modsel.json("rank", data, "t: y ~ 1 with family=student", "g: y ~ 1")
    assert "without limit" in next(m for m in result["models"] if m["name"] == "t")["message"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["y ~ u with family=student", "--weights", "w"], 2, "takes no --weights"),
        (["y ~ u", "--family", "student", "--weights", "w"], 2, "takes no --weights"),
        (["y ~ u", "--family", "student", "--metric", "deviance"], 2, "not defined"),
        (["y ~ u", "--family", "gamma", "--sigma", "2"], 2, "--sigma is for the gaussian"),
        (["log(y) ~ u with family=student"], 1, "cannot be transformed"),
        (["u ~ y with family=gamma"], 1, "positive"),
        (["y ~ u with family=gamma where shape = 2"], 1, "with shape=2"),
    ],
)
def test_refusals(modsel, arguments, status, message):
    data = modsel.table(**sample("gamma"), w=np.ones(80))
    assert message in modsel.run("fit", data, *arguments, status=status).stderr


@pytest.mark.parametrize("family", DENSITIES)
def test_each_formula_of_a_search_has_its_own_noise(modsel, family):
    d = sample(family)
    search = "search(y ~ u, size=5, ops=[add, mul], keep=1)"
    result = modsel.json("rank", modsel.table(**d), search, "--family", family, "--by", "bic")
    nll, noise = maximum_likelihood(family, d)
    line = min(result["models"], key=lambda model: model["nll"])
    assert line["nll"] == approx(nll, abs=1e-5)
    assert noise_of(line) == approx(noise, rel=1e-2)


@pytest.mark.parametrize("family", DENSITIES)
def test_prediction_intervals_cover_what_they_claim(modsel, family):
    random = np.random.default_rng(7)
    u = random.normal(size=500)
    new = modsel.folder / "new.csv"
    np.savetxt(new, u, header="u", comments="")
    covered = []
    for seed in range(25):
        data = modsel.table(**sample(family, 50, seed))
        modsel.run("fit", data, f"y ~ u with family={family}", "--save", "model.json")
        found = modsel.json("predict", "model.json", new, "--level", "0.9")
        y = draw(family, random, 2 + 0.7 * u)
        covered.append(np.mean((found["lower"] <= y) & (y <= found["upper"])))
    # Whole counts can only cover more than is asked.
    assert 0.88 < np.mean(covered) < (0.945 if family == "negbin" else 0.925)


@pytest.mark.parametrize(
    ("clause", "variance"),
    [
        ("family=negbin, theta=2", np.e + np.e**2 / 2),
        ("family=gamma, shape=5", np.e**2 / 5),
        ("family=student, sigma=2, nu=6", 6),
    ],
)
def test_a_study_draws_the_stated_noise(modsel, clause, variance):
    truth = ("--truth", f"y = 1 + 0*x with {clause}", "--draw", "x ~ uniform(0, 1)")
    result = modsel.json("study", *truth, "--rows", 100, "--repeats", 200, "y ~ 1")
    model = result["models"][0]["study"]
    assert model["noise"] == approx(variance)
    assert model["train_error"] == approx(0.99 * variance, rel=0.05)


@pytest.mark.parametrize("family", DENSITIES)
@pytest.mark.parametrize("mean", ["y = a", "y ~ 1"])
def test_the_bayesian_criteria_integrate_over_the_noise(modsel, family, mean):
    y = draw(family, np.random.default_rng(3), np.full(25, 2.0))
    names = {"negbin": ["theta"], "gamma": ["shape"], "student": ["sigma", "nu"]}[family]
    # The posterior on a grid of midpoints, under uniform priors.
    ranges = [(1, 3), *{"student": [(0.1, 2), (1, 20)]}.get(family, [(0.5, 20)])]
    axes = [low + (high - low) * (np.arange(50) + 0.5) / 50 for low, high in ranges]
    points = np.array([grid.ravel() for grid in np.meshgrid(*axes)])
    logs = DENSITIES[family](y[:, None], *points)
    total = logs.sum(axis=0)
    weights = special.softmax(total)
    spread = logs**2 @ weights - (logs @ weights) ** 2
    at_mean = [points[0] @ weights, *np.exp(np.log(points[1:]) @ weights)]
    expected = {
        "evidence": np.log(total.size) - special.logsumexp(total),
        "dic": -4 * total @ weights + 2 * DENSITIES[family](y, *at_mean).sum(),
        "waic": -2 * (np.log(np.exp(logs) @ weights) - spread).sum(),
        "looic": 2 * np.log(np.exp(-logs) @ weights).sum(),
    }
    first = "a" if "=" in mean else "(Intercept)"
    priors = ", ".join(
        f"{name} ~ uniform{ends}" for name, ends in zip([first, *names], ranges, strict=True)
    )
    model = f"{mean} with family={family} where {priors}"
    scores = fit_of(modsel, {"y": y}, model, "--criteria", ",".join(expected))["scores"]
    assert {name: scores[name] for name in expected} == approx(expected, abs=0.2)


def test_the_evidence_names_a_noise_parameter_that_has_no_prior(modsel):
    model = "y = a with family=gamma where 0 <= a <= 5"
    fit = fit_of(modsel, sample("gamma"), model, "--criteria", "bic,evidence,waic")
    assert "shape has no proper prior" in fit["unavailable"]["evidence"]
    assert fit["scores"]["waic"] == approx(2 * fit["nll"] + 4, abs=1.5)
