"""Penalised fits on a large factor or a sparse matrix agree with those on the dense columns."""

import numpy as np
import pytest
from scipy import sparse

import modsel

ROWS = 900
OPTIONS = {"by": "aic", "criteria": "aic", "scheme": "interleaved", "folds": 3, "quiet": True}
FAMILIES = ["gaussian", "binomial", "poisson", "gamma"]


def fit(data, model, **options):
    (result,) = modsel.rank(data, model, **OPTIONS, **options).to_dict()["models"]
    assert result["status"] == "ok"
    return result


def coefficients(result, names):
    values = {item["name"]: item["value"] for item in result["parameters"]}
    return np.array([values.get(name, 0) for name in names])


def response(random, eta, family):
    if family == "binomial":
        return (random.logistic(size=len(eta)) < eta) * 1.0
    if family == "poisson":
        return random.poisson(np.exp(eta / 2)) * 1.0
    if family == "gamma":
        return random.gamma(5, np.exp(eta / 2) / 5)
    return eta + random.normal(size=len(eta))


def with_factors(family, *level_counts):
    """The same table with factors and with their dummies. Every level is in every fold."""
    random = np.random.default_rng(1)
    numbers = {"u": random.normal(size=ROWS), "v": random.normal(1000, 1, ROWS)}
    coded, dense, names = dict(numbers), dict(numbers), list(numbers)
    eta = numbers["u"] / 2
    for factor, count in zip("gh", level_counts, strict=False):
        codes = np.column_stack([random.permutation(ROWS // 3) for _ in range(3)]).ravel() % count
        eta = eta + random.normal(0, 0.7, count)[codes]
        coded[factor] = np.array([f"L{code:03}" for code in codes])
        dense |= {f"{factor}{level}": (codes == level) * 1.0 for level in range(1, count)}
        names += [f"{factor}[L{level:03}]" for level in range(1, count)]
    rest = {"y": response(random, eta, family)}
    return coded | rest, ["(Intercept)", *names], dense | rest, ["(Intercept)", *dense]


def assert_same(ours, our_names, theirs, their_names, tolerance=1e-7):
    assert coefficients(ours, our_names) == pytest.approx(
        coefficients(theirs, their_names), rel=1e-6, abs=tolerance
    )
    assert ours["df"] == pytest.approx(theirs["df"], rel=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("level_counts", [(150,), (100, 60)])
@pytest.mark.parametrize("method", ["lasso", "enet", "ridge"])
def test_a_factor_fits_as_its_dummies_do(family, level_counts, method):
    coded, names, dense, dense_names = with_factors(family, *level_counts)
    options = {"family": family} | ({"link": "log"} if family == "gamma" else {})
    model = f"{method}(y ~ ., lambda=0.0047)"
    # With a link that is not canonical, both solvers' last step converges only linearly.
    tolerance = 1e-6 if family == "gamma" else 1e-7
    ours, theirs = fit(coded, model, **options), fit(dense, model, **options)
    assert_same(ours, names, theirs, dense_names, tolerance)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize(
    "model",
    [
        "lasso(y ~ ., lambda=0.021, relax=true)",
        "lasso(y ~ ., lambda=0.0021, standardize=false)",
        "enet(y ~ ., lambda=0.021, free=u)",
        "bridge(y ~ ., lambda=0.021, q=1.5)",
    ],
)
def test_arguments_weights_and_offsets_act_alike(family, model):
    coded, names, dense, dense_names = with_factors(family, 150)
    random = np.random.default_rng(2)
    extra = {"w": random.uniform(0.5, 2, ROWS), "o": random.normal(0, 0.2, ROWS)}
    extra["y"] = coded["y"] + 1
    options = {"family": family, "weights": "w", "offset": "o"}
    ours, theirs = fit(coded | extra, model, **options), fit(dense | extra, model, **options)
    assert_same(ours, names, theirs, dense_names)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("method", ["lasso", "enet"])
def test_the_tuning_curves_agree(family, method):
    coded, _, dense, _ = with_factors(family, 150)
    ours, theirs = (
        fit(data, f"{method}(y ~ .)", family=family)["tuning"] for data in (coded, dense)
    )
    assert ours["lambda"] == pytest.approx(theirs["lambda"], rel=1e-9)
    # The dense and sparse solvers stop at different points within the grid's tolerance.
    assert [point["score"] for point in ours["path"][:40]] == pytest.approx(
        [point["score"] for point in theirs["path"][:40]], rel=1e-3
    )


def test_a_level_that_a_fold_lacks_is_predicted_by_the_mean_effect():
    random = np.random.default_rng(3)
    codes, u = random.integers(300, size=ROWS), random.normal(size=ROWS)
    y = u + random.normal(size=300)[codes] + random.normal(size=ROWS)
    data = {"u": u, "g": np.array([f"L{code:03}" for code in codes]), "y": y}
    errors = np.empty(ROWS)
    for fold in range(3):
        train = np.arange(ROWS) % 3 != fold
        dummies = (codes[:, None] == np.unique(codes[train])) * 1.0
        dummies[~dummies.any(axis=1)] = dummies[train].mean(axis=0)
        x = np.column_stack([u, dummies[:, 1:]])
        columns = {f"x{j}": column for j, column in enumerate(x[train].T)}
        result = fit(columns | {"y": y[train]}, "lasso(y ~ ., lambda=0.011)")
        b = coefficients(result, ["(Intercept)", *columns])
        errors[~train] = (y - b[0] - x @ b[1:])[~train]
    path = fit(data, "lasso(y ~ ., lambda=[0.1, 0.011])")["tuning"]["path"]
    assert path[1]["score"] == pytest.approx(np.mean(errors**2), rel=1e-7)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize(
    "model",
    [
        "lasso(y ~ ., lambda=0.02)",
        "enet(y ~ ., alpha=0.02, lambda=0.05)",
        "ridge(y ~ ., lambda=0.05)",
    ],
)
def test_a_wide_sparse_matrix_fits_as_the_dense_one_does(family, model):
    random = np.random.default_rng(4)
    x = random.exponential(size=(300, 600)) * (random.random((300, 600)) < 0.04)
    table = np.column_stack([x, response(random, x[:, :30] @ random.normal(size=30), family)])
    names = [f"x{j}" for j in range(600)]
    ours, theirs = (
        fit(data, model, family=family, columns=[*names, "y"])
        for data in (sparse.csc_array(table), table)
    )
    assert_same(ours, names, theirs, names)


def test_ridge_on_thousands_of_levels_has_its_closed_form():
    """With no intercept and no scaling, a level's effect is its sum over (its count + n lambda)."""
    random = np.random.default_rng(5)
    codes = np.concatenate([np.arange(2500), random.integers(2500, size=5000)])
    y = random.normal(size=2500)[codes] + random.normal(size=len(codes))
    data = {"g": np.array([f"L{code:04}" for code in codes]), "y": y}
    result = fit(data, "ridge(y ~ 0 + g, lambda=0.0002, standardize=false)")
    counts = np.bincount(codes)
    shrunk = counts + len(y) * 0.0002
    effects = coefficients(result, [f"g[L{code:04}]" for code in range(2500)])
    assert effects == pytest.approx(np.bincount(codes, y) / shrunk, abs=1e-8)
    assert result["df"] == pytest.approx(np.sum(counts / shrunk), rel=1e-9)


def test_three_classes_fit_a_factor_as_they_do_its_dummies():
    coded, _, dense, _ = with_factors("gaussian", 150)
    classes = {"y": np.array(["a", "b", "c"])[np.digitize(coded["y"], [-0.5, 0.5])]}
    ours, theirs = (
        fit(data | classes, "lasso(y ~ ., lambda=[0.05, 0.021])", family="multinomial")["tuning"]
        for data in (coded, dense)
    )
    assert [point["score"] for point in ours["path"]] == pytest.approx(
        [point["score"] for point in theirs["path"]], rel=1e-6
    )
