"""What can be opened: a path, or a file object as an h5reader_source."""

from __future__ import annotations

import ctypes
import io
import os
import threading
import weakref
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_size_t, c_uint64, c_void_p
from typing import Any, Callable, NamedTuple

from ._callbacks import guarded
from ._errors import Status, failure
from ._library import STATUS, declare, encode, fail, fields, lib


class _Extent(ctypes.Structure):
    _fields_ = fields(("offset bytes", c_uint64), ("out", c_void_p))


_Size = CFUNCTYPE(STATUS, c_void_p, POINTER(c_uint64))
_Read = CFUNCTYPE(STATUS, c_void_p, POINTER(_Extent), c_size_t, POINTER(c_uint64))


class _Table(ctypes.Structure):
    _fields_ = fields(("struct_size", c_size_t), ("size", _Size), ("read", _Read),
                      ("identity close", c_void_p), ("thread_safe", c_bool))


declare("open_source", c_void_p, c_void_p, c_char_p, POINTER(_Table), c_void_p)
declare("open_memory", c_void_p, c_void_p, c_char_p, c_char_p, c_size_t)

# A file object has one position, however often it is opened. The keys are the objects' ids.
_position_locks: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


class Source(NamedTuple):
    """It must be kept while the file is open, since `open` holds the bytes or callbacks."""

    name: str
    open: Callable[[int], Any]  # from the reader's pointer to the file's


def path_of(path: Any, expected: str = "a path") -> bytes:
    if isinstance(path, (str, bytes, os.PathLike)):
        return encode(os.fsencode(path))
    hint = ""
    if type(path).__module__.startswith("h5py."):
        hint = "; for an h5py object, flush its file and pass its .file.filename"
    raise failure(Status.TYPE, f"expected {expected}, not {path!r}{hint}")


def source_of(given: Any) -> Source:
    if not (hasattr(given, "seek") and (hasattr(given, "readinto") or hasattr(given, "read"))):
        path = path_of(given, "a path, or an open file object with seek and read")
        return Source(os.fsdecode(path), lambda reader: lib.h5reader_open_file(reader, path))
    names = (getattr(given, attribute, None) for attribute in ("name", "path"))
    name = next((each for each in names if each and isinstance(each, str)),
                f"<{type(given).__name__}>")
    encoded = encode(name)
    if isinstance(given, io.TextIOBase):
        raise failure(Status.TYPE, f"{name} is open as text; open it with mode 'rb'")
    if type(given) is io.BytesIO:
        image = given.getvalue()  # shares the memory until the object is written to
        return Source(name, lambda reader: lib.h5reader_open_memory(reader, encoded, image,
                                                                    len(image)))
    table = _table_for(given)
    return Source(name, lambda reader: lib.h5reader_open_source(reader, encoded, table, None))


def _table_for(file: Any) -> _Table:
    lock = _position_locks.setdefault(id(file), threading.Lock())

    def size(_: int, result: Any) -> None:
        end = file.seek(0, os.SEEK_END)
        result[0] = file.tell() if end is None else end

    def read(_: int, extents: Any, count: int, total: Any) -> None:
        total[0] = sum(_fill(file, extents[i]) for i in range(count))

    def callback(function: Callable[..., None]) -> Callable[..., Any]:
        def reporting(*arguments: Any) -> int:
            try:
                with lock:
                    function(*arguments)
            except Exception as error:
                return fail(Status.IO, f"the file object raised {type(error).__name__}: {error}")
            return Status.OK
        return guarded(reporting, lambda: fail(Status.INTERRUPTED, "the read was interrupted"))

    return _Table(ctypes.sizeof(_Table), _Size(callback(size)), _Read(callback(read)))


def _fill(file: Any, extent: _Extent) -> int:
    """Returns the bytes stored, which are too few only at the end of the file."""
    view = memoryview((ctypes.c_ubyte * extent.bytes).from_address(extent.out)).cast("B")
    file.seek(extent.offset)
    done = 0
    while done < len(view) and (count := _read_some(file, view[done:])):
        done += count
    return done


def _read_some(file: Any, view: memoryview) -> int | None:
    # A subclass of RawIOBase that defines only read() inherits a readinto() that raises.
    if getattr(type(file), "readinto", io.RawIOBase.readinto) is not io.RawIOBase.readinto:
        count: int | None = file.readinto(view)
        return count
    data = file.read(len(view))
    view[:len(data)] = data
    return len(data)
