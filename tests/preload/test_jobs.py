"""MPI programs under `h5reader run`."""

import os
import sys
import unittest

from programs import DATA, REPORT, WITH_H5PY, Case, h5py_environment, run

LAUNCH = [os.environ["H5READER_LAUNCH"], "-n", "3"]


class Jobs(Case):
    def test_collective_reads_are_served_together_and_reported_once(self):
        report = self.compare(self.program("parallel"), DATA, launch=LAUNCH,
                              H5READER_OPTIONS="backend=collective")
        self.assertIn("served 6 reads of 800.0 kB, 6 of them collectively\n", report)

    def test_independent_reads_are_reported_by_a_rank_that_made_none(self):
        report = self.compare(self.program("parallel"), DATA, "independently", launch=LAUNCH)
        self.assertIn("served 4 reads of 800.0 kB\n", report)

    def test_parallel_h5py(self):
        environment = h5py_environment(same=True)
        probe = "import h5py; assert h5py.get_config().mpi"
        if environment is None or run(sys.executable, "-c", probe, **environment).returncode:
            self.skipTest("no parallel h5py has h5reader's HDF5")
        report = self.compare(sys.executable, WITH_H5PY, DATA, "mpi", launch=LAUNCH, **environment)
        self.assertIn("served 4 reads of 800.0 kB, 3 of them collectively\n", report)

    @unittest.skipUnless(os.environ["H5READER_MPI_KIND"].startswith("openmpi"), "only for Open MPI")
    def test_around_mpirun_it_serves_nothing_that_other_nodes_would_not_join(self):
        one_node = run(*REPORT, *LAUNCH, self.program("parallel"), DATA)
        self.assertIn("served 6 reads", one_node.stderr)
        two_nodes = run(*REPORT, *LAUNCH, "--nodes", "2", self.program("parallel"), DATA)
        if two_nodes.returncode == 77:
            self.skipTest(two_nodes.stderr)
        self.assertCountEqual(two_nodes.stdout.splitlines(), one_node.stdout.splitlines())
        self.assertIn("start the job as 'mpirun ... h5reader run PROGRAM'", two_nodes.stderr)


if __name__ == "__main__":
    unittest.main()
