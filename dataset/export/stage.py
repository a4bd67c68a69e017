"""Building an export beside its place, from new files and those of the last export, and swapping it in whole."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from dataset.export.manifest import MANIFEST, Manifest
from dataset.files import WriteError, sync_folder, write_file, write_files, writing_to
from dataset.importing.reading import read_bytes, read_long_text
from dataset.project.project import SYSTEM_FILES
from dataset.project.store import BusyError
from geometry.errors import InputError
from geometry.formats.stored import read_json
from geometry.progress import Progress, silent
from geometry.threads import in_parallel

CHECKSUMS, LEDGER = "SHA256SUMS", ".pieces.jsonl"
SMALL_FILE = 2**16


class Made(NamedTuple):
    files: dict[str, bytes]
    """By their paths in the export, with forward slashes."""
    facts: Any = None
    """What the files that list many pieces need to know of this one, as JSON values."""


class Piece(NamedTuple):
    """Files that are made together, on any thread."""

    inputs: object
    """All that they depend on, for `digest`. While it is the same, the last export's files are used again."""
    make: Callable[[], Made]


class Stage:
    """The folder that will become the export."""

    def __init__(self, folder: Path, earlier: Path, progress: Progress = silent) -> None:
        self.folder, self.progress = folder, progress
        self.checksums: dict[str, str] = {}
        self.reused = 0
        self._earlier, self._offsets = earlier, _ledger_offsets(earlier / LEDGER)
        self._earlier_files = set(_files_in(earlier))

    def put(self, name: str, content: bytes | str) -> None:
        self.checksums |= self._write({name: content.encode() if isinstance(content, str) else content})

    def run(self, activity: str, pieces: Sequence[Piece]) -> Iterator[Any]:
        """Make or reuse the pieces on all cores, and yield the facts of each in order."""
        self.progress(activity, 0, len(pieces))
        for done, (line, reused) in enumerate(in_parallel(self._obtain, pieces), 1):
            entry = json.loads(line)
            self.checksums |= entry["files"]
            self.reused += len(entry["files"]) * reused
            with writing_to(self.folder), (self.folder / LEDGER).open("ab") as ledger:
                ledger.write(line)  # only a cache, and kept on disk so that memory stays flat
            self.progress(activity, done, len(pieces))
            yield entry["facts"]

    def make(self, activity: str, pieces: Sequence[Piece]) -> None:
        """`run`, for pieces that have no facts."""
        for _ in self.run(activity, pieces):
            pass

    def _obtain(self, piece: Piece) -> tuple[bytes, bool]:
        key = digest(piece.inputs)
        if line := self._reuse(key):
            return line, True
        made = piece.make()
        return json.dumps({"key": key, "files": self._write(made.files), "facts": made.facts}).encode() + b"\n", False

    def _reuse(self, key: str) -> bytes | None:
        if key not in self._offsets:
            return None
        with (self._earlier / LEDGER).open("rb") as ledger:
            ledger.seek(self._offsets[key])
            line = ledger.readline()
        files = json.loads(line)["files"]
        for name, checksum in files.items():
            if name not in self._earlier_files or _checksum(read_bytes(self._earlier / name)) != checksum:
                return None
        for name in files:
            _link(self._earlier / name, self.folder / name)
        return line

    def _write(self, files: dict[str, bytes]) -> dict[str, str]:
        """Write and read back. One bytes object under several names is stored once."""
        first_names = {id(content): name for name, content in reversed(files.items())}
        write_files({self.folder / name: files[name] for name in first_names.values()})
        checksums = {name: _checksum(files[name]) for name in first_names.values()}
        for name, content in files.items():
            if (first := first_names[id(content)]) != name:
                _link(self.folder / first, self.folder / name)
                checksums[name] = checksums[first]
            elif read_bytes(self.folder / name) != content:
                raise WriteError(f"{self.folder / name} does not read back as it was written: check the disk.")
        return checksums


