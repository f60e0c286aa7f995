"""The command line itself: help, the manual's commands and exit statuses."""

import shlex
import unittest

from command import CommandTest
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


if __name__ == "__main__":
    unittest.main()
