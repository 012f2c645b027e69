"""Where a GEMM's mode did not do what its name says."""

from matmark.records.record import Outcome

_OF_MODE = {"FAST_TF32": "tf32", "FAST_16F": "fp16", "FAST_16BF": "bf16"}
_OF_ROUTE = {"narrow_fp16": "fp16", "narrow_bf16": "bf16", "split_fp16": "fp16"}
_OF_PRECISION = {"half": "fp16", "single": "fp32", "double": "fp64"}


def named_arithmetic_of(precision: str, mode: str) -> str:
    return _OF_MODE.get(mode) or _OF_PRECISION[precision]


def named_arithmetic(outcome: Outcome) -> str:
    case = outcome.case
    return _OF_ROUTE.get(case.kernel) or named_arithmetic_of(case.precision, str(case.problem.get("mode")))


def other_arithmetic(outcome: Outcome) -> str:
    """What ran instead; empty if the name held, or nothing is known."""
    found = str(outcome.facts.get("arithmetic", ""))
    return "" if found == named_arithmetic(outcome) else found
