"""`h5reader run` stays out of the program's way."""

import os
import shutil
import signal
import subprocess
import unittest

from programs import COMMAND, DATA, FOLDER, PRELOAD, REPORT, Case, run

BOTH = [COMMAND, "run"], REPORT


class Command(Case):
    def test_the_arguments_and_the_exit_status_are_the_programs(self):
        for command in BOTH:
            done = run(*command, "sh", "-c", 'printf "%s|" "$@"; exit 3',
                       "sh", "--report", "a b", "")
            self.assertEqual((done.returncode, done.stdout), (3, "--report|a b||"))
            self.assertEqual(run(*command, "--", "sh", "-c", "kill -USR1 $$").returncode,
                             -signal.SIGUSR1)

    def test_it_says_nothing_unasked(self):
        self.assertEqual(run(COMMAND, "run", self.program("plain"), DATA).stderr, "")

    def test_a_signal_reaches_the_program_and_the_tally_is_removed(self):
        folder = FOLDER / "tallies"
        folder.mkdir()
        with subprocess.Popen([*REPORT, "sh", "-c", "echo ready; exec sleep 60"], text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                              env={**os.environ, "TMPDIR": str(folder)}) as process:
            process.stdout.readline()
            process.terminate()
            self.assertIn("no call of H5Dread reached h5reader", process.communicate(timeout=30)[1])
        self.assertEqual(process.returncode, -signal.SIGTERM)
        self.assertEqual(list(folder.iterdir()), [])

    def test_children_add_to_one_report(self):
        report = self.compare("sh", "-c", 'cd /; "$0" "$1" | cat; "$0" "$1"', self.program("plain"),
                              DATA)
        self.assertIn("served 6 reads of 1.3 MB\n", report)

    def test_it_may_be_installed_in_a_folder_with_a_blank(self):
        folder = FOLDER / "my libraries"
        folder.mkdir()
        for library in PRELOAD.parent.glob("libh5reader*.so*"):
            shutil.copy(library, folder)
        done = run(*REPORT, "sh", "-c", 'echo "$LD_LIBRARY_PATH"; "$0" "$1"', self.program("plain"),
                   DATA, LD_LIBRARY_PATH=str(folder))
        self.assertIn(f"{folder}:{folder}", done.stdout)
        self.assertIn("served 3 reads", done.stderr)

    def test_mistakes_are_named(self):
        for words, environment, status, text in (
                ([], {}, 2, "needs a program"),
                (["--repot", "true"], {}, 2, "--repot: no such flag"),
                (["true"], {"H5READER_OPTIONS": "thread=2"}, 2, "threads"),
                (["--report", FOLDER / "absent"], {}, 127, "absent: No such file"),
                ([DATA], {}, 126, "Permission denied")):
            done = run(COMMAND, "run", *words, **environment)
            self.assertEqual(done.returncode, status)
            self.assertIn(text, done.stderr)
            self.assertNotIn("served", done.stderr)
        self.assertIn("--report", run(COMMAND, "run", "--help").stdout)


if __name__ == "__main__":
    unittest.main()
