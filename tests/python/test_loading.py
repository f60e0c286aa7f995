"""What a fresh interpreter sees when it imports the module."""

import ast
import functools
import graphlib
import os
import subprocess
import sys
import unittest
import zlib
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import h5py

import h5reader
from h5reader._options import family_and_handle
from samples import VECTOR, manual_blocks, manual_folder, sample, scratch


def run(code, **environment):
    return subprocess.run([sys.executable, "-c", code, sample()], capture_output=True, text=True,
                          env={**os.environ, **environment}, timeout=60, cwd=manual_folder())


@functools.cache
def endless_chunks():
    """A small file that takes seconds to decode."""
    path = scratch() / "endless.h5"
    width = 4 << 20
    chunk = zlib.compress(bytes(width))
    with h5py.File(path, "w") as f:
        rows = f.create_dataset("rows", (1500, width), "u1", chunks=(1, width), compression=1)
        for row in range(len(rows)):
            rows.id.write_direct_chunk((row, 0), chunk)
    return path


class Loading(unittest.TestCase):
    def test_it_needs_no_mpi4py_and_h5py_may_come_later(self):
        done = run("import sys; sys.modules['mpi4py'] = None; import h5reader\n"
                   "ours = h5reader.make_collective_reader(None).open(sys.argv[1])['vector']\n"
                   "import h5py; print(h5py.File(sys.argv[1])['vector'][5], ours[5])")
        self.assertEqual((done.stdout, done.stderr), (f"{VECTOR[5]} {VECTOR[5]}\n", ""))

    def test_the_manual_s_code_runs(self):
        first, *others = (code for code in manual_blocks("python.md", "python")
                          if "MPI" not in code)
        reopen = ("reader = h5reader.Reader(); file = reader.open('edges.h5')\n"
                  "delay = file[delay.name]\n")
        done = run(first + reopen + "".join(others) + "print(values.sum(), total)")
        self.assertEqual((done.stdout, done.stderr), ("103600 103600.0\n", ""))

    def test_the_module_has_no_circle_of_imports(self):
        imports = {
            path.stem: {name for node in ast.walk(ast.parse(path.read_bytes()))
                        if isinstance(node, ast.ImportFrom) and node.level
                        for name in ([node.module] if node.module else
                                     [alias.name for alias in node.names])}
            for path in Path(h5reader.__file__).parent.glob("*.py")}
        self.assertEqual(list(graphlib.TopologicalSorter(imports).static_order())[-1], "__init__")

    def test_each_vendor_s_communicator_is_given_with_its_family(self):
        open_mpi, mpich, other = 2, 3, 4
        comm = SimpleNamespace(py2f=lambda: 7, toint=lambda: 257)
        for vendor, abi, expected in (
                ("Open MPI", -1, (open_mpi, 7)), ("Cray MPICH", -1, (mpich, 7)),
                ("MVAPICH2", -1, (mpich, 7)), ("Intel MPI", -1, (mpich, 7)),
                ("Microsoft MPI", -1, (other, 7)), ("MPICH", 1, (other, 257))):
            mpi = SimpleNamespace(Comm=SimpleNamespace, Is_initialized=lambda: True,
                                  Is_finalized=lambda: False, get_vendor=lambda: (vendor, (1, 0)),
                                  Get_abi_version=lambda: (abi, 0))
            with self.subTest(vendor), mock.patch.dict(sys.modules, {"mpi4py.MPI": mpi}):
                self.assertEqual(family_and_handle(comm), expected)

    def test_ctrl_c_stops_a_long_read(self):
        path = endless_chunks()
        done = run(f"""
import signal, h5reader
file_bytes = {path.stat().st_size}
with h5reader.Reader(threads=1).open({str(path)!r}) as file:
    rows = file["rows"]
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        rows[:, -1]
    except KeyboardInterrupt:
        print(file.statistics()["bytes_read"] < file_bytes / 2, rows[-1, -1])
""")
        self.assertEqual((done.stdout, done.stderr), ("True 0\n", ""))

    def test_a_missing_library_is_an_import_error_that_names_it(self):
        done = run("import h5reader", H5READER_LIBRARY="/absent/libh5reader.so")
        self.assertRegex(done.stderr, "ImportError: .*/absent/libh5reader.so")
