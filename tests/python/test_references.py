"""Objects that are opened by reference."""

import pickle
import unittest

import h5py
import numpy as np

import h5reader
from samples import sample, scratch


def write_cells(path, first):
    """As MATLAB stores a cell array, with a cell array inside it."""
    with h5py.File(path, "w") as f:
        cells = [f.create_dataset(f"#refs#/{i}", data=[first + i] * 2) for i in range(3)]
        cells[1].attrs.update(MATLAB_class="double", first=first, next=cells[2].ref)
        inner = f.create_dataset("#refs#/inner", data=[cells[2].ref], dtype=h5py.ref_dtype)
        f.create_dataset("cells", dtype=h5py.ref_dtype, data=[
            cells[0].ref, cells[1].ref, inner.ref, f["#refs#"].ref, h5py.Reference()])
        f["cells"].attrs["last"] = cells[2].ref
        f["table"] = np.array([(5, cells[1].ref)], [("n", "i4"), ("cell", h5py.ref_dtype)])
    return path


class References(unittest.TestCase):
    def setUp(self):
        self.path = write_cells(scratch() / f"{self.id()}.h5", 10)

    def test_a_reference_opens_its_dataset_or_group(self):
        with h5reader.File(self.path) as file:
            first, second, inner, group, null = file["cells"][...]
            self.assertEqual(file[first][...].tolist(), [10, 10])
            self.assertEqual(file[second].attrs["MATLAB_class"], "double")
            self.assertEqual(file[file[inner][0]][0], 12)
            self.assertEqual(file[group], file["#refs#"])
            self.assertEqual(file[file["cells"].attrs["last"]][0], 12)
            self.assertEqual(file[file["table"][0]["cell"]][0], file[file["table"]["cell"][0]][0])
            self.assertFalse(null)
            self.assertRaises(h5reader.NotFoundError, file.__getitem__, null)
        self.assertEqual(h5reader.File(self.path).view()[pickle.loads(pickle.dumps(first))][0], 10)

    def test_behind_an_external_link_it_names_an_object_of_that_file(self):
        other = write_cells(scratch() / "other cells.h5", 20)
        with h5py.File(self.path, "a") as f:
            f["linked"] = h5py.ExternalLink(other.name, "/cells")
        file = h5reader.File(self.path)
        self.assertEqual([file[file[name][1]][0] for name in ("cells", "linked")], [11, 21])
        attributes = file[file["linked"][1]].attrs
        self.assertEqual((len(attributes), attributes["first"], file[attributes["next"]][0]),
                         (3, 20, 22))
        self.assertRaisesRegex(h5reader.UnsupportedError, "external link", file.__getitem__,
                               file["linked"][3])

    def test_other_bytes_are_no_reference(self):
        file = h5reader.File(sample())
        for value in np.void(b"12345678"), file["records"][0]:
            self.assertRaisesRegex(TypeError, "not an object reference", file.__getitem__, value)
