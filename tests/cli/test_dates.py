"""Dates, times and durations in files, against Python's datetime."""

import csv
import random
import re
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from pytest import approx

EPOCH = datetime(1970, 1, 1)
DAY = timedelta(days=1)
DAYS = [datetime(2024, 2, 1) + 3 * i * DAY for i in range(24)]
NOISE = np.random.default_rng(1).normal(size=len(DAYS))


def save(modsel, cells, y=None, name="data.csv"):
    y = np.cos(range(len(cells))) if y is None else y
    with (modsel.folder / name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("day", "x", "y"), *zip(cells, range(len(y)), y, strict=True)])
    return name


def assert_reads(modsel, cells, values, *options):
    """A response that equals the values leaves no residual under the model y = day."""
    name = save(modsel, cells, [repr(float(value)) for value in values])
    model = modsel.models("fit", name, "m: y = day + a*cos(x)", *options)["m"]
    assert model["parameters"][0]["value"] == approx(0, abs=1e-11)


def refusal(modsel, cells, *options):
    return modsel.run("fit", save(modsel, cells), "y ~ day", *options, status=1).stderr


def parameters(modsel, *args):
    return {p["name"]: p["value"] for p in modsel.json("fit", *args)["models"][0]["parameters"]}


def moments(count, first=1969, years=99):
    draw = random.Random(count)
    start = datetime(first, 1, 1)
    return [start + timedelta(days=draw.uniform(0, 365 * years)) for _ in range(count)]


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y"),
        *("%d.%m.%y", "%m/%d/%y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y", "%d%b%Y"),
        *("%Y-%m", "%b %Y", "%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%SZ"),
        *("%Y-%m-%d %H:%M:%S UTC", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y, %H:%M"),
    ],
)
def test_a_date_is_its_days_since_1970(modsel, form):
    cells = [moment.strftime(form) for moment in moments(400)]
    assert_reads(modsel, cells, [(datetime.strptime(cell, form) - EPOCH) / DAY for cell in cells])


def test_zones_are_converted_and_every_century_has_its_leap_days(modsel):
    times = moments(3000, first=1000, years=2000)
    zones = [timezone(timedelta(minutes=30 * (i % 47 - 23))) for i in range(len(times))]
    aware = [time.replace(tzinfo=zone) for time, zone in zip(times, zones, strict=True)]
    days = [(time - EPOCH.replace(tzinfo=timezone.utc)) / DAY for time in aware]
    assert_reads(modsel, [time.isoformat() for time in aware], days)


@pytest.mark.parametrize(
    "seconds",
    [
        {"9:30": 34200, "23:59:59.5": 86399.5, "12:05 AM": 300, "12:05\u202fPM": 43500},
        {"0 days 01:02:03.500000": 3723.5, "-1 days +23:00:00": -3600, "2 days": 172800},
        {"1 day, 2:03:04": 93784, "36:00:00": 129600, "-0:00:05": -5},
        {"P1DT2H": 93600, "-PT1M0.25S": -60.25, "PT0S": 0},
        {"1d 2h 3m": 93780, "5m": 300, "-1s -500ms": -1.5, "7\u00b5s": 7e-6},
    ],
)
def test_times_and_durations_are_seconds(modsel, seconds):
    assert_reads(modsel, list(seconds) * 2, list(seconds.values()) * 2)


@pytest.mark.parametrize(
    "labels",
    [
        ["1.2.3", "1.2.10", "2.0.1"],
        ["3.9.18", "3.11.14", "3.12.10"],
        ["1/2", "3/4", "1/8"],
        ["1:10", "1:20", "1:50"],
        ["50:50", "10:90", "20:40"],
        ["2009-10", "2010-11", "2011-12"],
        ["2011-12", "2012-13", "2013-14"],
        ["2d", "3d", "5m"],
        ["May", "June", "July"],
    ],
)
def test_text_that_resembles_dates_stays_a_factor(modsel, labels):
    found = parameters(modsel, save(modsel, labels * 4), "y ~ 0 + day")
    assert set(found) == {f"day[{label}]" for label in labels}


def test_the_order_of_day_and_month_is_never_guessed(modsel):
    cells = [f"{i:02}/{i + 1:02}/2024" for i in range(1, 9)]
    assert re.search("line 2, .*'01/02/2024' .*--date-order", refusal(modsel, cells))
    for order, form in ("dmy", "%d/%m/%Y"), ("mdy", "%m/%d/%Y"):
        days = [(datetime.strptime(cell, form) - EPOCH).days for cell in cells]
        assert_reads(modsel, cells, days, "--date-order", order)
    assert "'13/01/2024'" in refusal(modsel, [*cells, "13/01/2024"], "--date-order", "mdy")


