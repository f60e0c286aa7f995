"""libsonata's Python module, with libsonata_mpi beside it. Run on three ranks by mpi4py."""

import gc
import importlib
import importlib.util
import unittest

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


def open_edges(hdf5_reader):
    return libsonata.EdgeStorage(CIRCUIT, hdf5_reader=hdf5_reader).open_population("synapses")


class Module(unittest.TestCase):
    def test_libsonata_s_own_call_gives_a_collective_h5reader(self):
        edges = open_edges(libsonata.make_collective_reader(WORLD, False, True))
        mine = edges.afferent_edges(list(range(RANK, 12, 3)))
        expected = DELAYS[TARGETS % 3 == RANK]
        assert_array_equal(edges.get_attribute("delay", mine), expected)
        assert_array_equal(h5reader.File(CIRCUIT)["edges/synapses/0/delay"][mine], expected)
        with self.assertRaisesRegex(libsonata.SonataError, "rank 1"):
            edges.get_attribute("delay", libsonata.Selection([99 if RANK == 1 else 0]))

    def test_each_communicator_keeps_its_readers(self):
        first = libsonata.make_collective_reader(WORLD, False, True)
        self.assertIs(libsonata.make_collective_reader(WORLD, False, True), first)
        self.assertIsNot(libsonata.make_collective_reader(WORLD, False, False), first)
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
