"""Geometric-mean speed-ups of each kernel over a baseline, on one device."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from matmark.records.case import size_label
from matmark.records.precision import PRECISIONS
from matmark.report.cusp_log import kernel_rank
from matmark.report.mixtures import mixtures
from matmark.report.paper.table import PaperTable
from matmark.report.selection import DEFAULT_BASELINES, matches
from matmark.report.series import Series
from matmark.report.view import View
from matmark.report.words import listed

Row = dict[Any, Any]
_MOST_EXCLUSIONS = 6
_SUBJECTS = {"spmv": ("SpMV", "matrices"), "xgemm": ("GEMM", "sizes")}


def _time_ms(row: Row, column: str) -> float:
    """A printed time has no interval."""
    return float(row["time_ms"] if pd.isna(row[column]) else row[column])


def _ratio(baseline: Row, row: Row, of_baseline: str, of_row: str) -> float:
    return _time_ms(baseline, of_baseline) / _time_ms(row, of_row)


def _speedup(own: dict[str, Row], baselines: dict[str, Row], problems: list[str]) -> Row:
    excluded, pairs = defaultdict(list), []
    for problem in problems:
        if problem not in own or own[problem]["status"] != "ok":
            excluded[own[problem]["status"] if problem in own else "not measured"].append(problem)
        elif problem not in baselines:
            excluded["no baseline"].append(problem)
        else:
            pairs.append((baselines[problem], own[problem]))
    bounds = {
        "speedup": ("time_ms",) * 2,
        "low": ("time_low_ms", "time_high_ms"),
        "high": ("time_high_ms", "time_low_ms"),
    }
    means = {
        name: statistics.geometric_mean([_ratio(*pair, *columns) for pair in pairs]) if pairs else None
        for name, columns in bounds.items()
    }
    wins = sum(_ratio(*pair, *bounds["low"]) > 1 for pair in pairs)
    return {**means, "wins": wins, "compared": len(pairs), "excluded": dict(excluded)}


def _speedups(rows: pd.DataFrame, is_baseline: "pd.Series[bool]") -> Iterator[Row]:
    for precision in PRECISIONS:
        chosen = rows["precision"] == precision
        timed = rows[chosen & is_baseline & (rows["status"] == "ok")].sort_values("time_ms", ascending=False)
        baselines = {row["problem"]: row for row in timed.to_dict("records")}  # the fastest stays
        problems = list(dict.fromkeys(rows.loc[chosen, "problem"]))
        kernels = rows[chosen & ~is_baseline].groupby(["kernel", "name"])
        for (_, name), own in sorted(kernels, key=lambda each: (kernel_rank(str(each[0][0])), each[0])):
            speedup = _speedup({row["problem"]: row for row in own.to_dict("records")}, baselines, problems)
            yield {"precision": precision, "kernel": name, **speedup}


def _exclusion_notes(speedups: list[Row]) -> list[str]:
    """Kernels that lack the same problems for the same reason share a sentence."""
    alike: dict[str, dict[str, None]] = defaultdict(dict)
    for row in speedups:
        for why, names in row["excluded"].items():
            alike[f"{listed(names, 3)} ({why})"][row["kernel"]] = None
    sentences = [f"Excluded for {listed(list(kernels))}: {what}." for what, kernels in alike.items()]
    return sentences[:_MOST_EXCLUSIONS] + ["The CSV has the other exclusions."] * (len(sentences) > _MOST_EXCLUSIONS)


def _figure(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:.2g}"


def _cells(row: Row, has_intervals: bool) -> list[str]:
    speedup, interval = "none", ""
    if row["compared"]:
        speedup, interval = f"{_figure(row['speedup'])}×", f"{_figure(row['low'])}–{_figure(row['high'])}"
    counts = f"{row['wins']}/{row['compared']}", str(sum(map(len, row["excluded"].values())))
    return [row["precision"], row["kernel"], speedup, *[interval] * has_intervals, *counts]


def _problems(rows: pd.DataFrame, suite: str) -> list[str]:
    shapes = rows.filter(["m", "n", "k"]).itertuples(index=False)
    return list(rows["title"]) if suite == "spmv" else [size_label(*shape) for shape in shapes]


def speedup_table(rows: pd.DataFrame, suite: str, series: Series, view: View) -> PaperTable | None:
    """`rows` are one device's. A baseline that names none of its kernels leaves the default in place."""
    for patterns in (view.selection.baseline, DEFAULT_BASELINES[suite]):
        if (
            is_baseline := rows["kernel"].isin([each for each in set(rows["kernel"]) if matches(patterns, each)])
        ).any():
            break
    if not is_baseline.any() or is_baseline.all():
        return None
    speedups, timed = (
        list(_speedups(rows.assign(problem=_problems(rows, suite)), is_baseline)),
        rows[rows["status"] == "ok"],
    )
    names = sorted(set(timed.loc[is_baseline, "name"]) or set(rows.loc[is_baseline, "name"]))
    baseline = "the fastest of " * (len(names) > 1) + listed(names, 6)
    subject, things = _SUBJECTS[suite]
    times = "times as printed" if series.is_printed else "cold medians; a win is faster beyond both 95% intervals"
    notes = [f"Geometric means over the {things} on which both have a time, from {times}.", *_exclusion_notes(speedups)]
    if timed["model"].nunique() > 1:
        notes.append(f"{listed(sorted(set(timed.loc[timed['backend'] == 'host', 'name'])))} ran on the host's CPU.")
    notes += mixtures(rows) + view.matrix_notes * (suite == "spmv")
    excluded = [
        "; ".join(f"{name} ({why})" for why, own in row["excluded"].items() for name in own) for row in speedups
    ]
    data = pd.DataFrame(speedups).assign(excluded=excluded, baseline=baseline)
    if series.is_printed:
        data[["low", "high"]] = None
    header = ["Prec.", "Kernel", "Speed-up", *["Interval"] * (not series.is_printed), "Wins", "Excl."]
    cells = [header, *(_cells(row, not series.is_printed) for row in speedups)]
    title = f"{subject} on {series.name}: speed-up over {baseline}"
    return PaperTable(series.run, series.device, f"speedups-{suite}", title, cells, notes, data)
