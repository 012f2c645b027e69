"""Stops a run whose figure settings name a run, device, matrix or kernel that neither exists nor is about to."""

from collections.abc import Iterable, Sequence

from matmark.errors import SettingsError, unknown
from matmark.pipeline.plan import Plan
from matmark.records.store import Store
from matmark.report.selection import Selection, matches, matrix_names_of, names_of
from matmark.suites.catalog import SUITES


def _require(setting: str, what: str, patterns: Sequence[str], names: Iterable[str]) -> None:
    choices = sorted(set(names))
    for pattern in patterns:
        if not matches([pattern], *choices):
            raise SettingsError(f"{setting}: {unknown(what, pattern, choices) if choices else f'there is no {what}'}")


def check_selection(selection: Selection, store: Store, plan: Plan | None) -> None:
    runs = [folder.name for folder in store.run_folders() if folder.is_dir()] + ([plan.run] if plan else [])
    _require("figure_runs", "run", selection.figure_runs, runs)
    if not (selection.figure_devices or selection.figure_matrices or selection.baseline):
        return
    records, orders = store.read().records, plan.orders if plan else []
    places = {(each.run, each.device, each.card.model) for each in records}
    places |= {(each.run, each.label, each.device.card.model) for each in orders}
    if not (plan and plan.sites):  # a cluster's cards are not known beforehand
        chosen = (place for place in places if matches(selection.figure_runs or ["*"], place[0]))
        _require(
            "figure_devices",
            "device",
            selection.figure_devices,
            (name for place in chosen for name in names_of(*place)),
        )
    if not plan:  # a matrix that is about to be measured has no record yet
        names = (name for each in records if each.case.suite == "spmv" for name in matrix_names_of(each))
        _require("figure_matrices", "matrix", selection.figure_matrices, names)
    kernels = {each.case.kernel for each in records if each.case.suite in ("spmv", "xgemm")}
    kernels |= {each.name for task in (*orders, *(plan.site_tasks if plan else ())) for each in task.request.plugins}
    _require("baseline", "kernel", selection.baseline, [*kernels, *SUITES["spmv"].KERNELS, *SUITES["xgemm"].KERNELS])
