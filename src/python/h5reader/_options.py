"""How a reader's options and its mpi4py communicator reach the library."""

from __future__ import annotations

import sys
from typing import Any

from ._callbacks import let_signals_stop_reads
from ._errors import Status, failure
from ._handle import Handle
from ._library import created, decode, encode, lib

_INACTIVE, _OPEN_MPI, _MPICH, _OTHER = range(1, 5)
_MPICH_ABI = ("MPICH", "Cray MPICH", "Intel MPI", "MVAPICH")


def has_standard_abi(mpi: Any) -> bool:
    return hasattr(mpi, "Get_abi_version") and mpi.Get_abi_version()[0] > 0


def family_and_handle(comm: Any) -> tuple[int, int]:
    """What H5READER_COMM gives in C."""
    mpi = sys.modules.get("mpi4py.MPI")  # whoever has a communicator has imported it
    if mpi is None or not isinstance(comm, mpi.Comm):
        raise failure(Status.TYPE, f"comm must be an mpi4py communicator or None, not {comm!r}")
    if not mpi.Is_initialized() or mpi.Is_finalized():
        return _INACTIVE, 0
    if has_standard_abi(mpi):  # the vendor's name then says nothing about the handles
        return _OTHER, comm.toint()
    vendor = mpi.get_vendor()[0]
    if vendor == "Open MPI":
        return _OPEN_MPI, comm.py2f()
    return _MPICH if vendor.startswith(_MPICH_ABI) else _OTHER, comm.py2f()


def _option_text(text: str, options: dict[str, object]) -> bytes:
    pairs = [decode(encode(text))] if text else []
    for key, value in options.items():
        if "," in str(value):
            raise failure(Status.OPTION, f"option {key}: the value {value!r} holds a comma")
        pairs.append(f"{key}={str(value).lower() if isinstance(value, bool) else value}")
    return encode(",".join(pairs))


def create_reader(text: str, options: dict[str, object], comm: Any) -> Handle:
    let_signals_stop_reads()  # in case another thread imported the module
    if comm is None:
        return Handle(created(lib.h5reader_create(_option_text(text, options))),
                      lib.h5reader_destroy, "the reader")
    # A rank with bad options needs a reader too, to tell the others through.
    try:
        encoded, problem = _option_text(text, options), None
    except Exception as error:
        encoded, problem = b"", error
    handle = Handle(created(lib.h5reader_create_from_handle(*family_and_handle(comm), encoded)),
                    lib.h5reader_destroy, "the reader", collective=True)
    try:
        with handle.preparing_call():
            if problem:
                raise problem
    except Exception:
        handle.close()
        raise
    return handle
