"""A scikit-learn estimator as a candidate."""

import ctypes
import importlib.util
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ._calibration import calibrated, fit_sigmoid, fit_sigmoids, inner_folds
from ._context import Context
from ._errors import DataError, ModelError
from ._imputation import INDICATOR_SUFFIX, Imputation, accepts_nan, blank_listed, read_with_gaps
from ._library import LEARNER, FilePath, Floats, Kind, library, view
from ._model import Interval, Predictor
from ._sparse import Entries, to_matrix
from ._table import Column, Table, read_columns

Columns = Mapping[str, Column]


def _wants_frame(estimator: Any) -> bool:
    """Whether some part of it picks columns by name, or encodes text itself."""
    parts = [estimator, *estimator.get_params(deep=True).values()]
    kinds = ("ColumnTransformer", "Encoder", "Vectorizer")
    found = any(type(part).__name__.endswith(kinds) for part in parts)
    return found and importlib.util.find_spec("pandas") is not None


def _take(columns: Columns, rows: Any) -> dict[str, Column]:
    """`rows` is a slice, a mask, or indices without repeats."""
    if not columns:
        return {}
    positions = np.full(len(next(iter(columns.values())).stored), -1)
    count = len(positions[rows])
    positions[rows] = np.arange(count)

    def take(stored: Floats | Entries) -> Floats | Entries:
        return stored.take(positions, count) if isinstance(stored, Entries) else stored[rows]

    return {name: Column(take(own.stored), own.levels, own.kind) for name, own in columns.items()}


def _complete_rows(columns: Columns, count: int) -> Any:
    complete = np.ones(count, dtype=bool)
    for column in columns.values():
        if isinstance(column.stored, Entries):
            complete[column.stored.rows[np.isnan(column.stored.values)]] = False
        else:
            complete &= ~np.isnan(column.stored)
    return complete


def _takes_sparse(estimator: Any) -> bool:
    """One that has no tags is given the sparse matrix, and says itself if it cannot use that."""
    tags = getattr(estimator, "__sklearn_tags__", None)
    return tags is None or bool(tags().input_tags.sparse)


def _recode(name: str, column: Column, levels: tuple[str, ...], accepts_new: bool) -> Column:
    """Numbers a new table's levels as the training table did, and any others after those."""
    if column.levels == levels:
        return column
    places = {level: position for position, level in enumerate(levels)}
    values = np.full(len(column.values), np.nan)
    for value in np.unique(column.values[~np.isnan(column.values)]):
        level = column.levels[int(value)] if column.levels else f"{value:.17g}"
        if level not in places and not accepts_new:
            raise DataError(f"column '{name}' has the level '{level}', which the model never saw")
        values[column.values == value] = places.get(level, len(levels))
    return replace(column, stored=values, levels=levels)


def _successes(response: Column, success: str) -> Any:
    """Marks the rows that have the value which the run named, in text, booleans or numbers."""
    if not response.levels:
        booleans = {"FALSE": 0.0, "TRUE": 1.0}
        return response.values == (booleans[success] if success in booleans else float(success))
    # `na_values` may have left only true and false, which the run then read in any letter case.
    codes = [code for code, level in enumerate(response.levels) if level.upper() == success]
    if success in response.levels:
        codes.append(response.levels.index(success))
    is_boolean = success in ("FALSE", "TRUE")
    return np.isin(response.values, codes if is_boolean else codes[-1:])


def sklearn_config() -> dict[str, Any]:
    """This thread's settings. Folds are fitted on other threads, which have their own."""
    return dict(sys.modules["sklearn"].get_config()) if "sklearn" in sys.modules else {}


def _weights_keyword(estimator: Any) -> str:
    """Without metadata routing, a pipeline takes weights only by the name of a step."""
    from sklearn.pipeline import Pipeline

    if not isinstance(estimator, Pipeline) or sklearn_config().get("enable_metadata_routing"):
        return "sample_weight"
    name, last = estimator.steps[-1]
    return f"{name}__{_weights_keyword(last)}"


