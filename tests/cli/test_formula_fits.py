"""Fitting formulas. The reference is SciPy started at the true values, or a closed form."""

import json

import numpy as np
import pytest
from scipy import optimize, special, stats

YEARS = np.linspace(1950, 2020, 60)
TIME = np.linspace(0, 10, 120)
DOSES = np.r_[0, np.repeat(np.logspace(-10, -4, 13), 2)]
NAMES = {"exp": np.exp, "log": np.log, "sin": np.sin, "cos": np.cos, "pi": np.pi}
NAMES |= {"relu": lambda z: np.maximum(z, 0), "min": np.minimum}
PEAKS = " + ".join(f"a{i}*exp(-((x - m{i})/s{i})^2)" for i in "123")

CURVES = {
    "a*exp(b*x)": (YEARS, {"a": 1e-255, "b": 0.3}),
    "K/(1 + exp(-r*(x - m)))": (YEARS, {"K": 3e8, "r": 0.15, "m": 1991}),
    "K/(1 + (K - P)/P*exp(-r*x))": (TIME, {"K": 2e-8, "P": 1e-10, "r": 1.1}),
    "A*exp(-b*c^x)": (TIME, {"A": 700, "b": 6, "c": 0.6}),
    "a + b*log(x - c)": (YEARS, {"a": 1, "b": 2, "c": 1948}),
    "d + (a - d)/(1 + (x/c)^b)": (DOSES, {"d": 10, "a": 95, "c": 3e-8, "b": 1.4}),
    "a*exp(-b*x) + c*exp(-d*x)": (TIME * 1e8, {"a": 5, "b": 2e-8, "c": 3, "d": 2e-9}),
    PEAKS: (
        TIME + 500,
        {"a1": 3, "m1": 502, "s1": 0.2, "a2": 5, "m2": 505, "s2": 1, "a3": 2, "m3": 507, "s3": 0.4},
    ),
    "a*sin(2*pi*x/T + p) + c": (TIME, {"a": 2, "T": 0.37, "p": 1, "c": 9}),
    "a + b*x + c*relu(x - t)": (YEARS, {"a": 0, "b": 1, "c": -3, "t": 1975.5}),
    "min(a + b*x, c)": (TIME, {"a": 1, "b": 2, "c": 9}),
    "a + b*(x > t) + c*(x > u)": (TIME, {"a": 1, "b": 2, "t": 3.2, "c": -1, "u": 8.1}),
}


def noise(count):
    return np.random.default_rng(1).normal(size=count)


def curve(formula, x, values):
    return eval(formula.replace("^", "**"), {**NAMES, **values, "x": x})


def fit(modsel, model, *options, **columns):
    return modsel.json("fit", modsel.table(**columns), model, *options)["models"][0]


def field(model, name):
    return {each["name"]: each.get(name) for each in model["parameters"]}


def warnings(model):
    return {each["name"]: each["message"] for each in model.get("warnings", [])}


@pytest.mark.parametrize("formula", CURVES)
def test_the_global_optimum_is_found_without_starts(modsel, formula):
    x, truth = CURVES[formula]
    mean = curve(formula, x, truth)
    sigma = 0.02 * np.ptp(mean)
    y = mean + sigma * noise(len(x))

    def residuals(shares):
        values = {name: truth[name] * share for name, share in zip(truth, shares, strict=True)}
        return (curve(formula, x, values) - y) / sigma

    with np.errstate(all="ignore"):
        near_truth = optimize.least_squares(residuals, np.ones(len(truth)), method="lm")
    model = fit(modsel, f"y = {formula}", x=x, y=y)
    assert (model["status"], model["df"]) == ("ok", len(truth))
    assert model["rss"] <= 2 * near_truth.cost * sigma**2 * (1 + 1e-9)
    own = np.sum((curve(formula, x, field(model, "value")) - y) ** 2)
    assert model["rss"] == pytest.approx(own, rel=1e-9)


