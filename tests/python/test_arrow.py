"""An Arrow stream means what the same table does once pyarrow has given it to pandas."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LinearRegression

import modsel
from modsel._context import Context
from modsel._table import Table, read_columns

WORDS = ["é", "", "longer than the twelve bytes of a view", "twelve bytes"]
DECIMALS = [Decimal("-1.25"), Decimal("0.10"), Decimal("70000.01")]
MOMENTS = [datetime(1960, 1, 2), datetime(2024, 7, 1, 12, 30, 5)]
UNITS = ("s", "ms", "us", "ns")
CASES = [
    *(([-3, 0, 100], f"int{bits}") for bits in (8, 16, 32, 64)),
    *(([2**bits - 1, 0], f"uint{bits}") for bits in (8, 16, 32, 64)),
    *(([0.1, -2.5, np.nan], f"float{bits}") for bits in (16, 32, 64)),
    ([True, False, False], "bool"),
    ([None], "null"),
    *((WORDS, kind) for kind in ("string", "large_string", "string_view", "binary")),
    ([b"ab", b"cd"], pa.binary(2)),
    *((DECIMALS, kind(8, 2)) for kind in (pa.decimal32, pa.decimal128, pa.decimal256)),
    *(([date(1960, 1, 2), date(2024, 2, 29)], kind) for kind in ("date32", "date64")),
    *(([time(1, 2, 3), time(23)], kind) for kind in ("time32[s]", "time64[ns]")),
    *((MOMENTS, pa.timestamp(unit)) for unit in UNITS),
    *((MOMENTS, pa.timestamp("us", zone)) for zone in ("UTC", "Europe/Oslo", "-03:30")),
    *(([timedelta(days=2), timedelta(seconds=-5)], pa.duration(unit)) for unit in UNITS),
    (WORDS, pa.dictionary(pa.int8(), pa.string())),
    ([40, 6, 8], pa.dictionary(pa.uint32(), pa.int64())),
]


class Stream:
    """Offers nothing but the protocol."""

    def __init__(self, source):
        self._source = source

    def __arrow_c_stream__(self, requested_schema=None):
        return self._source.__arrow_c_stream__(requested_schema)


def assert_same(found, expected):
    tables = [Table(Context(), data) for data in (found, expected)]
    first, second = (read_columns(table.handle)["x"] for table in tables)
    assert first.levels == second.levels
    np.testing.assert_array_equal(first.values, second.values)
    assert first.kind == second.kind


@pytest.mark.parametrize(("cells", "kind"), CASES, ids=str)
def test_types_with_nulls_chunks_and_offsets(cells, kind):
    first, second = (pa.array(order * 15, kind) for order in ([*cells, None], cells[::-1]))
    table = pa.table({"x": pa.chunked_array([first[11:29], first[:0], second[3:]])})
    assert_same(Stream(table), table.to_pandas())
    assert_same({"x": table["x"]}, table.to_pandas())


def test_a_sliced_struct_has_its_own_offset_and_nulls():
    rows = pa.StructArray.from_arrays(
        [pa.array(range(9))[2:]], ["x"], mask=pa.array(np.arange(7) == 4)
    )
    assert_same(rows[3:], {"x": [5, None, 7, 8]})


def test_another_producer():
    frame = pl.DataFrame({"x": [*WORDS, None] * 3})
    for each in (frame[2:], frame.cast(pl.Categorical)[2:]):
        assert_same(Stream(each), each)


def test_intervals_are_seconds():
    assert_same(pa.table({"x": [pa.MonthDayNano([0, 1, 5 * 10**8]), None]}), {"x": [86400.5, None]})


@pytest.mark.parametrize("model", ["y ~ x0 + x1", LinearRegression()])
def test_predictions_find_columns_by_name(data, model):
    result = modsel.rank({"x0": data["u"], "x1": data["v"]}, model, y=data["y"])
    swapped = pa.table({"x1": data["v"], "x0": data["u"]})
    design = np.column_stack([np.ones(60), data["u"], data["v"]])
    np.testing.assert_allclose(
        result.predict(swapped), design @ np.linalg.lstsq(design, data["y"])[0]
    )


@pytest.mark.parametrize("make", [pa.table, pd.DataFrame, dict])
def test_a_selected_regressor_finds_columns_by_name(data, make):
    selected = modsel.SelectedRegressor(["y ~ u + v"])
    selected.fit(make({"u": data["u"], "v": data["v"]}), data["y"])
    swapped = pa.table({"v": data["v"], "u": data["u"]})
    expected = modsel.fit(data, "y ~ u + v").predict(data)
    np.testing.assert_array_equal(selected.predict(swapped), expected)


def test_a_failing_stream_gives_its_cause_and_is_released():
    def batches():
        yield pa.record_batch({"x": list(range(1000))})
        raise OSError("the disk is gone")

    before = pa.total_allocated_bytes()
    reader = pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches())
    with pytest.raises(modsel.DataError, match="the disk is gone"):
        modsel.rank(reader, "x ~ 1")
    assert pa.total_allocated_bytes() <= before
