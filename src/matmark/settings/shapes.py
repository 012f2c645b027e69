"""Reads the setting `sizes`: numbers, named sets, and files of shapes as a spreadsheet saves them."""

import csv
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from matmark.records.precision import TRANSPOSES
from matmark.report.words import one_line
from matmark.settings import forms
from matmark.suites.sizes import Size, named_sets
from matmark.user_files import decoded, user_path, working_folders

_COLUMNS = *"mnk", "transposes"
_LARGEST_BYTES = 1 << 20
_SIDE = re.compile(r"([0-9]{1,20}|[1-9][0-9]{0,2}(?:[ '\u2019][0-9]{3})+)(?:[.,]00?)?")
_NO_SHAPE = re.compile(r"#|(grand |sub)?totals?:?$|sum:?$", re.IGNORECASE)  # in a row's first cell
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}(\1[0-9]{3})*")  # a side is whole, so these are thousands


def _side(cell: str, name: str, delimiter: str) -> str:
    text = " ".join(cell.split())
    if found := _SIDE.fullmatch(text):
        return str(int(re.sub(r"\D", "", found[1])))
    if _GROUPED.fullmatch(text) and not text.endswith(
        ".000" if delimiter == "," else (".000", ",000")
    ):  # or 3 decimals
        return re.sub(r"\D", "", text)
    raise ValueError(f"{name.upper()} is {cell[:40]!r}; write a whole number, as in 1024")


def _note(text: str) -> None:
    print(one_line(f"matmark: sizes: {text}"), file=sys.stderr)


def _shapes(text: str, file: str) -> Iterator[Size]:
    for delimiter in ",;\t| ":
        rows = csv.reader(text.splitlines(), delimiter=delimiter, skipinitialspace=True)
        lines = ([cell.strip() for cell in row] for row in rows)
        names = next(
            (names for row in lines if {*"mnk"} <= {*(names := [cell.strip("# ").lower() for cell in row])}), []
        )
        if names:
            break
    else:
        raise ValueError("no line names the columns M, N and K")
    if twice := [name for name in _COLUMNS if names.count(name) > 1]:
        raise ValueError(f"two columns are named {twice[0].upper()}")
    if unused := [name for name in names if name not in ("", *_COLUMNS)]:
        _note(f"of {file}, only M, N, K and transposes are read, not {', '.join(unused)}")
    for cells in lines:
        if any(cells) and _NO_SHAPE.match(cells[0]):
            if any(map(_SIDE.fullmatch, cells)):
                _note(f"of {file}, line {rows.line_num} is left out as a comment or a total")
        elif any(cells) and [cell.lower() for cell in cells] != names:
            try:
                if any(cells[len(names) :]):
                    raise ValueError(f"it has more than the header's {len(names)} columns")
                row = dict(zip(names, cells, strict=False))
                sides = forms.size("x".join(_side(row.get(name, ""), name, delimiter) for name in "mnk"))
                if (transposes := row.get("transposes", "").upper()) not in ("", *TRANSPOSES):
                    raise ValueError(f"transposes is {row['transposes'][:40]!r}; write one of {', '.join(TRANSPOSES)}")
                yield Size(*sides, transposes, is_listed=True)
            except ValueError as cause:
                raise ValueError(f"line {rows.line_num}: {cause}") from None


def _read(name: str) -> list[Size]:
    bases = working_folders()
    paths = [base / user_path(name, bases) for base in bases]
    try:
        with next(filter(Path.exists, paths), paths[0]).open("rb") as file:
            content = file.read(_LARGEST_BYTES + 1)
        if len(content) > _LARGEST_BYTES:
            raise ValueError(f"it is over the limit of {_LARGEST_BYTES >> 20} MiB")
        if content.startswith(b"PK\x03\x04"):
            raise ValueError("it is a spreadsheet's own file; save it as CSV")
        if not (shapes := list(_shapes(decoded(content), name))):
            raise ValueError("it has no shape below its header")
    except (OSError, ValueError, csv.Error) as error:
        raise ValueError(f"{name}: {getattr(error, 'strerror', None) or error}") from None
    return shapes


def _sizes_of(word: str) -> list[Size]:
    if word.lower().startswith("set:"):
        return named_sets()[forms.one_of(word, [f"set:{name}" for name in named_sets()]).removeprefix("set:")]
    is_file = word.startswith("@") or word.lower().endswith((".csv", ".tsv"))
    return _read(word.removeprefix("@")) if is_file else [Size(*forms.size(word))]


def shapes_of(value: object) -> list[Size]:
    """Each shape once."""
    sizes: list[Size] = []
    for item in forms.words_of(value):
        for word in [item] if isinstance(value, list | tuple) and item.startswith("@") else forms.words_of(item):
            sizes += _sizes_of(word)
    return list(dict.fromkeys(sizes))
