"""Imported formulas and the rows of a search are given in their shortest spelling."""

import numpy as np
import pytest

WRITTEN = "(2.1 + (0.9 * ((1.7 * X1) / (0.5 * X2))))"
RANDOM = np.random.default_rng(1)
P, Q = RANDOM.uniform(1, 5, (2, 60))
Y = 2 + 3 * P / Q + RANDOM.normal(0, 0.1, 60)


def rank(modsel, lines, *options):
    (modsel.folder / "f.txt").write_text("\n".join(lines))
    data = modsel.table(p=P, q=Q, y=Y)
    return modsel.models("rank", data, "-y", "y", "--models", "operon:f.txt", *options)


def test_an_imported_formula_is_scored_as_its_short_form_typed(modsel):
    row = rank(modsel, [WRITTEN])["f:1"]
    slope, intercept = np.polyfit(P / Q, Y, 1)
    assert row["model"].startswith("y = c1 + c2*p/q where c1 = ")
    assert row["as_written"] == WRITTEN
    assert [p["value"] for p in row["parameters"]] == pytest.approx([intercept, slope], rel=1e-6)
    typed = modsel.json("rank", modsel.table(p=P, q=Q, y=Y), row["model"], "--by", "mdl")
    assert row["scores"]["mdl"] == pytest.approx(typed["models"][0]["scores"]["mdl"], abs=1e-4)


@pytest.mark.parametrize("option", ["--no-simplify", "--no-refit"])
def test_it_can_be_left_as_written(modsel, option):
    row = rank(modsel, [WRITTEN], option)["f:1"]
    assert (len(row["parameters"]), row["nodes"], row["as_written"]) == (4, 11, WRITTEN)


def test_only_the_description_changes(modsel):
    lines = [
        WRITTEN,
        "(0.3 + (1.2 * exp(((0.4 * X1) + 0.2) - (0.3 * X2))))",
        "(0.1 + (2.0 * (((1.1 * X1) + 0.5) / ((0.9 * X2) + 0.1))))",
        "(1.0 + (3.0 * (log((1.5 * X1)) - sqrt((0.7 * X2)))))",
    ]
    short = rank(modsel, lines, "--criteria", "mdl,cv")
    written = rank(modsel, lines, "--criteria", "mdl,cv", "--no-simplify")
    for name, row in short.items():
        assert row["rss"] == pytest.approx(written[name]["rss"], rel=1e-10)
        assert row["scores"]["cv"] == written[name]["scores"]["cv"]
        assert row["scores"]["mdl"] < written[name]["scores"]["mdl"]
        assert len(row["parameters"]) == row["df"] == written[name]["df"]


def test_a_long_file_saves_the_simplified_winner(modsel):
    rows = rank(modsel, [WRITTEN, *["(1.0 * X2)"] * 2000], "--save", "best.json")
    assert (rows["f:1"]["nodes"], rows["f:1"]["as_written"]) == (7, WRITTEN)
    assert "y = c1 + c2*p/q" in (modsel.folder / "best.json").read_text()


def test_the_rows_of_a_search_never_lengthen_and_can_be_typed(modsel):
    data = modsel.table(x=P, y=Y)
    search = "search(y ~ x, size=5, keep=all)"
    short = modsel.json("rank", data, search)["models"]
    written = modsel.json("rank", data, search, "--no-simplify")["models"]
    assert len({row["name"] for row in short}) == len(short) == len(written)
    assert all(row["model"] == f"y = {row['name']}" for row in short)
    after, before = (
        np.array([row["scores"]["mdl"] for row in rows if "rank" in row])
        for rows in (short, written)
    )
    assert np.all(after <= before + 1e-5) and np.any(after < before - 1)


@pytest.mark.parametrize(
    ("truth", "free"),
    [(2.7 * P**3 / Q, [2.7]), (P / (np.pi * Q), []), (5.3 * P**0.37, [0.37, 5.3])],
    ids=["a whole exponent", "pi", "an exponent that is no simple fraction"],
)
def test_discover_snaps_only_the_constants_that_are_simple(modsel, truth, free):
    y = truth + np.random.default_rng(2).normal(0, 1e-3 * truth.std(), len(truth))
    data = modsel.table(p=P, q=Q, y=y)
    best = modsel.json("rank", data, "discover(y ~ ., effort=0.2)")["models"][0]
    values = sorted(p["value"] for p in best.get("parameters", []))
    assert values == pytest.approx(free, rel=1e-2), best["model"]
    assert best["rss"] <= np.sum((y - truth) ** 2) * (1 + 1e-6)
