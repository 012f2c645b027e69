"""The old reports' rows beside a device's measurements of the same cases. Both are warm, as the old ones were."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from matmark.records.rates import significant
from matmark.report.arithmetic import other_arithmetic_notes, ran_other
from matmark.report.cusp_log import kernel_rank
from matmark.report.identity import plain_matrix_name
from matmark.report.series import Series, is_shipped
from matmark.report.view import View
from matmark.report.words import listed, short_model

STAND_IN = "generated:fem"
KEYS = {"gemm": ["precision", "mode", "size"], "spmv": ["precision", "kernel"]}
_OLD_CARDS = ("A5000", "TITAN", "680", "580")  # in their reports' order; ratios are over the first
_SIZES = ["rows", "cols", "entries"]


def _rated(rows: pd.DataFrame, is_old: bool, is_stand_in: bool = False) -> pd.DataFrame:
    rows = rows.assign(is_old=is_old, is_stand_in=is_stand_in, warm_gflops=rows["warm_gflops"].astype(float))
    if "mode" in rows:
        return rows.assign(name=rows["precision"] + " " + rows["mode"], ran_other=ran_other(rows))
    gbps = rows["gbps"] * rows["time_ms"] / rows["warm_ms"]
    return rows.assign(name=rows["kernel"], ran_other=False, warm_gbps=gbps.astype(float))


def old_rows(view: View, suite: str) -> pd.DataFrame:
    rows = _rated(view.of_published.frame(suite), is_old=True)
    ranks = rows["model"].map(lambda model: next((rank for rank, word in enumerate(_OLD_CARDS) if word in model), 9))
    return rows.loc[ranks.sort_values(kind="stable").index]


def measured(view: View, suite: str, series: Series, is_stand_in: bool = False) -> pd.DataFrame:
    """One device's rows of the published cases. Of a case that ran twice, one with a time counts, then CUDA's."""
    rows, old = series.own(view.drawn(suite)), old_rows(view, suite)
    rows = rows[rows["kernel"] != "cublaslt"]  # the report called cublasGemmEx
    if suite == "spmv" and len(old):
        has_the_name = rows["matrix"].map(plain_matrix_name).isin(old["matrix"])
        is_pwtk = has_the_name & rows[_SIZES].eq(old[_SIZES].iloc[0]).all(axis=1)
        rows = rows[rows["matrix"] == STAND_IN if is_stand_in else is_pwtk]
    rows = rows.loc[(2 * (rows["status"] != "ok") + (rows["backend"] != "cuda")).sort_values(kind="stable").index]
    rows = old[KEYS[suite]].drop_duplicates().merge(rows.drop_duplicates(KEYS[suite]))
    return _rated(rows, False, is_stand_in).assign(series=series.name)


def compared(view: View, suite: str, devices: list[Series]) -> pd.DataFrame:
    """The old cards' rows and these devices', with `ratio` over the first old card. Empty if no device has a time."""
    old, own = old_rows(view, suite), []
    for series in devices:
        found = (measured(view, suite, series, is_stand_in) for is_stand_in in (False, True)[: 1 + (suite == "spmv")])
        own += [rows for rows in found if (rows["status"] == "ok").any()][:1]
    if not own:
        return old[:0]
    rows = pd.concat([old, *own], ignore_index=True)
    first = old[old["series"] == old["series"].iloc[0]].set_index(KEYS[suite])["warm_gflops"].rename("first")
    rows["ratio"] = rows["warm_gflops"] / rows.join(first, on=KEYS[suite])["first"]
    rows["times"] = ratio_texts(rows)
    rows["cell"] = rows["times"].where(rows["status"] == "ok", rows["status"].replace("unsupported", "–"))
    if suite == "spmv":
        return rows.sort_values("kernel", key=lambda each: each.map(kernel_rank), kind="stable")
    pedantic, cases = rows["warm_gflops"].where(rows["mode"] == "PEDANTIC"), ("series", "precision", "size")
    return rows.assign(gain=rows["warm_gflops"] / pedantic.groupby([rows[key] for key in cases]).transform("max"))


def of_the_readers_cards(view: View, suite: str) -> pd.DataFrame:
    """The devices that are chosen; by default a user's own, or without any the reference's."""
    devices = [each for each in view.main_series if (each.run, each.device) in view.devices]
    is_chosen = view.selection.figure_runs or view.selection.figure_devices
    rows = compared(view, suite, [each for each in devices if is_chosen or not is_shipped(each.run)])
    return rows if len(rows) else compared(view, suite, [each for each in devices if each.run == "reference"])


def at_largest_size(rows: pd.DataFrame) -> pd.DataFrame:
    """In each precision, the largest size at which one of the reader's cards has a time; or else the report's."""
    is_timed = (rows["status"] == "ok") & ~rows["is_old"]
    works = rows["work"].where(is_timed | ~is_timed.groupby(rows["precision"]).transform("any"))
    return rows[rows["work"] == works.groupby(rows["precision"]).transform("max")]


def by_size(rows: pd.DataFrame, chosen: "pd.Series[bool]", column: str) -> pd.DataFrame:
    """A row for each mode that the chosen rows have, and a column for each of the report's sizes."""
    order = {"index": rows.loc[chosen, "name"].unique(), "columns": rows.sort_values("work")["size"].unique()}
    return rows[chosen].pivot(index="name", columns="size", values=column).reindex(**order)