def _fitted_clone(template: Any, features: Any, y: Floats, weights: Floats | None) -> Any:
    from sklearn.base import clone

    estimator = clone(template)
    extra = {} if weights is None else {_weights_keyword(estimator): weights.copy()}
    estimator.fit(features, y.copy(), **extra)
    return estimator


def _scores(classifier: Any, features: Any) -> Floats:
    """Higher for the later of two classes. Labels are the scores of one that has no others."""
    method = getattr(classifier, "decision_function", classifier.predict)
    return np.asarray(method(features), dtype=np.float64).reshape(features.shape[0])


def _by_class(classifier: Any, values: Any, count: int, absent: float) -> Floats:
    """Spreads a column for each class that it was fitted to over all `count` classes."""
    spread = np.full((len(values), count), absent)
    spread[:, np.asarray(classifier.classes_, dtype=np.intp)] = values
    return spread


def _indicators(classifier: Any, features: Any) -> Floats:
    labels = np.reshape(classifier.predict(features), (features.shape[0], 1))
    return np.asarray(labels == classifier.classes_, dtype=np.float64)


def _class_scores(classifier: Any, features: Any, count: int) -> Floats:
    """A column for each class, higher where it is likelier than the rest."""
    if not hasattr(classifier, "decision_function"):
        scores = _indicators(classifier, features)
    elif len(classifier.classes_) == 2:
        scores = np.outer(classifier.decision_function(features), [-1, 1])
    else:
        scores = classifier.decision_function(features)
    return _by_class(classifier, scores, count, np.nan)


