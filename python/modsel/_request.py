"""What a call of rank, fit, study or split asks for."""

import ctypes
import os
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ._candidates import flatten
from ._columns import name_within
from ._context import Context, as_list
from ._errors import UsageError
from ._library import encode, library
from ._output import TEXT_FORMATS
from ._worker import Progress

# These name a column, or else bring its values, which then get the name on the right.
_COLUMN_OPTIONS = {
    "response": "y",
    **{name: name for name in ("weights", "sigma", "offset", "group", "time")},
    **{name: name for name in ("fold_column", "train_column")},
}
FILE_FORMATS = {"report": "html", "plots": "plots", "path": "path", "save": None}


def _display(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    if hasattr(value, "fit") or isinstance(value, str | int | float):
        return " ".join(repr(value).split())
    return type(value).__name__


def _format_call(command: str, data: Any, models: Sequence[Any], options: dict[str, Any]) -> str:
    """The call, for the report. Tables and columns appear as the names of their types."""
    words = [] if data is None else [("data=" if command == "study" else "") + _display(data)]
    typed = [
        f"{{{name!r}: {_display(model)}}}" if name else _display(model)
        for name, model in flatten(models)
    ]
    words = typed + words if command == "study" else words + typed
    for name, value in options.items():
        is_list = isinstance(value, list | tuple) and name not in _COLUMN_OPTIONS
        words.append(f"{name}={repr(value) if is_list else _display(value)}")
    return f"modsel.{command}({', '.join(words)})"


class Request:
    """A call's arguments, sorted into the library's options and those that Python handles."""

    def __init__(self, command: str, data: Any, models: Sequence[Any], given: dict[str, Any]):
        options = {name: value for name, value in given.items() if value is not None}
        self.progress: Progress | None = options.pop("progress", None)
        options["command"] = _format_call(command, data, models, options)
        if "y" in options:
            if "response" in options:
                raise UsageError("y= and response= are one option; give only one")
            options["response"] = options.pop("y")
        self.command = command
        self.data = data
        self.models = list(flatten(models))
        self.model_files = as_list(options.pop("models", None))
        self.test = options.pop("test", None)
        self.quiet = bool(options.pop("quiet", False))
        self.format = options.pop("format", "table")
        self.files = {name: options.pop(name) for name in FILE_FORMATS if name in options}
        self.columns = list(map(str, options.pop("columns"))) if "columns" in options else None
        self.added = {}
        for option, name in _COLUMN_OPTIONS.items():
            # A second copy of a column would leave the first among the predictors.
            if own := name_within(data, options.get(option)):
                options[option] = own
            elif not np.isscalar(options.get(option, "")):
                self.added[name], options[option] = options[option], name
        if not isinstance(options.get("covariance", ""), str | os.PathLike):
            options["covariance"] = self._write_covariance(options["covariance"])
        self.context = Context(options)
        self._check()

    def _write_covariance(self, given: Any) -> Path:
        """The library reads the matrix from a file, which lasts as long as the request."""
        try:
            matrix = np.asarray(given, dtype=float)
        except (TypeError, ValueError) as error:
            raise UsageError(f"covariance= takes a path or a matrix of numbers: {error}") from None
        if matrix.ndim != 2:
            raise UsageError(f"covariance= takes a square matrix, not the shape {matrix.shape}")
        folder = tempfile.mkdtemp(prefix="modsel-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        path = Path(folder, "covariance")
        np.savetxt(path, matrix, fmt="%.17g")
        return path

    def _check(self) -> None:
        """Checks the outputs first, so that a long run is not lost to a bad path or format."""
        if self.format not in TEXT_FORMATS:
            raise UsageError(f"format= takes {', '.join(TEXT_FORMATS)}, not {self.format!r}")
        if self.data is None and self.added:
            raise UsageError(f"the values of {', '.join(self.added)} need data to go with")
        sources = [self.data, self.test, self.context.options.get("covariance"), *self.model_files]
        taken = {Path(path).resolve() for path in sources if isinstance(path, str | os.PathLike)}
        for name, path in self.files.items():
            if self.command == "split" or (self.command == "study" and name in ("save", "path")):
                raise UsageError(f"{self.command} does not take {name}=")
            target = ctypes.create_string_buffer(2)  # only whether it is empty matters
            self.context.call(
                library.modsel_file_check, encode(path), name == "plots", target, len(target)
            )
            if Path(path).resolve() in taken:
                raise UsageError(f"{name}= would overwrite {path}, which this run also uses")
            if target.value:  # outputs to an open descriptor follow one another
                taken.add(Path(path).resolve())
