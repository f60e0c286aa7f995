"""Strings, and conversions that must not change a value."""

import unittest

import h5py
import numpy as np

import h5reader
from samples import WORDS, sample, scratch

STORED = [b"Na      ", b"Na\0rogen", b"a\0b\0\0\0\0\0"]
MEANT = {h5py.h5t.STR_SPACEPAD: ["Na", "Na", "a"],
         h5py.h5t.STR_NULLTERM: ["Na      ", "Na", "a"],
         h5py.h5t.STR_NULLPAD: ["Na      ", "Na\0rogen", "a\0b"]}


def write_as_stored(file, name, stored_type):
    """With the same type in memory and in the file, HDF5 changes no byte."""
    space = h5py.h5s.create_simple((len(STORED),))
    dataset = h5py.h5d.create(file.id, name.encode(), stored_type, space)
    dataset.write(space, space, np.array(STORED, "S8"), stored_type)


def write_strings(path):
    with h5py.File(path, "w") as f:
        for padding in MEANT:
            string = h5py.h5t.C_S1.copy()
            string.set_size(8)
            string.set_strpad(padding)
            record = h5py.h5t.create(h5py.h5t.COMPOUND, 8)
            record.insert(b"name", 0, string)
            write_as_stored(f, f"plain{padding}", string)
            write_as_stored(f, f"record{padding}", record)
            write_as_stored(f, f"array{padding}", h5py.h5t.array_create(string, (1,)))
        f["many"] = np.array([b"%d\xc3" % i for i in range(40_000)])
        f.create_dataset("unwritten", (2,), h5py.string_dtype())
        f["bytes"] = np.array([200, 7], "u1")
    return path


class Conversions(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.file = h5reader.File(write_strings(scratch() / "strings.h5"))
        cls.sample = h5reader.File(sample())

    def test_fixed_strings_lose_their_padding_and_nothing_else(self):
        for padding, meant in MEANT.items():
            with self.subTest(padding):
                plain, record = self.file[f"plain{padding}"], self.file[f"record{padding}"]
                for got in (plain[:], plain.read(dtype=str), record[:]["name"], record["name"],
                            self.file[f"array{padding}"][:][:, 0]):
                    self.assertEqual(got.tolist(), meant)
                self.assertEqual(plain.read(dtype="S8").tolist(), [s.encode() for s in meant])

    def test_many_strings_are_each_decoded_on_their_own(self):
        self.assertEqual(self.file["many"][:].tolist(), [f"{i}\udcc3" for i in range(40_000)])
        self.assertEqual(self.file["unwritten"][:].tolist(), ["", ""])

    def test_strings_read_as_bytes_of_any_length_that_holds_them(self):
        encoded = [word.encode() for word in WORDS]
        for name, expected, longest in (("fixed", [b"ab", b"full!", b"caf\xe9"], 5),
                                        ("words", encoded, 9)):
            dataset = self.sample[name]
            for dtype, length in ("S", longest), (bytes, longest), ("S18", 18):
                got = dataset.read(dtype=dtype)
                self.assertEqual((got.tolist(), got.dtype), (expected, f"S{length}"))
            self.assertEqual(dataset.read(0, dtype="S5")[()], expected[0])
            self.assertEqual(dataset.read([], dtype="S5").shape, (0,))
            self.assertRaisesRegex(h5reader.ConversionError, "S4", dataset.read, dtype="S4")
        self.assertRaises(h5reader.WrongTypeError, self.sample["vector"].read, dtype="S4")

    def test_bytes_fill_a_field_of_a_structured_array(self):
        name = f"plain{h5py.h5t.STR_SPACEPAD}"
        for dtype in "S8", "S3":
            out = np.ones(2, [("kept", "u1"), (name, dtype)])
            self.file.read_many([name], [2, 0], out=out)
            self.assertEqual(out.tolist(), [(1, b"a"), (1, b"Na")])

    def test_asarray_refuses_to_change_a_value(self):
        for dataset, dtype in ((self.file["bytes"], "i1"), (self.sample["vector"], ">u4"),
                               (self.sample["doubles"], "f2"),
                               (self.sample["extremes"], ">i8"), (self.sample["words"], "U3"),
                               (self.sample["people"], [("name", "U2"), ("age", "u1")]),
                               (h5reader.Selection([200]), "i1")):
            with self.subTest(dtype):
                self.assertRaises(h5reader.ConversionError, np.asarray, dataset, dtype)

    def test_asarray_converts_what_fits(self):
        for dtype in "i2", ">i2", "f2", "c8", object:
            got = np.asarray(self.file["bytes"], dtype)
            self.assertEqual((got.tolist(), got.dtype), ([200, 7], dtype))
        self.assertEqual(np.asarray(self.sample["triples"], "i1").tolist(), [[1, 2, 3], [4, 5, 6]])
        self.assertEqual(np.asarray(self.sample["words"], str).tolist(), WORDS)

    def test_references_become_paths_wherever_they_are_nested(self):
        path = scratch() / "references.h5"
        with h5py.File(path, "w") as f:
            f["x"], f["axes/y"], f["grid"] = [1, 2], [3], np.zeros((2, 1))
            for axis, name in enumerate(("x", "axes/y")):
                f[name].make_scale()
                f["grid"].dims[axis].attach_scale(f[name])
            f.create_dataset("links", (2, 2), h5py.ref_dtype)[0] = f["axes"].ref, f["x"].ref
            f.attrs["main"] = f["grid"].ref
        with h5reader.File(path) as file:
            self.assertEqual(file["links"].read_paths().tolist(), [["/axes", "/x"], ["", ""]])
            self.assertEqual(file["links"].read_paths([]).shape, (0, 2))
            self.assertEqual(file["links"].dtype, "V8")
            self.assertEqual(file[file.attrs.read_paths("main")].shape, (2, 1))
            scales = file["grid"].attrs.read_paths("DIMENSION_LIST")
            self.assertEqual([paths.tolist() for paths in scales], [["/x"], ["/axes/y"]])
            self.assertEqual(file["axes/y"].attrs.read_paths("REFERENCE_LIST").tolist(),
                             [("/grid", 1)])
            self.assertRaisesRegex(TypeError, "no object references", file["x"].read_paths)

    @unittest.skipUnless(hasattr(h5py.h5t, "COMPLEX_IEEE_F32LE")
                         and not h5reader.build_info().hdf5_version.startswith("1."),
                         "needs HDF5 2, under h5py too")
    def test_the_complex_type_of_hdf5_2(self):
        path = scratch() / "complex.h5"
        values = np.array([1 + 2j, -3j], "c8")
        with h5py.File(path, "w", libver="latest") as f:
            space = h5py.h5s.create_simple(values.shape)
            stored = h5py.h5t.COMPLEX_IEEE_F32LE
            h5py.h5d.create(f.id, b"z", stored, space).write(space, space, values, stored)
        got = h5reader.File(path)["z"][:]
        self.assertEqual((got.tolist(), got.dtype), (values.tolist(), values.dtype))