class FittedEstimator(Predictor):
    """A clone of an estimator, fitted to these columns. `metric` is what will score it, if any.

    Where there are `classes`, the response holds each row's place among them.
    """

    def __init__(
        self,
        learner: "Learner",
        train: Columns,
        response: str,
        groups: Floats | None,
        classes: tuple[str, ...],
        metric: str | None = None,
    ) -> None:
        from sklearn import config_context
        from sklearn.base import clone

        options = learner.options
        weights, sigma = (
            options[key] if options[key] in train else None for key in ("weights", "sigma")
        )
        self.inputs = {
            name: column.levels
            for name, column in train.items()
            if name not in (response, weights, sigma)
        }
        self.kinds = {name: train[name].kind for name in self.inputs}
        self.level_counts = {
            name: np.unique(train[name].values, return_counts=True)
            for name, levels in self.inputs.items()
            if levels
        }
        self.config = learner.config
        self.metric = metric
        self.imputation: Imputation | None = None
        self._classes = classes
        self.sigmoid: tuple[float, float] | None = None
        self.sigmoids: Floats | None = None
        template = clone(learner.template)
        self.as_frame = _wants_frame(template)
        has_sparse = any(isinstance(train[name].stored, Entries) for name in self.inputs)
        self.as_sparse = has_sparse and not self.as_frame and _takes_sparse(template)
        seed = int(options.get("seed", 1)) % 2**32
        for name, value in template.get_params(deep=True).items():
            own_name = name.rpartition("__")[2]
            if own_name == "random_state" and value is None:
                template.set_params(**{name: seed})
            elif own_name == "decision_function_shape" and classes:  # not a score for each pair
                template.set_params(**{name: "ovr"})
        precisions = train[weights].values if weights else None
        if sigma:
            precisions = (1.0 if precisions is None else precisions) / train[sigma].values ** 2
        y = train[response].values

        def fit(rows: Any) -> Any:
            features = self._features(_take(train, rows))
            own_weights = None if precisions is None else precisions[rows]
            return _fitted_clone(template, features, y[rows], own_weights)

        with config_context(**self.config):
            self.estimator = fit(slice(None))
            if classes and not hasattr(self.estimator, "classes_"):
                raise ModelError(f"'{response}' holds classes, and this is no classifier")
            if not self._lacks_probabilities() or metric in ("auc", "error"):
                return
            scores = np.full((len(y), len(classes)) if classes else len(y), np.nan)
            score = partial(_class_scores, count=len(classes)) if classes else _scores
            in_order = options.get("scheme") in ("blocks", "forward")
            for rows, held_out in inner_folds(y, groups, in_order, seed):
                scores[held_out] = score(fit(rows), self._features(_take(train, held_out)))
            if classes:
                self.sigmoids = fit_sigmoids(scores, y, precisions)
            else:
                self.sigmoid = fit_sigmoid(scores, y > y.min(), precisions)

    @property
    def classes(self) -> tuple[str, ...]:
        return self._classes

    def _lacks_probabilities(self) -> bool:
        """Whether it classifies a response that has classes, and has no `predict_proba`."""
        count = len(getattr(self.estimator, "classes_", ()))
        return 0 < count <= max(2, len(self.classes)) and not hasattr(
            self.estimator, "predict_proba"
        )

    def _indicators_of(self, name: str, codes: Floats) -> Floats:
        """A column for each level but the first. An unseen level takes their means."""
        seen, counts = self.level_counts[name]
        indicators = (codes[:, None] == seen).astype(np.float64)
        indicators[~indicators.any(axis=1)] = counts / counts.sum()
        return np.asarray(indicators[:, 1:])

    def _sparse_features(self, columns: Columns) -> Any:
        entries: list[Entries] = []
        for name, levels in self.inputs.items():
            if levels:
                entries += map(Entries.of, self._indicators_of(name, columns[name].values).T)
            else:
                entries.append(Entries.of(columns[name].stored))
        return to_matrix(entries)

    def _features(self, columns: Columns) -> Any:
        if self.as_sparse:
            return self._sparse_features(columns)
        blocks: dict[str, Any] = {}
        for name, levels in self.inputs.items():
            values = columns[name].values
            if not levels:
                blocks[name] = values
            elif self.as_frame:
                blocks[name] = np.array(levels, dtype=object)[values.astype(np.intp)]
            else:
                blocks[name] = self._indicators_of(name, values)
        if not self.as_frame:
            return np.column_stack(list(blocks.values())).astype(np.float64, copy=False)
        import pandas  # type: ignore[import-untyped, unused-ignore]

        return pandas.DataFrame(blocks, copy=True)

    def means(self, columns: Columns) -> Floats:
        """For AUC, which needs only their order, these may be scores on any scale."""
        from sklearn import config_context

        features = self._features(columns)
        with config_context(**self.config):
            if self.sigmoid:
                intercept, slope = self.sigmoid
                log_odds = intercept + slope * _scores(self.estimator, features)
                low, high = self.estimator.classes_
                means = low + (high - low) * np.exp(-np.logaddexp(0, -log_odds))
            elif self.metric == "auc" and self._lacks_probabilities():
                means = _scores(self.estimator, features)
            elif hasattr(self.estimator, "predict_proba") and hasattr(self.estimator, "classes_"):
                means = self.estimator.predict_proba(features) @ self.estimator.classes_
            else:
                means = self.estimator.predict(features)
        return np.asarray(means, dtype=np.float64).reshape(features.shape[0])

    def probabilities(self, columns: Columns) -> Floats:
        """For the error rate, which needs only the likeliest class, these may be 1 and 0."""
        from sklearn import config_context

        features, count = self._features(columns), len(self.classes)
        with config_context(**self.config):
            if self.sigmoids is not None:
                return calibrated(_class_scores(self.estimator, features, count), self.sigmoids)
            if self._lacks_probabilities():
                return _by_class(self.estimator, _indicators(self.estimator, features), count, 0.0)
            return _by_class(self.estimator, self.estimator.predict_proba(features), count, 0.0)

    def _values(self, data: Any, columns: Sequence[str] | None, options: dict[str, Any]) -> Floats:
        options.pop("quiet", None)
        context = Context(options)
        table = Table(context, data, columns)
        for name, levels in self.inputs.items():
            if table.find(name) is not None:
                table.match(context, name, self.kinds[name], levels)
        found = read_columns(table.handle)
        accepts_new = options.get("unseen") == "mean" and not self.as_frame
        inputs = {}
        for name, levels in self.inputs.items():
            if self.imputation and name in self.imputation.indicators:
                continue
            match = table.find(name)
            if match is None or match not in found:
                raise DataError(f"the model needs a column named '{name}'")
            inputs[name] = _recode(name, found[match], levels, accepts_new)
        required = inputs
        if self.imputation:
            required = {name: inputs[name] for name in inputs.keys() - self.imputation.fills.keys()}
            inputs = self.imputation.apply(inputs)
        complete = _complete_rows(required, table.rows)
        values = np.full((len(self.classes or Interval._fields), table.rows), np.nan)
        if complete.any() and self.classes:
            values[:, complete] = self.probabilities(_take(inputs, complete)).T
        elif complete.any():
            values[0, complete] = self.means(_take(inputs, complete))
        return values

    def save(self, path: FilePath) -> None:
        raise ModelError(
            f"the winner is a scikit-learn estimator, which {path} cannot hold; pickle the result"
        )


