"""Classifiers without probabilities, and weighted pipelines, against scikit-learn's scores."""

import numpy as np
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import (
    PredefinedSplit,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import modsel

RANDOM = np.random.default_rng(5)
X = RANDOM.normal(size=(200, 2))
Y = (X**2).sum(axis=1) + RANDOM.normal(0, 0.6, 200) > 1.4
FOLDS = np.arange(200) % 4
WEIGHTS = RANDOM.integers(1, 5, 200).astype(float)


class Labels(ClassifierMixin, BaseEstimator):
    def fit(self, features, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, features):
        return (features**2).sum(axis=1) > 1.4


def rank(model, **options):
    return modsel.rank(X, {"m": model}, y=Y, fold_column=FOLDS, **options)


def cv(result):
    (model,) = result.to_dict()["models"]
    assert "cv" in model.get("scores", {}), model
    return model["scores"]["cv"]


def test_auc_and_error_are_those_of_scikit_learn():
    area, accuracy = (
        cross_val_score(SVC(), X, Y, cv=PredefinedSplit(FOLDS), scoring=name).mean()
        for name in ("roc_auc", "accuracy")
    )
    assert cv(rank(SVC(), metric="auc", aggregate="mean")) == pytest.approx(area, rel=1e-12)
    scores = cross_val_predict(SVC(), X, Y, cv=PredefinedSplit(FOLDS), method="decision_function")
    assert cv(rank(SVC(), metric="auc")) == pytest.approx(roc_auc_score(Y, scores), rel=1e-12)
    assert cv(rank(SVC(), metric="error")) == pytest.approx(1 - accuracy, rel=1e-12)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_deviance_is_that_of_a_classifier_calibrated_in_the_fold(weights):
    def probabilities(train, test):
        inner = StratifiedKFold(5, shuffle=True, random_state=1)
        model = CalibratedClassifierCV(SVC(), cv=inner, ensemble=False)
        model.fit(X[train], Y[train], sample_weight=None if weights is None else weights[train])
        return model.predict_proba(X[test])[:, 1]

    held_out = np.empty(len(Y))
    for train, test in PredefinedSplit(FOLDS).split():
        held_out[test] = probabilities(train, test)
    expected = 2 * log_loss(Y, held_out, sample_weight=weights)
    assert cv(rank(SVC(), weights=weights)) == pytest.approx(expected, rel=1e-4)
    winner = rank(SVC(), weights=weights, metric="auc")
    np.testing.assert_allclose(winner.predict(X), probabilities(..., ...), atol=1e-4)


def test_a_nested_auc_pools_probabilities():
    held_out = np.empty(len(Y))
    for train, test in PredefinedSplit(FOLDS).split():
        held_out[test] = modsel.rank(X[train], SVC(), y=Y[train]).predict(X[test])
    nested = rank(SVC(), metric="auc", nested=True)
    assert cv(nested) == pytest.approx(roc_auc_score(Y, held_out), rel=1e-12)


def test_labels_alone_are_not_certain():
    labels = Labels().predict(X)
    rates = np.where(labels, Y[labels].mean(), Y[~labels].mean())
    assert cv(rank(Labels())) == pytest.approx(2 * log_loss(Y, rates), rel=0.03)


def test_calibration_keeps_groups_whole():
    asked = []

    class Watched(Labels):
        def fit(self, features, y):
            self.seen_ = set(features[:, 0])
            return super().fit(features, y)

        def decision_function(self, features):
            asked.append(self.seen_ & set(features[:, 0]))
            return features[:, 1]

    groups = np.arange(200) // 5
    table = {"copy": groups / 2, "x": X[:, 0], "g": groups, "y": Y}
    modsel.rank(table, Watched(), y="y", group="g", folds=4)
    assert asked == [set()] * (4 * (5 + 1) + 5)


def test_too_few_rows_to_calibrate():
    result = modsel.rank(X[:20], SVC(), y=np.arange(20) < 2, fold_column=np.arange(20) % 2)
    assert "each in two training rows" in result.to_text("json")


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_a_pipeline(data, routing):
    options = {"y": "y", "weights": WEIGHTS[:60], "threads": 2}
    expected = modsel.rank(data, "y ~ .", by="cv", **options)
    with sklearn.config_context(enable_metadata_routing=routing):
        steps = [StandardScaler(), LinearRegression()]
        if routing:
            steps = [step.set_fit_request(sample_weight=True) for step in steps]
        result = modsel.rank(data, make_pipeline(*steps), **options)
    assert cv(result) == pytest.approx(cv(expected), rel=1e-9)
    np.testing.assert_allclose(result.predict(data), expected.predict(data), rtol=1e-9)
    if routing:
        assert result.model[0].n_samples_seen_ == WEIGHTS[:60].sum()
