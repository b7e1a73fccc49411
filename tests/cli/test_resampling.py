"""Splits, metrics and leave-one-out, against the same sums made in numpy and scipy."""

import numpy as np
import pytest
from scipy import optimize, stats

ROWS = 41
RANDOM = np.random.default_rng(5)
X = RANDOM.uniform(1, 3, ROWS)
Y = np.exp(0.5 * X + RANDOM.normal(0, 0.2, ROWS))
W = RANDOM.uniform(0.5, 2, ROWS)
GROUP = RANDOM.integers(0, 12, ROWS)
DESIGN = np.column_stack([np.ones(ROWS), X])
ONES = np.ones(ROWS)


@pytest.fixture
def data(modsel):
    return modsel.table(y=Y, x=X, w=W, g=GROUP)


def line(train, y=Y, w=ONES):
    root = np.sqrt(w[train])
    return DESIGN @ np.linalg.lstsq(DESIGN[train] * root[:, None], y[train] * root, rcond=None)[0]


def metric_of(name, y, predicted, w):
    mse = np.average((y - predicted) ** 2, weights=w)
    return {
        "mse": mse,
        "rmse": np.sqrt(mse),
        "mae": np.average(abs(y - predicted), weights=w),
        "r2": 1 - mse / np.average((y - np.average(y, weights=w)) ** 2, weights=w),
    }[name]


@pytest.mark.parametrize("metric", ["mse", "rmse", "mae", "r2"])
def test_weighted_metrics_and_aggregates_on_the_folds_that_split_prints(modsel, data, metric):
    options = ["--folds", 4, "--group", "g", "--weights", "w", "--seed", 9]
    folds = np.array(modsel.json("split", data, *options)["assignment"])
    held = [folds == fold for fold in range(1, 5)]
    predicted = sum(np.where(rows, line(~rows, w=W), 0) for rows in held)
    own = np.array([metric_of(metric, Y[rows], predicted[rows], W[rows]) for rows in held])
    wanted = {
        "pooled": metric_of(metric, Y, predicted, W),
        "mean": own.mean(),
        "median": np.median(own),
        "worst": own.min() if metric == "r2" else own.max(),
    }
    for aggregate, value in wanted.items():
        how = ["--by", "cv", "--metric", metric, "--aggregate", aggregate]
        model = modsel.models("rank", data, "m: y ~ x", *options, *how)["m"]
        assert model["scores"]["cv"] == pytest.approx(value, rel=1e-10)
        if aggregate == "pooled" and metric != "r2":
            spread = np.average((own - value) ** 2, weights=[W[rows].sum() for rows in held])
            assert model["score_se"]["cv"] == pytest.approx(np.sqrt(spread / 3), rel=1e-10)


def test_repeats_pool_their_rows(modsel, data):
    options = ["--folds", 3, "--repeats", 2]
    rows = modsel.run("split", data, *options, "--format", "csv").stdout.splitlines()[1:]
    repeats = np.array([row.split(",")[1:] for row in rows], dtype=int).T
    losses = [(Y - line(f != k))[f == k] ** 2 for f in repeats for k in (1, 2, 3)]
    model = modsel.models("rank", data, "m: y ~ x", "--by", "cv", *options)["m"]
    assert model["scores"]["cv"] == pytest.approx(np.concatenate(losses).mean(), rel=1e-10)


def test_auc_and_error_count_ties_and_trials(modsel):
    p = RANDOM.integers(1, 10, ROWS) / 10
    trials = RANDOM.integers(1, 5, ROWS)
    wins = RANDOM.binomial(trials, p)
    data = modsel.table(y=wins / trials, p=p, n=trials)
    successes, failures = np.repeat(p, wins), np.repeat(p, trials - wins)
    wanted = {
        "auc": stats.mannwhitneyu(successes, failures).statistic / len(successes) / len(failures),
        "error": (sum(successes <= 0.5) + sum(failures > 0.5)) / trials.sum(),
    }
    options = ["-y", "y", "--family", "binomial", "--weights", "n"]
    for metric, value in wanted.items():
        model = modsel.models("rank", data, "m: given(p)", *options, "--metric", metric)["m"]
        assert model["scores"]["cv"] == pytest.approx(value, rel=1e-12)


def test_holdout_fits_ranks_tests_and_then_refits_on_everything(modsel, data):
    options = ["--holdout", "50,20,20,10"]
    part = np.array(modsel.json("split", data, *options)["assignment"])
    result = modsel.json("rank", data, "y ~ x", *options, "--save", "m.json")
    assert result["ranked_by"] == "validation"
    losses = (Y - line(part == "train")) ** 2
    model = result["models"][0]
    for name in ("validation", "test"):
        assert model["scores"][name] == pytest.approx(losses[part == name].mean(), rel=1e-10)
        assert model["score_se"][name] == pytest.approx(stats.sem(losses[part == name]), rel=1e-9)
    assert modsel.json("predict", "m.json", data)["predictions"] == pytest.approx(line(ONES > 0))


def test_rows_set_apart_for_testing_are_never_learnt_from(modsel):
    data = modsel.table(y=Y, x=X, t=(GROUP < 8).astype(int))
    modsel.run("rank", data, "y ~ x", "--train-column", "t", "--save", "m.json")
    assert modsel.json("predict", "m.json", data)["predictions"] == pytest.approx(line(GROUP < 8))


def test_split_leaves_out_the_rows_that_rank_drops(modsel):
    data = modsel.table(y=[1, 2, 3, 4, 5, 6, 7], x=[1, "NA", 3, 4, 5, 6, 7])
    found = modsel.json("split", data, "y ~ x", "--folds", 2, "--scheme", "forward")
    assert found["assignment"] == ["train", None, "train", 1, 1, 2, 2]


