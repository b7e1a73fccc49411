"""evidence, fia, dic, waic and looic against closed forms and SciPy's quadrature."""

import itertools

import numpy as np
import pytest
from scipy import integrate, special, stats

DRAWN = ["dic", "waic", "looic"]


def fit(modsel, data, model, criteria, *options):
    options = ["--criteria", ",".join(criteria), "--by", "aic", "--threads", 1, *options]
    return modsel.json("fit", data, model, *options)["models"][0]


def check(row, criterion, wanted, most_error):
    error = row.get("score_se", {}).get(criterion, 0)
    assert error <= most_error
    assert row["scores"][criterion] == pytest.approx(wanted, abs=3 * error + 1e-6)


def warnings(row):
    return {warning["name"] for warning in row.get("warnings", [])}


def line(rows=20, seed=1):
    random = np.random.default_rng(seed)
    x = np.linspace(0.1, 2, rows)
    return x, 1 + 0.7 * x + random.normal(0, 0.4, rows)


def log_mean_over(log_values, *grids):
    """The log of the mean over a box, by Simpson's rule on its grids."""
    top = log_values.max()
    values = np.exp(log_values - top)
    for grid in reversed(grids):
        values = integrate.simpson(values, x=grid) / np.ptp(grid)
    return top + np.log(values)


@pytest.mark.parametrize(
    "model",
    [
        "log(y) = a + b*x where a ~ normal(1, 2), b ~ normal(0, 3)",
        "log(y) ~ x where `(Intercept)` ~ normal(1, 2), x ~ normal(0, 3)",
        # Bounds so far out cut nothing off, but force the general integrator.
        "log(y) = a + b*x where a ~ normal(1, 2), b ~ normal(0, 3), a > -99, -99 < b < 99",
    ],
)
def test_normal_priors_with_weights_an_offset_and_a_left_side(modsel, model):
    x, g = line()
    w, shift = 1 + np.arange(20) % 3, np.cos(x)
    data = modsel.table(x=x, y=np.exp(g), w=w, o=shift)
    options = ["--weights", "w", "--offset", "o"]

    def marginal(variance):
        covariance = np.diag(variance / w) + 4 + 9 * np.outer(x, x)
        return stats.multivariate_normal(1 + shift, covariance).logpdf(g) - g.sum()

    check(
        fit(
            modsel,
            data,
            model,
            ["evidence"],
            *options,
            "--sigma-units",
            "transformed",
            "--sigma",
            0.5,
        ),
        "evidence",
        -marginal(0.25),
        1e-3,
    )
    shift_by = marginal(0.25)
    total, _ = integrate.quad(
        lambda v: np.exp(marginal(v) - shift_by) * stats.gamma.pdf(v, 2, scale=0.5), 0.01, 9
    )
    row = fit(modsel, data, model + ", sigma2 ~ gamma(2, 2)", ["evidence"], *options)
    check(row, "evidence", -shift_by - np.log(total), 0.01)


def test_a_bent_ridge_with_the_variance_integrated_or_not(modsel):
    x, y = line(10)
    data = modsel.table(x=x, y=y)
    top, half = np.linspace(0, 20, 801), np.linspace(0, 10, 1601)
    curve = x / (half[:, None] + x)
    rss = y @ y - 2 * np.outer(top, curve @ y) + np.outer(top**2, (curve**2).sum(axis=1))
    logs = special.gammaln(7) - 7 * np.log(1 + rss / 2) - 5 * np.log(2 * np.pi)
    model = "y = V*x/(K + x) where 0 <= V <= 20, 0 <= K <= 10, sigma2 ~ invgamma(2, 1)"
    for extra, most_error in [("", 1e-3), (", sigma2 < 1e4", 0.01)]:
        row = fit(modsel, data, model + extra, ["evidence"])
        check(row, "evidence", -log_mean_over(logs, top, half), most_error)


