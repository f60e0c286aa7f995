"""Importing libsonata_mpi beside a libsonata whose classes it cannot return. Needs no libsonata."""

import runpy
import sys
import unittest
from types import SimpleNamespace

from h5reader._library import lib
from samples import scratch

MODULE = sys.argv.pop()


def unregistered_class():
    raise TypeError("Unable to convert function return value to a Python type!")


class Import(unittest.TestCase):
    def test_another_compiler_is_named_as_the_cause(self):
        adapter = scratch() / "_adapter.so"
        adapter.write_bytes(b"\0__pybind11_internals_v5_clang_libcpp_cxxabi1002__\0")
        sys.modules["libsonata._libsonata"] = SimpleNamespace(__file__=lib._name)
        sys.modules["libsonata_mpi._adapter"] = SimpleNamespace(
            __file__=adapter, default_reader=unregistered_class)
        with self.assertRaisesRegex(ImportError, "another compiler.*v5_clang_libcpp_cxxabi1002"):
            runpy.run_path(MODULE)


if __name__ == "__main__":
    unittest.main()
