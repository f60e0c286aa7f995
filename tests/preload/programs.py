"""Runs programs with and without `h5reader run`."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import h5py
import numpy

COMMAND = os.environ["H5READER_COMMAND"]
PROGRAMS = Path(os.environ["H5READER_PROGRAMS"])
PRELOAD = PROGRAMS.parents[1] / "src" / "libh5reader_preload.so"
WITH_H5PY = Path(__file__).with_name("with_h5py.py")
REPORT = [COMMAND, "run", "--report"]

_folder = tempfile.TemporaryDirectory()
FOLDER = Path(_folder.name)
DATA = FOLDER / "data.h5"
with h5py.File(DATA, "w") as _file:
    _rows = numpy.arange(60000, dtype="i4")
    _file.create_dataset("grid", data=numpy.arange(40000.0).reshape(200, 200) / 8, chunks=(64, 64),
                         compression="gzip")
    _file.create_dataset("packed", data=_rows * 3, chunks=(5000,), compression="gzip", shuffle=True)
    _file["ids"] = _rows
    _file["particles"] = numpy.rec.fromarrays(
        [_rows, _rows % 7, _rows / 2], dtype=[("id", "i4"), ("kind", "u1"), ("weight", "f4")])
    _file["names"] = ["a", "b"]


def run(*words, **environment):
    return subprocess.run([str(word) for word in words], capture_output=True, text=True,
                          timeout=100, stdin=subprocess.DEVNULL, env={**os.environ, **environment})


def hdf5_of(binary):
    """The HDF5 library that the loader gives it."""
    return os.path.realpath(re.search(r"libhdf5(_serial|_openmpi|_mpich)?\.so\S* => (\S+)",
                                      run("ldd", binary).stdout)[2])


def h5py_environment(same):
    """Settings under which h5py has h5reader's HDF5, or another; Debian's has two. Else None."""
    for environment in {}, {"H5PY_ALWAYS_USE_MPI": "1"}:
        module = run(sys.executable, "-c", "import h5py; print(h5py.defs.__file__)", **environment)
        if (hdf5_of(module.stdout.strip()) == hdf5_of(COMMAND)) == same:
            return environment
    return None


class Case(unittest.TestCase):
    def program(self, name):
        if not (PROGRAMS / name).exists():
            self.skipTest(f"this machine cannot build the program '{name}'")
        return PROGRAMS / name

    def compare(self, *words, launch=(), **environment):
        """Asserts the same output with and without h5reader, and gives the report."""
        plain = run(*launch, *words, **environment)
        served = run(*launch, *REPORT, *words, **environment)
        self.assertEqual((plain.returncode, served.returncode), (0, 0),
                         plain.stderr + served.stderr)
        self.assertTrue(plain.stdout)
        self.assertEqual(sorted(served.stdout.splitlines()), sorted(plain.stdout.splitlines()))
        self.assertEqual(served.stderr.count("h5reader: served"), 1, served.stderr)
        return served.stderr
