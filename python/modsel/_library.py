"""The shared library, declared as in modsel/modsel.h. ctypes releases the GIL for each call."""

import ctypes
import os
import sys
import weakref
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import UsageError

Floats = NDArray[np.float64]
FilePath = str | os.PathLike[str]


class Kind(IntEnum):
    """`modsel_kind`."""

    NUMBER = 0
    BOOLEAN = 1
    DATE = 2
    TIME = 3
    DURATION = 4
    FACTOR = 5


PROGRESS = CFUNCTYPE(c_int, c_void_p, c_char_p, c_double)
NOTE = CFUNCTYPE(None, c_void_p, c_char_p)
WRITE = CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t)
LEARNER = CFUNCTYPE(
    c_int, c_void_p, c_void_p, c_char_p, c_void_p, POINTER(c_double), c_void_p, c_size_t
)

_OUT = POINTER(c_void_p)
_RUN = (c_int, c_void_p, c_void_p, c_void_p, _OUT)

# The result's type, then the arguments'.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "context_new": (c_void_p,),
    "context_free": (None, c_void_p),
    "context_error": (c_char_p, c_void_p),
    "context_set": (c_int, c_void_p, c_char_p, c_char_p),
    "context_on_progress": (None, c_void_p, PROGRESS, c_void_p),
    "context_on_note": (None, c_void_p, NOTE, c_void_p),
    "context_set_test_table": (None, c_void_p, c_void_p),
    "table_read": (c_int, c_void_p, c_char_p, _OUT),
    "table_new": (c_int, c_void_p, c_size_t, _OUT),
    "table_free": (None, c_void_p),
    "table_add_numbers": (c_int, c_void_p, c_void_p, c_char_p, c_void_p),
    "table_add_booleans": (c_int, c_void_p, c_void_p, c_char_p, c_void_p),
    "table_add_sparse": (
        c_int,
        c_void_p,
        c_void_p,
        c_size_t,
        POINTER(c_char_p),
        c_void_p,
        c_size_t,
        c_void_p,
        c_void_p,
    ),
    "table_add_text": (c_int, c_void_p, c_void_p, c_char_p, POINTER(c_char_p)),
    "table_add_cells": (c_int, c_void_p, c_void_p, c_char_p, POINTER(c_char_p)),
    "table_add_times": (c_int, c_void_p, c_void_p, c_char_p, c_int, c_void_p, c_int64),
    "table_match": (c_int, c_void_p, c_void_p, c_size_t, c_int, POINTER(c_char_p), c_size_t),
    "table_kind": (c_int, c_void_p, c_size_t),
    "table_rows": (c_size_t, c_void_p),
    "table_column_name": (c_char_p, c_void_p, c_size_t),
    "table_find": (c_size_t, c_void_p, c_char_p),
    "table_values": (POINTER(c_double), c_void_p, c_size_t),
    "table_entries": (c_size_t, c_void_p, c_size_t, _OUT, _OUT),
    "table_level": (c_char_p, c_void_p, c_size_t, c_size_t),
    "table_groups": (POINTER(c_double), c_void_p),
    "table_gaps": (POINTER(ctypes.c_bool), c_void_p, c_size_t),
    "candidates_new": (c_int, c_void_p, _OUT),
    "candidates_free": (None, c_void_p),
    "candidates_add": (c_int, c_void_p, c_void_p, c_char_p),
    "candidates_add_file": (c_int, c_void_p, c_void_p, c_char_p),
    "candidates_import": (c_int, c_void_p, c_void_p, c_char_p, c_char_p, c_char_p),
    "candidates_add_learner": (c_int, c_void_p, c_void_p, c_char_p, LEARNER, c_void_p, c_double),
    "rank": _RUN,
    "fit": _RUN,
    "study": _RUN,
    "split": _RUN,
    "predict": _RUN,
    "result_free": (None, c_void_p),
    "result_selected": (c_char_p, c_void_p),
    "result_values": (POINTER(c_double), c_void_p, c_char_p),
    "result_write": (c_int, c_void_p, c_void_p, c_char_p, WRITE, c_void_p),
    "result_save": (c_int, c_void_p, c_void_p, c_char_p, c_char_p),
    "result_model": (c_int, c_void_p, c_void_p, _OUT),
    "model_free": (None, c_void_p),
    "model_class": (c_char_p, c_void_p, c_size_t),
    "model_save": (c_int, c_void_p, c_void_p, c_char_p),
    "model_load": (c_int, c_void_p, c_char_p, _OUT),
    "model_write": (c_int, c_void_p, c_void_p, WRITE, c_void_p),
    "model_parse": (c_int, c_void_p, c_char_p, c_size_t, _OUT),
    "file_check": (c_int, c_void_p, c_char_p, c_int, c_char_p, c_size_t),
    "file_save": (c_int, c_void_p, c_char_p, c_char_p, c_size_t),
}


def _open() -> ctypes.CDLL:
    name = "libmodsel.dylib" if sys.platform == "darwin" else "libmodsel.so"
    path = os.environ.get("MODSEL_LIBRARY") or str(Path(__file__).with_name(name))
    try:
        opened = ctypes.CDLL(path)
    except OSError as error:
        raise ImportError(
            f"modsel cannot load its library ({error}); install the package with pip, or name a "
            "built library in MODSEL_LIBRARY"
        ) from error
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(opened, f"modsel_{name}")
        function.restype, function.argtypes = result, arguments
    return opened


library = _open()


class Handle:
    """Owns an object of the library. Whatever is in `keep_alive` is kept until that is freed."""

    def __init__(self, kind: str, address: int | None) -> None:
        if not address:
            raise MemoryError
        self._as_parameter_ = c_void_p(address)
        self.keep_alive: list[object] = []
        free = getattr(library, f"modsel_{kind}_free")
        # At exit an abandoned worker may still be using it.
        weakref.finalize(self, lambda _keep_alive: free(address), self.keep_alive).atexit = False


def encode(text: FilePath) -> bytes:
    encoded = os.fspath(text).encode("utf-8", "surrogateescape")
    if b"\0" in encoded:
        raise UsageError(f"{text!r} holds a NUL character")
    return encoded


def view(pointer: Any, count: int) -> Floats:
    """The library's own numbers, not a copy."""
    return np.ctypeslib.as_array(pointer, (count,)) if count else np.empty(0)
