"""Held-out scores owe nothing to the optimum or the terms that all the rows chose."""

import numpy as np
import pytest
from pytest import approx

WAVE = "m: y = a*sin(b*x + c) + d"


def noise(seed, rows):
    random = np.random.default_rng(seed)
    return {"x": random.uniform(0, 20, rows), "y": random.standard_normal(rows)}


@pytest.mark.repetitive
def test_a_wave_does_not_predict_noise(modsel):
    scores = [
        modsel.models("rank", modsel.table(**noise(seed, 40)), WAVE, "--by", "cv")["m"]["scores"]
        for seed in range(10)
    ]
    assert np.mean([score["cv"] for score in scores]) > 1  # no prediction beats the variance


@pytest.mark.parametrize("imported", [False, True])
def test_loo_finds_the_optimum_without_each_row(modsel, imported):
    table = noise(0, 14)
    (modsel.folder / "tool.txt").write_text("0.5*sin(1.1*x) + 0.1")
    model = ["--models", "sympy:tool.txt"] if imported else ["y = a*sin(b*x) + d where 1 <= b <= 3"]
    errors = []
    for row in range(14):
        data = modsel.table(**table, trains=(np.arange(14) != row).astype(int))
        found = modsel.json("rank", data, *model, "-y", "y", "--train-column", "trains")
        errors.append(found["models"][0]["scores"]["test"])
    options = ["-y", "y", "--by", "loo", "--criteria", "loo,press"]
    scores = modsel.json("rank", modsel.table(**table), *model, *options)["models"][0]["scores"]
    assert scores["loo"] == approx(np.mean(errors), rel=1e-3)
    assert scores["press"] == approx(np.sum(errors), rel=1e-3)


def test_loo_of_several_optima_is_unavailable_on_many_rows(modsel):
    options = ["--by", "aic", "--criteria", "aic,loo"]
    model = modsel.models("rank", modsel.table(**noise(0, 1001)), WAVE, *options)["m"]
    assert "use cv" in model["unavailable"]["loo"]


def test_ranking_by_loo_repeats_a_search_without_each_row(modsel):
    random = np.random.default_rng(1)
    y, x = random.standard_normal(20), random.standard_normal((30, 20))
    errors = []
    for row in range(20):
        rest = np.arange(20) != row
        best = max(x, key=lambda column: abs(np.corrcoef(column[rest], y[rest])[0, 1]))
        errors.append(y[row] - np.polyval(np.polyfit(best[rest], y[rest], 1), best[row]))
    data = modsel.table(y=y, **{f"x{j}": column for j, column in enumerate(x)})
    for search in ["subsets", "stepwise"]:
        models = modsel.json("rank", data, f"{search}(y ~ ., max=1)", "--by", "loo")["models"]
        scores = [model["scores"].get("loo") for model in models if model["df"] == 2]
        assert [score for score in scores if score] == [approx(np.mean(np.square(errors)))]
        models = modsel.json("rank", data, f"{search}(y ~ ., max=1)", "--by", "press")["models"]
        scores = [model["scores"].get("press") for model in models if model["df"] == 2]
        assert [score for score in scores if score] == [approx(np.sum(np.square(errors)))]


def test_subsets_that_are_all_listed_keep_their_own_loo(modsel):
    data = modsel.table(**noise(0, 20), z=noise(1, 20)["x"])
    models = modsel.models("rank", data, "subsets(y ~ .)", "typed: y ~ z", "--by", "loo")
    assert all(model["scores"]["loo"] for model in models.values())
    assert models["z"]["scores"]["loo"] == approx(models["typed"]["scores"]["loo"])


@pytest.mark.parametrize("family", ["lasso", "ridge"])
def test_a_ranking_loo_tunes_again_without_each_row(modsel, family):
    values = np.random.default_rng(3).normal(size=(9, 14))
    names = ["y", *(f"x{j}" for j in range(8))]
    model = f"m: {family}(y ~ ., lambda=[3, 1, 0.3, 0.1, 0.03], tune=loo)"
    errors = []
    for row in range(14):
        rest = modsel.table(**dict(zip(names, np.delete(values, row, axis=1), strict=True)))
        fit = modsel.models("fit", rest, model)["m"]
        at = {"(Intercept)": 1, **dict(zip(names, values[:, row], strict=True))}
        errors.append(at["y"] - sum(p["value"] * at[p["name"]] for p in fit["parameters"]))
    data = modsel.table(**dict(zip(names, values, strict=True)))
    for by, total in [("loo", np.mean), ("press", np.sum)]:
        score = modsel.models("rank", data, model, "--by", by)["m"]["scores"][by]
        assert score == approx(total(np.square(errors)), rel=1e-4)


def test_too_many_tunings_leave_a_row_unranked(modsel):
    data = modsel.table(**noise(0, 501))
    models = modsel.models("rank", data, "m: lasso(y ~ x)", "y ~ 1", "--by", "loo")
    assert "use cv" in models["m"]["unavailable"]["loo"]


@pytest.mark.parametrize("seed", [27, 104, 174])
def test_a_backward_walk_does_not_keep_noise_that_nearly_interpolates(modsel, seed):
    random = np.random.default_rng(seed)
    columns = {f"x{j}": column for j, column in enumerate(random.normal(size=(48, 50)))}
    data = modsel.table(y=random.normal(size=50), **columns)
    selected = modsel.json("rank", data, "stepwise(y ~ ., direction=backward)")["selected"]
    assert selected.count("x") <= 3
