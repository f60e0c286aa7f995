"""The command under a launcher."""

import os
import unittest

import h5py
import numpy as np
from numpy.testing import assert_array_equal

from command import HAS_MPI, LARGE, CommandTest, large
from samples import sample, scratch


@unittest.skipUnless(HAS_MPI, "no MPI")
class Launched(CommandTest):
    launcher = [os.environ["H5READER_LAUNCH"], "-n", "3"]

    def test_the_ranks_blocks_are_written_once_and_in_order(self):
        self.output("read", large(), "rows", "-o", scratch() / "rows.npy", "-Obackend=collective")
        assert_array_equal(np.load(scratch() / "rows.npy"), LARGE)

    def test_rank_0_reads_the_ids_for_all(self):
        got = self.json("read", large(), "wide", "--ids", "-", input=b"1\n0\n")
        self.assertEqual(got["values"], [list("def"), list("abc")])

    def test_shuffled_ids_of_compressed_rows_keep_their_order(self):
        path, ids = scratch() / "labels.h5", [4, 0, 3, 4, 1, 2]
        with h5py.File(path, "w") as f:
            f.create_dataset("wide", data=np.array(list("abcde"), "S6000000"), chunks=(1,),
                             compression=1)
        got = self.json("read", path, "wide", str(ids))
        self.assertEqual(got["values"], ["abcde"[i] for i in ids])

    def test_a_failure_on_rank_0_ends_all_and_is_printed_once(self):
        done = self.assert_fails(1, "cannot write", "read", large(), "rows", "-o", "/dev/full")
        self.assertEqual(done.stderr.count(b"h5reader: "), 1)

    def test_compare_runs_the_collective_backend(self):
        report = self.json("compare", sample(), "vector", "--with=twin", "--deal=7", "--repeat=1")
        ran = {each["backend"]: each for each in report["results"] if "backend" in each}
        self.assertEqual(report["ranks"], 3)
        self.assertEqual(ran["collective"]["checksum"], ran["serial"]["checksum"])

    def test_no_mpi_makes_each_process_work_alone(self):
        self.assertEqual(self.text("read", sample(), "scalar", "--no-mpi"), "2.5\n" * 3)


@unittest.skipIf(HAS_MPI, "built with MPI")
class LaunchedWithoutMpi(CommandTest):
    def test_only_rank_0_works(self):
        for name in "PMI_RANK", "PALS_RANKID":
            printed = [self.start("read", sample(), "scalar", env={name: rank}) for rank in "01"]
            self.assertEqual([(done.returncode, done.stdout) for done in printed],
                             [(0, b"2.5\n"), (0, b"")])
            self.assertIn(b"no MPI", printed[1].stderr)


if __name__ == "__main__":
    unittest.main()
