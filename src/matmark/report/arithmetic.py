"""Where a GEMM's mode did not do what its name says."""

from matmark.records.precision import PRECISIONS
from matmark.records.record import Outcome
from matmark.suites.catalog import SUITES

_OF_MODE = {"FAST_TF32": "tf32", "FAST_16F": "fp16", "FAST_16BF": "bf16"}
_OF_ROUTE = {kernel.name: kernel.narrows_to for kernel in SUITES["gemm"].kernels}


def named_arithmetic_of(precision: str, mode: str) -> str:
    return _OF_MODE.get(mode) or PRECISIONS[precision].arithmetic


def named_arithmetic(outcome: Outcome) -> str:
    case = outcome.case
    return _OF_ROUTE.get(case.kernel) or named_arithmetic_of(case.precision, str(case.problem.get("mode")))


def other_arithmetic(outcome: Outcome) -> str:
    """What ran instead; empty if the name held, or nothing is known."""
    found = str(outcome.facts.get("arithmetic", ""))
    return "" if found == named_arithmetic(outcome) else found