def test_a_short_year_may_come_first(modsel):
    cells = [day.strftime("%y/%m/%d") for day in DAYS]
    assert "ymd" in refusal(modsel, cells)
    assert_reads(modsel, cells, [(day - EPOCH).days for day in DAYS], "--date-order", "ymd")


@pytest.mark.parametrize("rows", [20, 2000])
@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("2023-02-29", "calendar"),
        ("2024-01-01 25:00", "possible time"),
        ("soon", "not a date"),
        ("45123", "not a date"),
        ("2024-01-01 10:00 CST", "time zone"),
        ("2024-01-01 10:00+01:00", "time zone"),
    ],
)
def test_a_bad_cell_is_named_only_if_its_column_is_used(modsel, rows, cell, cause):
    cells = [*map(str, moments(rows)), cell, "", "n/a", "2024-01-01"]
    message = refusal(modsel, cells)
    assert f"line {rows + 2}, column 'day': '{cell}'" in message
    assert cause in message
    modsel.run("fit", "data.csv", "y ~ x")


@pytest.mark.parametrize(
    ("cells", "note"),
    [(["01/02/2024", "03/04/2024"], "day first"), (["01/02/2024", "03/14/2024"], "month first")],
)
def test_new_rows_say_in_which_order_they_are_read(modsel, cells, note):
    train = save(modsel, [day.strftime("%d/%m/%Y") for day in DAYS])
    modsel.run("fit", train, "y ~ day", "--save", "model.json")
    new = save(modsel, cells, name="new.csv")
    for command in ("fit", train, "y ~ day", "--test", new), ("predict", "model.json", new):
        assert f"are read {note}" in modsel.run(*command).stderr


def test_levels_are_spelled_in_iso(modsel):
    name = save(modsel, ["31.12.2024", "1.1.2025 06:30:00.25", "30.12.1969 23:00"] * 4)
    assert list(parameters(modsel, name, "y ~ 0 + factor(day)")) == [
        "day[1969-12-30 23:00:00]",
        "day[2024-12-31]",
        "day[2025-01-01 06:30:00.25]",
    ]


@pytest.mark.parametrize("step", [DAY, timedelta(minutes=1)])
@pytest.mark.parametrize("model", ["y ~ poly(day, 3)", "y = a + b*day + c*day^2 + d*day^3"])
def test_a_cubic_in_a_date_is_the_cubic_in_its_steps(modsel, step, model):
    x = np.arange(len(NOISE))
    name = save(modsel, [DAYS[0] + int(i) * step for i in x], (x - 9) ** 3 / 100 + NOISE)
    found = modsel.models("rank", name, f"dates: {model}", "steps: y ~ poly(x, 3)", "--no-recheck")
    assert found["dates"]["scores"]["bic"] == approx(found["steps"]["scores"]["bic"], abs=1e-5)


def test_the_line_up_finds_growth_over_dates(modsel):
    y = 5 * np.exp(np.arange(len(DAYS)) / 5) + NOISE
    name = modsel.table(day=[day.date() for day in DAYS], y=y)
    found = modsel.models("rank", name, "-y", "y")
    assert found["exponential"]["parameters"][1]["value"] == approx(1 / 15, rel=0.02)
    assert "logarithmic" not in found


def test_a_date_does_not_hide_a_power_law_in_other_columns(modsel):
    girth, height = np.random.default_rng(2).uniform(1, 3, (2, len(DAYS)))
    name = modsel.table(day=DAYS, girth=girth, height=height, y=girth**2.5 * height + NOISE / 50)
    assert modsel.json("rank", name, "-y", "y")["selected"] in {"power", "log_log"}


def test_the_line_up_chooses_alike_wherever_the_dates_start(modsel):
    y = (np.arange(len(DAYS)) - 8) ** 2 / 5 + NOISE
    for shift in 0 * DAY, 19754 * DAY:
        name = modsel.table(day=[(day - shift).date() for day in DAYS], y=y)
        assert modsel.json("rank", name, "-y", "y")["models"][0]["name"] == "quadratic"


@pytest.mark.parametrize(
    ("step", "label"),
    [(30 * DAY, "2025-01"), (400 * DAY, "2030"), (DAY / 4, "2024-02-0"), (DAY / 100, "01 03:00")],
)
def test_plots_label_dates(modsel, step, label):
    name = save(modsel, [DAYS[0] + i * step for i in range(24)])
    modsel.run("fit", name, "y ~ day", "--report", "report.html")
    page = (modsel.folder / "report.html").read_text(encoding="utf-8")
    assert re.search(f">[^<]*{label}\\d?</text>", page)
