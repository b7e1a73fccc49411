"""A level that the training rows lack gets the training mean of each of the factor's columns."""

import csv
import json

import numpy as np
import pytest
from pytest import approx

UNPENALISED = [
    "y ~ x + site",
    "y ~ 0 + site + x",
    "y ~ x*site",
    "y ~ site*kind",
    "log(y) ~ x + site",
    "subsets(y ~ x*site)",
    "stepwise(y ~ x + site)",
]
PENALISED = ["ridge(y ~ x*site)", "lasso(y ~ x + site)", "kernel(y ~ x + site)"]


def sites(rare, levels=4):
    """Only fold 0 holds the level `rare`. The others are of unequal sizes."""
    random = np.random.default_rng(2)
    rows = 24 * (levels + 1)
    codes = np.arange(rows) // 24 % levels
    fold = np.arange(rows) % 4
    x = random.standard_normal(rows)
    site = np.array([f"m{code:02}" for code in codes], dtype=object)
    site[np.flatnonzero(fold == 0)[::5]] = rare
    y = 9 + x + 2 * (codes % 4) + 3 * (site == rare) + random.uniform(-1, 1, rows)
    kind = np.where(np.arange(rows) // 4 % 2, "p", "q")
    return {"y": y, "x": x, "site": site, "kind": kind, "fold": fold}


def least_squares(table, train):
    """Predictions of y ~ x + site for every row."""
    seen = np.unique(table["site"][train])
    dummies = (table["site"][:, None] == seen).astype(float)
    dummies[~np.isin(table["site"], seen)] = dummies[train].mean(axis=0)
    design = np.column_stack([table["x"], dummies])
    return design @ np.linalg.lstsq(design[train], table["y"][train], rcond=None)[0]


def rows_of(table, chosen):
    return {name: values[chosen] for name, values in table.items()}


@pytest.mark.parametrize("levels", [4, 30])
@pytest.mark.parametrize("rare", ["a", "z"])
def test_a_fold_predicts_the_mean_of_the_levels(modsel, rare, levels):
    table = sites(rare, levels)
    errors = [(table["y"] - least_squares(table, table["fold"] != k))[k::4] for k in range(4)]
    options = ["--by", "cv", "--fold-column", "fold"]
    model = modsel.models("rank", modsel.table(**table), "m: y ~ x + site", *options)["m"]
    assert model["scores"]["cv"] == approx(np.mean(np.square(errors)))
    warnings = {warning["name"]: warning["message"] for warning in model["warnings"]}
    assert "row 1," in warnings["unseen_level"]


@pytest.mark.parametrize("model", UNPENALISED)
def test_the_names_of_levels_do_not_change_cv(modsel, model):
    def scores(table):
        found = modsel.models(
            "rank", modsel.table(**table), model, "--by", "cv", "--fold-column", "fold"
        )
        return {name: row["scores"].get("cv") for name, row in found.items()}

    original, renamed = sites("a"), sites("z")
    renamed["site"][renamed["site"] == "m00"] = "n"
    assert scores(renamed) == approx(scores(original))


@pytest.mark.parametrize("model", UNPENALISED[:4] + PENALISED[:2])
def test_a_linear_model_predicts_the_mean_of_its_predictions(modsel, model):
    table = sites("a")
    train = rows_of(table, table["fold"] != 0)
    data = modsel.table(**train)
    new = modsel.table("new.csv", y=[0], x=[0.7], site=["a"], kind=["q"])
    options = ["--test", new, "--save", "m.json"]
    test = modsel.json("rank", data, model, *options)["models"][0]["scores"]["test"]
    each = [*train["site"], "a"]
    grid = modsel.table("grid.csv", site=each, x=[0.7] * len(each), kind=["q"] * len(each))
    *seen, unseen = modsel.json("predict", "m.json", grid, "--unseen", "mean")["predictions"]
    assert unseen == approx(np.mean(seen))
    assert test == approx(unseen**2)


@pytest.mark.parametrize("model", PENALISED)
def test_tuning_folds_treat_a_level_as_outer_folds_do(modsel, model):
    options = [modsel.table(**sites("a")), "--by", "cv", "--fold-column", "fold"]
    fixed = model[:-1] + (", gamma=0.1" if "kernel" in model else "")
    outer = modsel.json("rank", *options, fixed + ", lambda=0.01)")["models"][0]["scores"]["cv"]
    modsel.run("fit", *options, fixed + ", lambda=[0.1, 0.01])", "--path", "path.csv")
    *_, last = csv.DictReader((modsel.folder / "path.csv").read_text().splitlines())
    assert float(last["score"]) == approx(outer, rel=1e-4)


def test_ridge_s_loo_predicts_a_level_s_only_row_as_the_mean(modsel):
    table = sites("m00")
    table["site"][0] = "z"
    model = "ridge(y ~ x + site, lambda=1e-9)"
    errors = [(table["y"] - least_squares(table, np.arange(120) != i))[i] for i in range(120)]
    found = modsel.json("rank", modsel.table(**table), model, "--by", "loo")["models"][0]
    assert found["scores"]["loo"] == approx(np.mean(np.square(errors)))
    tuned = "ridge(y ~ x + site, lambda=[1, 1e-9], tune=loo)"
    path = modsel.json("fit", modsel.table(**table), tuned)["models"][0]["tuning"]["path"]
    assert path[-1]["score"] == approx(np.mean(np.square(errors)))


def test_predict_needs_the_option_and_the_proportions(modsel):
    table = sites("a")
    train = table["fold"] != 0
    data = modsel.table(**rows_of(table, train))
    modsel.run("fit", data, "y ~ x + site", "--save", "m.json")
    new = modsel.table("new.csv", **table)
    assert "--unseen mean" in modsel.run("predict", "m.json", new, status=1).stderr
    found = modsel.json("predict", "m.json", new, "--unseen", "mean")
    assert found["predictions"] == approx(least_squares(table, train))
    assert [bound is None for bound in found["lower"]] == list(table["site"] == "a")

    saved = json.loads((modsel.folder / "m.json").read_text())
    factor = saved["predictor"]["factors"][0]
    factor["proportions"].pop()
    (modsel.folder / "short.json").write_text(json.dumps(saved))
    assert "proportions" in modsel.run("predict", "short.json", data, status=1).stderr
    del factor["proportions"]
    (modsel.folder / "bare.json").write_text(json.dumps(saved))
    modsel.run("predict", "bare.json", data, "--unseen", "mean")
    refused = modsel.run("predict", "bare.json", new, "--unseen", "mean", status=1)
    assert "save the model again" in refused.stderr
