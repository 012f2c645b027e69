"""Geometric-mean speed-ups of each kernel over a baseline, on one device."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from matmark.records.case import PRECISIONS, size_label
from matmark.report.cusp_log import kernel_rank
from matmark.report.mixtures import mixtures
from matmark.report.paper.table import PaperTable
from matmark.report.selection import DEFAULT_BASELINES, matches
from matmark.report.words import listed

Row = dict[Any, Any]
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
        if not (baselines := {row["problem"]: row for row in timed.to_dict("records")}):  # the fastest stays
            continue
        problems = list(dict.fromkeys(rows.loc[chosen, "problem"]))
        kernels = rows[chosen & ~is_baseline].groupby(["kernel", "name"])
        for (_, name), own in sorted(kernels, key=lambda each: (kernel_rank(str(each[0][0])), each[0])):
            speedup = _speedup({row["problem"]: row for row in own.to_dict("records")}, baselines, problems)
            yield {"precision": precision, "kernel": name, **speedup}


def _excluded_text(excluded: dict[str, list[str]]) -> str:
    return "; ".join(
        f"{len(names)} {why}" if len(names) > 3 else f"{listed(names)} ({why})" for why, names in excluded.items()
    )


def _figure(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:.2g}"


def _cells(row: Row) -> list[str]:
    figures = (
        [f"{_figure(row['speedup'])}×", f"{_figure(row['low'])} to {_figure(row['high'])}"]
        if row["compared"]
        else ["none", ""]
    )
    return [
        row["precision"],
        row["kernel"],
        *figures,
        f"{row['wins']} of {row['compared']}",
        _excluded_text(row["excluded"]),
    ]


def speedup_table(rows: pd.DataFrame, suite: str, series: str, patterns: list[str]) -> PaperTable | None:
    """`rows` are one device's. Patterns that name none of its kernels leave the default in place."""
    kernels = set(rows["kernel"])
    chosen = {each for each in kernels if matches(patterns, each)} or {
        each for each in kernels if matches(DEFAULT_BASELINES[suite], each)
    }
    problems = (
        rows["title"]
        if suite == "spmv"
        else [size_label(*each) for each in zip(rows["m"], rows["n"], rows["k"], strict=True)]
    )
    is_baseline = rows["kernel"].isin(chosen)
    if not (speedups := list(_speedups(rows.assign(problem=problems), is_baseline))):
        return None
    timed = rows[rows["status"] == "ok"]
    names = sorted(set(timed.loc[is_baseline, "name"]))
    baseline = "the fastest of " * (len(names) > 1) + listed(names, 6)
    subject, things = _SUBJECTS[suite]
    times = "times as printed" if rows["printed"].all() else "medians on a cold cache"
    notes = [
        f"Geometric means over the {things} on which both have a time, from {times}.",
        "A win is faster beyond both 95% intervals.",
    ]
    if timed["model"].nunique() > 1:
        notes.append(f"{listed(sorted(set(timed.loc[timed['backend'] == 'host', 'name'])))} ran on the host's CPU.")
    excluded = [
        "; ".join(f"{name} ({why})" for why, names in row["excluded"].items() for name in names) for row in speedups
    ]
    data = pd.DataFrame(speedups).assign(excluded=excluded, baseline=baseline)
    cells = [["Precision", "Kernel", "Speed-up", "Interval", "Wins", "Excluded"], *map(_cells, speedups)]
    title = f"{subject} on {series}: speed-up over {baseline}"
    return PaperTable(
        rows["run"].iloc[0], rows["device"].iloc[0], f"speedups-{suite}", title, cells, notes + mixtures(rows), data
    )