def test_weighted_estimates_and_errors_equal_curve_fit(modsel):
    sigma = 0.1 + 0.02 * TIME
    y = 4 * np.exp(-0.4 * TIME) + 1 + sigma * noise(len(TIME))
    for option, known in ("--sigma=s", True), ("--weights=w", False):
        values, covariance = optimize.curve_fit(
            lambda x, a, b, c: a * np.exp(-b * x) + c, TIME, y, [4, 0.4, 1], sigma, known
        )
        model = fit(modsel, "y = a*exp(-b*x) + c", option, x=TIME, y=y, s=sigma, w=sigma**-2)
        assert list(field(model, "value").values()) == pytest.approx(values, rel=1e-6)
        assert list(field(model, "se").values()) == pytest.approx(
            covariance.diagonal() ** 0.5, 1e-5
        )


@pytest.mark.parametrize(
    ("family", "link", "mean_of"),
    [
        ("binomial", "logit", special.expit),
        ("binomial", "probit", special.ndtr),
        ("poisson", "log", np.exp),
        ("poisson", "identity", lambda eta: eta),
        ("gaussian", "square", np.sqrt),
        ("gaussian", "inverse", lambda eta: 1 / eta),
    ],
)
def test_every_family_and_link_reaches_the_likelihoods_maximum(modsel, family, link, mean_of):
    random = np.random.default_rng(2)
    offset = 0.2 + 0.1 * np.cos(TIME) ** 2
    law = {
        "binomial": lambda mean: stats.binom(20, mean),
        "poisson": stats.poisson,
        "gaussian": lambda mean: stats.norm(mean, 0.1),
    }[family]

    def law_at(values):
        return law(mean_of(values[0] * TIME / (values[1] + TIME) + offset))

    y = law_at([2, 3]).rvs(random_state=random)
    density = "logpdf" if family == "gaussian" else "logpmf"
    best = optimize.minimize(lambda values: -getattr(law_at(values), density)(y).sum(), [2, 3])
    options = {"binomial": ["--weights=n"], "poisson": [], "gaussian": ["--sigma=0.1"]}[family]
    options += [f"--family={family}", f"--link={link}", "--offset=o"]
    response = y / 20 if family == "binomial" else y
    model = fit(modsel, "y = a*x/(b + x)", *options, x=TIME, y=response, o=offset, n=0 * y + 20)
    assert model["nll"] == pytest.approx(best.fun, abs=1e-7)
    assert list(field(model, "value").values()) == pytest.approx(best.x, rel=1e-4)


def test_an_ill_conditioned_polynomial_is_solved_in_full(modsel):
    y = np.sin(YEARS / 15) + 0.01 * noise(len(YEARS))
    wanted = np.polynomial.Polynomial.fit(YEARS, y, 4)
    model = fit(modsel, "y = a + b*x + c*x^2 + d*x^3 + f*x^4", x=YEARS, y=y)
    assert model["df"] == 5
    assert model["rss"] == pytest.approx(np.sum((wanted(YEARS) - y) ** 2), rel=1e-5)


def test_starts_choose_among_twins_but_do_not_trap_the_fit(modsel):
    y = 5 * np.exp(-2 * TIME) + 3 * np.exp(-0.2 * TIME) + 0.01 * noise(len(TIME))
    for b, d in (2, 0.2), (0.2, 2):
        text = f"y = a*exp(-b*x) + c*exp(-d*x) where a = 1, b = {1.5 * b}, c = 1, d = {1.5 * d}"
        assert field(fit(modsel, text, x=TIME, y=y), "value")["b"] == pytest.approx(b, rel=0.05)
    wave = {"x": TIME, "y": np.sin(7 * TIME) + 0.1 * noise(len(TIME))}
    text = "y = a*sin(w*x) where a = 1, w = 2"
    assert field(fit(modsel, text, **wave), "value")["w"] == pytest.approx(7, abs=0.01)
    assert field(fit(modsel, text, "--starts=1", **wave), "value")["w"] < 4


def test_of_equal_optima_the_plainest_is_reported(modsel):
    y = 2 * np.sin(3 * TIME + 0.8) + 4 * np.exp(-(((TIME - 5) / 0.7) ** 2))
    text = "y = a*sin(w*x + p) + h*exp(-((x - m)/s)^2)"
    for seed in "123":
        model = fit(modsel, text, "--seed", seed, x=TIME, y=y + 0.01 * noise(len(TIME)))
        assert list(field(model, "value").values()) == pytest.approx([2, 3, 0.8, 4, 5, 0.7], 0.02)


