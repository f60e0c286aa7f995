"""What is accepted as a selection, and selections as sets."""

import unittest
from types import SimpleNamespace

import numpy as np
from numpy.testing import assert_array_equal

import h5reader
from h5reader import Selection
from samples import CUBE, VECTOR, sample


class Selections(unittest.TestCase):
    def setUp(self):
        self.file = h5reader.File(sample())
        self.addCleanup(self.file.close)

    def test_pairs_are_refused_since_they_could_be_ranges(self):
        for pairs in ([(0, 2), (3, 5)], [[0, 2]], np.array([[0, 2], [3, 5]]), [range(2), (3, 5)],
                      [[(0, 2)], [(3, 5)]]):
            self.assertRaisesRegex(h5reader.ArgumentError, "from_ranges", Selection, pairs)

    def test_what_cannot_be_meant_as_ranges_is_taken(self):
        self.assertEqual(list(Selection((0, 2))), [0, 2])
        self.assertEqual(list(Selection([range(2), range(3, 5)])), [0, 1, 3, 4])
        assert_array_equal(self.file["vector"][[(0, 2), (3, 5)]], VECTOR[[[0, 2], [3, 5]], ])

    def test_anything_with_ranges_selects_them_in_their_order(self):
        pairs = [[4, 6], [0, 1]]
        for other in SimpleNamespace(ranges=pairs), SimpleNamespace(ranges=lambda: pairs):
            self.assertEqual(list(Selection(other)), [4, 5, 0])
            assert_array_equal(self.file["vector"][other], VECTOR[[4, 5, 0]])
            assert_array_equal(self.file["group/cube"][1, 2, other], CUBE[1, 2, [4, 5, 0]])
        self.assertEqual(self.file["vector"][SimpleNamespace(ranges=[])].shape, (0,))

    def test_points_come_in_the_caller_s_order(self):
        random = np.random.default_rng(3)
        cube = self.file["group/cube"]
        for count in 0, 1, 3, 500:
            points = random.integers(-np.array(CUBE.shape), CUBE.shape, (count, 3), "i1")
            assert_array_equal(cube.read_points(points), CUBE[tuple(points.T)])
        self.assertEqual(cube.read_points([]).shape, (0,))
        out = np.zeros(2, "f4")
        self.assertIs(self.file["vector"].read_points([9, -1], out=out), out)
        assert_array_equal(out, VECTOR[[9, -1]])
        self.assertEqual(self.file["words"].read_points([[4], [0], [4]]).tolist(),
                         ["Zürich", "plain", "Zürich"])

    def test_a_mask_of_the_whole_shape(self):
        random = np.random.default_rng(4)
        for share in 0, 0.02, 0.5, 1:
            mask = random.random(CUBE.shape) < share
            assert_array_equal(self.file["group/cube"][mask], CUBE[mask])

    def test_boxes_are_each_what_their_key_gives_and_share_the_decoding(self):
        keys = [np.s_[1:5, 2:, 1:5], np.s_[6], np.s_[0:0], np.s_[::-2, [4, 0, 0]], np.s_[2, 3, 4],
                np.s_[1:5, 2:, 1:5], ...]
        with h5reader.Reader(cache_size=0).open(sample()) as file:
            for got, key in zip(file["group/cube"].read_boxes(keys), keys):
                self.assertEqual(got.tolist(), CUBE[key].tolist())
            self.assertEqual(file.statistics()["chunks_decoded"], 4 * 2 * 2)
        self.assertEqual(self.file["group/cube"].read_boxes([]), [])
        self.assertEqual([box.tolist() for box in self.file["triples"].read_boxes([1, [0]])],
                         [[4, 5, 6], [[1, 2, 3]]])

    def test_bad_points_masks_and_boxes_say_what_is_wrong(self):
        cube = self.file["group/cube"]
        for kind, words, action in (
                (IndexError, "7", lambda: cube.read_points([[7, 0, 0]])),
                (IndexError, "-6", lambda: cube.read_points([[0, -6, 0]])),
                (ValueError, r"\(n, 3\)", lambda: cube.read_points([[0, 0]])),
                (ValueError, r"\(n, 0\)", lambda: self.file["scalar"].read_points([])),
                (TypeError, "column_stack", lambda: cube.read_points(np.nonzero(CUBE < 0.3))),
                (IndexError, "mask", lambda: cube[np.ones((7, 5), bool)]),
                (IndexError, "9", lambda: cube.read_boxes([0, [9]])),
                (TypeError, "list of keys", lambda: cube.read_boxes(np.s_[:2, :2]))):
            with self.subTest(words):
                self.assertRaisesRegex(kind, words, action)

    def test_set_operations_agree_with_python_s(self):
        random = np.random.default_rng(2)
        for _ in range(50):
            a, b = (random.integers(0, 12, random.integers(9)).tolist() for _ in range(2))
            x, y = Selection(a), Selection(b)
            self.assertEqual([list(x | y), list(x & y), list(x - y), x == y],
                             [sorted({*a} | {*b}), sorted({*a} & {*b}), sorted({*a} - {*b}),
                              {*a} == {*b}])
        self.assertEqual(Selection([7, 1, 2, 1]).ranges().tolist(), [[1, 3], [7, 8]])
        self.assertEqual(len({Selection([2, 1]), Selection(range(1, 3))}), 1)
        self.assertRaisesRegex(TypeError, "list", lambda: x | [1])
