"""Each figure of the vendor's GEMM answers one question, and can be read."""

import pytest

from matmark.suites.catalog import label_of
from tests.support.builders import on_card
from tests.support.reports import assert_fits, drawn, legend_of, sheet_of, titles_of


def is_a_layer(case):
    is_square = len(set(case.shape)) == 1
    return not is_square or (case.precision, case.problem["transposes"]) == ("bf16", "NT")


@pytest.fixture(scope="module")
def default_run(shipped):
    """A user's default run of the suite: bf16, fp8 and int8 at one size, and the others at five."""
    records = [record for record in shipped if record.run == "reference-h200" and record.case.suite == "gemm"]
    return on_card([record for record in records if not is_a_layer(record.case)], "mine", model="Mine")


def test_gemm_has_a_panel_for_each_precision_in_which_no_card_lies_flat(published, default_run):
    figure = drawn(sheet_of([*published, *default_run], "gemm"))
    assert titles_of(figure) == ["half NORMAL", "single NORMAL", "double NORMAL"]
    assert list(legend_of(figure)) == ["Mine", "A5000 (published)"]
    assert len({key.get_color() for key in legend_of(figure).values()}) == 2
    assert figure.axes[0].get_ylabel() == "TFLOP/s, warm"

    bests_of_the_a5000 = (96.9225, 20.5, 0.418)
    for axes, best in zip(figure.axes, bests_of_the_a5000, strict=True):
        (line,) = (line for line in axes.lines if line.get_marker() == "s" and len(line.get_ydata()))
        assert max(line.get_ydata()) == pytest.approx(best, rel=0.003)
        _, share_of_the_height = (axes.transData - axes.transAxes).transform((0, best))
        assert share_of_the_height > 0.1


def test_gemm_says_where_numpy_stands_for_the_vendor(default_run):
    single = [record for record in default_run if (record.case.kernel, record.case.precision) == ("cublas", "single")]
    on_a_cpu = []
    for record in single:
        case = record.case.model_copy(update={"kernel": "numpy", "backend": "host"})
        on_a_cpu.append(record.model_copy(update={"case": case}))
    note = "Mine ran NumPy in place of cuBLAS."
    assert note not in sheet_of(single, "gemm").notes
    assert note in sheet_of(on_a_cpu, "gemm").notes
    assert note in sheet_of(on_a_cpu[:1], "gemm").notes


def test_the_three_figures_share_out_the_cases_and_no_panel_of_lines_has_one_size(published, default_run):
    lines, modes, one_size = (
        sheet_of([*published, *default_run], name).rows for name in ("gemm", "gemm-modes", "gemm-one-size")
    )
    for rows in (lines, modes):
        assert rows.groupby("panel")["size"].nunique().min() > 1
    assert set(modes["mode"]) == {"PEDANTIC", "FAST_TF32", "FAST_16F", "FAST_16BF"}
    assert list(one_size["name"]) == ["bf16 NORMAL", "fp8 NORMAL", "fp8 FAST_ACCUM", "int8 NORMAL"]


@pytest.mark.parametrize("width", [3.4, 7])
def test_the_figure_of_single_sizes_fits_its_sheet(published, default_run, width):
    assert_fits(sheet_of([*published, *default_run], "gemm-one-size", figure_width=width), width)


@pytest.mark.parametrize(
    "precisions, unit",
    [(["bf16"], "TFLOP/s, cold"), (["int8"], "TOP/s, cold"), (["bf16", "int8"], "TFLOP/s, cold (int8: TOP/s)")],
)
def test_with_one_size_gemm_gives_the_rates_and_integers_are_no_flop(published, default_run, precisions, unit):
    own = [record for record in default_run if record.case.precision in precisions]
    (axes,) = drawn(sheet_of([*published, *own], "gemm")).axes
    assert [text.get_text() for text in axes.get_yticklabels()] == [f"{name} NORMAL" for name in precisions]
    assert axes.get_xlabel() == unit


def test_a_precision_that_is_wrong_at_every_size_is_named(published, default_run):
    wrong = {"status": "wrong", "reason": "it differs", "timing": None}
    records = []
    for record in default_run:
        is_spoilt = label_of(record.case).startswith("cublas double NORMAL")
        records.append(record.model_copy(update=wrong) if is_spoilt else record)
    assert "No time for double NORMAL (wrong)." in sheet_of([*published, *records], "gemm").notes


def test_shapes_draws_the_intervals_that_its_caption_promises(reference):
    sheet = sheet_of([record for record in reference if record.case.suite == "gemm"], "shapes")
    assert "intervals" in sheet.declared.caption
    rows = sheet.grid[0][0]
    flops = 2 * rows["m"] * rows["n"] * rows["k"]
    segments = drawn(sheet).axes[0].collections[0].get_segments()
    assert [low for (_, low), _ in segments] == pytest.approx(list(flops / rows["time_high_ms"] / 1e9))
    assert [high for _, (_, high) in segments] == pytest.approx(list(flops / rows["time_low_ms"] / 1e9))
