"""The SONATA layer from Python, against a scan of the arrays that the file was written from."""

import gc
import unittest

import numpy as np
from numpy.testing import assert_array_equal

import h5reader
from h5reader import sonata
from samples import DELAYS, MTYPES, NODE_COUNT, SOURCES, TARGETS, VOLTAGES, circuit


class Sonata(unittest.TestCase):
    def setUp(self):
        self.file = h5reader.Reader().open(circuit())
        self.addCleanup(self.file.close)

    def test_description(self):
        self.assertEqual(sonata.populations(self.file, "edges"), ["synapses"])
        edges = sonata.Edges(self.file)
        self.assertEqual((edges.name, len(edges), edges.target, edges.has_efferent_index),
                         ("synapses", len(TARGETS), "cells", True))
        columns = sonata.Nodes(self.file, "cells").columns
        self.assertEqual((columns["position"].width, columns["mtype"].has_library), (3, True))

    def test_columns(self):
        nodes = sonata.Nodes(self.file)
        got = nodes.read_many(["x", "mtype", "position", "layer", "region"], [7, -1, 7],
                              defaults={"layer": 4, "region": "SSp"})
        self.assertEqual({name: values.tolist() for name, values in got.items()}, {
            "x": [10.5, 16.5, 10.5], "mtype": MTYPES[[1, 2, 1]].tolist(), "layer": [4] * 3,
            "position": [[21, 22, 23], [33, 34, 35], [21, 22, 23]], "region": ["SSp"] * 3})
        assert_array_equal(nodes.library("mtype")[nodes.read("mtype", dtype=int)],
                           nodes.read("mtype"))

    def test_none_stands_for_all_rows(self):
        self.assertEqual(sonata.Edges(self.file).read("delay", None).tolist(), DELAYS.tolist())

    def test_a_default_is_one_value_that_fits(self):
        nodes = sonata.Nodes(self.file)
        for name, default in ("position", [0, 0, 1]), ("x", "1"), ("mtype", 3):
            self.assertRaisesRegex(h5reader.WrongTypeError, name, nodes.read, name, default=default)
        for dtype, default in ("u1", -1), ("i4", 0.5), ("i8", np.float64(2**63)), ("f4", 1e300):
            self.assertRaises(h5reader.ConversionError, nodes.read, "y", dtype=dtype,
                              default=default)
        for default in np.nan, -np.inf, np.float32(0.1):
            assert_array_equal(nodes.read("y", [0], dtype="f4", default=default), [default])

    def test_columns_fill_a_structured_array(self):
        out = np.zeros(2, [("x", "f4"), ("position", "f8", (3,)), ("gain", "u1")])
        sonata.Nodes(self.file).read_many(out.dtype.names, [2, 0], defaults={"gain": 9}, out=out)
        self.assertEqual((out["x"].tolist(), out["position"].tolist(), out["gain"].tolist()),
                         ([3, 0], [[6, 7, 8], [0, 1, 2]], [9, 9]))

    def test_edges_of_nodes(self):
        edges = sonata.Edges(self.file)
        edges.check_indices()
        self.assertEqual((edges.count_targets(), edges.count_sources()), (NODE_COUNT, NODE_COUNT))
        nodes = [7, 1, 4]
        for ids, joined, by_node in ((TARGETS, edges.afferent_edges, edges.afferent_edges_by_node),
                                     (SOURCES, edges.efferent_edges, edges.efferent_edges_by_node)):
            assert_array_equal(edges.read("delay", joined(nodes)), DELAYS[np.isin(ids, nodes)])
            selection, offsets = by_node(nodes)
            for i, node in enumerate(nodes):
                assert_array_equal(selection.indices()[offsets[i]:offsets[i + 1]],
                                   np.flatnonzero(ids == node))

    def test_a_report_s_values_outlive_the_file(self):
        report = sonata.Report(self.file)
        self.assertEqual((report.shape, report.units, report.node_ids.tolist()),
                         ((10, 6), "mV", [9, 2, 5]))
        self.assertEqual(report.read([]).values.shape, (10, 0))
        frames = report.read([5, 9], 1, 4, stride=2)
        self.assertEqual((frames.times.tolist(), frames.offsets.tolist(),
                          frames.element_ids.tolist()), ([1, 2, 3], [0, 2, 3], [0, 1, 0]))
        values = frames.values[1:]
        del frames
        self.file.close()
        gc.collect()
        assert_array_equal(values, VOLTAGES[4:8:2, [4, 5, 0]])

    def test_spikes(self):
        spikes = sonata.Spikes(self.file)
        self.assertEqual((spikes.size, spikes.order), (4, "by_time"))
        assert_array_equal(spikes.read([3, 2], start=1), [[3, 2], [1.5, 2]])
        self.assertEqual(len(spikes.read().times), 4)

    def test_windows_can_include_their_end(self):
        report, spikes = sonata.Report(self.file), sonata.Spikes(self.file)
        self.assertEqual(report.read([5], 1, 2, include_stop=True).times.tolist(), [1, 1.5, 2])
        self.assertEqual(spikes.read(None, 1, 2, include_stop=True).times.tolist(), [1, 1.5, 2])

    def test_a_path_in_place_of_a_file_is_explained(self):
        self.assertRaisesRegex(TypeError, "reader.open", sonata.Nodes, circuit())

    def test_errors(self):
        nodes = sonata.Nodes(self.file)
        self.assertRaisesRegex(KeyError, "synapses", sonata.Edges, self.file, "other")
        self.assertRaisesRegex(KeyError, "mtype", nodes.read, "etype")
        self.assertRaises(IndexError, nodes.read, "x", [NODE_COUNT])
        self.assertRaisesRegex(IndexError, "negative", sonata.Edges(self.file).afferent_edges, [-1])
