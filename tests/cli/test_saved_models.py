"""--save and predict."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures" / "saved" / "v1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
FIXTURES_2 = FIXTURES.parent / "v2"
CASES_2 = [
    pytest.param(name, table, expected, id=name)
    for table, answers in [("new.csv", "expected.json"), ("terms.csv", "terms-expected.json")]
    for name, expected in json.loads((FIXTURES_2 / answers).read_text()).items()
]
ROWS = 30
RANDOM = np.random.default_rng(8)
X = RANDOM.uniform(1, 3, ROWS)
W = RANDOM.uniform(0.5, 2, ROWS)
Y = 2 * np.exp(0.5 * X) + RANDOM.normal(0, 0.3, ROWS)


def save_and_predict(modsel, train, new, *arguments):
    modsel.run("rank", train, *arguments, "--save", "m.json")
    return modsel.json("predict", "m.json", new)


def delta_method(jacobian, residuals, w):
    """Half the width of each row's 95% prediction interval."""
    dof = ROWS - jacobian.shape[1]
    covariance = np.linalg.inv(jacobian.T @ (jacobian * w[:, None]))
    spread = np.einsum("ij,jk,ik->i", jacobian, covariance, jacobian) + 1 / w
    return stats.t.ppf(0.975, dof) * np.sqrt(spread * (w @ residuals**2) / dof)


@pytest.mark.parametrize("name", EXPECTED)
def test_files_of_version_1_still_predict(modsel, name):
    """The expected values are those of release 0.1.0; numpy, following the documented format,
    gave the same predictions. Those of `words` and `links`, which hold every operator and link,
    are numpy's and SciPy's own."""
    found = modsel.json("predict", FIXTURES / f"{name}.json", FIXTURES / "new.csv")
    for key in ("predictions", "lower", "upper"):
        assert found.get(key, []) == pytest.approx(EXPECTED[name].get(key, []), rel=1e-12)


@pytest.mark.parametrize(("name", "table", "expected"), CASES_2)
def test_files_of_version_2_still_predict(modsel, name, table, expected):
    """The expected values are NumPy's and SciPy's, computed from the numbers in each file."""
    found = modsel.json("predict", FIXTURES_2 / f"{name}.json", FIXTURES_2 / table)
    for key in ("predictions", "lower", "upper", "probabilities"):
        wanted = np.array(expected.get(key, []))
        assert np.array(found.get(key, [])) == pytest.approx(wanted, rel=1e-9)


def test_a_saved_model_may_be_gzipped_marked_or_piped(modsel):
    text, new = (FIXTURES / "formula.json").read_text(), FIXTURES / "new.csv"
    wanted = modsel.json("predict", FIXTURES / "formula.json", new)
    (modsel.folder / "m.gz").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    (modsel.folder / "wide.csv").write_text(new.read_text(), encoding="utf-16")
    assert modsel.json("predict", "m.gz", "wide.csv", "--encoding", "utf-16") == wanted
    assert modsel.json("predict", "-", new, stdin=text) == wanted


def test_weighted_intervals_return_through_the_left_side(modsel):
    data = modsel.table(y=Y, x=X, w=W)
    found = save_and_predict(modsel, data, data, "1/y ~ x", "--weights", "w")
    fitted = np.polyval(np.polyfit(X, 1 / Y, 1, w=np.sqrt(W)), X)
    half = delta_method(np.column_stack([X**0, X]), 1 / Y - fitted, W)
    assert found["lower"] == pytest.approx(1 / (fitted + half), rel=1e-9)
    assert found["upper"] == pytest.approx(1 / (fitted - half), rel=1e-9)


def test_a_formula_has_the_delta_method(modsel):
    data = modsel.table(y=Y, x=X)
    found = save_and_predict(modsel, data, data, "y = a*exp(b*x)")
    (a, b), _ = optimize.curve_fit(lambda x, a, b: a * np.exp(b * x), X, Y, ftol=1e-14)
    fitted = a * np.exp(b * X)
    half = delta_method(np.column_stack([fitted / a, X * fitted]), Y - fitted, X**0)
    assert found["upper"] == pytest.approx(fitted + half, rel=1e-6)


def test_a_bound_stops_at_the_edge_of_a_root_and_vanishes_past_a_pole(modsel):
    data = modsel.table(y=[0.01, 4, 0.04, 9, 0.02, 1])
    assert save_and_predict(modsel, data, data, "sqrt(y) ~ 1")["lower"][0] == pytest.approx(0)
    assert save_and_predict(modsel, data, data, "1/y ~ 1")["upper"][0] is None


