"""A matrix as the planner knows it: named and fingerprinted, but not read."""

import hashlib
import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

from matmark.errors import SettingsError, unknown

GENERATED, TILED, SUITESPARSE = "generated:", "tiled:", "suitesparse:"
TILED_ENTRIES = 10_000_000
# Entries at scale 1, before duplicates merge.
GENERATOR_ENTRIES = {"fem": 11_767_680, "poisson5pt": 20_000_000, "stencil27": 56_623_104, "powerlaw": 16_777_216}
GENERATOR_VERSION = 1  # part of every generated matrix's key: raise it when one changes
LARGEST_INDEX = 2**31 - 2**12  # 32-bit indices, less room for the last work-group
COMPRESSED = r"\.(gz|bz2|xz)"
_EXTENSION = re.compile(rf"(\.mtx|\.mm)?({COMPRESSED})?$|\.tar\.gz$|\.tgz$|\.npz$", re.IGNORECASE)


@dataclass(frozen=True)
class MatrixInput:
    name: str
    source: str  # a path, or `generated:…`; never stored in a record
    sha256: str
    size_bytes: int
    tiled: bool = False
    place: str = ""  # which stays the same when the file is edited or compressed, or its project is moved


def matrix_name(path: Path) -> str:
    name = _EXTENSION.sub("", path.name, count=1) or path.name
    return name.encode(errors="replace").decode()  # a file's name need not be Unicode


def parse_generated(spec: str) -> tuple[str, float]:
    """`generated:fem:0.1` gives ("fem", 0.1)."""
    kind, _, scale_text = spec.lower().removeprefix(GENERATED).partition(":")
    if kind not in GENERATOR_ENTRIES:
        raise unknown("generator", kind, list(GENERATOR_ENTRIES))
    try:
        scale = float(scale_text or 1)
    except ValueError:
        scale = math.nan
    if not scale > 0:
        raise SettingsError(f"the scale in '{spec}' must be a positive number, as in generated:{kind}:0.1")
    if scale * GENERATOR_ENTRIES[kind] > LARGEST_INDEX:
        raise SettingsError(f"'{spec}' would have more entries than 32-bit indices can count")
    return kind, scale


def generated_input(spec: str) -> MatrixInput:
    kind, scale = parse_generated(spec)
    name = GENERATED + kind + (f":{scale:.15g}" if scale != 1 else "")
    recipe = hashlib.sha256(f"{name} {GENERATOR_VERSION}".encode()).hexdigest()
    return MatrixInput(name, name, recipe, int(12 * scale * GENERATOR_ENTRIES[kind]))


def file_input(path: Path, name: str = "") -> MatrixInput:
    """An unreadable file gets an empty hash, and its `failed` row when it is opened."""
    try:
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        sha256 = ""
    return MatrixInput(name or matrix_name(path), str(path.absolute()), sha256, path.stat().st_size)


def tiled_input(original: MatrixInput) -> MatrixInput:
    size_bytes = max(original.size_bytes, 12 * TILED_ENTRIES)
    return (
        original if original.tiled else replace(original, name=TILED + original.name, size_bytes=size_bytes, tiled=True)
    )
