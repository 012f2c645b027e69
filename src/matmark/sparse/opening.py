"""Opens a matrix file, plain, compressed or in a SuiteSparse archive, as a stream of whole lines."""

import bz2
import codecs
import contextlib
import gzip
import io
import math
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from matmark.errors import MatrixError

_CHUNK_BYTES = 1 << 23
_GZIP, _BZIP2 = b"\x1f\x8b", b"BZ"
_DECOMPRESSORS: dict[bytes, Any] = {_GZIP: gzip.open, _BZIP2: bz2.open}
_MOST_EXPANSION = {_GZIP: 1032, _BZIP2: math.inf}


def _main_member(archive: tarfile.TarFile) -> IO[bytes]:
    """<Name>/<Name>.mtx, since archives also hold right-hand sides; or else the only matrix."""
    matrices = []
    for member in archive:
        name = PurePosixPath(member.name)
        if member.isfile() and name.suffix.lower() == ".mtx" and not name.name.startswith("."):
            if name.stem == name.parent.name:
                matrices = [member]
                break  # looking further would unpack the whole archive
            matrices.append(member)
    file = archive.extractfile(matrices[0]) if len(matrices) == 1 else None
    if file is None:
        raise MatrixError(f"the archive holds {len(matrices)} .mtx files, and no <Name>/<Name>.mtx")
    return file


def _head(file: IO[bytes], size: int) -> bytes:
    head = file.read(size)
    file.seek(0)
    return head


@contextlib.contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """Goes by a file's first bytes, not its name: browsers unpack and rename downloads."""
    try:
        with contextlib.ExitStack() as stack:
            file: IO[bytes] = stack.enter_context(path.open("rb"))
            if decompressor := _DECOMPRESSORS.get(_head(file, 2)):
                file = stack.enter_context(decompressor(file))
            if _head(file, 262)[257:] == b"ustar":
                file = _main_member(stack.enter_context(tarfile.open(fileobj=file, mode="r:")))
            encoding = "utf-16" if _head(file, 2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
            yield stack.enter_context(io.TextIOWrapper(file, encoding=encoding, errors="replace"))
    except (OSError, EOFError, zlib.error, tarfile.TarError) as error:
        raise MatrixError(getattr(error, "strerror", None) or f"damaged or cut off ({error})") from None


def chunks(text: IO[str]) -> Iterator[str]:
    while chunk := text.read(_CHUNK_BYTES):
        yield chunk + text.readline(_CHUNK_BYTES)


def decoded(content: bytes) -> str:
    """A small text file, however an editor saved it."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")


def most_text_bytes(path: Path) -> float:
    """An upper bound on the size of the unpacked file."""
    with path.open("rb") as file:
        return path.stat().st_size * _MOST_EXPANSION.get(file.read(2), 1)


def is_whole_gzip(path: Path) -> bool:
    """Whether the file is a gzip archive. Raises MatrixError if it is one, but damaged or cut off."""
    try:
        with path.open("rb") as file:
            if _head(file, 2) != _GZIP:
                return False
            with gzip.open(file) as unpacked:
                while unpacked.read(_CHUNK_BYTES):
                    pass
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise MatrixError(f"damaged or cut off ({error})") from None
    return True
