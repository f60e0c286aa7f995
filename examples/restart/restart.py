"""mpirun -n 6 python3 -m mpi4py restart.py CHECKPOINT.h5

Any number of ranks take up the field u, with ghost cells. It is periodic in x, its last axis.
"""

import sys

import numpy as np
from mpi4py import MPI

import h5reader

with h5reader.Reader(comm=MPI.COMM_WORLD) as reader:
    file = reader.open(sys.argv[1])
    step = file.attrs["step"]
    field = file["u"]
    grid = h5reader.Grid(field.shape, MPI.COMM_WORLD, periods=(False, False, True))
    mine = grid.block(halo=1)
    u = field.read(mine, dtype=np.float64)  # the walls are 0

# Each cell times the sum of its six neighbours, which needs the ghost cells.
around = sum(np.roll(u, shift, axis) for axis in range(3) for shift in (-1, 1))
sys.stdout.write(f"step {step}: coupling {(u * around)[mine.interior].sum()}\n")
grid.comm.Free()