def test_mass_beside_the_bounds_is_not_missed(modsel):
    x, y = line(8)
    design = np.column_stack([x**0, x, x**2])
    best, (rss,), *_ = np.linalg.lstsq(design, y)
    covariance = 0.25 * np.linalg.inv(design.T @ design)
    # The likelihood is a normal density in the coefficients, of which the box holds a share.
    share = stats.multivariate_normal(best, covariance, seed=1).cdf(
        [2, 3, 1], lower_limit=[0, 0, -1]
    )
    wanted = rss / 0.5 + 4 * np.log(np.pi / 2) - np.log(share / 12)
    wanted -= np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
    data = modsel.table(x=x, y=y)
    model = "y = a + b*x + c*x^2 where 0 <= a <= 2, 0 <= b <= 3, -1 <= c <= 1"
    for seed in [1, 2]:
        row = fit(modsel, data, model, ["evidence"], "--sigma", 0.5, "--seed", seed)
        check(row, "evidence", wanted, 0.01)


@pytest.mark.parametrize(
    "clauses",
    ["`(Intercept)` ~ normal(0, 1), x ~ normal(0, 0.1)", "x := 0.5", "`(Intercept)` := 1"],
)
def test_where_names_a_term_in_any_letter_case(modsel, clauses):
    x, y = line()
    data = modsel.table(x=x, y=y)
    exact, swapped = (
        fit(modsel, data, f"y ~ x where {text}", ["evidence", "dic"], "--sigma", 0.4)["scores"]
        for text in [clauses, clauses.replace("x", "X").replace("I", "i")]
    )
    assert {"evidence", "dic"} <= exact.keys()
    assert swapped == exact


def test_aliased_peaks_in_three_dimensions(modsel):
    x = np.arange(1.0, 13)
    y = np.cos(1.1 * x) + np.random.default_rng(2).normal(0, 0.4, 12)
    data = modsel.table(x=x, y=y)
    w, a = np.linspace(0, 19, 3801), np.linspace(0, 3, 121)
    wave = np.cos(np.outer(w, x))
    # The constant's normal prior adds 1 to every covariance.
    covariance = 0.16 * np.eye(12) + 1
    inverse = np.linalg.inv(covariance)
    logs = np.outer(wave @ inverse @ y, a) - np.outer((wave @ inverse * wave).sum(axis=1), a**2) / 2
    wanted = -log_mean_over(logs, w, a) - stats.multivariate_normal(cov=covariance).logpdf(y)
    model = "y = a*cos(w*x) + c where 0 <= a <= 3, 0 <= w <= 19, c ~ normal(0, 1)"
    for extra, most_error in [("", 1e-3), (", c > -99", 0.01)]:
        check(
            fit(modsel, data, model + extra, ["evidence"], "--sigma", 0.4),
            "evidence",
            wanted,
            most_error,
        )
    row = fit(modsel, data, model, ["dic", "waic"], "--sigma", 0.4)
    assert "between two peaks" in row["unavailable"]["dic"]
    assert "waic" in row["scores"]


def test_needles_by_sampling_agree_with_quadrature(modsel):
    x = np.arange(50.0)
    data = modsel.table(x=x, y=np.sin(0.9 * x + 1) + np.random.default_rng(4).normal(0, 0.4, 50))
    model = (
        "y = a*sin(w*x) + b*cos(w*x) where a ~ normal(0, 2), b ~ normal(0, 2), 0 <= w <= 20, "
        "sigma2 ~ invgamma(2, 1)"
    )
    wanted = fit(modsel, data, model, ["evidence"])["scores"]["evidence"]
    check(fit(modsel, data, model + ", a > -99, b > -99", ["evidence"]), "evidence", wanted, 0.01)


