"""Converts user data to the columns that the library takes, importing only NumPy."""

import numbers
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrow import Categories, TimesOfDay, is_arrow, read_column, read_table
from ._errors import DataError, UsageError
from ._library import Floats, Kind
from ._sparse import from_matrix, is_sparse

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_NAMES_SHOWN = 12  # keeps a message readable
_MISSING_TICKS = np.iinfo(np.int64).min  # NumPy's NaT, and the library's MODSEL_NO_TICKS
_FLOAT64 = np.dtype(np.float64)
_TRANSPOSED_ROWS = 256  # a cache line from each of this many rows fits in the L1 cache


@dataclass(frozen=True)
class Ticks:
    """Dates, times of day or durations, as `modsel_table_add_times` takes them."""

    kind: Kind
    counts: NDArray[np.int64]
    per_second: int

    def __len__(self) -> int:
        return len(self.counts)


Cells = list[str | None]


@dataclass(frozen=True)
class Coded:
    """A factor whose rows are places among `levels`, so that each level is converted only once."""

    codes: NDArray[np.integer[Any]]
    levels: Cells

    def __len__(self) -> int:
        return len(self.codes)


Values = Floats | NDArray[np.bool_] | Ticks | Cells | Coded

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
    if is_sparse(data):  # a sparse matrix may be a dict, though not of columns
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


