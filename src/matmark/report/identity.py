"""When a printed figure and a measurement are of the same problem. A log has no hash of its matrix."""

from collections.abc import Hashable

from matmark.records.record import Record


def plain_matrix_name(name: str) -> str:
    """`suitesparse:Boeing/pwtk` is pwtk; `tiled:pwtk` and `generated:fem` are not."""
    return name.rpartition("/")[2] if name.startswith("suitesparse:") else name


def printed_key(record: Record) -> Hashable:
    case = record.case
    if case.suite != "spmv":
        return case.key[:1] + case.key[2:]
    sizes = tuple(record.facts.get(name) for name in ("rows", "cols", "entries"))
    return case.suite, case.kernel, case.precision, plain_matrix_name(str(case.problem["matrix"])), sizes
