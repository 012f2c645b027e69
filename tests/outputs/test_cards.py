"""Which card is faster: the figure and table `cards`, and the page's words on it."""

import re

import pandas as pd
import pytest
from scipy.stats import gmean

from matmark.outputs.cards import cards_table
from matmark.outputs.figures import sheet_named, view_of
from matmark.outputs.page_content import page_content
from matmark.outputs.tables import write_tables
from matmark.records.record import Card, Conditions
from matmark.report.cards import comparisons
from matmark.report.selection import Selection
from tests.support.builders import on_card, record, scaled, spmv_record
from tests.support.reports import assert_fits, drawn, sheet_of, sheets_of


@pytest.fixture(scope="module")
def view(shipped):
    return view_of(shipped, Selection())


def on_backend(original, backend, **fields):
    return original.model_copy(update={"case": original.case.model_copy(update={"backend": backend}), **fields})


def test_the_h200_ties_with_the_h100_in_arithmetic_and_leads_where_memory_limits(shipped):
    table = cards_table(shipped)
    assert set(zip(table["run"], table["base_run"], strict=True)) == {("reference-h200", "reference")}
    ratios = table[table["suite"] == "gemm"].set_index("case")["ratio"]
    assert ratios["cublas bf16 NORMAL 4096"] == pytest.approx(1.014, abs=0.003)
    assert ratios["cublaslt fp8 NORMAL 4096"] == pytest.approx(1.012, abs=0.003)
    assert ratios["cublaslt bf16 NORMAL 1x128256x4096 NT"] > 1.3, "one token waits for memory"
    assert not ratios.index.str.contains("8192").any(), "only the H100 ran that size"

    fastest = table[table["suite"] == "spmv"].assign(matrix=table["case"].str.split().str[-1])
    fastest = fastest.groupby(["precision", "matrix"])[["time_ms", "base_time_ms"]].min()
    assert (fastest["base_time_ms"] / fastest["time_ms"]).max() == pytest.approx(1.3, abs=0.05)


def test_the_figure_writes_each_groups_mean_beside_it(shipped, view):
    sheet = sheet_named(view, "cards")
    (axes,) = drawn(sheet).axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    means = {names[text.xy[1]]: text.get_text() for text in axes.texts}
    table = cards_table(shipped)
    ratios = table.groupby(["suite", "precision"])["ratio"].agg(gmean)
    assert means["gemm bf16"] == f"{ratios['gemm', 'bf16']:.2f}×"
    assert means["spmv double"] == f"{ratios['spmv', 'double']:.2f}×"
    copying = table.loc[table["case"] == "copy single", "ratio"].item()
    assert means["limits copy"] == f"{copying:.2f}×"
    assert copying == pytest.approx(1.41, abs=0.005)
    assert_fits(sheet, 3.4)


def test_long_names_leave_room_for_a_short_panel():
    cpu = on_card([record(500)], "cpu", model="Intel(R) Xeon(R) Processor @ 2.00GHz, 2 threads")
    card = on_card([record(1, run="reference")], "card", model="NVIDIA H100 80GB HBM3")
    sheet = sheet_of([*cpu, *card], "cards", figure_runs=["*"])
    assert_fits(sheet, 3.4)
    figure = drawn(sheet)
    assert figure.axes[0].get_title("right").count("\n") == 2
    assert figure.axes[0].bbox.height / figure.dpi > 0.15


def test_a_figure_that_goes_on_in_another_file_says_so():
    records = []
    for device in "abc":
        records += on_card([record(1)], device)
    assert drawn(sheet_of(records, "cards")).get_suptitle() == "Which card is faster?"
    first = sheet_of(records, "cards", figure_height=2.5)
    assert drawn(first).get_suptitle() == "Which card is faster? (1 of 2)"


