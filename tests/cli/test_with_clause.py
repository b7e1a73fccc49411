"""The `with` clause, runs whose likelihoods differ, and the metric logloss."""

import csv
import io
import json

import numpy as np
import pytest
from scipy import optimize, special, stats

ROWS = 60
RANDOM = np.random.default_rng(16)
X = RANDOM.uniform(0, 2, ROWS)
Z = RANDOM.normal(size=ROWS)
W = RANDOM.uniform(0.5, 2, ROWS)
COUNTS = RANDOM.negative_binomial(2, 2 / (2 + np.exp(1 + X)))
POSITIVE = np.exp(0.5 * X + RANDOM.normal(0, 0.3, ROWS)) / 50
DESIGN = np.column_stack([np.ones(ROWS), X])
FOLDS = ("--by", "cv", "--folds", 4, "--scheme", "interleaved")
BOTH = "m: y ~ x with family=[poisson, negbin]"


@pytest.fixture
def counts(modsel):
    return modsel.table(y=COUNTS, x=X, z=Z)


def values(items):
    return {item["name"]: item["value"] for item in items}


def negbin_nll(point, rows, theta=None):
    theta = theta or np.exp(point[2])
    mean = np.exp(DESIGN[rows] @ point[:2])
    return -stats.nbinom.logpmf(COUNTS[rows], theta, theta / (theta + mean))


def poisson_nll(point, rows):
    return -stats.poisson.logpmf(COUNTS[rows], np.exp(DESIGN[rows] @ point[:2]))


def estimate(nll, rows=slice(None)):
    return optimize.minimize(lambda p: nll(p, rows).sum(), [1, 1, 0.5], jac="3-point", tol=1e-9)


def cross_validated(losses):
    fold = np.arange(ROWS) % 4
    return sum(losses(fold != k, fold == k).sum() for k in range(4)) / ROWS


def test_a_list_makes_one_candidate_for_each_family(modsel, counts):
    result = modsel.json("rank", counts, BOTH)
    negbin, poisson = result["models"]
    best = estimate(negbin_nll)
    assert (negbin["name"], negbin["model"]) == ("m[negbin]", "y ~ x with family=negbin")
    assert (negbin["family"], negbin["link"], negbin["k"]) == ("negbin", "log", 3)
    assert negbin["nll"] == pytest.approx(best.fun, rel=1e-9)
    assert values(negbin["noise"]) == pytest.approx({"theta": np.exp(best.x[2])}, rel=1e-5)
    assert poisson["nll"] == pytest.approx(estimate(poisson_nll).fun, rel=1e-9)
    assert (poisson["family"], poisson["k"], poisson["noise"]) == ("poisson", 2, [])
    assert "family" not in result["data"]


def test_a_fixed_noise_parameter_is_not_counted(modsel, counts):
    (model,) = modsel.json("fit", counts, "y ~ x with theta=5, family=negbin")["models"]
    best = estimate(lambda point, rows: negbin_nll(point, rows, 5))
    assert (model["k"], values(model["noise"])) == (2, {"theta": 5})
    assert model["nll"] == pytest.approx(best.fun, rel=1e-9)


def test_a_plain_gaussian_model_lists_its_estimated_sigma(modsel, counts):
    (model,) = modsel.json("fit", counts, "y ~ x", "--no-recheck")["models"]
    assert values(model["noise"]) == pytest.approx({"sigma": np.sqrt(model["rss"] / ROWS)})
    (model,) = modsel.json("fit", counts, "y ~ x", "--sigma", 2, "--no-recheck")["models"]
    assert model["noise"] == []


def test_lists_combine_with_ranges_in_a_file(modsel, counts):
    (modsel.folder / "m.txt").write_text(
        "m: y ~ poly(x, 1..2) with family=[poisson, negbin], link=[log]\n"
        "f: y = a + b*x with family=poisson where b >= 0\n"
        "bad: y ~ x with family=binomial\n"
    )
    models = modsel.models("rank", counts, "--models", "m.txt")
    families = ("poisson", "negbin")
    assert set(models) == {"f", "bad", *(f"m[{d},{f},log]" for d in (1, 2) for f in families)}
    assert models["f"]["nll"] == pytest.approx(models["m[1,poisson,log]"]["nll"])
    assert models["bad"]["status"] == "invalid"


