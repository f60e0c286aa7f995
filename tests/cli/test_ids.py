"""Files of ids, as people save them."""

import re
import unittest

import h5py
import numpy as np
from numpy.testing import assert_array_equal

from command import CommandTest
from samples import CUBE, VECTOR, sample, scratch


class Ids(CommandTest):
    def words(self, content, *more):
        path = scratch() / "ids.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return "read", sample(), "vector", "--ids", path, *more

    def assert_selects(self, ids, content, *more):
        with self.subTest(content):
            self.assertEqual(self.text(*self.words(content, *more)).split(),
                             [str(value) for value in VECTOR[ids]])

    def test_every_spelling_of_a_list_selects_the_same(self):
        for content in ("700\n3\n3\n40", "\ufeffnode id\r\n700\r\n\r\n3\r\n3 \r\n40\r\n\x1a",
                        "700\r3\r3\r40\r", "700,3,3,40\n", "[700, 3,\n 3, 40]", "700;3\t3\u00a040",
                        'Run 7\n\n"gid",\n"700",\n"3",\n,\n"3",\n"40",\n',
                        "# ids\n7.000000e+02 # first\n3.0\n+3\n040\n"):
            self.assert_selects([700, 3, 3, 40], content)
        self.assert_selects([100, 200, 300, 400], "100,200\n300,400\n")
        for content in "[\n\t5,\n\t7\n]", "[[5],\n [7]]", "id [a]\n5\n7", ",5\n,7", ",5,7":
            self.assert_selects([5, 7], content)

    def test_a_label_is_never_taken_for_an_id_and_no_row_is_dropped(self):
        for content, message, *more in (
                ('"x"\n"1" 5\n"2" 7', "line 2.*--column"), (",0\n0,5\n1,7", "line 2.*--column"),
                ("\t0\n0\t5\n1\t7", "--column"), ("[1] 5 7", "label"),
                ("id\n5,0\n7,0", "--column"),
                ("name,id\n#1 cell,5\nb,7", "line 2.*starts with #", "--column=id"),
                ("name,id\na,5\nb,7\nGrand Total,12", "line 4.*sums", "--column=id")):
            with self.subTest(content):
                self.assert_fails(1, message, *self.words(content, *more))
        self.assert_selects([5, 7], '"x"\n"1" 5\n"2" 7', "--column=2")
        self.assert_selects([5, 7], 'name,id\n"#1 cell",5\n# a note\nb,7', "--column=id")

    def test_no_ids_select_nothing_and_say_so(self):
        for content in "", "id\n":
            done = self.start(*self.words(content))
            self.assertEqual((done.returncode, done.stdout), (0, b""))
            self.assertIn(b"holds no ids", done.stderr)

    def test_a_first_id_that_passes_for_a_header_is_pointed_out(self):
        for more in (), ("--column=1",):
            done = self.start(*self.words("id\nca. 700\n3\n", *more))
            self.assertEqual((done.returncode, int(done.stdout)), (0, VECTOR[3]))
            self.assertIn(b"line 2: taken as a header", done.stderr)

    def test_a_column_of_a_table(self):
        for content, column in ((',name,ID\n0,"a, b",700\n1,,3\n', "id"),
                                ("Cells\nx;id\n1,5;700\n;\n2,5; 3\n", "2"),
                                ("# x  id\n0.5  700\n 1.5 3\n", "id"), ("a\t700\nb\t3\n", "2"),
                                ('a,id,b\nx;9;y,700,\n"""x"",9,""",3,x\t9\n', "id"),
                                ("a,id\nx;9;y,700\nz,3\n", "2"), ("id\n700 # first\n3,\n", "id")):
            self.assert_selects([700, 3], content, "--column", column)

    def test_what_is_ambiguous_or_wrong_names_the_cause(self):
        for content, message, *more in (
                ("id,weight\n1,2\n", "--column"), ("ids: 1,2,3\n", "--column"),
                ("5\n1,234\n", "line 2.*thousands"), ("2.000\n", "thousands"),
                ("7;1 234;5", "'1 234'.*thousands"), ("1,040", "thousands"),
                ("1.2E+02\n", "rounded"), ("1\r\n2x\r\n", "line 2: '2x'"), ("1\n-1\n", "negative"),
                ("2.5\n", "whole"), ("1\n\n1000\n", "line 3.*1000"), ("9" * 20, "too large"),
                ("1\n2\n".encode("utf-16"), "UTF-16"), ("some\nwords\n", "no ids"),
                ("1\n#N/A\n", "'#N/A'"), ("1,#REF!,2", "'#REF!'"), ("id\nnan\n1\n", "'nan'"),
                ("id\ninf\n1\n", "'inf'"), ("id\n\uff17\n1\n", "line 2"),
                ("7;1\u00a0234;5", "thousands"), ("5\n12\u202f345\n", "thousands"),
                ('"id" "x"\n"1" 700 0.5\n', "line 2.*past the header", "--column=id"),
                ("name,id\na,1\nb,2\nTotal,3\n", "line 4.*sums", "--column=id"),
                ("id\n12 345\n", "past the header", "--column=id"),
                ('id,note\n1,"see\n2,3"\n', "line 2.*closing quote", "--column=id"),
                ("a,b\n1,2\n", "no column named 'c'", "--column=c"),
                ("a,b\n1,\n", "line 2.*empty", "--column=b")):
            with self.subTest(content):
                self.assert_fails(1, message, *self.words(content, *more))

    def test_piped_ids_on_another_axis(self):
        got = self.array(sample(), "group/cube", "2, ::2", "--ids", "-", "--axis", 1, input=b"4 0")
        assert_array_equal(got, CUBE[2][[4, 0], ::2])

    def test_shuffled_ids_read_each_compressed_chunk_about_once(self):
        path = scratch() / "shuffled.h5"
        values = np.arange(2 * 5000 * 512, dtype="u8").reshape(2, 5000, 512)
        with h5py.File(path, "w") as f:
            f.create_dataset("rows", data=values, chunks=(1, 50, 512), compression=1, shuffle=True)
        ids = np.random.default_rng(0).integers(0, 5000, 9000)
        words = "read", path, "rows", "--ids=-", "--axis=1", "-fraw", "-Otrace=true,cache_size=0"
        done = self.start(*words, input="\n".join(map(str, ids)).encode())
        self.assertTrue(done.stdout == values[:, ids].tobytes(), done.stderr[-200:])
        read = sum(map(int, re.findall(rb"bytes=(\d+)", done.stderr)))
        self.assertTrue(0.5 < read / path.stat().st_size < 1.2, read)
        self.assert_fails(1, "TMPDIR", *words, input="\n".join(map(str, ids)).encode(),
                          env={"TMPDIR": str(scratch() / "absent")})

    def test_a_file_that_cannot_be_read(self):
        for path in scratch() / "absent", scratch():
            self.assert_fails(1, path.name, "read", sample(), "vector", "--ids", path)


if __name__ == "__main__":
    unittest.main()
