"""The published rows beside one device's measurements: each row by itself, and as the two figures show them."""

from collections.abc import Iterator

import pandas as pd

from matmark.records.rates import significant
from matmark.report import published
from matmark.report.mixtures import mixtures
from matmark.report.paper.table import PaperTable
from matmark.report.series import Series
from matmark.report.view import View
from matmark.report.words import short_model

_UNIT = "Rates are GFLOP/s."


def _rate_texts(rows: pd.DataFrame) -> "pd.Series[str]":
    rates = (
        rows["warm_gflops"].map("{:,g}".format).where(rows["printed"].eq(True), rows["warm_gflops"].map(significant))
    )
    return rates.where(rows["warm_gflops"].notna(), rows["status"].fillna("–"))


def _row_by_row(view: View, suite: str, series: Series) -> Iterator[PaperTable]:
    old, keys = published.old_rows(view, suite).sort_index().reset_index(), published.KEYS[suite]
    sides = {"device": published.measured(view, suite, series)}
    if suite == "spmv" and len(stand_in := published.measured(view, suite, series, is_stand_in=True)):
        sides["stand_in"] = stand_in
    if (own := pd.concat(sides.values(), ignore_index=True)).empty:
        return
    sides = {"published": old} | {name: old[keys].merge(rows, how="left") for name, rows in sides.items()}
    data = old.assign(card=old["model"].map(short_model))[keys if suite == "gemm" else ["card", "kernel"]]
    cells, device = data.rename(columns=str.capitalize), sides["device"]
    data = data.assign(ratio=device["warm_gflops"] / old["warm_gflops"])
    for (name, rows), heading in zip(sides.items(), ("Publ.", "Device", "Stand-in"), strict=False):
        data[f"{name}_gflops"], data[f"{name}_status"] = rows["warm_gflops"], rows["status"].fillna("not measured")
        cells[heading] = _rate_texts(rows)
        if name == "device":
            cells["Ratio"] = published.ratio_texts(rows.assign(ratio=data["ratio"]))
    data = data.assign(device_arithmetic=device["arithmetic"]) if suite == "gemm" else data
    subject = f"GEMM on the {old['model'].iloc[0]}" if suite == "gemm" else "SpMV on pwtk in double"
    notes = [_UNIT, "A dash was not measured.", *published.notes(own), *mixtures(own)]
    yield PaperTable(series, f"published-{suite}", f"{subject} as published, beside {series.name}", cells, notes, data)


def published_tables(view: View, series: Series) -> Iterator[PaperTable]:
    columns = ["series", "precision", "kernel", "status", "warm_gflops", "ratio"]
    if len(rows := published.compared(view, "gemm", [series])):
        cells = published.by_size(rows, ~rows["is_old"], "cell").fillna("").reset_index(names="Mode")
        data = rows[[*columns, "mode", "size", "gain", "rel_error", "mse", "mse_printed", "arithmetic"]]
        title = f"GEMM on {series.name}: times the A5000's rate, at each size"
        yield PaperTable(series, "a5000", title, cells, [*published.notes(rows), *mixtures(rows)], data)
    if len(rows := published.compared(view, "spmv", [series])):
        heading = "Stand-in" if rows["is_stand_in"].any() else "Device"
        own = rows.assign(card=rows["model"].str.split().str[-1].where(rows["is_old"], heading), text=_rate_texts(rows))
        own = pd.concat([own, own[~own["is_old"]].assign(card="Ratio", text=rows["times"])])
        cells = own.pivot_table("text", "name", "card", "first", "–", sort=False).reset_index(names="Kernel")
        notes = [_UNIT, "The ratio is over the TITAN.", *published.notes(rows), *mixtures(rows)]
        data = rows[[*columns, "matrix", "is_stand_in", "warm_gbps"]]
        yield PaperTable(series, "pwtk", f"CUSP's SpMV on pwtk, beside {series.name}", cells, notes, data)
    for suite in published.KEYS:
        yield from _row_by_row(view, suite, series)
