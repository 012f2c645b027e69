"""Reads and fingerprints the files that make up a kernel, named from this folder."""

import functools
import hashlib
from pathlib import Path

FOLDER = Path(__file__).parent
BUILT = ("portable.h", "program.py")  # part of every kernel that is compiled here
METHOD_VERSION = 2  # raise it when a change to operands or timing should measure everything again


@functools.cache
def read(*names: str) -> str:
    """The files, joined in order. No #include is used, so that compilers' caches see every change."""
    return "\n".join((FOLDER / name).read_text(encoding="utf-8") for name in names)


@functools.cache
def source_hash(*names: str) -> str:
    return hashlib.sha256(f"{METHOD_VERSION}\n{read(*names)}".encode()).hexdigest()[:12]
