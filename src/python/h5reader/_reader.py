"""Readers, and how an mpi4py communicator reaches the library."""

from __future__ import annotations

import os
import sys
from typing import Any, NamedTuple

from ._errors import Status, failure
from ._file import File
from ._handle import Closable, Handle
from ._library import created, decode, decode_optional, encode, lib

_INACTIVE, _OPEN_MPI, _MPICH, _OTHER = range(1, 5)
_FAMILIES = {"Open MPI": _OPEN_MPI, "MPICH": _MPICH, "Intel MPI": _MPICH, "MVAPICH": _MPICH,
             "MVAPICH2": _MPICH}


def _family_and_handle(comm: Any) -> tuple[int, int]:
    mpi = sys.modules.get("mpi4py.MPI")  # whoever has a communicator has imported it
    if mpi is None or not isinstance(comm, mpi.Comm):
        raise failure(Status.TYPE, f"comm must be an mpi4py communicator or None, not {comm!r}")
    if not mpi.Is_initialized() or mpi.Is_finalized():
        return _INACTIVE, 0
    return _FAMILIES.get(mpi.get_vendor()[0], _OTHER), comm.py2f()


def _option_text(text: str, options: dict[str, object]) -> bytes:
    pairs = [text] if text else []
    for key, value in options.items():
        if "," in str(value):
            raise failure(Status.OPTION, f"option {key}: the value {value!r} holds a comma")
        pairs.append(f"{key}={str(value).lower() if isinstance(value, bool) else value}")
    return encode(",".join(pairs))


class Reader(Closable):
    """Opens files with a backend. Options come as "key=value,..." or as keywords.

    With an mpi4py communicator, creating it and the calls marked "collective" are made by every
    rank in the same order, and it must be closed explicitly or by `with`.
    """

    def __init__(self, options: str = "", comm: Any = None, **more_options: object):
        text = _option_text(options, more_options)
        pointer = created(lib.h5reader_create(text) if comm is None
                          else lib.h5reader_create_from_handle(*_family_and_handle(comm), text))
        self._handle = Handle(pointer, lib.h5reader_destroy, "the reader",
                              collective=comm is not None)
        self.rank: int = lib.h5reader_rank(pointer)
        self.rank_count: int = lib.h5reader_rank_count(pointer)

    def open(self, path: str | bytes | os.PathLike[str]) -> File:
        """Collective."""
        pointer = lib.h5reader_open_file(self._handle.pointer, encode(os.fsencode(path)))
        return File(self, self._handle.created(pointer), os.fsdecode(path))

    def __repr__(self) -> str:
        return f"<h5reader.Reader: rank {self.rank} of {self.rank_count}>"


def make_default_reader() -> Reader:
    """The serial backend, which reads the fewest bytes."""
    return Reader(backend="serial")


def make_aggregating_reader() -> Reader:
    """The aggregating backend, which makes the fewest requests."""
    return Reader(backend="aggregating")


def make_collective_reader(comm: Any, collective_metadata: bool = True,
                           collective_transfer: bool = True) -> Reader:
    """Collective. With None for `comm`, or without MPI, files open with serial and say why."""
    return Reader(comm=comm, backend="collective", collective_metadata=bool(collective_metadata),
                  collective_transfer=bool(collective_transfer))


class BuildInfo(NamedTuple):
    version: str
    hdf5_version: str
    parallel_hdf5: bool
    mpi_version: str | None


def build_info() -> BuildInfo:
    """What the loaded library was built with."""
    build = lib.h5reader_build().contents
    return BuildInfo(decode(build.version), decode(build.hdf5_version), build.parallel_hdf5,
                     decode_optional(build.mpi_version))