def test_a_threshold_is_the_best_of_all_gaps_and_counts_in_df(modsel):
    y = 0.4 * (TIME > 6) + noise(len(TIME))
    costs = [y[:i].var() * i + y[i:].var() * (len(y) - i) for i in range(1, len(y))]
    gap = int(np.argmin(costs))
    model = fit(modsel, "y = a + b*(x > t)", x=TIME, y=y)
    assert (model["df"], field(model, "se")["t"]) == (3, None)
    assert model["rss"] == pytest.approx(min(costs), rel=1e-12)
    assert field(model, "value")["t"] == pytest.approx(TIME[gap : gap + 2].mean())


def test_redundant_parameters_are_named_and_the_others_keep_their_errors(modsel):
    y = 1 + 2 * TIME + noise(len(TIME))
    model = fit(modsel, "y = c + a*b*x", x=TIME, y=y)
    line = stats.linregress(TIME, y)
    assert model["df"] == 2
    assert " a, b " in warnings(model)["redundant_parameters"]
    assert field(model, "se") == {"c": pytest.approx(line.intercept_stderr), "a": None, "b": None}
    assert fit(modsel, "y = c + a*x/(a + a*x)", x=TIME, y=y)["df"] == 1


@pytest.mark.parametrize("rest", ["b*c", "b^2"])
def test_a_redundant_parameter_gains_no_error_when_its_partners_are_moved_to_zero(modsel, rest):
    model = fit(modsel, f"y = (a + {rest})*x", x=TIME, y=2 * TIME + noise(len(TIME)))
    assert model["df"] == 1
    assert " a, b" in warnings(model)["redundant_parameters"]
    assert set(field(model, "se").values()) == {None}


def test_e_as_a_base_points_to_exp(modsel):
    y = np.exp(-TIME) + 0.01 * noise(len(TIME))
    for text, hinted in ("a*e^(-k*x) where e = 2", True), ("a*e*k^x", False):
        model = fit(modsel, f"y = {text}", x=TIME, y=y)
        assert ("exp(x)" in warnings(model)["redundant_parameters"]) == hinted


def test_a_saturated_parameter_still_counts(modsel):
    text = "y = a + b*exp(-k*x) where a = 0, b = 1, k = 1e5"
    model = fit(modsel, text, "--starts=1", x=TIME + 1, y=noise(len(TIME)))
    assert model["df"] == 3
    assert "redundant_parameters" not in warnings(model)


def test_bounds_give_the_constrained_optimum(modsel):
    u, v = np.cos(TIME), np.cos(TIME) + 0.3 * np.sin(3 * TIME)
    y = 2 * u - v + TIME + 0.1 * noise(len(TIME))
    limits = ([0, 0, -np.inf], [np.inf, np.inf, 0.9])
    wanted = optimize.lsq_linear(np.c_[u, v, TIME], y, limits, method="bvls")
    text = "y = a*u + b*v + c*x where a >= 0, b >= 0, c <= 0.9"
    model = fit(modsel, text, u=u, v=v, x=TIME, y=y)
    assert list(field(model, "value").values()) == pytest.approx(wanted.x, abs=1e-10)
    assert "c is at its upper bound, 0.9" in warnings(model)["at_bound"]


def test_separation_is_told_from_an_outlying_row(modsel):
    def warned(x, y):
        return "separation" in warnings(fit(modsel, "y = a + b*x", "--family=binomial", x=x, y=y))

    assert warned([1, 2, 3, 4, 5, 6], [0, 0, 0, 1, 1, 1])
    assert warned([1, 2, 3, 3, 4, 5], [0, 0, 0, 1, 1, 1])
    assert not warned([1, 2, 3, 4, 5, 900], [0, 1, 0, 1, 1, 1])


def test_a_formula_that_is_never_finite_names_a_row(modsel):
    data = modsel.table(x=[1, 2, -3, 4], y=[1, 2, 3, 4])
    models = modsel.models("rank", data, "bad: y = a*log(x)", "good: y = a*x")
    assert models["bad"]["status"] == "failed"
    assert "not finite in row 3" in models["bad"]["message"]


