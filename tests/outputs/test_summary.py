"""The lines that end a run."""

import re

import pytest

from matmark.outputs.catalog import REPORTS
from matmark.outputs.figures import view_of
from matmark.outputs.summary import DeviceResult, summarise
from matmark.records.record import Conditions
from matmark.report.selection import Selection
from matmark.reproductions.ratios import headline_ratios
from matmark.suites.catalog import results_of
from tests.support.builders import spmv_record


def summary(records, results):
    device = DeviceResult("local", "card-1", records[0].card, records=records)
    return summarise([device], [], [], results).splitlines()


def line_on(topic, records, results):
    (line,) = [line for line in summary(records, results) if line.startswith(f"  {topic} ")]
    return line


def as_plugin(record):
    return record.model_copy(update={"case": record.case.model_copy(update={"kernel": "mine", "plugin": "mine.py"})})


def test_it_gives_the_pages_ratios_over_the_a5000_and_the_titan(published, reference, tmp_path):
    on_the_page, _ = headline_ratios(view_of([*published, *reference], Selection()))
    line = line_on("published", results_of(reference), tmp_path)
    expected = [ratio.times for ratio in on_the_page if ratio.card in ("A5000", "GTX TITAN")]
    assert len(expected) == 4
    assert re.findall(r"≈?[0-9.]+×", line) == expected
    assert re.search("over the A5000: .* in half 4096.*; over the TITAN: .* on a stand-in for pwtk", line)
    assert len(summary(results_of(reference), tmp_path)) <= 15


def test_another_matrix_named_pwtk_gives_no_ratio(tmp_path):
    assert not any("TITAN" in line for line in summary([spmv_record("pwtk")], tmp_path))
    facts = {"rows": 217918, "cols": 217918, "entries": 11634424, "flops": 2 * 11634424}
    assert line_on("published", [spmv_record("pwtk", facts=facts)], tmp_path).endswith("× with hyb on pwtk")


def test_a_plugin_has_its_geometric_mean(tmp_path):
    records = [spmv_record(matrix, "cusparse_csr") for matrix in "ab"]
    records += [as_plugin(spmv_record("a", time_ms=8)), as_plugin(spmv_record("b", time_ms=2))]
    expected = "mine double: 0.25× the fastest peer (geometric mean of 2 matrices); at worst 0.12×, on a"
    assert line_on("plugin", records, tmp_path).endswith(expected)


def test_a_gemm_plugin_has_its_mean_over_the_sizes(reference, tmp_path):
    cublas = [record for record in reference if (record.case.suite, record.case.kernel) == ("xgemm", "cublas")]
    doubles = [record for record in cublas if record.case.precision == "double"]
    line = line_on("plugin", [*doubles, *map(as_plugin, doubles)], tmp_path)
    assert f"1.00× the fastest peer (geometric mean of {len(doubles)} sizes)" in line


def test_it_points_only_at_files_that_exist(tmp_path):
    def last_line():
        return summary([spmv_record("m")], tmp_path)[-1].removeprefix(f"Look in {tmp_path}: ")

    assert "Look in" not in "".join(summary([spmv_record("m")], tmp_path))
    for folder in ("runs", "figures", "tables"):
        (tmp_path / folder).mkdir()
    assert last_line() == "runs/."
    (tmp_path / "figures/gemm.pdf").touch()
    assert last_line() == "figures/."
    (tmp_path / "index.html").touch()
    assert last_line() == "index.html and figures/."


def test_it_says_how_shared_cases_are_measured_again(tmp_path):
    shared = spmv_record("m", conditions=Conditions(other_processes=1))
    assert line_on("note", [shared], tmp_path).endswith("the next run measures them again, and on a CPU -F does")


@pytest.mark.parametrize(("precision", "unit"), [("int8", " TOP/s"), ("fp8", " TFLOP/s")])
def test_integer_rates_are_operations_a_second(reference, precision, unit, tmp_path):
    records = [record for record in reference if record.case.precision == precision and record.timing]
    products = [record for record in records if record.case.suite == "gemm"]
    for text in ("\n".join(summary(records, tmp_path)), REPORTS["gemm"].plain_text(products)):
        assert set(re.findall(r" \w*OP/s", text)) == {unit}
        assert ("FLOP" in text) == (precision == "fp8")
