"""Three or more classes: scikit-learn's classifiers as rivals, predictions, and the estimator."""

import pickle

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import PredefinedSplit, StratifiedKFold, cross_val_predict
from sklearn.svm import SVC

import modsel

RANDOM = np.random.default_rng(8)
X = RANDOM.normal(size=(90, 2))
PLACES = (X @ [[0, 2, 0], [0, 0, 2]] + RANDOM.gumbel(size=(90, 3))).argmax(axis=1)
NAMES = np.array(["ash", "elm", "oak"])
FOLDS = np.arange(90) % 3


def rank(model, y=NAMES[PLACES], **options):
    return modsel.rank(X, {"m": model}, y=y, fold_column=FOLDS, **options)


def row(result):
    (model,) = result.to_dict()["models"]
    return model


def held_out(model, places=PLACES, method="predict_proba"):
    return cross_val_predict(model, X, places, cv=PredefinedSplit(FOLDS), method=method)


def deviance(probabilities, places=PLACES):
    own = probabilities[np.arange(len(places)), places]
    return -2 * np.log(np.maximum(own, np.finfo(float).eps)).mean()


def test_a_classifier_is_scored_by_its_probabilities():
    model = LinearDiscriminantAnalysis()
    result = rank(model)
    assert row(result)["scores"]["cv"] == pytest.approx(deviance(held_out(model)))
    assert result.classes == tuple(NAMES)
    assert result.predict_proba(X) == pytest.approx(model.fit(X, PLACES).predict_proba(X))
    assert list(result.predict(X)) == list(NAMES[model.predict(X)])


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
def test_a_class_that_a_fold_lacks_does_not_shift_the_others():
    places = np.where((PLACES == 0) & (FOLDS > 0), 1, PLACES)
    model = LinearDiscriminantAnalysis()
    expected = deviance(held_out(model, places), places)
    assert row(rank(model, NAMES[places]))["scores"]["cv"] == pytest.approx(expected)


@pytest.mark.parametrize("shape", ["ovr", "ovo"])
def test_scores_are_calibrated_inside_the_fold_as_scikit_learn_does(shape):
    inner = StratifiedKFold(5, shuffle=True, random_state=1)
    peer = CalibratedClassifierCV(SVC(), cv=inner, ensemble=False)
    result = rank(SVC(decision_function_shape=shape))
    assert row(result)["scores"]["cv"] == pytest.approx(deviance(held_out(peer)), rel=1e-4)
    assert result.predict_proba(X) == pytest.approx(peer.fit(X, PLACES).predict_proba(X), abs=1e-4)


def test_the_error_rate_is_that_of_the_classifier_s_own_labels():
    wrong = held_out(SVC(), method="predict") != PLACES
    assert row(rank(SVC(), metric="error"))["scores"]["cv"] == pytest.approx(wrong.mean())


def test_a_class_of_one_row_keeps_about_its_share_under_calibration():
    probabilities = rank(SVC(), np.array(["acer", *NAMES[PLACES[1:]]])).predict_proba(X)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities[:, 0].mean() == pytest.approx(1 / 90, rel=0.2)


def test_a_regressor_is_a_failed_row():
    assert "no classifier" in row(rank(LinearRegression()))["message"]


@pytest.mark.parametrize("model", ["y ~ .", "ridge(y ~ ., lambda=0)", LogisticRegression(C=1e12)])
@pytest.mark.parametrize("codes", [[-1, 2, 10], [3, 7, 7]])
def test_numbered_classes_are_predicted_as_numbers(model, codes):
    y = np.array(codes)[PLACES]
    peer = LogisticRegression(C=1e12, tol=1e-10).fit(X, y)
    result = rank(model, y, family="multinomial")
    assert result.predict_proba(X) == pytest.approx(peer.predict_proba(X), abs=2e-3)
    assert list(result.predict(X)) == list(peer.predict(X))


def test_saved_and_pickled_models_predict_classes(tmp_path):
    result = rank("lasso(y ~ ., lambda=0.02)")
    result.save(tmp_path / "m.json")
    new = np.array([[-3, -3], [3, 0], [np.nan, 0], [0, 3]])
    for model in (result, modsel.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(result))):
        assert model.classes == tuple(NAMES)
        assert list(model.predict(new)) == ["ash", "elm", None, "oak"]
        assert model.predict_proba(new).sum(axis=1) == pytest.approx([1, 1, np.nan, 1], nan_ok=True)
    with pytest.raises(modsel.UsageError, match="no interval"):
        result.predict_interval(new)


@pytest.mark.parametrize(
    "labels",
    [[2, 10, 33], [-1.0, 0.0, 1.0], ["1", "NA", "c"], ["", " a", "a"], ["e\u0301", "é", "z"]],
)
def test_the_estimator_takes_any_labels(labels):
    y = np.array(labels)[PLACES]
    peer = LogisticRegression(C=1e12, tol=1e-10).fit(X, y)
    selected = modsel.SelectedClassifier(["y ~ 1", "y ~ ."]).fit(X, y)
    assert list(selected.classes_) == list(peer.classes_)
    assert selected.predict_proba(X) == pytest.approx(peer.predict_proba(X), abs=1e-5)
    assert list(selected.predict(X)) == list(peer.predict(X))
