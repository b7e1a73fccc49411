"""A result's formats: from the library, or from a snapshot once the result has been pickled."""

import tempfile
import threading
import zlib
from pathlib import Path
from typing import Any

from ._context import Context
from ._errors import Error, FileError, UsageError
from ._library import FilePath, Handle, encode, library
from ._worker import run

TEXT_FORMATS = ("table", "json", "csv", "markdown", "latex", "html", "path")


class Snapshot:
    """Every format, compressed, or the error that asking for it gave."""

    def __init__(self, texts: dict[str, bytes | Error], plots: dict[str, bytes] | Error) -> None:
        self._texts = texts
        self._plots = plots

    def text(self, format: str) -> bytes:
        if format not in self._texts:
            raise UsageError(f"there is no format '{format}'; there are {', '.join(self._texts)}")
        text = self._texts[format]
        if isinstance(text, Error):
            raise text
        return zlib.decompress(text)

    def save(self, format: str, path: FilePath) -> None:
        if format == "plots":
            self._save_plots(Path(path))
        else:
            _replace(path, self.text(format))

    def _save_plots(self, folder: Path) -> None:
        if isinstance(self._plots, Error):
            raise self._plots
        try:
            folder.resolve().mkdir(exist_ok=True)
        except OSError as error:
            raise FileError(f"cannot write {folder}: {error.strerror}") from error
        for name, plot in self._plots.items():
            _replace(folder / name, zlib.decompress(plot))


def _replace(path: FilePath, content: bytes) -> None:
    Context().call(library.modsel_file_save, encode(path), content, len(content))


class Output:
    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._lock = threading.Lock()

    def _call(self, method: Any, function: Any, *arguments: bytes) -> Any:
        context = Context()

        def work() -> Any:
            with self._lock:
                return method(context, function, self._handle, *arguments)

        return run(context, work)

    def text(self, format: str) -> bytes:
        return bytes(self._call(Context.collect, library.modsel_result_write, encode(format)))

    def save(self, format: str, path: FilePath) -> None:
        self._call(Context.call, library.modsel_result_save, encode(format), encode(path))

    def _compressed(self, format: str) -> bytes | Error:
        try:
            return zlib.compress(self.text(format))
        except Error as error:
            return error

    def _compressed_plots(self) -> dict[str, bytes] | Error:
        with tempfile.TemporaryDirectory() as folder:
            try:
                self.save("plots", folder)
            except Error as error:
                return error
            return {plot.name: zlib.compress(plot.read_bytes()) for plot in Path(folder).iterdir()}

    def __reduce__(self) -> tuple[Any, ...]:
        texts = {name: self._compressed(name) for name in TEXT_FORMATS}
        return Snapshot, (texts, self._compressed_plots())
