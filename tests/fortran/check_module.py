"""check_module.py PROGRAM RANKS [MANUAL]: writes the files that module.F90 expects, and runs it."""

import os
import subprocess
import sys

import h5py
import numpy as np

from samples import scratch

program, ranks, *manual = sys.argv[1:]
os.chdir(scratch())

# In Fortran, u(i, j, k) is i + 10 j + 100 k.
k, j, i = np.mgrid[1:8, 1:6, 1:7]
u = i + 10 * j + 100 * k
with h5py.File("sample file.h5", "w") as f:
    f.create_dataset("fields/u", data=u.astype(">f4"), chunks=(3, 2, 4), compression="gzip")
    f["fields/v"] = -u
    f["fields/u"].attrs.update(unit="m/s", origin=[0.5, 1.5, 2.5])
    f.attrs["step"] = 12
    f["ids"] = np.arange(1, 101, dtype="u1")
    f["names"] = np.array([["one", "two"], ["three", ""]], h5py.string_dtype())
    f["waves"] = np.array([1 + 2j, 3 - 4j, 5j])
    f["records"] = np.array([(1, 0.5), (2, 1.5)], [("id", "i2"), ("mass", "f8")])
for number, part in enumerate([u[:, :, :2], u[:, :, 2:]]):
    with h5py.File(f"part{number}.h5", "w") as f:
        f["u"] = part

subprocess.run([program, "alone"], check=True)
stopped = subprocess.run([program, "without stat"], capture_output=True, text=True)
if (stopped.returncode, stopped.stdout) != (1, "before\n") or "absent.h5" not in stopped.stderr:
    sys.exit(f"expected a failure without stat to stop the program, not: {stopped}")

if int(ranks) > 1:
    launch = [os.environ["H5READER_LAUNCH"], "-n", ranks]
    subprocess.run([*launch, program, "together"], check=True)
    os.rename("sample file.h5", "run.h5")
    sums = subprocess.check_output([*launch, *manual], text=True).split()
    if sum(map(float, sums)) != u.sum():
        sys.exit(f"the manual's program printed {sums}, which do not make {u.sum()}")
