"""The file around a saved model: a zip of compressed parts, with their sizes and checksums in a header."""

import io
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any
from zipfile import ZIP_STORED, ZipFile, ZipInfo

import numpy as np
import pyarrow as pa

from tsforecast.data.tables.output import write_whole
from tsforecast.support import VERSION
from tsforecast.support.errors import DataError, quoted

FORMAT = "tsforecast model"
FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 32 * 2**30  # the largest table that `read` accepts, and the panel made from it
# Past the free bytes, a file unpacks to at most this many times its size. One that packs tighter is padded.
MAX_EXPANSION = 50
FREE_BYTES = 4 * 2**20

_HEADER = "format.json"
_MOST_HEADER_BYTES = 2**16
_ZIP_SIGNATURE = b"PK\x03\x04"

type FilePath = str | os.PathLike[str]


class ArrayWriter:
    """Lays arrays end to end. Equal bytes, such as a table's target and its panel's values, are kept once.

    `demand` is the memory that reading everything back will take.
    """

    def __init__(self) -> None:
        self.blocks: list[np.ndarray] = []
        self.size = self.demand = 0
        self._seen: dict[tuple[int, int], tuple[int, np.ndarray]] = {}

    def copy(self) -> ArrayWriter:
        """One that can be added to, and then dropped, without changing this."""
        other = ArrayWriter()
        vars(other).update(vars(self), blocks=self.blocks.copy(), _seen=self._seen.copy())
        return other

    def add(self, block: np.ndarray) -> int:
        """The offset of a flat array of bytes."""
        self.demand += len(block)
        key = len(block), zlib.crc32(block.data)
        if key in self._seen and np.array_equal(self._seen[key][1], block):
            return self._seen[key][0]
        self._seen[key] = self.size, block
        self.blocks.append(block)
        self.size += len(block)
        return self.size - len(block)


@dataclass
class ArrayReader:
    """Hands out the stored bytes. A file may name the same bytes many times, so all that is handed out is counted."""

    content: np.ndarray
    allowance: int

    def take(self, offset: int, size: int) -> np.ndarray:
        if not 0 <= offset <= offset + size <= len(self.content):
            raise ValueError("an array lies outside the file")
        self.charge(size)
        return self.content[offset : offset + size].copy()

    def charge(self, size: int) -> None:
        self.allowance -= size
        if self.allowance < 0:
            raise ValueError("it holds more than its size allows")


@dataclass(frozen=True)
class Archive:
    """The checked parts of a file, still compressed, each with its unpacked size."""

    packed: dict[str, tuple[bytes, int]]
    allowance: int

    def document(self, name: str) -> Any:
        """A JSON part, or None if the file has none of that name."""
        return json.loads(self._unpacked(f"{name}.json").to_pybytes()) if f"{name}.json.zst" in self.packed else None

    def arrays(self) -> ArrayReader:
        return ArrayReader(np.frombuffer(self._unpacked("arrays.bin"), np.uint8), self.allowance)

    def _unpacked(self, name: str) -> pa.Buffer:
        content, size = self.packed[f"{name}.zst"]
        return pa.decompress(content, size, "zstd")


def write_archive(path: FilePath, documents: dict[str, Any], arrays: ArrayWriter) -> None:
    """Write JSON documents, by name, and the arrays that they refer to. A failure leaves any older file as it was."""
    parts = {f"{name}.json.zst": _as_json(document) for name, document in documents.items()}
    demand = arrays.demand + sum(map(len, parts.values()))
    if demand > MAX_UNPACKED_BYTES:
        raise DataError(f"The model holds {demand:,} bytes, past the limit of {MAX_UNPACKED_BYTES:,}. Use less data.")
    parts["arrays.bin.zst"] = b"".join(block.data for block in arrays.blocks)
    codec = pa.Codec("zstd", compression_level=1)
    packed = {name: codec.compress(content) for name, content in parts.items()}
    listed = {name: {"bytes": len(parts[name]), "sha256": sha256(packed[name]).hexdigest()} for name in parts}
    header = {"format": FORMAT, "version": FORMAT_VERSION, "release": VERSION, "parts": listed}
    members = {_HEADER: json.dumps(header, indent=1).encode()} | packed
    least_size = (demand - FREE_BYTES) // MAX_EXPANSION
    if (shortfall := least_size - sum(map(len, packed.values()))) > 0:
        members["padding"] = bytes(shortfall)
    with ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(ZipInfo(name), memoryview(content))  # undated, so that equal models give equal files
    write_whole(path, file.getvalue())


def read_archive(path: FilePath) -> Archive:
    """Check a file's version, sizes and checksums. Nothing is unpacked before they all pass."""
    name = repr(os.fspath(path))
    with Path(path).expanduser().open("rb") as file, refusing_damage(path):
        if file.read(len(_ZIP_SIGNATURE)) != _ZIP_SIGNATURE:
            raise _not_a_model(name)
        size = os.fstat(file.fileno()).st_size
        if size > MAX_UNPACKED_BYTES:
            raise DataError(f"{name} is past the limit of {MAX_UNPACKED_BYTES:,} bytes for a saved model.")
        with ZipFile(file) as archive:
            parts = _header(archive, name)["parts"]
            allowance = min(FREE_BYTES + MAX_EXPANSION * size, MAX_UNPACKED_BYTES)
            if (unpacked := sum(abs(part["bytes"]) for part in parts.values())) > allowance:
                raise DataError(
                    f"{name} would unpack to {unpacked:,} bytes, past the limit of {allowance:,} for a file of its "
                    "size. It was not written by save."
                )
            packed, left = {}, size
            for member, part in parts.items():
                content = _stored(archive, member, left)
                if sha256(content).hexdigest() != part["sha256"]:
                    raise ValueError(f"the checksum of {member} is wrong")
                packed[member] = content, part["bytes"]
                left -= len(content)
    return Archive(packed, allowance)


@contextmanager
def refusing_damage(path: FilePath) -> Iterator[None]:
    """Whatever goes wrong in making sense of a file's bytes is a fault of the file."""
    try:
        yield
    except DataError, MemoryError:
        raise
    except Exception as error:
        raise DataError(
            f"{os.fspath(path)!r} is cut off or damaged ({quoted(error)}). Restore a copy, or fit and save again."
        ) from error


def _header(archive: ZipFile, name: str) -> dict[str, Any]:
    if _HEADER not in archive.namelist():
        raise _not_a_model(name)
    header = json.loads(_stored(archive, _HEADER, _MOST_HEADER_BYTES))
    if header["format"] != FORMAT or header["version"] < 1:
        raise _not_a_model(name)
    if header["version"] > FORMAT_VERSION:
        raise DataError(
            f"{name} was saved by a newer tsforecast, in format version {header['version']}. This one reads up to "
            f"version {FORMAT_VERSION}. Upgrade it: pip install --upgrade tsforecast"
        )
    return header


def _stored(archive: ZipFile, member: str, most_bytes: int) -> bytes:
    """The zip's own compression is refused, since it unpacks without regard to the sizes that the file states."""
    entry = archive.getinfo(member)
    if entry.compress_type != ZIP_STORED or entry.compress_size > most_bytes:
        raise ValueError(f"{member} is not stored as save writes it")
    return archive.read(entry)


def _not_a_model(name: str) -> DataError:
    return DataError(f"{name} is not a saved model. Pass a file that save, or forecast --save, wrote.")


def _as_json(document: Any) -> bytes:
    return json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
