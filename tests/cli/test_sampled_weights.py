"""Weights and importance where the subsets are too many to enumerate."""

import itertools

import numpy as np
import pytest
from pytest import approx

SUBSETS_OF_FOUR = np.array(list(itertools.product([False, True], repeat=4)))


def importance(result):
    return [term["weight"] for term in result["importance"]]


@pytest.mark.parametrize(
    ("correlation", "by", "penalty"), [(0, "bic", np.log(200)), (0.8, "aic", 2)]
)
def test_they_match_the_product_over_orthogonal_blocks(modsel, correlation, by, penalty):
    """With a known sigma, blocks that are orthogonal to each other are chosen independently."""
    random = np.random.default_rng(2)
    basis = np.linalg.qr(np.c_[np.ones(200), random.normal(size=(200, 24))])[0][:, 1:] * 200**0.5
    mixing = np.linalg.cholesky(correlation + (1 - correlation) * np.eye(4)).T
    blocks = [block @ mixing for block in np.hsplit(basis, 6)]
    x = np.hstack(blocks)
    y = x[:, 0] + 0.3 * x[:, 5] + 0.15 * x[:, 8] + random.normal(size=200)
    inclusion, best = [], 1
    for block in blocks:
        gains = [y @ block[:, s] @ np.linalg.pinv(block[:, s]) @ y for s in SUBSETS_OF_FOUR]
        weights = np.exp((np.array(gains) - penalty * SUBSETS_OF_FOUR.sum(axis=1)) / 2)
        inclusion += list(weights @ SUBSETS_OF_FOUR / weights.sum())
        best *= weights.max() / weights.sum()

    data = modsel.table(**{f"x{j}": column for j, column in enumerate(x.T)}, y=y)
    result = modsel.json("rank", data, "subsets(y ~ .)", "--sigma", 1, "--by", by)
    assert "weights_sampled" in [note["name"] for note in result["notes"]]
    assert importance(result) == approx(inclusion, abs=0.04)
    assert result["models"][0]["weight"] == approx(best, rel=0.3)
