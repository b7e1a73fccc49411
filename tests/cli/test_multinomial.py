"""The multinomial family by maximum likelihood, against R's nnet and Newton's method in NumPy."""

import csv
import itertools
import json

import numpy as np
import pytest
from pytest import approx
from scipy.special import softmax

ROW = np.arange(1, 91)
U = np.round(2 * np.sin(1.7 * ROW), 3)
V = np.round(np.cos(0.9 * ROW) + ROW / 90, 3)
F = np.array(list("pqr"))[ROW * ROW % 7 % 3]
W = 1 + ROW % 3
CODE = np.digitize(U + 0.5 * V + 2.2 * np.sin(0.37 * ROW * ROW), [-1, 0.3, 1.6])
Y = np.array(list("abcd"))[CODE]
GROUP, FOLD = (ROW - 1) // 5, ROW % 5
X = np.column_stack([np.ones(90), U, V])

# From R: multinom(y ~ u + v + f, weights = w, reltol = 1e-15, Hess = TRUE), a row for each class.
NNET_NLL = 188.544456
NNET_VALUES = [
    [-1.10291226, 0.722306425, 0.786339936, 1.37793039, 1.62301487],
    [-1.65571534, 0.989426449, 1.830323599, 1.59105518, 1.94602670],
    [-1.05327582, 1.932150344, 1.220144593, 1.11483626, 1.01587877],
]
NNET_ERRORS = [
    [1.12520733, 0.237694282, 0.603549927, 0.947912934, 1.36295021],
    [1.07592278, 0.244374083, 0.611051695, 0.850879454, 1.33946339],
    [1.20520245, 0.283642866, 0.656726507, 0.998633564, 1.49187213],
]
NNET_PROBABILITIES = [0.170365371, 0.275021348, 0.181623109, 0.372990172]  # u 0.5, v -0.2, f q


@pytest.fixture
def data(modsel):
    return modsel.table(y=Y, u=U, v=V, f=F, w=W, g=GROUP, fold=FOLD, train=FOLD > 0)


def newton(x, code):
    """Returns a column of coefficients for each class, the rows' scores and the information."""
    hits = np.eye(code.max() + 1)[code]
    beta = np.zeros((x.shape[1], hits.shape[1]))
    for _ in range(12):
        p = softmax(x @ beta, axis=1)[:, 1:]
        scores = np.einsum("ik,ij->ikj", hits[:, 1:] - p, x).reshape(len(x), -1)
        variances = p[:, :, None] * (np.eye(p.shape[1]) - p[:, None, :])
        information = np.einsum("ikl,ia,ib->kalb", variances, x, x).reshape(scores.shape[1], -1)
        beta[:, 1:] += np.linalg.solve(information, scores.sum(0)).reshape(-1, x.shape[1]).T
    return beta, scores, information


def nll_of(x, code):
    return -np.log(softmax(x @ newton(x, code)[0], axis=1)[np.arange(len(x)), code]).sum()


def held_out(folds):
    p = np.empty((90, 4))
    for fold in np.unique(folds):
        out = folds == fold
        p[out] = softmax(X[out] @ newton(X[~out], CODE[~out])[0], axis=1)
    losses = -np.log(p[ROW - 1, CODE])
    return {"deviance": 2 * losses, "logloss": losses, "error": p.argmax(1) != CODE}


def field(model, key):
    return [parameter.get(key) for parameter in model["parameters"]]


def warnings_of(model):
    return [warning["name"] for warning in model.get("warnings", [])]


def test_a_weighted_fit_and_its_saved_predictions_agree_with_nnet(modsel, data):
    fit = modsel.json("fit", data, "y ~ u + v + f", "--weights", "w", "--save", "m.json")
    model = fit["models"][0]
    assert (model["nll"], model["df"], model["k"]) == approx((NNET_NLL, 15, 15), abs=1e-6)
    assert field(model, "name")[4:7] == ["b:f[r]", "c:(Intercept)", "c:u"]
    assert field(model, "value") == approx(np.ravel(NNET_VALUES), abs=1e-6)
    assert field(model, "se") == approx(np.ravel(NNET_ERRORS), abs=1e-6)
    new = modsel.table("new.csv", u=["NA", 0.5], v=[0, -0.2], f="qq")
    result = modsel.json("predict", "m.json", new)
    assert (result["classes"], result["predictions"]) == (list("abcd"), [None, 3])
    assert result["probabilities"] == [[None] * 4, approx(NNET_PROBABILITIES, abs=1e-6)]
    text = modsel.run("predict", "m.json", new, "--format", "csv").stdout
    row = list(csv.DictReader(text.splitlines()))[1]
    assert (row["prediction"], float(row["p(b)"])) == ("d", result["probabilities"][1][1])


