"""scikit-learn estimators under `missing="impute"`, against scikit-learn's own imputer."""

import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

import modsel


@pytest.mark.parametrize("strategy", ["median", "mean"])
@pytest.mark.parametrize("code", [np.nan, -999])
def test_an_estimator_gets_medians_unless_it_accepts_nan(strategy, code):
    rng = np.random.default_rng(1)
    x, z, fold = rng.exponential(size=60), rng.normal(size=60), np.arange(60) % 3
    y = 2 * x - z + rng.normal(size=60)
    x[::5] = np.nan
    peer = make_pipeline(SimpleImputer(strategy=strategy), LinearRegression())
    data = {"y": y, "x": np.nan_to_num(x, nan=code), "z": z, "fold": fold}
    model = peer if strategy == "mean" else LinearRegression()
    options = {"fold_column": "fold", "missing": "impute", "na_values": [-999], "quiet": True}
    result = modsel.rank(data, model, y="y", **options)

    features = np.column_stack([x, z, np.isnan(x)])
    held_out = cross_val_predict(peer, features, y, cv=PredefinedSplit(fold))
    score = result.to_dict()["models"][0]["scores"]["cv"]
    assert score == pytest.approx(np.mean((y - held_out) ** 2))
    expected = peer.fit(features, y).predict([[np.nan, 1, 1], [2, np.nan, 0]])
    assert result.predict({"x": [np.nan, 2], "z": [1, np.nan]}) == pytest.approx(expected)
