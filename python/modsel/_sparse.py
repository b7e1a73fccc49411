"""Sparse columns, from SciPy and pandas and back to SciPy, without the zeros being written out."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import DataError
from ._library import Floats


@dataclass(frozen=True)
class SparseColumns:
    """Named columns, as `modsel_table_add_sparse` takes them."""

    names: Sequence[str]
    starts: NDArray[np.int64]
    rows: NDArray[np.int32]
    values: Floats
    row_count: int

    def __len__(self) -> int:
        return self.row_count


@dataclass(frozen=True)
class Entries:
    """One column's values other than zero, and their rows."""

    rows: NDArray[Any]
    values: Floats
    row_count: int

    def __len__(self) -> int:
        return self.row_count

    @classmethod
    def of(cls, values: "Floats | Entries") -> "Entries":
        if isinstance(values, Entries):
            return values
        rows = np.flatnonzero(values)
        return cls(rows, values[rows], len(values))

    def dense(self) -> Floats:
        values = np.zeros(self.row_count)
        values[self.rows] = self.values
        return values

    def take(self, positions: NDArray[np.intp], count: int) -> "Entries":
        """`positions` has each row's place among the `count` that are taken, or else -1."""
        rows = positions[self.rows]
        kept = rows >= 0
        return Entries(rows[kept], self.values[kept], count)


def is_sparse(value: object) -> bool:
    module = sys.modules.get("scipy.sparse")
    return module is not None and bool(module.issparse(value))


def checked_copy(matrix: Any, what: str = "the sparse matrix") -> Any:
    """A copy in CSC form. SciPy trusts a matrix's indices when it converts, so they are checked."""
    if matrix.dtype.kind == "c":
        raise DataError(f"{what} holds complex numbers")
    if matrix.ndim > 2:
        raise DataError(f"{what} has {matrix.ndim} dimensions, and a table has two")
    try:
        own = matrix.copy()
        if hasattr(own, "check_format"):
            own.check_format(full_check=True)
        if own.format == "lil":
            return checked_copy(own.tocsr(), what)
        own = (own.reshape(-1, 1) if own.ndim == 1 else own).tocsc()
    except ValueError as error:
        raise DataError(f"{what} has invalid indices: {error}") from None
    own.sum_duplicates()  # in the matrix's own type, in which True and True make True
    return own


def from_matrix(
    matrix: Any, names: Sequence[str], what: str = "the sparse matrix"
) -> SparseColumns:
    own = checked_copy(matrix, what)
    return SparseColumns(
        names,
        np.ascontiguousarray(own.indptr, np.int64),
        np.ascontiguousarray(own.indices, np.int32),
        np.ascontiguousarray(own.data, np.float64),
        own.shape[0],
    )


def as_sparse(name: str, column: Any) -> SparseColumns | None:
    """What a table's entry holds, if that is sparse. The columns of a matrix are numbered."""
    if isinstance(column, SparseColumns):
        return column
    if is_sparse(column):
        count = column.shape[1] if column.ndim == 2 else 1
        names = [name] if count == 1 else [f"{name}{position}" for position in range(count)]
        return from_matrix(column, names, f"the sparse matrix '{name}'")
    dtype: Any = getattr(column, "dtype", None)
    if type(dtype).__name__ != "SparseDtype" or dtype.kind not in "iuf":
        return None
    if not np.isscalar(dtype.fill_value) or dtype.fill_value != 0:
        return None
    array = getattr(column, "array", column)
    rows = np.ascontiguousarray(array.sp_index.to_int_index().indices, np.int32)
    values = np.ascontiguousarray(array.sp_values, np.float64)
    return SparseColumns([name], np.array([0, len(rows)], np.int64), rows, values, len(array))


def to_matrix(columns: Sequence[Entries]) -> Any:
    """In CSR form with the narrowest indices, which is what most estimators work on."""
    from scipy.sparse import csc_matrix  # type: ignore[import-untyped, unused-ignore]

    values = np.concatenate([column.values for column in columns])
    rows = np.concatenate([column.rows for column in columns])
    starts = np.cumsum([0, *(len(column.rows) for column in columns)])
    return csc_matrix((values, rows, starts), shape=(len(columns[0]), len(columns))).tocsr()