@pytest.mark.parametrize("model", ["y = b*x", "y = a + b*x"])
def test_a_prior_of_the_variance_makes_a_second_peak(modsel, model):
    x, y = line(12)
    design = np.column_stack([x, x**0] if "a" in model else [x])
    k = design.shape[1]
    rss = np.linalg.lstsq(design, y)[1][0]
    # The bounds cut nothing off, so the coefficients integrate to a normal constant.
    shared = -np.linalg.slogdet(design.T @ design)[1] / 2 - k * np.log(200)
    prior = stats.cauchy(4, 1e-6)
    total = 0
    for ends in itertools.pairwise(
        [0, 1, *(4 - 0.1 ** np.arange(8)), *(4 + 0.1 ** np.arange(8))[::-1], 99]
    ):
        total += integrate.quad(
            lambda v: prior.pdf(v) * (2 * np.pi * v) ** (k / 2 - 6) * np.exp(-rss / (2 * v)),
            *ends,
            epsabs=0,
        )[0]
    bounds = "-100 <= b <= 100" + (", -100 <= a <= 100" if k == 2 else "")
    row = fit(
        modsel,
        modsel.table(x=x, y=y),
        f"{model} where {bounds}, sigma2 ~ cauchy(4, 1e-6)",
        ["evidence"],
    )
    check(row, "evidence", -shared - np.log(total), 0.02)


def test_twin_peaks_on_many_rows(modsel):
    x, y = line(4200)
    data = modsel.table(x=x, y=y, o=np.cos(x), w=1 + np.arange(4200) % 2)
    options = ["--offset", "o", "--weights", "w"]
    model = "y = a + b^2*x where -9 <= a <= 9, -2 <= b <= 2, 0.01 <= sigma2 <= 1"
    row = fit(modsel, data, model, ["evidence"], *options)
    w = 1 + np.arange(4200) % 2
    design = np.column_stack([x**0, x]) * np.sqrt(w)[:, None]
    (_, slope), (rss,), *_ = np.linalg.lstsq(design, (y - np.cos(x)) * np.sqrt(w))
    # A line's evidence, with the prior that b gives the slope taken as flat across the peaks.
    wanted = np.log(18 * 0.99 * 4 * np.sqrt(slope)) + np.linalg.slogdet(design.T @ design)[1] / 2
    wanted += 2099 * np.log(2 * np.pi) + 2098 * np.log(rss / 2) - special.gammaln(2098)
    check(row, "evidence", wanted - np.log(w).sum() / 2, 0.003)


def test_a_nearly_normal_posterior_is_drawn_in_strata(modsel):
    counts = np.random.default_rng(1).poisson(3, 400)
    total = counts.sum()
    data = modsel.table(y=counts)
    # A flat prior of the log rate leaves the rate gamma(total, 400).
    at_mean = -2 * stats.poisson.logpmf(counts, np.exp(special.digamma(total)) / 400).sum()
    excess = 2 * (total - np.exp(special.digamma(total)))
    looic = -2 * stats.nbinom.logpmf(counts, total - counts, 399 / 400).sum()
    for seed in [1, 2, 3]:
        row = fit(modsel, data, "y ~ 1", ["dic", "looic"], "--family", "poisson", "--seed", seed)
        # As many independent draws would leave an error of 0.06.
        check(row, "dic", at_mean + 2 * excess, 0.03)
        check(row, "looic", looic, 0.03)


def test_g_prior_and_ridge_are_their_marginal_densities(modsel):
    x, y = line()
    z = np.sin(5 * x)
    data = modsel.table(x=x, z=z, y=y)
    centred = np.column_stack([x - x.mean(), z - z.mean()])
    scaled = centred / centred.std(axis=0)
    for model, prior in [
        ("y ~ x + z", 20 * centred @ np.linalg.pinv(centred)),
        ("ridge(y ~ x + z, lambda=0.3)", scaled @ scaled.T / 6),
    ]:
        # The flat intercept and the prior 1/sigma^2, integrated by hand.
        shape = np.eye(20) + prior
        quadratic = (y - y.mean()) @ np.linalg.solve(shape, y - y.mean())
        wanted = (np.linalg.slogdet(shape)[1] + np.log(20)) / 2
        wanted += 9.5 * np.log(np.pi * quadratic) - special.gammaln(9.5)
        check(fit(modsel, data, model, ["evidence"]), "evidence", wanted, 0)


