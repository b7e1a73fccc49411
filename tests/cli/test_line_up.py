"""What the line-up reads from the response and the columns, and that units do not matter."""

import numpy as np
import pytest
from pytest import approx


def rank(modsel, *options, **columns):
    return modsel.json("rank", modsel.table(**columns), "-y", "y", *options)


def notes(modsel, *options, **columns):
    data = modsel.table(**columns)
    return modsel.run("rank", data, "-y", "y", "--verbose", *options).stderr


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.mark.parametrize("low", [0, 1])
def test_two_values_are_binomial_unless_a_family_is_given(modsel, random, low):
    x = random.standard_normal(60)
    y = low + (x + random.logistic(size=60) > 0)
    assert rank(modsel, x=x, y=y)["models"][0]["family"] == "binomial"
    assert rank(modsel, "--family", "gaussian", x=x, y=y)["models"][0]["family"] == "gaussian"


def test_counts_get_the_family_of_their_dispersion(modsel, random):
    x = random.uniform(-1, 2, 150)
    for family, mixing in ("poisson", 1), ("negbin", random.exponential(size=150)):
        y = random.poisson(np.exp(x) * mixing)
        assert rank(modsel, x=x, y=y)["models"][0]["family"] == family


def test_a_response_that_spans_decades_gets_the_log_log_line(modsel, random):
    x = np.exp(3 * random.standard_normal(60))
    y = 8 * x**0.75 * np.exp(0.6 * random.standard_normal(60))
    assert rank(modsel, x=x, y=y)["selected"] == "log_log"


def test_a_curve_may_differ_between_levels(modsel, random):
    x, g = np.tile([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 4), np.repeat(["p", "q"], 12)
    y = np.where(g == "p", 210, 160) * x / (0.06 + x) + 3 * random.standard_normal(24)
    assert rank(modsel, x=x, g=g, y=y)["selected"].startswith("michaelis_menten_")


def test_quoted_numbers_are_codes_only_beside_bare_ones(modsel, random):
    codes, y = [f'"{i % 4}"' for i in range(24)], random.standard_normal(24)
    assert "y ~ factor(g)" in notes(modsel, g=codes, y=y)
    assert "factor(g)" not in notes(modsel, g=codes, y=[f'"{value}"' for value in y])


def test_repeated_subjects_are_grouped(modsel, random):
    day, who = np.tile(np.arange(4), 12), np.repeat(np.arange(12), 4)
    y = day + random.standard_normal(12)[who] + random.standard_normal(48)
    assert "--group subject" in notes(modsel, subject=who, day=day, y=y)
    assert "--group chick" in notes(modsel, chick=[f"c{i}" for i in who], day=day, y=y)


def test_time_order_gives_forward_folds_unless_a_scheme_is_given(modsel, random):
    x, y = random.standard_normal((2, 38))
    columns = {"year": 1980 + np.arange(38), "x": x, "y": y}
    assert "--scheme forward" in notes(modsel, **columns)
    assert "is assumed" not in notes(modsel, "--scheme", "random", **columns)


@pytest.mark.parametrize("names", ["u", "uvw"])
def test_units_change_neither_the_winner_nor_its_predictions(modsel, random, names):
    columns = {name: random.lognormal(0, 0.6, 45) for name in names}
    columns["y"] = np.sqrt(np.prod(list(columns.values()), axis=0)) * random.lognormal(0, 0.3, 45)
    answers = []
    for scales in np.ones(len(columns)), 10 ** random.uniform(-4, 4, len(columns)):
        scaled = {name: columns[name] * scale for name, scale in zip(columns, scales, strict=True)}
        winner = rank(modsel, "--save", "model.json", **scaled)["selected"]
        predictions = modsel.json("predict", "model.json", "data.csv")["predictions"]
        answers.append((winner, np.array(predictions) / scales[-1]))
    assert answers[0][0] == answers[1][0]
    assert answers[0][1] == approx(answers[1][1], rel=1e-5)
