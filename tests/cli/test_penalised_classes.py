"""Multinomial ridge, lasso and elastic net, against glmnet and the optimality conditions."""

import csv

import numpy as np
import pytest

RANDOM = np.random.default_rng(16)
ROWS = 90
X = np.round(RANDOM.normal(size=(ROWS, 4)) * [1, 5, 0.2, 1] + [0, 10, 0, 0], 3)
ETA = np.column_stack([0 * X[:, 0], 1.5 * X[:, 0], 0.3 * (X[:, 1] - 10), X[:, 0] - 6 * X[:, 2]])
PLACES = (ETA + RANDOM.gumbel(size=ETA.shape)).argmax(axis=1)
WEIGHTS = RANDOM.integers(1, 4, ROWS)
FOLDS = np.arange(ROWS) % 3 + 1
TERMS = "y ~ x0 + x1 + x2 + x3"


def write(modsel, x=X, places=PLACES, name="data.csv", **others):
    columns = {f"x{j}": column for j, column in enumerate(x.T)}
    return modsel.table(name, y=np.array(list("abcd"))[places], **columns, **others)


def fitted(modsel, table, model, *options):
    return modsel.json("fit", table, model, *options)["models"][0]


def coefficients(model, columns=4, classes="bcd"):
    """A row for each class but the first, with the intercept first."""
    values = {item["name"]: item["value"] for item in model["parameters"]}
    names = ["(Intercept)", *(f"x{j}" for j in range(columns))]
    found = [[values.pop(f"{level}:{name}", 0) for name in names] for level in classes]
    assert not values
    return np.array(found)


def probabilities(model, x, classes="bcd"):
    b = coefficients(model, x.shape[1], classes)
    odds = np.exp(np.column_stack([np.zeros(len(x)), b[:, 0] + x @ b[:, 1:].T]))
    return odds / odds.sum(axis=1, keepdims=True)


# From glmnet 4.1-6 with family="multinomial" and thresh=1e-20, less the first class's coefficients.
# It rescales penalty factors to sum to 4, so with one free column its lambda is 3/4 of ours.
# fmt: off
GLMNET = [
    ("lasso({}, lambda=0.03)", [], 98.3477358, [
        [0.08444762, 0.4588232, 0, 0, 0],
        [-3.616309, 0.1076949, 0.3197179, 0, 0],
        [0.2916383, 0.188515, -0.0038248, -4.082177, 0.01473308]]),
    ("ridge({}, lambda=0.1)", [], 100.242602, [
        [0.1137518, 0.4962782, -0.00222022, 0.06079619, 0.01642242],
        [-2.280224, 0.09296817, 0.2056345, -0.6916776, -0.03934914],
        [0.5270095, 0.3077552, -0.02336904, -3.526665, 0.1131585]]),
    ("enet({}, lambda=0.02, alpha=0.3)", ["--weights", "w"], 193.643423, [
        [-0.0982409, 0.5225728, 0.01865762, -0.2810275, -0.01187869],
        [-4.29846, -0.02235525, 0.3574346, -0.9769163, -0.2318261],
        [0.5534411, 0.2223562, -0.02526591, -4.89535, 0.114832]]),
    ("lasso({}, lambda=0.03, standardize=false)", [], 102.590038, [
        [0.08532158, 0.4621548, 0, 0, 0],
        [-4.412896, 0.09624743, 0.3829205, 0, 0],
        [0.5249537, 0.2480438, -0.01658514, -0.9582918, 0.0001773736]]),
    ("lasso({}, lambda=0.05, free=[x3])", [], 100.438199, [
        [0.05112259, 0.2771666, 0, 0, 0.0218501],
        [-3.011971, 0.08508425, 0.2670753, 0, -0.07956155],
        [0.2395443, 0.08508425, 0, -3.437159, 0.1601897]]),
]
# fmt: on


@pytest.mark.parametrize(("text", "options", "nll", "expected"), GLMNET)
def test_coefficients_are_glmnet_s(modsel, text, options, nll, expected):
    model = fitted(modsel, write(modsel, w=WEIGHTS), text.format(TERMS), *options)
    assert coefficients(model) == pytest.approx(np.array(expected), abs=2e-6)
    assert model["nll"] == pytest.approx(nll, abs=2e-6)


def test_the_tuning_curve_is_cv_glmnet_s(modsel):
    text = f"lasso({TERMS}, lambda=[0.2, 0.1, 0.07, 0.05, 0.03, 0.01], rule=1se)"
    tuning = fitted(modsel, write(modsel, f=FOLDS), text, "--fold-column", "f")["tuning"]
    cvm = [2.8567908, 2.5764955, 2.4905219, 2.4497768, 2.4421844, 2.5077679]
    assert [point["score"] for point in tuning["path"]] == pytest.approx(cvm, abs=1e-6)
    assert tuning["lambda_min"] == 0.03
    assert tuning["lambda"] == tuning["lambda_1se"] > 0.03


