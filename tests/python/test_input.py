"""Every kind of table reads as the same data would from a file."""

from collections import namedtuple
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LinearRegression

import modsel
from modsel._context import Context
from modsel._table import Table, read_columns

GAPPY = {
    "count": [3, 1, None, 4, 1, 5, 9, 2, 6, 5, 3, 5],
    "site": ["b", "é", "b", None, "é", "b", "é", "b", "é", "b", "é", "é"],
    "flag": [True, False, True, True, None, False, True, False, False, True, False, True],
    "y": [2.5, 1.0, 3.0, 4.5, 1.5, 5.0, 8.5, 2.0, 7.0, None, 3.5, 6.0],
}


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: pd.DataFrame(columns).astype({"site": "category"}),
        lambda columns: pd.DataFrame(columns).to_dict("list"),
        lambda columns: pd.DataFrame(columns).to_records(index=False),
        pa.table,
        pa.record_batch,
        lambda columns: pa.table(columns).to_reader(max_chunksize=5),
        lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
        lambda columns: pa.table(pd.DataFrame(columns, index=np.arange(12) ** 2)),
        lambda columns: {name: pa.array(cells) for name, cells in columns.items()},
        lambda columns: {name: list(pa.array(cells)) for name, cells in columns.items()},
        lambda columns: list(map(namedtuple("Row", columns), *columns.values())),
        pl.DataFrame,
        lambda columns: pl.LazyFrame(columns).cast({"site": pl.Categorical, "y": pl.Float32}),
        lambda columns: {**columns, "y": np.ma.masked_equal([y or -1 for y in columns["y"]], -1)},
    ],
)
def test_types_and_gaps(program, make):
    cells = {
        name: ["NA" if cell is None else cell * 1 for cell in column]
        for name, column in GAPPY.items()
    }
    expected = program.json("rank", program.table(**cells), "y ~ .")
    assert expected["data"]["rows_dropped"] == 4
    assert modsel.rank(make(GAPPY), "y ~ .").to_dict() == expected


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame])
def test_float64_columns_are_not_copied(data, make):
    frame = make(data)
    table = Table(Context(), frame)
    for name, column in read_columns(table.handle).items():
        assert np.shares_memory(column.values, np.asarray(frame[name]))


def test_arrays(data):
    expected = modsel.rank(data, "y ~ .")
    whole = np.column_stack(list(data.values()))
    for array in (whole, whole.astype(">f8"), np.asfortranarray(whole), whole.tolist()):
        assert modsel.rank(array, "y ~ .", columns=list(data)).to_dict() == expected.to_dict()
    unnamed = modsel.rank(whole[:, :2], "y ~ x0 + x1", y=data["y"])
    assert np.array_equal(unnamed.predict(whole[:, :2]), expected.predict(data))


def test_numbered_categories_are_levels(data):
    frame = pd.DataFrame({"g": pd.Categorical([4, 6, 8] * 20), "y": data["y"]})
    means = [data["y"][start::3].mean() for start in range(3)]
    np.testing.assert_allclose(modsel.fit(frame, "y ~ g").predict({"g": [4, 6, 8]}), means)


def test_a_true_or_false_response_is_binomial(data):
    data["y"] = data["y"] > data["u"] + data["v"] - 1
    for model, options in (("m: lasso(y ~ u + v, lambda=0.1)", {}), ("a + b*u", {"y": "Y"})):
        assert modsel.rank(data, model, **options).to_dict()["data"]["family"] == "binomial"


def test_a_boolean_response_named_in_a_file_is_binomial(data, tmp_path):
    data["y"] = data["y"] > data["u"] + data["v"] - 1
    (tmp_path / "models.txt").write_text("y ~ u\n")
    for options, family in (({}, "binomial"), ({"family": "gaussian"}, "gaussian")):
        result = modsel.rank(data, models=tmp_path / "models.txt", **options)
        assert result.to_dict()["data"]["family"] == family


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("unit", ["ms", "ns"])
def test_durations_are_seconds(make, unit):
    waits = np.array([1, 2, "NaT", 4], dtype="m8[s]").astype(f"m8[{unit}]")
    result = modsel.fit(make({"wait": waits, "y": np.array([3.1, 5.8, 0, 12.1])}), "y ~ wait")
    line = np.polyfit([1, 2, 4], [3.1, 5.8, 12.1], 1)
    np.testing.assert_allclose(result.predict({"wait": [10]}), np.polyval(line, [10]))


