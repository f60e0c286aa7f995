"""Circuits from Python: as one process, or on several ranks under `python -m mpi4py`."""

import csv
import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

import h5py
import numpy as np
from numpy.testing import assert_array_equal

import h5reader
from h5reader import sonata
from samples import DELAYS, NODE_COUNT, SOURCES, TARGETS, circuit, scratch

WORLD = None
if "mpi4py" in sys.modules:
    from mpi4py import MPI
    WORLD = MPI.COMM_WORLD
DATA = os.environ.get("H5READER_TEST_DATA")


def write_config():
    (scratch() / "types.csv").write_text("node_type_id ei gain angle\n-1 e 2 NONE\n")
    path = scratch() / "config.json"
    path.write_text(json.dumps({
        "networks": {"nodes": [{"nodes_file": circuit().name, "node_types_file": "types.csv"}],
                     "edges": [{"edges_file": circuit().name}]},
        "node_sets": {"L4": {"mtype": "L4_PC", "ei": "e"}, "far": {"x": {"$gt": 10}}}}))
    return path


CONFIG = WORLD.bcast(write_config() if WORLD.rank == 0 else None) if WORLD else write_config()


def plain_join(group, kind, table):
    """Every column of a population with one group, by h5py and the csv module."""
    columns = {}
    if table:
        with open(table, newline="") as stream:
            types = {int(row[kind + "_type_id"]): row
                     for row in csv.DictReader(stream, delimiter=" ")}
        rows = [types[each] for each in group[kind + "_type_id"]]
        columns = {name: np.array([row[name] for row in rows], object) for name in rows[0]}

    def add(name, dataset):
        if isinstance(dataset, h5py.Dataset) and not name.startswith("@library"):
            values = dataset.asstr()[:] if dataset.dtype == object else dataset[:]
            library = group["0"].get("@library/" + name)
            columns[name] = library.asstr()[:][values] if library else values

    group["0"].visititems(add)
    columns.update({name: each[:] for name, each in group.items()
                    if isinstance(each, h5py.Dataset)})
    return columns


class Circuits(unittest.TestCase):
    def setUp(self):
        self.reader = h5reader.Reader(comm=WORLD)
        self.addCleanup(self.reader.close)

    def test_a_node_set_leads_to_its_synapses(self):
        with sonata.Circuit(self.reader, CONFIG) as whole:
            self.assertEqual((whole.populations("nodes"), whole.node_sets()),
                             (["cells"], ["L4", "far"]))
            self.assertIs(whole.nodes("cells"), whole.nodes("cells"))
            cells, far = whole.node_set("L4", "cells"), whole.node_set("far", whole.nodes())
            self.assertEqual((list(cells), list(cells & far)), ([0, 3, 6, 9], [9]))
            edges = whole.edges()
            assert_array_equal(edges.read("delay", edges.connecting_edges(far, [0, 4, 7])),
                               DELAYS[(SOURCES > 6) & np.isin(TARGETS, [0, 4, 7])])
        self.assertRaisesRegex(h5reader.ArgumentError, "closed", edges.read, "delay")

    def test_a_default_has_a_say_in_the_type_of_a_table_s_column(self):
        nodes = sonata.Circuit(self.reader, CONFIG).nodes()
        self.assertEqual(nodes.read("gain").tolist(), [2] * NODE_COUNT)
        for name, default, expected in ("gain", 0.5, 2.0), ("gain", "", "2"), ("angle", 7, 7):
            got, = nodes.read(name, [0], default=default).tolist()
            self.assertEqual((type(got), got), (type(expected), expected))
        self.assertRaisesRegex(KeyError, "type -1 no 'angle'", nodes.read, "angle")

    def check_population(self, population, kind):
        with h5py.File(population.file.path) as file:
            expected = plain_join(file[f"{kind}s/{population.name}"], kind, population.type_table)
        self.assertEqual(set(population.columns), set(expected))
        rows = slice(self.reader.rank, None, self.reader.rank_count)
        absent = {name: "NONE" for name, values in expected.items() if values.dtype == object}
        for name, values in population.read_many(set(expected), rows, defaults=absent).items():
            assert_array_equal(values, expected[name][rows], name)

    @unittest.skipUnless(DATA, "H5READER_TEST_DATA is not set")
    def test_public_circuits_give_what_a_plain_join_gives(self):
        allen = sonata.Circuit(self.reader, Path(DATA, "sonata-allen/9_cells/config.json"))
        bbp = sonata.Circuit(self.reader,
                             Path(DATA, "sonata-neurodamus/usecase3/simulation_sonata.json"))
        for whole, counts in (allen, [3, 2]), (bbp, [2, 4]):
            self.assertEqual([len(whole.populations(kind)) for kind in ("nodes", "edges")], counts)
            for name in whole.populations("nodes"):
                self.check_population(whole.nodes(name), "node")
            for name in whole.populations("edges"):
                self.check_population(whole.edges(name), "edge")
        self.assertEqual(allen.edges("excvirt_to_cortex").read("delay", [5], default=0), 2.0)
        self.assertEqual([len(allen.node_set("biophys_cells", name))
                          for name in ("cortex", "excvirt")], [9, 0])
        assert_array_equal(bbp.node_set("l4pc", "NodeA"),
                           np.flatnonzero(bbp.nodes("NodeA").read("mtype") == "L4_PC"))
        self.assertEqual(len(bbp.node_set("Mosaic", "NodeB")), 2)

    @unittest.skipIf(WORLD or "H5READER_COMMAND" not in os.environ, "needs the command, alone")
    def test_ls_shows_a_config_s_populations(self):
        command = [os.environ["H5READER_COMMAND"], "ls", CONFIG]
        report = json.loads(subprocess.check_output([*command, "--json"]))
        self.assertEqual([(each["name"], each["size"]) for each in report["populations"]],
                         [("cells", NODE_COUNT), ("synapses", len(TARGETS))])
        self.assertIn("gain", report["populations"][0]["columns"])
        self.assertRegex(subprocess.check_output(command, text=True),
                         r"synapses +edges +12 +cells +cells .*\nL4 +node set")


