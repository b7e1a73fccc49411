"""scikit-learn estimators whose `fit` is a whole selection."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from ._arrow import Categories
from ._columns import is_frame, named_columns, own_columns
from ._commands import rank
from ._errors import DataError, ModelError, UsageError
from ._library import Floats
from ._sparse import SparseColumns, checked_copy, is_sparse

Self = TypeVar("Self", bound="_Selected")

# An estimator is fitted many times over, so these leave out the searches that `rank` tries.
DEFAULT_MODELS = ("{} ~ 1", "{} ~ .", "ridge({} ~ .)", "lasso({} ~ .)")

# A label of this form reads back from the library as it is, and so can name its class.
PLAIN_LABEL = re.compile(r"[!-~]([ -~]*[!-~])?")


def _class_names(classes: NDArray[Any]) -> list[str]:
    names = [str(label) for label in classes]
    are_distinct = len({name.lower() for name in names}) == len(names)  # Yes and yes are one level
    are_plain = are_distinct and all(map(PLAIN_LABEL.fullmatch, names))
    return names if are_plain else [f"class{place}" for place in range(len(names))]


class _Selected(BaseEstimator):  # type: ignore[misc]
    _names: list[str]

    def __init__(
        self,
        models: Any = None,
        *,
        response: str = "y",
        by: str | None = None,
        folds: int | None = None,
        seed: int = 1,
        threads: int | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.models = models
        self.response = response
        self.by = by
        self.folds = folds
        self.seed = seed
        self.threads = threads
        self.options = options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _columns(self, X: Any, reset: bool) -> dict[str, Any]:
        """Named columns are passed on as they are, since they may be text."""
        columns = own_columns(X)
        if columns is None:
            # The result borrows the columns, and outlives this call.
            checks = {"order": "F", "copy": True, "ensure_min_samples": 2} if reset else {}
            X = checked_copy(X) if is_sparse(X) and X.ndim == 2 else X
            array = validate_data(
                self, X, reset=reset, dtype=np.float64, accept_sparse="csc", **checks
            )
            columns = named_columns(array, None if reset else self._names)
        elif is_frame(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
            # pandas numbers the columns of a frame that was given no names.
            unnamed = list(X.columns) == list(range(len(columns)))
            if unnamed and not reset and set(self._names) != set(dict(columns)):
                columns = list(zip(self._names, dict(columns).values(), strict=True))
        elif reset:
            self.n_features_in_ = len(columns)
            self.feature_names_in_ = np.array([name for name, _ in columns], dtype=object)
        if reset:
            self._names = [
                name
                for key, column in columns
                for name in (column.names if isinstance(column, SparseColumns) else [key])
            ]
        if len(dict(columns)) < len(columns):
            raise DataError("two columns of X have the same name; rename one")
        return dict(columns)

    def _target(self, y: Any, dtype: Any) -> NDArray[Any]:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        checked = check_array(y, ensure_2d=False, dtype=dtype, copy=True, input_name="y")
        return np.asarray(column_or_1d(checked, warn=True))

    def _select(self: Self, columns: dict[str, Any], y: NDArray[Any] | Categories) -> Self:
        if self.response in self._names:
            raise UsageError(f"X has a column '{self.response}'; choose another name in response=")
        own = {"by": self.by, "folds": self.folds, "seed": self.seed, "threads": self.threads}
        options = {"quiet": True, "y": self.response, **own, **(self.options or {})}
        left = self.response if self.response.isidentifier() else f"`{self.response}`"
        usual = [model.format(left) for model in DEFAULT_MODELS]
        models = usual if self.models is None else self.models
        result = rank({**columns, self.response: y}, models, **options)
        if result.selected is None:
            raise ModelError(f"no model could be ranked:\n{result}")
        self.result_ = result
        self.selected_ = result.selected
        return self

    def _predictions(self, X: Any) -> Floats:
        """The means, or with three or more classes their probabilities."""
        check_is_fitted(self, "result_")
        unseen = (self.options or {}).get("unseen")
        columns = self._columns(X, reset=False)
        predict = self.result_.predict_proba if self.result_.classes else self.result_.predict
        return predict(columns, threads=self.threads, quiet=True, unseen=unseen)


class SelectedRegressor(RegressorMixin, _Selected):  # type: ignore[misc]
    """Ranks `models` in `fit`, and predicts with the winner.

    `models` is what `modsel.rank` takes (by default constant, full, ridge and lasso).
    They call the target `response`, and the features by a frame's names or else x0, x1, ...
    `options` holds any other options of `rank`.
    After `fit`, `result_` is the `Result` and `selected_` the winner's name.
    """

    def fit(self, X: Any, y: Any) -> "SelectedRegressor":
        return self._select(self._columns(X, reset=True), self._target(y, np.float64))

    def predict(self, X: Any) -> Floats:
        return self._predictions(X)


class SelectedClassifier(ClassifierMixin, _Selected):  # type: ignore[misc]
    """As `SelectedRegressor`, for classes.

    With two, the models give the probability of the later one. With more, they are multinomial.
    """

    def fit(self, X: Any, y: Any) -> "SelectedClassifier":
        columns, labels = self._columns(X, reset=True), self._target(y, None)
        check_classification_targets(labels)
        self.classes_, places = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, and two are needed")
        self._class_names = _class_names(self.classes_) if len(self.classes_) > 2 else ["0", "1"]
        if len(self.classes_) == 2:
            return self._select(columns, places == 1)
        return self._select(columns, Categories(self._class_names[place] for place in places))

    def predict_proba(self, X: Any) -> Floats:
        predictions = self._predictions(X)
        if predictions.ndim == 1:
            return np.column_stack([1 - predictions, predictions])
        # The result sorts its classes as text, and lacks any whose rows were all dropped.
        probabilities = np.zeros((len(predictions), len(self.classes_)))
        probabilities[:, list(map(self._class_names.index, self.result_.classes))] = predictions
        probabilities[np.isnan(predictions[:, 0])] = np.nan
        return probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        probabilities = self.predict_proba(X)
        if np.isnan(probabilities).any():
            row = np.isnan(probabilities[:, 0]).argmax() + 1
            raise ValueError(f"row {row} has no class: an input is missing, or the model is NaN")
        return np.asarray(self.classes_[probabilities.argmax(axis=1)])
