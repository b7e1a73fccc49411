"""`with sigma=EXPRESSION`, against SciPy's optimiser on the joint likelihood and nlme's gls."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats


def values(model, part):
    return {p["name"]: p["value"] for p in model[part]}


def errors(model, part):
    return [p.get("se") for p in model[part]]


def fit(modsel, data, model, *options):
    return modsel.json("fit", data, model, *options)["models"][0]


def maximise(y, mean, sigma, start):
    def nll(v):
        with np.errstate(all="ignore"):
            z = (y - mean(v)) / sigma(v, mean(v))
            total = np.sum(np.log(sigma(v, mean(v)) * np.sqrt(2 * np.pi)) + z * z / 2)
        return total if np.isfinite(total) else np.inf

    tight = {"xatol": 1e-8, "fatol": 1e-11, "maxfev": 20000, "maxiter": 20000}
    return optimize.minimize(nll, start, method="Nelder-Mead", options=tight)


X = np.linspace(0.5, 10, 60)
Z = np.random.default_rng(1).normal(size=60)
ERR = np.random.default_rng(2).uniform(0.1, 0.6, 60)
DECAY = 20 * np.exp(-0.4 * X)

JOINT = {
    "s*fitted^p": (lambda v, m: v[2] * m ** v[3], [0.2, 0.8]),
    "a + b*abs(fitted)": (lambda v, m: v[2] + v[3] * abs(m), [0.1, 0.15]),
    "sqrt(a^2 + (b*fitted)^2)": (lambda v, m: np.hypot(v[2], v[3] * m), [0.2, 0.15]),
    "s*exp(r*x)": (lambda v, m: v[2] * np.exp(v[3] * X), [2, -0.3]),
    "sqrt(err^2 + s^2)": (lambda v, m: np.hypot(ERR, v[2]), [0.5]),
}


@pytest.mark.parametrize("sigma", JOINT)
def test_the_joint_maximum_is_found_in_any_units(modsel, sigma):
    function, truth = JOINT[sigma]
    y = DECAY + function([0, 0, *truth], DECAY) * Z
    best = maximise(y, lambda v: v[0] * np.exp(-v[1] * X), function, [20, 0.4, *truth])
    text = f"y = A*exp(-k*x) with sigma={sigma}"
    model = fit(modsel, modsel.table(x=X, y=y, err=ERR), text)
    assert model["nll"] == approx(best.fun, abs=1e-7)
    found = values(model, "parameters") | values(model, "noise")
    assert list(found.values()) == approx(best.x, rel=1e-4)
    assert (model["df"], model["k"]) == (2, len(best.x))
    for x_unit, y_unit in [(1e6, 1e-12), (1e-7, 1e15)]:
        data = modsel.table(x=X * x_unit, y=y * y_unit, err=ERR * y_unit)
        scaled = fit(modsel, data, text)
        assert (scaled["status"], scaled["k"]) == ("ok", model["k"])
        assert scaled["nll"] == approx(best.fun + 60 * np.log(y_unit), abs=1e-6)
        assert errors(scaled, "parameters")[0] / y_unit == approx(
            errors(model, "parameters")[0], rel=1e-4
        )


def test_least_squares_may_start_with_a_negative_mean(modsel):
    mean = 3 * X - 1.3
    y = mean * (1 - 0.25 * Z)
    y[-8:] *= 1.5
    assert np.polyval(np.polyfit(X, y, 1), X[0]) < 0
    best = maximise(y, lambda v: v[0] + v[1] * X, JOINT["s*fitted^p"][0], [-1.3, 3, 0.25, 1])
    model = fit(modsel, modsel.table(x=X, y=y), "y ~ x with sigma=s*fitted^p")
    assert model["nll"] == approx(best.fun, abs=1e-7)


def test_standard_errors_of_the_noise_do_not_depend_on_the_origin(modsel):
    y = X + np.exp(0.2 * X) * Z
    near, far = (
        errors(fit(modsel, modsel.table(x=X + origin, y=y), "y ~ x with sigma=s*exp(k*x)"), "noise")
        for origin in (0, 2000)
    )
    assert far[1] == approx(near[1], rel=1e-3)


@pytest.mark.repetitive
def test_the_search_for_a_formula_uses_the_weights(modsel):
    """Least squares misses the slow component, which is small but precisely measured."""

    def mean(v):
        return v[0] * np.exp(-v[1] * X) + v[2] * np.exp(-v[3] * X)

    truth = [300, 2, 1, 0.2, 0.2]
    y = mean(truth) * (1 + 0.2 * Z)
    best = maximise(y, mean, lambda v, m: v[4] * m, truth)
    text = "y = A*exp(-k*x) + B*exp(-r*x) with sigma=s*fitted"
    assert fit(modsel, modsel.table(x=X, y=y), text)["nll"] == approx(best.fun, abs=1e-6)


def test_known_and_constant_sigmas_equal_the_plain_fits(modsel):
    data = modsel.table(x=X, y=1 + 2 * X + ERR * Z, err=ERR, other=ERR[::-1])
    for sigma, options in [("err", ["--sigma", "err"]), ("0.3", ["--sigma", 0.3]), ("s", [])]:
        plain = fit(modsel, data, "y ~ x", *options)
        for default in [], ["--sigma", "other"], ["--sigma", 7]:
            model = fit(modsel, data, f"y ~ x with sigma={sigma}", *default)
            assert (model["nll"], model["k"]) == approx((plain["nll"], plain["k"]))
            for ours, theirs in zip(model["parameters"], plain["parameters"], strict=True):
                assert ours == approx(theirs)


def test_a_scatter_of_zero_is_an_optimum(modsel):
    data = modsel.table(x=X, y=1 + 2 * X + 0.6 * ERR * Z, err=ERR)
    known = fit(modsel, data, "y ~ x", "--sigma", "err")
    for where in "", "where s >= 0", "where s = -3":
        model = fit(modsel, data, f"y ~ x with sigma=sqrt(err^2 + s^2) {where}")
        assert (model["status"], model["k"], values(model, "noise")) == ("ok", 3, {"s": 0})
        assert model["nll"] == approx(known["nll"])
        assert errors(model, "parameters") == approx(errors(known, "parameters"))


def test_where_bounds_and_fixes_noise_parameters_after_any_model(modsel):
    data = modsel.table(x=X, y=(2 + 3 * X) * (1 + 0.1 * Z), junk=ERR)
    fixed = fit(modsel, data, "y = a + b*x with sigma=s*fitted^p where p := 0.5, b >= 0")
    bounded = fit(modsel, data, "y ~ x with sigma=s*fitted^p where p <= 0.5")
    assert values(bounded, "noise") == approx({"s": values(fixed, "noise")["s"], "p": 0.5})
    assert (fixed["k"], bounded["k"]) == (3, 4)
    search = "subsets(y ~ x + junk) with sigma=s*fitted^p where p := 0.5"
    assert modsel.json("rank", data, search)["models"][0]["nll"] == approx(fixed["nll"])


@pytest.mark.parametrize(
    ("model", "k"), [("y ~ x with sigma=a*b*x", 3), ("y ~ 1 with sigma=s*fitted^p", 2)]
)
def test_redundant_parameters_are_not_counted(modsel, model, k):
    result = modsel.json("fit", modsel.table(x=X, y=(2 + 3 * X) * (1 + 0.1 * Z)), model)
    assert result["models"][0]["k"] == k
    assert "redundant_noise" in str(result)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("y = a + b*x with sigma=b*x", "b is a parameter of both the mean and sigma"),
        ("y ~ x with sigma=sqrt(er^2 + s^2)", "did you mean 'err'"),
        ("y ~ x with sigma=s*fited", "did you mean 'fitted'"),
        ("y ~ x with sigma=s*y", "write fitted"),
        ("y ~ x with sigma=-1", "must be positive"),
        ("y ~ x with sigma=s where s ~ gamma(1, 1)", "takes no prior"),
        ("y ~ x with sigma=s, ar=1", "cannot be combined"),
        ("lasso(y ~ x) with sigma=err", "not available with sigma=err"),
    ],
)
def test_mistakes_are_named(modsel, model, message):
    data = modsel.table(x=X, y=X + Z, err=ERR)
    assert message in modsel.run("fit", data, model, status=1).stderr


def test_a_likelihood_with_no_maximum_is_a_failure(modsel):
    data = modsel.table(x=X, y=X + Z)
    models = modsel.models(
        "rank",
        data,
        "y ~ x",
        "lone: y ~ x with sigma=a + b*(x < 0.6)",
        "bad: y ~ x with sigma=x - 3",
    )
    assert "no maximum" in models["lone"]["message"]
    assert "positive" in models["bad"]["message"]


@pytest.mark.parametrize(
    ("sigma", "nll", "se", "noise", "exponent_se"),
    [
        ("s*hp^p", 73.01068163, [1.634949, 0.5125826, 0.006675807], [30.8093, -0.525443], 0.31337),
        (
            "s*exp(p*hp)",
            73.51391311,
            [1.629788, 0.5324024, 0.00663743],
            [3.659197, -0.00285554],
            0.0021684,
        ),
    ],
)
def test_agreement_with_gls(modsel, sigma, nll, se, noise, exponent_se):
    """R: gls(mpg ~ wt + hp, mtcars, weights = varPower(form = ~hp), method = "ML"), and varExp."""
    model = fit(modsel, modsel.examples / "mtcars.csv", f"mpg ~ wt + hp with sigma={sigma}")
    assert model["nll"] == approx(nll, abs=1e-7)
    assert errors(model, "parameters") == approx(se, rel=1e-4)
    assert list(values(model, "noise").values()) == approx(noise, rel=1e-4)
    assert errors(model, "noise")[1] == approx(exponent_se, rel=0.02)


@pytest.mark.parametrize("scatter", [0, 0.8])
def test_a_scatter_is_added_to_a_known_covariance(modsel, scatter):
    known = 0.05 * 0.7 ** abs(np.subtract.outer(range(60), range(60)))
    y = 1 + 2 * X + np.linalg.cholesky(0.5 * known + scatter**2 * np.eye(60)) @ Z
    np.savetxt(modsel.folder / "known.txt", known)
    design = np.c_[X**0, X]

    def profile(s):
        root = np.linalg.cholesky(known + s**2 * np.eye(60))
        rss = np.linalg.lstsq(np.linalg.solve(root, design), np.linalg.solve(root, y))[1][0]
        return rss / 2 + np.sum(np.log(np.diag(root) * np.sqrt(2 * np.pi)))

    best = optimize.minimize_scalar(profile, bounds=(0, 3), options={"xatol": 1e-8})
    data, options = modsel.table(x=X, y=y), ("--covariance", "known.txt")
    model = fit(modsel, data, "y ~ x with sigma=s", *options)
    assert (model["nll"], model["k"]) == approx((best.fun, 3), abs=1e-7)
    assert values(model, "noise")["s"] == approx(best.x, abs=1e-4)
    recheck = modsel.json("rank", data, "y ~ x", "y ~ 1", *options).get("recheck")
    assert bool(recheck) == (scatter > 0)
    assert not recheck or recheck["models"][0]["nll"] == approx(best.fun)


def test_held_out_rows_and_saved_models_use_each_rows_sigma(modsel):
    y = (2 + 3 * X) * (1 + 0.2 * ERR * Z)
    data = modsel.table(x=X, y=y, err=ERR)
    new = {
        "x": np.array([1.0, 6, 15]),
        "y": np.array([5.2, 19, 50]),
        "err": np.array([0.2, 0.5, 1]),
    }
    text, new_data = "y ~ x with sigma=s*err*fitted^p", modsel.table("new.csv", **new)
    options = ("--test", new_data, "--criteria", "test", "--metric", "logloss", "--save", "m.json")
    model = fit(modsel, data, text, *options)
    (a, b), (s, p) = (values(model, part).values() for part in ("parameters", "noise"))
    mean = a + b * new["x"]
    sigma = s * new["err"] * mean**p
    assert model["scores"]["test"] == approx(-stats.norm.logpdf(new["y"], mean, sigma).mean())

    whitened, at = np.c_[X**0, X] / (s * ERR * (a + b * X) ** p)[:, None], np.c_[[1] * 3, new["x"]]
    variance = sigma**2 + np.diag(at @ np.linalg.inv(whitened.T @ whitened) @ at.T)
    half_width = stats.t.ppf(0.975, 58) * np.sqrt(variance * 60 / 58)
    assert modsel.json("predict", "m.json", new_data)["upper"] == approx(mean + half_width)


def test_a_truth_may_have_a_sigma(modsel):
    truth = "y = 10 + x with sigma=s*fitted where s = 0.1"
    options = ("--rows", 40, "--repeats", 20, "--draw", "x ~ uniform(0, 10)")
    result = modsel.json("study", "y ~ x with sigma=s*fitted", "--truth", truth, *options)
    assert result["models"][0]["study"]["noise"] == approx(0.01 * (15**2 + 100 / 12), rel=0.05)
