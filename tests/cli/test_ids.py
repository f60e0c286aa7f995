"""Files of ids, as people save them."""

import unittest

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

    def test_a_file_that_cannot_be_read(self):
        for path in scratch() / "absent", scratch():
            self.assert_fails(1, path.name, "read", sample(), "vector", "--ids", path)


if __name__ == "__main__":
    unittest.main()
