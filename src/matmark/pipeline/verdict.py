"""Judges the cases that this run asked for, and writes the summary."""

import sys
from pathlib import Path

from matmark.pipeline.order import RESULTS, Ledger
from matmark.pipeline.plan import Plan
from matmark.records.record import BAD_STATUSES, Record
from matmark.records.store import Store
from matmark.report.summary import DeviceResult, summarise
from matmark.tuning import winner


def judge(plan: Plan, results: Path) -> tuple[str, int]:
    """The summary, and how many cases are wrong, failed or still missing."""
    ledger = Ledger(Store(results))
    devices: dict[str, DeviceResult] = {}
    problems: dict[str, None] = {}
    for order in plan.orders:
        result = devices.setdefault(order.label, DeviceResult(order.run, order.label, order.device.card.model))
        problems |= dict.fromkeys(ledger.snapshot(order, order.suite).problems)
        for case in (case for group in ledger.groups(order) for case in group.cases):
            record: Record | None = ledger.record(order, case)
            if record is None or not (record.status in BAD_STATUSES or order.is_current(record, case)):
                result.missing.append(case)
            elif order.suite != winner.SUITE or record.status != "unsupported":
                result.records.append(record)
    notes = [*plan.notes, *(f"Passed over: {problem}" for problem in problems)]
    faults = sum(len(each.missing) + sum(r.status in BAD_STATUSES for r in each.records) for each in devices.values())
    return summarise(list(devices.values()), plan.started, notes, results), faults


def conclude(plan_json: str, summary_file: str) -> None:
    summary, faults = judge(Plan.model_validate_json(plan_json), RESULTS)
    Path(summary_file).write_text(summary, encoding="utf-8", errors="replace")
    if faults:
        sys.exit(f"{faults} of the cases asked for are wrong, failed or missing; {summary_file} says why.")
