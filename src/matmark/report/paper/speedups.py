"""One device's speed-ups over the baseline: their geometric means, and each matrix or size by itself."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from matmark.report.mixtures import mixtures
from matmark.report.paper.table import PaperTable
from matmark.report.series import Series
from matmark.report.speedups import leading_kernels
from matmark.report.view import View
from matmark.report.words import listed

_MOST_EXCLUSIONS = 6
_SUBJECTS = {"spmv": ("SpMV", "matrices", "matrix"), "xgemm": ("GEMM", "sizes", "size")}


def _figure(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:.2g}"


def _means(rows: pd.DataFrame, every: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """And sentences on what is excluded. Kernels that lack the same problems for the same reason share one."""
    means, alike = [], defaultdict[str, dict[object, None]](dict)
    for (precision, name), own in rows.groupby(["precision", "name"], sort=False):
        pairs, own = own.dropna(subset="speedup"), own.set_index("problem")
        problems = every.loc[every["precision"] == precision, "problem"].unique()
        whys = (
            own["status"].replace("ok", "no baseline").reindex(problems).drop(pairs["problem"]).fillna("not measured")
        )
        for why, names in whys.groupby(whys, sort=False):
            alike[f"{listed(list(names.index), 3)} ({why})"][name] = None
        counts = {"wins": int((pairs["low"] > 1).sum()), "compared": len(pairs), "left_out": len(whys)}
        mean = np.exp(np.log(pairs[["speedup", "low", "high"]]).mean())
        excluded = "; ".join(f"{problem} ({why})" for problem, why in whys.items())
        rest = {"excluded": excluded, "worst": pairs["speedup"].min()}
        means.append({"precision": precision, "kernel": name, **mean, **counts, **rest})
    notes = [f"Excluded for {listed(list(map(str, kernels)))}: {what}." for what, kernels in alike.items()]
    notes[_MOST_EXCLUSIONS:] = ["The CSV has the other exclusions."] if notes[_MOST_EXCLUSIONS:] else []
    return pd.DataFrame(means), notes


def speedup_tables(
    rows: pd.DataFrame, every: pd.DataFrame, suite: str, series: Series, view: View
) -> Iterator[PaperTable]:
    """`rows` are the device's speed-ups, and `every` all its rows of the suite."""
    (subject, things, thing), baseline = _SUBJECTS[suite], rows["baseline"].iloc[0]
    data, exclusions = _means(rows, every.assign(problem=every["title" if suite == "spmv" else "size"]))
    common, timed = mixtures(every) + (view.matrix_notes if suite == "spmv" else []), every[every["status"] == "ok"]
    if timed["model"].nunique() > 1:
        common.insert(0, f"{listed(sorted(set(timed.loc[timed['backend'] == 'host', 'name'])))} ran on the host's CPU.")
    times, is_known = "times as printed" if series.is_printed else "cold medians", data["compared"] > 0
    cells = {
        **{"Prec.": data["precision"], "Kernel": data["kernel"]},
        "Speed-up": (data["speedup"].map(_figure) + "×").where(is_known, "none"),
        "Interval": (data["low"].map(_figure) + "–" + data["high"].map(_figure)).where(is_known, ""),
        "Wins": data["wins"].astype(str) + "/" + data["compared"].astype(str),
        "Excl.": data.pop("left_out").astype(str),
    }
    if series.is_printed:
        data[["low", "high"]] = None
        del cells["Interval"]
    wins = "" if series.is_printed else "; a win is faster beyond both 95% intervals"
    notes = [f"Geometric means over the {things} on which both have a time, from {times}{wins}.", *exclusions, *common]
    title = f"{subject} on {series.name}: speed-up over {baseline}"
    yield PaperTable(series, f"speedups-{suite}", title, pd.DataFrame(cells), notes, data.assign(baseline=baseline))

    if kernels := leading_kernels(rows, view):
        rows = rows.assign(first=rows["speedup"].where(rows["name"] == kernels[0]), kernel=rows["name"])
        rows = rows.sort_values(["precision", "first"], ascending=False)
        texts = (rows["speedup"].map(_figure) + "×").where(rows["speedup"].notna(), rows["status"].replace("ok", "–"))
        wide = rows.assign(text=texts).pivot_table("text", ["precision", "problem"], "name", "first", "–", sort=False)
        wide, notes = wide[kernels].reset_index(names=["Prec.", thing.capitalize()]), [f"From {times}.", *common]
        data = rows[["precision", "problem", "kernel", "status", "speedup", "low", "high", "baseline"]]
        title, data = f"{title}, for each {thing}", data.rename(columns={"problem": thing})
        yield PaperTable(series, f"speedups-by-{thing}", title, wide, notes, data)
