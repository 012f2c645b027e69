"""Opens a matrix file, plain, compressed or in a SuiteSparse archive, as a stream of whole lines."""

import bz2
import codecs
import contextlib
import gzip
import io
import lzma
import math
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from matmark.errors import MatrixError

_CHUNK_BYTES = 1 << 23
_GZIP, _BZIP2, _XZ = b"\x1f\x8b", b"BZ", b"\xfd7"
_DECOMPRESSORS: dict[bytes, Any] = {_GZIP: gzip.open, _BZIP2: bz2.open, _XZ: lzma.open}
_MOST_EXPANSION = {_GZIP: 1032, _BZIP2: math.inf, _XZ: math.inf}


def _is_main(name: PurePosixPath) -> bool:
    return name.stem == name.parent.name


def _matrices(archive: tarfile.TarFile) -> Iterator[tuple[PurePosixPath, tarfile.TarInfo]]:
    """Without <Name>/<Name>_b.mtx and the like, which are right-hand sides."""
    for member in archive:
        name = PurePosixPath(member.name)
        if (
            member.isfile()
            and name.suffix.lower() == ".mtx"
            and not name.name.startswith((".", f"{name.parent.name}_"))
        ):
            yield name, member


def _main_member(archive: tarfile.TarFile, expected: str) -> IO[bytes]:
    """<Name>/<Name>.mtx, or else the only matrix. Stops there, since looking further unpacks the whole archive."""
    found: list[tuple[PurePosixPath, tarfile.TarInfo]] = []
    for name, member in _matrices(archive):
        found = [(name, member)] if _is_main(name) else [*found, (name, member)]
        if _is_main(name):
            break
    file = archive.extractfile(found[0][1]) if len(found) == 1 else None
    if file is None:
        raise MatrixError(f"the archive holds {len(found)} matrices, and no <Name>/<Name>.mtx")
    if expected and found[0][0].stem.lower() != expected.lower():
        raise MatrixError(f"the archive holds {found[0][0].stem}, not {expected}")
    return file


def _head(file: IO[bytes], size: int) -> bytes:
    head = file.read(size)
    file.seek(0)
    return head


@contextlib.contextmanager
def open_text(path: Path, check_whole: bool = False, expected: str = "") -> Iterator[IO[str]]:
    """Goes by a file's first bytes, not its name: browsers unpack and rename downloads.

    `check_whole` reads on to the checksum, which lies beyond an archive's last member. `expected` is a matrix's name.
    """
    try:
        with contextlib.ExitStack() as stack:
            unpacked: IO[bytes] = stack.enter_context(path.open("rb"))
            if decompressor := _DECOMPRESSORS.get(_head(unpacked, 2)):
                unpacked = stack.enter_context(decompressor(unpacked))
            file, archive = unpacked, None
            if _head(unpacked, 262)[257:] == b"ustar":
                archive = stack.enter_context(tarfile.open(fileobj=unpacked, mode="r:"))
                file = _main_member(archive, expected)
            elif expected:
                raise MatrixError("it is no archive, but perhaps an error page")
            encoding = "utf-16" if _head(file, 2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
            yield stack.enter_context(io.TextIOWrapper(file, encoding=encoding, errors="replace"))
            if check_whole and archive:
                if (count := sum(_is_main(name) for name, _ in _matrices(archive))) > 1:
                    raise MatrixError(f"the archive holds {count} matrices; unpack it, and name the folder")
                while unpacked.read(_CHUNK_BYTES):
                    pass
    except (OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError) as error:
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
