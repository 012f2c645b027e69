"""Checks the types of a record's facts: the named values, beside its time, that tables and figures calculate with.

A fact that is not listed here, such as one of another package's suite, may be any scalar.
"""

import sys
from typing import Annotated

from pydantic import AfterValidator

from matmark.records.case import Scalar

_COUNTS = {
    "accumulator_bits",
    "bytes",
    "candidates",
    "cards_at_once",
    "cols",
    "copies",
    "entries",
    "flops",
    "launches",
    "longest_row",
    "memory_bytes",
    "moved_bytes",
    "nodes",
    "placements",
    "promoted_bits",
    "rows",
    "seed",
    "shortest_row",
    "side",
    "sustained_clock_mhz",
    "workspace_bytes",
}
_NUMBERS = {
    "case_seconds",
    "first_rate",
    "gbps",
    "gflop_per_joule",
    "gflops",
    "l2_error_printed",
    "last_rate",
    "minutes",
    "mse",
    "mse_printed",
    "rel_error",
    "row_deviation",
    "seconds",
    "setup_ms",
    "sustained_gflops",
    "sustained_power_w",
    "temperature_c",
    "total_error",
    "tune_seconds",
    "with_readback_ms",
}
_TEXTS = {
    "algorithm",
    "arithmetic",
    "began",
    "decision",
    "field",
    "graph",
    "layout",
    "library",
    "note",
    "sustained_throttling",
}
_LARGEST_COUNT = 2**63 - 1  # that a table's column holds


def _checked(facts: dict[str, Scalar]) -> dict[str, Scalar]:
    for name, value in facts.items():
        if name in _COUNTS and not (_is_number(value, _LARGEST_COUNT) and value == int(value)):
            raise ValueError(f"`{name}` must be a whole number of 0 or more")
        if name in _NUMBERS and not _is_number(value, sys.float_info.max):
            raise ValueError(f"`{name}` must be a number of 0 or more")
        if name in _TEXTS and not isinstance(value, str):
            raise ValueError(f"`{name}` must be text")
    return facts


def _is_number(value: Scalar, largest: float) -> bool:
    return not isinstance(value, bool | str) and 0 <= value <= largest


CheckedFacts = Annotated[dict[str, Scalar], AfterValidator(_checked)]
