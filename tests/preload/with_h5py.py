"""An h5py program. With "mpi" after the file's name, its ranks read collectively."""

import sys
import zlib

import h5py
import numpy


def show(what, values):
    sys.stdout.write(f"{what} {values.shape} {zlib.crc32(numpy.ascontiguousarray(values))}\n")


if sys.argv[2:] == ["mpi"]:
    from mpi4py.MPI import COMM_WORLD as world
    with h5py.File(sys.argv[1], "r", driver="mpio", comm=world) as file:
        ids = file["ids"]
        share = numpy.empty(len(ids) // world.size, "i8")
        with ids.collective:
            ids.read_direct(share, numpy.s_[world.rank::world.size])
        show("share", share)
        if world.rank == 1:
            show("alone", file["grid"][...])
else:
    with h5py.File(sys.argv[1], "r") as file:
        show("whole", file["grid"][...])
        show("rows", file["grid"][[3, 70, 150], ::3])
        show("wide", file["packed"].astype("f8")[10:-10])
        show("field", file["particles"].fields("id")[::2])
        show("element", file["ids"][5])
        print(file["names"][1])
    print("open", h5py.h5f.get_obj_count(types=h5py.h5f.OBJ_FILE | h5py.h5f.OBJ_DATASET))
