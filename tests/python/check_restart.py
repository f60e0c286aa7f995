"""check_restart.py restart|mesh PROGRAM...: on six ranks, an example's sums are right.

H5READER_LAUNCH in the environment starts the jobs.
"""

import os
import re
import subprocess
import sys

import h5py
import numpy as np

from samples import scratch

job, *program = sys.argv[1:]
path = scratch() / f"{job}.h5"
random = np.random.default_rng(0)
with h5py.File(path, "w") as f:
    if job == "restart":
        # In a chunk for each of the eight ranks that wrote it.
        u = random.integers(-99, 99, (10, 14, 18)).astype("f4")
        f.create_dataset("u", data=u, chunks=(5, 7, 9), compression="gzip")
        f.attrs["step"] = 1200
        walled = np.pad(u.astype("f8"), [(1, 1), (1, 1), (0, 0)])
        expected = 2 * sum((walled * np.roll(walled, 1, axis)).sum() for axis in range(3))
        label = "step 1200: coupling"
    else:
        f["points"] = points = random.integers(0, 99, (40, 2)).astype("f4")
        triangles = random.integers(0, len(points), (101, 3))
        f["triangles"] = (triangles + 1).astype("u4")
        f["materials"] = materials = random.integers(1, 3, len(triangles))
        sides = points[triangles[:, 1:]] - points[triangles[:, :1]]
        (ax, ay), (bx, by) = sides.transpose(1, 2, 0)
        expected = abs(ax * by - ay * bx)[materials == 1].sum() / 2
        label = "area of material 1:"

printed = subprocess.check_output([os.environ["H5READER_LAUNCH"], "-n", "6", *program, path],
                                  text=True)
sums = [float(number) for number in re.findall(label + r" (\S+)", printed)]
if len(sums) != 6 or sum(sums) != expected:
    sys.exit(f"expected 6 sums that make {expected}, not:\n{printed}")

# As one process, because mpirun lingers after a failure.
alone = [word for word in program if word not in ("-m", "mpi4py")]
failed = subprocess.run([*alone, "absent.h5"], capture_output=True, text=True)
if failed.returncode != 1 or "absent.h5" not in failed.stderr:
    sys.exit(f"expected a failure that names the file, not:\n{failed.stderr}")
