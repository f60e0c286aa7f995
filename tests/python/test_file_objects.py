"""Files that are read through a Python object."""

import gc
import io
import mmap
import signal
import unittest
import weakref
import zipfile
from concurrent.futures import ThreadPoolExecutor

from numpy.testing import assert_array_equal

import h5reader
from samples import CUBE, VECTOR, WORDS, sample, scratch, tall_chunks

try:
    import fsspec
except ImportError:
    fsspec = None


class Trickle:
    """The least that a file object needs. It gives a few bytes at a time, as a socket does."""

    def __init__(self):
        self.bytes = io.BytesIO(sample().read_bytes())
        self.seek = self.bytes.seek

    def read(self, count):
        return self.bytes.read(min(count, 100))


class RawTrickle(Trickle, io.RawIOBase):
    pass


class FileObjects(unittest.TestCase):
    def check(self, stream):
        with self.subTest(type(stream).__name__), h5reader.Reader().open(stream) as file:
            cube = file["group/cube"]
            assert_array_equal(cube[[5, 0]], CUBE[[5, 0]])
            assert_array_equal(file["vector"], VECTOR)
            self.assertEqual((cube.slow_path_reason, file.statistics()["hdf5_reads"]), (None, 0))
            self.assertEqual(file["words"][:].tolist(), WORDS)

    def test_streams_of_the_standard_library_take_the_fast_path(self):
        with zipfile.ZipFile(scratch() / "sample.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(sample(), "inner.h5")
        with open(sample(), "rb") as buffered, open(sample(), "rb", 0) as raw, \
                zipfile.ZipFile(archive.filename) as archive, archive.open("inner.h5") as inner:
            for stream in (io.BytesIO(sample().read_bytes()), buffered, raw, Trickle(),
                           RawTrickle(), inner, mmap.mmap(raw.fileno(), 0, prot=mmap.PROT_READ)):
                self.check(stream)
            self.assertEqual(h5reader.File(raw).path, str(sample()))
            self.assertFalse(raw.closed)

    @unittest.skipUnless(fsspec, "needs fsspec")
    def test_fsspec(self):
        fsspec.filesystem("memory").pipe("sample.h5", sample().read_bytes())
        for url in "memory://sample.h5", f"file://{sample()}":
            with fsspec.open(url) as stream:
                self.check(stream)

    def test_a_bytes_io_may_be_changed_and_closed_once_it_is_open(self):
        with io.BytesIO(sample().read_bytes()) as stream:
            vector = h5reader.File(stream)["vector"]
            stream.write(bytes(sample().stat().st_size))
        assert_array_equal(vector, VECTOR)

    def test_the_object_is_kept_until_the_file_closes(self):
        stream = Trickle()
        alive = weakref.ref(stream)
        file = h5reader.File(stream)
        del stream
        gc.collect()
        self.assertEqual(file["vector"][3], VECTOR[3])
        file.close()
        gc.collect()
        self.assertIsNone(alive())

    def test_threads_share_an_object_that_is_opened_twice(self):
        with open(tall_chunks(), "rb") as stream, ThreadPoolExecutor(2) as pool:
            datasets = [h5reader.File(stream)["rows"] for _ in range(2)]
            self.assertEqual(list(pool.map(lambda rows: rows[1].sum(), datasets)), [2**20] * 2)

    def test_a_failing_object_is_an_error_that_says_why(self):
        def refuse(count):
            raise ConnectionError("100% gone")
        for read, words in ((refuse, "ConnectionError: 100% gone"), (lambda count: b"", "Trickle"),
                            (lambda count: None, "TypeError"),
                            (lambda count: bytes(count + 1), "ValueError")):
            stream = Trickle()
            vector = h5reader.File(stream)["vector"]
            stream.read = read
            self.assertRaisesRegex(h5reader.ReadError, words, vector.read)
            self.assertRaisesRegex(h5reader.ReadError, words, h5reader.File, stream)
            del stream.read
            assert_array_equal(vector, VECTOR)

    def test_ctrl_c_in_the_object_reaches_the_caller(self):
        stream = Trickle()
        vector = h5reader.File(stream)["vector"]
        stream.read = lambda count: signal.raise_signal(signal.SIGINT)
        self.assertRaises(KeyboardInterrupt, vector.read)
        del stream.read
        assert_array_equal(vector, VECTOR)

    def test_a_signal_s_exception_is_never_lost_wherever_it_arrives(self):
        with open(sample(), "rb") as stream:
            vector = h5reader.File(stream)["vector"]
            earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
            self.addCleanup(signal.signal, signal.SIGALRM, earlier)
            for microseconds in range(1, 300):
                with self.assertRaises(KeyboardInterrupt):
                    signal.setitimer(signal.ITIMER_REAL, microseconds / 1e6)
                    for _ in range(100_000):
                        vector[3]
                self.assertEqual(vector[3], VECTOR[3])

    def test_what_is_no_binary_file_says_what_to_pass(self):
        with open(sample()) as text:
            self.assertRaisesRegex(TypeError, "'rb'", h5reader.File, text)
        self.assertRaisesRegex(TypeError, "a path, or", h5reader.File, None)
        self.assertRaises(h5reader.ReadError, h5reader.File, io.BytesIO())
