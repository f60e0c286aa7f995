"""Prints the MPI that mpi4py is built for, as H5READER_MPI_KIND spells it."""

import importlib

import mpi4py

mpi4py.rc.initialize = False
vendor, version = importlib.import_module("mpi4py.MPI").get_vendor()
print({"Open MPI": f"openmpi{max(4, version[0])}", "MPICH": "mpich"}.get(vendor, "other"))
