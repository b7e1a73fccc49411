"""Stability selection."""

import numpy as np
import pytest


def shares(result):
    return {term["name"]: term["weight"] for term in result["importance"]}


@pytest.fixture
def data(modsel):
    random = np.random.default_rng(3)
    x, f = random.normal(size=(6, 120)), np.arange(120) % 3
    y = 2 * x[0] + 2 * (f == 1) + random.normal(size=120)
    columns = {f"x{j}": column for j, column in enumerate(x)}
    return modsel.table(**columns, f=np.array(list("pqr"))[f], y=y)


@pytest.mark.parametrize("method", ["lasso", "enet"])
def test_real_terms_are_always_chosen_and_others_seldom(modsel, data, method):
    result = modsel.json("rank", data, f"{method}(y ~ ., rule=1se, stability=20)")
    found = shares(result)
    assert found.pop("x0") == found.pop("f") == 1
    assert len(found) == 5 and np.mean(list(found.values())) < 0.4
    assert all(round(20 * share, 9) % 1 == 0 for share in found.values())
    plain = modsel.json("rank", data, f"{method}(y ~ ., rule=1se)")
    assert plain["models"][0]["parameters"] == result["models"][0]["parameters"]


def test_it_follows_the_seed_and_not_the_threads(modsel, data):
    run = ["fit", data, "lasso(y ~ ., lambda=0.1, stability=40)"]
    one = shares(modsel.json(*run, "--threads", 1))
    assert one == shares(modsel.json(*run, "--threads", 2))
    assert one != shares(modsel.json(*run, "--seed", 7))
    assert "40 half-samples" in modsel.run(*run).stdout


def test_a_group_is_in_exactly_one_half_of_each_pair(modsel):
    group = np.arange(80) // 8
    y = 10 * (group == 0) + np.random.default_rng(0).normal(size=80)
    data = modsel.table(g=group, marks=1 * (group == 0), x=np.arange(80) % 7, y=y)
    run = ["rank", data, "lasso(y ~ marks + x, lambda=0.1, stability=20)"]
    assert shares(modsel.json(*run, "--group", "g"))["marks"] == 0.5
    assert shares(modsel.json(*run))["marks"] > 0.9


def test_classes(modsel, data):
    assert shares(modsel.json("rank", data, "lasso(f ~ ., lambda=0.05, stability=10)"))["y"] == 1


@pytest.mark.parametrize("model", ["lasso(y ~ ., stability=1)", "ridge(y ~ ., stability=10)"])
def test_refusals(modsel, data, model):
    assert "stability" in modsel.run("rank", data, model, status=1).stderr
