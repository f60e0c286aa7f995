"""Reading into the caller's arrays: any view, h5py's read_direct, and fields."""

import tracemalloc
import unittest
from unittest import mock

import h5py
import numpy as np
from numpy.testing import assert_array_equal

import h5reader
from h5reader._library import lib
from samples import CUBE, RECORDS, VECTOR, WORDS, sample, scratch, tall_chunks


def random_view(random, shape, dtype):
    """A padded, stepped, reversed and transposed view, and a function that takes the same view."""
    order = random.permutation(len(shape))
    steps = random.choice([1, 1, 2, -1, -3], len(shape))
    whole = np.full([shape[k] * abs(step) + 2 for k, step in zip(order, steps)], 77, dtype)

    def view(array):
        inside = array[(slice(1, -1),) * len(shape) + (...,)]
        return inside[(*(slice(None, None, step) for step in steps), ...)].transpose(
            np.argsort(order))
    return whole, view


class Outputs(unittest.TestCase):
    def setUp(self):
        self.file = h5reader.File(sample())
        self.addCleanup(self.file.close)

    def test_any_view_is_filled_and_nothing_around_it(self):
        random = np.random.default_rng(1)
        for name, key, dtype in 20 * (
                ("group/cube", ..., "f8"), ("group/cube", (slice(1, 6), [4, 0, 4], None), "f4"),
                ("group/cube", (2, 3, 4), "f8"), ("vector", [[5, 1, 5], [0, 9, 999]], "i8"),
                ("triples", ..., "f4"), ("words", [[4, 0], [1, 4]], "O"), ("words", [0, 3], "S9"),
                ("fixed", [[2, 0], [1, 1]], "S5"), ("complex", [1, 0, 1], "c16"),
                ("empty", ..., "i4")):
            values = self.file[name].read(key, dtype=None if name == "triples" else dtype)
            whole, view = random_view(random, values.shape, dtype)
            expected = whole.copy()
            view(expected)[...] = values
            out = view(whole)
            self.assertIs(self.file[name].read(key, out=out), out)
            assert_array_equal(whole, expected, f"{name} with strides {out.strides}")

    def test_a_view_needs_no_array_in_between(self):
        rows = h5reader.File(tall_chunks())["rows"]
        padded = np.zeros((5, 2**20 + 2), "f4", order="F")
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        rows.read(out=padded[1:-1, 1:-1])
        self.assertLess(tracemalloc.get_traced_memory()[1], 2**16)
        self.assertEqual(padded.sum(), 3 * 2**20)

    def test_a_view_that_overlaps_itself_is_refused(self):
        out = np.lib.stride_tricks.as_strided(np.zeros(4), (4,), (0,))
        self.assertRaisesRegex(ValueError, "overlap", self.file["vector"].read, slice(4), out=out)

    def test_a_long_list_of_datasets_is_read_with_few_of_them_open(self):
        names = ["./" * i + "vector" for i in range(600)]
        out = np.zeros((2, len(names)))
        with mock.patch.object(lib, "h5reader_read_many", wraps=lib.h5reader_read_many) as call:
            self.file.read_many({name: [i, 0] for i, name in enumerate(names)},
                                out=dict(zip(names, out.T)))
        self.assertEqual([each.args[2] for each in call.call_args_list], [256, 256, 88])
        assert_array_equal(out, [VECTOR[:600], VECTOR[[0] * 600]])

    def test_a_file_that_is_rewritten_while_open_has_its_own_exception(self):
        path = scratch() / "rewritten.h5"
        with h5py.File(path, "w") as f:
            f["x"] = np.arange(2**17)
        x = h5reader.File(path)["x"]
        with open(path, "r+b") as stream:
            stream.write(bytes(2**21))
        self.assertRaises(h5reader.ChangedError, x.read)

    def test_read_direct_does_what_h5py_s_does(self):
        s = np.s_
        with h5py.File(sample()) as theirs:
            for name, shape, dtype, source, place in (
                    ("group/cube", CUBE.shape, "f8", None, None),
                    ("group/cube", (9, 9), "f4", s[2, :, 1:4], s[1:6, ::3]),
                    ("group/cube", (3, 6), "f2", s[1, 2], None),
                    ("vector", (9,), ">i8", s[5:8], s[[0, 4, 7]]),
                    ("vector", (9,), "f8", s[5], s[2]),
                    ("scalar", (), "f4", None, None),
                    ("fixed", (4,), "S5", s[:2], s[1:3]),
                    ("records", (3,), RECORDS.dtype, None, s[1:])):
                got, expected = np.zeros(shape, dtype), np.zeros(shape, dtype)
                self.assertIsNone(self.file[name].read_direct(got, source, place))
                theirs[name].read_direct(expected, source, place)
                assert_array_equal(got, expected, name)

    def test_read_direct_changes_no_value_silently(self):
        for dtype in "u1", ">u2":
            self.assertRaises(h5reader.ConversionError, self.file["vector"].read_direct,
                              np.zeros(len(VECTOR), dtype))
        self.assertRaises(ValueError, self.file["vector"].read_direct, np.zeros(7))

    def test_fields_are_chosen_as_in_h5py(self):
        with h5py.File(sample()) as theirs:
            for choose in (lambda d: d["x", "id"], lambda d: d["pair", "x", 1],
                           lambda d: d[:1, "x"], lambda d: d[0, "pair"],
                           lambda d: d.fields("id")[1], lambda d: d.fields(["x"])[...],
                           lambda d: np.asarray(d.fields(["pair", "id"]))):
                got, expected = choose(self.file["records"]), choose(theirs["records"])
                self.assertEqual((type(got), got.dtype), (type(expected), expected.dtype))
                assert_array_equal(got, expected)
        self.assertEqual(self.file["people"]["age", "name", [1, 1]].tolist(), [(7, "Émile")] * 2)
        self.assertEqual(self.file["words"][4], WORDS[4])

    def test_several_fields_decode_each_chunk_once(self):
        with h5py.File(scratch() / "records.h5", "w") as f:
            f.create_dataset("r", data=RECORDS.repeat(500), chunks=(100,), compression=1)
        file = h5reader.File(scratch() / "records.h5")
        assert_array_equal(file["r"]["id", "x", "pair"]["x"], RECORDS["x"].repeat(500))
        self.assertEqual(file.statistics()["chunks_decoded"], 10)

    def test_fields_fill_the_caller_s_records(self):
        out = np.ones(2, [("x", "f4"), ("kept", "u1"), ("id", "i8")])
        self.file["records"].fields(["id", "x"]).read(out=out)
        self.assertEqual(out.tolist(), [(0.5, 1, 1), (1.5, 1, -2)])

    def test_wrong_fields_are_named(self):
        records = self.file["records"]
        self.assertRaisesRegex(KeyError, "nothing", records.__getitem__, ("x", "nothing"))
        self.assertRaisesRegex(ValueError, "empty", records.fields, [])
        self.assertRaisesRegex(ValueError, "id, x", records.fields(["id", "x"]).read,
                               out=np.zeros(2))
