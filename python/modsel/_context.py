"""A context of the library: its options, its errors as exceptions, and its notes."""

import ctypes
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ._errors import BY_STATUS
from ._library import NOTE, WRITE, Handle, encode, library


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _option_text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _settings(name: str, value: Any) -> list[str]:
    """What the command line would give the option, once for each time that it would appear."""
    words = [_option_text(item) for item in as_list(value)]
    if name in ("draw", "derive") or isinstance(value, str) or not words:
        return words
    return [",".join(f"`{word}`" if "," in word else word for word in words)]


class Context(Handle):
    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        super().__init__("context", library.modsel_context_new())
        self.options = dict(options or {})
        self.notes: list[str] = []
        notes = self.notes
        on_note = NOTE(lambda _, message: notes.append(message.decode(errors="replace")))
        self.keep_alive.append(on_note)
        library.modsel_context_on_note(self, on_note, None)
        for name, value in self.options.items():
            self.set(name, value)

    def set(self, name: str, value: Any) -> None:
        for setting in _settings(name, value):
            self.call(library.modsel_context_set, encode(name), encode(setting))

    def call(self, function: Callable[..., int], *arguments: object) -> None:
        status = function(self, *arguments)
        if status:
            raise BY_STATUS[status](library.modsel_context_error(self).decode(errors="replace"))

    def make(self, kind: str, function: Callable[..., int], *arguments: object) -> Handle:
        """Calls a function whose last argument receives a new object."""
        address = ctypes.c_void_p()
        self.call(function, *arguments, ctypes.byref(address))
        return Handle(kind, address.value)

    def collect(self, function: Callable[..., int], *arguments: object) -> bytes:
        """Calls a function that ends with a writer, and gives what it wrote."""
        pieces: list[bytes] = []
        failures: list[BaseException] = []

        def write(_: int, start: int, size: int) -> bool:
            try:
                pieces.append(ctypes.string_at(start, size))
            except BaseException as failure:  # ctypes would drop it, and this piece with it
                failures.append(failure)
            return bool(failures)

        try:
            self.call(function, *arguments, WRITE(write), None)
        finally:
            if failures:
                raise failures[0]
        return b"".join(pieces)
