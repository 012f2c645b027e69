"""The types of the facts that tables and figures calculate with. A suite from elsewhere may add others."""

import sys
from typing import Annotated

from pydantic import AfterValidator

from matmark.records.case import Scalar

_COUNTS = (
    *("flops", "bytes", "moved_bytes", "seed", "nodes", "candidates", "sustained_clock_mhz"),
    *("accumulator_bits", "promoted_bits", "placements", "workspace_bytes"),
    *("rows", "cols", "entries", "shortest_row", "longest_row"),
)
_NUMBERS = (
    *("rel_error", "mse", "mse_printed", "l2_error_printed", "gflops", "gbps", "row_deviation"),
    *("setup_ms", "with_readback_ms", "seconds", "tune_seconds", "case_seconds"),
    *("sustained_gflops", "sustained_power_w", "gflop_per_joule"),
)
_TEXTS = ("library", "arithmetic", "layout", "note", "graph", "decision", "sustained_throttling", "algorithm")
_LARGEST = dict.fromkeys(_COUNTS, 2**63 - 1) | dict.fromkeys(_NUMBERS, sys.float_info.max)


def _checked(facts: dict[str, Scalar]) -> dict[str, Scalar]:
    for name, value in facts.items():
        if name in _LARGEST:
            if isinstance(value, bool | str) or not 0 <= value <= _LARGEST[name] or (value % 1 and name in _COUNTS):
                raise ValueError(f"`{name}` must be a {'whole ' * (name in _COUNTS)}number of 0 or more")
        elif name in _TEXTS and not isinstance(value, str):
            raise ValueError(f"`{name}` must be text")
    return facts


CheckedFacts = Annotated[dict[str, Scalar], AfterValidator(_checked)]
