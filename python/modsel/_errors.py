"""One exception for each of the library's statuses."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._result import Result


class Error(Exception):
    """The base of modsel's errors."""


class UsageError(Error, ValueError):
    """An unknown option, a bad value, or options that conflict."""


class DataError(Error, ValueError):
    """An error in a table, a saved model or a checkpoint."""


class ModelError(Error, ValueError):
    """An error in a typed model, or no model to predict with."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class LimitError(Error, ValueError):
    """Input past a stated limit."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a search early; `result` ranks what it had found."""

    result: "Result"


BY_STATUS: dict[int, type[BaseException]] = {
    1: UsageError,
    2: DataError,
    3: ModelError,
    4: FileError,
    5: MemoryError,
    6: LimitError,
    7: KeyboardInterrupt,
}
