"""Turns the `matrices` setting into inputs: expands lists, folders and globs, and downloads what is named."""

import contextlib
import difflib
import glob
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from matmark.errors import MatrixError, SettingsError
from matmark.sparse import inputs, suitesparse
from matmark.sparse.inputs import COMPRESSED, GENERATED, SUITESPARSE, TILED, MatrixInput
from matmark.sparse.opening import decoded, open_text

_IN_A_FOLDER = re.compile(rf"[^.].*\.((mtx|mm)({COMPRESSED})?|tar\.gz|tgz|npz)", re.IGNORECASE | re.DOTALL)
_NAMED_A_COMPANION = re.compile(r"^% name: \S+/\S+ : ", re.MULTILINE)  # as in "% name: HB/well1033 : b matrix"
_HEADER_CHARACTERS = 1000
_LONGEST_LIST_BYTES = 10 << 20
_GUESSED_BYTES = 100 << 20  # of an archive that a dry run does not download


@dataclass(frozen=True)
class Locator:
    bases: Sequence[Path]  # a relative path is tried from each in turn
    downloads: Path
    mirrors: Sequence[str]
    may_download: bool = True

    def resolve(self, entries: Sequence[str]) -> list[MatrixInput]:
        try:
            found = [each for entry in entries for each in self._inputs(entry, self.bases, ())]
        except (SettingsError, MatrixError, OSError, RuntimeError) as error:
            raise SettingsError(f"matrices: {error}") from None
        distinct = list({(each.name, each.sha256): each for each in found}.values())
        places = [(each.name, re.sub(f"(?i){COMPRESSED}$", "", self._project_path(each))) for each in distinct]
        counts = Counter(places)  # a file and its compressed namesake may both be asked for
        return [
            replace(each, place=key[1] if counts[key] == 1 else each.source)
            for each, key in zip(distinct, places, strict=True)
        ]

    def _project_path(self, matrix: MatrixInput) -> str:
        path = Path(os.path.normpath(matrix.source))
        roots = (base.absolute() for base in (self.downloads, self.bases[0]))
        return str(next((path.relative_to(root) for root in roots if path.is_relative_to(root)), path))

    def _inputs(self, entry: str, bases: Sequence[Path], lists: tuple[Path, ...]) -> Iterator[MatrixInput]:
        prefix, rest = entry[: entry.find(":") + 1].lower(), entry[entry.find(":") + 1 :].strip()
        if prefix == GENERATED:
            yield inputs.generated_input(entry)
        elif prefix == TILED:
            yield from map(inputs.tiled_input, self._inputs(rest, bases, lists))
        elif prefix == SUITESPARSE:
            name = suitesparse.canonical_name(rest)
            if self.may_download or (file := suitesparse.archive_of(name, self.downloads)).exists():
                yield inputs.file_input(suitesparse.fetch(name, self.downloads, self.mirrors), SUITESPARSE + name)
            else:
                yield MatrixInput(SUITESPARSE + name, str(file), "", _GUESSED_BYTES)
        elif entry.startswith("@"):
            for file in _files(entry[1:], bases):
                if file.resolve() in lists:
                    raise SettingsError(f"the list {file.name} names itself")
                for line in _listed(file):
                    yield from self._inputs(line, [file.parent, *bases], (*lists, file.resolve()))
        else:
            yield from map(inputs.file_input, _files(entry, bases))


def _listed(file: Path) -> list[str]:
    if file.stat().st_size > _LONGEST_LIST_BYTES:
        raise SettingsError(f"{file.name} is over 10 MB; is it really a list of matrices?")
    lines = (
        re.sub(r"""("[^"]*"|'[^']*')|(^|\s)#.*""", r"\1", line).strip()
        for line in decoded(file.read_bytes()).splitlines()
    )
    entries = [re.sub(r"^([\"'])(.*)\1$", r"\2", line) for line in lines if line]
    if not entries:
        raise SettingsError(f"the list {file.name} is empty")
    return entries


def _is_companion(path: Path) -> bool:
    """Whether it is a right-hand side or the like, from an unpacked SuiteSparse archive."""
    if re.search(r"(?i)_.*\.mtx", path.name):
        with contextlib.suppress(MatrixError), open_text(path) as text:
            return bool(_NAMED_A_COMPANION.search(text.read(_HEADER_CHARACTERS)))
    return False


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if _IN_A_FOLDER.fullmatch(path.name) and path.is_file())


def _files(entry: str, bases: Sequence[Path]) -> list[Path]:
    wanted = Path(entry).expanduser()
    for base in bases:
        if (base / wanted).exists():
            matches = [base / wanted]
        else:
            matches = [base / each for each in sorted(glob.glob(str(wanted), root_dir=base, recursive=True))]  # noqa: PTH207
        files = [file for path in matches for file in (_files_in(path) if path.is_dir() else [path]) if file.is_file()]
        if files:
            return [file for file in files if not _is_companion(file)] or files
        if matches:
            raise SettingsError(f"'{entry}' holds no .mtx, .mtx.gz, .mtx.bz2, .mtx.xz, .tar.gz or .npz file")
    folder = (bases[0] / wanted).parent
    nearest = difflib.get_close_matches(wanted.name, [path.name for path in folder.glob("*")], 1)
    hint = f"; did you mean '{wanted.with_name(nearest[0])}'?" if nearest else f" (looked from {bases[0]})"
    raise SettingsError(f"no file or folder '{entry}'{hint}")
