"""What is accepted as a selection, and selections as sets."""

import unittest
import warnings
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

    def test_pairs_are_still_ids_but_with_a_warning(self):
        for pairs in [(0, 2), (3, 5)], [[0, 2], [3, 5]], np.array([[0, 2], [3, 5]]):
            with self.assertWarnsRegex(UserWarning, "from_ranges") as caught:
                self.assertEqual(list(Selection(pairs)), [0, 2, 3, 5])
            self.assertEqual(caught.filename, __file__)

    def test_what_cannot_be_meant_as_ranges_gets_no_warning(self):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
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
