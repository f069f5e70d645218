"""Where a model's files are: a folder or a zip archive. Nothing outside it can be read."""

from __future__ import annotations

import abc
import contextlib
import os
import re
import shutil
import stat
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from minitf.io.files import documents, limits

MODEL_FILE = "model.json"
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError)
_UTF8_NAMES = 0x800  # a flag of a zip entry


class FileSource(abc.ABC):
    """The files beside a model's first one, which is called `main`. `label` names it in errors."""

    main: str
    label: str

    @abc.abstractmethod
    def find(self, name: str) -> tuple[Hashable, int] | None:
        """What identifies a file, whichever way its name is spelled, and its size."""

    @abc.abstractmethod
    def read(self, name: str, size: int) -> bytes:
        """At most `size` bytes of a file that `find` found."""

    @abc.abstractmethod
    def on_disk(self, name: str) -> contextlib.AbstractContextManager[Path]:
        """A path to the file, for a reader that jumps about in it."""

    @abc.abstractmethod
    def room_for(self, files: Sequence[Path]) -> int:
        """How many bytes may be unpacked from these files, which `on_disk` gave."""

    def missing(self, name: str) -> OSError:
        return FileNotFoundError(f"{self.label}: the file {name!r} is missing")

    def read_json(self, name: str) -> dict[str, Any]:
        return documents.parse(self.read_text(name))

    def read_text(self, name: str) -> bytes:
        if not (found := self.find(name)):
            raise self.missing(name)
        if found[1] > limits.MAX_JSON_BYTES:
            raise ValueError(f"{found[1]} bytes of JSON is over the limit, {limits.MAX_JSON_BYTES}")
        return self._read_whole(name, found[1])

    def _read_whole(self, name: str, size: int) -> bytes:
        return self.read(name, size)


class Folder(FileSource):
    def __init__(self, folder: Path, main: str, chosen: bool = False) -> None:
        self.root, self.main, self.label = Path(os.path.realpath(folder)), main, str(folder / main)
        self.chosen = chosen  # the user named the main file, so it may be a link to anywhere

    def _path(self, name: str) -> Path:
        if self.chosen and name is self.main:
            return self.root / name
        path = Path(os.path.realpath(self.root / inner_path(name)))
        if not path.is_relative_to(self.root):
            raise ValueError(f"{name!r} is a link that leads outside the model's folder")
        return path

    def find(self, name: str) -> tuple[Hashable, int] | None:
        try:
            status = (path := self._path(name)).stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise type(error)(f"{self.label}: cannot open {name!r}: {error.strerror}") from None
        if not stat.S_ISREG(status.st_mode):  # reading a pipe would never end
            raise ValueError(f"{name!r} is not an ordinary file")
        return path, status.st_size

    def read(self, name: str, size: int) -> bytes:
        with self._path(name).open("rb") as file:
            return file.read(size)

    @contextlib.contextmanager
    def on_disk(self, name: str) -> Iterator[Path]:
        if not self.find(name):
            raise self.missing(name)
        yield self._path(name)

    def room_for(self, files: Sequence[Path]) -> int:
        return _room(sum(file.stat().st_size for file in files))

    def _read_whole(self, name: str, size: int) -> bytes:
        return self._path(name).read_bytes()  # a save may have replaced it since it was measured


class Archive(FileSource):
    def __init__(self, archive: zipfile.ZipFile, path: str, main: str, room: int) -> None:
        self.archive, self.main = archive, main
        self.entries = {_entry_path(entry): entry for entry in archive.infolist()}
        found = [inner for inner in self.entries if inner.name == main and _is_shown(inner)]
        if not found:
            raise FileNotFoundError(f"{path}: the archive holds no {main}")
        found = [inner for inner in found if len(inner.parts) == min(len(x.parts) for x in found)]
        if found[1:]:
            raise ValueError(
                f"{path}: it holds several models: {documents.listed(map(str, found))}"
            )
        self.root, self.label = found[0].parent, f"{path} ({str(found[0])!r})"
        self.room = self.allowance = room
        self.wanted: dict[zipfile.ZipInfo, int] = {}

    def _entry(self, name: str) -> zipfile.ZipInfo | None:
        return self.entries.get(self.root / unicodedata.normalize("NFC", str(inner_path(name))))

    def find(self, name: str) -> tuple[Hashable, int] | None:
        if not (entry := self._entry(name)):
            return None
        if entry.is_dir() or stat.S_ISLNK(entry.external_attr >> 16):
            raise ValueError(f"{name!r} is not an ordinary file")
        # With the other methods, zipfile cannot be made to stop at the size that was declared.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name!r} is compressed by a method other than deflate")
        self.allowance -= entry.file_size - self.wanted.get(entry, 0)
        self.wanted[entry] = entry.file_size
        if self.allowance < 0:
            raise ValueError(
                f"with {name!r}, the archive unpacks to over {limits.MAX_ZIP_RATIO} times its "
                "size. If you trust it, unzip it and load the folder"
            )
        return entry, entry.file_size

    def read(self, name: str, size: int) -> bytes:
        try:
            with self.archive.open(self._entry(name) or name) as file:
                return file.read(size)
        except _ZIP_FAULTS as error:
            raise ValueError(f"cannot unpack {name!r}: {error}") from None

    @contextlib.contextmanager
    def on_disk(self, name: str) -> Iterator[Path]:
        if not (found := self.find(name)):
            raise self.missing(name)
        if found[1] > limits.MAX_WEIGHT_BYTES:
            raise ValueError(f"{found[1]} bytes is over the limit, {limits.MAX_WEIGHT_BYTES}")
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            copy = Path(folder, "unpacked")
            try:
                with self.archive.open(self._entry(name) or name) as file, copy.open("wb") as out:
                    shutil.copyfileobj(file, out)
            except _ZIP_FAULTS as error:
                raise ValueError(f"cannot unpack {name!r}: {error}") from None
            yield copy

    def room_for(self, files: Sequence[Path]) -> int:
        return self.room  # by the archive's own size, or packing twice would square the ratio