def test_press_by_leverages_equals_refitting(modsel, data):
    press = sum(W[i] * (Y - line(np.arange(ROWS) != i, w=W))[i] ** 2 for i in range(ROWS))
    options = ["--weights", "w", "--criteria", "press,loo"]
    for model in modsel.models("rank", data, "y ~ x", "y = a + b*x", *options).values():
        assert model["scores"]["press"] == pytest.approx(press, rel=1e-8)
        assert model["scores"]["loo"] == pytest.approx(press / ROWS, rel=1e-8)


def test_loo_of_a_log_model_smears_each_refit(modsel, data):
    losses, press = [], 0
    for i in range(ROWS):
        others = np.arange(ROWS) != i
        fitted = line(others, np.log(Y))
        press += (np.log(Y) - fitted)[i] ** 2
        losses.append((Y[i] - np.exp(fitted[i]) * np.mean((Y / np.exp(fitted))[others])) ** 2)
    model = modsel.models("rank", data, "m: log(y) ~ x", "--criteria", "press,loo")["m"]
    assert model["scores"]["press"] == pytest.approx(press, rel=1e-10)
    assert model["scores"]["loo"] == pytest.approx(np.mean(losses), rel=1e-10)


def test_loo_of_a_glm_is_its_mean_deviance(modsel):
    counts = np.round(Y)
    means = np.empty(ROWS)
    for i in range(ROWS):
        x, y = np.delete(DESIGN, i, 0), np.delete(counts, i)
        root = optimize.root(lambda b, x=x, y=y: x.T @ (y - np.exp(x @ b)), [0, 0.5], tol=1e-12)
        means[i] = np.exp(DESIGN[i] @ root.x)
    options = ["--family", "poisson", "--by", "loo"]
    model = modsel.models("rank", modsel.table(y=counts, x=X), "m: y ~ x", *options)["m"]
    deviances = 2 * (counts * np.log(counts / means) - counts + means)
    assert model["scores"]["loo"] == pytest.approx(deviances.mean(), rel=1e-6)


def test_only_a_leverage_of_exactly_one_takes_press_away(modsel):
    x, y = np.array([1, 2, 3, 4, 5, 1e8]), np.array([1.1, 1.9, 3.2, 3.9, 5.1, 7])
    data = modsel.table(y=y, x=x, site=list("aabbcd"))
    models = modsel.models("rank", data, "far: y ~ x", "lone: y ~ site", "--criteria", "press")
    fits = [np.polyfit(np.delete(x, i), np.delete(y, i), 1) for i in range(6)]
    press = sum((y[i] - np.polyval(fit, x[i])) ** 2 for i, fit in enumerate(fits))
    assert models["far"]["scores"]["press"] == pytest.approx(press, rel=1e-8)
    assert "rows 5, 6 have a leverage of 1" in models["lone"]["unavailable"]["press"]
    assert "leverage_one" in [warning["name"] for warning in models["lone"]["warnings"]]


def test_an_impossible_prediction_is_never_averaged_away(modsel):
    data = modsel.table(y=[9, 6.2, 3.9, 2, 1.1, 8], x=[0, 1, 2, 3, 4, 9])
    options = ["--criteria", "cv", "--folds", 6, "--link", "square"]
    model = modsel.models("rank", data, "m: y ~ x", *options)["m"]
    assert "cv" not in model["scores"]
    assert "row 6" in model["unavailable"]["cv"]


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--folds 42", 1, "41 rows"),
        ("--folds 13 --group g", 1, "groups"),
        ("--fold-column g --folds 3", 2, "leave out --folds"),
        ("--holdout 70,20,20", 2, "add up"),
        ("--holdout 100", 2, "two, three or four"),
        ("--repeats 2 --scheme blocks", 2, "same ones"),
        ("--metric auc", 2, "binomial"),
        ("--metric nope", 2, "rmse"),
    ],
)
def test_a_bad_split_is_refused(modsel, data, options, status, cause):
    done = modsel.run("rank", data, "y ~ x", "--by", "cv", *options.split(), status=status)
    assert cause in done.stderr


def test_choosing_among_noise_gains_nothing_when_nested(modsel):
    noise = np.random.default_rng(2).normal(size=(1001, 50)).round(4)
    data = modsel.table(y=noise[0], **{f"x{j}": noise[j] for j in range(1, 1001)})
    models = ["stepwise(y ~ .)", "lasso(y ~ .)", "ridge(y ~ .)"]
    nested = modsel.json("rank", data, *models, "--nested", "--folds", 5)["nested"]
    assert nested["score"] >= noise[0].var()
    assert sum(winner["count"] for winner in nested["chosen"]) == 5


def test_a_test_file_needs_no_fold_column(modsel):
    x, y = np.random.default_rng(1).standard_normal((2, 12))
    train = modsel.table(x=x[:9], y=y[:9], fold=np.arange(9) % 3)
    run = ("rank", train, "y ~ x", "--by", "cv", "--fold-column", "fold")
    tested = modsel.models(*run, "--test", modsel.table("new.csv", x=x[9:], y=y[9:]))["y ~ x"]
    misses = y[9:] - np.polyval(np.polyfit(x[:9], y[:9], 1), x[9:])
    assert tested["scores"]["test"] == pytest.approx(np.mean(misses**2))
    assert tested["scores"]["cv"] == modsel.models(*run)["y ~ x"]["scores"]["cv"]
