"""A column means the same from every source, and the first release's models of dates still work."""

import json
from datetime import date, datetime, time, timedelta, timezone
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LinearRegression

import modsel
from modsel._context import Context
from modsel._table import Table, read_columns
from released_frames import CELLS, FRAMES, ORDER, Y, rows

RELEASED = Path(__file__).parents[1] / "fixtures" / "saved" / "v1-dates"
EPOCH, DAY = datetime(1970, 1, 1), timedelta(days=1)
DAYS = [date(2024, 1, 2), date(2024, 2, 29), date(1960, 12, 31)]
MOMENTS = [datetime(2024, 1, 2), datetime(2024, 7, 1, 12, 30, 5, 250000), datetime(1969, 2, 1, 23)]
ZONE = timezone(-timedelta(hours=3, minutes=30))
ZONED = [moment.replace(tzinfo=timezone.utc).astimezone(ZONE) for moment in MOMENTS]
ELAPSED = [(moment - EPOCH) / DAY for moment in MOMENTS]

# Three cells, their Arrow types, their NumPy types, and the numbers that they mean.
TYPES = {
    "date": (DAYS, ["date32", "date64"], ["M8[D]", "M8[h]", "M8[s]"], [19724, 19782, -3288]),
    "date-time": (MOMENTS, ["timestamp[ms]", "timestamp[ns]"], ["M8[250ms]", ">M8[us]"], ELAPSED),
    "zoned": (ZONED, [pa.timestamp("ns", "Asia/Tokyo")], [], ELAPSED),
    "time": (
        [time(8), time(12, 30, 5, 250000), time(0)],
        ["time32[ms]", "time64[ns]"],
        [],
        [28800, 45005.25, 0],
    ),
    "duration": (
        [timedelta(seconds=1.5), timedelta(days=2), timedelta(minutes=-3)],
        ["duration[ms]", "duration[ns]"],
        ["m8[ms]", "m8[ns]"],
        [1.5, 172800, -180],
    ),
    "boolean": ([True, False, True], ["bool"], [], [1, 0, 1]),
}
CATEGORIES = {
    "text": ["b", "é", "A"],
    "numbers": [40, 6, 8],
    "dates": DAYS,
    "moments": MOMENTS,
    "times": TYPES["time"][0],
    "booleans": [True, False, True],
}


def with_gap(cells):
    return [*rows(cells)[:-1], None]


def write_csv(path, cells):
    texts = [cell.total_seconds() if isinstance(cell, timedelta) else cell for cell in cells]
    lines = (f"{'NA' if text is None else text},{y}\n" for text, y in zip(texts, Y, strict=True))
    path.write_text("x,y\n" + "".join(lines), encoding="utf-8")
    return path


def sources(name, folder):
    three, arrow_types, numpy_types, _ = TYPES[name]
    cells = with_gap(three)
    path = write_csv(folder / "table.csv", cells)
    columns = {"x": cells, "y": Y}
    found = {
        "csv": path,
        "read_csv": pd.read_csv(path),
        "text": pd.read_csv(path, dtype={"x": float if name == "duration" else str}),
        "list": columns,
        "pandas": pd.DataFrame(columns),
        "nullable": pd.DataFrame(columns).convert_dtypes(),
        "polars": pl.DataFrame(columns) if name != "zoned" else pl.from_arrow(zoned_table(cells)),
    }
    for kind in arrow_types:
        table = pa.table({"x": pa.array(cells, kind), "y": Y})
        found[f"arrow {kind}"] = table
        found[f"pandas {kind}"] = table.to_pandas(types_mapper=pd.ArrowDtype)
    for kind in numpy_types:
        plain = np.array(cells, f"{kind.lstrip('>')[:2]}[us]")
        found[f"numpy {kind}"] = {"x": plain.astype(kind), "y": Y}
    return found


def zoned_table(cells):
    return pa.table({"x": pa.array(cells, pa.timestamp("us", "Europe/Oslo")), "y": Y})


def assert_round_trip(tables, models, expected):
    for fitted_from, table in tables.items():
        result = modsel.fit(table, models.get(fitted_from, "y ~ x"), quiet=True)
        for source, new in tables.items():
            found = result.predict(new, quiet=True)
            np.testing.assert_allclose(found, expected, 1e-9, err_msg=f"{fitted_from}, {source}")


@pytest.mark.parametrize("name", TYPES)
def test_every_source_gives_the_same_bits_and_predictions(name, tmp_path):
    x = np.array(with_gap(TYPES[name][3]), dtype=float)
    tables = sources(name, tmp_path)
    read = {source: Table(Context(), table) for source, table in tables.items()}
    values = {source: read_columns(table.handle)["x"].values for source, table in read.items()}
    np.testing.assert_allclose(values["csv"], x, 1e-15)
    for source, each in values.items():
        np.testing.assert_array_equal(each, values["csv"], err_msg=source)
    assert_round_trip(tables, {}, np.polyval(np.polyfit(x[:-1], Y[:-1], 1), x))


