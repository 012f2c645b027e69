"""Says where figures that are shown as one series come from different software, or from a device in use."""

import pandas as pd

from matmark.report.words import listed


def mixtures(frame: pd.DataFrame, warns_of_sharing: bool = True) -> list[str]:
    """Returns a sentence for each series that mixes drivers, libraries or versions of a kernel, or was disturbed."""
    kernel = ["kernel", "backend"]
    if "suite" in frame:  # a figure may show several suites, whose kernels of one name differ
        kernel.append("suite")
    sentences = []
    for series, rows in frame[frame["status"] == "ok"].groupby("series", sort=False):
        mixed = {
            "drivers": _differing(rows, ["backend"], "driver")["driver"],
            "libraries": _differing(rows, kernel, "library")["library"],
            "versions of": _differing(rows, kernel, "source_hash")["kernel"],
        }
        parts = [f"{what} {listed(sorted(set(names)))}" for what, names in mixed.items() if len(names)]
        if parts:
            sentences.append(f"{series} mixes {'; and '.join(parts)}.")
        shared = int((rows["other_processes"].fillna(0) > 0).sum())
        if shared and warns_of_sharing:
            sentences.append(f"{series} was shared with other processes for {shared} of the times shown.")
    return sentences


def _differing(rows: pd.DataFrame, within: list[str], column: str) -> pd.DataFrame:
    """Returns the rows of the groups, by the columns `within`, in which `column` has more than one value."""
    known = rows[rows[column].notna() & (rows[column] != "")]
    return known[known.groupby(within)[column].transform("nunique") > 1]
