"""Groups and attributes, used as h5py's are, and datasets joined across files."""

import os
import unittest

import h5py
import numpy as np
from numpy.testing import assert_array_equal

import h5reader
from samples import days, sample, scratch


def write_tree(path):
    with h5py.File(path, "w") as f:
        f["run/raw/counts"] = [1, 2, 3]
        f["run/gain"] = 2.5
        f["run/lost"] = h5py.SoftLink("/nowhere")
        f["top"] = [7]
        f.create_group("nothing inside")
        f.attrs["title"] = "Zürich"
        f["run"].attrs["steps"] = [4, 5]
        f["run/gain"].attrs["unit"] = "dB"
    return path


def walk(file):
    """A program written for h5py."""
    run = file["run"]
    visited = {}
    run.visititems(lambda name, item: visited.update({name: item.name}))
    return {
        "names": (list(file), list(run.keys()), len(run), len(file["nothing inside"])),
        "items": [(name, item and item.name) for name, item in run.items()],
        "values": [item is None for item in run.values()],
        "paths": (file.name, run.name, run["raw"].name, file["run/raw/"].name, run["/"].name),
        "data": (run["raw"]["counts"][1], run["raw/counts"][:].tolist(), run["/top"][0]),
        "in": ("raw" in run, "top" in run, "/top" in run, "raw/counts" in run),
        "get": (run.get("absent"), run.get("absent", 5), run.get("gain")[()]),
        "attrs": (dict(file.attrs), run.attrs["steps"].tolist(), list(run["gain"].attrs.items()),
                  "steps" in run.attrs, "unit" in run.attrs, run.attrs.get("unit", 0),
                  len(run["raw"].attrs)),
        "visit": (visited, file.visit(lambda name: name if "cou" in name else None)),
        "identity": (run == file["run"], run == run["raw"], len({run, file["/run"]}),
                     bool(file["nothing inside"]), run.file.filename)}


class Groups(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.path = write_tree(scratch() / "tree.h5")

    def test_a_program_for_h5py_gives_the_same(self):
        self.maxDiff = None
        with h5py.File(self.path, "r") as theirs, h5reader.File(self.path, "r") as ours:
            self.assertEqual(walk(ours), walk(theirs))

    def test_a_group_reads_a_batch_by_relative_paths(self):
        with h5reader.File(self.path) as file:
            got = file["run"].read_many(["raw/counts", "/top"], [0, 0])
            assert_array_equal([got["raw/counts"], got["/top"]], [[1, 1], [7, 7]])
            self.assertEqual(file["run/raw"].read_many(file["run/raw"])["counts"].tolist(),
                             [1, 2, 3])

    def test_what_is_missing_or_closed_is_an_error(self):
        with h5reader.File(self.path) as file:
            run = file["run"]
            self.assertRaisesRegex(KeyError, "/run/absent", run.__getitem__, "absent")
            self.assertRaisesRegex(KeyError, "absent", run.attrs.__getitem__, "absent")
            self.assertRaises(h5reader.WrongTypeError, file.open_datasets, ["run"])
        self.assertRaisesRegex(ValueError, "closed", list, run)

    def test_h5py_s_objects_and_modes_get_advice(self):
        with h5py.File(sample()) as theirs:
            for given in theirs, theirs["vector"]:
                self.assertRaisesRegex(TypeError, r"\.file\.filename", h5reader.File, given)
        self.assertRaisesRegex(ValueError, "only reads", h5reader.File, sample(), "r+")


class Joined(unittest.TestCase):
    def test_parts_follow_one_another_on_any_axis(self):
        paths, parts = days()
        reader = h5reader.Reader()
        for options, expected in (({}, np.concatenate(parts)),
                                  ({"axis": 1}, np.concatenate(parts, 1)),
                                  ({"axis": 2, "new_axis": True}, np.stack(parts, 2))):
            for given in paths, iter(paths), paths[0].with_name("day*.h5"):
                joined = reader.open_joined(given, "rain", **options)
                assert_array_equal(joined, expected)
                assert_array_equal(joined[1], expected[1])

    def test_it_names_its_parts_and_closes_with_its_file(self):
        paths, parts = days()
        before = len(os.listdir("/proc/self/fd"))
        joined = h5reader.Reader().open_joined([paths[2], sample(), paths[0]], "rain",
                                               skip_absent=True)
        self.assertEqual(joined.parts, [(str(paths[2]), range(2)), (str(paths[0]), range(2, 4))])
        self.assertEqual((joined.layout, joined.attrs["day"], joined[3, 0]), ("joined", 11, 3))
        assert_array_equal(joined.file["rain"], parts[2])
        self.assertEqual(joined.file["rain"].parts, [])
        joined.file.close()
        self.assertRaisesRegex(ValueError, "closed", joined.read)
        self.assertEqual(len(os.listdir("/proc/self/fd")), before)

    def test_a_part_that_does_not_fit_is_named(self):
        paths, _ = days()
        join = h5reader.Reader().open_joined
        self.assertRaisesRegex(h5reader.Error, "sample.h5", join, [paths[0], sample()], "rain")
        self.assertRaisesRegex(TypeError, "no order", join, set(paths), "rain")
        self.assertRaisesRegex(ValueError, "-1", join, paths, "rain", axis=-1)
