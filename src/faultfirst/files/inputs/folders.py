"""A folder of images. An image's id is its path inside the folder."""

import hashlib
import io
import os
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from faultfirst.core.arrays import Bools, Images, Ints
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.ids import Ids
from faultfirst.core.inputs import Inputs, Loaded, Range, digest
from faultfirst.core.remarks import counted, some_of
from faultfirst.files.cache import Cache
from faultfirst.files.inputs import images

THUMBNAIL_SIDE = 224

_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")
_RAW_PHOTO_SUFFIXES = (".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".jxl", ".jp2")
_SETTLED_SECONDS = 2  # A younger file could change again without a new time stamp.
_WORTH_A_THREAD_BYTES = 50_000


class ImageFolder(Inputs):
    kind = "images"

    def __init__(self, folder: Path, cache: Cache, threads: int) -> None:
        self.source = str(folder)
        self._folder, self._threads = folder, threads
        self._files = list_images(folder)
        if not self._files:
            raise FaultfirstError(
                f"{folder} holds no images. Give a folder of JPEG, PNG, HEIC, WebP, TIFF, BMP or "
                "GIF files."
            )
        heif = (name for name in self._files if name.lower().endswith(images.HEIF_SUFFIXES))
        if example := next(heif, None):
            images.enable_heif(example)
        self.ids = Ids.named([_as_id(name) for name in self._files], self.source)
        self._digest_by_stamp = cache.shelf({"kind": "digests"})
        self._thumbnails = cache.shelf({"kind": "thumbnails", "side": THUMBNAIL_SIDE})
        self._known_digests: dict[int, bytes] = {}
        self._known_sizes = np.full((len(self._files), 2), -1)

    @property
    def stored_range(self) -> Range:
        return 0, 255

    def values_in(self, rows: Ints, side: int | None) -> Ints:
        return np.full(len(rows), 2 * 3 * side**2) if side else 3 * self.sizes(rows).prod(axis=1)

    def would_shrink(self, rows: Ints, side: int) -> Bools:
        return self.sizes(rows).min(axis=1) >= 2 * side

    def load(self, rows: Ints, side: int | None) -> Loaded:
        decoded = dict(zip(rows.tolist(), self._decode_all(rows, side), strict=True))
        failures = {row: reason for row, reason in decoded.items() if isinstance(reason, str)}
        read = {row: result for row, result in decoded.items() if not isinstance(result, str)}
        # A large photo is costly to decode, so its thumbnail is kept while it is at hand.
        large = [row for row, (_, is_large) in read.items() if is_large]
        if large and self._thumbnails.is_enabled:
            thumbnails = [thumbnail(read[row][0]) for row in large]
            self._thumbnails.put(self.digests(np.array(large)), thumbnails)
        pictures = [picture for picture, _ in read.values()]
        return Loaded(np.array(list(read), dtype=np.int64), pictures, failures)

    def kept_thumbnails(self, rows: Ints) -> list[bytes | None]:
        if not self._thumbnails.is_enabled:
            return [None] * len(rows)
        return self._thumbnails.get(self.digests(rows))

    def digests(self, rows: Ints) -> list[bytes]:
        """Like git, this reads a file again only if its size or time stamps have changed."""
        new = [row for row in rows.tolist() if row not in self._known_digests]
        stamps = [_stamp(self._path(row)) for row in new]
        remembered = self._digest_by_stamp.get([stamp or b"" for stamp in stamps])
        learnt = {}
        for row, stamp, known in zip(new, stamps, remembered, strict=True):
            self._known_digests[row] = known or _file_digest(self._path(row))
            if stamp and not known and self._known_digests[row]:
                learnt[stamp] = self._known_digests[row]
        self._digest_by_stamp.put(list(learnt), list(learnt.values()))
        return [self._known_digests[row] for row in rows.tolist()]

    def sizes(self, rows: Ints) -> Ints:
        for row in rows[self._known_sizes[rows, 0] < 0].tolist():
            self._known_sizes[row] = images.size_of(self._path(row))
        return self._known_sizes[rows]

    def _path(self, row: int) -> Path:
        return self._folder / self._files[row]

    def _decode_all(self, rows: Ints, side: int | None) -> list[tuple[Images, bool] | str]:
        def decode(row: int) -> tuple[Images, bool] | str:
            try:
                return images.decode(self._path(row), side)
            except images.UnreadableImageError as error:
                return str(error)

        if self._threads > 1 and len(rows) > 1 and _is_large(self._path(rows[0])):
            with ThreadPoolExecutor(min(self._threads, 8)) as pool:
                return list(pool.map(decode, rows.tolist()))
        return [decode(row) for row in rows.tolist()]


class Thumbnails(Inputs):
    """A folder's images for a rough look: a large photo's kept thumbnail stands in for it."""

    kind = "images"

    def __init__(self, folder: ImageFolder) -> None:
        self.source, self.ids, self._folder = folder.source, folder.ids, folder

    @property
    def stored_range(self) -> Range:
        return self._folder.stored_range

    def values_in(self, rows: Ints, side: int | None) -> Ints:
        return self._folder.values_in(rows, side)

    def load(self, rows: Ints, side: int | None) -> Loaded:
        kept = dict(zip(rows.tolist(), self._folder.kept_thumbnails(rows), strict=True))
        pictures = {row: images.decode(io.BytesIO(x), None)[0] for row, x in kept.items() if x}
        rest = self._folder.load(rows[~np.isin(rows, list(pictures))], side)
        pictures |= dict(zip(rest.rows.tolist(), rest.items, strict=True))
        read = [row for row in kept if row in pictures]
        return Loaded(np.array(read, np.int64), [pictures[row] for row in read], rest.failures)

    def digests(self, rows: Ints) -> list[bytes]:
        pairs = zip(self._folder.kept_thumbnails(rows), self._folder.digests(rows), strict=True)
        return [digest(kept) if kept else whole for kept, whole in pairs]


def thumbnail(picture: Images) -> bytes:
    return images.encode(picture, side=THUMBNAIL_SIDE, quality=80)[0]


def list_images(folder: Path) -> list[str]:
    """Paths inside `folder`, sorted, without hidden files."""
    names = sorted(_walk(str(folder), "", ancestors=frozenset()))
    if raw := [name for name in names if name.lower().endswith(_RAW_PHOTO_SUFFIXES)]:
        warnings.warn(
            f"{counted(len(raw), 'photo')} in {folder} cannot be decoded and are left out: "
            f"{some_of(raw, 3)}. Convert them to JPEG.",
            stacklevel=2,
        )
    return [name for name in names if name.lower().endswith(images.IMAGE_SUFFIXES)]


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def _walk(folder: str, prefix: str, ancestors: frozenset[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in ancestors:  # A link that leads back up.
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise FaultfirstError(f"{folder} cannot be listed: {error.strerror}.") from error
    for entry in entries:
        if is_hidden(entry.name):
            continue
        if entry.is_dir():
            yield from _walk(entry.path, f"{prefix}{entry.name}/", ancestors | {real})
        elif entry.is_file() or entry.is_symlink():
            yield prefix + entry.name


def _as_id(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def _stamp(path: Path) -> bytes | None:
    try:
        status = path.stat()
    except OSError:
        return None
    if time.time() - status.st_ctime < _SETTLED_SECONDS:
        return None
    facts = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return digest(os.fsencode(path.absolute()) + repr(facts).encode())


def _file_digest(path: Path) -> bytes:
    """Empty for a file that cannot be opened; decoding it will report why."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()[:16]
    except OSError:
        return b""


def _is_large(path: Path) -> bool:
    return path.exists() and path.stat().st_size > _WORTH_A_THREAD_BYTES
