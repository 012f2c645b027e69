"""What the reports say of the suites `tensor`, `graphs`, `xgemm` and `limits`."""

import json
import os
from pathlib import Path

import pytest

from matmark.outputs import tables
from matmark.records.case import Case
from matmark.records.record import Card
from tests.support.builders import record
from tests.support.reports import drawn, sheets_of


def test_the_roofline_stands_on_the_measured_limits(reference):
    sheet = sheets_of(reference)["roofline"]
    rows = sheet.data.set_index(["kernel", "precision", "problem"]).sort_index()
    copy, fma = rows.loc[("copy", "single", ""), "gbps"], rows.loc[("fma", "double", ""), "gflops"]
    intensities, rates = drawn(sheet).axes[0].lines[0].get_data()
    assert (rates[0] / intensities[0], rates[1], rates[2]) == pytest.approx((copy / 1e3, fma / 1e3, fma / 1e3))
    assert rows.loc[("xgemm", "double", "4096"), "intensity"] == pytest.approx(4096 / 12)
    assert rows.loc[("fused", "single", "1048576"), "intensity"] == pytest.approx(1024 / 768)


def test_a_dense_case_without_a_time_is_named_and_no_zero(reference):
    records = [record for record in reference if record.case.suite == "xgemm" and record.case.precision == "half"]
    sheet = sheets_of(records)["xgemm"]
    assert sheet.notes == ["No time for clblast half on H100 80GB HBM3 (unsupported)."]
    assert min(value for line in drawn(sheet).axes[0].lines for value in line.get_ydata()) > 0


def test_the_tensor_report_is_the_samples(shared, tmp_path):
    cases = [
        Case(
            suite="tensor",
            backend="cuda",
            kernel=kernel,
            precision="half",
            problem={"m": 4096, "n": 4096, "k": 4096, "method": number},
        )
        for number, kernel in enumerate(("tiled", "naive", "cublas_pedantic", "cublas"), 1)
    ]
    (file,) = tables.write_reports([record(3, case=case) for case in cases], tmp_path)
    lines = file.read_text().splitlines()
    assert lines[0] == "Timing 4096 x 4096 matrix-matrix multiplication on GPU with 4 different methods:"
    source = (shared / "sources/tensor-and-graph-samples.txt").read_text()
    assert all(f'std::cout << "{line}' in source for line in lines[1:5])
    assert lines[5:] == ["", "1) 1.5ms", "2) 1.5ms", "3) 1.5ms", "4) 1.5ms"]


@pytest.mark.parametrize("has_dot", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_graph_is_written_as_dot_and_drawn_where_it_can_be(tmp_path, monkeypatch, dot, has_dot):
    if has_dot and not dot and not os.environ.get("CI"):
        pytest.skip("needs GraphViz")
    monkeypatch.setenv("PATH", str(Path(dot).parent) if has_dot else "")
    case = Case(suite="graphs", backend="cuda", kernel="built", precision="single", problem={"chain": 1})
    facts = {"graph": json.dumps({"nodes": ["copy", "kernel"], "edges": [[0, 1]]})}
    _, *files = tables.write_reports(
        [record(case=case, facts=facts, card=Card(id="c", model='A"]; \\N &lt;'))], tmp_path
    )
    assert [file.name for file in files] == ["graph-built-1.dot", "graph-built-1.svg"][: 1 + has_dot]
    assert "0 -> 1;" in files[0].read_text()
    assert not has_dot or "on A&quot;]; \\N &amp;lt;" in files[1].read_text()
