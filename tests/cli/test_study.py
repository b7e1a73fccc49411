"""Studies against closed forms, each within its reported Monte Carlo error."""

import math

import numpy as np
import pytest
from pytest import approx


def near(model, figure, wanted, errors=3.5):
    assert model["study_se"][figure] < 0.2 * abs(wanted)
    assert model["study"][figure] == approx(wanted, abs=errors * model["study_se"][figure] + 1e-9)


def test_polynomials_on_a_fixed_design(modsel):
    x = np.linspace(-1, 1, 25)
    truth = np.sin(3 * x)
    run = (
        "--data",
        modsel.table(x=x),
        "--truth",
        "y = sin(3*x)",
        "--sigma",
        0.3,
        "--repeats",
        3000,
    )
    models = modsel.json("study", *run, "y ~ poly(x, 1..3)")["models"]
    for degree, model in enumerate(models, 1):
        bias2 = np.mean((np.polyval(np.polyfit(x, truth, degree), x) - truth) ** 2)
        variance = 0.09 * (degree + 1) / 25
        near(model, "bias2", bias2)
        near(model, "variance", variance)
        near(model, "test_error", bias2 + variance + 0.09)
        near(model, "train_error", bias2 - variance + 0.09)
        near(model, "df", degree + 1)
        near(model, "predictive_df", degree + 1)


@pytest.mark.parametrize("learner", ["ridge(y ~ ., lambda=0.5)", "lasso(y ~ ., lambda=0.3)"])
def test_optimism_is_twice_the_covariance(modsel, learner):
    """Efron (1986): test error = training error + 2 sigma^2 df/n, for any learner."""
    x = np.random.default_rng(1).standard_normal((6, 30))
    design = modsel.table(**{f"x{j}": column for j, column in enumerate(x)})
    run = ("--data", design, "--truth", "y = x0 - 0.5*x1", "--sigma", 1, "--repeats", 2000)
    (model,) = modsel.json("study", *run, learner)["models"]
    study, se = model["study"], model["study_se"]
    assert study["bias2"] + study["variance"] + study["noise"] == approx(study["test_error"])
    slack = 3 * math.hypot(se["train_error"], se["test_error"], 2 * se["df"] / 30)
    assert study["train_error"] + 2 * study["df"] / 30 == approx(study["test_error"], abs=slack)


@pytest.mark.repetitive
def test_learning_curves_follow_the_wishart_risk(modsel):
    """With p Gaussian columns, least squares has the risk sigma^2 (1 + p/(n - p - 1))."""
    run = ("--draw", "x1..x4 ~ normal(0, 1)", "--truth", "y = x1", "--sigma", 2, "--repeats", 400)
    (model,) = modsel.json("study", *run, "--rows", "40,15", "y ~ 0 + .")["models"]
    assert [point["rows"] for point in model["curve"]] == [15, 40]
    assert model["study"] == model["curve"][-1]["study"]
    for point in model["curve"]:
        n = point["rows"]
        near(point, "test_error", 4 * (1 + 4 / (n - 5)))
        near(point, "predictive_df", 4 + n / 2 * (4 / (n - 5) - 4 / n))


@pytest.mark.parametrize(
    ("family", "variance"), [("poisson", math.e), ("binomial", math.e / (1 + math.e) ** 2)]
)
def test_a_mean_of_counts(modsel, family, variance):
    run = ("--draw", "x ~ uniform(0, 1)", "--truth", "y = 1", "--rows", 50, "--family", family)
    (model,) = modsel.json("study", *run, "y ~ 1")["models"]
    near(model, "noise", variance)
    near(model, "variance", variance / 50)
    near(model, "df", 1)


def test_following_a_criterion_costs_what_its_picks_cost(modsel):
    """AIC adds a useless column when F(1, n - 2) > (n - 2)(exp(2/n) - 1)."""
    stats = pytest.importorskip("scipy.stats")
    design = modsel.table(x=np.arange(40))
    run = ("--data", design, "--truth", "y = 0", "--sigma", 1, "--repeats", 4000)
    result = modsel.json("study", *run, "y ~ 1", "y ~ x", "--criteria", "aic,bic")
    null, line = result["models"]
    share = stats.f.sf(38 * math.expm1(2 / 40), 1, 38)
    assert line["study"]["picked"]["aic"] == approx(
        share, abs=3 * line["study_se"]["picked"]["aic"]
    )
    aic, bic = (criterion["test_error"] for criterion in result["study"]["criteria"])
    assert null["study"]["test_error"] < bic < aic < line["study"]["test_error"]


def test_the_bootstrap_of_a_mean(modsel):
    """A row that was not drawn is predicted by a mean of n draws from the other n - 1."""
    y = np.random.default_rng(2).standard_normal(30)
    others = [np.delete(y, i) for i in range(30)]
    result = modsel.json("study", "--data", modsel.table(y=y), "y ~ 1", "--repeats", 2000)
    (model,) = result["models"]
    near(model, "variance", np.mean([rest.var() / 30 for rest in others]))
    near(
        model,
        "bias2",
        np.mean([(own - rest.mean()) ** 2 for own, rest in zip(y, others, strict=True)]),
    )
    assert "noise" not in model["study"]
    assert result["warnings"][0]["name"] == "bias_includes_noise"


