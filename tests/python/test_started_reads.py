"""Reads that go on while Python does something else."""

import gc
import io
import threading
import time
import unittest
import weakref

import numpy as np
from numpy.testing import assert_array_equal

import h5reader
from samples import CUBE, VECTOR, WORDS, sample
from test_loading import endless_chunks, run

SLOW_FILE = """
import io, os, sys, time, h5reader
class Slow(io.FileIO):
    delay = 0
    def readinto(self, view):
        time.sleep(self.delay)
        return super().readinto(view)
stream = Slow(sys.argv[1])
vector = h5reader.File(stream)["vector"]
stream.delay = 0.1
pending = vector.start_read()
"""


class StartedReads(unittest.TestCase):
    def test_several_are_waited_for_in_any_order_with_other_calls_between(self):
        for backend in "serial", "aggregating", "auto":
            with h5reader.Reader(backend=backend) as reader:
                file = reader.open(sample())
                padded = np.zeros((9, 7, 8), "f4")
                cube = file["group/cube"].start_read(out=padded[1:-1, 1:-1, 1:-1])
                words = file["words"].start_read([4, 0])
                batch = file.start_read_many(["vector", "people"], [1, 0])
                self.assertEqual(reader.open(sample())["vector"][3], VECTOR[3])
                self.assertEqual(batch.wait()["people"].tolist(), [("Émile", 7), ("Ada", 36)])
                while not words.done():
                    time.sleep(0.001)
                self.assertEqual(words.wait().tolist(), [WORDS[4], WORDS[0]])
                self.assertIs(cube.wait(), cube.wait())
                self.assertTrue(cube.done())
                assert_array_equal(padded, np.pad(CUBE, 1))

    def test_a_failure_comes_from_each_wait(self):
        pending = h5reader.File(sample())["vector"].start_read(dtype="u1")
        for _ in range(2):
            self.assertRaisesRegex(h5reader.ConversionError, "-7", pending.wait)

    def test_closing_completes_it(self):
        for closed in "view", "file", "reader":
            reader = h5reader.Reader()
            file = reader.open(io.BytesIO(sample().read_bytes()))
            view = file.view()
            pending = file.start_read_many([view["ragged"], "fixed"])
            {"view": view, "file": file, "reader": reader}[closed].close()
            ragged, fixed = pending.wait().values()
            self.assertEqual((ragged[0].tolist(), fixed[1]), ([1, 2, 3], "full!"))

    def test_a_dropped_one_completes_and_leaves_nothing_behind(self):
        for in_a_cycle in False, True:
            out = np.zeros(CUBE.shape)
            view = out[...]
            holder = [h5reader.File(sample())["group/cube"].start_read(out=view)]
            holder.append(holder if in_a_cycle else None)
            view = weakref.ref(view)
            del holder
            gc.collect()
            assert_array_equal(out, CUBE)
            self.assertIsNone(view())

    def test_two_threads_may_wait(self):
        pending = h5reader.File(sample())["vector"].start_read()
        results = []
        other = threading.Thread(target=lambda: results.append(pending.wait()))
        other.start()
        assert_array_equal(pending.wait(), VECTOR)
        other.join()
        assert_array_equal(results[0], VECTOR)

    def test_python_may_exit_while_a_file_object_is_being_read(self):
        done = run(SLOW_FILE)
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_a_forked_child_gets_the_values_too(self):
        done = run(SLOW_FILE + "child = os.fork()\n"
                               "if child: os.wait()\n"
                               "print(pending.wait().sum(), vector[1])")
        self.assertEqual((done.stdout, done.returncode), (f"{VECTOR.sum()} {VECTOR[1]}\n" * 2, 0))

    def test_ctrl_c_stops_the_wait_and_the_read(self):
        path = endless_chunks()
        done = run(f"""
import signal, h5reader
with h5reader.Reader(threads=1).open({str(path)!r}) as file:
    pending = file["rows"].start_read((..., -1))
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    for expected in KeyboardInterrupt, h5reader.Error:
        try:
            pending.wait()
        except expected as error:
            print(getattr(error, "status", None) == h5reader.Status.INTERRUPTED)
    print(file.statistics()["bytes_read"] < {path.stat().st_size / 2}, file["rows"][-1, -1])
""")
        self.assertEqual((done.stdout, done.stderr), ("False\nTrue\nTrue 0\n", ""))
