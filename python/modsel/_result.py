"""What rank, fit, study and split give."""

import html
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ._errors import Error
from ._learner import FittedEstimator
from ._library import FilePath, Floats
from ._model import Interval, Model
from ._output import Output, Snapshot
from ._table import is_path

Winner = Model | FittedEstimator | BaseException


def _is_scalar(value: object) -> bool:
    return not isinstance(value, list | dict)


def _flat_row(model: dict[str, Any]) -> dict[str, Any]:
    """Named as the columns of the CSV format are."""
    row = {name: value for name, value in model.items() if _is_scalar(value)}
    groups = {"scores": "{}", "score_se": "{}_se", "study": "{}", "study_se": "{}_se"}
    groups |= {name: name.removesuffix("parts") + "{}" for name in model if name.endswith("_parts")}
    for group, pattern in groups.items():
        for name, value in model.get(group, {}).items():
            if _is_scalar(value):
                row[pattern.format(name)] = value
            elif isinstance(value, dict):
                row |= {pattern.format(f"{name}_{key}"): item for key, item in value.items()}
    for group in ("parameters", "noise", "derived"):
        if group in model:
            row[group] = {item["name"]: item.get("value") for item in model[group]}
    row["warnings"] = [warning["name"] for warning in model.get("warnings", [])]
    return row


@dataclass(repr=False, eq=False)
class Result:
    """Prints as the table, shows in a notebook as the report, and can be pickled."""

    selected: str | None
    """The chosen model's name; None where nothing could be ranked, and for a split."""

    _output: Output | Snapshot
    _winner: Winner
    _format: str
    _columns: Sequence[str] | None
    _level: float | None

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return dict(json.loads(self._output.text("json")))

    def to_frame(self) -> Any:
        """A pandas frame with a row for each model or, for a split, for each row of the data."""
        import pandas  # type: ignore[import-untyped, unused-ignore]

        document = self.to_dict()
        if "models" in document:
            models = document.get("recheck", document)["models"]
            return pandas.DataFrame([_flat_row(model) for model in models])
        repeats = {f"fold_{n}": folds for n, folds in enumerate(document.get("repeats", []), 1)}
        in_parts = all(not isinstance(part, int) for part in document["assignment"])
        return pandas.DataFrame(repeats or {"part" if in_parts else "fold": document["assignment"]})

    @property
    def averaged(self) -> dict[str, dict[str, float]]:
        """Each coefficient's `value` and `se`, averaged over a `subsets` or `stepwise` search."""
        return {entry.pop("name"): entry for entry in self.to_dict().get("averaged", [])}

    @property
    def importance(self) -> dict[str, float]:
        """Each term's summed weight in a search, or its share of a lasso's half-samples."""
        return {entry["name"]: entry["weight"] for entry in self.to_dict().get("importance", [])}

    def to_text(self, format: str = "table") -> str:
        """As table, json, csv, markdown, latex, html (the report) or path (coefficient paths)."""
        return self._output.text(format).decode()

    def report(self, path: FilePath) -> None:
        """Writes the report, one self-contained HTML file."""
        self._output.save("html", path)

    def plots(self, folder: FilePath) -> None:
        """Writes the report's plots as SVG files."""
        self._output.save("plots", folder)

    def _predictor(self) -> Model | FittedEstimator:
        if isinstance(self._winner, BaseException):
            raise self._winner.with_traceback(None)
        return self._winner

    def _names(self, data: Any, columns: Sequence[str] | None) -> Sequence[str] | None:
        """A new array has the fit's names, but a file has its own header."""
        return self._columns if columns is None and not is_path(data) else columns

    @property
    def model(self) -> Any:
        """The winner fitted to all rows: a `Model`, or a clone of a scikit-learn estimator."""
        winner = self._predictor()
        return winner.estimator if isinstance(winner, FittedEstimator) else winner

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes of a multinomial response, and otherwise none."""
        return self._predictor().classes

    def predict(
        self, data: Any, *, columns: Sequence[str] | None = None, **options: Any
    ) -> NDArray[Any]:
        """The winner's prediction for each row, as `Model.predict` gives it."""
        names = self._names(data, columns)
        return self._predictor().predict(data, columns=names, **options)

    def predict_proba(
        self, data: Any, *, columns: Sequence[str] | None = None, **options: Any
    ) -> Floats:
        """A row of probabilities for each row, with a column for each of `classes`."""
        names = self._names(data, columns)
        return self._predictor().predict_proba(data, columns=names, **options)

    def predict_interval(
        self, data: Any, *, columns: Sequence[str] | None = None, **options: Any
    ) -> Interval:
        """Predictions with their intervals, at the run's `level` unless another is given."""
        names = self._names(data, columns)
        options = {"level": self._level, **options}
        return self._predictor().predict_interval(data, columns=names, **options)

    def save(self, path: FilePath) -> None:
        """Writes the winner, for `modsel.load` and `modsel predict`."""
        self._predictor().save(path)

    def __repr__(self) -> str:
        return self.to_text(self._format).rstrip("\n")

    def _repr_html_(self) -> str | None:
        """The frame keeps the report's styles and script away from the notebook's."""
        try:
            page = html.escape(self.to_text("html"))
        except Error:  # a split has no report, and is shown as text
            return None
        return (
            f'<iframe title="modsel report" sandbox="allow-scripts" srcdoc="{page}" '
            'style="width:100%;height:42rem;border:0;resize:vertical"></iframe>'
        )
