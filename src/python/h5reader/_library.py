"""Loads libh5reader, and declares <h5reader.h> to ctypes."""

from __future__ import annotations

import ctypes
import os
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, Callable

from ._errors import Error, Status, failure


def _locate() -> str:
    """The build writes library_path.txt, as a path from this folder, so the tree can move."""
    here = Path(__file__).resolve().parent
    return (os.environ.get("H5READER_LIBRARY")
            or str(here / (here / "library_path.txt").read_text(encoding="utf-8").strip()))


try:
    # Loaded locally, its HDF5 does not meet the one that h5py may have brought.
    lib = ctypes.CDLL(_locate(), ctypes.RTLD_LOCAL)
except OSError as error:
    raise ImportError(f"cannot load libh5reader ({error}); import the module that CMake built or "
                      "installed, or set H5READER_LIBRARY to the library's path") from error

STATUS = c_int
TYPE_STRING = 10
TYPE_NATIVE = 11
KINDS = (None, "group", "dataset", "attribute", "other")

# A C-contiguous array as a pointer argument, in a fifth of the time that array.ctypes takes.
buffer_of: Callable[[Any], Any] = (ctypes.c_char * 0).from_buffer


def fields(*groups: tuple[str, Any]) -> list[tuple[str, Any]]:
    """A struct's members, from pairs of space-separated names and their type."""
    return [(name, ctype) for names, ctype in groups for name in names.split()]


class TypeInfo(ctypes.Structure):
    pass


TypeInfo._fields_ = fields(
    ("type_class", c_int), ("name", c_char_p), ("type", c_int), ("native_bytes", c_size_t),
    ("holds_pointers", c_bool), ("member_count", c_size_t), ("member_names", POINTER(c_char_p)),
    ("field_types", POINTER(POINTER(TypeInfo))), ("field_offsets", POINTER(c_size_t)),
    ("enum_values", POINTER(c_int64)), ("base", POINTER(TypeInfo)),
    ("array_axis_count", c_size_t), ("array_shape", POINTER(c_uint64)))


class DatasetInfo(ctypes.Structure):
    _fields_ = fields(
        ("name", c_char_p), ("axis_count", c_size_t), ("shape", POINTER(c_uint64)),
        ("size", c_uint64), ("element", POINTER(TypeInfo)), ("layout", c_char_p),
        ("chunk_shape", POINTER(c_uint64)), ("filters slow_path_reason", c_char_p),
        ("is_linked", c_bool))


class Listing(ctypes.Structure):
    _fields_ = fields(("count", c_size_t), ("names", POINTER(c_char_p)), ("kinds", POINTER(c_int)))


class Read(ctypes.Structure):
    _fields_ = fields(("dataset selection", c_void_p), ("type", c_int), ("out", c_void_p),
                      ("out_bytes out_stride", c_size_t))


class Statistics(ctypes.Structure):
    _fields_ = fields(("""
        requests bytes_read bytes_wanted metadata_requests metadata_bytes collective_reads
        independent_reads chunks_decoded read_ahead_hints threads aggregators rounds
        collective_calls messages_sent selection_bytes_sent data_bytes_sent plan_nanoseconds
        io_nanoseconds decode_nanoseconds exchange_nanoseconds cache_hits hdf5_reads""", c_uint64))


class Build(ctypes.Structure):
    _fields_ = fields(("version hdf5_version", c_char_p), ("parallel_hdf5", c_bool),
                      ("mpi_version", c_char_p), ("mpi_family", c_int))


def declare(names: str, result: Any, *arguments: Any) -> None:
    """Gives one signature to the functions of these names, less their prefix."""
    for name in names.split():
        function = getattr(lib, "h5reader_" + name)
        function.restype = result
        function.argtypes = arguments


