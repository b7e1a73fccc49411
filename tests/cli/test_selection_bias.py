"""Choices among very many models, made here or elsewhere, must not pass noise for a finding."""

import numpy as np
import pytest


def draw(modsel, seed, rows, columns, *, signals=0, binary=False):
    random = np.random.default_rng(seed)
    x = random.normal(size=(columns, rows))
    y = 2 * x[:signals].sum(axis=0) + random.normal(size=rows)
    return modsel.table(y=(y > 0) * 1 if binary else y, **{f"x{j}": c for j, c in enumerate(x)})


def selected_terms(result):
    return set(result["selected"].split(" + ")) - {"1"}


@pytest.mark.parametrize(
    ("search", "rows", "columns", "family"),
    [
        ("stepwise(y ~ .)", 50, 200, "gaussian"),
        ("stepwise(y ~ .)", 50, 200, "binomial"),
        ("stepwise(y ~ ., direction=both)", 50, 200, "gaussian"),
        ("stepwise(y ~ ., direction=backward)", 40, 38, "gaussian"),
        ("subsets(y ~ .)", 16, 14, "gaussian"),
        ("subsets(y ~ .)", 20, 11, "binomial"),
    ],
)
def test_a_wide_search_selects_almost_no_noise(modsel, search, rows, columns, family):
    sizes = []
    for seed in range(12):
        data = draw(modsel, seed, rows, columns, binary=family == "binomial")
        result = modsel.json("rank", data, search, "--family", family)
        assert result["ranked_by"] == "ebic"
        sizes.append(len(selected_terms(result)))
    assert np.mean(sizes) < 1


@pytest.mark.parametrize(("columns", "signals"), [(200, 5), (32, 20)])
def test_a_wide_search_finds_terms_that_mask_each_other(modsel, columns, signals):
    excess = []
    for seed in range(5):
        data = draw(modsel, seed, 60, columns, signals=signals)
        found = selected_terms(modsel.json("rank", data, "stepwise(y ~ .)"))
        assert found >= {f"x{j}" for j in range(signals)}
        excess.append(len(found) - signals)
    assert np.mean(excess) < 3


@pytest.mark.parametrize(("columns", "criterion"), [(10, "bic"), (11, "ebic")])
def test_ebic_ranks_past_half_the_rows(modsel, columns, criterion):
    data = draw(modsel, 0, 20, columns)
    assert modsel.json("rank", data, "subsets(y ~ .)")["ranked_by"] == criterion
    assert modsel.json("rank", data, "y ~ .", "y ~ 1")["ranked_by"] == "bic"


@pytest.fixture
def imported(modsel):
    (modsel.folder / "found.txt").write_text("0.3*x1 + 0.2*x2\n0.5*x2\n")
    return ["rank", draw(modsel, 0, 30, 3), "-y", "y", "--models", "sympy:found.txt"]


def test_the_choice_among_imported_formulas_cannot_be_nested(modsel, imported):
    nested = modsel.json(*imported, "--nested")["nested"]
    assert nested.get("score") is None
    assert "--formulas-unseen" in nested["unavailable"]
    assert "Expect" not in modsel.run(*imported, "--nested").stdout
    assert modsel.json(*imported, "--nested", "--formulas-unseen")["nested"]["score"] > 0


@pytest.mark.parametrize("options", [["--by", "cv"], ["--by", "loo"], ["--holdout", "70,30"]])
def test_held_out_scores_of_imported_formulas_carry_a_note(modsel, imported, options):
    assert "shape_saw_all_rows" in str(modsel.json(*imported, *options))
    assert "shape_saw_all_rows" not in str(modsel.json(*imported, *options, "--formulas-unseen"))


def test_subsets_that_nearly_interpolate_take_little_weight(modsel):
    for seed in range(10):
        data = draw(modsel, seed, 40, 60, signals=3)
        models = modsel.json("rank", data, "stepwise(y ~ .)")["models"]
        assert sum(model["weight"] for model in models if model["df"] > 15) < 0.03