def test_default_prior_of_a_poisson_model(modsel):
    x, z = np.linspace(-1, 1, 15), np.cos(np.arange(15))
    exposure = 1 + np.arange(15) % 4
    y = np.random.default_rng(3).poisson(exposure * np.exp(0.5 * x))
    data = modsel.table(x=x, z=z, y=y, o=np.log(exposure))
    null = exposure * y.sum() / exposure.sum()
    for model, columns in [("y ~ x", [x]), ("y ~ x + z", [x, z])]:
        design = np.column_stack([c - np.average(c, weights=null) for c in columns])
        prior = stats.multivariate_normal(cov=15 * np.linalg.inv(design.T * null @ design))
        grids = [np.linspace(-3, 3, 121)] * len(columns)
        slopes = np.stack(np.meshgrid(*grids, indexing="ij"), axis=-1)
        eta = slopes @ design.T + np.log(exposure)
        # The flat intercept integrates to a gamma function.
        logs = eta @ y - y.sum() * special.logsumexp(eta, axis=-1) + prior.logpdf(slopes)
        logs += special.gammaln(y.sum()) - special.gammaln(y + 1).sum() + len(columns) * np.log(6)
        row = fit(modsel, data, model, ["evidence"], "--family", "poisson", "--offset", "o")
        check(row, "evidence", -log_mean_over(logs, *grids), 0.01)


def test_evidences_of_different_priors_are_not_ranked_together(modsel):
    x, y = line()
    proper = "y = a*x where 0 <= a <= 9, sigma2 ~ invgamma(2, 1)"
    rows = modsel.models(
        "rank", modsel.table(x=x, y=y), "y ~ x", "y ~ 1", proper, "--by", "evidence"
    )
    assert "rank" not in rows[proper] or "rank" not in rows["y ~ x"]


def test_volumes_in_closed_form(modsel):
    group = np.arange(24) % 3
    data = modsel.table(g=group, y=(np.arange(24) % 5 < 2).astype(int))
    options = ["--family", "binomial", "--link", "identity"]
    three = "y = a*(g == 0) + b*(g == 1) + c*(g == 2) where 0 <= a <= 1, 0 <= b <= 1, 0 <= c <= 1"
    for model, k, volume in [("y = t where 0 <= t <= 1", 1, np.pi), (three, 3, np.pi**3 / 27**0.5)]:
        row = fit(modsel, data, model, ["fia"], *options)
        check(row, "fia", row["nll"] + k / 2 * np.log(24 / (2 * np.pi)) + np.log(volume), 0.002)
        assert sum(row["fia_parts"].values()) == pytest.approx(row["scores"]["fia"])


@pytest.mark.parametrize(
    "model",
    [
        "y = a + b*x where -5 <= a <= 5, 0 <= b <= 2",
        "y ~ x where -5 <= `(Intercept)` <= 5, 0 <= x <= 2",
    ],
)
def test_volume_of_a_line_with_unknown_variance(modsel, model):
    x, y = line()
    row = fit(modsel, modsel.table(x=x, y=y), model + ", 0.01 <= sigma2 <= 4", ["fia"])
    volume = 20 * x.std() * (1 / 0.01 - 1 / 4) / 2**0.5
    assert row["fia_parts"]["geometry"] == pytest.approx(np.log(volume))


@pytest.mark.parametrize(
    "model", ["y = b*x where b = 1, b ~ uniform(2, 3)", "y ~ 0 + x where x ~ uniform(2, 3)"]
)
def test_fia_takes_the_best_fit_within_a_priors_range(modsel, model):
    x, y = line()
    row = fit(modsel, modsel.table(x=x, y=y), model, ["fia"], "--sigma", 2)
    assert row["parameters"][0]["value"] == pytest.approx(x @ y / (x @ x))
    wanted = np.log(x @ x / (8 * np.pi)) / 2 - stats.norm.logpdf(y, 2 * x, 2).sum()
    check(row, "fia", wanted, 0)