@pytest.mark.parametrize(
    "cell",
    [
        lambda n: timedelta(seconds=n),
        lambda n: pd.Timedelta(n, "s"),
        lambda n: np.timedelta64(n * 10**9, "ns"),
        lambda n: np.timedelta64(n, "s"),
        Decimal,
        Fraction,
        np.array,
    ],
)
def test_lists_of_objects_are_numbers(cell):
    table = Table(Context(), {"x": [cell(90), None, cell(-2), np.nan, pd.NaT]})
    column = read_columns(table.handle)["x"]
    assert column.levels == ()
    np.testing.assert_array_equal(column.values, [90, np.nan, -2, np.nan, np.nan])


class NamedArray:
    columns = ("y", "x")

    def __array__(self, dtype=None, copy=None):
        return np.eye(2)


def test_a_series_in_another_order_is_refused(data):
    frame = pd.DataFrame(data).sample(frac=1, random_state=1)
    y = frame.pop("y")
    with pytest.raises(modsel.DataError, match=r"'y' has .* another order"):
        modsel.fit(frame, "y ~ u", y=y.sort_index())
    with pytest.raises(modsel.DataError, match="another order"):
        modsel.fit({"u": frame["u"], "y": y.sort_index()}, "y ~ u")
    relabelled = modsel.fit(frame, "y ~ u", y=y.set_axis(range(100, 160)))
    assert relabelled.to_dict() == modsel.fit(frame, "y ~ u", y=y).to_dict()


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_a_frames_own_column_stands_for_its_name(data, make):
    frame = make(data)
    by_name = modsel.fit(frame, "y ~ .", y="y", weights="v").to_dict()
    assert modsel.fit(frame, "y ~ .", y=frame["y"], weights=frame["v"]).to_dict() == by_name
    squared = modsel.fit(frame, "y ~ u", weights=np.asarray(frame["v"]) ** 2).to_dict()
    assert squared == modsel.fit(frame, "y ~ u", weights=data["v"] ** 2).to_dict()


def test_an_estimator_refuses_to_predict_from_infinity(data):
    result = modsel.rank(data, LinearRegression(), y="y")
    with pytest.raises(modsel.DataError, match="'v' is infinite in row 2"):
        result.predict({"u": [1, 2], "v": [1, np.inf]})


@pytest.mark.parametrize(
    ("table", "error", "words"),
    [
        ({}, modsel.DataError, "no columns"),
        ({"x": [], "y": []}, modsel.DataError, "row"),
        ({"x": [1, 2], "y": [1]}, modsel.DataError, "'y' has 1 rows"),
        ({"x": 1, "y": 2}, modsel.DataError, "one dimension"),
        ({"x": np.array([1j]), "y": [1]}, modsel.DataError, "complex"),
        ({"x": [1, np.inf, 3], "y": [1, 2, 3]}, modsel.DataError, "infinite in row 2"),
        (pd.DataFrame([[1, 2, 3]], columns=list("xxy")), modsel.DataError, "'x'"),
        ({"x": [1j], "y": [1]}, modsel.DataError, "complex"),
        ({"x": [timedelta(1), 2], "y": [1, 2]}, modsel.DataError, "'x' mixes durations"),
        (NamedArray(), TypeError, "names its columns"),
        ([pd.Series({"x": 1, "y": 2})] * 3, TypeError, "names its columns"),
        (pa.table({"x": [[1]], "y": [1]}), modsel.DataError, "'x' has the Arrow type"),
        (pa.table(pd.DataFrame({"x": [pd.Period("2020")]})), modsel.DataError, "pandas.period"),
        (pa.table({"x": [pa.MonthDayNano([1, 0, 0])]}), modsel.DataError, "'x' counts months"),
        (pa.table({"x": [1], "y": [1]}).schema.empty_table(), modsel.DataError, "row"),
        (pa.chunked_array([[1]]), TypeError, "not a table"),
        (np.ones(3), TypeError, "a table is"),
        ("absent.csv", OSError, "absent.csv"),
    ],
)
def test_bad_tables(table, error, words):
    with pytest.raises(error, match=words):
        modsel.rank(table, "y ~ x")
