"""h5reader read: slices, formats and outputs."""

import csv
import io
import os
import pty
import shutil
import signal
import subprocess
import unittest

import h5py
import numpy as np
from numpy import s_
from numpy.testing import assert_array_equal

from command import COMMAND, LARGE, CommandTest, large
from samples import CUBE, FLOATS, RECORDS, VECTOR, WORDS, sample, scratch, tall_chunks


class Slices(CommandTest):
    def test_they_select_what_numpy_does(self):
        for text, key in {
                "": ..., "-1": -1, "-3:": s_[-3:], "2,3,4": s_[2, 3, 4], "::-1": s_[::-1],
                " 1 : 6 : 2 , -2:0:-2 ,": s_[1:6:2, -2:0:-2], "...,1": s_[..., 1], "5:2": s_[5:2],
                "0,...,[5,-6,5]": s_[0:1, :, [5, 0, 5]], "[6,0]": [6, 0], "[]": [],
                "[1:3, 0]": s_[1:3, 0], "[[4,2],:]": [4, 2], "99:-99:-4": s_[99:-99:-4],
                ":-1:-1": s_[:-1:-1], "-8::-1": s_[-8::-1], ":" + "9" * 30: s_[:]}.items():
            expected = CUBE[key][0] if text.startswith("0,...") else CUBE[key]
            with self.subTest(text):
                got = self.array(sample(), "group/cube", text)
                self.assertEqual((got.shape, got.tolist()), (expected.shape, expected.tolist()))

    def test_bad_ones_name_the_cause(self):
        for text, code, message in (("1-5", 2, "character 2"), ("::0", 2, "step is 0"),
                                    ("[1,2", 2, "expected"), ("1.5", 2, "expected"),
                                    ("1000", 1, "1000 is outside"), ("[-1001]", 1, "-1001"),
                                    ("1,2,3", 1, "goes in brackets")):
            self.assert_fails(code, message, "read", sample(), "vector", text)


