"""Makes libsonata read through h5reader.

libsonata.make_collective_reader calls the function of that name in a module called libsonata_mpi,
if there is one. This module takes the place of the libsonata-mpi package.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import pathlib
import re
from typing import Any, NamedTuple

import h5reader
from h5reader._library import lib
from h5reader._options import family_and_handle

# This also registers the Hdf5Reader class, which the adapter returns.
_libsonata = importlib.import_module("libsonata._libsonata")
_adapter = importlib.import_module("libsonata_mpi._adapter")

__all__ = ["hdf5_reader", "make_collective_reader", "read_counts"]


def _hdf5_of(library: ctypes.CDLL) -> int | None:
    """An address that tells two copies of HDF5 apart."""
    return ctypes.cast(getattr(library, "H5open", 0), ctypes.c_void_p).value


if _hdf5_of(ctypes.CDLL(_libsonata.__file__)) != _hdf5_of(lib):
    raise ImportError("libsonata and h5reader use different copies of HDF5, so they cannot share a "
                      "file; build libsonata from source with h5reader's HDF5")


def _pybind11_abi(path: Any) -> str:
    """pybind11 modules share their classes only if this name is the same in both."""
    name = re.search(rb"__pybind11_internals_(\w+?)__\0", pathlib.Path(path).read_bytes())
    return name[1].decode() if name else "unknown"


try:
    _adapter.default_reader()
except TypeError:
    raise ImportError(
        "libsonata_mpi was built with another compiler or pybind11 than libsonata, so it cannot "
        f"return libsonata's classes (its pybind11 ABI is {_pybind11_abi(_adapter.__file__)}, and "
        f"libsonata's is {_pybind11_abi(_libsonata.__file__)}); build both with the same") from None


class ReadCounts(NamedTuple):
    together: int
    alone: int


def read_counts() -> ReadCounts:
    """This rank's reads so far, through the readers that make_collective_reader gave."""
    return ReadCounts(*_adapter.read_counts())


def hdf5_reader(reader: h5reader.Reader) -> Any:
    """A libsonata.Hdf5Reader that reads through `reader`, even after that is closed."""
    if not isinstance(reader, h5reader.Reader):
        raise TypeError(f"expected an h5reader.Reader, not {reader!r}")
    if reader._handle.collective:
        # Destroying it is collective, but ranks collect libsonata's objects at different times.
        lib.h5reader_retain(reader._handle.pointer)
    return _adapter.hdf5_reader(reader._handle.pointer)


@functools.cache
def _attribute_key() -> Any:
    return importlib.import_module("mpi4py.MPI").Comm.Create_keyval()


@functools.cache
def _local_reader() -> Any:
    with h5reader.Reader() as alone:
        return _adapter.stand_in(alone._handle.pointer, 0, 0)


def _meeting_reader(comm: Any, handle: int) -> Any:
    with h5reader.Reader(comm=comm) as together, h5reader.Reader() as alone:
        if not lib.h5reader_reads_are_collective(together._handle.pointer):
            return _local_reader()
        return _adapter.stand_in(alone._handle.pointer, together._handle.pointer, handle)


def make_collective_reader(comm: Any, collective_metadata: bool, collective_transfer: bool) -> Any:
    """A libsonata.Hdf5Reader that reads collectively while the ranks of `comm` read in step.

    With `collective_transfer`, the first call for a communicator is collective, and later ones give
    the same reader. `collective_metadata` changes nothing, since libsonata reads groups by itself.
    """
    _, handle = family_and_handle(comm)
    mpi = importlib.import_module("mpi4py.MPI")
    is_running = mpi.Is_initialized() and not mpi.Is_finalized()
    if not (collective_transfer and is_running and comm and comm.size > 1):
        return _local_reader()
    # It is kept on the communicator itself, since MPI reuses the handle of a freed one.
    if comm.Get_attr(_attribute_key()) is None:
        comm.Set_attr(_attribute_key(), _meeting_reader(comm, handle))
    return comm.Get_attr(_attribute_key())
