"""Run on three ranks by `python -m mpi4py`, which aborts the job when one of them fails."""

import gc
import io
import os
import unittest
from unittest import mock

import numpy as np
from mpi4py import MPI
from numpy.testing import assert_array_equal

import h5reader
from h5reader import sonata
from h5reader._library import lib
from samples import (CUBE, DELAYS, TARGETS, VECTOR, WORDS, circuit, links, manual_blocks,
                     manual_folder, padded_block, sample, steps)

WORLD = MPI.COMM_WORLD
RANK = WORLD.rank
SAMPLE, CIRCUIT, LINKS, STEPS = WORLD.bcast(
    (sample(), circuit(), links(), steps()) if RANK == 0 else None)
CLOSERS = "destroy", "close_file", "close_dataset", "close_population"


class Unusable:
    """No use of it succeeds."""

    def __bool__(self):
        raise RuntimeError("no truth value")

    def __str__(self):
        raise RuntimeError("no text")


def bad_values(argument):
    names = [None, 5, "a\0b", "\ud800", Unusable()]
    return {"name": names, "known": names + ["", "nothing"], "flag": [Unusable()],
            "path": names + ["absent.h5", io.StringIO(), io.BytesIO(b"not HDF5")],
            "names": [None, "vector", {"vector"}, [None], [[]], ["nothing"], []],
            "options": [5, "a\0b", Unusable()], "value": ["1,2", Unusable()], "mode": ["w", None],
            "axis": [-1, 1, 0.5, None],
            "key": [[1000], [1.5], (9, 9), Unusable()],
            "dtype": ["nonsense", 5, "S1"], "out": [5, np.zeros(77), {}]}[argument.rstrip("2")]


def collective_calls(file):
    """Each with good arguments, under the names of bad_values."""
    reader, group, vector = file.reader, file["group"], file["vector"]
    references = reader.open(LINKS)["links"]
    return [
        (lambda options, value: h5reader.Reader(options, WORLD, threads=value),
         {"options": "", "value": 1}),
        (lambda *flags: h5reader.make_collective_reader(WORLD, *flags),
         {"flag": True, "flag2": True}),
        (reader.open, {"path": SAMPLE}),
        (lambda mode: h5reader.File(SAMPLE, mode, reader=reader), {"mode": "r"}),
        (lambda path, name, axis, new, skip: reader.open_joined(
            [SAMPLE, path], name, axis=axis, new_axis=new, skip_absent=skip),
         {"path": SAMPLE, "known": "vector", "axis": 0, "flag": False, "flag2": False}),
        (file.__getitem__, {"known": "vector"}),
        (file.__getitem__, {"known": "group"}),
        (group.__getitem__, {"known": "cube"}),
        (file.get, {"name": "vector"}),
        (file.__contains__, {"name": "vector"}),
        (file.kind, {"name": "vector"}),
        (file.open_datasets, {"names": ["vector"]}),
        (file.read_many, {"names": ["vector"]}),
        (lambda path, flag: file.members(path, recursive=flag), {"known": "group", "flag": True}),
        (file.attributes, {"known": "vector"}),
        (lambda path, name, dtype: file.attribute(path, name, dtype=dtype),
         {"known": "vector", "known2": "unit", "dtype": None}),
        (vector.attrs.__getitem__, {"known": "unit"}),
        (vector.attrs.__contains__, {"name": "unit"}),
        (references.read_paths, {"key": [0]}),
        (references.attrs.read_paths, {"known": "first"}),
        (lambda name: file.view(name), {"known": "group"}),
        (vector.read_shared, {"key": [0]}),
        (lambda path: h5reader.Series(path, reader=reader), {"name": STEPS}),
        (lambda name: file["records"].fields(["id", name]), {"known": "x"}),
        (file["records"].field, {"known": "x"})]