class Formats(CommandTest):
    def test_text(self):
        for name, key, expected in (
                ("vector", ":3", "-7\n-4\n-1\n"), ("scalar", "", "2.5\n"), ("null", "", ""),
                ("group/cube", "0,:2,:2", "0\t0.125\n0.75\t0.875\n"), ("singles", "0", "0.1\n"),
                ("words", "2", "two\\nlines\n"), ("colours", ":2", "blue\nred\n"),
                ("records", "1", "-2\t1.5\ttwo\t[3,4]\n")):
            self.assertEqual(self.text("read", sample(), name, key), expected)

    def test_floats_read_back_exactly(self):
        for name, dtype in ("doubles", "f8"), ("singles", "f4"):
            printed = np.array(self.text("read", sample(), name).split(), dtype)
            self.assertEqual(printed.tobytes(), FLOATS.astype(dtype).tobytes())

    def test_csv_keeps_text_as_text(self):
        def rows(name):
            return list(csv.reader(io.StringIO(self.text("read", sample(), name, "-f", "csv"))))
        self.assertEqual(rows("words"), [[word.replace("=", "'=")] for word in WORDS])
        self.assertEqual(rows("records"), [["id", "x", "tag", "pair"], ["1", "0.5", "one", "[1,2]"],
                                           ["-2", "1.5", "two", "[3,4]"]])

    def test_json(self):
        self.assertEqual(self.json("read", sample(), "group/cube"), {
            "dataset": "group/cube", "type": "float64", "shape": [7, 5, 6],
            "values": CUBE.tolist()})
        for name, expected in {
                "words": WORDS, "fixed": ["ab", "full!", "café"], "scalar": 2.5, "empty": [],
                "extremes": [0, 2**64 - 1], "ragged": [[1, 2, 3], [], [4]],
                "doubles": [*FLOATS[:5], "inf", "-inf", "nan"],
                "people": [{"name": "Ada", "age": 36}, {"name": "Émile", "age": 7}]}.items():
            self.assertEqual(self.json("read", sample(), name)["values"], expected)

    def test_json_of_no_elements_keeps_its_shape(self):
        for text, key in {":3,:0,0": s_[:3, :0, 0], "...,:0": s_[..., :0], ":0": s_[:0]}.items():
            self.assertEqual(self.json("read", sample(), "group/cube", text)["values"],
                             CUBE[key].tolist())

    def test_fixed_strings_lose_their_padding(self):
        path = scratch() / "padded.h5"
        cases = {"spaces": (h5py.h5t.STR_SPACEPAD, b"Na      ", b"Na"),
                 "ended": (h5py.h5t.STR_NULLTERM, b"Na\0rogen", b"Na"),
                 "padded": (h5py.h5t.STR_NULLPAD, b"a\0b", b"a\0b")}
        with h5py.File(path, "w") as f:
            for name, (padding, stored, _) in cases.items():
                string, record = h5py.h5t.C_S1.copy(), h5py.h5t.create(h5py.h5t.COMPOUND, 8)
                string.set_size(8)
                string.set_strpad(padding)
                record.insert(b"name", 0, string)
                for suffix, kind in ("", string), (" record", record):
                    made = f.create_dataset(name + suffix, (1,), h5py.Datatype(kind))
                    made.id.write(h5py.h5s.ALL, h5py.h5s.ALL, np.array([stored], "S8"), kind)
        for name, (_, _, text) in cases.items():
            self.assertEqual(self.array(path, name).tolist(), [text])
            self.assertEqual(self.array(path, name + " record").tolist(), [(text,)])
            self.assertEqual(self.json("read", path, name + " record")["values"],
                             [{"name": text.decode()}])

    def test_npy(self):
        with h5py.File(sample()) as expected:
            for name in "twin", "scalar", "empty", "fixed", "colours", "triples", "halves":
                assert_array_equal(self.array(sample(), name), expected[name][()])
            for name in "flags", "complex":
                got = self.array(sample(), name)
                self.assertEqual((got.dtype, got.tolist()),
                                 (expected[name].dtype, expected[name][()].tolist()))
        records = self.array(sample(), "records")
        self.assertEqual(records.dtype.names, RECORDS.dtype.names)
        assert_array_equal(records.astype(RECORDS.dtype), RECORDS)
        self.assert_fails(1, "variable length", "read", sample(), "words", "-f", "npy")

    @unittest.skipUnless(hasattr(h5py.h5t, "COMPLEX_IEEE_F32LE"), "needs HDF5 2")
    def test_npy_of_hdf5_s_own_complex_type(self):
        path, values = scratch() / "complex.h5", np.array([1 + 2j, 3 - 4j], "c8")
        kind = h5py.h5t.COMPLEX_IEEE_F32LE
        with h5py.File(path, "w") as f:
            made = h5py.h5d.create(f.id, b"values", kind, h5py.h5s.create_simple((2,)))
            made.write(h5py.h5s.ALL, h5py.h5s.ALL, values, kind)
        got = self.array(path, "values")
        self.assertEqual((got.dtype, got.tolist()), (values.dtype, values.tolist()))

    def test_types_and_fields(self):
        self.assertEqual(self.output("read", sample(), "vector", "-t", "float64", "-f", "raw"),
                         VECTOR.astype("f8").tobytes())
        self.assertEqual(self.text("read", sample(), "people", "--field", "name"), "Ada\nÉmile\n")
        self.assert_fails(1, "-7", "read", sample(), "vector", "--type", "uint32")

    def test_blocks_join_up(self):
        assert_array_equal(self.array(large(), "rows", "::-1, 1:"), LARGE[::-1, 1:])
        self.assertEqual(self.text("read", large(), "wide"), "a\tb\tc\nd\te\tf\n")
        self.assertEqual(self.json("read", large(), "wide")["values"], [list("abc"), list("def")])

    def test_blocks_do_not_cut_compressed_chunks(self):
        def requests(key):
            done = self.start("read", tall_chunks(), "rows", key, "-Otrace=true", "-f", "raw")
            return len(done.stdout), done.stderr.count(b"\n")
        size, count = requests("0")
        self.assertGreater(count, 0)
        self.assertEqual(requests(":"), (3 * size, count))


