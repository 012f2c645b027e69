"""Opens a matrix file, plain, compressed or in a SuiteSparse archive, as a stream of whole lines."""

import bz2
import codecs
import contextlib
import gzip
import io
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from matmark.errors import MatrixError

_CHUNK_BYTES = 1 << 22
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open}


def _main_member(archive: tarfile.TarFile) -> IO[bytes]:
    """<Name>/<Name>.mtx, since archives also hold right-hand sides; or else the only matrix."""
    members = {PurePosixPath(member.name): member for member in archive if member.isfile()}
    matrices = [name for name in members if name.suffix.lower() == ".mtx" and not name.name.startswith(".")]
    chosen = [name for name in matrices if name.stem == name.parent.name] or matrices
    file = archive.extractfile(members[chosen[0]]) if len(chosen) == 1 else None
    if file is None:
        raise MatrixError(f"the archive holds {len(matrices)} .mtx files, and no single <Name>/<Name>.mtx")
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
            yield io.TextIOWrapper(file, encoding=encoding, errors="replace")
    except (OSError, EOFError, zlib.error, tarfile.TarError) as error:
        raise MatrixError(getattr(error, "strerror", None) or f"damaged or cut off ({error})") from None


def chunks(text: IO[str]) -> Iterator[str]:
    while chunk := text.read(_CHUNK_BYTES):
        yield chunk + text.readline(_CHUNK_BYTES)
