"""Turns the `matrices` setting into named, fingerprinted inputs, without reading a matrix."""

import difflib
import glob
import hashlib
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from matmark.errors import SettingsError

GENERATED = "generated:"
# Entries at scale 1, before duplicates merge.
GENERATOR_ENTRIES = {"fem": 11_767_680, "poisson5pt": 20_000_000, "stencil27": 56_623_104, "powerlaw": 16_777_216}
GENERATOR_VERSION = 1  # part of every generated matrix's key: raise it when one changes
LARGEST_INDEX = 2**31 - 2**12  # 32-bit indices, less room for the last work-group
_EXTENSION = re.compile(r"(\.mtx|\.mm)?(\.gz|\.bz2)?$|\.tar\.gz$|\.tgz$", re.IGNORECASE)
_IN_A_FOLDER = re.compile(r"[^.].*\.((mtx|mm)(\.gz|\.bz2)?|tar\.gz|tgz)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class MatrixInput:
    name: str
    source: str  # a path, or `generated:…`; never stored in a record
    sha256: str
    size_bytes: int


def matrix_name(path: Path) -> str:
    name = _EXTENSION.sub("", path.name, count=1) or path.name
    return name.encode(errors="replace").decode()  # a file's name need not be Unicode


def parse_generated(spec: str) -> tuple[str, float]:
    """`generated:fem:0.1` gives ("fem", 0.1)."""
    kind, _, scale_text = spec.lower().removeprefix(GENERATED).partition(":")
    if kind not in GENERATOR_ENTRIES:
        nearest = difflib.get_close_matches(kind, GENERATOR_ENTRIES, 1, cutoff=0)[0]
        raise SettingsError(f"no generator '{kind}'; did you mean '{nearest}'? Choices: {', '.join(GENERATOR_ENTRIES)}")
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


def file_input(path: Path) -> MatrixInput:
    """An unreadable file gets an empty hash, and its `failed` row when it is opened."""
    try:
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        sha256 = ""
    return MatrixInput(matrix_name(path), str(path.absolute()), sha256, path.stat().st_size)


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if _IN_A_FOLDER.fullmatch(path.name) and path.is_file())


def _files(entry: str, bases: Sequence[Path]) -> Iterator[Path]:
    wanted = Path(entry).expanduser()
    for base in bases:
        matches = [str(wanted)] if (base / wanted).exists() else glob.glob(str(wanted), root_dir=base, recursive=True)  # noqa: PTH207
        for match in sorted(matches):
            path = base / match
            files = _files_in(path) if path.is_dir() else [path]
            if not files and len(matches) == 1:
                raise SettingsError(f"the folder '{entry}' holds no .mtx, .mtx.gz, .mtx.bz2 or .tar.gz file")
            yield from (file for file in files if file.is_file())
        if matches:
            return
    folder = (bases[0] / wanted).parent
    nearest = difflib.get_close_matches(wanted.name, [path.name for path in folder.glob("*")], 1)
    hint = f"; did you mean '{wanted.with_name(nearest[0])}'?" if nearest else f" (looked from {bases[0]})"
    raise SettingsError(f"no file or folder '{entry}'{hint}")


def locate(entries: Sequence[str], bases: Sequence[Path]) -> list[Path | str]:
    """Files and generator names. A relative path is tried from each base in turn."""
    found: list[Path | str] = []
    for entry in entries:
        try:
            if entry.lower().startswith(GENERATED):
                found.append(generated_input(entry).name)
            elif files := list(_files(entry, bases)):
                found += files
            else:
                raise SettingsError(f"'{entry}' names no regular file")
        except (SettingsError, OSError, RuntimeError) as error:
            raise SettingsError(f"matrices: {error}") from None
    return found


def resolve(entries: Sequence[str], bases: Sequence[Path]) -> list[MatrixInput]:
    inputs = (generated_input(each) if isinstance(each, str) else file_input(each) for each in locate(entries, bases))
    return list({(each.name, each.sha256): each for each in inputs}.values())
