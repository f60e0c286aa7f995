"""The module on one process, against NumPy and h5py."""

import copy
import gc
import multiprocessing
import os
import pickle
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
from numpy.testing import assert_array_equal

import h5reader
from samples import CUBE, RECORDS, VECTOR, WORDS, sample, scratch, tall_chunks


def random_item(random, extent):
    def end():
        return None if random.random() < 0.3 else int(random.integers(-extent - 2, extent + 3))
    return [int(random.integers(-extent, extent)),
            slice(end(), end(), [None, 1, 2, 9, -1, -3][random.integers(6)]),
            random.integers(-extent, extent, random.integers(6)).tolist(),
            random.integers(0, extent, (2, 2)).astype(">u2"),
            random.random(extent) < 0.5][random.integers(5)]


def one_axis_at_a_time(array, key):
    for axis in reversed(range(len(key))):
        array = array[(slice(None),) * axis + (key[axis],)]
    return array


class Reading(unittest.TestCase):
    def setUp(self):
        self.file = h5reader.make_default_reader().open(sample())
        self.addCleanup(self.file.close)

    def assert_same(self, got, expected):
        self.assertEqual((got.shape, got.dtype), (expected.shape, expected.dtype))
        assert_array_equal(got, expected)

    def test_random_keys_select_what_numpy_does(self):
        random = np.random.default_rng(1)
        for reader in h5reader.make_default_reader(), h5reader.make_aggregating_reader():
            cube = reader.open(sample())["group/cube"]
            for _ in range(300):
                key = tuple(random_item(random, n) for n in CUBE.shape[:random.integers(4)])
                with self.subTest(key=key):
                    self.assert_same(cube[key], one_axis_at_a_time(CUBE, key))

    def test_other_keys(self):
        for key in (..., 2), (1, ..., None), (None, 0), range(5, 0, -2), range(-2, 3), np.int8(-1):
            self.assert_same(self.file["group/cube"][key], CUBE[key])
        vector = self.file["vector"]
        self.assert_same(vector[np.array([-1, 5], "i1")], VECTOR[[-1, 5]])
        self.assert_same(vector[np.arange(40)[::-3]], VECTOR[39::-3])
        self.assert_same(vector[[np.uint64(7), -1]], VECTOR[[7, -1]])
        self.assert_same(vector[3::2**70], VECTOR[3:4])
        self.assert_same(np.asarray(vector), VECTOR)
        self.assertEqual(list(vector), VECTOR.tolist())

    def test_a_row_or_a_slice_alone_is_what_it_is_in_a_tuple(self):
        keys = 0, -1, np.uint8(1), np.int8(-2), slice(None), slice(1, 9), slice(1, 1), slice(-1, 0)
        for name in "vector twin group/cube flags complex halves triples colours".split():
            dataset = self.file[name]
            for key in keys:
                with self.subTest(name=name, key=key):
                    self.assertIs(type(dataset[key]), type(dataset[key, ]))
                    self.assert_same(dataset[key], dataset[key, ])
            for key in len(dataset), -len(dataset) - 1, np.uint64(2**64 - 1):
                self.assertRaises(h5reader.BoundsError, dataset.__getitem__, key)

    def test_selections_serve_many_reads(self):
        selection = h5reader.Selection.from_ranges([(8, 10), (0, 2), (9, 10)])
        self.assertEqual(list(copy.deepcopy(selection)), [8, 9, 0, 1, 9])
        self.assertEqual(list(h5reader.Selection.from_ranges([range(8, 10), range(5, 3), (0, 1)])),
                         [8, 9, 0])
        self.assert_same(self.file["vector"][selection], VECTOR[[8, 9, 0, 1, 9]])
        self.assert_same(self.file["group/cube"][0, 1, h5reader.Selection([5, 0])],
                         CUBE[0, 1, [5, 0]])

    def test_numbers_read_as_h5py_reads_them(self):
        with h5py.File(sample()) as expected:
            for name in "scalar empty extremes doubles flags complex triples".split():
                self.assert_same(self.file[name][()], expected[name][()])
        self.assert_same(self.file["twin"][:], VECTOR.astype("i8") + 1)
        self.assertEqual(self.file["halves"][:].tolist(), [0.5, -3, 65504])
        self.assertEqual(self.file["null"][...].shape, (0,))

    def test_strings_enums_and_sequences(self):
        self.assertEqual(self.file["words"][::-1].tolist(), WORDS[::-1])
        self.assertEqual(self.file["words"][4], "Zürich")
        self.assertEqual(self.file["fixed"][:].tolist(), ["ab", "full!", "caf\udce9"])
        colours = self.file["colours"]
        self.assertEqual(colours.enum, {"red": -1, "blue": 2})
        self.assertEqual(colours[:].tolist(), [2, -1, 2])
        self.assertEqual(colours.read(dtype=str).tolist(), ["blue", "red", "blue"])
        self.assertEqual([row.tolist() for row in self.file["ragged"][[2, 1, 0, 0]]],
                         [[4], [], [1, 2, 3], [1, 2, 3]])

    def test_compounds(self):
        records = self.file["records"][::-1]
        for name in "id", "x", "pair":
            self.assert_same(records[name], RECORDS[name][::-1])
            self.assert_same(self.file["records"][name], RECORDS[name])
        self.assertEqual(records["tag"].tolist(), ["two", "one"])
        self.assertEqual(self.file["people"][[1, 0]].tolist(), [("Émile", 7), ("Ada", 36)])
        self.assertEqual(self.file["people"].field("name")[1], "Émile")

    def test_batches(self):
        got = self.file.read_many(["vector", "twin"], [9, 2, 2], dtype="f8")
        self.assert_same(got["twin"], VECTOR[[9, 2, 2]] + 1.0)
        got = self.file.read_many({"vector": slice(3), "group/cube": (1, 2), "words": [0]})
        self.assert_same(got["vector"], VECTOR[:3])
        self.assert_same(got["group/cube"], CUBE[1, 2])
        self.assertEqual(got["words"].tolist(), ["plain"])

    def test_a_batch_fills_a_structured_array(self):
        out = np.zeros(3, [("kept", "u1"), ("vector", "f8"), ("words", "O"), ("twin", "i2")])
        self.file.read_many(["vector", "twin", "words"], [4, 0, 4], out=out)
        self.assertEqual(out.tolist(), [(0, 5, "Zürich", 6), (0, -7, "plain", -6),
                                        (0, 5, "Zürich", 6)])

    def test_a_wrong_output_is_refused(self):
        for out in (np.zeros(5), np.zeros(4, ">i4"), [0] * 4, np.broadcast_to(np.zeros(1), 4)):
            self.assertRaises(h5reader.Error, self.file["vector"].read, slice(4), out=out)

    def test_description(self):
        cube = self.file["group/cube"]
        self.assertEqual((cube.shape, len(cube), cube.chunks, cube.filters, cube.layout),
                         ((7, 5, 6), 7, (2, 3, 4), ("shuffle", "gzip"), "chunked"))
        self.assertIsNone(cube.slow_path_reason)
        self.assertEqual(self.file.members("group"), {"cube": "dataset"})
        self.assertEqual(self.file.members(recursive=True)["group/cube"], "dataset")
        self.assertEqual(("group" in self.file, "nothing" in self.file), (True, False))
        attributes = self.file["vector"].attributes()
        self.assertEqual((attributes["unit"], attributes["scale"].tolist()), ("mV", [1.5, 2.5]))

    def test_statistics(self):
        self.file["vector"][:10]
        self.assertEqual(self.file.statistics()["bytes_wanted"], 40)
        self.assertEqual(self.file.job_statistics()["total"]["bytes_wanted"], 40)

    def test_iterating_decodes_each_chunk_once(self):
        with h5reader.Reader().open(tall_chunks()) as file:
            self.assertEqual([row.sum() for row in file["rows"]], [2**20] * 3)
            self.assertEqual(file.statistics()["chunks_decoded"], 8)

    def test_errors_are_the_exceptions_a_caller_expects(self):
        vector = self.file["vector"]
        for kind, words, action in (
                (IndexError, "1000", lambda: vector[[1, 1000]]),
                (IndexError, "-1001", lambda: vector[[-1001]]),
                (IndexError, "vector", lambda: vector[2**64 + 1]),
                (IndexError, "vector", lambda: vector[range(2**50)]),
                (IndexError, "vector", lambda: vector[range(2**70, 0, -1)]),
                (IndexError, "vector", lambda: vector[range(-5, 2**50)]),
                (TypeError, "not a set", lambda: vector[{1, 2}]),
                (ValueError, "step", lambda: h5reader.Selection.from_ranges([range(0, 4, 2)])),
                (IndexError, "too many", lambda: vector[0, 0]),
                (IndexError, "mask", lambda: vector[[True]]),
                (TypeError, "integers", lambda: vector[[1.5]]),
                (TypeError, "list of names", lambda: self.file.read_many("vector")),
                (ValueError, "vector", lambda: vector.read(dtype="u4")),
                (ValueError, "NUL", lambda: self.file["vector\0s"]),
                (ValueError, "max_gap", lambda: h5reader.Reader(max_gop=1)),
                (ValueError, "max_gap", lambda: h5reader.Reader(options="max_gop=1")),
                (KeyError, "nothing", lambda: self.file["nothing"]),
                (FileNotFoundError, "absent.h5", lambda: self.file.reader.open("absent.h5")),
                (OSError, "test_datasets", lambda: self.file.reader.open(__file__))):
            with self.subTest(words), self.assertRaisesRegex(kind, words) as caught:
                action()
            self.assertIsInstance(caught.exception, h5reader.Error)

    def test_threads_share_a_dataset(self):
        cube = self.file["group/cube"]
        with ThreadPoolExecutor(4) as pool:
            assert_array_equal(list(pool.map(cube.read, list(range(7)) * 9)), list(CUBE) * 9)


