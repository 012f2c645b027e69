"""The published rows, in the tidy tables, the old text formats and a paper's tables."""

import re

import pytest

from matmark.outputs import tables
from matmark.reproductions.cusp.log import spmv_report
from matmark.suites.catalog import label_of
from tests.support.builders import spmv_record
from tests.support.reports import tables_of


def test_the_published_rows(published):
    gemm = tables.table(published, "gemm")
    spmv = tables.table(published, "spmv")
    assert len(gemm) == 37
    assert gemm["mse"].isna().all()
    assert gemm["mse_printed"].notna().all()
    assert spmv["status"].value_counts().to_dict() == {"ok": 24, "refused": 12}
    assert spmv.loc[spmv["status"] == "refused", ["time_ms", "gflops"]].isna().all(axis=None)


def test_the_reports_of_published_rows_are_the_old_reports(published, shared, tmp_path):
    tables.write_reports(published, tmp_path)
    report = (shared / "sources/a5000-gemm-report.txt").read_text()
    assert (tmp_path / "published/a5000/gemm.txt").read_text().strip() == report[
        report.index("A5000 results") :
    ].strip()
    logs = (shared / "sources/cusp-pwtk-logs.txt").read_text().split("Computing SpMV")[1:]
    for card, log in zip(("titan", "680", "580"), logs, strict=True):
        ours = (tmp_path / f"published/geforce-gtx-{card}/spmv.txt").read_text().expandtabs()
        theirs = re.sub(r"\(/\S+/pwtk.mtx\)", "(pwtk)", log[: log.index("\nreal")])
        assert ours[ours.index("Read matrix") :] == theirs[theirs.index("Read matrix") :]
    assert ours == "\nComputing SpMV" + theirs  # the 580 was alone in its machine, as a report's card is


def test_tables_use_the_cold_time_and_old_formats_the_warm_one():
    measured = spmv_record("m", time_ms=0.02)
    row = tables.table([measured], "spmv").iloc[0]
    assert list(row[["time_ms", "gflops", "gbps", "warm_gflops"]]) == [0.02, 100, 1200, 200]
    line = "\thyb                 :   0.0100 ms ( 200.00 GFLOP/s 2400.0 GB/s) [L2 error 0.000100]\n"
    assert spmv_report([measured]).endswith(line)


def test_each_published_row_stands_beside_the_devices_warm_rate(shipped, reference):
    tables = tables_of(shipped, "reference")
    gemm, spmv = tables["published-gemm"].data, tables["published-spmv"].data
    assert (len(gemm), len(spmv)) == (37, 36)
    (ours,) = (record for record in reference if label_of(record.case) == "cublas half NORMAL 4096")
    row = gemm.set_index(["precision", "mode", "size"]).loc["half", "NORMAL", "4096"]
    assert row["ratio"] == pytest.approx(2 * 4096**3 / ours.timing.warm_ms / 1e6 / 96922.5)
    assert [row[1] for row in tables["published-gemm"].cells if "†" in row[-1]] == ["FAST_16F"] * 5 + ["FAST_16BF"] * 5
    assert set(spmv["device_status"]) == {"not measured"}, "the stand-in is not pwtk"
    assert spmv["ratio"].isna().all()
    assert spmv.loc[spmv["published_status"] == "ok", "stand_in_gflops"].notna().all()
    assert [row[2] for row in tables["published-spmv"].cells].count("refused") == 12


def test_the_two_figures_tables_have_the_old_cards_and_the_ratios(shipped, published):
    tables = tables_of([*published, spmv_record("generated:fem", time_ms=0.02)])
    assert tables["pwtk"].cells[0] == ["Kernel", "TITAN", "680", "580", "Stand-in", "Ratio"]
    assert tables["pwtk"].cells[-2] == ["hyb", "22.45", "11.26", "13.98", "200", "≈8.9×"]
    assert tables["pwtk"].cells[7] == ["dia", *["refused"] * 3, "–", "–"]
    a5000 = tables_of(shipped, "reference")["a5000"].cells
    assert a5000[0] == ["Mode", "32", "512", "1024", "2048", "4096"]
    assert [bool(cell) for cell in a5000[-1]] == [True, False, False, False, True, False]


def test_pwtk_is_known_by_its_name_and_sizes(published):
    sizes = {"rows": 217918, "cols": 217918, "entries": 11634424, "flops": 2 * 11634424}
    records = [spmv_record("suitesparse:Boeing/pwtk", facts=sizes), spmv_record("pwtk", "csr_vector", sha256="2")]
    data = tables_of([*published, *records])["published-spmv"].data.dropna(subset="ratio")
    assert list(data["kernel"]) == ["hyb"] * 3
    assert list(data["ratio"]) == pytest.approx([46.5377 / rate for rate in (13.98, 11.26, 22.45)])