class Unusable:
    def __bool__(self):
        raise RuntimeError("no truth value")


@unittest.skipUnless(WORLD, "needs several ranks")
class OneRankDiffers(unittest.TestCase):
    def sweep(self, function, **arguments):
        """Each argument is a good value, followed by values that must fail on all ranks."""
        good = {name: values[0] for name, values in arguments.items()}
        cases = [(name, bad) for name, values in arguments.items() for bad in values[1:]]
        for turn, (name, bad) in enumerate(cases):
            with self.assertRaises(h5reader.Error, msg=f"{function}: {name}={bad!r}") as caught:
                function(**{**good, name: bad} if WORLD.rank == turn % WORLD.size else good)
            self.assertEqual(len(set(WORLD.allgather(caught.exception.status))), 1)
        return function(**good)

    def sweep_opening(self, reader):
        names = [5, "a\0b", "other"]
        file, other = (reader.open(CONFIG.with_name("circuit.h5")) for _ in range(2))
        self.sweep(sonata.populations, file=[file, other], kind=["nodes", "edges", "cell", None])
        opened = [self.sweep(kind, file=[file, other], name=[None, *names])
                  for kind in (sonata.Nodes, sonata.Edges, sonata.Report, sonata.Spikes)]
        whole = self.sweep(sonata.Circuit, reader=[reader], config_path=[CONFIG, None, "other"])
        self.sweep(whole.populations, kind=["nodes", "edges", "report", 3])
        for _ in "before it is open", "afterwards":
            self.sweep(whole.nodes, name=["cells", *names])
            self.sweep(whole.edges, name=["synapses", *names])
        self.sweep(whole.node_set, name=["L4", "far", None, *names],
                   population=["cells", opened[1], *names])
        self.assertRaises(h5reader.Error, whole.add_node_sets, None if WORLD.rank else "other")
        return opened

    def test_opening_fails_on_all_even_where_reads_are_local(self):
        with h5reader.make_collective_reader(WORLD, True, False) as reader:
            self.sweep_opening(reader)

    def test_each_bad_argument_of_each_call_fails_on_all(self):
        ids = [[1], [-1], [0.5], "a"]
        window = {"start": [0, "a", 9], "stop": [2, [], np.nan], "include_stop": [True, Unusable()]}
        with h5reader.make_collective_reader(WORLD, True, True) as reader:
            nodes, edges, report, spikes = self.sweep_opening(reader)
            self.sweep(nodes.read, name=["x", "position", "other", None, []], rows=[[1], [99], "a"],
                       dtype=["f8", "f4", "no"], default=[0, "a"])
            self.sweep(nodes.read_many, names=[["x"], ["x", "mtype"], [], "x", None, [5]],
                       defaults=[None, 5], out=[None, 5, {"x": np.empty(1)}])
            self.sweep(nodes.library, name=["mtype", "x", None])
            for function in (edges.afferent_edges, edges.efferent_edges,
                             edges.afferent_edges_by_node, edges.efferent_edges_by_node):
                self.sweep(function, nodes=ids)
            self.sweep(edges.connecting_edges, sources=ids, targets=ids)
            self.sweep(lambda call: call(),
                       call=[edges.count_targets, edges.count_sources, edges.check_indices])
            self.sweep(report.read, nodes=ids, stride=[1, 0, 0.5], dtype=["f4", str], **window)
            self.sweep(spikes.read, nodes=ids, **window)

    def test_ranks_may_name_columns_in_any_order(self):
        with h5reader.make_collective_reader(WORLD, True, True) as reader:
            nodes = sonata.Circuit(reader, CONFIG).nodes()
            names = ["x", "gain"][::(-1) ** WORLD.rank]
            got = nodes.read_many(names, [2])
            self.assertEqual((list(got), got["x"], got["gain"]), (names, 3, 2))
            self.assertRaisesRegex(h5reader.MismatchError, "rank 1: .*circuit.h5.*'gain'.*0.*'x'",
                                   nodes.read, names[0])


if __name__ == "__main__":
    unittest.main(failfast=True)
