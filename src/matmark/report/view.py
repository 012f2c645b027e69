"""The records that a selection shows, as series with one name each, and as tables with what figures need."""

import functools
from collections.abc import Iterator, Sequence

import pandas as pd

from matmark.records.record import PUBLISHED_RUN, Record
from matmark.report.arithmetic import named_arithmetic_of
from matmark.report.matrices import newest_versions, with_titles
from matmark.report.selection import Selection
from matmark.report.series import MOST_DEVICES, Series, series_of, shown_devices
from matmark.report.tables import table
from matmark.report.words import one_line


def _kernel_names(frame: pd.DataFrame, suite: str) -> list[str]:
    """With the back end where a card ran a kernel through both, and with what a plugin ran, if it narrowed."""
    twice = frame.groupby(["series", "kernel"])["backend"].transform("nunique") > 1
    names = frame["kernel"].map(one_line).astype(str)
    names = names.mask(twice & (frame["backend"] == "opencl"), names + " (OpenCL)")
    if suite == "xgemm":
        named = frame["precision"].map(lambda precision: named_arithmetic_of(precision, ""))
        other = frame["arithmetic"].where((frame["arithmetic"] != named) & (frame["arithmetic"] != ""))
        found = other.groupby([frame["series"], names, frame["precision"]]).transform("last")
        names = names.mask(found.notna(), names + " (ran " + found.astype(str) + ")")
    return list(names)


class View:
    def __init__(self, records: Sequence[Record], selection: Selection) -> None:
        self.selection = selection
        self.published = [each for each in records if each.run == PUBLISHED_RUN]
        # `chosen` also has the devices that the figures have no room for.
        self.chosen, self.matrix_notes = newest_versions(selection.chosen(records))
        self.devices, count = shown_devices(self.chosen)
        self.records = [
            each for each in self.chosen if each.run == PUBLISHED_RUN or (each.run, each.device) in self.devices
        ]
        self.series = series_of(self.records, self.devices)
        self.notes = [f"{MOST_DEVICES} of {count} devices are shown; figure_devices chooses."] * (count > MOST_DEVICES)
        self.frame = functools.cache(self._frame)

    @property
    def main_series(self) -> list[Series]:
        """One for each device: its own processor, and not the CPU beside it."""
        own = {(each.run, each.device, each.card.model) for each in self.records if each.case.backend != "host"}
        ordered = sorted(self.series, key=lambda each: (each.run, each.device, each.model) in own)
        main = {(each.run, each.device): each for each in ordered}
        return [each for each in self.series if main[each.run, each.device] is each]

    def _frame(self, suite: str) -> pd.DataFrame:
        """The suite's table, with `series`, `printed`, and `name` for the kernel; for SpMV, a matrix's `title`."""
        frame = table(self.records, suite)
        known = {(each.run, each.device, each.model): each for each in self.series}
        series = [known[key] for key in zip(frame["run"], frame["device"], frame["model"], strict=True)]
        frame = frame.assign(series=[each.name for each in series], printed=[each.is_printed for each in series])
        frame = frame.astype({"printed": bool})
        frame["name"] = _kernel_names(frame, suite)
        return with_titles(frame, self.published) if suite == "spmv" else frame

    def by_series(self, frame: pd.DataFrame) -> Iterator[tuple[Series, pd.DataFrame]]:
        parts = dict(list(frame.groupby("series")))
        return ((each, parts[each.name]) for each in self.series if each.name in parts)