@pytest.mark.parametrize("rows", [20, 4200])
def test_volume_does_not_depend_on_the_parameterisation(modsel, rows):
    x, y = line(rows)
    model = "y = log(a) + b^3*x where 1 <= a <= 20, 0 <= b <= 2"
    row = fit(modsel, modsel.table(x=x, y=y), model, ["fia"], "--sigma", 0.5)
    assert row["fia_parts"]["geometry"] == pytest.approx(
        np.log(np.log(20) * 8 * x.std() / 0.25), abs=1e-4
    )


@pytest.mark.parametrize("far", [2, 30])
def test_volume_of_many_rows_sees_one_far_out(modsel, far):
    x, y = line(4200)
    x[1234] = far
    model = "y = a*exp(b*x) where 0 <= a <= 2, -1 <= b <= 0.5"
    row = fit(modsel, modsel.table(x=x, y=y), model, ["fia"], "--sigma", 1)

    def element(b):
        squares = np.exp(2 * b * x)
        return np.sqrt(
            squares.mean() * np.mean(squares * (x - np.average(x, weights=squares)) ** 2)
        )

    # The element is in proportion to `a`, which integrates to 2.
    volume = 2 * integrate.quad(element, -1, 0.5)[0]
    check(row, "fia", row["nll"] + np.log(4200 / (2 * np.pi)) + np.log(volume), 0.003)


@pytest.mark.parametrize("model", ["y ~ x", "y = a + b*x where -50 <= a <= 50, b > -50"])
def test_drawn_criteria_of_a_line_under_flat_priors(modsel, model):
    n = 30
    x, y = line(n)
    design = np.column_stack([np.ones(n), x])
    hat = design @ np.linalg.pinv(design)
    h, r = np.diag(hat), y - hat @ y
    rss, dof = r @ r, n - 2
    row = fit(modsel, modsel.table(x=x, y=y), model, DRAWN)

    log_variance = np.log(rss / 2) - special.digamma(dof / 2)
    at_mean = n * (np.log(2 * np.pi) + log_variance) + rss / np.exp(log_variance)
    mean = n * (np.log(2 * np.pi) + log_variance) + n
    check(row, "dic", 2 * mean - at_mean, 0.05)
    assert row["dic_parts"]["effective_parameters"] == pytest.approx(mean - at_mean, abs=0.1)

    fitted = stats.t.logpdf(r, dof, scale=np.sqrt(rss / dof * (1 + h)))
    c = r**2 / rss
    variances = (
        (special.polygamma(1, dof / 2) + 2 * dof * c**2 - 4 * c) / 4 + h**2 / 2 + h * c * dof
    )
    check(row, "waic", -2 * (fitted - variances).sum(), 0.05)

    # Exact leave-one-out: each row's predictive distribution without it is Student's.
    scale = np.sqrt((rss - r**2 / (1 - h)) / (dof - 1) / (1 - h))
    check(row, "looic", -2 * stats.t.logpdf(r / (1 - h), dof - 1, scale=scale).sum(), 0.05)


