"""What a fresh interpreter sees when it imports the module."""

import os
import subprocess
import sys
import unittest

from samples import VECTOR, manual_blocks, manual_folder, sample


def run(code, **environment):
    return subprocess.run([sys.executable, "-c", code, sample()], capture_output=True, text=True,
                          env={**os.environ, **environment}, timeout=60, cwd=manual_folder())


class Loading(unittest.TestCase):
    def test_it_needs_no_mpi4py_and_h5py_may_come_later(self):
        done = run("import sys; sys.modules['mpi4py'] = None; import h5reader\n"
                   "ours = h5reader.make_collective_reader(None).open(sys.argv[1])['vector']\n"
                   "import h5py; print(h5py.File(sys.argv[1])['vector'][5], ours[5])")
        self.assertEqual((done.stdout, done.stderr), (f"{VECTOR[5]} {VECTOR[5]}\n", ""))

    def test_the_manual_s_code_runs(self):
        first, *others = (code for code in manual_blocks("python.md", "python")
                          if "mpi4py" not in code)
        reopen = ("reader = h5reader.Reader(); file = reader.open('edges.h5')\n"
                  "delay = file[delay.name]\n")
        done = run(first + reopen + "".join(others) + "print(len(synapses['delay']))")
        self.assertEqual((done.stdout, done.stderr), ("30000\n", ""))

    def test_a_missing_library_is_an_import_error_that_names_it(self):
        done = run("import h5reader", H5READER_LIBRARY="/absent/libh5reader.so")
        self.assertRegex(done.stderr, "ImportError: .*/absent/libh5reader.so")
