"""Programs that know nothing of h5reader give the same output under it."""

import sys
import unittest

from programs import (COMMAND, DATA, FOLDER, PRELOAD, PROGRAMS, REPORT, WITH_H5PY, Case,
                      h5py_environment, hdf5_of, run)


class Programs(Case):
    def test_c(self):
        report = self.compare(self.program("plain"), DATA, "count what is open")
        self.assertIn("served 3 reads of 656.0 kB\n", report)
        self.assertIn("passed on 1 read of 8 bytes: the selection is small\n", report)
        self.assertIn("passed on 1 read of 320.0 kB: its arguments do not fit", report)

    def test_the_options_apply(self):
        report = self.compare(self.program("plain"), DATA,
                              H5READER_OPTIONS="serve_small_reads,backend=aggregating,verbose")
        self.assertIn("served 4 reads", report)
        self.assertIn("aggregating", report)

    def test_fortran(self):
        self.assertIn("served 1 read of 320.0 kB\n", self.compare(self.program("fortran"), DATA))

    def test_netcdf(self):
        report = self.compare(self.program("netcdf"), FOLDER / "data.nc")
        is_same = hdf5_of(self.program("netcdf")) == hdf5_of(COMMAND)
        self.assertIn("served 2 reads" if is_same else "the program's HDF5 is", report)

    def test_h5py(self):
        environment = h5py_environment(same=True)
        if environment is None:
            self.skipTest("h5py has another HDF5")
        report = self.compare(sys.executable, WITH_H5PY, DATA, **environment)
        self.assertIn("served 4 reads", report)

    def test_a_program_with_another_hdf5_runs_as_it_would_have(self):
        environment = h5py_environment(same=False)
        if environment is None:
            self.skipTest("h5py has only h5reader's HDF5")
        report = self.compare(sys.executable, WITH_H5PY, DATA, **environment)
        self.assertRegex(report, "served 0 reads\n.*passed on 6 reads: .*\n"
                                 ".*the program's HDF5 is /.*, but h5reader was built with libhdf5")

    def test_each_caller_keeps_its_own_of_two_hdf5s(self):
        environment = h5py_environment(same=False)
        if environment is None:
            self.skipTest("h5py has only h5reader's HDF5")
        script = ("import ctypes, runpy, sys, h5py; "
                  f"ctypes.CDLL({hdf5_of(COMMAND)!r}, ctypes.RTLD_GLOBAL); "
                  f"runpy.run_path({str(WITH_H5PY)!r})")
        self.assertIn("passed on 6 reads", self.compare(sys.executable, "-c", script, DATA,
                                                        **environment))

    def test_a_static_link_is_served_through_the_wrapper(self):
        wrapped = run(*REPORT, "env", "-u", "LD_PRELOAD", self.program("wrapped"), DATA)
        self.assertEqual(wrapped.stdout, run(self.program("plain"), DATA).stdout)
        self.assertRegex(wrapped.stderr, "served [13] read")  # H5Dread_multi is not wrapped

    def test_a_profiler_may_be_preloaded_before_or_after(self):
        profiler = PROGRAMS / "libpreload_profiler.so"
        plain = run(self.program("plain"), DATA, LD_PRELOAD=str(profiler))
        for order, seen in (f"{profiler}:{PRELOAD}", plain.stderr.count("profiled")), \
                           (f"{PRELOAD}:{profiler}", 2):
            both = run(*REPORT, "env", f"LD_PRELOAD={order}", self.program("plain"), DATA)
            self.assertEqual(both.stdout, plain.stdout)
            self.assertIn("served 3 reads", both.stderr)
            self.assertEqual(both.stderr.count("profiled"), seen)

    def test_the_library_needs_neither_hdf5_nor_mpi(self):
        self.assertNotRegex(run("ldd", PRELOAD).stdout, "libhdf5|libmpi|libh5reader")
        alone = run(self.program("plain"), DATA, LD_PRELOAD=str(PRELOAD))
        self.assertEqual(alone.stdout, run(self.program("plain"), DATA).stdout)
        self.assertEqual(alone.stderr, "")


if __name__ == "__main__":
    unittest.main()
