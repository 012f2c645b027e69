"""The forms in which people write a setting's value, and what is wrong with those that cannot be used."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BeforeValidator, WrapValidator

from matmark.errors import unknown
from matmark.records.record import PUBLISHED_RUN
from matmark.report.selection import COLUMN_INCHES, PAGE_INCHES
from matmark.sparse.inputs import LARGEST_INDEX
from matmark.user_files import readable, user_path

_NAMED_WIDTHS = {"column": COLUMN_INCHES, "page": PAGE_INCHES}
_PER_INCH = {"in": 1, "mm": 25.4, "cm": 2.54, "pt": 72.27, "": 1}  # TeX's point, in which \the\columnwidth answers


def words_of(value: object) -> list[str]:
    """One value, `a,b` or a list."""
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    words = [word for item in items if item is not None and (word := str(item).strip())]
    if not words:
        raise ValueError("the list is empty")
    return words


def words_or_none(value: object) -> list[str]:
    return [] if value == [] or str(value).lower() == "none" else words_of(value)


def words_or_auto(value: object) -> list[str]:
    words = [] if value == [] or str(value).lower() == "auto" else words_of(value)
    return ["*" if word.lower() == "all" else word for word in words]


def inches(least: float, most: float) -> Callable[[object], float]:
    def parse(value: object) -> float:
        text = str(value).strip().lower()
        if text in _NAMED_WIDTHS:
            return _NAMED_WIDTHS[text]
        if not (found := re.fullmatch(rf"([0-9]{{1,9}}\.?[0-9]*) *({'|'.join(_PER_INCH)})", text)):
            raise ValueError(f"'{value}' is not a length; write column, page, or a size such as 3.3in, 85mm or 240pt")
        if not least <= (length := float(found[1]) / _PER_INCH[found[2]]) <= most:
            raise ValueError(
                f"'{value}' is {length:.3g} inches, not {least:g} to {most:g}; mm, cm or pt may follow a number"
            )
        return length

    return parse


def list_of(parse: Callable[[str], object]) -> BeforeValidator:
    def parse_all(value: object) -> list[object]:
        return list(dict.fromkeys(parse(word) for item in words_of(value) for word in words_of(item)))

    return BeforeValidator(parse_all)


def one_of(word: object, choices: Sequence[str]) -> str:
    for choice in choices:
        if choice.lower() == str(word).strip().lower():
            return choice
    raise unknown("value", str(word), choices)


def some_of(choices: Sequence[str]) -> BeforeValidator:
    def parse_all(value: object) -> list[str]:
        words = [word for item in words_of(value) for word in words_of(item)]
        chosen = {one_of(word, (*choices, "all")) for word in words}
        return [choice for choice in choices if chosen & {choice, "all"}]

    return BeforeValidator(parse_all)


OR_AUTO = WrapValidator(lambda value, parse: [] if str(value).strip().lower() in ("auto", "['auto']") else parse(value))


def none_for_auto(value: object) -> object:
    return None if str(value).strip().lower() == "auto" else value


def device_name(word: str) -> str:
    if word.isascii() and word.isdigit():
        return str(int(word))
    if word.lower() not in ("all", "cpu"):
        raise ValueError(f"'{word}' is not a device; use a number from `matmark devices`, 'all' or 'cpu'")
    return word.lower()


def require_kernels(patterns: Sequence[str], kernels: Sequence[str]) -> None:
    for pattern in patterns:
        if not fnmatch.filter(map(str.lower, kernels), pattern):
            raise unknown("kernel", pattern, kernels)


def size(word: str) -> tuple[int, int, int]:
    if not re.fullmatch(r"[0-9]{1,20}((\s*[xX×]\s*[0-9]{1,20}){2})?", word):
        raise ValueError(f"'{word}' is not a size; write N or MxNxK, as in 1024 or 100x200x300")
    if re.search(r"(?<![0-9])0[0-9]", word):
        raise ValueError(f"'{word}' starts with 0; a comma separates sizes, so write 1024, not 1,024")
    m, n, k = ([int(number) for number in re.findall("[0-9]+", word)] * 3)[:3]
    if min(m, n, k) < 1:
        raise ValueError(f"'{word}' has a side of 0; the least is 1")
    if max(m * n, m * k, n * k) > LARGEST_INDEX:
        raise ValueError(f"'{word}' is too large; a matrix can have at most {LARGEST_INDEX:,} elements")
    return m, n, k


def folder_name(value: object) -> str:
    if isinstance(value, bool | float):
        raise ValueError(f"{value} was read as a number or a truth value; start the name with a letter, as in v{value}")
    if not re.fullmatch(r"[A-Za-z0-9][\w.+-]{0,79}", str(value), re.ASCII):
        raise ValueError(f"'{value}' must start with a letter or digit, and have up to 80 of those and . _ + -")
    return str(value)


def run_name(value: object) -> str:
    if str(value).lower() == PUBLISHED_RUN:
        raise ValueError(f"'{PUBLISHED_RUN}' is kept for the old reports' figures; choose another name")
    return folder_name(value)


def known_values(what: str, layer: Mapping[Any, object], names: Iterable[str]) -> dict[str, object]:
    """Keys in lower case, without those whose value is empty."""
    values, choices = {}, list(names)
    for key, value in layer.items():
        name = str(key).strip().lower()
        if name not in choices:
            raise unknown(what, str(key), choices)
        if value is not None and value != "":
            values[name] = value
    return values


def web_address(word: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]+\S*", word, re.IGNORECASE):
        raise ValueError(f"'{word}' must start with http:// or https://")
    return word


def folder(value: object) -> Path:
    return user_path(str(value)).absolute()


def folder_for_jobs(value: object) -> Path:
    """It travels to them as JSON."""
    if readable(path := folder(value)) != str(path):
        raise ValueError(f"'{readable(path)}' is not in UTF-8; rename it, or choose another place")
    return path


def default_database() -> Path:
    shared_data = folder(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
    return folder(os.environ.get("MATMARK_DATABASE") or shared_data / "matmark/tuning.json")


def default_cache() -> Path:
    shared_cache = folder(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return folder(os.environ.get("MATMARK_CACHE") or shared_cache / "matmark")
