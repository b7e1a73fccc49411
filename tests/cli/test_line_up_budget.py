"""The line-up's choice among equals, its early drops, and its limits on work."""

import numpy as np
import pytest


def rank(modsel, x, y, *options, **extra):
    columns = {f"x{j}": x[:, j] for j in range(x.shape[1])}
    return modsel.json("rank", modsel.table(**columns, **extra, y=y), "-y", "y", *options)


def notes(result, name):
    return " ".join(note["message"] for note in result["notes"] if note["name"] == name)


def sparse_linear(seed, rows=100):
    random = np.random.default_rng(seed)
    x = random.standard_normal((rows, 4))
    return x, x @ [1, -1, 0.14, 0.12] + random.standard_normal(rows)


def test_an_equally_good_smaller_model_comes_first(modsel):
    moved = 0
    for seed in range(8):
        result = rank(modsel, *sparse_linear(seed))
        first, second = result["models"][:2]
        assert (first["name"], first["rank"]) == (result["selected"], 1)
        gap = first["scores"]["cv"] - second["scores"]["cv"]
        if gap <= 1e-6:
            continue
        moved += 1
        assert first["delta"] == pytest.approx(gap)
        assert gap <= min(first["delta_se"], (0.01 + 2 / 100) * second["scores"]["cv"])
        assert first["df"] < second["df"] or second["name"] in ("ridge", "lasso", "gam", "kernel")
        assert "easier to read" in " ".join(
            modsel.run("rank", "data.csv", "-y", "y").stdout.split()
        )
        assert rank(modsel, *sparse_linear(seed), "--rule", "min")["selected"] == second["name"]
    assert moved >= 2


def test_typed_models_stay_in_the_order_of_their_scores(modsel):
    for seed in range(8):
        result = rank(modsel, *sparse_linear(seed), "subsets(y ~ ., keep=1)", "lasso(y ~ .)")
        assert result["models"][0]["delta"] == 0


def curved(rows, columns=3):
    random = np.random.default_rng(1)
    x = random.uniform(-1, 1, (rows, columns))
    return x, 4 * x[:, 0] ** 2 + x[:, 1] + 0.5 * random.standard_normal(rows)


def test_hopeless_members_are_dropped_on_any_number_of_threads(modsel):
    one, two = (rank(modsel, *curved(6000), "--threads", threads) for threads in (1, 2))
    assert one["models"] == two["models"]
    assert "lasso" in notes(one, "dropped_early")
    assert {model["name"] for model in one["models"]}.isdisjoint({"lasso", "ridge", "x1"})
    assert {"null", "full"} <= {model["name"] for model in one["models"]}
    assert one["models"][0]["scores"]["cv"] == pytest.approx(0.5**2, rel=0.06)
    assert "5 folds" in notes(one, "made_smaller")
    assert "rank=" in notes(one, "made_smaller")
    assert "rank=" in notes(one, "line_up")


def test_a_long_binary_table_gets_a_cheaper_search_and_no_penalties(modsel):
    random = np.random.default_rng(2)
    x = random.standard_normal((13_000, 11))
    y = random.binomial(1, 1 / (1 + np.exp(x[:, 1] - x[:, 0])))
    result = rank(modsel, x, y)
    assert "stepwise replaces it" in notes(result, "made_smaller")
    assert "a penalty gains nothing" in notes(result, "skipped")
    assert set(result["selected"].split(" + ")) == {"x0", "x1"}


@pytest.mark.parametrize(("rows", "columns"), [(3, 1), (3, 2), (3, 5), (5, 3), (20, 200)])
@pytest.mark.parametrize("constant", [False, True])
def test_awkward_shapes_get_an_answer(modsel, rows, columns, constant):
    random = np.random.default_rng(3)
    x = random.standard_normal((rows, columns))
    x[:, 0] = 7 if constant else x[:, 0]
    result = rank(modsel, x, random.standard_normal(rows))
    assert result["selected"] == result["models"][0]["name"]
    assert result["models"][0]["status"] == "ok"


def test_k_sets_the_knots_of_every_smooth_of_a_gam(modsel):
    x, y = curved(200, 2)
    table = modsel.table(a=x[:, 0], b=x[:, 1], y=y)
    models = ["few: gam(y ~ ., k=4)", "each: y ~ s(a, k=4) + s(b, k=4)", "usual: gam(y ~ .)"]
    found = modsel.models("rank", table, *models, "--by", "aic")
    assert found["few"]["df"] == pytest.approx(found["each"]["df"])
    assert found["few"]["df"] < found["usual"]["df"]


def test_counts_with_few_columns_get_a_search_and_no_penalties(modsel):
    random = np.random.default_rng(3)
    x = random.standard_normal((120, 3))
    y = random.poisson(np.exp(1 + x[:, 0]) * random.exponential(size=120))
    result = rank(modsel, x, y)
    assert "lasso" in notes(result, "skipped")
    assert result["models"][0]["family"] == "negbin"
