"""What every figure does: it fits its sheet, keeps names as text, and shows nothing false."""

import pandas as pd
import pytest

from matmark.locations import SHIPPED_RESULTS
from matmark.outputs.catalog import CAPTIONS
from matmark.outputs.figures import all_sheets, view_of
from matmark.records.store import Store
from matmark.report.figures.saving import write_figures
from matmark.report.selection import Selection
from matmark.suites.burn_in.declaration import is_point
from tests.support.builders import on_card, scaled, spmv_record
from tests.support.reports import HOSTILE, assert_fits, drawn, legend_of, marks_of, sheets_of, titles_of


def twelve_cards(reference):
    default = [
        record
        for record in reference
        if ":" in str(record.case.problem.get("matrix", ":")) and record.case.suite not in ("tuning", "burn_in")
    ]
    cards = ([scaled(record, 1.3**number) for record in default] for number in range(12))
    return [
        record
        for number, own in enumerate(cards)
        for record in on_card(own, f"card-{number}", model=f"NVIDIA RTX {number}000 Ada")
    ]


@pytest.mark.slow
@pytest.mark.parametrize("width", [3.4, 7])
def test_every_shipped_figure_fits_its_sheet(shipped, width):
    passes = Store(SHIPPED_RESULTS).passes(problems=[])
    sheets = list(all_sheets(view_of(shipped, Selection(figure_width=width), passes=passes)))
    absent = {"history", "ranges"}  # they need a repeated case, or a range of sizes
    assert {sheet.declared.name for sheet in sheets} == set(CAPTIONS) - absent
    for sheet in sheets:
        assert_fits(sheet, width)


@pytest.mark.slow
def test_twelve_devices_fit_and_each_keeps_a_look_of_its_own(published, reference):
    sheets = sheets_of([*published, *twelve_cards(reference)])
    for name in ("a5000", "pwtk", "gemm", "xgemm", "spmv-double", "speedups-double", "roofline", "tensor", "graphs"):
        assert_fits(sheets[name], 3.4)
    graphs, tensor = (
        {
            name: (line.get_color(), line.get_marker())
            for name, line in legend_of(drawn(sheets[figure])).items()
            if "RTX" in name
        }
        for figure in ("graphs", "tensor")
    )
    assert graphs == tensor
    assert [len(set(looks)) for looks in zip(*graphs.values(), strict=True)] == [12, 12]


def test_past_twelve_devices_the_figure_says_so():
    records = [record for number in range(15) for record in on_card([spmv_record("m")], f"card-{number}")]
    sheet = sheets_of(records)["spmv-double"]
    assert (len(sheet.data), sheet.notes) == (12, ["12 of 15 devices are shown; figure_devices chooses."])
    assert list(sheets_of(records, figure_devices=["CARD-14"])["spmv-double"].data["device"]) == ["card-14"]


def test_figures_show_the_records_values_under_the_right_names(published):
    sheets = sheets_of([*published, spmv_record("generated:fem", time_ms=0.02)])
    pwtk, fem = (figure := drawn(sheets["spmv-double"])).axes
    assert [title.split(",")[0] for title in titles_of(figure)] == ["pwtk (published)", "generated:fem"]
    assert [text.get_text() for text in pwtk.texts] == ["refused"] * 4
    assert len(marks_of(pwtk)[0]) == 24
    assert (marks_of(fem)[0], fem.get_yticklabels()[0].get_text()) == ([pytest.approx(200)], "hyb")
    assert fem.get_xlabel() == "GFLOP/s, warm"


def test_without_published_figures_the_marker_is_the_cold_median():
    (axes,) = drawn(sheets_of([spmv_record("m", time_ms=0.02)])["spmv-double"]).axes
    assert marks_of(axes) == (pytest.approx([100]), pytest.approx([100 / 1.01, 100 / 0.99]))
    assert (axes.texts[0].get_text(), axes.get_xlabel()) == ("100", "GFLOP/s, cold")


def test_a_series_that_mixes_versions_or_drivers_says_so():
    def notes(**fields):
        return sheets_of(
            [
                spmv_record("a", driver="1", source_hash="x"),
                spmv_record("b", **{"driver": "1", "source_hash": "x"} | fields),
            ]
        )["spmv-double"].notes

    assert [notes(), notes(driver="2"), notes(source_hash="y"), notes(driver="2", run="other")] == [
        [],
        ["Card mixes drivers 1 and 2."],
        ["Card mixes versions of hyb."],
        [],
    ]


def test_runs_are_chosen_by_name(shipped):
    def runs(**selection):
        return {record.run for record in Selection(**selection).chosen(shipped)}

    assert "reference-repeat" not in runs()
    assert runs(figure_runs=["Reference", "*-repeat"]) == {"reference", "reference-repeat"}
    assert runs(figure_devices=["reference/*"]) == {"reference", "published"}


def test_names_stay_text_and_fonts_are_embedded(tmp_path):
    records = on_card([spmv_record(name) for name in HOSTILE], "card", model=HOSTILE[1] + HOSTILE[-1])
    sheet = sheets_of(records)["spmv-double"]
    assert_fits(sheet, 3.4)
    assert [path.suffix for path in write_figures([sheet], tmp_path)] == [".csv", ".pdf", ".svg", ".png"]
    assert set(pd.read_csv(tmp_path / "spmv-double.csv")["matrix"]) == {"'=1+1", *HOSTILE[1:]}
    pdf = (tmp_path / "spmv-double.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert "<text" not in (tmp_path / "spmv-double.svg").read_text()


def test_records_without_any_time_draw_nothing_false(reference):
    untimed = [
        record.model_copy(update={"status": "failed", "reason": "crashed", "timing": None, "facts": {}})
        for record in reference
        if not is_point(record.case)  # a burn-in writes a point only for work that was done
    ]
    assert sheets_of(untimed) == sheets_of([]) == {}
