"""A dense product beside the roofline that its own processor's measured limits give."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from matmark.records.case import Case
from matmark.records.precision import PRECISIONS, VALUE_BYTES
from matmark.records.record import Record
from matmark.report.arithmetic import named_arithmetic
from matmark.suites.gemm.declaration import beta_of

_PRECISION_OF_ARITHMETIC = {row.arithmetic: name for name, row in PRECISIONS.items()} | {"tf32": "single"}


class Roof(NamedTuple):
    gflops: float
    gbps: float


def least_bytes(case: Case) -> int:
    """A, B and C once each, and C again if beta makes the product read it."""
    (m, n, k), row = case.shape or (0, 0, 0), PRECISIONS[case.precision]
    passes = 2 if beta_of(case.operands) else 1
    return (m * k + k * n) * row.value_bytes + passes * m * n * VALUE_BYTES[row.result_dtype]


class Peaks:
    def __init__(self, records: Iterable[Record]) -> None:
        self._rates = defaultdict[tuple[str, str, str], dict[tuple[str, str], float]](dict)
        for each in (each for each in records if each.case.suite == "limits" and each.status in ("ok", "unsupported")):
            own, key = self._rates[each.run, each.device, each.card.model], (each.case.kernel, each.case.precision)
            own[key] = max(own.get(key, 0), each.gflops or each.rate("bytes") or 0)

    def roof(self, record: Record) -> Roof | None:
        """For the arithmetic that ran. None unless both limits are known: a roof that is too low would flatter."""
        rates, case = self._rates[record.run, record.device, record.card.model], record.case
        if not (case.problem["mode"] or record.facts.get("arithmetic")):
            return None  # an emulation does other work than its precision names
        arithmetic = str(record.facts.get("arithmetic") or named_arithmetic(record))
        precision = _PRECISION_OF_ARITHMETIC.get(arithmetic, case.precision)
        plain, tensor = (
            rates.get(("fma", PRECISIONS[precision].widened or precision), 0),
            rates.get(("tensor_peak", precision)),
        )
        if case.backend != "cuda" or arithmetic == "fp32":
            gflops = plain
        elif arithmetic == "fp64" and tensor is not None:  # on most cards, tensor cores are no faster in double
            gflops = plain and max(plain, tensor)
        else:
            gflops = tensor or 0
        gbps = max(rates.get((kernel, "single"), 0) for kernel in ("copy", "read"))
        return Roof(gflops, gbps) if gflops and gbps else None

    def share(self, record: Record) -> float | None:
        """The least time that the roofline allows, over the measured one."""
        if not (record.timing and record.gflops and (roof := self.roof(record))):
            return None
        return max(record.gflops / roof.gflops, least_bytes(record.case) / record.timing.median_ms / 1e6 / roof.gbps)