@contextmanager
def staging(target: Path, format: str, progress: Progress = silent) -> Iterator[Stage]:
    """If the block ends well, the stage gets its checksums and takes the target's place. If not, nothing changes."""
    target = target.resolve()
    if not target.name:
        raise InputError(f"{target} is the top of a drive: choose a folder in it.")
    new, old = (target.with_name(f".{target.name}.turnscan-{part}") for part in ("new", "old"))
    with _alone_with(target):
        _recover(target, new, old)
        _check_replaceable(target, format)
        try:
            with writing_to(target):
                new.mkdir()
            yield (stage := Stage(new, target, progress))
            lines = (f"{checksum}  {name}\n" for name, checksum in sorted(stage.checksums.items()))
            write_file(new / CHECKSUMS, "".join(lines).encode())
            _check_replaceable(target, format)
            with writing_to(target):
                if target.exists():
                    target.rename(old)
                new.rename(target)
            sync_folder(target.parent)
        finally:
            _recover(target, new, old)


def digest(inputs: object) -> str:
    """Of nested lists of values, arrays and paths. A path stands for what is there, and not for its own name."""
    return _checksum(repr(_plain(inputs)).encode())


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if not isinstance(value, Path):
        return value
    if value.is_dir():
        return [(name, _plain(value / name)) for name in sorted(_files_in(value))]
    if not value.exists():
        return None
    status = value.stat()
    return _checksum(read_bytes(value)) if status.st_size < SMALL_FILE else (status.st_size, status.st_mtime_ns)


@contextmanager
def _alone_with(target: Path) -> Iterator[None]:
    path = target.with_name(f".{target.name}.turnscan-lock")
    lock = FileLock(path, timeout=0)
    with writing_to(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout as error:
            raise BusyError(f"Another export is writing {target}: let it finish, or choose another folder.") from error
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            path.unlink()


def _recover(target: Path, new: Path, old: Path) -> None:
    """Clear up after an export, also one that was killed between its two renames."""
    if old.exists() and not target.exists():
        with writing_to(target):
            old.rename(target)
    for leftover in (new, old):
        shutil.rmtree(leftover, ignore_errors=True)


def _check_replaceable(target: Path, format: str) -> None:
    if target.exists() and not target.is_dir():
        raise InputError(f"{target} is a file: choose a new or empty folder.")
    if not (found := set(_files_in(target))):
        return
    if not {MANIFEST, CHECKSUMS} <= found:
        raise InputError(f"{target} holds files and is not an earlier export: choose a new or empty folder.")
    if (earlier := read_json(target / MANIFEST, Manifest).format) != format:
        raise InputError(f"{target} holds a {earlier} export: choose another folder for the {format} one.")
    listed = {line.partition("  ")[2] for line in read_long_text(target / CHECKSUMS).splitlines()}
    if added := sorted(found - listed - {CHECKSUMS, LEDGER}):
        raise InputError(f"{target / added[0]} is no part of the export there: move it out, or choose another folder.")


def _files_in(folder: Path) -> Iterable[str]:
    """Every file and link, without what file managers leave."""
    for parent, folders, names in os.walk(folder):
        within = Path(parent).relative_to(folder)
        for name in names + [name for name in folders if Path(parent, name).is_symlink()]:
            if name.lower() not in {*SYSTEM_FILES, ".ds_store"} and not name.startswith("._"):
                yield (within / name).as_posix()


def _ledger_offsets(path: Path) -> dict[str, int]:
    """Where each piece's line starts. What is missing or damaged is simply made again."""
    offsets, offset = {}, 0
    with suppress(OSError, ValueError, KeyError, TypeError), path.open("rb") as ledger:
        for line in ledger:
            offsets[json.loads(line)["key"]] = offset
            offset += len(line)
    return offsets


def _link(source: Path, target: Path) -> None:
    with writing_to(target):
        target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:  # FAT and some shared drives have no links
        write_file(target, read_bytes(source))


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
