"""Probabilities for a classifier that gives none, by Platt scaling.

Platt (1999), "Probabilistic outputs for support vector machines and comparisons to regularized
likelihood methods". With more classes, each is calibrated against the rest and the results are
divided by their sum: Zadrozny & Elkan (2002), "Transforming classifier scores into accurate
multiclass probability estimates".
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ._errors import ModelError
from ._library import Floats

INNER_FOLDS = 5  # as in scikit-learn's CalibratedClassifierCV
NO_PENALTY = 1e12  # the smoothed targets already keep the slope finite


def inner_folds(
    y: Floats, groups: Floats | None, in_order: bool, seed: int
) -> Iterator[tuple[Any, Any]]:
    """Training and held-out rows, stratified by class, with groups whole.

    A class that only one row or group has is never held out.
    """
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    units = np.arange(len(y)) if groups is None else groups
    sizes = {label: len(np.unique(units[y == label])) for label in np.unique(y)}
    recurring = {label: size for label, size in sizes.items() if size > 1}
    is_split = ~np.isin(units, units[~np.isin(y, list(recurring))])
    if len(recurring) < 2:
        raise ModelError(
            "it has no predict_proba, and calibrating it needs two classes that are each in two "
            f"training {'rows' if groups is None else 'groups'}; use metric='error'"
        )
    count = min(INNER_FOLDS, *recurring.values())
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    folds = kind(count) if in_order else kind(count, shuffle=True, random_state=seed)
    split, kept = np.flatnonzero(is_split), np.flatnonzero(~is_split)
    places = np.unique(y[split], return_inverse=True)[1]
    for rows, held_out in folds.split(split, places, None if groups is None else groups[split]):
        yield np.union1d(split[rows], kept), split[held_out]


def fit_sigmoid(scores: Floats, successes: Any, weights: Floats | None) -> tuple[float, float]:
    """The intercept and slope of the log odds. The scores must be held-out ones."""
    from sklearn.linear_model import LogisticRegression

    weights = np.ones(len(scores)) if weights is None else weights
    above, below = weights[successes].sum(), weights[~successes].sum()
    targets = np.where(successes, (above + 1) / (above + 2), 1 / (below + 2))
    centre, scale = scores.mean(), scores.std() or 1.0
    # A fractional target is one success and one failure, weighted by it.
    fit = LogisticRegression(C=NO_PENALTY, tol=1e-10).fit(
        np.tile((scores - centre) / scale, 2)[:, None],
        np.repeat([1, 0], len(scores)),
        sample_weight=np.concatenate([weights * targets, weights * (1 - targets)]),
    )
    slope = fit.coef_.item() / scale
    return fit.intercept_.item() - slope * centre, slope


def fit_sigmoids(scores: Floats, y: Floats, weights: Floats | None) -> Floats:
    """The intercepts and the slopes of the classes. A score is NaN where it was not held out."""
    sigmoids = np.tile([-np.inf, 0.0], (scores.shape[1], 1))
    for place in np.unique(y).astype(np.intp):
        known = ~np.isnan(scores[:, place])
        if (y[known] == place).any():
            own_weights = None if weights is None else weights[known]
            sigmoids[place] = fit_sigmoid(scores[known, place], y[known] == place, own_weights)
        else:  # nothing tests its scores, so it keeps its share of the rows
            share = np.average(y == place, weights=weights)
            sigmoids[place, 0] = np.log(share / (1 - share))
    return sigmoids.T


def calibrated(scores: Floats, sigmoids: Floats) -> Floats:
    """The probabilities of the classes. One that training lacked has the score NaN, and gets 0."""
    intercepts, slopes = sigmoids
    logs = -np.logaddexp(0, -(intercepts + slopes * np.where(np.isinf(intercepts), 0, scores)))
    return np.asarray(np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True)))