def test_the_findings_choose_each_cards_bests_among_the_problems_that_both_ran(view):
    h100, h200 = page_content(view, [], [], []).findings
    common = dict.fromkeys(("half", "single", "double", "int8"), "4096") | {"bf16": "4096x128256x4096 NT"}
    # Both cards ran all of Llama's layers, and in fp8 each was fastest on another.
    for device, best_in_fp8 in ((h100, "4096x4096x14336"), (h200, "4096x128256x4096")):
        sizes = dict(re.findall(r"(\w+) NORMAL ([^:]+):", " ".join(device.topics["gemm"])))
        assert sizes == common | {"fp8": best_in_fp8}
        assert "3 matrices" in device.topics["spmv"][0]
    assert "fp8 NORMAL 8192" in " ".join(h100.unshared["gemm"]), "nothing is lost"
    assert "31 matrices" in h100.unshared["spmv"][0]
    assert not h200.unshared


def test_ratios_over_the_published_cards_are_at_a_size_that_both_cards_ran(published, reference):
    dense = [record for record in reference if record.case.suite == "gemm"]
    small = [record for record in dense if max(record.case.shape) <= 1024]
    view = view_of([*published, *on_card(dense, "a"), *on_card(small, "b")], Selection())
    ratios = page_content(view, [], [], []).ratios
    assert len({ratio.series for ratio in ratios}) == 2
    assert [ratio.case for ratio in ratios if "half" in ratio.case] == ["GEMM, half NORMAL 1024"] * 2


def test_only_the_same_case_with_a_time_on_both_counts():
    first = [spmv_record(name, time_ms=4) for name in ("shared", "edited", "wrong", "only here")]
    second = [
        on_backend(spmv_record("shared", time_ms=2), "opencl"),
        spmv_record("shared", "ell"),
        spmv_record("edited", sha256="0" * 64),
        spmv_record("wrong", status="wrong"),
    ]
    beside = on_backend(spmv_record("shared", "scipy_csr"), "host", card=Card(id="cpu", model="CPU"))
    records = [*on_card(first, "a"), *on_card(second, "b")]
    records += [beside.model_copy(update={"device": device}) for device in "ab"]
    assert cards_table(records)[["case", "device", "base_device", "ratio"]].to_numpy().tolist() == [
        ["hyb double shared", "b", "a", 2]
    ]
    (comparison,) = comparisons(view_of(records, Selection()))
    assert comparison.caveats[0].endswith("also differ in some back ends.")


def test_a_card_that_was_given_more_work_is_compared_by_its_rate():
    small = record(1, facts={"bytes": 1e9})
    large = record(1, facts={"bytes": 3e9})
    assert list(cards_table([*on_card([small], "a"), *on_card([large], "b")])["ratio"]) == [3]


def test_two_cards_are_compared_though_the_first_shares_nothing_with_them():
    case = spmv_record("m")
    disturbed = scaled(case, 2, conditions=Conditions(other_processes=1))
    records = [*on_card([spmv_record("other")], "a"), *on_card([case], "b"), *on_card([disturbed], "c")]
    (comparison,) = comparisons(view_of(records, Selection()))
    assert (comparison.series.device, comparison.base.device, comparison.groups[0].mean) == ("c", "b", 0.5)
    assert comparison.caveats[0].startswith("Other processes disturbed 1 of the cases")


def test_one_device_gives_no_figure_and_an_empty_table(published, tmp_path):
    records = [*published, spmv_record("pwtk")]
    assert "cards" not in sheets_of(records)
    assert page_content(view_of(records, Selection()), [], [], []).cards is None
    write_tables(records, tmp_path)
    assert pd.read_csv(tmp_path / "cards.csv").empty


def test_the_comparison_takes_the_labels_of_the_figures():
    records = [*on_card([record(2)], "a"), *on_card([record(1)], "b")]
    view = view_of(records, Selection(figure_labels={"a": "Old", "b": "New", "copy": "Copying"}))
    assert page_content(view, [], [], []).cards.answers == [
        "Beside Old, on the one case that they share, New is faster in limits Copying (2.00×)."
    ]
