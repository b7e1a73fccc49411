"""A level that training lacked, for modsel's models and for scikit-learn's alike."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import modsel

NEW = {"site": ["never"]}


def sites(rare):
    site = [rare, *"mnnopppmnop"]
    return {"site": site, "y": np.arange(12.0) ** 2}


@pytest.mark.parametrize("rare", ["a", "z"])
def test_an_estimator_s_folds_treat_a_level_as_a_terms_model_s_do(rare):
    found = modsel.rank(sites(rare), ["y ~ site", LinearRegression()], by="cv", folds=3)
    first, second = (row["scores"]["cv"] for row in found.to_dict()["models"])
    assert first == pytest.approx(second)


@pytest.mark.parametrize("model", ["y ~ site", LinearRegression()])
def test_predict_takes_the_mean_only_when_asked(model):
    result = modsel.rank(sites("m"), [model], y="y", by="cv", folds=3)
    with pytest.raises(modsel.DataError, match="never saw"):
        result.predict(NEW)
    assert result.predict(NEW, unseen="mean") == pytest.approx([sites("m")["y"].mean()])


def test_a_selecting_estimator_passes_the_option_on():
    table = pd.DataFrame(sites("m"))
    estimator = modsel.SelectedRegressor(["y ~ site"], options={"unseen": "mean"})
    estimator.fit(table[["site"]], table["y"])
    assert estimator.predict(pd.DataFrame(NEW)) == pytest.approx([table["y"].mean()])
