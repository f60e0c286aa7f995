"""The library's statuses, as exceptions that are also the built-in ones a caller would expect."""

from __future__ import annotations

import enum


class Status(enum.IntEnum):
    """h5reader_status."""

    OK = 0
    ARGUMENT = 1
    OPTION = 2
    NOT_FOUND = 3
    FORMAT = 4
    IO = 5
    BOUNDS = 6
    BUFFER = 7
    TYPE = 8
    CONVERSION = 9
    UNSUPPORTED = 10
    MEMORY = 11
    MPI = 12
    MISMATCH = 13
    LIMIT = 14
    INTERRUPTED = 15
    CHANGED = 16


class Error(Exception):
    """Any failure of h5reader."""

    status: Status

    def __str__(self) -> str:
        return Exception.__str__(self)  # KeyError would put it in quotes


class ArgumentError(Error, ValueError):
    """A bad option, a wrong output array, or a closed handle."""


class NotFoundError(Error, KeyError, FileNotFoundError):
    """No such file, object, attribute, field, population or column."""


class ReadError(Error, OSError):
    """The file is not HDF5, is damaged or cut short, or the file system failed."""


class ChangedError(ReadError):
    """The file is no longer the version that was opened. Open it again."""


class BoundsError(Error, IndexError):
    """The selection reaches outside the dataset."""


class WrongTypeError(Error, TypeError):
    """The wrong kind of object, value or index."""


class ConversionError(Error, ValueError):
    """A value does not fit the type asked for."""


class UnsupportedError(Error):
    """A missing filter plugin, or a fallback under strict=true."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed, on this rank or another."""


class MismatchError(Error):
    """The ranks did not make the same call."""


_CLASSES: dict[Status, type[Error]] = {
    Status.ARGUMENT: ArgumentError,
    Status.OPTION: ArgumentError,
    Status.NOT_FOUND: NotFoundError,
    Status.FORMAT: ReadError,
    Status.IO: ReadError,
    Status.BOUNDS: BoundsError,
    Status.BUFFER: ArgumentError,
    Status.TYPE: WrongTypeError,
    Status.CONVERSION: ConversionError,
    Status.UNSUPPORTED: UnsupportedError,
    Status.MEMORY: OutOfMemoryError,
    Status.MISMATCH: MismatchError,
    Status.CHANGED: ChangedError,
}


def failure(status: Status, message: str) -> Error:
    error = _CLASSES.get(status, Error)(message)
    error.status = status
    return error


def status_of(error: Exception) -> Status:
    """The status under which to tell other ranks of an exception."""
    if isinstance(error, Error):
        return error.status
    for kind, status in ((MemoryError, Status.MEMORY), (IndexError, Status.BOUNDS),
                         (TypeError, Status.TYPE)):
        if isinstance(error, kind):
            return status
    return Status.ARGUMENT
