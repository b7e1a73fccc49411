"""Probabilities for a classifier that gives none, by Platt scaling.

Platt (1999), "Probabilistic outputs for support vector machines and comparisons to regularized
likelihood methods".
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ._errors import ModelError
from ._library import Floats

INNER_FOLDS = 5  # as in scikit-learn's CalibratedClassifierCV
NO_PENALTY = 1e12  # the smoothed targets already keep the slope finite


def inner_folds(
    successes: Any, groups: Floats | None, in_order: bool, seed: int
) -> Iterator[tuple[Any, Any]]:
    """Training and held-out rows, stratified by class, with groups whole."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    units = np.arange(len(successes)) if groups is None else groups
    count = min(INNER_FOLDS, *(len(np.unique(units[successes == side])) for side in (False, True)))
    if count < 2:
        raise ModelError(
            "it has no predict_proba, and calibrating it needs each class in two training "
            f"{'rows' if groups is None else 'groups'}; use metric='auc' or 'error'"
        )
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    folds = kind(count) if in_order else kind(count, shuffle=True, random_state=seed)
    yield from folds.split(units, successes, groups)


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
