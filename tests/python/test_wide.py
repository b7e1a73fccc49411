"""The fast paths for wide and large arrays, against direct calculations."""

import numpy as np
import pytest

import modsel


def forward_by_qr(x, y, weights, steps):
    """Gives the columns of each step, by refitting every neighbour."""
    chosen, path, roots = [], [], np.sqrt(weights)
    x, y = x * roots[:, None], y * roots
    for _ in range(steps):
        rss = {}
        for j in sorted(set(range(x.shape[1])) - set(chosen)):
            q, r = np.linalg.qr(np.column_stack([roots, x[:, [*chosen, j]]]))
            if abs(r[-1, -1]) > 1e-9:
                rss[j] = np.sum((y - q @ (q.T @ y)) ** 2)
        chosen.append(next(j for j in rss if rss[j] <= min(rss.values()) * (1 + 1e-9)))
        path.append({f"x{j}" for j in chosen})
    return path


@pytest.mark.parametrize(("shared", "noise"), [(0, 1), (0, 1e-4), (30, 0.1), (1e4, 0.1)])
def test_forward_selection_on_more_columns_than_rows(shared, noise):
    random = np.random.default_rng(3)
    x = random.normal(size=(40, 90)) + shared * random.normal(size=(40, 1))
    x[:, 70], x[:, 71] = x[:, 5], 2.5
    y = x[:, [5, 20, 33]] @ [8, -5, 3] + noise * random.normal(size=40)
    weights = random.uniform(0.5, 2, 40) if noise == 1 else None
    search = "stepwise(y ~ ., direction=forward, max=12, keep=all)"
    models = modsel.rank(x, search, y=y, weights=weights, by="aic", quiet=True).to_dict()["models"]
    found = [{item["name"] for item in model["parameters"]} - {"(Intercept)"} for model in models]
    assert sorted(filter(None, found), key=len) == forward_by_qr(
        x, y, np.ones(40) if weights is None else weights, 12
    )


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16, ">f8"])
def test_an_array_stored_by_rows_gives_the_fit_of_its_columns(dtype):
    x = (100 * np.random.default_rng(1).normal(size=(700, 4))).astype(dtype)[::-1]
    fitted = modsel.fit(x, "x3 ~ x0 + x1 + x2", quiet=True).to_dict()["models"][0]
    expected = np.linalg.lstsq(np.column_stack([np.ones(700), x[:, :3]]), x[:, 3].astype(float))[0]
    assert [item["value"] for item in fitted["parameters"]] == pytest.approx(expected, rel=1e-9)
