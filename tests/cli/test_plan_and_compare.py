"""h5reader plan and h5reader compare."""

import shlex
import unittest

import h5py

from command import LARGE, CommandTest, large
from samples import sample, scratch


class Planning(CommandTest):
    def test_the_prediction_equals_a_real_read(self):
        words = large(), "rows", ":, ::5000"
        for result in self.json("compare", *words, "--repeat", 1)["results"][:2]:
            plan = self.json("plan", *words, "-O", result["options"])
            self.assertEqual((plan["total"]["requests"], plan["total"]["bytes_read"]),
                             (result["requests"], result["bytes_read"]))
            self.assertEqual(sum(plan["map"]["bytes_read"]), result["bytes_read"])

    def test_the_ranks_shares_cover_the_selection_once(self):
        for key, deal in ("3:", 0), ("3:", 1), ("3:", 400), ("9::7", 5), ("::-999", 2):
            plan = self.json("plan", large(), "rows", f"1,{key}", "--ranks=7", "--nodes=2",
                             "-Obackend=collective", *[f"--deal={deal}"] * bool(deal))
            wanted = LARGE[1, slice(*(int(end) if end else None for end in key.split(":")))].nbytes
            self.assertEqual((plan["backend"], plan["total"]["bytes_wanted"]),
                             ("collective", wanted))
            self.assertLessEqual(plan["most"]["bytes_wanted"], wanted / 7 + 4 * max(deal, 1))

    def test_the_map_shows_what_is_touched(self):
        self.assertRegex(self.text("plan", large(), "rows", "1"), r"\|\.{9,}[-+]?#{9,}[-+]?\.+\|")

    def test_a_batch(self):
        plan = self.json("plan", sample(), "vector", ":10", "--with", "twin")
        self.assertEqual(plan["total"]["bytes_wanted"], 120)
        self.assert_fails(1, "differ in shape", "plan", sample(), "vector", "--with", "words")


class Comparing(CommandTest):
    def test_the_fastest_wins_whatever_the_environment_names(self):
        report = self.json("compare", sample(), "people", "--cold", "--try", "max_gap=0",
                           env={"H5READER_OPTIONS": "backend=aggregating"})
        ran = [each for each in report["results"] if "unavailable" not in each]
        self.assertEqual([each["backend"] for each in ran], ["serial", *["aggregating"] * 2])
        self.assertEqual(len({each["checksum"] for each in ran}), 1)
        self.assertEqual(report["winner"], min(ran, key=lambda each: each["seconds"])["options"])

    def test_each_run_starts_with_an_empty_cache(self):
        result = self.json("compare", sample(), "group/cube", "--repeat=2")["results"][0]
        self.assertEqual([result[key] for key in ("chunks_decoded", "cache_hits", "hdf5_reads")],
                         [4 * 2 * 2, 0, 0])

    def test_the_checksum_follows_the_values(self):
        checksums = {self.json("compare", sample(), "words", key, "--repeat=1")["results"][0]
                     ["checksum"] for key in ("[0,1]", "[1,0]", ":2")}
        self.assertEqual(len(checksums), 2)

    def test_the_last_line_can_be_pasted_into_a_shell(self):
        hint = "hint.note=it's$HOME"
        line = self.text("compare", sample(), "vector", "-O", hint).splitlines()[-1]
        self.assertEqual(shlex.split(line)[1].split(",backend=")[0], "H5READER_OPTIONS=" + hint)


class Limits(CommandTest):
    def test_a_selection_that_would_never_end_is_refused(self):
        path = scratch() / "vast.h5"
        with h5py.File(path, "w") as f:
            f.create_dataset("bytes", (2**31, 2**31), "u1", chunks=(1024, 1024))
            f.create_dataset("tiny chunks", (2**36,), "u1", chunks=(1,))
        for command in "plan", "compare":
            self.assert_fails(1, "at most", command, path, "bytes")
            self.assert_fails(1, "at most", command, path, "tiny chunks")
            self.assertTrue(self.json(command, path, "bytes", ":10, -10:"))


if __name__ == "__main__":
    unittest.main()
