"""How a search's result is kept: as one more record, beside those of its candidates."""

from matmark.records.case import Case, Precision
from matmark.suites import xgemm

SUITE = "tuning"


def winner_case(precision: Precision, parameters: dict[str, int] | None = None) -> Case:
    return Case(
        suite=SUITE,
        backend="opencl",
        kernel="winner",
        precision=precision,
        source_hash=xgemm.kernel_hash(),
        parameters=parameters or {},
    )
