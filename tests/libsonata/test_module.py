"""libsonata's Python module, with libsonata_mpi beside it. Run on three ranks by mpi4py."""

import gc
import importlib
import importlib.util
import shutil
import tempfile
import unittest

import h5py
from mpi4py import MPI
from numpy.testing import assert_array_equal

import h5reader
from samples import DELAYS, MTYPES, TARGETS, circuit

if not importlib.util.find_spec("libsonata"):
    print("skipped: this Python has no libsonata")
    MPI.Finalize()
    raise SystemExit(77)

libsonata = importlib.import_module("libsonata")
libsonata_mpi = importlib.import_module("libsonata_mpi")
WORLD = MPI.COMM_WORLD
RANK = WORLD.rank
CIRCUIT = WORLD.bcast(circuit() if RANK == 0 else None)


def open_edges(hdf5_reader, path=CIRCUIT):
    return libsonata.EdgeStorage(path, hdf5_reader=hdf5_reader).open_population("synapses")


class Module(unittest.TestCase):
    def setUp(self):
        self.comm = WORLD.Dup()
        self.reader = libsonata.make_collective_reader(self.comm, False, True)
        self.before = libsonata_mpi.read_counts()

    def tearDown(self):
        WORLD.Barrier()  # rank 0 removes the circuit when it exits

    def test_ranks_that_read_in_step_read_together(self):
        edges = open_edges(self.reader)
        mine = edges.afferent_edges(list(range(RANK, 12, 3)))
        expected = DELAYS[TARGETS % 3 == RANK]
        assert_array_equal(edges.get_attribute("delay", mine), expected)
        assert_array_equal(h5reader.File(CIRCUIT)["edges/synapses/0/delay"][mine], expected)
        self.assertEqual(libsonata_mpi.read_counts(), (self.before.together + 3, self.before.alone))

    def test_ranks_may_read_a_cell_at_a_time(self):
        edges = open_edges(self.reader)
        found = sum(edges.afferent_edges([cell]).flat_size for cell in range(RANK, 7, 3))
        self.assertEqual(self.comm.allreduce(found), (TARGETS < 7).sum())

    def test_ranks_may_read_different_columns_and_files(self):
        edges = open_edges(self.reader)
        if RANK == 0:
            self.assertEqual(edges.target_node(5), TARGETS[5])
        else:
            self.assertEqual(edges.get_attribute("delay", 5), DELAYS[5])
        with tempfile.TemporaryDirectory() as folder:
            own = shutil.copy(CIRCUIT, folder)
            with h5py.File(own, "a") as file:
                file["edges/synapses/0/delay"][0] = RANK
            self.assertEqual(open_edges(self.reader, own).get_attribute("delay", 0), RANK)

    def test_an_error_stays_on_its_rank(self):
        edges = open_edges(self.reader)
        if RANK == 1:
            self.assertRaises(libsonata.SonataError, edges.get_attribute, "delay", 99)
        else:
            self.assertEqual(edges.get_attribute("delay", 0), DELAYS[0])

    def test_each_communicator_keeps_its_reader(self):
        self.assertIs(libsonata.make_collective_reader(self.comm, True, True), self.reader)
        if RANK == 2:
            self.assertIsNot(libsonata.make_collective_reader(WORLD, True, False), self.reader)
        for colour in RANK // 2, RANK % 2:
            comm = WORLD.Split(colour)
            edges = open_edges(libsonata.make_collective_reader(comm, True, True))
            self.assertEqual(edges.get_attribute("delay", RANK), DELAYS[RANK])
            comm.Free()
            if RANK == 0:
                del edges
                gc.collect()
            WORLD.Barrier()

    def test_any_reader_serves_and_may_be_closed(self):
        with h5reader.Reader(backend="aggregating") as reader:
            hdf5_reader = libsonata_mpi.hdf5_reader(reader)
        nodes = libsonata.NodeStorage(CIRCUIT, hdf5_reader=hdf5_reader).open_population("cells")
        self.assertEqual(nodes.get_attribute("mtype", RANK), MTYPES[RANK])
        self.assertRaises(TypeError, libsonata_mpi.hdf5_reader, "aggregating")
        self.assertRaises(TypeError, libsonata.make_collective_reader, "world", True, True)


if __name__ == "__main__":
    unittest.main(failfast=True)