def _names_by_position(count: int, names: Sequence[str] | None) -> Sequence[str]:
    if names is None:
        return [f"x{position}" for position in range(count)]
    if len(names) != count:
        shown = ", ".join(names[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")
        raise UsageError(
            f"the array has {count} columns, but there are {len(names)} names "
            f"({shown}); give one for each in columns="
        )
    return names


def named_columns(data: Any, names: Sequence[str] | None) -> list[tuple[str, Any]]:
    """A sparse matrix is one entry, which holds all its columns and their names."""
    if (columns := own_columns(data)) is not None:
        return columns
    if is_sparse(data) and data.ndim == 2:
        names = _names_by_position(data.shape[1], names)
        return [(names[0], from_matrix(data, names))] if names else []
    array = np.array(data, dtype=object) if isinstance(data, list | tuple) else np.asanyarray(data)
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    if array.ndim != 2:
        raise TypeError(
            "a table is a path, a dict of columns, a pandas, Polars or Arrow table, or a "
            f"structured, 2-D or sparse array; this {type(data).__name__} is none of them"
        )
    names = _names_by_position(array.shape[1], names)
    return list(zip(names, _transpose(array), strict=True))


def _transpose(array: NDArray[Any]) -> NDArray[Any]:
    """Numbers stored by rows are copied in blocks, since a column alone would use an eighth of
    each cache line that it reads."""
    by_columns = array.strides[0] == array.itemsize
    if type(array) is not np.ndarray or array.dtype.kind not in "iuf" or by_columns:
        return array.T
    columns = np.empty(array.shape[::-1])
    for first in range(0, len(array), _TRANSPOSED_ROWS):
        rows = slice(first, first + _TRANSPOSED_ROWS)
        columns[:, rows] = array[rows].T
    return columns


def can_borrow(column: Any) -> bool:
    """Whether the library can read the column where it is."""
    return (
        type(column) is np.ndarray
        and column.strides == (8,)
        and column.dtype == _FLOAT64
        and column.flags.aligned
    )


def _level(value: object) -> str:
    """A whole number is the same level whether or not a gap has made its column float."""
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    if isinstance(value, np.datetime64) and np.datetime_data(value.dtype)[0] in ("Y", "M", "h"):
        return str(value.astype("M8[s]"))  # NumPy would cut the date or the time short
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


def _as_ticks(name: str, times: NDArray[Any], kind: Kind) -> Ticks:
    unit = np.datetime_data(times.dtype)[0]
    if kind != Kind.DATE and unit in ("Y", "M"):
        raise DataError(f"column '{name}' counts months or years, which have no length in seconds")
    if unit not in _TICKS_PER_SECOND:
        unit = "ns" if unit in ("ps", "fs", "as") else "s"
    counts = times.astype(f"{times.dtype.kind}8[{unit}]").view(np.int64)
    counts = np.ascontiguousarray(np.ma.filled(counts, _MISSING_TICKS))
    return Ticks(kind, counts, _TICKS_PER_SECOND[unit])


def _as_timedelta64(cell: Any) -> Any:
    """NumPy alone would drop the nanoseconds of a pandas Timedelta."""
    if hasattr(cell, "to_timedelta64"):
        return cell.to_timedelta64()
    return np.timedelta64("NaT", "s") if cell is None else np.timedelta64(cell)


def _from_objects(name: str, items: Any, as_text: bool = False) -> Values:
    """Dates and times of day become ISO 8601 text, which the library reads as it does a file's."""
    cells: list[Any] = [
        item if type(item) is str else None if _is_missing(plain := _unwrap_scalar(item)) else plain
        for item in items
    ]
    kinds = {type(cell) for cell in cells if cell is not None}
    durations = {kind for kind in kinds if issubclass(kind, timedelta | np.timedelta64)}
    if durations and not as_text:
        if durations != kinds:
            raise DataError(f"column '{name}' mixes durations with other values")
        return _as_ticks(name, np.array(list(map(_as_timedelta64, cells))), Kind.DURATION)
    if any(issubclass(kind, complex | np.complexfloating) for kind in kinds):
        raise DataError(f"column '{name}' holds complex numbers")
    if as_text or not all(issubclass(kind, numbers.Real | Decimal | np.bool_) for kind in kinds):
        texts = [cell if cell is None or type(cell) is str else _level(cell) for cell in cells]
        return Categories(texts) if as_text else texts
    values = np.array([np.nan if cell is None else float(cell) for cell in cells])
    if kinds and kinds <= {bool, np.bool_}:
        return np.ma.masked_array(values == 1, np.isnan(values))
    return values


def _from_pandas(name: str, series: Any) -> Any:
    if series.dtype == _FLOAT64 and isinstance(series.dtype, np.dtype):
        return series.to_numpy()
    if series.dtype.name == "category":
        levels = _from_objects(name, series.cat.categories.tolist(), as_text=True)
        assert isinstance(levels, list)
        return Coded(series.cat.codes.to_numpy(), [*levels, None])  # a gap has the code -1
    if hasattr(series.dtype, "pyarrow_dtype"):
        return read_column(name, series.array.__arrow_array__())
    if getattr(series.dtype, "tz", None) is not None:
        return series.dt.tz_convert(None).to_numpy()
    if isinstance(series.dtype, np.dtype) or series.dtype.kind not in "iuf":
        return series.to_numpy()
    return series.to_numpy(dtype=np.float64, na_value=np.nan)


def _from_polars(series: Any) -> Any:
    polars = sys.modules["polars"]
    if series.dtype in (polars.Categorical, polars.Enum):
        return Categories(series.to_list())
    if series.dtype == polars.Time:
        return TimesOfDay(series.to_physical().fill_null(_MISSING_TICKS).to_numpy().view("m8[ns]"))
    return series.to_numpy()


def convert(name: str, column: Any) -> Values:
    """A contiguous float64 column comes back as it is. Booleans may come back masked."""
    if is_from(column, "pandas", "Series"):
        column = _from_pandas(name, column)
    elif is_from(column, "pandas", "Categorical") or is_from(column, "pandas", "Index"):
        column = _from_pandas(name, sys.modules["pandas"].Series(column, copy=False))
    elif is_from(column, "polars", "Series"):
        column = _from_polars(column)
    elif is_arrow(column):
        column = read_column(name, column)
    if isinstance(column, Coded):
        return column
    if isinstance(column, Categories):
        return _from_objects(name, column, as_text=True)
    if isinstance(column, TimesOfDay):
        return _as_ticks(name, column.since_midnight, Kind.TIME)
    # NumPy would turn the NaN in a list of text into "nan".
    array = np.array(column, dtype=object) if isinstance(column, list | tuple) else column
    array = np.asanyarray(array)
    if array.ndim != 1:
        raise DataError(f"column '{name}' must have one dimension, and has {array.ndim}")
    if array.dtype.kind == "c":
        raise DataError(f"column '{name}' holds complex numbers")
    if array.dtype.kind in "mM":
        return _as_ticks(name, array, Kind.DATE if array.dtype.kind == "M" else Kind.DURATION)
    if array.dtype.kind == "b":
        return array
    return as_numbers(array) if array.dtype.kind in "iuf" else _from_objects(name, array)


def as_numbers(array: NDArray[Any]) -> Floats:
    if can_borrow(array):
        return array
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(np.float64), np.nan)
    return np.require(array, np.float64, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