def test_options_are_defaults(modsel, counts):
    typed = ("a: y ~ x", "b: y ~ x with family=negbin", "c: y ~ x with link=log")
    models = modsel.models("rank", counts, *typed, "--family", "poisson", "--link", "square")
    assert {name: (model["family"], model["link"]) for name, model in models.items()} == {
        "a": ("poisson", "square"),
        "b": ("negbin", "square"),
        "c": ("poisson", "log"),
    }


@pytest.mark.parametrize(
    "model", ["y ~ with", "y ~ 1 + with", "y = a + b*with", "y = with_ + with*b where b = 1"]
)
def test_with_is_also_a_name(modsel, model):
    data = modsel.table(**{"y": COUNTS, "with": X})
    text, _, where = model.partition(" where ")
    stated = f"{text} with family=poisson" + (f" where {where}" if where else "")
    (plain,) = modsel.json("fit", data, model, "--family", "poisson")["models"]
    (clause,) = modsel.json("fit", data, stated)["models"]
    assert plain["nll"] == clause["nll"] == pytest.approx(estimate(poisson_nll).fun)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("y ~ x with", "a setting"),
        ("y ~ x with family=", "a value"),
        ("y ~ x with family=[]", "a value"),
        ("y ~ x with family=[poisson", "a comma or ]"),
        ("y ~ x with family=normal", "family takes"),
        ("y ~ x with link=cube", "link takes"),
        ("y ~ x with colour=red", "no setting 'colour'"),
        ("y ~ x with link=log, link=log", "set twice"),
        ("y ~ x with theta=2", "belongs to family=negbin"),
        ("y ~ x with family=negbin, theta=-1", "positive number"),
        ("y = a*x where a > 0 with family=poisson", "before `where`"),
        ("lasso(y ~ . with family=poisson)", "after the )"),
        ("sqrt(y) ~ x with family=poisson", "cannot be transformed"),
        ("y = exp(a*x) with family=poisson", "second exp"),
        ("y ~ x with family=[poisson, binomial]", "in row"),
        ("y ~ x with family=[poisson, multinomial]", "cannot be in one run"),
    ],
)
def test_a_wrong_clause_is_explained(modsel, counts, model, cause):
    assert cause in modsel.run("rank", counts, model, status=1).stderr


@pytest.mark.parametrize("search", ["subsets(y ~ .)", "stepwise(y ~ .)", "search(y ~ x, size=3)"])
def test_a_member_can_be_typed(modsel, counts, search):
    member = modsel.json("rank", counts, f"{search} with family=poisson")["models"][0]
    (typed,) = modsel.json("fit", counts, member["model"])["models"]
    assert typed["family"] == "poisson"
    assert typed["nll"] == pytest.approx(member["nll"])


def test_importance_covers_every_family(modsel, counts):
    result = modsel.json("rank", counts, "subsets(y ~ .) with family=[poisson, negbin]")
    assert result["selected"] == "x with family=negbin"
    for term in result["importance"]:
        holders = [m for m in result["models"] if term["name"] in values(m["parameters"])]
        assert term["weight"] == pytest.approx(sum(model["weight"] for model in holders))


def test_a_probability_is_not_compared_with_a_density(modsel, counts):
    mixed = "m: y ~ x with family=[negbin, gaussian]"
    result = modsel.json("rank", counts, mixed, "--criteria", "all", "--folds", 4)
    assert (result["ranked_by"], result["metric"]) == ("cv", "mse")
    for model in result["models"]:
        assert set(model["scores"]) <= {"cv", "loo", "edf"}
        assert "pareto" not in model
    alone = modsel.json(
        "rank", counts, "y ~ x", "--family", "negbin", "--metric", "mse", *FOLDS[:4]
    )["models"][0]
    (negbin,) = (model for model in result["models"] if model["family"] == "negbin")
    assert negbin["scores"]["cv"] == alone["scores"]["cv"]
    assert "densities" in modsel.run("rank", counts, mixed, "--metric", "logloss", status=2).stderr


