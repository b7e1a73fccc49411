"""The tables to which the first release fitted the models of tests/fixtures/saved/v1-dates."""

from datetime import date, time

import numpy as np
import pandas as pd
import polars as pl

ORDER = [0, 1, 2, 2, 0, 1, 1, 0, 2, 0, 2, 1]
Y = [1.1, 4.2, 2.4, 2.7, 0.8, 3.9, 4.4, 1.3, 2.2, 0.9, 2.5, 4.0]
MOMENTS = pd.to_datetime(["2024-01-02 00:00:00", "2024-07-01 12:30:05", "1960-02-01 23:00:00"])
DAYS = [date(2024, 1, 2), date(2024, 2, 1), date(1960, 12, 31)]

# Each is the column of that name in table.csv.
CELLS = {
    "iso": ["2024-01-02", "2024-02-01", "1960-12-31"],
    "dotted": ["02.01.2024", "01.02.2024", "31.12.2023"],
    "ambiguous": ["01/02/2024", "02/01/2024", "03/04/2024"],
    "day_first": ["01/02/2024", "02/01/2024", "13/04/2024"],
    "month_first": ["1/2/2024", "2/1/2024", "4/13/2024"],
    "moments": ["2024-01-02 00:00:00", "2024-01-02T08:15:30.25", "2024-01-02 09:00"],
    "zoned": ["2024-01-02T08:00:00+01:00", "2024-01-02T08:00:00Z", "2024-07-02T08:00:00-03:30"],
    "clock": ["08:00", "12:30", "23:59:59"],
    "mixed": ["2024-01-02", "2024-02-01", "unknown"],
}


def rows(cells):
    return [cells[place] for place in ORDER]


FRAMES = {
    "pandas_moments": pd.DataFrame({"x": rows(MOMENTS)}),
    "pandas_zoned": pd.DataFrame({"x": rows(MOMENTS.tz_localize("Europe/Oslo"))}),
    "pandas_categories": pd.DataFrame({"x": pd.Categorical(rows(MOMENTS))}),
    "pandas_text": pd.DataFrame({"x": rows(CELLS["iso"])}),
    "pandas_ambiguous": pd.DataFrame({"x": rows(CELLS["ambiguous"])}),
    "pandas_booleans": pd.DataFrame({"x": rows([True, False, True])}),
    "pandas_nullable": pd.DataFrame({"x": pd.array(rows([True, False, None]), "boolean")}),
    "pandas_boolean_text": pd.DataFrame({"x": rows(["TRUE", "FALSE", "TRUE"])}),
    "pandas_durations": pd.DataFrame({"x": pd.to_timedelta(rows([1, 90, 30]), "s")}),
    "polars_days": pl.DataFrame({"x": rows(DAYS)}),
    "polars_clock": pl.DataFrame({"x": rows([time(8), time(12, 30), time(1, 2, 3, 500)])}),
    "numpy_nanoseconds": {"x": np.array(rows(MOMENTS), "M8[ns]")},
    "numpy_hours": {"x": np.array(rows(MOMENTS), "M8[us]").astype("M8[h]")},
    "numpy_months": {"x": np.array(rows(DAYS), "M8[D]").astype("M8[M]")},
    "list_days": {"x": rows(DAYS)},
}
