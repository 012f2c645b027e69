"""The records that a selection shows, as series with one name each, and as tables with what figures need."""

import functools
from collections.abc import Sequence

import pandas as pd

from matmark.records.case import problem_label
from matmark.records.record import PUBLISHED_RUN, Record
from matmark.report.arithmetic import named_arithmetic_of, sum_bits_of
from matmark.report.matrices import newest_versions, with_titles
from matmark.report.selection import Selection, matches
from matmark.report.series import MOST_DEVICES, Series, series_of, shown_devices
from matmark.report.tables import table
from matmark.report.words import one_line

_UNSAID = {"transposes": "NN", "operands": "report"}
_TEXTS = (
    "series",
    "name",
    "kernel",
    "precision",
    "status",
    "mode",
    "size",
    "title",
    "matrix",
    "parameters",
    *_UNSAID,
)


def _kernel_names(frame: pd.DataFrame, suite: str) -> list[str]:
    """With the back end where a card ran a kernel through both, and with what a plugin ran, if it cut corners."""
    twice = frame.groupby(["series", "kernel"])["backend"].transform("nunique") > 1
    names = frame["kernel"].map(one_line).astype(str)
    names = names.mask(twice & (frame["backend"] == "opencl"), names + " (OpenCL)")
    if suite == "xgemm":
        named = frame["precision"].map(lambda precision: named_arithmetic_of(precision, ""))
        other = frame["arithmetic"].where((frame["arithmetic"] != named) & (frame["arithmetic"] != ""))
        found = other.groupby([frame["series"], names, frame["precision"]]).transform("last")
        names = names.mask(found.notna(), names + " (ran " + found.astype(str) + ")")
        is_short = frame["accumulator_bits"] < frame["precision"].map(sum_bits_of).astype(float)
        bits = (
            frame["accumulator_bits"]
            .where(is_short.fillna(False))
            .groupby([frame["series"], names, frame["precision"]])
            .transform("min")
        )
        names = names.mask(bits.notna(), names + " (" + bits.astype(str) + "-bit sums)")
    return list(names)


def are_named(rows: pd.DataFrame, patterns: list[str]) -> "pd.Series[bool]":
    return rows["kernel"].isin([kernel for kernel in set(rows["kernel"]) if matches(patterns, kernel)])


class View:
    def __init__(self, records: Sequence[Record], selection: Selection) -> None:
        self.selection = selection
        self.published = [each for each in records if each.run == PUBLISHED_RUN]
        # `chosen` also has the devices that the figures have no room for.
        self.chosen, self.matrix_notes = newest_versions(selection.chosen(records))
        shown, count = shown_devices(self.chosen)
        self.records = [each for each in self.chosen if each.run == PUBLISHED_RUN or (each.run, each.device) in shown]
        self.devices, self.series = shown, series_of(self.records, shown)
        self.notes = [f"{MOST_DEVICES} of {count} devices are shown; figure_devices chooses."] * (count > MOST_DEVICES)
        self.frame = functools.cache(self._frame)

    @property
    def main_series(self) -> list[Series]:
        """One for each device: its own processor, and not the CPU beside it."""
        own = {(each.run, each.device, each.card.model) for each in self.records if each.case.backend != "host"}
        ordered = sorted(self.series, key=lambda each: (each.run, each.device, each.model) in own)
        main = {(each.run, each.device): each for each in ordered}
        return [each for each in self.series if main[each.run, each.device] is each]

    @functools.cached_property
    def of_published(self) -> "View":
        """The old reports, whether they are chosen or not."""
        return View(self.published, Selection())

    def _frame(self, suite: str) -> pd.DataFrame:
        """The suite's table, with `series`, `printed`, and `name` for the kernel; and a matrix's `title`, or `size`."""
        frame = table(self.records, suite)
        ranks = {(each.run, each.device, each.model): rank for rank, each in enumerate(self.series)}
        order = [ranks[key] for key in zip(frame["run"], frame["device"], frame["model"], strict=True)]
        frame = frame.assign(series=[self.series[rank].name for rank in order], rank=order, table_row=frame.index)
        frame["printed"] = pd.Series([self.series[rank].is_printed for rank in order], dtype=bool)
        frame = frame.assign(name=_kernel_names(frame, suite)).sort_values("rank", kind="stable", ignore_index=True)
        if "m" in frame:
            frame = frame.assign(**{name: frame.get(name, usual) for name, usual in _UNSAID.items()})
            frame["size"] = list(map(problem_label, *(frame[name] for name in ("precision", *"mnk", *_UNSAID))))
            frame["work"] = frame[["m", "n", "k"]].astype(float).prod(axis=1)
        frame = with_titles(frame, self.published) if suite == "spmv" else frame
        return frame.astype({name: str for name in _TEXTS if name in frame})  # which an empty table would not know

    def only_drawn(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows[are_named(rows, self.selection.figure_kernels)]

    def drawn(self, suite: str) -> pd.DataFrame:
        return self.only_drawn(self.frame(suite))