def _room(packed_size: int) -> int:
    return max(limits.ZIP_ALLOWANCE_BYTES, limits.MAX_ZIP_RATIO * packed_size)


def _is_shown(path: PurePosixPath) -> bool:
    return not any(part == "__MACOSX" or part[0] == "." for part in path.parts)


def _entry_path(entry: zipfile.ZipInfo) -> PurePosixPath:
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAMES:  # macOS writes UTF-8 without saying so
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return PurePosixPath(unicodedata.normalize("NFC", name.replace("\\", "/")))


def inner_path(name: str) -> PurePosixPath:
    """A path from a manifest, which must stay within the folder on any system."""
    path = PurePosixPath(name.replace("\\", "/"))
    has_scheme = re.match(r"\w[\w+.-]*:", str(path))  # a URL, or a Windows drive
    if has_scheme or path.is_absolute() or ".." in path.parts or "\0" in name or not path.parts:
        raise ValueError(f"the path {name!r} does not name a file within the model's folder")
    return path


def file_beside(main: Path, name: str) -> Path:
    """The file that `main` names, which must be within its folder.

    A download cache may link to `main` and the files beside it, which then share a folder.
    """
    place = Path(os.path.realpath(main.parent / inner_path(name)))
    is_inside = place.is_relative_to(os.path.realpath(main.parent))
    if not is_inside and place.parent != Path(os.path.realpath(main)).parent:
        raise ValueError(f"{name!r} is a link that leads outside the model's folder")
    if not place.is_file():  # reading a pipe would never end
        raise FileNotFoundError(f"{main}: the file {name!r} is missing")
    return place


@contextlib.contextmanager
def opened(path: Path, *mains: str) -> Iterator[FileSource]:
    """The source for a lone file, or for a folder or zip that holds one of `mains`."""
    if path.is_dir():
        yield Folder(path, next((main for main in mains if (path / main).exists()), mains[0]))
    elif not path.is_file():
        raise FileNotFoundError(f"{path}: there is no such file or folder")
    elif not is_zip(path):
        yield Folder(path.parent, path.name, chosen=True)
    else:
        with _unzipping(path, path) as archive:
            present = {PurePosixPath(name).name for name in archive.namelist()}
            main = next((main for main in mains if main in present), mains[0])
            yield Archive(archive, str(path), main, _room(path.stat().st_size))


@contextlib.contextmanager
def archive_within(source: FileSource, main: str) -> Iterator[FileSource]:
    """The source for the zip archive that `source.main` is, as a .keras file in a folder is."""
    with source.on_disk(source.main) as path, _unzipping(path, source.label) as archive:
        yield Archive(archive, source.label, main, source.room_for([path]))


def names_in(path: Path) -> list[PurePosixPath]:
    """What a folder holds directly, or all the files of a zip archive, but for hidden ones."""
    if path.is_dir():
        return [*filter(_is_shown, map(PurePosixPath, os.listdir(path)))]
    with _unzipping(path, path) as archive:
        files = [x for x in archive.infolist() if x.filename and not x.is_dir()]
        return [*filter(_is_shown, map(_entry_path, files))]


def _unzipping(path: Path, label: object) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except _ZIP_FAULTS as error:
        raise ValueError(f"{label}: the zip archive is damaged: {error}") from None


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"PK"
