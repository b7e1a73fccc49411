"""Reads the Arrow C stream interface into NumPy arrays, with no Arrow library.

https://arrow.apache.org/docs/format/CStreamInterface.html gives the structures, and
https://arrow.apache.org/docs/format/Columnar.html the layouts. Values are copied, in the types that
pandas would hold them in, so that `_columns` alone says what each type means.
"""

import ctypes
import itertools
import re
import sys
from collections.abc import Iterator
from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_int, c_int64, c_void_p
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from ._errors import DataError

_NUMBERS = {"c": "i1", "s": "i2", "i": "i4", "l": "i8", "e": "f2", "f": "f4", "g": "f8"}
_NUMBERS |= {"C": "u1", "S": "u2", "I": "u4", "L": "u8"}
_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
# Other extension types store numbers that do not mean what they seem to.
_PLAIN_EXTENSIONS = (None, "arrow.json", "arrow.uuid", "arrow.bool8")
_VIEW_BYTES, _INLINE_BYTES = 16, 12

_RELEASE = CFUNCTYPE(None, c_void_p)
_GET = CFUNCTYPE(c_int, c_void_p, c_void_p)


class _Schema(Structure):
    pass


class _Array(Structure):
    pass


def _last_fields(kind: type[Structure]) -> list[tuple[str, Any]]:
    nested = [("children", POINTER(POINTER(kind))), ("dictionary", POINTER(kind))]
    return [*nested, ("release", _RELEASE), ("private_data", c_void_p)]


_Schema._fields_ = [
    ("format", c_char_p),
    ("name", c_char_p),
    ("metadata", c_void_p),
    ("flags", c_int64),
    ("n_children", c_int64),
    *_last_fields(_Schema),
]
_Array._fields_ = [
    *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", POINTER(c_void_p)),
    *_last_fields(_Array),
]


class _Stream(Structure):
    _fields_ = (
        ("get_schema", _GET),
        ("get_next", _GET),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
        ("release", _RELEASE),
        ("private_data", c_void_p),
    )

    def fill(self, getter: Any, structure: Structure) -> None:
        if getter(ctypes.byref(self), ctypes.byref(structure)):
            cause = self.get_last_error(ctypes.byref(self)) or b"no cause is given"
            raise DataError(f"the Arrow stream failed: {cause.decode(errors='replace')}")


_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Categories(list[Any]):
    """Cells that are levels, even if they are numbers or dates."""


@dataclass(frozen=True)
class TimesOfDay:
    """NumPy has no such type."""

    since_midnight: NDArray[np.timedelta64]

    def __len__(self) -> int:
        return len(self.since_midnight)


def is_arrow(value: object) -> bool:
    return hasattr(type(value), "__arrow_c_stream__") or hasattr(type(value), "__arrow_c_array__")


def _batches(source: Any) -> Iterator[tuple[_Schema, _Array]]:
    """Each lasts until the next is asked for. The first is empty, for a stream that has none."""
    if not hasattr(source, "__arrow_c_stream__"):
        capsules = source.__arrow_c_array__()  # a capsule releases its structure when it is freed
        yield (
            _Schema.from_address(_capsule_pointer(capsules[0], b"arrow_schema")),
            _Array.from_address(_capsule_pointer(capsules[1], b"arrow_array")),
        )
        return
    capsule = source.__arrow_c_stream__()
    stream = _Stream.from_address(_capsule_pointer(capsule, b"arrow_array_stream"))
    if not stream.release:
        raise DataError("the Arrow stream has already been read")
    schema, array = _Schema(), _Array()
    try:
        stream.fill(stream.get_schema, schema)
        yield schema, array
        while True:
            stream.fill(stream.get_next, array)
            if not array.release:
                return
            yield schema, array
            array.release(ctypes.byref(array))
    finally:
        for structure in (array, schema):
            if structure.release:
                structure.release(ctypes.byref(structure))


