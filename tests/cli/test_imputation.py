"""--missing, and the line-up's odd cells, against NumPy's medians and least squares."""

import json

import numpy as np
import pytest

ROWS = 60
FOLD = np.arange(ROWS) % 3
IMPUTE = ("--missing", "impute")


def cells(values):
    return ["NA" if np.isnan(value) else value for value in values]


@pytest.fixture
def data(modsel):
    """The median of x differs much between the folds."""
    rng = np.random.default_rng(1)
    x, z = rng.exponential(size=ROWS) + 3 * FOLD + 1, rng.normal(size=ROWS)
    y = 1 + 2 * x - z + rng.normal(size=ROWS)
    x[::5] = np.nan
    modsel.table(y=y, x=cells(x), z=z, fold=FOLD)
    return x, z, y


def design(x, z, train):
    filled = np.where(np.isnan(x), np.nanmedian(x[train]), x)
    return np.column_stack([np.ones(len(x)), filled, z])


def held_out_error(x, z, y, folds):
    errors = np.empty(len(y))
    for fold in np.unique(folds):
        train = folds != fold
        matrix = design(x, z, train)
        errors[~train] = (y - matrix @ np.linalg.lstsq(matrix[train], y[train])[0])[~train]
    return np.mean(errors**2)


def predictions(modsel, name):
    return modsel.json("predict", "m.json", name)["predictions"]


@pytest.mark.parametrize(
    "model",
    [
        "y ~ x + z",
        "y = a + b*x + c*z",
        "ridge(y ~ x + z, lambda=1e-10)",
        "lasso(y ~ x + z, lambda=1e-10)",
        "subsets(y ~ x + z)",
    ],
)
def test_each_fold_learns_its_own_median(modsel, data, model):
    options = ("--by", "cv", "--fold-column", "fold", "--no-recheck")
    result = modsel.json("rank", "data.csv", model, *options, *IMPUTE)
    assert result["data"]["rows"] == ROWS
    largest = max(result["models"], key=lambda each: each["df"])
    assert largest["scores"]["cv"] == pytest.approx(held_out_error(*data, FOLD), 1e-5)


def test_each_row_left_out_moves_the_median(modsel, data):
    model = modsel.json("fit", "data.csv", "y ~ x + z", "--by", "loo", *IMPUTE)["models"][0]
    assert model["scores"]["loo"] == pytest.approx(held_out_error(*data, np.arange(ROWS)))


def test_the_folds_that_tune_a_penalty_learn_their_own_medians(modsel, data):
    model = "ridge(y ~ x + z, lambda=[1e-9, 1e-10], tune=cv)"
    result = modsel.json("fit", "data.csv", model, "--fold-column", "fold", *IMPUTE)
    point = result["models"][0]["tuning"]["path"][0]
    assert point["score"] == pytest.approx(held_out_error(*data, FOLD), 1e-5)


def test_test_rows_and_predictions_take_the_training_medians(modsel, data):
    x, z, y = data
    modsel.table("new.csv", y=[1, 2, 3], x=["NA", 500, 600], z=[70, "NA", 80])
    options = ("--test", "new.csv", "--save", "m.json", "--no-recheck")
    result = modsel.json("fit", "data.csv", "y ~ x + z + x_missing", *options, *IMPUTE)
    matrix = np.column_stack([design(x, z, slice(None)), np.isnan(x)])
    new = np.array([[1, np.nanmedian(x), 70, 1], [1, 500, np.median(z), 0], [1, 600, 80, 0]])
    expected = new @ np.linalg.lstsq(matrix, y)[0]
    assert predictions(modsel, "new.csv") == pytest.approx(expected)
    error = np.mean((expected - [1, 2, 3]) ** 2)
    assert result["models"][0]["scores"]["test"] == pytest.approx(error)


def test_only_common_gaps_get_an_indicator_and_equal_gaps_share_it(modsel, data):
    x, z, y = data
    modsel.table(y=y, x=cells(x), twin=cells(x**2), z=["NA", *z[1:]])
    model = modsel.json("fit", "data.csv", "y ~ .", *IMPUTE)["models"][0]
    assert [each["name"] for each in model["parameters"]][1:] == ["x", "twin", "z", "x_missing"]


@pytest.mark.parametrize(("last", "expected"), [("NA", 10), ("b", 5.4)])
def test_text_takes_its_own_level_or_else_the_commonest(modsel, last, expected):
    modsel.table(y=[1, 2, 2, 2, 3, 9, 11], g=["a", "a", "b", "b", "b", last, last])
    modsel.run("fit", "data.csv", "y ~ g", "--save", "m.json", *IMPUTE)
    modsel.table("new.csv", g=["NA", "a"], other=[1, 2])
    assert predictions(modsel, "new.csv") == pytest.approx([expected, 1.5])


@pytest.mark.parametrize(
    "args",
    [
        ("x ~ z",),
        ("y ~ z", "--weights", "x"),
        ("y ~ z", "--weights", "1/x"),
        ("y ~ z + offset(log(x))",),
        ("y ~ z + (1 | g)",),
        ("y ~ z", "--group", "g"),
    ],
)
def test_only_predictors_are_imputed(modsel, data, args):
    x, z, y = data
    modsel.table(y=y, x=cells(x), z=z, g=cells(np.arange(ROWS) % 6 + 0 * x))
    assert modsel.json("fit", "data.csv", *args, *IMPUTE)["data"]["rows_dropped"] == 12


@pytest.mark.parametrize(
    ("gaps", "args", "dropped"),
    [(3, (), 3), (4, (), 0), (4, ("--missing", "drop"), 4), (4, ("y ~ .",), 4)],
)
def test_the_line_up_imputes_past_one_row_in_twenty(modsel, data, gaps, args, dropped):
    _, z, y = data
    modsel.table(y=y, z=["NA"] * gaps + list(z[gaps:]), fold=FOLD)
    result = modsel.json("rank", "data.csv", *args, "-y", "y")
    assert result["data"]["rows_dropped"] == dropped
    assert ("the line-up uses --missing impute" in json.dumps(result["notes"])) == (dropped == 0)


def test_the_line_up_reads_an_odd_cell_as_missing(modsel, data):
    *_, y = data
    modsel.table(y=y, n=[*FOLD[:-1], "rotary"])
    result = modsel.json("rank", "data.csv", "-y", "y", "--save", "m.json")
    assert result["data"]["rows_dropped"] == 1
    assert "'rotary' in row 60" in json.dumps(result["notes"])
    for new in (["rotary"], ["rotary", 1, 2]):
        modsel.table("new.csv", n=new, other=range(len(new)))
        assert "'rotary' in row 1" in modsel.run("predict", "m.json", "new.csv").stderr
        filled = predictions(modsel, "new.csv")
        median = np.median(FOLD[:-1])
        modsel.table("new.csv", n=[median, *new[1:]], other=range(len(new)))
        assert filled == predictions(modsel, "new.csv")
    assert "'rotary'" in modsel.run("rank", "data.csv", "y ~ n", status=1).stderr
    assert "'rotary'" in modsel.run("rank", "data.csv", "-y", "n", status=1).stderr


def test_many_odd_cells_still_stop_the_line_up(modsel, data):
    _, z, y = data
    modsel.table(y=y, z=["<0.1"] * 6 + list(z[6:]))
    assert "'<0.1'" in modsel.run("rank", "data.csv", "-y", "y", status=1).stderr