def test_numeric_codes_are_classes_in_numeric_order(modsel):
    data = modsel.table(y=np.array([-1, 2, 10, 30])[CODE], u=U, v=V)
    model = modsel.json("fit", data, "y ~ u + v", "--family", "multinomial")["models"][0]
    assert field(model, "name")[1::3] == ["2:u", "10:u", "30:u"]
    assert model["nll"] == approx(nll_of(X, CODE))


def test_two_classes_give_the_binomial_fit(modsel):
    data = modsel.table(y=np.where(CODE > 1, "yes", "no"), u=U, g=GROUP)
    one, other = (
        modsel.json("fit", data, "y ~ u", "--group", "g", "--family", family)["models"][0]
        for family in ("multinomial", "binomial")
    )
    assert one["scores"] == approx(other["scores"])
    assert field(one, "se") == approx(field(other, "se"))


def test_grouped_rows_get_sandwich_errors(modsel, data):
    _, scores, information = newton(X, CODE)
    influences = np.linalg.solve(information, scores.reshape(18, 5, -1).sum(1).T)
    expected = np.sqrt((influences**2).sum(1) * 18 / 17 * 89 / 81)
    model = modsel.json("fit", data, "y ~ u + v", "--group", "g")["models"][0]
    assert field(model, "se") == approx(expected)


def test_collinear_columns_are_dropped_and_far_origins_do_no_harm(modsel):
    data = modsel.table(y=Y, u=U + 1e6, twice=2 * V, v=V)
    model = modsel.json("fit", data, "y ~ .")["models"][0]
    assert (model["nll"], model["df"]) == approx((nll_of(X, CODE), 9))
    assert "collinear" in warnings_of(model)


@pytest.mark.parametrize("weight", [1e-8, 1e8])
def test_the_scale_of_the_weights_does_not_hide_separation(modsel, weight):
    data = modsel.table(y=Y, u=np.where(CODE == 3, U + 10, U), v=V, w=np.full(90, weight))
    model = modsel.json("fit", data, "y ~ u + v", "--weights", "w")["models"][0]
    assert model["nll"] / weight == approx(nll_of(X[CODE < 3], CODE[CODE < 3]))
    assert (model["status"], warnings_of(model)[0]) == ("ok", "separation")


def test_a_separated_class_leaves_the_others_their_own_fit(modsel):
    apart = CODE == 3
    data = modsel.table(y=Y, u=np.where(apart, U + 10, U), v=V)
    model = modsel.json("fit", data, "y ~ u + v")["models"][0]
    beta, _, information = newton(X[~apart], CODE[~apart])
    assert model["nll"] == approx(nll_of(X[~apart], CODE[~apart]))
    assert field(model, "value")[:6] == approx(beta.T[1:].ravel(), abs=1e-6)
    assert field(model, "se")[:6] == approx(np.sqrt(np.diag(np.linalg.inv(information))))
    assert field(model, "se")[6:] == [None] * 3
    assert "separation" in warnings_of(model)


@pytest.mark.parametrize("metric", ["deviance", "logloss", "error"])
def test_held_out_scores(modsel, data, metric):
    losses = held_out(FOLD)[metric]
    model = ("y ~ u + v", "--metric", metric)
    result = modsel.json("rank", data, *model, "--fold-column", "fold", "--by", "cv", "--nested")
    assert result["models"][0]["scores"]["cv"] == approx(losses.mean())
    assert result["nested"]["score"] == approx(losses.mean())
    tested = modsel.json("rank", data, *model, "--train-column", "train")["models"][0]
    assert tested["scores"]["test"] == approx(losses[FOLD == 0].mean())


def test_leave_one_out_is_the_mean_deviance(modsel, data):
    model = modsel.json("fit", data, "y ~ u + v", "--by", "loo")["models"][0]
    assert model["scores"]["loo"] == approx(held_out(ROW)["deviance"].mean())


def test_a_class_that_training_lacks_has_no_parameters_and_probability_zero(modsel):
    train = CODE > 0
    data = modsel.table(y=Y, u=U, v=V, train=train)
    run = ("fit", data, "y ~ u + v", "--train-column", "train", "--save", "m.json")
    model = modsel.json(*run)["models"][0]
    assert (model["nll"], model["df"]) == approx((nll_of(X[train], CODE[train] - 1), 6))
    assert model["scores"]["test"] == approx(-2 * np.log(np.finfo(float).eps))
    assert "unseen_class" in warnings_of(model)
    assert {row[0] for row in modsel.json("predict", "m.json", data)["probabilities"]} == {0}
    folds = modsel.table(y=Y, u=U, fold=np.where(train, FOLD, 0))
    run = ("fit", folds, "y ~ u", "--fold-column", "fold", "--by", "cv")
    assert "unseen_class" in warnings_of(modsel.json(*run)["models"][0])


def test_folds_are_stratified(modsel, data):
    folds = np.array(modsel.json("split", data, "-y", "y", "--folds", "5")["assignment"])
    for level in "abcd":
        assert np.ptp(np.bincount(folds[level == Y], minlength=6)[1:]) <= 1


