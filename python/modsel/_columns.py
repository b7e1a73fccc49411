"""Converts user data to columns of numbers or text, importing only NumPy."""

import numbers
import sys
from collections.abc import Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrow import Categories, is_arrow, read_column, read_table
from ._errors import DataError, UsageError
from ._library import Floats

Cells = list[str | None]
Values = Floats | NDArray[np.bool_] | Cells

# Tables and rows that have one of these know their columns by name.
_NAMING_ATTRIBUTES = ("columns", "column_names", "colnames", "schema", "coords", "keys", "_fields")


def is_from(value: object, package: str, kind: str) -> bool:
    module = sys.modules.get(package)
    return module is not None and isinstance(value, getattr(module, kind))


def is_frame(value: object) -> bool:
    return is_from(value, "pandas", "DataFrame") or is_from(value, "polars", "DataFrame")


def _addresses(column: Any) -> list[Any]:
    """Where a pyarrow column's cells are. Comparing the cells would find no NaN equal."""
    return [
        (chunk.offset, len(chunk), [buffer and buffer.address for buffer in chunk.buffers()])
        for chunk in getattr(column, "chunks", [column])
    ]


def name_within(data: Any, column: Any) -> str | None:
    """The column's name, if it is one of the frame's own."""
    if is_arrow(column) and (
        is_from(data, "pyarrow", "Table") or is_from(data, "pyarrow", "RecordBatch")
    ):
        same = (
            name
            for name, own in zip(data.column_names, data.columns, strict=True)
            if type(own) is type(column) and _addresses(own) == _addresses(column)
        )
        return next(same, None)
    name = getattr(column, "name", None)
    if not is_frame(data) or name is None or name not in data.columns:
        return None
    return str(name) if type(data[name]) is type(column) and data[name].equals(column) else None


def _has_names(value: object) -> bool:
    return any(hasattr(value, attribute) for attribute in _NAMING_ATTRIBUTES)


def own_columns(data: Any) -> list[tuple[str, Any]] | None:
    """The columns of a table that names them, which is never read by position; else None."""
    if hasattr(data, "tocsr"):  # a sparse matrix may be a dict, though not of columns
        return None
    if is_from(data, "polars", "LazyFrame"):
        data = data.collect()
    if is_from(data, "polars", "DataFrame"):
        return [(column.name, column) for column in data.get_columns()]
    if isinstance(data, Mapping) or is_frame(data):
        return [(str(name), column) for name, column in data.items()]
    if is_arrow(data):
        return read_table(data)
    if fields := getattr(getattr(data, "dtype", None), "names", None):
        return [(name, np.asanyarray(data)[name]) for name in fields]
    row = data[0] if isinstance(data, list | tuple) and data else None
    if fields := getattr(row, "_fields", None):
        return [(name, [getattr(each, name) for each in data]) for name in fields]
    if fields := getattr(getattr(row, "dtype", None), "names", None):
        return [(name, [each[name] for each in data]) for name in fields]
    if _has_names(data) or _has_names(row):
        raise TypeError(
            f"this {type(data).__name__} names its columns, but offers no Arrow stream to read "
            "them by; make it a dict of columns, or a pandas, Polars or Arrow table"
        )
    return None


def named_columns(data: Any, names: Sequence[str] | None) -> list[tuple[str, Any]]:
    if (columns := own_columns(data)) is not None:
        return columns
    array = np.array(data, dtype=object) if isinstance(data, list | tuple) else np.asanyarray(data)
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    if array.ndim != 2:
        raise TypeError(
            "a table is a path, a dict of columns, a pandas, Polars or Arrow table, or a "
            f"structured or 2-D array; this {type(data).__name__} is none of them"
        )
    if names is None:
        names = [f"x{position}" for position in range(array.shape[1])]
    if len(names) != array.shape[1]:
        raise UsageError(
            f"the array has {array.shape[1]} columns, but there are {len(names)} names "
            f"({', '.join(names)}); give one for each in columns="
        )
    return list(zip(names, array.T, strict=True))


def _level(value: object) -> str:
    """A whole number is the same level whether or not a gap has made its column float."""
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def _is_missing(value: Any) -> bool:
    if value is None or value is getattr(sys.modules.get("pandas"), "NA", None):
        return True
    return value is np.ma.masked or (value != value) in (True, np.True_)


def _unwrap_scalar(cell: Any) -> Any:
    """The value inside a pyarrow scalar, or inside an array or tensor of no dimensions."""
    if hasattr(cell, "as_py"):
        return cell.as_py()
    if getattr(cell, "ndim", None) != 0 or isinstance(cell, np.generic) or cell is np.ma.masked:
        return cell
    return np.asarray(cell)[()]


def _from_objects(name: str, items: Any, as_text: bool = False) -> Values:
    cells: list[Any] = [
        item if type(item) is str else None if _is_missing(plain := _unwrap_scalar(item)) else plain
        for item in items
    ]
    kinds = {type(cell) for cell in cells if cell is not None}
    durations = {kind for kind in kinds if issubclass(kind, timedelta | np.timedelta64)}
    if durations and not as_text:
        if durations != kinds:
            raise DataError(f"column '{name}' mixes durations with other values")
        second = np.timedelta64(1, "s")
        return np.array([np.nan if cell is None else cell / second for cell in cells])
    if any(issubclass(kind, complex | np.complexfloating) for kind in kinds):
        raise DataError(f"column '{name}' holds complex numbers")
    if as_text or not all(issubclass(kind, numbers.Real | Decimal | np.bool_) for kind in kinds):
        return [None if cell is None else _level(cell) for cell in cells]
    values = np.array([np.nan if cell is None else float(cell) for cell in cells])
    if kinds and kinds <= {bool, np.bool_}:
        return np.ma.masked_array(values == 1, np.isnan(values))
    return values


def _from_pandas(name: str, series: Any) -> Any:
    if series.dtype.name == "category":
        return Categories(series.tolist())
    if hasattr(series.dtype, "pyarrow_dtype"):
        return read_column(name, series.array.__arrow_array__())
    if isinstance(series.dtype, np.dtype) or series.dtype.kind not in "iuf":
        return series.to_numpy()
    return series.to_numpy(dtype=np.float64, na_value=np.nan)


def convert(name: str, column: Any) -> Values:
    """A contiguous float64 column comes back as it is. Booleans may come back masked."""
    if any(is_from(column, "pandas", kind) for kind in ("Series", "Categorical", "Index")):
        column = _from_pandas(name, sys.modules["pandas"].Series(column, copy=False))
    elif is_from(column, "polars", "Series"):
        column = column.to_numpy()
    elif is_arrow(column):
        column = read_column(name, column)
    if isinstance(column, Categories):
        return _from_objects(name, column, as_text=True)
    # NumPy would turn the NaN in a list of text into "nan".
    array = np.array(column, dtype=object) if isinstance(column, list | tuple) else column
    array = np.asanyarray(array)
    if array.ndim != 1:
        raise DataError(f"column '{name}' must have one dimension, and has {array.ndim}")
    if array.dtype.kind == "c":
        raise DataError(f"column '{name}' holds complex numbers")
    if array.dtype.kind == "m":
        array = array / np.timedelta64(1, "s")
    if array.dtype.kind == "b":
        return array
    return as_numbers(array) if array.dtype.kind in "iuf" else _from_objects(name, array)


def as_numbers(array: NDArray[Any]) -> Floats:
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(np.float64), np.nan)
    return np.require(array, np.float64, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