@pytest.mark.parametrize("name", CATEGORIES)
def test_categories_are_levels_from_every_source(name, tmp_path):
    cells = with_gap(CATEGORIES[name])
    coded = pa.table({"x": pa.array(cells).dictionary_encode(), "y": Y})
    texts = [None if cell is None else str(cell) for cell in cells]
    tables = {
        "csv": write_csv(tmp_path / "table.csv", cells),
        "list": {"x": cells, "y": Y},
        "pandas": pd.DataFrame({"x": pd.Categorical(cells), "y": Y}),
        "arrow": coded,
        "from arrow": coded.to_pandas(date_as_object=False),
        "polars": pl.DataFrame({"x": pl.Series(texts, dtype=pl.Categorical), "y": Y}),
    }
    means = pd.Series(Y).groupby(pd.Series(texts)).transform("mean")
    assert_round_trip(tables, dict.fromkeys(("csv", "list"), "y ~ factor(x)"), means)


@pytest.mark.parametrize("model", ["y ~ x", LinearRegression()], ids=["typed", "scikit-learn"])
@pytest.mark.parametrize(
    ("fitted", "new", "words"),
    [
        (DAYS, [20240102], "holds numbers, but the model was fitted to dates"),
        (DAYS, [time(8)], "holds times of day, but the model was fitted to dates"),
        (DAYS, ["soon"], "holds text, such as 'soon', but the model was fitted to dates"),
        ([1, 2, 4], DAYS, "holds dates, but the model was fitted to numbers"),
        ([True, False, True], [DAY], "holds durations, but the model was fitted to true and false"),
    ],
)
def test_a_clashing_kind_is_refused_by_name(model, fitted, new, words):
    result = modsel.rank({"x": rows(fitted)}, model, y=Y, folds=3, quiet=True)
    with pytest.raises(modsel.DataError, match=f"column 'x' {words}"):
        result.predict({"x": new})
    assert np.isnan(result.predict({"x": [None]}, quiet=True)).all()


def test_a_test_table_of_a_clashing_kind_is_refused():
    with pytest.raises(modsel.Error, match="the test table: column 'x' holds numbers, but"):
        modsel.rank({"x": rows(DAYS), "y": Y}, "y ~ x", test={"x": [1, 2], "y": [1, 2]})


def test_scikit_learn_gets_dates_as_days(tmp_path):
    tables = sources("date", tmp_path)
    x = np.array(with_gap(TYPES["date"][3]), dtype=float)
    result = modsel.rank(tables["pandas"], LinearRegression(), y="y", folds=3, quiet=True)
    expected = np.polyval(np.polyfit(x[:-1], Y[:-1], 1), x)
    np.testing.assert_allclose(result.predict(tables["csv"]), expected)


@pytest.mark.parametrize("labels", [CELLS["iso"], ["Yes", "yes", "no"]])
def test_a_classifier_keeps_its_labels(labels):
    features = np.array(ORDER * 3, dtype=float)[:, None]
    selected = modsel.SelectedClassifier(["y ~ 1"]).fit(features, rows(labels) * 3)
    np.testing.assert_allclose(selected.predict_proba(features[:1]), [[1 / 3] * 3])


def test_a_model_keeps_the_order_of_its_dates(tmp_path):
    result = modsel.fit(write_csv(tmp_path / "old.csv", rows(CELLS["month_first"])), "y ~ x")
    result.save(tmp_path / "model.json")
    model = modsel.load(tmp_path / "model.json")
    assert model.to_dict()["inputs"] == [{"name": "x", "kind": "date", "date_order": "mdy"}]
    new = write_csv(tmp_path / "new.csv", ["03/04/2024"] * len(Y))
    assert model.predict(new)[0] == model.predict({"x": [date(2024, 3, 4)]})[0]
    assert model.predict(new, date_order="dmy")[0] == model.predict({"x": [date(2024, 4, 3)]})[0]


@pytest.mark.parametrize("name", [*CELLS, *FRAMES])
def test_models_of_the_first_release_predict_as_they_did(name):
    expected = np.array(json.loads((RELEASED / "expected.json").read_text())[name], dtype=float)
    model = modsel.load(RELEASED / f"{name}.json")
    found = model.predict(FRAMES.get(name, RELEASED / "table.csv"), quiet=True)
    np.testing.assert_array_equal(found, expected)


def test_old_levels_that_dates_cannot_tell_apart_are_matched_by_spelling():
    model = modsel.load(RELEASED / "spellings.json")
    means = pd.Series(Y).groupby(pd.Series(ORDER)).transform("mean")
    np.testing.assert_allclose(model.predict(RELEASED / "spellings.csv", quiet=True), means)
    with pytest.raises(modsel.DataError, match="two levels that both mean 2024-01-02"):
        model.predict({"x": np.array(["2024-01-02"], "M8[D]")})


@pytest.mark.parametrize("name", ["day_first", "month_first"])
def test_old_levels_are_found_in_a_file_that_does_not_settle_their_order(name, tmp_path):
    (tmp_path / "new.csv").write_text(f"{name},y\n{CELLS[name][1]},1\n")
    expected = json.loads((RELEASED / "expected.json").read_text())[name][ORDER.index(1)]
    assert modsel.load(RELEASED / f"{name}.json").predict(tmp_path / "new.csv") == [expected]
