"""The relations that docs/methods/other-tools.md states for statsmodels and scikit-learn."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import ElasticNet, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import StandardScaler

ROWS = 53
RANDOM = np.random.default_rng(5)
X = StandardScaler().fit_transform(RANDOM.normal(size=(ROWS, 3)))
Y = 1 + X @ [1, -0.5, 0] + RANDOM.normal(size=ROWS)
SUCCESS = (Y > 1).astype(float)


def fit(modsel, y, model, *options):
    table = modsel.folder / "table.csv"
    np.savetxt(table, np.column_stack([X, y]), delimiter=",", header="a,b,c,y", comments="")
    done = modsel.run("fit", table, model, "--format", "json", *options)
    return json.loads(done.stdout)["models"][0]


def slopes(row):
    values = {parameter["name"]: parameter["value"] for parameter in row["parameters"]}
    return [values.get(name, 0) for name in "abc"]


def test_statsmodels_leaves_sigma_out_of_its_count(modsel):
    theirs, ours = sm.OLS(Y, sm.add_constant(X)).fit(), fit(modsel, Y, "y ~ .")
    assert ours["nll"] == pytest.approx(-theirs.llf)
    assert ours["scores"]["aic"] == pytest.approx(theirs.aic + 2)
    assert ours["scores"]["bic"] == pytest.approx(theirs.bic + np.log(ROWS))


def test_a_logistic_regression_has_the_scores_of_statsmodels(modsel):
    theirs = sm.GLM(SUCCESS, sm.add_constant(X), sm.families.Binomial()).fit()
    scores = fit(modsel, SUCCESS, "y ~ .", "--family", "binomial")["scores"]
    assert [scores["aic"], scores["bic"]] == pytest.approx([theirs.aic, theirs.bic_llf])


@pytest.mark.parametrize(
    ("theirs", "model", "family"),
    [
        (
            ElasticNet(0.1, l1_ratio=0.3, tol=1e-12),
            "enet(y ~ ., alpha=0.3, lambda=0.1)",
            "gaussian",
        ),
        (Ridge(0.1 * ROWS), "ridge(y ~ ., lambda=0.1)", "gaussian"),
        (LogisticRegression(C=10 / ROWS, tol=1e-12), "ridge(y ~ ., lambda=0.1)", "binomial"),
    ],
)
def test_penalties_map_to_those_of_scikit_learn(modsel, theirs, model, family):
    y = Y if family == "gaussian" else SUCCESS
    ours = fit(modsel, y, model, "--family", family)
    assert slopes(ours) == pytest.approx(theirs.fit(X, y).coef_.ravel(), abs=1e-6)


@pytest.mark.parametrize(
    ("theirs", "y", "scoring", "factor", "family"),
    [
        (LinearRegression(), Y, "neg_mean_squared_error", -1, "gaussian"),
        (LogisticRegression(C=1e12, tol=1e-12), SUCCESS, "neg_log_loss", -2, "binomial"),
    ],
)
def test_blocks_are_the_folds_of_scikit_learn(modsel, theirs, y, scoring, factor, family):
    options = [
        "--by",
        "cv",
        "--folds",
        "5",
        "--scheme",
        "blocks",
        "--aggregate",
        "mean",
        "--family",
    ]
    ours = fit(modsel, y, "y ~ .", *options, family)["scores"]["cv"]
    expected = factor * cross_val_score(theirs, X, y, cv=KFold(5), scoring=scoring).mean()
    assert ours == pytest.approx(expected, rel=1e-5)