declare("last_status", STATUS)
declare("error_message", c_char_p)
declare("fail", STATUS, STATUS, c_char_p)
declare("agree", STATUS, c_void_p, STATUS, c_char_p)
declare("build", POINTER(Build))
declare("create", c_void_p, c_char_p)
declare("create_from_handle", c_void_p, c_int, c_int64, c_char_p)
declare("rank rank_count", c_int, c_void_p)
declare("reads_are_collective", c_bool, c_void_p)
declare("destroy close_file close_dataset listing_free selection_free", None, c_void_p)
declare("open_file open_view open_dataset open_field", c_void_p, c_void_p, c_char_p)
declare("open_attribute_of", c_void_p, c_void_p, c_char_p)
declare("open_reference", c_void_p, c_void_p, c_uint64)
declare("open_datasets", STATUS, c_void_p, POINTER(c_char_p), c_size_t, POINTER(c_void_p))
declare("open_attribute", c_void_p, c_void_p, c_char_p, c_char_p)
declare("backend_name fallback_reason independent_reason file_path", c_char_p, c_void_p)
declare("find_object", STATUS, c_void_p, c_char_p, POINTER(c_int))
declare("list_group list_tree list_attributes", POINTER(Listing), c_void_p, c_char_p)
declare("list_attributes_of", POINTER(Listing), c_void_p)
declare("describe", POINTER(DatasetInfo), c_void_p)
declare("dataset_file retain retain_file", c_void_p, c_void_p)
declare("select_all", c_void_p)
declare("select_ranges select_indices select_product select_union", c_void_p, c_void_p, c_size_t)
declare("select_points", c_void_p, c_void_p, c_size_t, c_size_t)
declare("select_strided", c_void_p, c_uint64, c_uint64, c_uint64)
declare("select_placed", c_void_p, c_void_p, POINTER(c_uint64), POINTER(c_int64), c_size_t)
declare("selection_size", c_uint64, c_void_p)
declare("selection_indices", STATUS, c_void_p, c_uint64, c_void_p, c_size_t)
declare("selection_ranges", STATUS, c_void_p, c_void_p, c_size_t, POINTER(c_size_t))
declare("set_union set_intersection set_difference", c_void_p, c_void_p, c_void_p)
declare("sets_equal", STATUS, c_void_p, c_void_p, POINTER(c_bool))
declare("read_rows", STATUS, c_void_p, c_uint64, c_uint64, c_int, c_void_p, c_size_t)
declare("read_size", STATUS, c_void_p, c_void_p, POINTER(c_uint64))
declare("read_many", STATUS, c_void_p, POINTER(Read), c_size_t)
declare("start_reads", c_void_p, c_void_p, POINTER(Read), c_size_t)
declare("is_done", c_bool, c_void_p)
declare("wait", STATUS, c_void_p)
declare("blocking_reason", c_char_p, c_void_p)
declare("free_strings", None, c_void_p, c_size_t)
declare("free_values", None, c_void_p, c_void_p, c_size_t)
declare("trim_strings", None, POINTER(TypeInfo), c_void_p, c_size_t, c_size_t)
declare("reference_paths", STATUS, c_void_p, c_void_p, c_size_t, c_void_p)
declare("set_stop_check", None, c_void_p)
declare("file_statistics", STATUS, c_void_p, POINTER(Statistics), c_size_t)
declare("job_statistics", STATUS, c_void_p, *[POINTER(Statistics)] * 3, c_size_t)


def decode(text: bytes) -> str:
    """Bytes that are not UTF-8 survive, as they do in Python's file names."""
    return text.decode("utf-8", "surrogateescape")


def decode_optional(text: bytes | None) -> str | None:
    return None if text is None else decode(text)


def encode(text: str | bytes) -> bytes:
    if not isinstance(text, (str, bytes)):
        raise failure(Status.TYPE, f"expected a string, not {text!r}")
    encoded = text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text
    if b"\0" in encoded:
        raise failure(Status.ARGUMENT, f"{text!r} holds a NUL character")
    return encoded


def fail(status: Status, message: str) -> int:
    """Makes this the library's last failure on this thread, and returns the status."""
    return int(lib.h5reader_fail(status, message.encode("utf-8", "replace").replace(b"%", b"%%")))


def last_failure() -> Error:
    return failure(Status(lib.h5reader_last_status()), decode(lib.h5reader_error_message()))


def check(status: int) -> None:
    if status != Status.OK:
        raise last_failure()


def created(pointer: Any) -> Any:
    """What a constructor returned, unless that is NULL."""
    if not pointer:
        raise last_failure()
    return pointer
