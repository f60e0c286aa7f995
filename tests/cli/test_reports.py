"""ls, info, plan and compare, and the command line itself."""

import shlex
import unittest

from command import HAS_MPI, LARGE, CommandTest, large
from samples import manual_blocks, manual_folder, sample


class Usage(CommandTest):
    def test_help_and_version(self):
        self.assertIn("compare FILE DATASET", self.text("--help"))
        self.assertIn("--ranks N", self.text("plan", "-h"))
        self.assertRegex(self.text("--version"), r"^h5reader \d+\.\d+\.\d+\n$")

    def test_the_manual_s_commands_run(self):
        (manual_folder() / "edges.txt").write_text("900\n3\n")
        for line in manual_blocks("command-line.md", "sh")[0].splitlines():
            self.output(*shlex.split(line.partition("h5reader ")[2]), cwd=manual_folder())

    def test_a_wrong_command_line_exits_with_2(self):
        for message, *words in (
                ("name a command",), ("unknown command 'cat'", "cat"), ("usage", "read", sample()),
                ("'--fast'", "info", "--fast"), ("no flag --cold", "info", "--cold"),
                ("needs a value", "read", "a", "b", "-o"), ("'0'", "plan", "a", "b", "-n0"),
                ("twice", "ls", "a", "-Oa=1", "-Ob=2"), ("format", "read", "a", "b", "-f", "xls"),
                ("max_gap", "ls", sample(), "-O", "max_gop=1")):
            self.assert_fails(2, message, *words)

    def test_a_bad_file_or_name_exits_with_1(self):
        self.assert_fails(1, "absent.h5", "ls", "absent.h5")
        self.assert_fails(1, "HDF5", "ls", __file__)
        self.assert_fails(1, "nothing", "ls", sample(), "nothing")
        for command in "read", "plan", "compare":
            self.assert_fails(1, "group", command, sample(), "group")


class Listing(CommandTest):
    def test_json(self):
        listed = {each["name"]: each for each in self.json("ls", sample())["datasets"]}
        self.assertEqual(listed["/group/cube"], {
            "name": "/group/cube", "shape": [7, 5, 6], "type": "float64", "layout": "chunked",
            "chunk_shape": [2, 3, 4], "filters": "shuffle,gzip", "fast_path": True,
            "slow_path_reason": None})
        self.assertFalse(listed["/words"]["fast_path"])
        self.assertEqual((listed["/scalar"]["shape"], listed["/null"]["shape"]), ([], None))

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
        for option in info["options"]:
            self.assertIn(f"{option['name']}={option['default'] or ''}", text)
            self.assertIn(option["help"], text)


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

    def test_the_checksum_follows_the_values(self):
        checksums = {self.json("compare", sample(), "words", key, "--repeat=1")["results"][0]
                     ["checksum"] for key in ("[0,1]", "[1,0]", ":2")}
        self.assertEqual(len(checksums), 2)

    def test_the_last_line_can_be_pasted_into_a_shell(self):
        hint = "hint.note=it's$HOME"
        line = self.text("compare", sample(), "vector", "-O", hint).splitlines()[-1]
        self.assertEqual(shlex.split(line)[1].split(",backend=")[0], "H5READER_OPTIONS=" + hint)


if __name__ == "__main__":
    unittest.main()
