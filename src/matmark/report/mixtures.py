"""Says where figures that are shown as one series come from different software, or from a device in use."""

import pandas as pd

from matmark.report.words import listed


def _differing(rows: pd.DataFrame, within: list[str], column: str) -> pd.DataFrame:
    known = rows[rows[column].notna() & (rows[column] != "")]
    return known[known.groupby(within)[column].transform("nunique") > 1]


def mixtures(frame: pd.DataFrame) -> list[str]:
    """A sentence for each series that mixes drivers, libraries or versions of a kernel, or that was disturbed."""
    sentences = []
    kernel = ["kernel", "backend", *frame.columns.intersection(["suite"])]
    for series, rows in frame[frame["status"] == "ok"].groupby("series", sort=False):
        parts = []
        if len(drivers := _differing(rows, ["backend"], "driver")):
            parts.append(f"drivers {listed(sorted(set(drivers['driver'])))}")
        if len(libraries := _differing(rows, kernel, "library")):
            parts.append(f"libraries {listed(sorted(set(libraries['library'])))}")
        if len(kernels := _differing(rows, kernel, "source_hash")):
            parts.append(f"versions of {listed(sorted(set(kernels['kernel'])))}")
        sentences += [f"{series} mixes {'; and '.join(parts)}."] * bool(parts)
        # A search's trials have its own idle builders beside them.
        if "stage" not in rows and (shared := int((rows["other_processes"].fillna(0) > 0).sum())):
            sentences.append(f"{series} was shared with other processes during {shared} of these cases.")
    return sentences