def test_searches_charge_for_every_class(modsel):
    columns = {"u": U, "v": V, "s": np.round(np.sin(ROW**3), 3)}
    data = modsel.table(y=Y, **columns)
    bic = {}
    for size in range(4):
        for names in itertools.combinations(columns, size):
            x = np.column_stack([np.ones(90), *(columns[name] for name in names)])
            bic[names] = 2 * nll_of(x, CODE) + 3 * (size + 1) * np.log(90)
    weights = {names: np.exp(-score / 2) for names, score in bic.items()}
    result = modsel.json("rank", data, "subsets(y ~ ., keep=1)")
    for term in result["importance"]:
        share = sum(weight for names, weight in weights.items() if term["name"] in names)
        assert term["weight"] == approx(share / sum(weights.values()), abs=1e-6)
    assert "collinear" not in warnings_of(result)
    for direction in ("forward", "backward", "both"):
        best = modsel.json("rank", data, f"stepwise(y ~ ., direction={direction})")["models"][0]
        assert best["scores"]["bic"] == approx(min(bic.values()))


def test_mixtures_average_probabilities(modsel, data):
    def saved(*args):
        models = modsel.json("rank", data, *args, "--save", "m.json")["models"]
        return models, np.array(modsel.json("predict", "m.json", data)["probabilities"])

    fits = [
        softmax(X @ newton(X[fold != FOLD], CODE[fold != FOLD])[0], axis=1) for fold in range(5)
    ]
    _, found = saved("y ~ u + v", "--fold-column", "fold", "--final", "ensemble")
    assert found == approx(np.mean(fits, axis=0))
    models, found = saved("2: y ~ u", "3: y ~ u + v", "--by", "aic", "--final", "average")
    designs = {m["weight"]: X[:, : int(m["df"]) // 3] for m in models}
    assert found == approx(
        sum(weight * softmax(x @ newton(x, CODE)[0], axis=1) for weight, x in designs.items())
    )


def test_the_page_and_the_report_count_classes(modsel, data):
    predicted = (X[:, :2] @ newton(X[:, :2], CODE)[0]).argmax(1)
    diagnostics = modsel.json("fit", data, "y ~ u")["models"][0]["diagnostics"]
    assert np.ravel(diagnostics["confusion"]) == approx(np.bincount(4 * CODE + predicted))
    assert diagnostics["explained"] == approx(1 - nll_of(X[:, :2], CODE) / nll_of(X[:, :1], CODE))
    report = modsel.run("fit", data, "y ~ u", "--report", "r.html").stdout
    assert "log-odds of each class against a" in report
    html = (modsel.folder / "r.html").read_text()
    assert "The probability of each class" in html
    assert "predicted probability" in html
    assert "Q-Q" not in html


def test_the_line_up_needs_no_option(modsel):
    for columns in ({"u": U}, {"u": U, "v": V}):
        result = modsel.json("rank", modsel.table(**columns, y=Y), "-y", "y")
        assert all(model["status"] == "ok" for model in result["models"])
        assert result["models"][0]["df"] > 3


def test_criteria_that_do_not_apply_have_no_score(modsel, data):
    result = modsel.json("rank", data, "subsets(y ~ u)", "--criteria", "all")
    scores = result["models"][0]["scores"]
    assert set(scores) == {"aic", "aicc", "bic", "ebic", "hqic", "mdl", "fbf", "loo", "cv"}


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (("y = a*u",), "formula model is not available for the multinomial"),
        (("kernel(y ~ u)",), "kernel model is not available for the multinomial"),
        (("y ~ u where u > 0",), "`where` is not available for the multinomial"),
        (("y ~ u", "--offset", "v"), "takes no --offset"),
        (("y ~ u", "--link", "probit"), "link but logit"),
        (("y ~ u", "--metric", "auc"), "auc is not defined for the multinomial"),
        (("u ~ v", "--family", "multinomial"), "a whole number"),
    ],
)
def test_what_is_not_built_is_refused(modsel, data, args, words):
    status = 2 if {"--offset", "--link", "--metric"} & set(args) else 1
    assert words in modsel.run("rank", data, *args, status=status).stderr


def test_a_study_is_refused(modsel, data):
    assert "multinomial" in modsel.run("study", "--data", data, "y ~ u", status=2).stderr


@pytest.mark.parametrize(
    ("key", "value"), [("classes", list("abc")), ("absent", [4]), ("family", "binomial")]
)
def test_a_damaged_saved_model_is_refused(modsel, data, key, value):
    modsel.run("fit", data, "y ~ u", "--save", "m.json")
    saved = json.loads((modsel.folder / "m.json").read_text())
    (saved if key == "classes" else saved["predictor"])[key] = value
    (modsel.folder / "m.json").write_text(json.dumps(saved))
    assert "m.json" in modsel.run("predict", "m.json", data, status=1).stderr
