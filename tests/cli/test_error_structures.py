"""Autoregressive errors and a known covariance, against the dense multivariate normal density."""

import itertools

import numpy as np
import pytest
from pytest import approx
from scipy import linalg, optimize, stats

N = 60
TIMES = np.arange(N)


def correlations(coefficients, steps):
    """The correlation matrix at these times, by the Yule-Walker equations."""
    first, second = [*coefficients, 0][:2]
    lags = [1, first / (1 - second)]
    while len(lags) <= np.ptp(steps):
        lags.append(first * lags[-1] + second * lags[-2])
    return np.array(lags)[abs(np.subtract.outer(steps, steps))]


def gls(x, y, v):
    """The coefficients, their covariance at unit dispersion, and the whitened sum of squares."""
    root = linalg.cholesky(v, lower=True)
    x, y = (linalg.solve_triangular(root, a, lower=True) for a in (x, y))
    beta = linalg.lstsq(x, y)[0]
    return beta, linalg.inv(x.T @ x), np.sum((y - x @ beta) ** 2)


def profile_nll(x, y, v):
    n = len(y)
    return (n * np.log(2 * np.pi * np.e * gls(x, y, v)[2] / n) + np.linalg.slogdet(v)[1]) / 2


def ar1_fit(x, y, steps):
    found = optimize.minimize_scalar(
        lambda r: profile_nll(x, y, correlations([r], steps)),
        bounds=(-0.999, 0.999),
        options={"xatol": 1e-9},
    )
    return found.fun, gls(x, y, correlations([found.x], steps))[0]


def values(model, key="parameters", field="value"):
    return [item.get(field) for item in model[key]]


def fit(modsel, *args):
    return modsel.json("fit", *args, "--no-recheck")["models"][0]


@pytest.fixture
def series():
    random = np.random.default_rng(11)
    u, v = random.normal(size=(2, N))
    root = linalg.cholesky(correlations([1.0, -0.3], TIMES), lower=True)
    return {"t": TIMES, "u": u, "v": v, "y": 20 + 0.5 * u + root @ random.normal(size=N)}


def design(table, names, rows=slice(None)):
    return np.column_stack([np.ones(N), *(table[name] for name in names)])[rows]


@pytest.mark.parametrize("model", ["y ~ u", "y = a + b*u"])
def test_ar2_with_missing_rows_maximises_the_exact_likelihood(modsel, series, model):
    kept = np.random.default_rng(1).random(N) > 0.3
    data = modsel.table(**{**series, "y": np.where(kept, series["y"], np.nan)})
    found = fit(modsel, data, f"{model} with ar=2")
    x, y = design(series, "u", kept), series["y"][kept]
    sigma, *coefficients = values(found, "noise")
    v = correlations(coefficients, TIMES[kept])
    beta, covariance, rss = gls(x, y, v)
    assert found["nll"] == approx(-stats.multivariate_normal(x @ beta, sigma**2 * v).logpdf(y))
    assert values(found) == approx(beta, rel=1e-5)
    assert values(found, field="se") == approx(np.sqrt(np.diag(covariance) * rss / (len(y) - 2)))
    assert (found["df"], found["k"]) == (2, 5)
    best = optimize.minimize(
        lambda c: profile_nll(x, y, correlations(c, TIMES[kept])),
        coefficients,
        method="Nelder-Mead",
    )
    assert found["nll"] <= best.fun + 1e-8


def test_a_series_near_a_unit_root_agrees_with_nlme(modsel):
    # gls(y ~ 1, correlation = corAR1(), method = "ML") in R, on the same numbers.
    y = np.cumsum(np.cumsum(np.sin(np.arange(1, 201) ** 2)))
    found = fit(modsel, modsel.table(y=y), "y ~ 1 with ar=1")
    assert found["nll"] == approx(480.335560162, abs=1e-6)
    assert 1 - values(found, "noise")[1] == approx(0.000425085, rel=1e-3)


