"""Expressions of columns: weights, filters, offsets, counts and comparisons with a level.

The stored figures are from R's lm, glm and nls on the same table.
"""

import csv
import io

import numpy as np
import pytest
from pytest import approx

ROW = np.arange(1, 25)
STATE = np.array(["control", "treated", "other"])[ROW % 3]
COLUMNS = {
    "x": ROW / 4,
    "z": ROW * 7 % 5,
    "area": 1 + ROW * 5 % 7,
    "n": ROW * ROW % 11 + ROW // 2,
    "dead": ROW // 2 + ROW % 3,
    "alive": 14 - ROW // 2 + ROW % 4,
    "state": STATE,
    "y": 2 + ROW / 4 + (ROW * 13 % 7 - 3) / 4 + (STATE == "treated"),
}
CURVE = 'y = (Vm + k*(state == "treated"))*x/(K + x)'


@pytest.fixture
def data(modsel):
    return modsel.table(**COLUMNS)


def aic(modsel, *args):
    return modsel.json("fit", *args)["models"][0]["scores"]["aic"]


def predictions(modsel, *args):
    rows = list(csv.reader(io.StringIO(modsel.run("predict", *args, "--format", "csv").stdout)))[1:]
    return np.array([[float(cell) for cell in row if cell] for row in rows])


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (["y ~ x", "--weights", "1/x^2", "--filter", 'x > 1 & state != "other"'], 33.9387017551),
        (["n ~ x + offset(log(area))", "--family", "poisson"], 213.262321707),
        (["n ~ x", "--offset", "log(area)", "--family", "poisson"], 213.262321707),
        (["n ~ offset(log(area)/2) + x + offset(log(area)/2) with family=poisson"], 213.262321707),
        (["cbind(dead, alive) ~ x"], 82.7515428901),
        (["cbind(dead, (dead + alive) - dead) ~ x"], 82.7515428901),
        ([CURVE], 71.8212527806),
    ],
)
def test_fits_equal_r(modsel, data, args, expected):
    assert aic(modsel, data, *args) == approx(expected)


def test_an_offset_belongs_to_one_candidate(modsel, data):
    models = modsel.models(
        "rank",
        data,
        "a: n ~ x + offset(log(area))",
        "b: n ~ x",
        "--family",
        "poisson",
        "--no-recheck",
    )
    assert models["a"]["scores"]["aic"] == approx(213.262321707)
    assert models["b"]["scores"]["aic"] == approx(123.381961748)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "negbin", "gamma", "student"])
@pytest.mark.parametrize(
    "model",
    [
        "n ~ x + z{}",
        "subsets(n ~ x + z{})",
        "stepwise(n ~ x + z{})",
        "lasso(n ~ x + z{})",
        "ridge(n ~ x + z{})",
    ],
)
def test_an_offset_term_equals_an_offset_column(modsel, model, family):
    data = modsel.table(**COLUMNS, o=np.log(COLUMNS["area"]))
    options = ["--family", family, "--criteria", "aic,cv,loo,press", "--by", "cv", "--folds", 3]
    term = modsel.json(
        "rank", data, model.format(" + offset(log(area))"), *options, "--save", "a.json"
    )
    column = modsel.json(
        "rank", data, model.format(""), "--offset", "o", *options, "--save", "b.json"
    )
    for ours, theirs in zip(term["models"], column["models"], strict=True):
        assert ours["scores"] == approx(theirs["scores"], rel=1e-5)
    assert predictions(modsel, "a.json", data) == approx(
        predictions(modsel, "b.json", data), rel=1e-5
    )


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("x > 1 and not z == 0", (ROW > 4) & (COLUMNS["z"] != 0)),
        ("x < 1 || x > 2 && !(z == 0)", (ROW < 4) | (ROW > 8) & (COLUMNS["z"] != 0)),
        ("'other' != state", STATE != "other"),
        ('day >= "2024-01-10"', ROW >= 10),
        ("ok", ROW % 4 > 0),
        ("ok == TRUE or x > 5", (ROW % 4 > 0) | (ROW > 20)),
    ],
)
def test_a_filter_equals_a_shorter_file(modsel, condition, kept):
    extra = {"day": [f"2024-01-{i:02}" for i in ROW], "ok": ROW % 4 > 0}
    spoilt = np.where(kept, COLUMNS["y"].astype(str), np.where(ROW % 2, "-999", "broken"))
    whole = modsel.table(**(COLUMNS | {"y": spoilt}), **extra)
    short = modsel.table("short.csv", **{name: values[kept] for name, values in COLUMNS.items()})
    assert aic(modsel, whole, "y ~ x + state", "--filter", condition) == approx(
        aic(modsel, short, "y ~ x + state")
    )


