"""Grids, restarts in parts, series of steps and shared tables, on one process."""

import itertools
import unittest

import h5py
import numpy as np
from numpy.testing import assert_array_equal

import h5reader
from samples import CUBE, VECTOR, padded_block, sample, scratch, steps


class Grids(unittest.TestCase):
    def setUp(self):
        self.cube = h5reader.File(sample())["group/cube"]

    def test_each_block_lands_in_its_padded_array(self):
        for dims, halo, periods in (((2, 3, 1), 2, (True, False, False)),
                                    ((8, 1), (1, 6), (False, True)), ((3,), 0, False)):
            covered = np.zeros(CUBE.shape)
            for coords in itertools.product(*map(range, dims)):
                block = h5reader.Block(CUBE.shape[:len(dims)], dims, coords, halo=halo,
                                       periods=periods)
                covered[block.owned] += 1
                assert_array_equal(self.cube[block], padded_block(CUBE, block, periods, 0))
                assert_array_equal(self.cube[block][block.interior], CUBE[block.owned])
                out = np.full(self.cube[block].shape, -1, "f4", order="F")
                self.assertIs(self.cube.start_read(block, out=out).wait(), out)
                assert_array_equal(out, padded_block(CUBE, block, periods, -1))
            assert_array_equal(covered, 1)

    def test_without_a_communicator_the_grid_is_one_block(self):
        grid = h5reader.Grid(CUBE.shape, periods=True)
        self.assertEqual((grid.dims, grid.coords, grid.comm), ((1, 1, 1), (0, 0, 0), None))
        assert_array_equal(self.cube[grid.block(1)], np.pad(CUBE, 1, "wrap"))

    def test_the_decomposition_follows_the_shape(self):
        self.assertEqual(h5reader.decompose((40, 240, 30), 288), (4, 24, 3))
        self.assertEqual(h5reader.decompose((6, 18), 12, dims=(4, 0)), (4, 3))
        self.assertEqual(h5reader.Block([10], 2, 0, chunks=4).owned, (slice(0, 8),))

    def test_mistakes_are_named(self):
        block = h5reader.Block(CUBE.shape, 1, 0, halo=1)
        for text, action in (
                ("grid of", lambda: self.cube[h5reader.Block((7, 4), 1, 0)]),
                (r"\(9, 7, 8\)", lambda: self.cube.read(block, out=np.zeros(CUBE.shape))),
                ("halo is negative", lambda: h5reader.Block([5], 1, 0, halo=-1)),
                ("2 numbers for 1 axes", lambda: h5reader.Block([5], (1, 1), 0)),
                ("whole numbers", lambda: h5reader.Grid([5.5])),
                ("outside", lambda: h5reader.Block([5], 2, 2))):
            self.assertRaisesRegex(h5reader.Error, text, action)

    def test_parts_are_joined_at_their_origins(self):
        origins = [(0, 0, 0), (0, 2, 0), (4, 0, 0)]
        boxes = np.s_[:4, :2], np.s_[:4, 2:], np.s_[4:]
        paths = [scratch() / f"part{i}.h5" for i in range(3)]
        for path, box in zip(paths, boxes):
            with h5py.File(path, "w") as f:
                f["u"] = CUBE[box]
        reader = h5reader.Reader()
        assert_array_equal(reader.open_joined(paths, "u", origins=origins), CUBE)
        larger = reader.open_joined(paths, "u", origins=np.array(origins), shape=(8, 5, 6))
        assert_array_equal(larger, np.pad(CUBE, [(0, 1), (0, 0), (0, 0)]))
        for wrong in origins[:2], [(0, 0)] * 3, [(0, -1, 0)] * 3, []:
            self.assertRaises(ValueError, reader.open_joined, paths, "u", origins=wrong)


class Series(unittest.TestCase):
    def test_steps_and_their_values(self):
        with h5reader.Series(steps()) as series:
            self.assertEqual((series.layout, series.steps.tolist(), series.times.tolist()),
                             ("H5Part", [0, 5, 10], [0, 2.5, 5]))
            self.assertEqual(series.find_step(2.0), 5)
            self.assertEqual(series.value(series.steps[1], ".", "label"), "step 5")
            self.assertEqual(series.value(10, "origin", dtype="f4").tolist(), [10, 1, 2])
            self.assertEqual((series.varies("origin"), series.varies("x", "unit")), (True, False))
            self.assertLessEqual({(".", "label"), ("origin", None)}, set(series.names()))
            self.assertEqual(series.describe(5, "x")[:3], ((1000,), np.dtype("i4"), False))
            x = series.dataset(5, "x")
            assert_array_equal(x[::2], VECTOR[::2] + 5)
            self.assertEqual(x.attrs["unit"], "m")
            x.file.close()
            self.assertRaises(KeyError, series.value, 4, ".", "label")
            self.assertRaisesRegex(TypeError, "find_step", series.value, 2.5, ".", "label")
            self.assertRaisesRegex(h5reader.Error, "max_dataset_bytes", series.value, 5, "x")
        self.assertRaisesRegex(ValueError, "closed", series.find_step, 0)

    def test_options_reach_the_library(self):
        series = h5reader.Series(steps(), group_pattern="/Step#%T", max_dataset_bytes=4000)
        assert_array_equal(series.value(0, "x"), VECTOR)


class Shared(unittest.TestCase):
    def test_alone_the_values_are_private_and_outlive_their_file(self):
        with h5reader.File(sample()) as file:
            cube = file["group/cube"]
            rows = cube.read_shared([3, 1], dtype="f4")[1]
            self.assertTrue(cube.private_reason)
            self.assertEqual(file["triples"].read_shared().tolist(), [[1, 2, 3], [4, 5, 6]])
            self.assertEqual(file["empty"].read_shared().shape, (0, 3))
            for name in "words", "fixed", "ragged", "people":
                self.assertRaisesRegex(TypeError, "strings and sequences", file[name].read_shared)
        assert_array_equal(rows, CUBE[1])
        self.assertRaises(ValueError, rows.setflags, write=True)
