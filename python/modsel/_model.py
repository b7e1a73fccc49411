"""A self-contained fitted model."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._context import Context
from ._errors import UsageError
from ._library import FilePath, Floats, Handle, encode, library, view
from ._table import Table, texts
from ._worker import run

WHOLE_NUMBER = re.compile("0|-?[1-9][0-9]{0,14}")  # of so few digits that a double holds it


class Interval(NamedTuple):
    """Predictions and their bounds, each NaN where there is none."""

    predictions: Floats
    lower: Floats
    upper: Floats


class Predictor(ABC):
    """What a saved model and a fitted scikit-learn estimator both offer."""

    @property
    @abstractmethod
    def classes(self) -> tuple[str, ...]:
        """The classes of a multinomial response, and otherwise none."""

    @abstractmethod
    def _values(self, data: Any, columns: Sequence[str] | None, options: dict[str, Any]) -> Floats:
        """A row for each class's probabilities, or else for each member of `Interval`."""

    def predict(
        self, data: Any, *, columns: Sequence[str] | None = None, **options: Any
    ) -> NDArray[Any]:
        """One prediction for each row, NaN where an input is missing.

        That of a multinomial response is the likeliest class: its number if every class is a whole
        number, and otherwise its name, or None where an input is missing.
        """
        values, classes = self._values(data, columns, options), self.classes
        if not classes:
            return np.array(values[0])
        places = np.where(np.isnan(values[0]), len(classes), values.argmax(axis=0))
        if all(WHOLE_NUMBER.fullmatch(name) for name in classes):
            return np.array([*map(float, classes), np.nan])[places]
        return np.array([*classes, None], dtype=object)[places]

    def predict_proba(
        self, data: Any, *, columns: Sequence[str] | None = None, **options: Any
    ) -> Floats:
        """A row of probabilities for each row, with a column for each of `classes`."""
        if not self.classes:
            raise UsageError("predict_proba needs a multinomial response; use predict")
        return self._values(data, columns, options).T

    def predict_interval(
        self, data: Any, *, columns: Sequence[str] | None = None, **options: Any
    ) -> Interval:
        """Predictions with their intervals, at `level` (0.95)."""
        if self.classes:
            raise UsageError("a class has no interval; use predict or predict_proba")
        return Interval(*self._values(data, columns, options))


class Model(Predictor):
    """What `modsel.load` reads and `Result.save` writes."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(texts(library.modsel_model_class, self._handle))

    def _values(self, data: Any, columns: Sequence[str] | None, options: dict[str, Any]) -> Floats:
        quiet = options.pop("quiet", False)
        context = Context(options)

        def work() -> Floats:
            table = Table(context, data, columns)
            result = context.make("result", library.modsel_predict, self._handle, table.handle)

            def copy(name: str, count: int = table.rows) -> Floats:
                values = library.modsel_result_values(result, encode(name))
                return view(values, count).copy() if values else np.full(count, np.nan)

            if count := len(self.classes):
                return copy("probabilities", count * table.rows).reshape(table.rows, count).T
            return np.array([copy(name) for name in Interval._fields])

        return run(context, work, quiet)

    def save(self, path: FilePath) -> None:
        Context().call(library.modsel_model_save, self._handle, encode(path))

    def to_dict(self) -> dict[str, Any]:
        """The document that `save` writes."""
        return dict(json.loads(self.__getstate__()))

    def __repr__(self) -> str:
        return f"<modsel.Model {self.to_dict().get('about', {}).get('model', '')}>"

    def __getstate__(self) -> bytes:
        return Context().collect(library.modsel_model_write, self._handle)

    def __setstate__(self, document: bytes) -> None:
        self._handle = Context().make("model", library.modsel_model_parse, document, len(document))


def load(path: FilePath) -> Model:
    """Reads what `Result.save` or `modsel rank --save` wrote."""
    return Model(Context().make("model", library.modsel_model_load, encode(path)))