def test_many_rows_give_the_same_bytes_on_one_and_two_threads(modsel):
    x = np.random.default_rng(3).uniform(0, 10, 40_000).round(4)
    y = (2 * np.log(x + 0.01) + 3 * (x > 7.25) + noise(len(x))).round(4)
    arguments = "fit", modsel.table(x=x, y=y), "y = a*log(x - c) + b*(x > t)", "--format=json"
    one, two = (modsel.run(*arguments, "--threads", count).stdout for count in "12")
    assert one == two
    values = field(json.loads(one)["models"][0], "value")
    assert values == pytest.approx({"a": 2, "c": -0.01, "b": 3, "t": 7.25}, abs=0.02)


@pytest.mark.parametrize("rate", [0.3, -0.3])
def test_length_and_relative_error_do_not_depend_on_a_huge_scale(modsel, rate):
    t = np.arange(21.0)
    y = 5 * np.exp(rate * t) * (1 + 0.02 * noise(21))
    near, far = (fit(modsel, f"y = a*exp({rate}*x)", x=t + first, y=y) for first in (0, 2000))
    assert far["scores"]["mdl"] == pytest.approx(near["scores"]["mdl"], abs=1e-8)
    scale = np.exp(-2000 * rate)
    assert field(far, "se")["a"] / scale == pytest.approx(field(near, "se")["a"], rel=1e-8)


@pytest.mark.parametrize("rate", [0.5, -0.5])
def test_an_optimum_beyond_the_range_of_doubles_fails(modsel, rate):
    t = np.arange(21.0)
    table = modsel.table(x=2000 + t, y=np.exp(rate * t + 0.02 * noise(21)))
    model = modsel.json("fit", table, "y = a*exp(b*x)", status=1)["models"][0]
    assert model["status"] == "failed"
    assert "x - 2010" in model["message"]


@pytest.mark.parametrize(
    "text", ["a + b*min(x, t) where t >= 20", "a + b*exp(-t*x) where t >= 1e5"]
)
def test_a_parameter_that_its_bounds_saturate_still_counts(modsel, text):
    model = fit(modsel, f"y = {text}", x=TIME + 1, y=noise(len(TIME)))
    assert model["df"] == 3
    assert "redundant_parameters" not in warnings(model)


def test_a_threshold_leaves_its_start_only_for_a_better_gap(modsel):
    x = np.arange(20.0)
    y = 3 * (x > 7) + 0.1 * noise(20)
    for start, wanted in (7.2, 7.2), (12.2, 7.5):
        model = fit(modsel, f"y = a + b*(x > t) where a = 0, b = 1, t = {start}", x=x, y=y)
        assert field(model, "value")["t"] == wanted


def test_press_of_a_linear_formula_equals_weighted_refits(modsel):
    x, w = TIME[::6], 1 + TIME[::6] % 3
    y = 1 + 2 * x + noise(20)
    others = ~np.eye(20, dtype=bool)
    lines = [np.polyfit(x[kept], y[kept], 1, w=np.sqrt(w[kept])) for kept in others]
    misses = y - [np.polyval(line, at) for line, at in zip(lines, x, strict=True)]
    for text in "y = a + b*x", "y = a + (b + c)*x", "y = a + b*c*x":
        model = fit(modsel, text, "--weights=w", "--criteria=press", x=x, y=y, w=w)
        assert model["scores"]["press"] == pytest.approx(np.sum(w * misses**2), rel=1e-8)


def test_a_row_with_a_parameter_of_its_own_has_leverage_one(modsel):
    for text in "y = a + b*(x > 9.99)", "y = a*exp(c*x) + b*(x > 9.99)":
        model = fit(modsel, text, "--criteria=loo", x=TIME, y=5 + noise(len(TIME)))
        assert "row 120 " in warnings(model)["leverage_one"]
        assert "loo" in model["unavailable"]


def test_warm_started_folds_equal_scipys_refits(modsel):
    x = TIME[::8]
    y = 5 * np.exp(-0.4 * x) + 0.1 * noise(15)

    def decay(x, a, b):
        return a * np.exp(-b * x)

    def loss(folds):
        total = 0
        for fold in range(folds):
            held = np.arange(15) % folds == fold
            values, _ = optimize.curve_fit(decay, x[~held], y[~held], [5, 0.4], ftol=1e-14)
            total += np.sum((y[held] - decay(x[held], *values)) ** 2)
        return total / 15

    options = "--criteria=cv,loo", "--folds=4", "--scheme=interleaved"
    scores = fit(modsel, "y = a*exp(-b*x)", *options, x=x, y=y)["scores"]
    assert (scores["cv"], scores["loo"]) == pytest.approx((loss(4), loss(15)), rel=1e-5)


