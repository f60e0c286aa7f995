"""Runs examples/codec on a file that only its codec can read:  check_example.py PROGRAM"""
import subprocess
import sys
import tempfile

import h5py
import numpy as np

values = np.arange(1000, dtype="<i4") ** 2
stored = values.view("u1").copy()
stored[4:] -= values.view("u1")[:-4]

with tempfile.TemporaryDirectory() as folder:
    with h5py.File(f"{folder}/squares.h5", "w") as file:
        dataset = file.create_dataset("squares", values.shape, values.dtype, chunks=values.shape,
                                      compression=305, compression_opts=(4,),
                                      allow_unknown_filter=True)
        dataset.id.write_direct_chunk((0,), stored.tobytes())
    output = subprocess.check_output([sys.argv[1], f"{folder}/squares.h5", "squares"], text=True)

assert output == f"filters differences, sum {values.sum()}\n", output
