"""What --group changes: the default criterion, leave-one-out, and standard errors."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats


def grouped(seed, sizes, columns):
    """Columns and a response that only identify the groups, whose rows are shuffled."""
    random = np.random.default_rng(seed)
    g = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    x = random.normal(size=(len(sizes), columns))[g] + random.normal(0, 0.1, (len(g), columns))
    y = random.normal(size=len(sizes))[g] + random.normal(0, 0.3, len(g))
    return g, x, y, random.uniform(0.5, 2, len(g))


def named(x):
    return {f"x{j}": column for j, column in enumerate(x.T)}


def ridge_left_out(g, x, y, w, penalty):
    """Residuals of refits without each group, at the same total penalty."""
    design = np.column_stack([np.ones(len(y)), x])
    shrink = penalty * w.sum() * np.diag([0] + [1] * x.shape[1])
    residuals = np.empty(len(y))
    for label in set(g):
        out = g == label
        weighted = design[~out].T * w[~out]
        values = np.linalg.solve(weighted @ design[~out] + shrink, weighted @ y[~out])
        residuals[out] = y[out] - design[out] @ values
    return residuals


@pytest.mark.parametrize(
    ("options", "criterion"),
    [([], "cv"), (["--goal", "infer"], "cv"), (["--folds", 1], "loo")],
)
def test_columns_that_only_identify_the_groups_lose(modsel, options, criterion):
    g, x, y, _ = grouped(1, [12] * 15, 7)
    run = ["rank", modsel.table(g=g, y=y, **named(x)), "null: y ~ 1", "y ~ .", "--group", "g"]
    result = modsel.json(*run, *options)
    assert (result["ranked_by"], result["selected"]) == (criterion, "null")
    by_bic = modsel.json(*run, "--by", "bic", "--no-recheck")
    assert by_bic["selected"] != "null"
    assert "groups_ignored" in str(by_bic["notes"])


@pytest.mark.parametrize("sizes", [[1, 2, 3, 9, 20, 2, 4], [300, 1, 2, 260, 7] + [3] * 90])
def test_loo_and_press_leave_out_whole_groups(modsel, sizes):
    g, x, y, w = grouped(2, sizes, 3)
    models = {
        "terms: y ~ x0 + x1 + x2": 0,
        "formula: y = a + b*x0 + c*x1 + d*x2": 0,
        "refitted: y = a^3 + b*x0 + c*x1 + d*x2": 0,
        "ridge: ridge(y ~ x0 + x1 + x2, lambda=0.3, standardize=false)": 0.3,
    }
    options = ["--group", "g", "--weights", "w", "--by", "loo", "--criteria", "press"]
    found = modsel.models("rank", modsel.table(g=g, y=y, w=w, **named(x)), *models, *options)
    for text, penalty in models.items():
        press = w @ ridge_left_out(g, x, y, w, penalty) ** 2
        scores = found[text.split(":")[0]]["scores"]
        assert (scores["press"], scores["loo"]) == approx((press, press / len(y)), rel=1e-6)


@pytest.mark.parametrize("columns", [4, 80])
@pytest.mark.parametrize("tune", ["tune=loo", "tune=cv"])
def test_ridge_is_tuned_by_leaving_out_groups(modsel, columns, tune):
    g, x, y, w = grouped(3, [1, 2, 3, 9, 12, 2, 4, 6], columns)
    grid = [10, 1, 0.1, 1e-3, 1e-7]
    model = f"m: ridge(y ~ ., lambda={grid}, standardize=false, {tune})"
    data = modsel.table(g=g, y=y, w=w, **named(x))
    fit = modsel.models("fit", data, model, "--group", "g", "--weights", "w", "--folds", 1)["m"]
    losses = [w @ ridge_left_out(g, x, y, w, penalty) ** 2 / len(y) for penalty in grid]
    assert fit["tuning"]["lambda"] == grid[np.argmin(losses)]
    assert [point["score"] for point in fit["tuning"]["path"]] == approx(losses, rel=1e-6)


def test_refits_equal_a_fold_for_each_group(modsel):
    g, x, y, _ = grouped(4, [8] * 9, 2)
    data = modsel.table(g=g, y=np.round(np.exp(y + 1)), **named(x))
    options = ["--group", "g", "--family", "poisson", "--folds", 9, "--criteria", "loo,cv"]
    lassos = [f"{tune}: lasso(y ~ ., lambda=[1, 0.1], tune={tune})" for tune in ("cv", "loo")]
    found = modsel.models("rank", data, "glm: y ~ .", *lassos, *options)
    assert found["glm"]["scores"]["loo"] == approx(found["glm"]["scores"]["cv"])
    by_cv, by_loo = ([p["score"] for p in found[m]["tuning"]["path"]] for m in ("cv", "loo"))
    assert by_loo == approx(by_cv)


# R: sqrt(diag(sandwich::vcovCL(fit, cluster = mtcars$carb, type = "HC1")))
PLAIN = [2.41376106, 0.831906186, 0.00650665018]
LOGIT = [1.48915946, 0.0885951877]


@pytest.mark.parametrize(
    ("model", "options", "errors"),
    [
        ("mpg ~ wt + hp", [], PLAIN),
        ("mpg ~ wt + hp", ["--sigma", 7], PLAIN),
        ("mpg = a + b*wt + c*hp", [], PLAIN),
        ("mpg ~ wt + hp", ["--weights", "qsec"], [2.39902418, 0.81800987, 0.00619853704]),
        ("log(mpg) ~ wt + I(wt^2)", [], [0.21362119, 0.130961441, 0.0172742147]),
        ("vs ~ mpg", ["--family", "binomial"], LOGIT),
        ("vs = a + b*mpg", ["--family", "binomial"], LOGIT),
        ("vs ~ mpg", ["--family", "binomial", "--link", "probit"], [0.756402328, 0.0475367154]),
        ("gear ~ wt", ["--family", "poisson", "--offset", "am"], [0.105387151, 0.0378832071]),
        ("mpg = exp(a + b*wt)", [], [0.0735343697, 0.0227055588]),
    ],
)
def test_standard_errors_are_cluster_robust(modsel, model, options, errors):
    run = ["fit", modsel.examples / "mtcars.csv", f"m: {model}", "--group", "carb", *options]
    parameters = modsel.models(*run)["m"]["parameters"]
    assert [p["se"] for p in parameters] == approx(errors, rel=1e-5)
    widths = [p["upper"] - p["value"] for p in parameters]
    assert widths == approx(stats.t.ppf(0.975, 5) * np.array(errors), rel=1e-5)
    assert "cluster-robust, from 6 groups" in modsel.run(*run).stdout


def test_a_saved_model_keeps_the_sandwich(modsel):
    g, x, y, _ = grouped(5, [100] * 8, 1)
    design = np.column_stack([np.ones(800), x])
    bread = np.linalg.inv(design.T @ design)
    residuals = y - design @ bread @ design.T @ y
    scores = np.array([residuals[g == label] @ design[g == label] for label in range(8)])
    covariance = 8 / 7 * 799 / 798 * bread @ scores.T @ scores @ bread
    variance = np.array([1, 3]) @ covariance @ [1, 3] + residuals @ residuals / 798
    data = modsel.table(g=g, y=y, **named(x))
    modsel.run("fit", data, "y ~ x0", "--group", "g", "--save", "m.json")
    new = modsel.json("predict", "m.json", modsel.table("new.csv", x0=[3]))
    width = new["upper"][0] - new["predictions"][0]
    assert width == approx(stats.t.ppf(0.975, 7) * np.sqrt(variance))


def test_a_parameter_that_rests_on_one_group_has_no_error(modsel):
    run = ["fit", modsel.examples / "mtcars.csv", "m: mpg ~ wt + factor(carb)", "--group", "carb"]
    fit = modsel.models(*run, "--criteria", "loo")["m"]
    assert [p.get("se") for p in fit["parameters"]] == [None, approx(1.23146112), *[None] * 5]
    assert fit["scores"].get("loo") is None
    assert {"few_groups", "leverage_one"} <= {warning["name"] for warning in fit["warnings"]}


def test_one_group_gives_no_errors(modsel):
    g, x, y, _ = grouped(6, [20], 1)
    run = ["fit", modsel.table(g=g, y=y, **named(x)), "m: y ~ x0", "--group", "g"]
    fit = modsel.models(*run, "--by", "bic", "--criteria", "loo")["m"]
    assert [p.get("se") for p in fit["parameters"]] == [None, None]
    assert fit["scores"].get("loo") is None


def test_groups_leave_the_likelihoods_criteria_alone(modsel):
    g, x, y, _ = grouped(7, [6] * 5, 1)
    run = ["rank", modsel.table(g=g, y=y, **named(x)), "t: y ~ x0", "f: y = a + exp(b*x0)"]
    run += ["--by", "bic", "--criteria", "mdl,fbf,evidence,dic"]
    plain, clustered = modsel.models(*run), modsel.models(*run, "--group", "g")
    for name in plain:
        assert clustered[name]["scores"] == plain[name]["scores"]


def test_the_verdict_says_which_criteria_ignore_the_groups(modsel):
    g, x, y, _ = grouped(1, [12] * 15, 7)
    run = ["rank", modsel.table(g=g, y=y, **named(x)), "null: y ~ 1", "y ~ x0 + x1 + x2 + x3"]
    run += ["--criteria", "aic,loo,bic"]
    caveat = "But AIC and BIC take the rows of a group as independent"
    assert caveat in " ".join(modsel.run(*run, "--group", "g").stdout.split())
    assert "independent" not in modsel.run(*run).stdout


def test_columns_that_only_identify_the_groups_get_no_importance(modsel):
    g, x, y, _ = grouped(1, [12] * 15, 4)
    run = ["rank", modsel.table(g=g, y=y, **named(x)), "subsets(y ~ .)", "--group", "g"]
    result = modsel.json(*run)
    assert not result.get("importance")
    assert "no_importance" in str(result["notes"])
    assert len(modsel.json(*run, "--by", "bic")["importance"]) == 4


def test_nested_speaks_of_new_groups(modsel):
    g, x, y, _ = grouped(1, [12] * 15, 1)
    run = ["rank", modsel.table(g=g, y=y, **named(x)), "y ~ 1", "y ~ x0", "--nested"]
    assert "on new groups." in modsel.run(*run, "--group", "g").stdout
