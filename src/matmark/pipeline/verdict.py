"""Judges the cases that this run asked for, and writes the summary."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path

from matmark.cluster.allocation import Allocation
from matmark.cluster.site import Site
from matmark.jobs.ledger import Ledger
from matmark.jobs.order import Order
from matmark.jobs.stopping import stopping_on_error
from matmark.locations import RESULTS
from matmark.measure.messages import as_reason
from matmark.pipeline.plan import Plan, within
from matmark.records.absence import Absence, write_absences
from matmark.records.case import Case
from matmark.records.record import BAD_STATUSES, Record
from matmark.records.store import Store
from matmark.report.comparison.odd_cards import FEWEST_CARDS, odd_cards
from matmark.report.summary import DeviceResult, summarise
from matmark.tuning.subject import TUNING

_NO_RECEIPT = "its job was refused, cancelled, timed out or waited past queue_minutes; see Snakemake's messages above"


def allocation_stem(work: Path, allocation: Allocation) -> Path:
    return work / allocation.site.name / "target" / str(allocation.number)


def order_stem(work: Path, order: Order) -> Path:
    return work / order.label / order.suite / order.name


def _answers(order: Order, record: Record, case: Case, started: datetime) -> bool:
    # Another card of the same model may have stored other parameters since this run measured this one.
    is_new = bool(case.parameters_from and record.date and record.date >= started)
    return is_new or record.status in (*BAD_STATUSES, "skipped") or order.is_current(record, case)


def _results(
    orders: Iterable[Order], ledger: Ledger, started: datetime, is_cut: Callable[[Order], bool]
) -> dict[str, DeviceResult]:
    """`is_cut` says whether an order's job failed to finish."""
    devices: dict[str, DeviceResult] = {}
    for order in orders:
        result = devices.setdefault(order.label, DeviceResult(order.run, order.label, order.device.card))
        result.unreadable.update(ledger.snapshot(order, order.suite).problems)
        for case in (case for group in ledger.groups(order) for case in group.cases):
            record = ledger.record(order, case)
            is_old = order.forced and is_cut(order) and not (record and record.date and record.date >= started)
            if record is None or is_old or not _answers(order, record, case, started):
                result.missing.append(case)
            elif order.suite != TUNING or record.status not in ("unsupported", "skipped"):
                result.records.append(record)
    return devices


def _problems_at(plan: Plan, site: Site, work: Path) -> list[str]:
    problems = []
    for allocation in (each for each in plan.allocations if each.site == site):
        receipt = allocation_stem(work, allocation).with_suffix(".done")
        problems += receipt.read_text(encoding="utf-8").splitlines() if receipt.exists() else [_NO_RECEIPT]
    return list(dict.fromkeys(problems))


def _silent_cards(plan: Plan, site: Site, work: Path, answering: list[str]) -> list[Absence]:
    if len(answering) >= site.cards:
        return []
    reason = as_reason("; ".join(_problems_at(plan, site, work)))
    device = "" if site.host else site.label
    return [Absence(date=plan.started, reason=reason, device=device, host=site.host, present=answering)]


def _odd_cards(run: str, results: Path) -> list[str]:
    """Among all the run's cards, also those that other calls or machines measured."""
    if len(list((results / "runs" / run).glob("*/"))) < FEWEST_CARDS:
        return []
    return [sentence for _, sentence in odd_cards(Store(results).read_suite(run, ".", "").records)]


def judge(plan: Plan, results: Path, work: Path) -> tuple[str, bool]:
    """The summary, and whether all is well. `work` holds this call's receipts."""
    ledger = Ledger(Store(results))
    devices = _results(
        plan.orders, ledger, plan.started, lambda order: not order_stem(work, order).with_suffix(".done").exists()
    )
    expected, measured, absences = Counter[str](), Counter[str](), []
    for planned in plan.sites:
        site, tasks = planned.site, within(plan.site_tasks, planned.environment)
        orders = (task.on(each, site.label_for(each)) for each in site.known_devices(results) for task in tasks)
        had_problems = bool(_problems_at(plan, site, work))
        found = _results(orders, ledger, plan.started, lambda _, is_cut=had_problems: is_cut)  # type: ignore[misc]
        for result in found.values():
            result.in_fleet = bool(site.host)
        devices |= found
        absences += _silent_cards(plan, site, work, list(found))
        fleet = f"Cards of '{site.label}'" if site.host else "Targets"
        expected[fleet] += site.cards
        measured[fleet] += sum(result.is_measured for result in found.values())
    absences += [
        Absence(date=plan.started, reason="the job did not finish", device=label, cases=result.missing)
        for label, result in devices.items()
        if result.missing
    ]
    write_absences(results / "runs" / plan.run, work.name, absences)
    problems = [f"{each.site.name}: {line}" for each in plan.sites for line in _problems_at(plan, each.site, work)]
    notes = [*problems, *(f"{name}: {measured[name]} of {count} measured." for name, count in expected.items())]
    notes += _odd_cards(plan.run, results)
    well = not problems and measured == expected and all(result.is_complete for result in devices.values())
    if not well:
        notes.append("The same command again retries only what is wrong, failed or missing.")
    return summarise(list(devices.values()), plan.started, [*plan.notes, *notes], results), well


def conclude(plan_json: str, work: str, summary_file: str, aloud: bool) -> None:
    with stopping_on_error():
        summary, well = judge(Plan.model_validate_json(plan_json), RESULTS, Path(work))
        Path(summary_file).write_text(summary, encoding="utf-8", errors="replace")
    if aloud:
        print(summary, flush=True)
    if not well:
        sys.exit(f"Some of the cases asked for are wrong, failed or missing; {summary_file} says why.")