@pytest.mark.parametrize("text", ["a*(x > t)*exp(-k*(x - t))", "(x > t)*(a + k*(x - t))"])
def test_a_threshold_counts_though_others_can_stand_in_for_its_slope(modsel, text):
    y = curve(text, TIME, {"a": 5, "k": 0.4, "t": 3.3}) + 0.05 * noise(len(TIME))
    model = fit(modsel, f"y = {text}", x=TIME, y=y)
    assert model["df"] == 3
    assert "redundant_parameters" not in warnings(model)
    assert field(model, "value") == pytest.approx({"a": 5, "k": 0.4, "t": 3.3}, rel=0.03)
    assert [name for name, se in field(model, "se").items() if se is None] == ["t"]


@pytest.mark.parametrize("unit", [1, 1e8])
def test_rounding_errors_are_not_fitted_on_the_way_to_infinity(modsel, unit):
    """A Hill curve whose top recedes becomes a power law, and can do no better than that."""
    x = np.arange(10.0, 200, 10)
    y = 3 + 0.002 * x**2.2 + 1e-10 * x**5 + 2 * noise(len(x))
    limit = optimize.least_squares(lambda v: v[0] + v[1] * (x / 100) ** v[2] - y, [3, 50, 2])
    model = fit(modsel, "y = d + (a - d)/(1 + (x/c)^b)", x=x * unit, y=y)
    assert model["rss"] == pytest.approx(2 * limit.cost, rel=1e-4)
    assert "rounding_error" not in warnings(model)


def test_rounding_that_cannot_be_avoided_fails_the_fit_unless_that_is_exact(modsel):
    y = 2 * TIME + 0.1 * noise(len(TIME))
    failed = modsel.json("fit", modsel.table(x=TIME, y=y), "y = (a*x + 1e15) - 1e15", status=1)
    assert "large terms cancel" in failed["models"][0]["message"]
    assert "rounding_error" not in warnings(fit(modsel, "y = (a*x + 1e9) - 1e9", x=TIME, y=y))
    assert "rounding_error" in warnings(fit(modsel, "y = (a*x + 1e6) - 1e6", x=TIME, y=2 * TIME))


def test_a_slow_wave_does_not_keep_the_job_of_the_trend(modsel):
    """Like Mauna Loa's monthly CO2, whose trend a slow wave fits better than an exponential."""
    x = np.arange(1.0, 469)
    seasons = 2.8 * np.sin(np.pi / 6 * x - 0.7)
    y = 348.6 + 33.7 * np.sin(0.0038 * x - 1.3) + seasons + 0.9 * noise(len(x))
    for seed in "12":
        model = fit(modsel, "y = c + b*exp(k*x) + a*sin(w*x + p)", "--seed", seed, x=x, y=y)
        assert field(model, "value")["w"] == pytest.approx(np.pi / 6, rel=1e-3)


@pytest.mark.parametrize(
    ("text", "df"),
    [
        ("a*exp(b*x + c) + d*x - f*x", 3),
        ("(a*x + b)/(c*x + d)*f", 3),
        ("a*log(b*x + 1) + c", 3),
        ("a*log(b*x + c) + d", 3),
        ("a*(b*x + 1)^2", 2),
        ("a*(b*x + c)^d", 3),
        ("(a + b*x)*x + c*x + a", 3),
        ("a*(x^b)^c", 2),
        ("a*(b*x^c)^d", 2),
        ("a*(x^b + 1)^c", 3),
        ("a*log(x^b + c)", 3),
        ("a*log(b*x^c) + d", 2),
        ("a*(b + 1)^(x + c)", 2),
        ("a*(x + b)^(x + c)", 3),
    ],
)
def test_df_of_redundant_spellings_from_a_saturated_start(modsel, text, df):
    """At these starts the rank falls short, so the tree's bound and the draws must agree."""
    names = [name for name in "abcdf" if name in text]
    starts = ", ".join(f"{name} = {int(name != 'a')}" for name in names)
    model = fit(modsel, f"y = {text} where {starts}", "--no-refit", x=TIME + 1, y=noise(len(TIME)))
    assert model["df"] == df
