"""Runs the built command."""

import functools
import io
import json
import os
import subprocess
import unittest

import h5py
import numpy as np

from samples import scratch

COMMAND = os.environ["H5READER_COMMAND"]
HAS_MPI = os.environ["H5READER_MPI_KIND"] != "none"
LARGE = np.arange(2 * 2_200_001, dtype=np.uint32).reshape(2, -1)  # a row is more than one block


@functools.cache
def large():
    path = scratch() / "large.h5"
    with h5py.File(path, "w") as f:
        f["rows"] = LARGE
        # So wide that a block holds two.
        f["wide"] = np.array([[b"a", b"b", b"c"], [b"d", b"e", b"f"]], "S6000000")
    return path


class CommandTest(unittest.TestCase):
    launcher = []

    def start(self, *words, env=None, **more):
        more = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "input": b"", **more}
        return subprocess.run([*self.launcher, COMMAND, *map(str, words)], timeout=100,
                              env={**os.environ, **(env or {})}, **more)

    def output(self, *words, **more):
        done = self.start(*words, **more)
        self.assertEqual((done.returncode, done.stderr.decode()), (0, ""), words)
        return done.stdout

    def text(self, *words, **more):
        return self.output(*words, **more).decode()

    def json(self, *words, **more):
        return json.loads(self.output(*words, "--json", **more), parse_constant=self.fail)

    def array(self, *words, **more):
        return np.load(io.BytesIO(self.output("read", *words, "--format=npy", **more)))

    def assert_fails(self, code, message, *words, **more):
        done = self.start(*words, **more)
        self.assertRegex(done.stderr.decode(errors="replace"), f"(?m)^h5reader: .*{message}")
        self.assertNotRegex(done.stderr, b"Sanitizer|HDF5-DIAG")
        self.assertEqual(done.returncode, code, words)
        self.assertFalse(done.stdout)
        return done