def test_a_saved_model_compares_levels_by_their_text(modsel, data):
    modsel.run("fit", data, CURVE, "--save", "m.json")
    new = modsel.table("new.csv", x=[2, 2], state=["treated", "other"])
    expected = np.array([10.8100641645 + 1.8969923644, 10.8100641645]) * 2 / 4.89837699465
    assert predictions(modsel, "m.json", new)[:, 1] == approx(expected, rel=1e-5)


def test_saved_weights_equal_a_column_and_need_no_response(modsel):
    data = modsel.table(**COLUMNS, w=1 / COLUMNS["x"] ** 2)
    modsel.run("fit", data, "y ~ x", "--weights", "1/x^2", "--save", "a.json")
    modsel.run("fit", data, "y ~ x", "--weights", "w", "--save", "b.json")
    assert predictions(modsel, "a.json", data) == approx(predictions(modsel, "b.json", data))
    done = modsel.run("fit", data, "y ~ x", "--weights", "1/y^2", "--save", "c.json")
    assert "uses the response" in done.stderr
    assert np.isfinite(predictions(modsel, "c.json", modsel.table("new.csv", x=[1]))).all()


def test_a_dot_leaves_out_the_counts(modsel):
    data = modsel.table(**{name: COLUMNS[name] for name in ("x", "dead", "alive")})
    assert aic(modsel, data, "cbind(dead, alive) ~ .") == approx(82.7515428901)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([CURVE.replace("treated", "Treated")], "its levels are 'control', 'other', 'treated'"),
        (["y ~ x", "--filter", "x"], "takes a condition"),
        (["y ~ x", "--filter", "x > 99"], "keeps none"),
        (["y ~ x", "--filter", "x > 2", "--weights", "z - 1"], "in row 10"),
        (["y ~ x", "--offset", "y/2"], "cannot use the response"),
        (["y ~ x + offset(y/2)"], "cannot use the response"),
        (["cbind(dead, alive) ~ x", "--family", "poisson"], "is a binomial response"),
    ],
)
def test_refusals_name_the_cause(modsel, data, args, message):
    is_usage = any(words in message for words in ("condition", "binomial")) or "--offset" in args
    assert message in modsel.run("fit", data, *args, status=2 if is_usage else 1).stderr


def test_predict_leaves_filtered_rows_empty(modsel, data):
    modsel.run("fit", data, CURVE, "--save", "m.json")
    new = modsel.table("new.csv", x=[1, 2], state=["unknown", "other"])
    rows = modsel.run("predict", "m.json", new, "--filter", "x > 1", "--format", "csv").stdout
    removed, kept = list(csv.DictReader(io.StringIO(rows)))
    assert removed["prediction"] == ""
    assert float(kept["prediction"]) == approx(10.8100641645 * 2 / 4.89837699465, rel=1e-5)


def test_a_quoted_level_matches_in_either_unicode_form(modsel):
    data = modsel.table(**COLUMNS, town=np.where(ROW > 4, "Z\u00fcrich", "Bern"))
    done = modsel.run("fit", data, "y ~ x", "--filter", 'town == "Zu\u0308rich"')
    assert "keeps 20 of 24 rows" in done.stderr


def test_an_infinite_offset_points_to_the_filter(modsel, data):
    model = "n ~ x + offset(log(z))"
    assert "with --filter" in modsel.run("fit", data, model, status=1).stderr
    modsel.run("fit", data, model, "--filter", "z > 0")


@pytest.mark.parametrize(
    ("arguments", "is_noted"),
    [
        (["n ~ x + offset(log(area))"], True),
        (["n ~ x", "--offset", "log(area)"], True),
        (["n ~ x + offset(log(area))", "--family", "gaussian"], False),
        (["n ~ x + offset(log(area)) with family=poisson"], False),
        (["log(n) ~ x + offset(log(area))"], False),
        (["y ~ x + offset(log(area))"], False),
        (["n ~ x + offset(area)"], False),
    ],
)
def test_an_exposure_without_the_log_link_is_noted(modsel, data, arguments, is_noted):
    assert ("for a rate" in modsel.run("fit", data, *arguments).stderr) == is_noted