def test_time_orders_the_rows_and_each_group_starts_again(modsel, series):
    steps, groups = TIMES[:30] * 3 // 2, np.repeat(["a", "b"], 30)
    table = {**series, "t": 1990 + np.tile(steps, 2) / 12, "g": groups}
    order = np.random.default_rng(2).permutation(N)
    data = modsel.table(**{name: column[order] for name, column in table.items()})
    found = fit(modsel, data, "y ~ u with ar=1", "--time", "t", "--group", "g")
    block = correlations(values(found, "noise")[1:], steps)
    v = linalg.block_diag(block, block)
    assert found["nll"] == approx(profile_nll(design(series, "u"), series["y"], v))


def test_interleaved_groups_count_their_own_rows(modsel, series):
    data = modsel.table(**series, g=TIMES % 2)
    found = fit(modsel, data, "y ~ u with ar=1", "--group", "g")
    v = np.kron(correlations(values(found, "noise")[1:], TIMES[:30]), np.eye(2))
    assert found["nll"] == approx(profile_nll(design(series, "u"), series["y"], v))


def test_monthly_dates_and_uneven_times_are_single_steps(modsel, series):
    months = [f"{2001 + i // 12}-{i % 12 + 1:02}-01" for i in TIMES]
    data = modsel.table(**series, month=months, uneven=np.sqrt(TIMES))
    expected = ar1_fit(design(series, "u"), series["y"], TIMES)[0]
    for column in ("month", "uneven"):
        result = modsel.json("fit", data, "y ~ u with ar=1", "--time", column)
        assert result["models"][0]["nll"] == approx(expected)
        assert ("uneven_times" in str(result["notes"])) == (column == "uneven")


def test_rows_at_one_time_fail_the_fit(modsel, series):
    data = modsel.table(**{**series, "t": TIMES // 2})
    models = modsel.models("rank", data, "y ~ u", "m: y ~ u with ar=1", "--time", "t")
    assert "rows 1 and 2 have the same time" in models["m"]["message"]


def test_weights_an_offset_and_a_transform_combine(modsel, series):
    w = np.exp(series["v"])
    data = modsel.table(**series, w=w, o=0.01 * series["v"])
    found = fit(modsel, data, "log(y) ~ u with ar=1", "--weights", "w", "--offset", "o")
    v = correlations(values(found, "noise")[1:], TIMES) / np.sqrt(np.outer(w, w))
    g = np.log(series["y"])
    nll = profile_nll(design(series, "u"), g - 0.01 * series["v"], v) + g.sum()
    assert found["nll"] == approx(nll)


@pytest.mark.parametrize(
    "model", ["y ~ u with ar=1 where u <= 0", "y = a + b*u with ar=1 where b <= 0"]
)
def test_bounds_hold(modsel, series, model):
    found = fit(modsel, modsel.table(**series), model)
    assert found["nll"] == approx(ar1_fit(design(series, ""), series["y"], TIMES)[0])
    assert values(found)[1] == 0


def test_a_nonlinear_formula_reaches_the_joint_maximum(modsel, series):
    y = series["y"] + 15 * np.exp(-TIMES / 8)
    found = fit(modsel, modsel.table(t=TIMES, y=y), "y = c + a*exp(-k*t) with ar=1")
    best = optimize.minimize_scalar(
        lambda k: ar1_fit(np.column_stack([np.ones(N), np.exp(-k * TIMES)]), y, TIMES)[0],
        bounds=(0.05, 0.3),
        options={"xatol": 1e-7},
    )
    assert found["nll"] == approx(best.fun, abs=1e-7)


def test_each_subset_has_its_own_autocorrelation(modsel, series):
    result = modsel.json("rank", modsel.table(**series), "subsets(y ~ ., keep=1) with ar=1")
    weights = {
        names: np.exp(-ar1_fit(design(series, names), series["y"], TIMES)[0]) / N ** (size / 2)
        for size in range(4)
        for names in itertools.combinations("tuv", size)
    }
    total = sum(weights.values())
    shares = {c: sum(w for names, w in weights.items() if c in names) / total for c in "tuv"}
    assert {term["name"]: term["weight"] for term in result["importance"]} == approx(
        shares, abs=1e-5
    )


def test_held_out_rows_leave_gaps(modsel, series):
    folds = TIMES % 3
    data = modsel.table(**series, f=folds)
    found = fit(modsel, data, "y ~ u with ar=1", "--fold-column", "f", "--criteria", "cv")
    x, y, squares = design(series, "u"), series["y"], 0
    for held in (folds == fold for fold in range(3)):
        beta = ar1_fit(x[~held], y[~held], TIMES[~held])[1]
        squares += np.sum((y[held] - x[held] @ beta) ** 2)
    assert found["scores"]["cv"] == approx(squares / N, rel=1e-5)


@pytest.mark.parametrize("criterion", ["cp", "gcv", "press", "evidence", "waic"])
def test_criteria_for_independent_errors_are_unavailable(modsel, series, criterion):
    data = modsel.table(**series)
    found = fit(modsel, data, "y ~ u with ar=1", "--criteria", f"bic,{criterion}")
    assert "not available with" in found["unavailable"][criterion]


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("lasso(y ~ .) with ar=1", "lasso model is not available with ar=1"),
        ("search(y ~ u, size=3) with ar=2", "search model is not available with ar=2"),
        ("y ~ u with ar=1, link=log", "needs the gaussian family"),
        ("y ~ u with ar=3", "ar takes 0, 1 or 2"),
    ],
)
def test_what_is_not_built_is_refused(modsel, series, model, words):
    assert words in modsel.run("fit", modsel.table(**series), model, status=1).stderr