class Learner:
    def __init__(self, template: Any, options: Mapping[str, Any], config: dict[str, Any]) -> None:
        self.template = template
        self.config = config
        self.options = options
        self.metric = options.get("metric")
        # A nested AUC pools the predictions of different winners, which need a common scale.
        if self.metric == "auc" and options.get("nested"):
            self.metric = None
        self.used_columns: list[str] = []
        self.levels: tuple[str, ...] = ()  # of the response, in the rows that the run kept

    def callback(self) -> Any:
        return LEARNER(self._learn)

    def _learn(
        self, _: int, train: int, response: bytes, test: int, out: Any, message: int, size: int
    ) -> bool:
        try:
            read = read_with_gaps if accepts_nan(self.template) else read_columns
            columns = read(train)
            self.used_columns = list(columns)
            address = library.modsel_table_groups(train)
            groups = view(address, library.modsel_table_rows(train)) if address else None
            self.levels = columns[response.decode()].levels
            classes = self.levels if len(self.levels) > 2 else ()
            fitted = FittedEstimator(self, columns, response.decode(), groups, classes, self.metric)
            values = (fitted.probabilities if classes else fitted.means)(read(test))
            view(out, values.size)[:] = values.ravel()
        except BaseException as failure:  # none can pass through C
            cause = " ".join(f"{type(failure).__name__}: {failure}".split())
            text = cause.encode(errors="replace")[: size - 1] + b"\0"
            ctypes.memmove(message, text, len(text))
            return True
        return False

    def refit(self, table: Table, rows: Any, about: Mapping[str, Any]) -> FittedEstimator:
        """Fits the columns that were used in the folds. `about` is the JSON's `data`."""
        whole = read_columns(table.handle)
        train = _take({name: whole[name] for name in self.used_columns if name in whole}, rows)
        imputation = None
        if self.options.get("missing") == "impute":
            roles = [self.options.get(key) for key in ("weights", "sigma", "offset", "time")]
            predictors = train.keys() - {about["response"], *map(table.find, roles)}
            if (listed := self.options.get("na_values")) is not None:
                train |= {name: blank_listed(train[name], listed) for name in predictors}
            added = [name for name in self.used_columns if name not in whole]
            imputation = Imputation(
                {name: train[name] for name in predictors},
                (name for name in added if name.endswith(INDICATOR_SUFFIX)),
                accepts_nan(self.template),
            )
            train = imputation.apply(train)
        train = {name: train[name] for name in self.used_columns}
        response = train[about["response"]]
        classes = self.levels if about["family"] == "multinomial" else ()
        if classes:
            as_codes = replace(response, stored=response.values + 0.0)  # -0 is the class 0
            train[about["response"]] = _recode(about["response"], as_codes, classes, False)
        elif response.levels or about.get("success") is not None:
            successes = _successes(response, about.get("success") or "TRUE")
            train[about["response"]] = Column(successes.astype(np.float64), (), Kind.BOOLEAN)
        group = self.options["group"]
        groups = whole[group].values[rows] if group else None
        fitted = FittedEstimator(self, train, about["response"], groups, classes)
        fitted.imputation = imputation
        return fitted