class Lifetime(unittest.TestCase):
    def test_a_dataset_keeps_its_file_and_collection_closes_both(self):
        path = sample()
        before = len(os.listdir("/proc/self/fd"))
        vector = h5reader.Reader().open(path)["vector"]
        gc.collect()
        self.assertEqual(vector[1], VECTOR[1])
        del vector
        self.assertEqual(len(os.listdir("/proc/self/fd")), before)

    def test_closing_releases_the_file_and_what_was_opened_from_it(self):
        path = scratch() / "rewritten ü.h5"
        for value in 1, 2:
            with h5py.File(path, "w") as written:
                written["value"] = value
            with h5reader.Reader(backend="aggregating", strict=True) as reader:
                dataset = reader.open(path)["value"]
                self.assertEqual(dataset[()], value)
            self.assertRaisesRegex(ValueError, "closed", dataset.read)
            reader.close()

    def test_a_forked_process_reads_and_closes_what_it_inherits(self):
        with h5reader.Reader(threads=2) as reader:
            cube = reader.open(sample())["group/cube"]
            cube.read()

            def work():
                assert_array_equal(cube, CUBE)
                reader.close()
            child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
            child.start()
            child.join(60)
            self.assertEqual(child.exitcode, 0)
            assert_array_equal(cube, CUBE)

    def test_sending_a_handle_to_another_process_says_what_to_do(self):
        with h5reader.Reader().open(sample()) as file:
            for each in file.reader, file, file["vector"]:
                self.assertRaisesRegex(TypeError, "open it again", pickle.dumps, each)

    def test_without_a_communicator_a_collective_reader_is_serial(self):
        with h5reader.make_collective_reader(None, False, True) as reader:
            file = reader.open(sample())
            self.assertEqual((file.backend, reader.rank_count), ("serial", 1))
            self.assertIn("MPI", file.fallback_reason)
        self.assertRaises(TypeError, h5reader.make_collective_reader, 0)


def as_plain(value):
    """Nested lists in which h5py's bytes and our strings, and two NaNs, compare equal."""
    if isinstance(value, (np.ndarray, np.generic)):
        return as_plain(value.tolist())
    if isinstance(value, (list, tuple)):
        return [as_plain(part) for part in value]
    if isinstance(value, str):
        return value.encode("utf-8", "surrogateescape")
    return "nan" if value != value else value


@unittest.skipUnless(os.environ.get("H5READER_TEST_DATA"), "no public files")
class PublicFiles(unittest.TestCase):
    def test_every_type_reads_as_h5py_reads_it(self):
        folder = Path(os.environ["H5READER_TEST_DATA"], "formats-jhdf")
        for pattern in "compound", "enum", "vlen", "string", "float_special", "bitfield":
            path, = folder.glob(f"*{pattern}*")
            with h5py.File(path) as expected, h5reader.Reader().open(path) as file:
                for name, kind in file.members(recursive=True).items():
                    if kind == "dataset":
                        with self.subTest(file=path.name, name=name):
                            self.assertEqual(as_plain(file[name][()]), as_plain(expected[name][()]))
