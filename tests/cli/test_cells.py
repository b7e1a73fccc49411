"""What cells mean: booleans, spellings, --success, and marks and codes for missing values."""

import json
from pathlib import Path

import numpy as np
import pytest

RELEASED = Path(__file__).resolve().parent.parent / "fixtures" / "saved" / "v1-spellings"
RANDOM = np.random.default_rng(5)
X = RANDOM.uniform(1, 9, 40).round(3)
B = RANDOM.integers(0, 2, 40)
Y = (X + 2 * B + RANDOM.normal(size=40)).round(3)
COMPOSED, DECOMPOSED = "caf\u00e9", "cafe\u0301"


def estimates(modsel, data, model, *options):
    found = modsel.models("fit", data, f"m: {model}", *options)["m"]["parameters"]
    return {each["name"]: each["value"] for each in found}


def least_squares(y, *columns):
    return pytest.approx(
        np.linalg.lstsq(np.column_stack([np.ones(len(y)), *columns]), y, rcond=None)[0]
    )


def spelt(no, yes):
    return [(yes if b else no)[i % len(yes if b else no)] for i, b in enumerate(B)]


def predictions(modsel, model, data, *options):
    return modsel.json("predict", model, data, *options)["predictions"]


@pytest.mark.parametrize(
    ("cells", "term", "name"),
    [
        (spelt(["FALSE"], ["TRUE"]), "b", "b"),
        (spelt(["false", "False"], ["TRUE", "true"]), "b", "b"),
        (spelt(["FALSE"], ["TRUE"]), "factor(b)", "b[TRUE]"),
        (spelt(["no", "No"], ["YES", "yes"]), "b", "b[yes]"),
        (spelt(["no"], ["Yes"]), "b", "b[yes]"),
        (spelt(["No"], ["Yes"]), "b", "b[Yes]"),
        (spelt(["bar"], [COMPOSED, DECOMPOSED]), "b", f"b[{COMPOSED}]"),
    ],
)
def test_spellings_of_two_values_are_one_indicator(modsel, cells, term, name):
    found = estimates(modsel, modsel.table(x=X, b=cells, y=Y), f"y ~ x + {term}")
    assert list(found)[2:] == [name]
    assert list(found.values()) == least_squares(Y, X, B)


def test_other_levels_keep_their_case(modsel):
    assert len(estimates(modsel, modsel.table(b=spelt(["AA"], ["Aa", "aa"]), y=Y), "y ~ b")) == 3


@pytest.mark.parametrize("header", [COMPOSED, DECOMPOSED])
@pytest.mark.parametrize("typed", [COMPOSED, DECOMPOSED])
@pytest.mark.parametrize("model", ["y ~ {}", "y = a + b*{}"])
def test_a_name_matches_however_its_accent_is_coded(modsel, header, typed, model):
    found = estimates(modsel, modsel.table(**{header: X, "y": Y}), model.format(typed))
    assert list(found.values()) == least_squares(Y, X)


@pytest.mark.parametrize(
    ("no", "yes", "typed"),
    [("bar", COMPOSED, DECOMPOSED), ("no", "Yes", "YES"), ("FALSE", "TRUE", "true")],
)
def test_a_quoted_level_matches_in_any_spelling(modsel, no, yes, typed):
    data = modsel.table(x=X, b=spelt([no], [yes]), y=Y)
    found = estimates(modsel, data, "y ~ x", "--filter", f'b == "{typed}"')
    assert list(found.values()) == least_squares(Y[B == 1], X[B == 1])
    estimates(modsel, data, f'y ~ I(b == "{typed}")', "--save", "m.json")
    means = np.where(B, Y[B == 1].mean(), Y[B == 0].mean())
    assert predictions(modsel, "m.json", data) == pytest.approx(means)


