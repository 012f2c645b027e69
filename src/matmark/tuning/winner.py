"""How a search's result is kept: as one more record, beside those of its candidates."""

import math

from matmark.records.case import Case, Precision
from matmark.suites import xgemm
from matmark.suites.request import Request

SUITE = "tuning"
SIZES = (256, 512, 1024, 2048, 4096)


def largest_size(request: Request) -> int:
    """The largest size at which a search for this request may work."""
    work = max(map(math.prod, request.sizes))
    return max(size for size in SIZES if size**3 <= work or size == SIZES[0])


def winner_case(precision: Precision, parameters: dict[str, int] | None = None) -> Case:
    return Case(
        suite=SUITE,
        backend="opencl",
        kernel="winner",
        precision=precision,
        source_hash=xgemm.kernel_hash(),
        parameters=parameters or {},
    )