@pytest.mark.parametrize(
    ("model", "family", "draw", "most"),
    [
        ("y ~ x", "gaussian", lambda random, x: 1 + x + random.normal(size=len(x)), 0.975),
        ("y = a*x^b", "gaussian", lambda random, x: 3 * x**2 + random.normal(size=len(x)), 0.975),
        ("log(y) ~ x", "gaussian", lambda random, x: random.lognormal(x), 0.975),
        ("y ~ x", "poisson", lambda random, x: random.poisson(np.exp(2 + x)), 0.985),
    ],
)
def test_intervals_hold_new_rows_as_often_as_they_claim(modsel, model, family, draw, most):
    """Over 15 training sets the error of the coverage is 0.009. Whole counts overshoot."""
    random = np.random.default_rng(1)
    held = []
    new_x = random.uniform(1, 3, 300)
    new = modsel.table("new.csv", x=new_x)
    for _ in range(15):
        train = modsel.table(y=draw(random, X), x=X)
        found = save_and_predict(modsel, train, new, model, "--family", family)
        new_y = draw(random, new_x)
        held.append((found["lower"] <= new_y) & (new_y <= found["upper"]))
    assert 0.925 < np.mean(held) < most


def test_average_mixes_the_set_by_weight(modsel):
    data = modsel.table(y=Y, x=X)
    models = ["line: y ~ x", "curve: y ~ poly(x, 2)", "cubic: y ~ poly(x, 3)"]
    ranked = modsel.models("rank", data, *models, "--final", "average", "--save", "m.json")
    rows = [ranked[name] for name in ("line", "curve", "cubic")]
    weights = [row["weight"] * row["in_set"] for row in rows]
    assert np.count_nonzero(weights) > 1
    curves = [np.polyval(np.polyfit(X, Y, degree), X) for degree in (1, 2, 3)]
    found = modsel.json("predict", "m.json", data)
    assert found["predictions"] == pytest.approx(np.average(curves, axis=0, weights=weights))
    assert "lower" not in found


def test_inputs_are_found_by_name_and_levels_by_text(modsel):
    site = ["7", "north", "west"] * 2 + ["north"]
    train = modsel.table(y=[1, 5, 9, 3, 7, 11, 6], site=site, exposure=[0] * 7)
    new = modsel.table("new.csv", EXPOSURE=[10, 0, "NA"], other=list("abc"), site=[7, "NA", 7])
    found = save_and_predict(modsel, train, new, "y ~ site", "--offset", "exposure")
    assert found["predictions"] == [pytest.approx(12), None, None]
    assert found["lower"][1:] == [None, None]


def test_an_ensemble_knows_every_level_that_a_member_saw(modsel):
    data = modsel.table(y=[1, 3, 5, 7, 20, 2], site=list("aabbca"))
    options = ["--final", "ensemble", "--folds", 2, "--scheme", "interleaved"]
    found = save_and_predict(modsel, data, data, "y ~ site", *options)
    assert found["predictions"][4] == pytest.approx((20 + (3 + 7 + 2) / 3) / 2)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"x": [1], "k": [1]}, "site"),
        ({"x": [1, 1], "k": [1, 1], "site": ["a", "moon"]}, "row 2 has the level 'moon'"),
        ({"x": [1], "k": [2.5], "site": ["a"]}, "'2.5' of k"),
        ({"x": ["many"], "k": [1], "site": ["a"]}, "holds text"),
    ],
)
def test_unfit_new_data_is_explained(modsel, columns, cause):
    train = modsel.table(y=Y, x=X, site=list("abc") * 10, k=[1, 2] * 15)
    modsel.run("rank", train, "y ~ x + site + factor(k)", "--save", "m.json")
    assert cause in modsel.run("predict", "m.json", modsel.table(**columns), status=1).stderr


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: "y,x\n1,2\n", "not a saved model"),
        (lambda text: text.replace("modsel-model", "modsel-result"), "a result"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "newer"),
        (lambda text: text.replace('"left"', '"lift"'), 'unknown field "lift"'),
        (lambda text: text.replace('"parameter": 1', '"parameter": 9'), '"parameter" is 9'),
        (lambda text: text.replace('"input": "x"', '"input": "u"'), "not among the inputs"),
        (lambda text: text.replace('"add"', '"exp"'), "not one tree"),
        (lambda text: text.replace('"add"', '"system"'), "unknown operator"),
    ],
)
def test_a_damaged_file_is_explained(modsel, damage, cause):
    (modsel.folder / "m.json").write_text(damage((FIXTURES / "formula.json").read_text()))
    assert cause in modsel.run("predict", "m.json", FIXTURES / "new.csv", status=1).stderr


def test_new_rows_of_a_factor_may_be_mostly_numbers(modsel):
    data = modsel.table(grade=["1", "low", "high"] * 2, y=[1, 10, 20, 3, 12, 22])
    new = modsel.table("new.csv", grade=["1", "1", "low"], y=[2, 2, 14])
    (model,) = modsel.json("fit", data, "y ~ grade", "--save", "m.json", "--test", new)["models"]
    assert model["scores"]["test"] == pytest.approx(3)
    assert modsel.json("predict", "m.json", new)["predictions"] == pytest.approx([2, 2, 11])