def test_drawn_criteria_of_a_skewed_poisson_rate(modsel):
    y = np.array([0, 1, 0, 0, 2, 0, 1, 0, 0, 1])
    options = ["--family", "poisson", "--link", "identity"]
    row = fit(
        modsel, modsel.table(y=y), "y = m where m ~ gamma(2, 1)", ["evidence", *DRAWN], *options
    )
    check(row, "evidence", np.log(2) - special.gammaln(7) + 7 * np.log(11), 1e-5)
    check(row, "looic", -2 * stats.nbinom.logpmf(y, 7 - y, 10 / 11).sum(), 0.05)
    at_mean = -2 * stats.poisson.logpmf(y, 7 / 11).sum()
    check(row, "dic", at_mean + 4 * 5 * (np.log(7) - special.digamma(7)), 0.05)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("y = a*b*x", []),
        ("y = (a + b)*x + c", []),
        ("y = a*b*x where a >= 0, 0 <= b <= 1", []),
        ("y = a + b*exp(-c*x)", []),
        ("high ~ x", ["--family", "binomial"]),
        ("high ~ I(2*(x > 1.5))", ["--family", "binomial"]),
        ("high ~ 0 + I(1*(x < 0.5))", ["--family", "poisson"]),
    ],
)
def test_an_improper_posterior_gives_no_number(modsel, model, options):
    x, y = line()
    row = fit(modsel, modsel.table(x=x, y=y, high=(x > 1).astype(int)), model, DRAWN, *options)
    for criterion in DRAWN:
        assert "improper" in row["unavailable"][criterion]


def test_a_far_plateau_is_warned_of(modsel):
    data, model = modsel.examples / "puromycin.csv", "rate = Vm*conc/(K + conc)"
    open_ended = fit(modsel, data, model, ["dic"])
    bounded = fit(modsel, data, model + " where 0 <= Vm <= 999, 0 <= K <= 9", ["dic"])
    assert "flat_prior" in warnings(open_ended) - warnings(bounded)
    assert open_ended["scores"]["dic"] == pytest.approx(bounded["scores"]["dic"], abs=0.2)


def test_a_row_of_high_leverage_is_warned_of(modsel):
    # With a known variance and no residual, a row's Pareto k is its leverage: here 0.9.
    x = np.array([1, 1, 6, 1, 1])
    row = fit(modsel, modsel.table(x=x, y=2 * x), "y ~ 0 + x", ["looic"], "--sigma", 1)
    said = {warning["name"]: warning["message"] for warning in row["warnings"]}
    assert "row 3" in said["pareto_k"]
    assert "looic" in row["scores"]


def test_a_gross_outlier_cannot_be_left_out_by_reweighting(modsel):
    x, y = line()
    y[6] += 20
    row = fit(modsel, modsel.table(x=x, y=y), "y ~ x", ["looic"], "--sigma", 0.4)
    assert "row 7" in row["unavailable"]["looic"]


def test_an_outlier_inflates_the_variance_behind_waic(modsel):
    x, y = line()
    y[6] += 2
    row = fit(modsel, modsel.table(x=x, y=y), "y ~ x", ["waic"], "--sigma", 0.4)
    assert "waic_variance" in warnings(row)


def test_reasons_say_what_to_type(modsel):
    x, y = line()
    data = modsel.table(x=x, y=y)
    reasons = fit(modsel, data, "y = a*x^b where 0 <= b <= 2", ["evidence", "fia"])["unavailable"]
    assert "fbf" in reasons["evidence"]
    for criterion, reason in reasons.items():
        clauses = reason.split("where ")[1].split(" (")[0]
        row = fit(modsel, data, f"y = a*x^b where 0 <= b <= 2, {clauses}", [criterion])
        assert criterion in row["scores"]
    reasons = fit(modsel, data, "lasso(y ~ x, lambda=0.1)", ["evidence", "fia", *DRAWN])[
        "unavailable"
    ]
    assert all("use cv" in reasons[criterion] for criterion in ["evidence", "fia", *DRAWN])


def test_neither_threads_nor_other_criteria_change_a_score(modsel):
    x, y = line()
    data = modsel.table(x=x, y=y)
    model = "y = a*x^b where 0 <= a <= 9, 0 <= b <= 2"
    every = ["evidence", "fia", "dic", "waic"]
    row = fit(modsel, data, model, every, "--sigma", 0.6)
    assert fit(modsel, data, model, every, "--sigma", 0.6, "--threads", 3) == row
    alone = fit(modsel, data, model, ["waic"], "--sigma", 0.6)
    assert alone["scores"]["waic"] == row["scores"]["waic"]
