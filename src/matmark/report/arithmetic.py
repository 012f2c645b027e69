"""Where a GEMM's mode did not do what its name says."""

from collections import defaultdict
from typing import TYPE_CHECKING

from matmark.records.precision import PRECISIONS, SIGNIFICAND_BITS
from matmark.records.record import Outcome
from matmark.report.words import listed
from matmark.suites.catalog import SUITES

if TYPE_CHECKING:
    import pandas as pd

_OF_MODE = {"FAST_TF32": "tf32", "FAST_16F": "fp16", "FAST_16BF": "bf16"}
_OF_ROUTE = {kernel.name: kernel.narrows_to for kernel in SUITES["gemm"].kernels}


def named_arithmetic_of(precision: str, mode: str) -> str:
    return _OF_MODE.get(mode) or PRECISIONS[precision].arithmetic


def sum_bits_of(precision: str) -> int:
    return SIGNIFICAND_BITS.get(PRECISIONS[precision].accumulator, 0)


def short_sums(outcome: Outcome) -> str:
    """Empty unless its sums keep fewer bits than the precision's accumulator has."""
    bits, promoted = (outcome.facts.get(name) for name in ("accumulator_bits", "promoted_bits"))
    if not bits or int(bits) >= sum_bits_of(outcome.case.precision):
        return ""
    return f"{bits} bits" + (f" ({promoted} between distant terms)" if promoted and promoted != bits else "")


def named_arithmetic(outcome: Outcome) -> str:
    case = outcome.case
    return _OF_ROUTE.get(case.kernel) or named_arithmetic_of(case.precision, str(case.problem.get("mode")))


def other_arithmetic(outcome: Outcome) -> str:
    """What ran instead; empty if the name held, or nothing is known."""
    found = str(outcome.facts.get("arithmetic", ""))
    return "" if found == named_arithmetic(outcome) else found


def ran_other(rows: "pd.DataFrame") -> "pd.Series[bool]":
    """The same for each row of the gemm table."""
    named = list(map(named_arithmetic_of, rows["precision"], rows["mode"]))
    return rows["arithmetic"].notna() & (rows["arithmetic"] != "") & (rows["arithmetic"] != named)


def other_arithmetic_notes(rows: "pd.DataFrame") -> list[str]:
    alike = defaultdict(list)
    for series, own in rows[ran_other(rows)].groupby("series", sort=False):
        alike[" ran ".join(listed(list(own[column].unique())) for column in ("mode", "arithmetic"))].append(str(series))
    return [f"On {listed(cards)}, {what} at some or all sizes, not what they name." for what, cards in alike.items()]