def _extension(schema: _Schema) -> str | None:
    """Metadata is a count of pairs, then each key and value after its length."""
    if not schema.metadata:
        return None
    texts, address = [], schema.metadata + 4
    for _ in range(2 * ctypes.c_int32.from_address(schema.metadata).value):
        size = ctypes.c_int32.from_address(address).value
        texts.append(ctypes.string_at(address + 4, size).decode(errors="replace"))
        address += 4 + size
    return dict(zip(texts[::2], texts[1::2], strict=True)).get("ARROW:extension:name")


def _items(array: _Array, buffer: int, dtype: Any, start: int, count: int) -> NDArray[Any]:
    items = np.empty(count, dtype)
    if items.nbytes:
        address = array.buffers[buffer] + start * items.itemsize
        ctypes.memmove(items.ctypes.data, address, items.nbytes)
    return items


def _bits(array: _Array, buffer: int, start: int, count: int) -> NDArray[np.bool_]:
    skipped = start % 8
    packed = _items(array, buffer, "u1", start // 8, (skipped + count + 7) // 8)
    return np.unpackbits(packed, bitorder="little")[skipped : skipped + count].astype(bool)


def _nulls(array: _Array, start: int, count: int) -> NDArray[np.bool_]:
    has_bitmap = array.null_count and array.n_buffers and array.buffers[0]
    return ~_bits(array, 0, start, count) if has_bitmap else np.zeros(count, bool)


def _strings(form: str, array: _Array, start: int, nulls: NDArray[np.bool_]) -> Iterator[bytes]:
    if form[0] != "v":
        ends = _items(array, 1, "i8" if form.isupper() else "i4", start, len(nulls) + 1)
        data = _items(array, 2, "u1", int(ends[0]), int(ends[-1] - ends[0])).tobytes()
        yield from (data[a:b] for a, b in itertools.pairwise((ends - ends[0]).tolist()))
        return
    views = _items(array, 1, f"V{_VIEW_BYTES}", start, len(nulls))
    fields = views.view("i4").reshape(-1, 4)
    fields[nulls] = 0  # the view of a null may point anywhere
    for view, (size, _, buffer, offset) in zip(views.tolist(), fields.tolist(), strict=True):
        if size <= _INLINE_BYTES:
            yield view[4 : 4 + size]
        else:
            yield ctypes.string_at(array.buffers[2 + buffer] + offset, size)


def _times(form: str, array: _Array, start: int, nulls: NDArray[np.bool_]) -> Any:
    """Dates (td), times of day (tt), timestamps (ts), which count in UTC, and durations (tD)."""
    width = "i4" if form in ("tdD", "tts", "ttm") else "i8"
    ticks = np.where(nulls, 0, _items(array, 1, width, start, len(nulls))).astype("i8")
    return ticks.view(f"{'m' if form[1] in 'tD' else 'M'}8[{_UNITS.get(form[2], 'D')}]")


def _values(name: str, form: str, array: _Array, start: int, nulls: NDArray[np.bool_]) -> Any:
    count = len(nulls)
    if form in _NUMBERS:
        return _items(array, 1, _NUMBERS[form], start, count)
    if form == "b":
        return _bits(array, 1, start, count)
    if form == "n":
        return np.full(count, np.nan)
    if form in ("u", "U", "z", "Z", "vu", "vz"):
        return [
            cell.decode(errors="surrogateescape") for cell in _strings(form, array, start, nulls)
        ]
    if form.startswith("w:"):
        return _items(array, 1, f"V{form[2:]}", start, count).tolist()
    if form.startswith("d:"):
        _, scale, bits = map(int, f"{form[2:]},128".split(",")[:3])
        cells = _items(array, 1, f"V{bits // 8}", start, count).tolist()
        wholes = (int.from_bytes(cell, sys.byteorder, signed=True) for cell in cells)
        return [Decimal(f"{whole}e{-scale}") for whole in wholes]
    if re.match("t[dtsD]", form):
        return _times(form, array, start, nulls)
    if form == "tin":
        spans = _items(array, 1, [("months", "i4"), ("days", "i4"), ("ns", "i8")], start, count)
        if spans["months"][~nulls].any():
            raise DataError(f"column '{name}' counts months, which have no length in seconds")
        return spans["days"] * 86400.0 + spans["ns"] / 1e9
    raise _unreadable(name, form)


def _unreadable(name: str, kind: str) -> DataError:
    return DataError(
        f"column '{name}' has the Arrow type '{kind}', which is not numbers, text or times; "
        "cast it or drop it"
    )


def _read(name: str, schema: _Schema, array: _Array, first: int, count: int) -> Any:
    """A masked array of `count` cells, from the array's cell `first`."""
    form, start, extension = schema.format.decode(), array.offset + first, _extension(schema)
    if extension not in _PLAIN_EXTENSIONS:
        raise _unreadable(name, str(extension))
    if not count:
        return np.ma.masked_array([], False)
    nulls = _nulls(array, start, count)
    values = _values(name, form, array, start, nulls)
    if extension == "arrow.bool8":
        values = values != 0
    elif extension == "arrow.uuid":
        values = [UUID(bytes=cell) for cell in values]
    if schema.dictionary:
        levels = _read(
            name, schema.dictionary[0], array.dictionary[0], 0, array.dictionary[0].length
        )
        if levels.dtype.kind in "mM":  # tolist() would turn nanoseconds into whole numbers
            levels = levels.astype(f"{levels.dtype.kind}8[us]")
        cells = np.array([*levels.tolist(), None], dtype=object)
        if schema.dictionary[0].format.startswith(b"tt"):
            cells[:] = [None if span is None else (datetime.min + span).time() for span in cells]
        values = cells[np.where(nulls, -1, values.astype(np.intp))]
    return np.ma.masked_array(values, nulls, object if isinstance(values, list) else None)


def _form(schema: _Schema) -> str:
    return "dictionary" if schema.dictionary else str(schema.format.decode())


def _joined(chunks: list[Any], form: str) -> Any:
    chunks = [chunk for chunk in chunks if len(chunk)] or chunks
    nulls = np.concatenate([chunk.mask for chunk in chunks])
    whole = np.ma.masked_array(np.concatenate([chunk.data for chunk in chunks]), nulls)
    if form == "dictionary":
        return Categories(whole.tolist())
    if whole.dtype.kind in "mM":
        times = np.where(nulls, np.array("NaT", whole.dtype), whole.data)
        return TimesOfDay(times) if form.startswith("tt") else times
    return whole.tolist() if whole.dtype == object else whole


def read_column(name: str, source: Any) -> Any:
    chunks, form = [], ""
    for schema, array in _batches(source):
        chunks.append(_read(name, schema, array, 0, array.length))
        form = _form(schema)
    return _joined(chunks, form)


def read_table(source: Any) -> list[tuple[str, Any]]:
    columns: dict[tuple[int, str, str], list[Any]] = {}
    for schema, batch in _batches(source):
        if schema.format != b"+s":
            raise TypeError(f"this {type(source).__name__} is one Arrow column, not a table")
        null_rows = _nulls(batch, batch.offset, batch.length)
        for position in range(schema.n_children):
            field = schema.children[position][0]
            name = (field.name or b"").decode(errors="surrogateescape")
            if re.fullmatch(r"__index_level_\d+__", name):  # pandas's row labels
                continue
            array = batch.children[position][0] if batch.length else batch
            chunk = _read(name, field, array, batch.offset, batch.length)
            chunk[null_rows] = np.ma.masked
            columns.setdefault((position, name, _form(field)), []).append(chunk)
    return [(name, _joined(chunks, form)) for (_, name, form), chunks in columns.items()]
