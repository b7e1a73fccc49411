"""A self-contained fitted model."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._context import Context
from ._library import FilePath, Floats, Handle, encode, library, view
from ._table import Table
from ._worker import run


class Interval(NamedTuple):
    """Predictions and their bounds, each NaN where there is none."""

    predictions: Floats
    lower: Floats
    upper: Floats


class Model:
    """What `modsel.load` reads and `Result.save` writes."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def predict(self, data: Any, *, columns: Sequence[str] | None = None, **options: Any) -> Floats:
        """One prediction for each row, NaN where an input is missing."""
        return self.predict_interval(data, columns=columns, **options).predictions

    def predict_interval(
        self, data: Any, *, columns: Sequence[str] | None = None, **options: Any
    ) -> Interval:
        """Predictions with their intervals, at `level` (0.95)."""
        quiet = options.pop("quiet", False)
        context = Context(options)

        def work() -> Interval:
            table = Table(context, data, columns)
            result = context.make("result", library.modsel_predict, self._handle, table.handle)

            def copy(name: str) -> Floats:
                values = library.modsel_result_values(result, encode(name))
                return view(values, table.rows).copy() if values else np.full(table.rows, np.nan)

            return Interval(*map(copy, Interval._fields))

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