def test_csv_keeps_sums_of_squares_apart_from_deviances(modsel, counts):
    text = modsel.run("rank", counts, "y ~ x with family=[gaussian, negbin]", "--format", "csv")
    rows = {row["family"]: row for row in csv.DictReader(io.StringIO(text.stdout))}
    assert rows["gaussian"]["deviance"] == rows["negbin"]["rss"] == ""
    assert float(rows["gaussian"]["rss"]) == pytest.approx(np.linalg.lstsq(DESIGN, COUNTS)[1][0])
    assert rows["negbin"]["noise"].startswith("theta=")


def test_the_same_curve_under_another_noise_is_another_fit(modsel):
    data = modsel.table(y=[3, 4, 5, 4] * 5)
    models = modsel.models("rank", data, "m: y ~ 1 with family=[poisson, negbin]")
    assert models["m[negbin]"]["nll"] == pytest.approx(models["m[poisson]"]["nll"], abs=1e-4)
    assert "same_as" not in models["m[negbin]"]


def test_a_noise_parameter_makes_a_model_less_simple(modsel):
    data = modsel.table(y=[0, 7, 2, 4, 1, 5, 3, 6, 2, 1, 8, 3] * 2)
    typed = "m: y ~ 1 with family=[negbin, poisson]"
    result = modsel.json("rank", data, typed, *FOLDS, "--rule", "1se")
    assert result["selected"] == "m[poisson]"
    assert all(model["pareto"] for model in result["models"])


def test_logloss_uses_the_noise_of_each_training_fit(modsel, counts):
    result = modsel.json("rank", counts, BOTH, *FOLDS)
    assert result["metric"] == "logloss"
    for model, nll in zip(result["models"], (negbin_nll, poisson_nll), strict=True):
        wanted = cross_validated(lambda train, test, nll=nll: nll(estimate(nll, train).x, test))
        assert model["scores"]["cv"] == pytest.approx(wanted, rel=1e-6)


def lognormal_nll(train, test, penalty=0.0):
    """Weighted ridge regression of log(y), on a column that is not standardised."""
    weighted = DESIGN[train].T * W[train]
    gram = weighted @ DESIGN[train] + np.diag([0, penalty * W[train].sum()])
    fitted = DESIGN @ np.linalg.solve(gram, weighted @ np.log(POSITIVE[train]))
    variance = np.mean((W * (np.log(POSITIVE) - fitted) ** 2)[train])
    return -stats.lognorm.logpdf(POSITIVE, np.sqrt(variance / W), scale=np.exp(fitted))[test]


def test_logloss_includes_weights_and_the_jacobian(modsel):
    data = modsel.table(y=POSITIVE, x=X, w=W)
    options = (*FOLDS, "--weights", "w", "--metric", "logloss")
    result = modsel.json("rank", data, "log(y) ~ 1", "log(y) ~ x", *options, "--nested")
    wanted = cross_validated(lognormal_nll)
    assert wanted < 0
    assert result["selected"] == "log(y) ~ x"
    assert result["models"][0]["scores"]["cv"] == pytest.approx(wanted)
    assert result["nested"]["score"] == pytest.approx(wanted)
    searched = modsel.json("rank", data, "subsets(log(y) ~ x)", *options)
    assert searched["models"][0]["scores"]["cv"] == pytest.approx(wanted)


def test_logloss_tunes_a_penalty(modsel):
    data = modsel.table(y=POSITIVE, x=X, w=W)
    model = "ridge(log(y) ~ x, lambda=[1, 0.1], standardize=false)"
    (found,) = modsel.json("fit", data, model, *FOLDS, "--weights", "w", "--metric", "logloss")[
        "models"
    ]
    for point in found["tuning"]["path"]:
        wanted = cross_validated(lambda a, b, point=point: lognormal_nll(a, b, point["lambda"]))
        assert point["score"] == pytest.approx(wanted)


def test_logloss_of_test_rows_counts_the_ways_of_succeeding(modsel):
    trials, train = np.full(ROWS, 40), np.arange(ROWS) < 40
    successes = np.minimum(COUNTS, trials)
    data = modsel.table(y=successes / trials, n=trials, t=train.astype(int))
    options = ("--weights", "n", "--train-column", "t", "--metric", "logloss")
    (model,) = modsel.json("fit", data, "y ~ 1 with family=binomial", *options)["models"]
    chance = special.expit(model["parameters"][0]["value"])
    wanted = -stats.binom.logpmf(successes, trials, chance)[~train].mean()
    assert model["scores"]["test"] == pytest.approx(wanted)


