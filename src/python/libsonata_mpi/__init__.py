"""Makes libsonata read through h5reader.

libsonata.make_collective_reader calls the function of that name in a module called libsonata_mpi,
if there is one. This module takes the place of the libsonata-mpi package.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
from typing import Any

import h5reader
from h5reader._library import lib

# This also registers the Hdf5Reader class, which the adapter returns.
_libsonata = importlib.import_module("libsonata._libsonata")
_adapter = importlib.import_module("libsonata_mpi._adapter")

__all__ = ["hdf5_reader", "make_collective_reader"]


def _hdf5_of(library: ctypes.CDLL) -> int | None:
    """An address that tells two copies of HDF5 apart."""
    return ctypes.cast(getattr(library, "H5open", 0), ctypes.c_void_p).value


if _hdf5_of(ctypes.CDLL(_libsonata.__file__)) != _hdf5_of(lib):
    raise ImportError("libsonata and h5reader use different copies of HDF5, so they cannot share a "
                      "file; build libsonata from source with h5reader's HDF5")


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


def _readers_of(comm: Any) -> dict[tuple[bool, bool], Any]:
    """They are kept on the communicator itself, since MPI reuses the handle of a freed one."""
    if not comm or not hasattr(comm, "Get_attr"):
        return {}
    key = _attribute_key()
    if comm.Get_attr(key) is None:
        comm.Set_attr(key, {})
    readers: dict[tuple[bool, bool], Any] = comm.Get_attr(key)
    return readers


def make_collective_reader(comm: Any, collective_metadata: bool, collective_transfer: bool) -> Any:
    """Collective. A libsonata.Hdf5Reader on an mpi4py communicator.

    It lasts as long as the process, so a caller that asks once for each file gets the same one.
    """
    flags = bool(collective_metadata), bool(collective_transfer)
    readers = _readers_of(comm)
    if flags not in readers:
        with h5reader.Reader(comm=comm, collective_metadata=flags[0],
                             collective_transfer=flags[1]) as reader:
            readers[flags] = hdf5_reader(reader)
    return readers[flags]