@pytest.fixture
def known(modsel, series):
    v = 0.6 * np.exp(-abs(np.subtract.outer(series["v"], series["v"]))) + np.diag(0.2 + TIMES / N)
    np.savetxt(modsel.folder / "c.txt", v)
    return v


@pytest.mark.parametrize("model", ["y ~ u", "y = a + b*u"])
def test_dropped_and_held_out_rows_leave_the_covariance(modsel, series, known, model):
    kept = TIMES % 7 > 0
    data = modsel.table(**{**series, "y": np.where(kept, series["y"], np.nan)})
    found = fit(modsel, data, model, "--covariance", "c.txt", "--criteria", "bic,loo")
    x, y, v = design(series, "u", kept), series["y"][kept], known[kept][:, kept]
    beta, covariance, _ = gls(x, y, v)
    assert found["nll"] == approx(-stats.multivariate_normal(x @ beta, v).logpdf(y))
    assert values(found, field="se") == approx(np.sqrt(np.diag(covariance)))
    assert found["k"] == 2
    errors = [
        y[~rest] - x[~rest] @ gls(x[rest], y[rest], v[rest][:, rest])[0]
        for rest in ~np.eye(len(y), dtype=bool)
    ]
    assert found["scores"]["loo"] == approx(np.mean(np.square(errors)))


def test_subsets_use_the_covariance(modsel, series, known):
    args = ("subsets(y ~ ., keep=1)", "--covariance", "c.txt", "--no-recheck")
    result = modsel.json("rank", modsel.table(**series), *args)
    weights = {
        names: np.exp(-gls(design(series, names), series["y"], known)[2] / 2) / N ** (size / 2)
        for size in range(4)
        for names in itertools.combinations("tuv", size)
    }
    total = sum(weights.values())
    shares = {c: sum(w for names, w in weights.items() if c in names) / total for c in "tuv"}
    assert {term["name"]: term["weight"] for term in result["importance"]} == approx(
        shares, abs=1e-6
    )


def test_a_diagonal_covariance_is_a_column_of_sigmas(modsel, series):
    sigmas = 1 + TIMES / N
    np.savetxt(modsel.folder / "c.txt", np.diag(sigmas**2))
    args = (modsel.table(**series, s=sigmas), "log(y) ~ u", "--sigma-units", "response")
    expected = fit(modsel, *args, "--sigma", "s")["scores"]
    assert fit(modsel, *args, "--covariance", "c.txt")["scores"] == approx(expected)


