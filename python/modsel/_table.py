"""Tables of the library: making them, and reading them back."""

import ctypes
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrow import Categories
from ._columns import Coded, Ticks, as_numbers, can_borrow, convert, is_from, named_columns
from ._context import Context
from ._errors import DataError
from ._library import Floats, Handle, Kind, encode, library, view
from ._sparse import Entries, SparseColumns, as_sparse, is_sparse

_NOT_SPARSE = ctypes.c_size_t(-1).value


@dataclass(frozen=True)
class Column:
    """Where there are levels, the values are their indices."""

    stored: Floats | Entries
    levels: tuple[str, ...]
    kind: Kind

    @property
    def values(self) -> Floats:
        return self.stored.dense() if isinstance(self.stored, Entries) else self.stored


def texts(text_at: Callable[..., bytes | None], *arguments: object) -> Iterator[str]:
    for position in itertools.count():
        text = text_at(*arguments, position)
        if text is None:
            return
        yield text.decode()


def _read_entries(table: Handle | int, position: int, row_count: int) -> Entries | None:
    rows, values = ctypes.c_void_p(), ctypes.c_void_p()
    count = library.modsel_table_entries(table, position, ctypes.byref(rows), ctypes.byref(values))
    if count == _NOT_SPARSE:
        return None
    return Entries(
        np.frombuffer(ctypes.string_at(rows, 4 * count), np.int32),
        np.frombuffer(ctypes.string_at(values, 8 * count), np.float64),
        row_count,
    )


def read_columns(table: Handle | int) -> dict[str, Column]:
    """Views, which last only as long as the table. A column that could not be read has none."""
    rows = library.modsel_table_rows(table)
    columns = {}
    for position, name in enumerate(texts(library.modsel_table_column_name, table)):
        if (entries := _read_entries(table, position, rows)) is not None:
            columns[name] = Column(entries, (), Kind.NUMBER)
            continue
        values = library.modsel_table_values(table, position)
        if values or not rows:
            levels = tuple(texts(library.modsel_table_level, table, position))
            kind = Kind(library.modsel_table_kind(table, position))
            columns[name] = Column(view(values, rows), levels, kind)
    return columns


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


class Table:
    def __init__(self, context: Context, data: Any, names: Sequence[str] | None = None) -> None:
        self._index: Any = None
        if is_path(data):
            context.set("columns", names)
            self.handle = context.make("table", library.modsel_table_read, encode(data))
            return
        columns = named_columns(data, names)
        if not columns:
            raise DataError("the table has no columns")
        first = columns[0][1]
        rows = (
            first.shape[0] if is_sparse(first) else len(first) if hasattr(first, "__len__") else 1
        )
        self.handle = context.make("table", library.modsel_table_new, rows)
        add_numbers = library.modsel_table_add_numbers
        for name, column in columns:
            # A wide table would otherwise spend longer on the tests of types than on its numbers.
            if can_borrow(column) and len(column) == rows:
                self.handle.keep_alive.append(column)
                context.call(add_numbers, self.handle, encode(name), column.ctypes.data)
            else:
                self.add(context, name, column)

    @property
    def rows(self) -> int:
        return int(library.modsel_table_rows(self.handle))

    @property
    def names(self) -> list[str]:
        return list(texts(library.modsel_table_column_name, self.handle))

    def find(self, wanted: object) -> str | None:
        """The name of the column that the library takes `wanted` to mean."""
        if wanted is None:
            return None
        column = library.modsel_table_find(self.handle, encode(str(wanted)))
        name = library.modsel_table_column_name(self.handle, column)
        return None if name is None else str(name.decode())

    def match(self, context: Context, name: str, kind: Kind, levels: Sequence[str]) -> None:
        """Reads a column as the one that a model was fitted to, or refuses it."""
        column = library.modsel_table_find(self.handle, encode(name))
        known = (ctypes.c_char_p * len(levels))(*map(encode, levels))
        context.call(library.modsel_table_match, self.handle, column, kind, known, len(levels))

    def _check_order(self, name: str, index: Any) -> None:
        """pandas would match such rows by label and NumPy by position, so neither is assumed."""
        if self._index is None:
            self._index = index
        elif not index.equals(self._index) and set(index) == set(self._index):
            raise DataError(
                f"column '{name}' has the table's index in another order; match its rows by "
                "label with .reindex(), or by place with .to_numpy()"
            )

    def add(self, context: Context, name: str, column: Any) -> None:
        sparse = as_sparse(name, column)
        values = convert(name, column) if sparse is None else sparse
        if len(values) != self.rows:
            raise DataError(f"column '{name}' has {len(values)} rows, and the table {self.rows}")
        if is_from(column, "pandas", "Series"):
            self._check_order(name, column.index)
        if isinstance(values, SparseColumns):
            names = (ctypes.c_char_p * len(values.names))(*map(encode, values.names))
            columns = (len(names), names, values.starts.ctypes.data)
            entries = (len(values.rows), values.rows.ctypes.data, values.values.ctypes.data)
            context.call(library.modsel_table_add_sparse, self.handle, *columns, *entries)
            return
        if isinstance(values, Coded):
            levels = (ctypes.c_char_p * len(values.levels))()
            levels[:] = [encode(level) if level else None for level in values.levels]
            addresses = np.frombuffer(memoryview(levels), np.uintp)[values.codes]
            texts = addresses.ctypes.data_as(ctypes.POINTER(ctypes.c_char_p))
            context.call(library.modsel_table_add_text, self.handle, encode(name), texts)
            return
        if isinstance(values, list):
            encoded = {cell: encode(cell) for cell in set(values) if cell}
            cells = (ctypes.c_char_p * len(values))()
            cells[:] = [encoded[cell] if cell else None for cell in values]
            is_factor = isinstance(values, Categories)
            add = library.modsel_table_add_text if is_factor else library.modsel_table_add_cells
            context.call(add, self.handle, encode(name), cells)
            return
        if isinstance(values, Ticks):
            ticks = (values.kind, values.counts.ctypes.data, values.per_second)
            context.call(library.modsel_table_add_times, self.handle, encode(name), *ticks)
            return
        numbers = as_numbers(values)
        # While its Series is held, pandas copies a column before it changes it.
        self.handle.keep_alive += [numbers, column]
        is_boolean = values.dtype.kind == "b"
        add = library.modsel_table_add_booleans if is_boolean else library.modsel_table_add_numbers
        context.call(add, self.handle, encode(name), numbers.ctypes.data)