def ratio_texts(rows: pd.DataFrame) -> "pd.Series[str]":
    texts = rows["ratio"].map(lambda ratio: f"{ratio:#.2g}" if ratio < 9.95 else significant(ratio)).astype(str) + "×"
    texts = texts.mask(rows["is_stand_in"].eq(True), "≈" + texts).mask(rows["ran_other"].eq(True), texts + "†")
    return texts.where(rows["ratio"].notna(), "")


def notes(rows: pd.DataFrame) -> list[str]:
    found = ["All rates are warm: means of launches queued back to back, as the published ones were measured."]
    if stand_ins := listed(list(rows.loc[rows["is_stand_in"].eq(True), "series"].unique())):
        found.append(f"{stand_ins} ran the stand-in {STAND_IN}, another matrix of pwtk's size and row length.")
        found.append("Its ratios (≈) are stand-ins too.")
    if on_a_cpu := listed(list(rows.loc[rows["kernel"] == "numpy", "series"].unique())):
        found.append(f"{on_a_cpu} ran NumPy in place of cuBLAS.")
    return found + [f"† {note}" for note in (other_arithmetic_notes(rows) if "mode" in rows else ())]


def headline_ratios(view: View) -> tuple[list[dict[Hashable, Any]], list[str]]:
    """For each of the reader's cards: GEMM in each precision, and SpMV with each old card's fastest kernel."""
    gemm, spmv = (of_the_readers_cards(view, suite).query("status == 'ok'") for suite in KEYS)
    gemm = gemm.assign(is_normal=gemm["mode"] == "NORMAL")[~gemm["is_old"]].sort_values(["is_normal", "work"])
    gemm = gemm.drop_duplicates(["series", "precision"], keep="last").sort_index()
    gemm = gemm.assign(card="A5000", case="GEMM, " + gemm["name"] + " " + gemm["size"])
    old = spmv[spmv["is_old"]].sort_values("warm_gflops", ascending=False)[["kernel", "model", "warm_gflops"]]
    spmv = old.merge(spmv[~spmv["is_old"]], on="kernel", suffixes=("_old", "")).drop_duplicates(["model_old", "series"])
    spmv = spmv.sort_values("model_old", ascending=False, kind="stable")  # TITAN, 680, 580
    spmv = spmv.assign(ratio=spmv["warm_gflops"] / spmv["warm_gflops_old"], card=spmv["model_old"].map(short_model))
    matrices = spmv["is_stand_in"].map({True: " on a stand-in for pwtk", False: " on pwtk"}).astype(str)
    rows = pd.concat([gemm, spmv.assign(case="SpMV, " + spmv["kernel"] + matrices)], ignore_index=True)
    found = rows.assign(times=ratio_texts(rows))[["series", "times", "card", "case"]].to_dict("records")
    which = ["Of the SpMV kernels that both ran, each ratio is for the old card's fastest."] * bool(len(spmv))
    return found, [*notes(rows), *which]
