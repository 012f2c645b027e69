"""The records that a selection shows, as series with one name each, and as tables with what figures need."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from matmark.records.record import PUBLISHED_RUN, Record
from matmark.report.identity import plain_matrix_name
from matmark.report.selection import Selection
from matmark.report.tables import table
from matmark.report.words import one_line

MOST_DEVICES = 12
_SIZES = ["rows", "cols", "entries"]
_BACKENDS = {"cuda": "CUDA", "opencl": "OpenCL", "host": "host"}


@dataclass(frozen=True)
class Series:
    """One processor of one device of one run."""

    run: str
    device: str
    model: str
    name: str
    is_printed: bool


def is_shipped(run: str) -> bool:
    return run.startswith("reference")


def _shown_devices(records: Sequence[Record]) -> tuple[list[tuple[str, str]], int]:
    """A user's own before the reference, and one of each model and run before a second; and how many there are."""
    models = {(each.run, each.device): each.card.model for each in records if each.run != PUBLISHED_RUN}
    models |= {
        (each.run, each.device): each.card.model
        for each in records
        if each.run != PUBLISHED_RUN and each.case.backend != "host"
    }
    seen, turns = Counter[tuple[str, str]](), {}
    for place, model in sorted(models.items()):
        turns[place] = seen[place[0], model]
        seen[place[0], model] += 1
    shown = sorted(models, key=lambda place: (is_shipped(place[0]), turns[place], place))[:MOST_DEVICES]
    return sorted(shown, key=lambda place: (is_shipped(place[0]), place)), len(models)


def _series_of(records: Sequence[Record], devices: list[tuple[str, str]]) -> list[Series]:
    printed = {(each.run, each.device, each.card.model): each.is_printed for each in records}
    alike = Counter((run, model) for run, _, model in printed)
    ranks = {place: rank for rank, place in enumerate(devices)}
    series: list[Series] = []
    for run, device, model in sorted(printed, key=lambda key: (ranks.get(key[:2], len(ranks)), key)):
        is_printed = printed[run, device, model]
        words = [run, *["imported"] * (is_printed and run != PUBLISHED_RUN)]
        if alike[run, model] > 1:
            is_an_id = re.fullmatch(r".+-([0-9a-f]{8})", device)
            words.append(is_an_id[1] if is_an_id else device)
        name = one_line(f"{model.removeprefix('NVIDIA ').removeprefix('GeForce ')} ({', '.join(words)})")
        is_taken = any(each.name == name for each in series)
        series.append(
            Series(run, device, model, one_line(f"{model} ({run}/{device})") if is_taken else name, is_printed)
        )
    return series


def _matrix_titles(frame: pd.DataFrame, published: Collection[tuple[object, ...]]) -> list[str]:
    """One for each distinct matrix. A printed one has no hash, so its name and sizes say which it is."""
    rows = [
        (plain_matrix_name(name), tuple(sizes), "" if is_printed else str(sha256), name)
        for name, sha256, is_printed, *sizes in frame[["matrix", "sha256", "printed", *_SIZES]].itertuples(index=False)
    ]
    versions = defaultdict(set)
    for plain, sizes, sha256, _ in rows:
        versions[plain].add((sizes, sha256))
    published_names = {each[0] for each in published}

    @functools.cache
    def title(plain: str, sizes: tuple[int, ...], sha256: str, name: str) -> str:
        hashes = {each[1] for each in versions[plain] if each[0] == sizes} - {""}
        is_published = (plain, *sizes) in published
        if plain in published_names and not is_published:
            return f"{name} ({sha256[:8] or f'{sizes[2]:,} entries'}; not the published matrix)"
        if len(hashes) < 2 and (is_published or len({each[0] for each in versions[plain]}) == 1):
            return plain
        return f"{plain} ({sha256[:8] or f'{sizes[2]:,} entries'})"

    return [one_line(title(*row)) for row in rows]


class View:
    def __init__(self, records: Sequence[Record], selection: Selection) -> None:
        self.selection = selection
        self.published = [each for each in records if each.run == PUBLISHED_RUN]
        self.chosen = selection.chosen(records)  # with the devices that the figures have no room for
        self.devices, count = _shown_devices(self.chosen)
        self.records = [
            each for each in self.chosen if each.run == PUBLISHED_RUN or (each.run, each.device) in self.devices
        ]
        self.series = _series_of(self.records, self.devices)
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
        # Where a card ran one kernel through two back ends, each gets a name of its own.
        twice = frame.groupby(["series", "kernel"])["backend"].transform("nunique") > 1
        frame["name"] = [
            one_line(kernel) + f" ({_BACKENDS[backend]})" * both
            for kernel, backend, both in zip(frame["kernel"], frame["backend"], twice, strict=True)
        ]
        if suite == "xgemm":
            named = frame["precision"].map({"half": "fp16", "single": "fp32", "double": "fp64"})
            narrows = frame["arithmetic"].notna() & (frame["arithmetic"] != "") & (frame["arithmetic"] != named)
            found = (
                frame["arithmetic"]
                .where(narrows)
                .groupby([frame[each] for each in ("series", "name", "precision")])
                .transform("last")
            )
            frame["name"] = [
                name if pd.isna(other) else f"{name} (ran {other})"
                for name, other in zip(frame["name"], found, strict=True)
            ]
        if suite == "spmv":
            sizes = frame.groupby(["matrix", frame["sha256"].fillna("")])[_SIZES].transform("max")
            frame = frame.fillna({name: sizes[name] for name in _SIZES})  # a crash leaves a record without them
            frame = frame[frame["entries"].notna()]
            published = {
                (each.case.problem["matrix"], *map(each.facts.get, _SIZES))
                for each in self.published
                if each.case.suite == "spmv"
            }
            frame = frame.assign(title=_matrix_titles(frame, published))
        return frame

    def by_series(self, frame: pd.DataFrame) -> Iterator[tuple[Series, pd.DataFrame]]:
        parts = dict(list(frame.groupby("series")))
        return ((each, parts[each.name]) for each in self.series if each.name in parts)