def test_correlated_rows_are_scored_by_their_marginal_density(modsel):
    y, train = np.cumsum(Z) / 3 + W, np.arange(ROWS) < 45
    data = modsel.table(y=y, t=train.astype(int))
    result = modsel.json("rank", data, "y ~ 1 with ar=[0, 1]", "--train-column", "t")
    assert result["metric"] == "logloss"
    for model in result["models"]:
        mean, sigma = model["parameters"][0]["value"], values(model["noise"])["sigma"]
        wanted = -stats.norm.logpdf(y[~train], mean, sigma).mean()
        assert model["scores"]["test"] == pytest.approx(wanted)


def test_a_saved_average_keeps_each_member_s_family(modsel, counts):
    model = "y ~ x with family=[gaussian, negbin]"
    modsel.run("rank", counts, model, "--final", "average", "--level", 0.999, "--save", "m.json")
    members = json.loads((modsel.folder / "m.json").read_text())["predictor"]["members"]
    assert {member["family"] for member in members} == {"gaussian", "negbin"}
    line = DESIGN @ np.linalg.lstsq(DESIGN, COUNTS)[0]
    curve = np.exp(DESIGN @ estimate(negbin_nll).x[:2])
    found = modsel.json("predict", "m.json", counts)["predictions"]
    assert found == pytest.approx((line + curve) / 2, rel=1e-5)


def test_logloss_of_each_continuous_family_is_its_density(modsel):
    train = np.arange(ROWS) < 45
    data = modsel.table(y=POSITIVE, x=X, t=train.astype(int))
    typed = "m: y ~ x with family=[student, gamma]"
    models = modsel.models("rank", data, typed, "--train-column", "t")
    student, gamma = models["m[student]"], models["m[gamma]"]
    centre, noise = DESIGN @ [*values(student["parameters"]).values()], values(student["noise"])
    wanted = -stats.t.logpdf(POSITIVE, noise["nu"], centre, noise["sigma"])
    assert student["scores"]["test"] == pytest.approx(wanted[~train].mean())
    mean = np.exp(DESIGN @ [*values(gamma["parameters"]).values()])
    shape = values(gamma["noise"])["shape"]
    wanted = -stats.gamma.logpdf(POSITIVE, shape, scale=mean / shape)
    assert gamma["scores"]["test"] == pytest.approx(wanted[~train].mean())


@pytest.mark.parametrize("model", ["y ~ x", "lasso(y ~ x + z)"])
def test_logloss_of_classes_is_half_their_deviance(modsel, model):
    data = modsel.table(y=np.array(["a", "b", "c"])[np.digitize(X + Z / 2, [0.7, 1.3])], x=X, z=Z)
    logloss, deviance = (
        modsel.json("fit", data, model, *FOLDS, "--metric", metric)["models"][0]["scores"]["cv"]
        for metric in ("logloss", "deviance")
    )
    assert logloss == pytest.approx(deviance / 2)


def test_a_long_file_keeps_each_line_s_likelihood(modsel, counts):
    lines = ["y ~ x with family=binomial", BOTH, "f: y = a + b*x with family=negbin"]
    (modsel.folder / "short.txt").write_text("\n".join(lines))
    (modsel.folder / "long.txt").write_text("\n".join(lines + ["y = 1"] * 2000))
    short = modsel.models("rank", counts, "--models", "short.txt")
    long = modsel.models("rank", counts, "--models", "long.txt", "--family", "poisson")
    assert short["short:1"]["status"] == long["long:1"]["status"] == "invalid"
    for name in ("m[poisson]", "m[negbin]", "f"):
        for field in ("family", "nll", "noise"):
            assert short[name][field] == long[name][field]


def test_a_study_s_truth_has_the_family_of_the_options(modsel):
    study = ("study", "--truth", "y = 1 + x", "--draw", "x ~ uniform(0, 1)", "--rows", 30)
    done = modsel.run(*study, "--repeats", 2, "--family", "poisson", "y ~ x with family=gaussian")
    assert "poisson noise" in done.stdout
    done = modsel.run(*study, "--sigma", 1, "y ~ x with family=poisson", status=1)
    assert "cannot fit every response" in done.stderr