@pytest.mark.parametrize(
    ("no", "yes", "options"),
    [
        ("FALSE", "true", []),
        ("TRUE", "FALSE", ["--success", "false"]),
        ("control", "case", ["--success", "case"]),
        ("Yes", "No", ["--success", "no"]),
        ("2", "1", ["--success", "1.0"]),
        ("tea", COMPOSED, ["--success", DECOMPOSED]),
    ],
)
def test_the_success_is_the_value_whose_log_odds_are_fitted(modsel, no, yes, options):
    data = modsel.table(x=X, b=spelt([no], [yes]))
    found = estimates(modsel, data, "b ~ 1", *options, "--save", "m.json")
    assert found["(Intercept)"] == pytest.approx(np.log(B.mean() / (1 - B.mean())))
    assert predictions(modsel, "m.json", data) == pytest.approx([B.mean()] * len(B))


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["b ~ x", "--success", "7"], 1, "never '7'"),
        (["y ~ x", "--success", "1"], 1, "two values"),
        (["b ~ x", "--success", "1", "--family", "poisson"], 2, "binomial"),
    ],
)
def test_a_success_that_cannot_be_is_refused(modsel, arguments, status, message):
    data = modsel.table(x=X, b=B, y=Y)
    assert message in modsel.run("fit", data, *arguments, status=status).stderr


@pytest.mark.parametrize("count", [1, 3, 30])
@pytest.mark.parametrize(
    ("mark", "listed"),
    [(".", ""), ("-", ""), ("?", ""), ("None", ""), ("ND", "ND"), ("-999.0", "ND,-999")],
)
def test_marks_among_numbers_are_missing(modsel, mark, listed, count):
    data = modsel.table(x=[mark] * count + list(X[count:]), y=Y)
    options = ["--na-values", listed] if listed else []
    found = estimates(modsel, data, "y ~ x", *options)
    assert list(found.values()) == least_squares(Y[count:], X[count:])
    assert listed or "read as missing" in modsel.run("fit", data, "y ~ x").stderr


def test_a_mark_among_booleans_is_missing(modsel):
    data = modsel.table(b=["None", *spelt(["False"], ["True"])[1:]], y=Y)
    assert list(estimates(modsel, data, "y ~ b").values()) == least_squares(Y[1:], B[1:])


@pytest.mark.parametrize(("level", "new"), [("None", "None"), ("TRUE", "TRUE"), ("Yes", "YES")])
def test_new_rows_are_read_as_levels_of_the_training_rows(modsel, level, new):
    data = modsel.table(b=spelt(["mild"], [level]), y=Y)
    rows = modsel.table("new.csv", b=[new, new], y=[1, 2])
    modsel.run("fit", data, "y ~ b", "--save", "m.json")
    mean = Y[B == 1].mean()
    assert predictions(modsel, "m.json", rows) == pytest.approx([mean, mean])
    tested = modsel.models("fit", data, "m: y ~ b", "--test", rows)["m"]
    assert tested["scores"]["test"] == pytest.approx(((mean - 1) ** 2 + (mean - 2) ** 2) / 2)


@pytest.mark.parametrize("code", [-99, -999, -9999])
def test_a_code_far_outside_a_used_column_is_refused(modsel, code):
    x = np.r_[X[:3], code, X[4:]]
    coded, clean = modsel.table(x=x, b=B, y=Y), modsel.table("clean.csv", x=X, y=Y)
    modsel.run("fit", clean, "y ~ x", "--save", "m.json")
    for command in (
        ["fit", coded, "y ~ x"],
        ["rank", coded, "-y", "y"],
        ["fit", clean, "y ~ x", "--test", coded],
        ["predict", "m.json", coded],
    ):
        assert f"'x' is {code} in row 4" in modsel.run(*command, status=1).stderr
        modsel.run(*command, "--na-values", code)
    modsel.run("fit", coded, "y ~ b")
    found = estimates(modsel, coded, "y ~ x", "--na-values", "none")
    assert list(found.values()) == least_squares(Y, x)


@pytest.mark.parametrize(
    ("others", "status"),
    [
        (np.linspace(-30, 35, 39), 1),
        (np.geomspace(1, 1e5, 39), 1),
        (B[1:], 1),
        (np.linspace(-98, 200, 39), 0),
        (np.linspace(-2000, 2000, 39), 0),
        (np.linspace(-90, -89, 39), 0),
        (np.linspace(0, 3000, 39), 0),
        (np.resize([0, 99, -99], 39), 0),
    ],
)
def test_a_code_is_judged_by_the_other_values(modsel, others, status):
    modsel.run("fit", modsel.table(x=np.r_[-99, others], y=Y), "y ~ x", status=status)


def test_a_model_of_the_first_release_keeps_its_spellings_apart(modsel):
    expected = json.loads((RELEASED / "expected.json").read_text())["predictions"]
    found = predictions(modsel, RELEASED / "model.json", RELEASED / "data.csv")
    assert found == pytest.approx(expected, rel=1e-12)
