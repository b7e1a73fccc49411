"""rank, fit, study and split."""

from typing import Any

from ._job import Job
from ._request import Request
from ._result import Result


def rank(data: Any, /, *candidates: Any, **options: Any) -> Result:
    """Fits every candidate, scores it, ranks, and says how sure the choice is.

    `data` is a path, a dict of columns, a pandas or Polars frame, or a structured or 2-D array
    (named by `columns=`). A candidate is text in the model language, a scikit-learn estimator, or
    a fitted PySR, pyoperon or gplearn model; lists of them are opened, and a dict names them. With
    none, a line-up that suits the data is tried. Options are the command's flags, with `_` for `-`.

    >>> rank(frame, "y = a*x^b", "lasso(y ~ .)", by="cv", folds=5)  # doctest: +SKIP
    """
    return Job(Request("rank", data, candidates, options)).run()


def fit(data: Any, /, *candidates: Any, **options: Any) -> Result:
    """As `rank`, with one model in detail: its errors, intervals and residual checks."""
    return Job(Request("fit", data, candidates, options)).run()


def split(data: Any, /, *candidates: Any, **options: Any) -> Result:
    """Each row's fold or part, as `rank` would cut them under the same options."""
    return Job(Request("split", data, candidates, options)).run()


def study(*candidates: Any, data: Any = None, **options: Any) -> Result:
    """Bias, variance and how often each criterion picks each model, by simulation.

    Give `truth=` and `sigma=` with `rows=` and `draw=`, or with `data=` as a fixed design; `data=`
    alone is bootstrapped.
    """
    return Job(Request("study", data, candidates, options)).run()
