"""When two records are of the same problem: a file may be renamed, and a log has no hash of its matrix."""

from collections.abc import Hashable

from matmark.records.record import Record


def plain_matrix_name(name: str) -> str:
    """`suitesparse:Boeing/pwtk` is pwtk; `tiled:pwtk` and `generated:fem` are not."""
    return name.rpartition("/")[2] if name.startswith("suitesparse:") else name


def contents_of(record: Record) -> Hashable:
    """Equal for a matrix under any name; empty without a hash."""
    problem = record.case.problem
    return problem.get("sha256") and (problem["sha256"], str(problem["matrix"]).startswith("tiled:"))


def printed_key(record: Record) -> Hashable:
    case = record.case
    if case.suite != "spmv":
        return case.key[:1] + case.key[2:]
    sizes = tuple(record.facts.get(name) for name in ("rows", "cols", "entries"))
    return case.suite, case.kernel, case.precision, plain_matrix_name(str(case.problem["matrix"])), sizes
