"""Draws every figure that the records have something for."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from matmark.records.record import REPEAT_RUN, Record
from matmark.report import style
from matmark.report.dense_figures import gemm_figure, xgemm_figure
from matmark.report.error_figure import error_figure
from matmark.report.sample_figures import batched_figure, graphs_figure, tensor_figure
from matmark.report.saving import save_all
from matmark.report.spmv_figures import spmv_figures
from matmark.report.tables import table
from matmark.report.tuning_figures import tuning_figures

_OF_SUITES = {
    "gemm": gemm_figure,
    "tensor": tensor_figure,
    "xgemm": xgemm_figure,
    "batched": batched_figure,
    "graphs": graphs_figure,
}


def draw(records: Sequence[Record]) -> Iterator[tuple[str, Figure]]:
    records = [record for record in records if record.run != REPEAT_RUN]  # it would only cover the reference
    cards = style.Cards.of(records)
    for suite, figure_of in _OF_SUITES.items():
        frame = cards.named(table(records, suite))
        if suite == "gemm":
            frame = frame[frame["mode"] != ""]  # our routes are in the figure of errors
        if (frame["status"] == "ok").any():
            yield suite, figure_of(frame, cards)
    if figure := error_figure(cards.named(table(records, "gemm")), cards):
        yield "gemm-error", figure
    yield from tuning_figures(cards.named(table(records, "tuning")), cards)
    yield from spmv_figures(cards.named(table(records, "spmv")), cards)


def write_figures(records: Sequence[Record], folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    with style.drawing():
        return save_all((folder / name, figure) for name, figure in draw(records))