@pytest.mark.parametrize(
    "text",
    [
        "2,0.5,0\r\n0.5,1,0\r\n0,0,1\r\n",
        "\ufeff# errors\n2;0,5;0\n\n0,5;1;0\n0;0;1",
        '"2"\t5e-1\t0\n.5\t1\t0\n0\t0\t1\n',
        "sep=;\n2;0.5;0\n0.5;1;\u22120\n0;0;1",
    ],
)
def test_spellings_of_a_matrix(modsel, text):
    (modsel.folder / "c.txt").write_bytes(text.encode())
    found = fit(modsel, modsel.table(y=[1, 2, 4]), "y = 2", "--covariance", "c.txt")
    density = stats.multivariate_normal([2, 2, 2], [[2, 0.5, 0], [0.5, 1, 0], [0, 0, 1]])
    assert found["nll"] == approx(-density.logpdf([1, 2, 4]))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1 0\n0 1", "wrong size: it is 2 by 2, but the table has 3 rows"),
        ("1 0 0\n0 1 0", "wrong size: it has 2 rows and 3 columns"),
        ("1 0 0\n0 1\n0 0 1", "line 2 is the wrong size"),
        ("1 0.5 0\n0 1 0\n0 0 1", "not symmetric: row 1, column 2"),
        ("1 2 0\n2 1 0\n0 0 1", "not positive definite"),
        ("0.1 0.3 0\n0.3 0.9 0\n0 0 1", "not positive definite"),
        ("1 0 0\n0 0 0\n0 0 1", "the variance of row 2 is 0"),
        ("a b c\n1 0 0\n0 1 0\n0 0 1", "line 1: 'a' is not a finite number"),
        ("#DIV/0!,0,0\n0,1,0\n0,0,1", "line 1: '#DIV/0!' is not a finite number"),
        ('"1,500",0,0\n0,1,0\n0,0,1', "'1,500' may mark thousands or decimals"),
        ("1 0 0\n0 nan 0\n0 0 1", "line 2: 'nan' is not a finite number"),
    ],
)
def test_a_bad_matrix_is_refused_with_the_reason(modsel, text, words):
    (modsel.folder / "c.txt").write_text(text)
    args = ("fit", modsel.table(y=[1, 2, 4]), "y ~ 1", "--covariance", "c.txt")
    assert words in modsel.run(*args, status=1).stderr


@pytest.mark.parametrize("text", ['"4,000",0.5\n0.5,"1,000.5"', "4.000;0,5\n0,5;1.000,5"])
def test_thousands_separators_in_a_matrix(modsel, text):
    (modsel.folder / "c.txt").write_text(text)
    found = fit(modsel, modsel.table(y=[1, 4]), "y = 2", "--covariance", "c.txt")
    density = stats.multivariate_normal([2, 2], [[4000, 0.5], [0.5, 1000.5]])
    assert found["nll"] == approx(-density.logpdf([1, 4]))


def test_forward_folds_follow_the_time(modsel, series):
    args = ("y ~ u", "--time", "t", "--scheme", "forward", "--criteria", "cv")
    expected = fit(modsel, modsel.table(**series), *args)["scores"]["cv"]
    backwards = modsel.table(**{name: column[::-1] for name, column in series.items()})
    assert fit(modsel, backwards, *args)["scores"]["cv"] == approx(expected)


def test_the_default_models_all_take_a_covariance(modsel, series, known):
    args = ("-y", "y", "--drop", "t", "--covariance", "c.txt")
    models = modsel.models("rank", modsel.table(**series), *args)
    assert {"null", "full"} <= set(models)
    assert {model["status"] for model in models.values()} == {"ok"}


def test_logloss_takes_each_held_out_row_at_its_marginal_variance(modsel, series, known):
    trains = TIMES % 4 > 0
    data = modsel.table(**series, trains=trains.astype(int))
    args = ("--covariance", "c.txt", "--train-column", "trains", "--metric", "logloss")
    x, y = design(series, "u"), series["y"]
    beta = gls(x[trains], y[trains], known[trains][:, trains])[0]
    losses = -stats.norm(x @ beta, np.sqrt(np.diag(known))).logpdf(y)
    assert fit(modsel, data, "y ~ u", *args)["scores"]["test"] == approx(losses[~trains].mean())