def test_the_automatic_path_starts_where_glmnet_s_does(modsel):
    model = fitted(modsel, write(modsel), f"lasso({TERMS}, tune=aic)", "--path", "path.csv")
    path = model["tuning"]["path"]
    assert path[0]["lambda"] == pytest.approx(0.2171388467)
    assert [(point["nonzero"], point["df"]) for point in path[:2]] == [(0, 3), (1, 4)]
    assert path[99]["df"] == 15
    assert min(point["score"] for point in path) == pytest.approx(2 * (model["nll"] + model["df"]))
    with open(modsel.folder / "path.csv", encoding="utf-8") as file:
        lines = list(csv.DictReader(file))
    chosen = model["tuning"]["lambda"]
    assert {
        line["parameter"]: float(line["value"])
        for line in lines
        if float(line["lambda"]) == pytest.approx(chosen)
    } == pytest.approx({item["name"]: item["value"] for item in model["parameters"]})


@pytest.mark.parametrize("method", ["lasso", "ridge"])
@pytest.mark.parametrize("terms", [TERMS, TERMS + " - 1"])
def test_no_penalty_is_maximum_likelihood(modsel, method, terms):
    table = write(modsel)
    plain, model = (fitted(modsel, table, text) for text in (terms, f"{method}({terms}, lambda=0)"))
    assert coefficients(model) == pytest.approx(coefficients(plain), abs=1e-6)
    assert model["df"] == plain["df"]


@pytest.mark.parametrize(("rows", "columns"), [(60, 4), (20, 35)])
def test_ridge_is_stationary_and_its_df_is_the_trace(modsel, rows, columns):
    x = np.random.default_rng(2).normal(3, 2, size=(rows, columns))
    model = fitted(modsel, write(modsel, x, PLACES[:rows]), "ridge(y ~ ., lambda=0.2)")
    p = probabilities(model, x)
    z = np.column_stack([np.ones(rows), (x - x.mean(axis=0)) / x.std(axis=0)])
    b = np.vstack([np.zeros(columns), coefficients(model, columns)[:, 1:] * x.std(axis=0)])
    scores = (np.eye(4)[PLACES[:rows]] - p).T @ z / rows
    assert scores == pytest.approx(0.2 * np.c_[np.zeros(4), b - b.mean(axis=0)], abs=1e-7)
    h = sum(np.kron(np.diag(q) - np.outer(q, q), np.outer(u, u)) for q, u in zip(p, z, strict=True))
    d = 0.2 * rows * np.diag(np.tile(np.arange(columns + 1) > 0, 4))
    assert model["df"] == pytest.approx(np.trace(h @ np.linalg.pinv(h + d, 1e-12)))


def test_a_df_and_a_budget_are_met(modsel):
    table = write(modsel)
    assert fitted(modsel, table, "ridge(y ~ ., df=7.5)")["df"] == pytest.approx(7.5)
    b = coefficients(fitted(modsel, table, "lasso(y ~ ., budget=1.5)"))[:, 1:] * X.std(axis=0)
    b = np.vstack([np.zeros(4), b])
    assert np.abs(b - np.median(b, axis=0)).sum() == pytest.approx(1.5)


def test_cv_tunes_again_on_each_fold_s_own_rows(modsel):
    text, total = f"enet({TERMS}, tune=aic)", 0
    for fold in (1, 2, 3):
        out = fold == FOLDS
        p = probabilities(fitted(modsel, write(modsel, X[~out], PLACES[~out]), text), X[out])
        total -= 2 * np.log(p[np.arange(out.sum()), PLACES[out]]).sum()
    (model,) = modsel.models("rank", write(modsel, f=FOLDS), text, "--fold-column", "f").values()
    assert model["scores"]["cv"] == pytest.approx(total / ROWS)


@pytest.mark.parametrize("absent", [0, 3])
def test_a_class_that_training_lacks_leaves_the_others_fit_alone(modsel, absent):
    kept, text = absent != PLACES, f"enet({TERMS}, lambda=0.02)"
    alone = fitted(modsel, write(modsel, X[kept], PLACES[kept]), text)
    table = write(modsel, part=kept.astype(int))
    model = fitted(modsel, table, text, "--train-column", "part")
    classes = "cd" if absent == 0 else "bc"
    assert coefficients(model, 4, classes) == pytest.approx(coefficients(alone, 4, classes))
    assert model["df"] == pytest.approx(alone["df"])


def test_separated_classes_converge_along_the_whole_path(modsel):
    table = write(modsel, places=np.digitize(X[:, 0], [-0.5, 0.5]))
    models = modsel.models("rank", table, "lasso(y ~ .)", "ridge(y ~ .)", "--folds", 3)
    for model in models.values():
        assert model["status"] == "ok"
        assert "path_not_converged" not in [item["name"] for item in model.get("warnings", [])]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("lasso(y ~ ., relax=true)", "relax"),
        ("bridge(y ~ .)", "bridge"),
        ("kernel(y ~ .)", "kernel"),
        ("ridge(y ~ ., tune=gcv)", "gcv"),
        ("ridge(y ~ ., tune=press)", "press"),
    ],
)
def test_what_is_not_built_is_refused_by_name(modsel, text, name):
    assert name in modsel.run("fit", write(modsel), text, status=1).stderr
