"""The usual readers, and what the library was built with."""

from __future__ import annotations

from typing import Any, NamedTuple

from ._file import Reader
from ._library import decode, decode_optional, lib


class _Flag(NamedTuple):
    """A truth value that is taken when Reader spells its options, where all ranks see an error."""

    value: object

    def __str__(self) -> str:
        return "true" if self.value else "false"


def make_default_reader() -> Reader:
    """The serial backend, which reads the fewest bytes."""
    return Reader(backend="serial")


def make_aggregating_reader() -> Reader:
    """The aggregating backend, which makes the fewest requests."""
    return Reader(backend="aggregating")


def make_collective_reader(comm: Any, collective_metadata: bool = True,
                           collective_transfer: bool = True) -> Reader:
    """Collective. With None for `comm`, or without MPI, files open with serial and say why."""
    return Reader(comm=comm, backend="collective", collective_metadata=_Flag(collective_metadata),
                  collective_transfer=_Flag(collective_transfer))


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
