"""The tensor, batched and graphs suites."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from matmark.report.figures import plots
from matmark.report.figures.chart import Chart, Panels
from matmark.report.view import View


def samples(view: View) -> Iterator[Chart]:
    def chart(name: str, title: str, rows: pd.DataFrame, unit: str, *columns: str) -> Chart:
        panels = Panels(partial(plots.dots, view), unit, width=2.3, height=plots.dots_height)
        return Chart(name, title, rows, (*columns, *plots.TIME_COLUMNS), panels)

    rows, unit = plots.with_rates(view.drawn("tensor").sort_values(["m", "method"], kind="stable"))
    rows = rows.assign(
        panel=rows["precision"] + ", N = " + rows["size"], name=rows["method"].astype(str) + ") " + rows["name"]
    )
    yield chart("tensor", "16 bits in, floats out", rows, unit, "m", "n", "k", "method", "operands", "gflops")

    rows, unit = plots.with_rates(view.drawn("batched").sort_values("batch", kind="stable"), "gbps")
    names = [name.replace("split", f"{passes} passes") for name, passes in rows[["name", "passes"]].to_numpy()]
    rows = rows.assign(panel=rows["batch"].map("{:,} products".format), name=names)
    yield chart("batched", "Independent 8×8 products", rows, unit, "batch", "passes", "gbps")

    rows = view.drawn("graphs").sort_values(["chain", "kernel"], ascending=[True, False], kind="stable")
    value, low, high = (1e3 * rows[time].astype(float) / rows["chain"].astype(float) for time in plots.TIME_COLUMNS)
    rows = rows.assign(value=value, low=low, high=high, panel=rows["chain"].map("A chain of {}".format))
    yield chart("graphs", "What launching costs", rows, "µs for each product", "chain")
