"""A parameter for each group, against R's nls and against SciPy started at the truth."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize

# R's Puromycin data (Treloar 1974, in Bates & Watts 1988).
CONC = np.tile(np.repeat([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 2), 2)[:23]
RATE = [76, 47, 97, 107, 123, 139, 159, 152, 191, 201, 207, 200]
RATE += [67, 51, 84, 86, 98, 115, 131, 124, 144, 158, 160]
LOGISTIC = "m: y = b + (T[g] - b)/(1 + exp(h*(M[g] - x)))"


def fit(modsel, *args):
    return modsel.models("fit", *args, "--no-recheck")["m"]


def field(model, name):
    return np.array([parameter.get(name, np.nan) for parameter in model["parameters"]])


@pytest.mark.parametrize(
    "levels", [("no", "some"), (2, 10), ("2024-01-01", "2024-02-01"), ("FALSE", "TRUE")]
)
def test_puromycin_matches_nls(modsel, levels):
    table = modsel.table(x=CONC, y=RATE, g=[levels[0]] * 12 + [levels[1]] * 11)
    model = fit(modsel, table, "m: y = V[g]*x/(K + x)")
    assert [p["name"] for p in model["parameters"]] == [*(f"V[{v}]" for v in levels), "K"]
    assert field(model, "value") == approx([208.630, 166.604, 0.057972], rel=1e-4)
    assert field(model, "se") == approx([5.804, 5.807, 0.00591], rel=1e-3)


def curves(groups):
    random = np.random.default_rng(groups)
    x, g = np.tile(np.linspace(0, 20, 21), groups), np.repeat(np.arange(groups), 21)
    truth = np.r_[1, random.uniform(5, 15, groups), 1.5, random.uniform(3, 16, groups)]

    def mean(p):
        return p[0] + (p[1 + g] - p[0]) / (1 + np.exp(p[groups + 1] * (p[groups + 2 + g] - x)))

    y = mean(truth) + random.normal(0, 0.3, len(x))
    return {"x": x, "g": g, "y": y}, truth, lambda p: mean(p) - y


@pytest.mark.parametrize("groups", [3, 20, 40])
def test_the_optimum_and_its_errors_need_no_starts(modsel, groups):
    columns, truth, residuals = curves(groups)
    best = optimize.least_squares(residuals, truth, xtol=1e-13, ftol=1e-13)
    covariance = np.linalg.inv(best.jac.T @ best.jac) * 2 * best.cost / (21 * groups - len(truth))
    table = modsel.table(**columns)
    model = fit(modsel, table, LOGISTIC, "--intervals", "wald", "--derive", "d = M[0] - M[1]")
    assert field(model, "value") == approx(best.x, rel=1e-5)
    assert field(model, "se") == approx(np.sqrt(np.diag(covariance)), rel=1e-4)
    contrast = np.zeros(len(truth))
    contrast[groups + 2 : groups + 4] = 1, -1
    assert model["derived"][0]["se"] == approx(np.sqrt(contrast @ covariance @ contrast), rel=1e-4)


@pytest.mark.parametrize("groups", [3, 40])
def test_a_group_of_one_row_has_no_errors(modsel, groups):
    columns = {name: values[:-20] for name, values in curves(groups)[0].items()}
    columns["x"][-1], columns["y"][-1] = 10, 5
    model = fit(modsel, modsel.table(**columns), LOGISTIC, "--intervals", "wald")
    lacking = [p["name"] for p in model["parameters"] if "se" not in p]
    assert lacking == [f"T[{groups - 1}]", f"M[{groups - 1}]"]
    assert model["df"] == 2 * groups + 1


def test_a_bound_holds_for_every_level(modsel):
    model = fit(modsel, modsel.table(**curves(40)[0]), LOGISTIC + " where T <= 14")
    assert field(model, "value")[1:41].max() == 14


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_two_groupings_equal_the_linear_model(modsel, family):
    random = np.random.default_rng(1)
    g, k, x = np.arange(700) % 70, random.integers(0, 3, 700), random.uniform(size=700)
    table = modsel.table(g=g, k=k, x=x, y=random.poisson(np.exp(1 + x + g / 70)))
    models = modsel.models(
        "rank", table, "m: y = a[g] + b[k]*x", "t: y ~ factor(g) + factor(k):x", "--family", family
    )
    assert models["m"]["scores"]["bic"] == approx(models["t"]["scores"]["bic"], rel=1e-9)


@pytest.mark.parametrize("groups", [3, 40])
def test_a_saved_model_refuses_or_averages_a_new_level(modsel, groups):
    columns = curves(groups)[0]
    model = fit(modsel, modsel.table(**columns), "m: y = a[g]*x", "--save", "saved.json")
    slopes = field(model, "value")
    new = modsel.table(x=[2, 2], g=[1, 999])
    assert "never saw" in modsel.run("predict", "saved.json", new, status=1).stderr
    done = modsel.run("predict", "saved.json", new, "--unseen", "mean", "--format", "csv")
    header, *rows = (line.split(",") for line in done.stdout.splitlines())
    predicted = [float(row[header.index("prediction")]) for row in rows]
    assert predicted == approx([2 * slopes[1], 2 * slopes.mean()])
