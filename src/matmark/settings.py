"""The workflow's settings: their defaults, the forms in which people write them, and their checks."""

import difflib
import fnmatch
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError

from matmark.errors import SettingsError
from matmark.records.case import MODES, PRECISIONS, Frozen, Precision
from matmark.records.record import PUBLISHED_RUN
from matmark.sparse.inputs import LARGEST_INDEX
from matmark.suites.catalog import KERNELS, SUITES

_WEEK_SECONDS = 7 * 24 * 3600


def unknown(what: str, word: str, choices: Sequence[str]) -> ValueError:
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = by_lower_case[difflib.get_close_matches(word.lower(), by_lower_case, 1, cutoff=0)[0]]
    return SettingsError(f"unknown {what} '{word}'; did you mean '{nearest}'? Choices: {', '.join(choices)}")


def _words(value: object) -> list[str]:
    """One value, `a,b` or a list."""
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    words = [word for item in items if item is not None and (word := str(item).strip())]
    if not words:
        raise ValueError("the list is empty")
    return words


def _list_of(parse: Callable[[str], object]) -> BeforeValidator:
    def parse_all(value: object) -> list[object]:
        return list(dict.fromkeys(parse(word) for item in _words(value) for word in _words(item)))

    return BeforeValidator(parse_all)


def _choice(word: object, choices: Sequence[str]) -> str:
    for choice in choices:
        if choice.lower() == str(word).strip().lower():
            return choice
    raise unknown("value", str(word), choices)


def _choices(choices: Sequence[str]) -> BeforeValidator:
    def parse_all(value: object) -> list[str]:
        words = [word for item in _words(value) for word in _words(item)]
        chosen = {_choice(word, (*choices, "all")) for word in words}
        return [choice for choice in choices if chosen & {choice, "all"}]

    return BeforeValidator(parse_all)


def device_name(word: str) -> str:
    if word.isascii() and word.isdigit():
        return str(int(word))
    if word.lower() not in ("all", "cpu"):
        raise ValueError(f"'{word}' is not a device; use a number from `matmark devices`, 'all' or 'cpu'")
    return word.lower()


def _kernel_pattern(word: str) -> str:
    if not fnmatch.filter(KERNELS, word.lower()):
        raise unknown("kernel", word, KERNELS)
    return word.lower()


def _size(word: str) -> tuple[int, int, int]:
    if not re.fullmatch(r"[0-9]{1,20}((\s*[xX×]\s*[0-9]{1,20}){2})?", word):
        raise ValueError(f"'{word}' is not a size; write N or MxNxK, as in 1024 or 100x200x300")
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


def _run_name(value: object) -> str:
    if str(value).lower() == PUBLISHED_RUN:
        raise ValueError(f"'{PUBLISHED_RUN}' is kept for the old reports' figures; choose another name")
    return folder_name(value)


class Settings(Frozen):
    device: Annotated[list[str], _list_of(device_name)] = ["0"]
    backend: Annotated[
        Literal["auto", "cuda", "opencl"], BeforeValidator(lambda word: _choice(word, ("auto", "cuda", "opencl")))
    ] = "auto"
    run: Annotated[str, BeforeValidator(_run_name)] = "local"
    suites: Annotated[list[str], _choices(list(SUITES))] = list(SUITES)
    kernels: Annotated[list[str], _list_of(lambda word: "*" if word.lower() == "all" else _kernel_pattern(word))] = [
        "*"
    ]
    precisions: Annotated[list[Precision], _choices(PRECISIONS)] = list(PRECISIONS)
    modes: Annotated[list[str], _choices(MODES)] = list(MODES)
    sizes: Annotated[list[tuple[int, int, int]], _list_of(_size)] = [(n, n, n) for n in (32, 512, 1024, 2048, 4096)]
    matrices: Annotated[list[str], BeforeValidator(_words)] = [
        "generated:fem",
        "generated:poisson5pt",
        "generated:powerlaw",
    ]
    tune_seconds: float = Field(15, ge=0, le=_WEEK_SECONDS)
    case_seconds: float = Field(8, gt=0)
    hang_seconds: float = Field(120, gt=0, le=_WEEK_SECONDS)


def parse_settings(*layers: Mapping[Any, object]) -> Settings:
    """Later layers win. An empty value leaves the earlier one in place."""
    values = {}
    for layer in layers:
        for key, value in layer.items():
            name = str(key).strip().lower()
            if name not in Settings.model_fields:
                raise unknown("setting", str(key), list(Settings.model_fields))
            if value is not None and value != "":
                values[name] = value
    try:
        return Settings.model_validate(values)
    except ValidationError as invalid:
        faults = [
            f"{'.'.join(map(str, fault['loc']))}: "
            + (
                str(fault["ctx"]["error"])
                if fault["type"] == "value_error"
                else f"{fault['msg']}, not {fault['input']!r}"
            )
            for fault in invalid.errors()
        ]
        raise SettingsError("\n".join(faults)) from None
