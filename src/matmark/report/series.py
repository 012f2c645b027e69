"""Which devices the figures have room for, and one name for each of their processors."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from matmark.records.record import PUBLISHED_RUN, Record
from matmark.report.words import one_line, short_model

MOST_DEVICES = 12


@dataclass(frozen=True)
class Series:
    """One processor of one device of one run."""

    run: str
    device: str
    model: str
    name: str
    is_printed: bool

    def own(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Those of its device, whichever processor ran them."""
        return rows[(rows["run"] == self.run) & (rows["device"] == self.device)]


def is_shipped(run: str) -> bool:
    return run.startswith("reference")


def shown_devices(records: Sequence[Record]) -> tuple[list[tuple[str, str]], int]:
    """A user's own before the reference, and one of each model and run before a second; and how many there are."""
    measured = sorted(records, key=lambda each: each.case.backend != "host")  # a card's model wins over its host's
    models = {(each.run, each.device): each.card.model for each in measured if each.run != PUBLISHED_RUN}
    seen, turns = Counter[tuple[str, str]](), {}
    for place, model in sorted(models.items()):
        turns[place] = seen[place[0], model]
        seen[place[0], model] += 1
    shown = sorted(models, key=lambda place: (is_shipped(place[0]), turns[place], place))[:MOST_DEVICES]
    return sorted(shown, key=lambda place: (is_shipped(place[0]), place)), len(models)


def series_of(records: Sequence[Record], devices: list[tuple[str, str]]) -> list[Series]:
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
        name = one_line(f"{short_model(model)} ({', '.join(words)})")
        if any(each.name == name for each in series):
            name = one_line(f"{model} ({run}/{device})")
        series.append(Series(run, device, model, name, is_printed))
    return series
