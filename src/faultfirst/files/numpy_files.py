"""Open .npy and .npz files without unpickling, and without loading more than is asked for."""

import math
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from faultfirst.core.arrays import Array, Ints
from faultfirst.core.errors import FaultfirstError, suggestion
from faultfirst.files.limits import MAX_LOADED_BYTES, MAX_UNPACKED_BYTES, check_bytes
from faultfirst.files.reading import PathLike, first_bytes, pickle_refused

NUMPY_SUFFIXES = (".npy", ".npz")

_SIDE_ARRAYS = ("ids", "classes", "labels", "split", "filenames")
_UNPACKED_IN_MEMORY = 2**27
_DAMAGE = (ValueError, OSError, EOFError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class _Header:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    is_fortran: bool
    offset: int

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class ArrayOnDisk:
    """Rows on demand. Each read maps the file anew, so that pages once read do not pile up."""

    def __init__(self, file: Path | IO[bytes], header: _Header) -> None:
        self._file, self._header = file, header
        self.shape, self.dtype = header.shape, header.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Ints | slice) -> Array:
        header = self._header
        mapped = np.memmap(
            self._file,
            dtype=header.dtype,
            mode="r",
            offset=header.offset,
            shape=header.shape,
            order="F" if header.is_fortran else "C",
        )
        return np.array(mapped[rows])


class NumpyFile:
    """An .npy file, or an .npz file in which `data.npz:key` may choose the array."""

    def __init__(self, source: PathLike) -> None:
        self.path, self._chosen = split_key(source)
        start = first_bytes(self.path)
        if not start.startswith((b"\x93NUMPY", b"PK")):
            raise FaultfirstError(f"{self.path} is not a NumPy file. Save it with numpy.save.")
        self.keys: list[str] = []
        if start.startswith(b"PK"):
            with self._blaming_damage(), zipfile.ZipFile(self.path) as archive:
                self.keys = [name[:-4] for name in archive.namelist() if name.endswith(".npy")]
            if not self.keys:
                raise FaultfirstError(f"{self.path} holds no array. Save it with numpy.savez.")

    def main_key(self, usual: Sequence[str]) -> str | None:
        """The array to read: the chosen one, one with a usual name, or the only one."""
        if not self.keys:
            return None
        if self._chosen is not None:
            if self._chosen not in self.keys:
                advice = suggestion(self._chosen, self.keys)
                raise FaultfirstError(f"{self.path} has no array '{self._chosen}'. {advice}")
            return self._chosen
        named = [key for name in usual for key in self.keys if key.lower() == name]
        others = [key for key in self.keys if key not in _SIDE_ARRAYS]
        if not named and len(others) != 1:
            raise FaultfirstError(
                f"{self.path} holds the arrays {', '.join(self.keys)}. Choose one, as in "
                f"{self.path}:{(others or self.keys)[0]}."
            )
        return (named or others)[0]

    def strings(self, key: str) -> list[str] | None:
        return as_strings(self.load(key).ravel()) if key in self.keys else None

    def load(self, key: str | None) -> Array:
        with self._opened(key) as (file, header):
            check_bytes(header.bytes, MAX_LOADED_BYTES, str(self.path), "Split it into parts.")
            file.seek(0)
            return np.lib.format.read_array(file, allow_pickle=False)

    def stream(self, key: str | None) -> Array | ArrayOnDisk:
        with self._opened(key) as (file, header):
            if key is None and header.shape and header.bytes:
                if self.path.stat().st_size < header.offset + header.bytes:
                    raise EOFError("it is shorter than its header says")
                return ArrayOnDisk(self.path, header)
            if header.bytes > _UNPACKED_IN_MEMORY:
                remedy = "Save the inputs as an .npy file, which has no limit."
                check_bytes(header.bytes, MAX_UNPACKED_BYTES, str(self.path), remedy)
                return ArrayOnDisk(_unpacked(file, header), header)
        return self.load(key)

    @contextmanager
    def _opened(self, key: str | None) -> Iterator[tuple[IO[bytes], _Header]]:
        with self._blaming_damage():
            if key is None:
                with self.path.open("rb") as file:
                    yield file, self._read_header(file)
            else:
                with zipfile.ZipFile(self.path) as archive, archive.open(f"{key}.npy") as member:
                    yield member, self._read_header(member)

    def _read_header(self, file: IO[bytes]) -> _Header:
        if np.lib.format.read_magic(file) == (1, 0):
            shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
        else:
            shape, is_fortran, dtype = np.lib.format.read_array_header_2_0(file)
        if dtype.hasobject:
            raise pickle_refused(f"{self.path} holds Python objects, so it")
        return _Header(shape, dtype, is_fortran, file.tell())

    @contextmanager
    def _blaming_damage(self) -> Iterator[None]:
        try:
            yield
        except FaultfirstError:
            raise
        except _DAMAGE as error:
            raise FaultfirstError(
                f"{self.path} cannot be read: {error}. If it is cut off, save or copy it again."
            ) from error


def split_key(source: PathLike) -> tuple[Path, str | None]:
    path, colon, key = str(source).rpartition(":")
    if colon and path.lower().endswith(".npz"):
        return Path(path), key
    return Path(source), None


def is_numpy_file(source: PathLike) -> bool:
    return split_key(source)[0].suffix.lower() in NUMPY_SUFFIXES


def as_strings(values: Array) -> list[str]:
    return [
        value.decode(errors="replace") if isinstance(value, bytes) else str(value)
        for value in values.tolist()
    ]


def _unpacked(member: IO[bytes], header: _Header) -> IO[bytes]:
    member.seek(0)
    copy = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the array that reads it)
    shutil.copyfileobj(member, copy)
    copy.flush()
    if copy.tell() < header.offset + header.bytes:
        raise EOFError("it is shorter than its header says")
    return copy
