"""What the reports say of the suite `gemm`."""

from pathlib import Path

import pandas as pd

from matmark.outputs.catalog import REPORTS
from matmark.outputs.summary import DeviceResult, summarise
from matmark.records.case import Case
from matmark.report.selection import Selection
from matmark.report.view import View
from matmark.reproductions.a5000.text_report import gemm_report
from matmark.suites.catalog import label_of
from matmark.suites.gemm.figures import gemm_error, on_frontier
from tests.support.builders import record
from tests.support.reports import sheets_of


def test_what_the_frontier_and_the_roofline_lack_is_named(reference):
    lost = {"status": "skipped", "reason": "too slow", "timing": None}
    records = []
    for measured in reference:
        label = label_of(measured.case)
        is_lost = label.endswith("double NORMAL 4096") or label == "xgemm double 4096"
        records.append(measured.model_copy(update=lost) if is_lost else measured)
    sheets = sheets_of(records)
    assert "double NORMAL (skipped)" in " ".join(sheets["gemm-error"].notes)
    assert "xgemm double 4096 (skipped)" in " ".join(sheets["roofline"].notes)


def test_reports_say_where_a_mode_ran_something_else():
    def row(mode, size, found, kernel="cublas"):
        case = Case(
            suite="gemm",
            backend="cuda",
            kernel=kernel,
            precision="single",
            problem={"m": size, "n": size, "k": size, "mode": mode},
        )
        return record(case=case, facts={"flops": 1e9, "mse": 0.5, "rel_error": 1e-4, "arithmetic": found})

    rows = [
        row("FAST_16F", 32, "fp32"),
        row("FAST_16F", 64, "tf32"),
        row("FAST_TF32", 64, "tf32"),
        row("", 64, "fp16", "narrow_fp16"),
    ]
    summary = summarise([DeviceResult("local", "card-1", rows[0].card, records=rows)], [], [], Path())
    assert summary.count("did not run") == 1
    assert "single FAST_16F did not run fp16, but fp32 at 32 and tf32 at 64" in summary
    assert gemm_report(rows).splitlines()[-4:] == [
        "single 64 FAST_16F 0.5 2000",
        "#   ran tf32, not fp16",
        "single 64 FAST_TF32 0.5 2000",
        "# single 64 narrow_fp16 0.5 2000",
    ]


def test_an_error_without_the_inputs_rounding_is_never_drawn_as_the_total():
    def row(precision, **errors):
        problem = {"m": 64, "n": 64, "k": 64, "mode": "NORMAL", "operands": "normal"}
        case = Case(suite="gemm", backend="cuda", kernel="cublaslt", precision=precision, problem=problem)
        return record(case=case, facts={"flops": 10**9, **errors})

    def chart_of(*records):
        (chart,) = gemm_error(View(REPORTS, records, Selection()))
        return chart

    older = row("bf16", rel_error=2e-3)
    mixed = chart_of(older, row("fp8", rel_error=2e-3, total_error=0.04), row("int8", rel_error=0, total_error=0.01))
    assert (mixed.panels.xlabel, list(mixed.rows["error"])) == ("Total error", [0.04, 0.01])
    assert "Older records of Card have no total error, and are left out." in mixed.notes
    only_older = chart_of(older)
    assert (only_older.panels.xlabel, list(only_older.rows["error"])) == ("Error without the inputs' rounding", [2e-3])


def test_the_frontier_leaves_out_what_is_beaten_on_both_counts():
    assert on_frontier(pd.Series([1, 1, 2, 3, 4]), pd.Series([5, 4, 9, 9, 10])) == [True, False, True, False, True]
