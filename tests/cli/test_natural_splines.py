"""ns(x, df). The figures are those of lm() and glm() with splines::ns() in R 4.2.2."""

import numpy as np
import pytest
from pytest import approx

TIED = np.r_[1:13, [13] * 20, 14:26]
RESPONSE = np.sin(TIED / 3) + np.cos(7 * np.arange(1, 45)) / 5
NEW = np.array([-3, 12.5, 13.5, 30])


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("mpg ~ ns(hp, 1)", [26.5509900799, -24.0820586331]),
        ("mpg ~ ns(hp, df=2)", [30.7100668251, -28.9840927508, -8.57020444987]),
        ("mpg ~ ns(hp, 4)", [31.49135977, -12.35390791, -16.08704192, -24.43813445, -12.40988644]),
        (
            "mpg ~ wt*ns(hp, 3)",
            [38.799398, -3.9169553, -5.1658568, -30.847106, -40.371553, 0.17920066, 3.9554306],
        ),
        (
            "carb ~ ns(hp, 3) with family=poisson",
            [0.142166776892, 0.691978066863, 2.24999086461, 1.46648709161],
        ),
    ],
)
def test_coefficients_are_those_of_r(modsel, model, expected):
    fit = modsel.json("fit", modsel.examples / "mtcars.csv", model)["models"][0]
    assert [p["value"] for p in fit["parameters"]][: len(expected)] == approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("df", "expected"),
    [
        (5, [0.00383005933798, -0.915456065371, -0.954300966549, 2.38689760936]),
        (8, [-0.0658609263087, -1.09507681035, -0.971060567007, 2.15187483752]),
    ],
)
def test_repeated_knots_and_rows_beyond_the_boundary(modsel, df, expected):
    data = modsel.table(x=TIED, y=RESPONSE)
    fit = modsel.json("fit", data, f"y ~ ns(x, {df})", "--save", "m.json")["models"][0]
    predicted = modsel.json("predict", "m.json", modsel.table("new.csv", x=NEW))
    assert predicted["predictions"] == approx(expected, abs=1e-9)
    printed = eval(fit["expressions"]["python"], {"np": np, "x": NEW})
    assert printed == approx(expected, abs=1e-8)


@pytest.mark.parametrize("model", ["y ~ ns(x, 4)", "ridge(y ~ ns(x, 4), lambda=0)"])
def test_each_fold_places_its_own_knots(modsel, model):
    random = np.random.default_rng(0)
    x, fold = random.exponential(size=60), np.arange(60) % 3
    y, errors = np.sin(2 * x) + random.normal(size=60) / 5, []
    for held in (fold == k for k in range(3)):
        knots = np.quantile(x[~held], np.linspace(0, 1, 5))
        cubes = np.maximum(x[:, None] - knots, 0) ** 3
        d = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
        design = np.c_[np.ones(60), x, d[:, :-1] - d[:, -1:]]
        errors += list(y[held] - design[held] @ np.linalg.pinv(design[~held]) @ y[~held])
    data = modsel.table(x=x, fold=fold, y=y)
    result = modsel.json("rank", data, model, "--fold-column", "fold", "--by", "cv")
    assert result["models"][0]["scores"]["cv"] == approx(np.mean(np.square(errors)), rel=1e-7)


def test_a_range_of_sizes(modsel):
    models = modsel.models("rank", modsel.examples / "mtcars.csv", "mpg ~ ns(hp, 0..3)")
    assert [models[f"mpg ~ ns(hp, {df})"]["df"] for df in range(4)] == [1, 2, 3, 4]


@pytest.mark.parametrize(("levels", "df"), [([5], 1), ([0, 1], 2), ([0, 0, 0, 0, 0, 1, 2, 3], 4)])
def test_few_distinct_values(modsel, levels, df):
    data = modsel.table(x=np.resize(levels, 44), y=RESPONSE)
    assert modsel.json("fit", data, "y ~ ns(x, 5)")["models"][0]["df"] == df


@pytest.mark.parametrize(
    ("term", "message"),
    [("ns(x)", "degrees of freedom"), ("ns(x, 201)", "at most 200"), ("ns(f, 2)", "is text")],
)
def test_refusals(modsel, term, message):
    data = modsel.table(x=TIED, f=list("pq") * 22, y=RESPONSE)
    assert message in modsel.run("fit", data, f"y ~ {term}", status=1).stderr


@pytest.mark.parametrize(
    ("model", "caption"),
    [
        ("mpg ~ ns(hp, 3) + ns(wt, 2) + am", "partial residuals"),
        ("carb ~ ns(hp, 3) + ns(wt, 2) with family=poisson", "where the rows lie"),
    ],
)
def test_the_report_draws_each_term(modsel, model, caption):
    modsel.run("fit", modsel.examples / "mtcars.csv", model, "--report", "r.html")
    page = (modsel.folder / "r.html").read_text(encoding="utf-8")
    assert page.count("with a pointwise 95% band") >= 2 and caption in page
