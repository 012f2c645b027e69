"""The gemm suite's text report, in the A5000 report's format. What that format lacks goes into comments."""

import itertools
from collections.abc import Iterator, Sequence

from matmark.records.case import Case, size_label
from matmark.records.precision import PRECISIONS
from matmark.records.record import Record
from matmark.report.arithmetic import named_arithmetic, other_arithmetic
from matmark.report.words import sustained_text

TRUE_MSE = "MSE is the true mean"


def fits_the_report(case: Case) -> bool:
    """Whether its line would be read as the case that it is. The format names no library, transposes or operands."""
    is_plain = (case.transposes, case.operands, PRECISIONS[case.precision].operands) == ("NN", "report", "report")
    return is_plain and case.kernel != "cublaslt"


def _lines(record: Record) -> Iterator[str]:
    mode = record.case.problem["mode"]
    name = f"{record.case.precision} {size_label(*record.case.shape or ())} {mode or record.case.kernel}"
    if record.status != "ok":
        yield f"# {name} {record.status}: {record.reason}"
        return
    mse = float(record.facts.get("mse", record.facts.get("mse_printed", "nan")))
    yield f"{'' if mode else '# '}{name} {mse:g} {record.facts.get('gflops', record.rate('flops', warm=True)):g}"
    if other := other_arithmetic(record):
        yield f"#   ran {other}, not {named_arithmetic(record)}"
    if sustained := sustained_text(record):
        yield f"#   sustained: {sustained}"


def gemm_report(records: Sequence[Record]) -> str:
    measured = [record for record in records if record.status == "ok"] or records
    lines = [f"{measured[0].card.model} results:"]
    if not any("mse_printed" in record.facts for record in records):
        lines.insert(0, f"# {TRUE_MSE} over all elements, against PEDANTIC; nan where there is no PEDANTIC.")
    lines.append("PREC SIZE MATH MODE MSE GFLOPS")
    for precision, rows in itertools.groupby(records, lambda record: record.case.precision):
        lines += [f"{precision.capitalize()} precision", "-" * 47]
        lines += [line for record in rows for line in _lines(record)]
    return "\n".join([*lines, ""])
