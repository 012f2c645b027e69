"""The entries of a Matrix Market file. NumPy parses them; a slow second look names the line of any fault."""

import io
import math
import re
import warnings
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from matmark.sparse.market_header import Header, LineError
from matmark.sparse.opening import chunks

_INDEX = re.compile(r"[+-]?[0-9]{1,18}")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eEdD][+-]?[0-9]+)?")
_FIELD_COUNTS = ("no fields", "one field", "two fields", "three fields", "four fields", "five fields")


def _plain_exponents(text: str) -> str:
    """Fortran writes 2.5D+02."""
    return text.replace("D", "e").replace("d", "e")


def numbered_entries(text: str, lines_before: int) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.split("\n"), lines_before + 1):
        if words := line.partition("%")[0].split():
            yield number, words


def _fault(header: Header, words: list[str]) -> str:
    indices, values = words[: header.index_fields], words[header.index_fields :]
    if len(indices) == header.index_fields and header.value_fields and not values:
        return "the entry has no value"
    if len(words) != (wanted := header.index_fields + header.value_fields):
        found = _FIELD_COUNTS[len(words)] if len(words) < len(_FIELD_COUNTS) else f"{len(words)} fields"
        return f"{found} in a {header.field} file, whose entries have {wanted}"
    for word, name, size in zip(indices, ("row", "column"), (header.rows, header.cols), strict=False):
        if not _INDEX.fullmatch(word):
            return f"the {name} index {word[:40]!r} is not a whole number"
        if not 1 <= int(word) <= size:
            return f"{name} index {int(word)} is outside 1 to {size}"
    for word in values:
        if not _NUMBER.fullmatch(word):
            return f"the value {word[:40]!r} is not a number" + "; use a decimal point" * ("," in word)
        if not math.isfinite(float(_plain_exponents(word))):
            return f"the value {word[:40]!r} is beyond double precision"
    return ""


def _parse(header: Header, chunk: str, lines_before: int) -> NDArray[Any]:
    layout = np.dtype([("index", np.int32, (header.index_fields,)), ("value", np.float64, (header.value_fields,))])
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # NumPy only warns of an index such as 1.5...
            warnings.filterwarnings("ignore", ".*no data")  # ...and of blank lines at the end
            table = np.loadtxt(io.StringIO(_plain_exponents(chunk)), layout, comments="%", ndmin=1)
        sizes = (header.rows, header.cols)[: header.index_fields]
        if np.isfinite(table["value"]).all() and ((table["index"] >= 1) & (table["index"] <= sizes)).all():
            return table
    except (ValueError, Warning):
        pass
    for number, words in numbered_entries(chunk, lines_before):
        if cause := _fault(header, words):
            raise LineError(number, cause)
    raise LineError(lines_before + 1, "the entries from here on cannot be parsed")


def read_entries(text: IO[str], header: Header) -> NDArray[Any]:
    """A table with the fields `index` (from 1) and `value`."""
    tables, lines, count = [_parse(header, "", header.lines)], header.lines, 0
    last_line = lines
    for chunk in chunks(text):
        tables.append(_parse(header, chunk, lines))
        if count + len(tables[-1]) > header.entries:
            number, _ = list(numbered_entries(chunk, lines))[header.entries - count]
            raise LineError(number, f"the header promises {header.entries:,} entries, but the file has more")
        count += len(tables[-1])
        lines += chunk.count("\n")
        last_line = lines + (not chunk.endswith("\n"))
    if count < header.entries:
        raise LineError(last_line, f"the header promises {header.entries:,} entries, but the file has {count:,}")
    return np.concatenate(tables)
