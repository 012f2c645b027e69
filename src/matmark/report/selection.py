"""The settings that shape the figures, the paper's tables and the page."""

import fnmatch
from collections.abc import Iterable, Sequence

from matmark.records.case import Frozen
from matmark.records.record import PUBLISHED_RUN, REPEAT_RUN, Record
from matmark.report.identity import plain_matrix_name
from matmark.report.words import short_model

COLUMN_INCHES, PAGE_INCHES = 3.4, 7.0
DEFAULT_BASELINES = {"spmv": ["cusparse_csr*", "scipy_csr"], "xgemm": ["cublas", "cublaslt", "numpy"]}


def matches(patterns: Iterable[str], *names: str) -> bool:
    """In any letter case. A name with brackets in it matches itself."""
    pairs = ((name.lower(), pattern.lower()) for pattern in patterns for name in names)
    return any(name == pattern or fnmatch.fnmatchcase(name, pattern) for name, pattern in pairs)


def names_of(run: str, device: str, model: str) -> tuple[str, ...]:
    """All by which `figure_devices` can choose a device."""
    return device, model, short_model(model), model.partition(",")[0], f"{run}/{device}"


def matrix_names_of(record: Record) -> tuple[str, ...]:
    """All by which `figure_matrices` can choose a matrix."""
    name, sha256 = (str(record.case.problem.get(field, "")) for field in ("matrix", "sha256"))
    return name, plain_matrix_name(name), name.rpartition("/")[2], *filter(None, [sha256[:8]])


class Selection(Frozen):
    figure_runs: list[str] = []
    figure_devices: list[str] = []
    figure_matrices: list[str] = []
    figure_kernels: list[str] = ["*"]
    figure_titles: bool = True
    figure_width: float = COLUMN_INCHES
    figure_height: float = 9
    baseline: list[str] = []

    def _shows(self, run: str, device: str, model: str) -> bool:
        # Unless it is named, the repeat would only cover the reference.
        if not (matches(self.figure_runs, run) if self.figure_runs else run != REPEAT_RUN):
            return False
        return run == PUBLISHED_RUN or matches(self.figure_devices or ["*"], *names_of(run, device, model))

    def _shows_matrix(self, record: Record) -> bool:
        is_free = not self.figure_matrices or record.case.suite != "spmv" or record.run == PUBLISHED_RUN
        return is_free or matches(self.figure_matrices, *matrix_names_of(record))

    def chosen(self, records: Sequence[Record]) -> list[Record]:
        """A device comes whole, with the cases of the CPU beside it."""
        places = {(each.run, each.device, each.card.model) for each in records}
        shown = {place[:2] for place in places if self._shows(*place)}
        return [each for each in records if (each.run, each.device) in shown and self._shows_matrix(each)]
