"""Saved models and studies under structured errors, against their marginal distributions."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

N = 120
UNBIASED = N / (N - 2)  # for an estimated scale, as in least squares


@pytest.fixture
def table():
    random = np.random.default_rng(5)
    x, g = random.uniform(1, 5, N), np.arange(N) // 8
    effects = random.normal(size=(2, 15))
    y = 10 + 4 * x + 2 * effects[0, g] + effects[1, g] * x + 0.3 * x * random.normal(size=N)
    return {"x": x, "z": x + random.uniform(size=N), "g": g, "y": y}


def random_slope_variance(noise, table, fitted):
    first, second = noise["sd[(Intercept)]"], noise["sd[x]"] * table["x"]
    shared = first**2 + second**2 + 2 * noise["cor[(Intercept),x]"] * first * second
    return noise["sigma"] ** 2 + shared


@pytest.mark.parametrize(
    ("clause", "variance"),
    [
        ("ar=1", lambda noise, table, fitted: noise["sigma"] ** 2 * UNBIASED),
        (
            "sigma=s*fitted^p",
            lambda noise, table, fitted: (noise["s"] * fitted ** noise["p"]) ** 2 * UNBIASED,
        ),
        (
            "sigma=sqrt(1 + (s*z)^2)",
            lambda noise, table, fitted: 1 + (noise["s"] * table["z"]) ** 2,
        ),
        ("random=(1 + x | g)", random_slope_variance),
    ],
)
def test_saved_intervals_use_the_marginal_variance(modsel, table, clause, variance):
    data = modsel.table(**table)
    fit = modsel.json("fit", data, f"y ~ x with {clause}", "--save", "m.json")["models"][0]
    noise = {item["name"]: item["value"] for item in fit["noise"]}
    new = {"x": np.array([0.0, 3.0]), "z": np.array([2.0, 7.0])}
    found = modsel.json("predict", "m.json", modsel.table("new.csv", **new))
    fitted = np.array(found["predictions"])
    spread = np.broadcast_to(variance(noise, new, fitted), 2)
    dof = len(set(table["g"])) - 1 if "random" in clause else N - 2
    quantile = stats.norm.ppf(0.975) if "sqrt" in clause else stats.t.ppf(0.975, dof)
    widths = (np.array(found["upper"]) - fitted) / quantile
    # At x = 0 the variance of the mean is that of the intercept.
    assert widths[0] ** 2 == approx(spread[0] + fit["parameters"][0]["se"] ** 2)
    assert spread[1] < widths[1] ** 2 < 1.3 * spread[1]


def test_a_column_that_only_the_variance_reads_is_optional(modsel, table):
    modsel.run("fit", modsel.table(**table), "y ~ x with sigma=s*z", "--save", "m.json")
    done = modsel.run("predict", "m.json", modsel.table("new.csv", x=[1]), "--format", "json")
    assert "no intervals without column 'z'" in done.stderr
    assert "upper" not in done.stdout


def test_a_known_covariance_gives_a_new_row_no_interval(modsel, table):
    np.savetxt(modsel.folder / "c.txt", 30 * np.eye(N) + 1)
    data = modsel.table(**table)
    modsel.run("fit", data, "y ~ x", "--covariance", "c.txt", "--save", "m.json")
    assert "upper" not in modsel.json("predict", "m.json", data)


LAGS = abs(np.subtract.outer(np.arange(N), np.arange(N)))
SAME_GROUP = np.kron(np.eye(15), np.ones((8, 8)))
SLOPES = "random=(1 + x | g), `sd[(Intercept)]`=2, `sd[x]`=1, `cor[(Intercept),x]`=-0.5"


@pytest.mark.parametrize(
    ("options", "covariance"),
    [
        (["y = 3 with ar=1, ar1=0.8", "--sigma", 2], lambda x: 4 * 0.8**LAGS),
        (["y = 3 with ar=2, ar1=0, ar2=0.64", "--sigma", 1], lambda x: 0.8**LAGS * (1 - LAGS % 2)),
        (["y = 3 with sigma=fitted*x"], lambda x: np.diag(9 * x**2)),
        (["y = 3 with random=g, sd=2", "--sigma", 0.5], lambda x: 4 * SAME_GROUP + np.eye(N) / 4),
        (
            [f"y = 3 with {SLOPES}", "--sigma", 1],
            lambda x: SAME_GROUP * (4 + np.outer(x, x) - np.add.outer(x, x)) + np.eye(N),
        ),
        (["y = 3", "--covariance", "c.txt"], lambda x: np.eye(N) + 1),
    ],
)
def test_a_study_draws_the_true_errors(modsel, table, options, covariance):
    v = covariance(table["x"])
    np.savetxt(modsel.folder / "c.txt", v)
    args = ("--data", modsel.table(**table), "--repeats", 1000, "--criteria", "bic")
    model = modsel.json("study", "y ~ 1", *args, "--truth", *options)["models"][0]
    assert model["study"]["noise"] == approx(np.diag(v).mean())
    assert model["study"]["variance"] == approx(v.mean(), rel=0.15)


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        (["y ~ x", "--truth", "y = x with ar=1", "--sigma", 1], 1, "ar1 needs a value"),
        (["y ~ x", "--truth", "y = x with ar=1, ar1=1", "--sigma", 1], 1, "stationary"),
        (["y ~ x with ar=1, ar1=0.5"], 1, "only a study's --truth"),
        (["y ~ x with ar=1"], 2, "the bootstrap draws rows independently"),
    ],
)
def test_impossible_studies_are_refused(modsel, table, args, status, words):
    assert (
        words in modsel.run("study", *args, "--data", modsel.table(**table), status=status).stderr
    )


SAVE = ("--by", "bic", "--no-recheck", "--save", "m.json")
STRUCTURES = [
    (" with ar=1", ()),
    (" with sigma=s*x^p", ()),
    (" with random=g", ()),
    (" with random=(1 + x | g)", ()),
    ("", ("--covariance", "c.txt")),
]


@pytest.fixture
def data(modsel, table):
    np.savetxt(modsel.folder / "c.txt", 16 * SAME_GROUP + np.diag(table["x"]))
    u, v = np.random.default_rng(6).normal(size=(2, N))
    return modsel.table(**table, u=u, v=v)


@pytest.mark.parametrize(("clause", "options"), STRUCTURES)
def test_a_search_weighs_the_subsets_that_it_does_not_keep_under_their_errors(
    modsel, data, clause, options
):
    subsets = ["", "x", "u", "v", "xu", "xv", "uv", "xuv"]
    typed = [f"m{names}: y ~ {' + '.join(names) or 1}{clause}" for names in subsets]
    options = (*options, "--by", "bic", "--no-recheck")
    models = modsel.models("rank", data, *typed, *options)
    found = modsel.json("rank", data, f"subsets(y ~ x + u + v, keep=1){clause}", *options)
    shares = {c: sum(m["weight"] for name, m in models.items() if c in name) for c in "xuv"}
    assert {term["name"]: term["weight"] for term in found["importance"]} == approx(
        shares, abs=1e-5
    )


@pytest.mark.parametrize(("clause", "options"), STRUCTURES)
def test_formulas_terms_and_subsets_score_predict_and_study_alike(modsel, data, clause, options):
    criteria = "aic,aicc,bic,hqic,mdl,cv,loo"
    truth = ("--truth", "y = 10 + 4*x" + ("" if options else " with sigma=0.3*x"))
    results = []
    for model in "y ~ x", "y = a + b*x", "subsets(y ~ x)":
        args = (model + clause, *options)
        ranked = modsel.json("rank", data, *args, "--criteria", criteria, *SAVE)
        predicted = modsel.json("predict", "m.json", data)
        study = modsel.json("study", *args, "--data", data, *truth, "--repeats", 20)
        results.append(
            [ranked["models"][0]["scores"][name] for name in criteria.split(",")]
            + predicted["predictions"]
            + ([] if options else predicted["upper"])
            + [min(m["study"]["bias2"] for m in study["models"])]
        )
    assert results[1] == approx(results[0], rel=1e-5)
    assert results[2] == approx(results[0], rel=1e-5)