def test_a_search_is_one_row_and_costs_more_than_it_keeps(modsel):
    run = ("--draw", "x1..x6 ~ normal(0, 1)", "--truth", "y = 0", "--sigma", 1, "--rows", 30)
    (model,) = modsel.json(
        "study", *run, "subsets(y ~ ., max=1, keep=1)", "--by", "aic", "--repeats", 300
    )["models"]
    assert model["study"]["df"] > 2 + 2 * model["study_se"]["df"]


def test_threads_do_not_change_a_study(modsel):
    run = (
        "study",
        "--draw",
        "x ~ uniform(0, 2)",
        "--truth",
        "y = exp(x)",
        "--sigma",
        1,
        "--rows",
        20,
    )
    run += ("y = a*exp(b*x)", "lasso(y ~ poly(x, 3))", "--repeats", 20, "--format", "json")
    assert modsel.run(*run, "--threads", 1).stdout == modsel.run(*run, "--threads", 2).stdout


def test_a_model_that_never_fits_is_a_failed_row(modsel):
    run = (
        "--draw",
        "x ~ normal(0, 1)",
        "--truth",
        "y = x",
        "--sigma",
        1,
        "--rows",
        30,
        "--repeats",
        5,
    )
    bad, good = modsel.json("study", *run, "y = a*log(x)", "y ~ x")["models"]
    assert (bad["status"], bad["failed_repeats"], good["status"]) == ("failed", 5, "ok")


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--truth", "y = a*x", "--sigma", "1"], 1, "where a = 1"),
        (["--truth", "y = log(x)", "--sigma", "1"], 1, "impossible"),
        (["--truth", "y = x"], 2, "--sigma"),
        (["--truth", "y = x", "--sigma", "1", "--draw", "x ~ normal(0, 1)"], 2, "already drawn"),
        (["--truth", "y = x", "--sigma", "1", "--draw", "a1..b3 ~ normal(0, 1)"], 2, "x1..x60"),
    ],
)
def test_a_study_that_cannot_run_says_why(modsel, arguments, status, cause):
    run = ("study", "y ~ x", "--rows", 10, "--draw", "x ~ uniform(-1, 1)", *arguments)
    assert cause in modsel.run(*run, status=status).stderr


def test_a_study_of_the_mean_needs_no_predictor(modsel):
    run = ("--rows", 10, "--truth", "y = 3", "--sigma", 2, "--repeats", 1000)
    (model,) = modsel.json("study", *run, "y ~ 1")["models"]
    near(model, "variance", 4 / 10)


def test_df_on_a_weighted_fixed_design(modsel):
    """A smoother's df is its trace; a formula's is simulated, and agrees."""
    data = modsel.table(x=np.linspace(0, 1, 12), w=np.arange(1, 13))
    run = ("--data", data, "--truth", "y = x^2", "--sigma", 1, "--weights", "w", "--repeats", 1000)
    terms, formula = modsel.json("study", *run, "y ~ x", "y = a + b*x")["models"]
    assert (terms["study"]["df"], terms["study_se"]["df"]) == (approx(2), 0)
    near(formula, "df", 2)


@pytest.mark.parametrize(
    ("left", "natural", "floor"), [("log(size)", 1, 0), ("log10(size - 2)", math.log(10), 2)]
)
def test_a_logarithmic_truth_has_log_normal_noise(modsel, left, natural, floor):
    """The moments of the log-normal distribution give the risk of the plain mean."""
    x = np.linspace(0, 1, 20)
    spread = (0.2 * natural) ** 2
    above = np.exp(natural * x + spread / 2)
    noise = np.mean(above**2 * np.expm1(spread))
    run = ("--data", modsel.table(x=x), "--truth", f"{left} = x", "--sigma", 0.2, "--repeats", 3000)
    run += ("--sigma-units", "transformed")
    mean, true = modsel.json("study", *run, "size ~ 1", f"{left} ~ x")["models"]
    assert mean["study"]["noise"] == approx(noise, rel=1e-12)
    near(mean, "bias2", np.var(above + floor))
    near(mean, "variance", noise / 20)
    near(mean, "train_error", np.var(above) + noise * 19 / 20)
    assert abs(true["study"]["bias2"]) < 0.01 * noise
    assert true["study"]["picked"]["bic"] == 1


def test_a_truth_whose_noise_has_no_variance_is_refused(modsel):
    run = ("--draw", "x ~ uniform(1, 2)", "--rows", 9, "--sigma", 1, "y ~ x")
    assert "its logarithm" in modsel.run("study", "--truth", "1/y = x", *run, status=1).stderr