def collective_reads(file):
    words = file["words"]
    return [
        (words.__getitem__, {"key": 0}),
        (lambda key: words.start_read(key).wait(), {"key": 0}),
        (lambda key: words.read_direct(np.zeros(1, "O"), key), {"key": [0]}),
        (words.read_points, {"key": [[0]]}),
        (words.read_boxes, {"key": [0]}),
        (words.__array__, {"dtype": None}),
        (lambda key, dtype, out: words.read(key, dtype=dtype, out=out),
         {"key": [0], "dtype": None, "out": None}),
        (lambda key, dtype, out: file.read_many(["words"], key, dtype=dtype, out=out),
         {"key": [0], "dtype": None, "out": None})]


class Ranks(unittest.TestCase):
    def test_each_rank_reads_its_own_selection(self):
        ids = [[], [999, 3, 3], range(0, 1000, 7)][RANK]
        for backend in "collective", "phdf5", "serial":
            with h5reader.Reader(comm=WORLD, backend=backend) as reader:
                self.assertEqual((reader.rank, reader.rank_count), (RANK, 3))
                file = reader.open(SAMPLE)
                assert_array_equal(file.read_many(["vector", "twin"], ids)["twin"], VECTOR[ids] + 1)
                assert_array_equal(file["group/cube"][RANK::2, 1], CUBE[RANK::2, 1])
                joined = reader.open_joined([SAMPLE, SAMPLE], "vector")
                self.assertEqual((joined[1000 + RANK], len(joined.file["vector"])),
                                 (VECTOR[RANK], 1000))
                points = [[6, 0, RANK]] * RANK
                self.assertEqual(file["group/cube"].read_points(points).tolist(),
                                 [CUBE[6, 0, RANK]] * RANK)
                self.assertEqual(reader.open(LINKS)["links"].read_paths(slice(RANK)).tolist(),
                                 ["/", "/links"][:RANK])
                self.assertEqual(file["words"][RANK], WORDS[RANK])
                self.assertEqual(file.attribute("vector", "unit"), "mV")

    def test_on_a_view_each_rank_does_as_it_likes(self):
        with h5reader.Reader(comm=WORLD, backend="collective") as reader:
            file = reader.open(SAMPLE)
            self.assertRaises(KeyError, file.view, "absent")
            for group in None, "/":
                with file.view(group) as view:
                    for _ in range(RANK):
                        self.assertEqual(view["vector"].attrs["unit"], "mV")
                        assert_array_equal(view["group"]["cube"][RANK], CUBE[RANK])
                        self.assertRaises(KeyError, view.__getitem__, "absent")
            view = reader.open(LINKS).view()  # dropped on one rank, and closed by the others
            if RANK == 1:
                self.assertEqual(len(view[view["links"][1]]), 2)
                del view

    def test_a_batch_s_datasets_may_differ_between_ranks(self):
        with h5reader.Reader(comm=WORLD, backend="collective") as reader:
            file = reader.open(SAMPLE)
            view = file.view()
            expected = [{}, {"words": WORDS[:2], "vector": VECTOR[:2]}, {"group/cube": CUBE[:2]}]
            datasets = {name: view[name] for name in expected[RANK]}
            for values in (file.read_many(datasets.values(), slice(2)),
                           file.start_read_many(datasets.values(), slice(2)).wait()):
                self.assertEqual(len(values), len(datasets))
                for name, dataset in datasets.items():
                    assert_array_equal(values[dataset], expected[RANK][name])
            foreign = reader.open(LINKS).view()["links"]
            self.assertRaisesRegex(ValueError, "rank 2", file.read_many, [foreign] * (RANK == 2))

    def test_started_reads_have_one_outcome_and_end_when_their_file_closes(self):
        with h5reader.Reader(comm=WORLD, backend="collective") as reader:
            vector = reader.open(SAMPLE)["vector"]
            good = vector.start_read(slice(RANK, None, 3))
            bad = vector.start_read([9 * (RANK != 1)], dtype="u2")
            held = [vector.start_read()]
            if RANK == 1:
                good.done()
                held.clear()
                gc.collect()
            self.assertRaisesRegex(h5reader.ConversionError, "rank 1", bad.wait)
        assert_array_equal(good.wait(), VECTOR[RANK::3])

    def test_a_grid_s_blocks_a_series_and_a_shared_table(self):
        with h5reader.Reader(comm=WORLD) as reader:
            cube = reader.open(SAMPLE)["group/cube"]
            grid = h5reader.Grid(cube.shape, WORLD, periods=(0, 1, 0))
            self.assertEqual(grid.comm.Get_topo(), ([3, 1, 1], [0, 1, 0], list(grid.coords)))
            grid.comm.Free()
            block = grid.block(2)
            assert_array_equal(cube[block], padded_block(CUBE, block, grid.periods, 0))
            self.assertRaises(h5reader.Error, h5reader.Grid, [5, -1 if RANK == 1 else 5], WORLD)
            series = h5reader.Series(STEPS, reader=reader)
            self.assertEqual(series.value(5 * RANK, ".", "label"), f"step {5 * RANK}")
            self.assertEqual(series.dataset(5, "x")[RANK], VECTOR[RANK] + 5)
            tables = [cube.read_shared()]
            self.assertIsNone(cube.private_reason)
            self.assertRaises(h5reader.MismatchError, cube.read_shared, RANK)
            del tables[:RANK]
        for table in tables:
            assert_array_equal(table, CUBE)

    def test_the_manual_s_code_runs(self):
        code, = (code for code in manual_blocks("python.md", "python") if "MPI" in code)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(WORLD.bcast(manual_folder() if RANK == 0 else None))
        names = {"h5reader": h5reader}
        exec(code, names)
        assert_array_equal(names["u"], padded_block(CUBE, names["block"], True, 0))
        assert_array_equal(names["table"], VECTOR)
        self.assertEqual([zone.tolist() for zone in names["zones"].values()], [[RANK]])

    def test_reads_are_collective_on_a_split_communicator(self):
        comm = WORLD.Split(RANK // 2)
        with h5reader.make_collective_reader(comm, False, True) as reader:
            comm.Free()
            file = reader.open(SAMPLE)
            self.assertEqual((file.backend, reader.rank_count), ("collective", [2, 2, 1][RANK]))
            self.assertEqual(file["vector"][RANK], VECTOR[RANK])
            self.assertEqual(file.job_statistics()["total"]["bytes_wanted"], 4 * reader.rank_count)

    def test_one_rank_s_error_is_raised_on_all(self):
        with h5reader.make_collective_reader(WORLD, True, True) as reader:
            vector = reader.open(SAMPLE)["vector"]
            edges = sonata.Edges(reader.open(CIRCUIT))
            for kind, action, good, bad in (
                    (IndexError, vector.read, 0, [1000]),
                    (IndexError, vector.read, 0, -1001),
                    (TypeError, vector.read, 0, 1.5),
                    (ValueError, vector.read, 0, slice(0, 1, 0)),
                    (ValueError, lambda key: vector.read(key, dtype="u2"), 9, 0),
                    (ValueError, lambda n: vector.read([1], out=np.zeros(n)), 1, 2),
                    (IndexError, edges.afferent_edges, [0], [-1]),
                    (TypeError, lambda rows: edges.read("delay", rows), [0], "%s")):
                self.assertRaisesRegex(kind, "rank 1", action, bad if RANK == 1 else good)
                self.assertEqual(vector[RANK], VECTOR[RANK])

    def test_each_call_with_each_argument_bad_on_one_rank_raises_on_all(self):
        for transfer in True, False:
            with h5reader.make_collective_reader(WORLD, True, transfer) as reader:
                file = reader.open(SAMPLE)
                for call, arguments in collective_calls(file) + collective_reads(file) * transfer:
                    self.sweep(call, arguments)
                self.assertEqual(file["vector"][RANK], VECTOR[RANK])

    def sweep(self, call, arguments):
        for name, good in arguments.items():
            for turn, bad in enumerate(bad_values(name)):
                try:
                    call(*{**arguments, name: bad if RANK == turn % 3 else good}.values())
                    outcome = None
                except h5reader.Error as error:
                    outcome = error.status, str(error)
                outcomes = WORLD.allgather(outcome)
                self.assertTrue(outcome and outcomes == [outcome] * 3, (call, name, bad, outcomes))

    def test_each_rank_opens_its_own_file_object(self):
        image = SAMPLE.read_bytes()
        with h5reader.make_collective_reader(WORLD, True, True) as reader:
            for stream in io.BytesIO(image), io.BufferedReader(io.BytesIO(image)):
                assert_array_equal(reader.open(stream)["group"]["cube"][RANK::3], CUBE[RANK::3])

    def test_independent_reads_need_no_other_rank(self):
        with h5reader.make_collective_reader(WORLD, True, False) as reader:
            vector = reader.open(SAMPLE)["vector"]
            for i in range(RANK):
                self.assertEqual(vector[i], VECTOR[i])
                self.assertRaises(IndexError, vector.read, 1000)

    def test_synapses(self):
        with h5reader.make_collective_reader(WORLD, False, True) as reader:
            edges = sonata.Edges(reader.open(CIRCUIT))
            mine = edges.afferent_edges(range(RANK, edges.count_targets(), 3))
            assert_array_equal(edges.read("delay", mine), DELAYS[TARGETS % 3 == RANK])

    def watch_closing(self):
        closers = [self.enter(mock.patch.object(lib, name, wraps=getattr(lib, name)))
                   for name in ("h5reader_" + closer for closer in CLOSERS)]
        return lambda: [closer.call_count for closer in closers]

    def enter(self, patch):
        self.addCleanup(patch.stop)
        return patch.start()

    def test_collection_closes_nothing_and_close_closes_everything(self):
        closed = self.watch_closing()
        reader = h5reader.make_collective_reader(WORLD, True, True)
        held = [reader.open(SAMPLE)["vector"], sonata.Edges(reader.open(CIRCUIT))]
        if RANK == 1:
            held.clear()
            gc.collect()
        self.assertEqual(closed(), [0, 0, 0, 0])
        reader.close()
        self.assertEqual(closed(), [1, 2, 1, 1])

    def test_a_reader_that_is_dropped_only_warns(self):
        closed = self.watch_closing()
        vector = h5reader.make_collective_reader(WORLD, True, True).open(SAMPLE)["vector"]
        with self.assertWarns(ResourceWarning):
            del vector
            gc.collect()
        self.assertEqual(closed(), [0, 0, 0, 0])

    def test_opening_in_a_loop_keeps_one_handle(self):
        closed = self.watch_closing()
        with h5reader.make_collective_reader(WORLD, True, True) as reader:
            file = reader.open(SAMPLE)
            self.assertEqual([file["vector"][i] for i in range(5)], VECTOR[:5].tolist())
            self.assertEqual(closed(), [0, 0, 4, 0])

    def test_an_exception_that_one_rank_may_raise_alone_leaves_without_waiting(self):
        reader = h5reader.make_collective_reader(WORLD, True, False)
        vector = reader.open(SAMPLE)["vector"]
        edges = sonata.Edges(reader.open(CIRCUIT))
        for action in (lambda: 1 / 0, lambda: h5reader.Selection([-1]),
                       lambda: h5reader.Reader().open("absent.h5"), lambda: vector[[1000]],
                       lambda: vector.read(dtype="u1"), lambda: edges.read("nothing")):
            with self.assertRaises((ZeroDivisionError, h5reader.Error)), reader:
                action()
            self.assertEqual(vector[0], VECTOR[0])
        reader.close()

    def test_an_error_that_all_ranks_share_closes(self):
        closed = self.watch_closing()
        for count, action in enumerate((
                lambda file: file["nothing"], lambda file: file.reader.open("absent.h5"),
                lambda file: file["vector"][-500 * RANK - 1], sonata.Edges,
                lambda file: file["vector"].read(dtype="u1")), 1):
            with self.assertRaises(h5reader.Error), h5reader.Reader(comm=WORLD) as reader:
                action(reader.open(SAMPLE))
            self.assertEqual(closed()[0], count)


if __name__ == "__main__":
    unittest.main(failfast=True)