class Outputs(CommandTest):
    def test_the_name_chooses_the_format(self):
        self.output("read", sample(), "vector", "-o", scratch() / "out.NPY")
        assert_array_equal(np.load(scratch() / "out.NPY"), VECTOR)

    def test_no_input_is_overwritten(self):
        ids, link, other = (scratch() / name for name in ("ids", "link.csv", "other.dat"))
        ids.write_text("1\n")
        link.symlink_to(sample())
        shutil.copy(sample(), other)
        before = sample().read_bytes()
        for output in sample(), link, ids, other:
            self.assert_fails(2, "choose another", "read", sample(), "vector", "-i", ids, "-o",
                              output)
        with open(sample(), "ab") as appended:
            self.assert_fails(2, "is an input", "read", sample(), "vector", stdout=appended)
        self.assertEqual((sample().read_bytes(), other.read_bytes(), ids.read_text()),
                         (before, before, "1\n"))

    def test_a_failure_leaves_no_partial_output(self):
        output = scratch() / "kept.raw"
        output.write_text("old")
        self.assert_fails(1, "", "read", sample(), "vector", "-t", "int8", "-o", output)
        self.assertEqual(output.read_text(), "old")
        with h5py.File(scratch() / "late.h5", "w") as f:
            f.create_dataset("values", (3_000_000,), "i2", chunks=True)[-1] = 300
        self.assert_fails(1, "300", "read", scratch() / "late.h5", "values", "-t", "int8", "-o",
                          output)
        link = scratch() / "link_to_kept.raw"
        link.symlink_to(output.name)
        self.assert_fails(1, "300", "read", scratch() / "late.h5", "values", "-t", "int8", "-o",
                          link)
        self.assertEqual((output.read_text(), list(scratch().glob(".*"))), ("old", []))

    def test_output_goes_through_links_and_descriptors_and_keeps_its_permissions(self):
        output, link = scratch() / "private.txt", scratch() / "link_to_private.txt"
        link.symlink_to(output.name)
        command = [COMMAND, "read", sample(), "vector"]
        expected = subprocess.check_output(command)
        subprocess.check_call([*command, "-o", link], umask=0o027)
        self.assertEqual(output.stat().st_mode & 0o777, 0o640)
        output.chmod(0o600)
        subprocess.check_call([*command, "-o", link])
        self.assertEqual((output.read_bytes(), output.stat().st_mode & 0o777, link.is_symlink()),
                         (expected, 0o600, True))
        self.assertEqual(subprocess.check_output([*command, "-o", "/dev/stdout"]), expected)
        with open(output, "w+b") as held:
            subprocess.check_call([*command, "-o", "/dev/stdout"], stdout=held)
            self.assertEqual(held.read(), expected)

    def test_an_interrupted_read_leaves_no_partial_output(self):
        source, output = scratch() / "endless.h5", scratch() / "interrupted.raw"
        with h5py.File(source, "w") as f:
            f.create_dataset("values", (2**34,), "u1")
        output.write_text("old")
        for number in signal.SIGINT, signal.SIGTERM:
            screen, terminal = pty.openpty()
            self.addCleanup(os.close, screen)
            with subprocess.Popen([COMMAND, "read", source, "values", "-o", output],
                                  preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
                                  stderr=terminal) as process:
                os.close(terminal)
                os.read(screen, 1)  # progress, which follows the first block
                self.assertEqual(len(list(scratch().glob(".*"))), 1)
                process.send_signal(number)
            self.assertEqual((process.returncode, output.read_text(), list(scratch().glob(".*"))),
                             (-number, "old", []))

    def test_a_full_disk_is_a_failure(self):
        with open("/dev/full", "wb") as full:
            for words in ("read", sample(), "vector"), ("ls", sample()):
                self.assert_fails(1, "No space", *words, stdout=full)

    def test_a_terminal_gets_progress_and_no_binary(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.start("read", large(), "rows", "-o", scratch() / "rows.raw", stderr=terminal)
        self.assertIn(b"reading:  25%", os.read(screen, 1000))
        self.assert_fails(2, "terminal", "read", sample(), "scalar", "-f", "raw", stdout=terminal)


if __name__ == "__main__":
    unittest.main()
