"""h5reader ls and h5reader info."""

import unittest

import h5py

from command import HAS_MPI, CommandTest
from samples import sample, scratch


class Listing(CommandTest):
    def test_json(self):
        listed = {each["name"]: each for each in self.json("ls", sample())["datasets"]}
        self.assertEqual(listed["/group/cube"], {
            "name": "/group/cube", "shape": [7, 5, 6], "type": "float64", "layout": "chunked",
            "chunk_shape": [2, 3, 4], "filters": "shuffle,gzip", "fast_path": True,
            "slow_path_reason": None})
        self.assertEqual((listed["/scalar"]["shape"], listed["/null"]["shape"]), ([], None))

    def test_a_dataset_off_the_fast_path_says_why(self):
        with h5py.File(scratch() / "scaled.h5", "w") as f:
            f.create_dataset("values", data=range(10), scaleoffset=0)
        listed, = self.json("ls", scratch() / "scaled.h5")["datasets"]
        self.assertFalse(listed["fast_path"])
        self.assertIn("filter", listed["slow_path_reason"])

    def test_a_group_or_one_dataset_as_a_table(self):
        for name in "group", "group/", "group/cube":
            self.assertEqual(self.text("ls", sample(), name).splitlines()[1].split(),
                             "group/cube 7x5x6 float64 chunked 2x3x4 shuffle,gzip yes".split())

    def test_info(self):
        info = self.json("info")
        backends = {each["name"]: each for each in info["backends"]}
        self.assertEqual(bool(info["mpi_version"]), HAS_MPI)
        self.assertTrue(backends["serial"]["available"])
        self.assertIn("mpirun" if HAS_MPI else "MPI", backends["collective"]["reason"])
        text = self.text("info")
        self.assertIn({"name": "gzip", "filter_id": 1}, info["codecs"])
        for codec in info["codecs"]:
            self.assertRegex(text, f"{codec['name']} +{codec['filter_id']}\n")
        for option in info["options"]:
            self.assertIn(f"{option['name']}={option['default'] or ''}", text)
            self.assertIn(option["help"], text)


if __name__ == "__main__":
    unittest.main()
