"""One dataset name across several files."""

import functools
import unittest

import h5py
import numpy as np
from numpy.testing import assert_array_equal

from command import CommandTest
from samples import scratch

PARTS = {number: np.arange(6).reshape(2, 3) + 100 * number for number in (8, 9, 10)}


@functools.cache
def parts():
    for number, values in PARTS.items():
        with h5py.File(scratch() / f"part.{number}.h5", "w") as f:
            f["group/values"] = values
            f["uneven"] = np.zeros((1, number))
            if number != 9:
                f["rare"] = [number]
    return [scratch() / f"part.{number}.h5" for number in PARTS]


def pattern():
    return parts()[0].with_name("part.*.h5")


class Joined(CommandTest):
    def test_a_pattern_joins_in_numeric_order(self):
        whole = np.concatenate(list(PARTS.values()))
        assert_array_equal(self.array(pattern(), "group/values"), whole)
        assert_array_equal(self.array(pattern(), "group/values", "[5,0],1:"), whole[[5, 0], 1:])

    def test_a_list_joins_in_its_own_order(self):
        backwards = list(PARTS.values())[::-1]
        assert_array_equal(self.array("--join=1", *parts()[::-1], "group/values"),
                           np.concatenate(backwards, 1))
        assert_array_equal(self.array("--new-axis", *parts()[::-1], "group/values", "-2:"),
                           np.stack(backwards)[-2:])
        self.assert_fails(2, "--join", "read", *parts(), "group/values")

    def test_a_part_that_does_not_fit_is_named(self):
        self.assert_fails(1, "part.9.h5", "read", pattern(), "uneven")
        self.assert_fails(1, "part.9.h5", "read", pattern(), "rare")
        self.assertEqual(self.text("read", pattern(), "rare", "--skip-absent"), "8\n10\n")
        self.assert_fails(1, "none", "read", scratch() / "none*.h5", "rare")

    def test_no_part_is_written_to(self):
        with open(parts()[-1], "ab") as appended:
            self.assert_fails(2, "is an input", "read", pattern(), "group/values", stdout=appended)

    def test_ls_gives_the_joined_shape(self):
        for files, shape in ([pattern()], [6, 3]), (["--join=1", *parts()], [2, 9]):
            listed, = self.json("ls", *files, "group")["datasets"]
            self.assertEqual((listed["shape"], listed["layout"]), (shape, "joined"))


if __name__ == "__main__":
    unittest.main()
