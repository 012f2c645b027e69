"""An order: all that one job needs. It travels as a file, so that nothing a user wrote passes through a shell."""

from pathlib import Path

from matmark.devices.info import DeviceInfo
from matmark.measure.group import Budget, Group
from matmark.records.case import Case, Frozen
from matmark.records.record import BAD_STATUSES, Record
from matmark.records.store import Snapshot, Store
from matmark.suites.catalog import wanted_groups
from matmark.suites.request import Request
from matmark.tuning import winner

RESULTS = Path("results")


class Order(Frozen):
    run: str
    label: str  # the folder, and the tables' `device`
    device: DeviceInfo
    suite: str
    name: str
    request: Request
    budget: Budget
    tune_seconds: float
    forced: bool = False

    def is_current(self, record: Record | None, case: Case) -> bool:
        """Whether `record` still answers `case`."""
        if record is None or record.status in BAD_STATUSES:
            return False
        stack = self.device.stacks[case.backend]
        return (
            (record.case.source_hash, record.driver, record.libraries)
            == (case.source_hash, stack.driver, stack.libraries)
            and (case.suite == winner.SUITE or record.case.parameters == case.parameters)
            and self.budget.case_seconds <= float(record.facts.get("case_seconds", self.budget.case_seconds))
            and (case.suite != winner.SUITE or self.tune_seconds <= float(record.facts.get("tune_seconds", 0)))
        )


class Ledger:
    """Compares orders with the store, reading each folder once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._snapshots: dict[tuple[str, str, str], Snapshot] = {}

    def snapshot(self, order: Order, suite: str) -> Snapshot:
        place = order.run, order.label, suite
        if place not in self._snapshots:
            self._snapshots[place] = self._store.read_suite(*place)
        return self._snapshots[place]

    def record(self, order: Order, case: Case) -> Record | None:
        return self.snapshot(order, case.suite).newest.get((order.run, order.label, case.key))

    def groups(self, order: Order) -> list[Group]:
        """All that the order asks for. A search asks for its winner."""
        if order.suite == winner.SUITE:
            return [Group(bench="", cases=[winner.winner_case(each) for each in order.request.precisions])]
        tuned = {}
        for precision in order.request.precisions if order.suite == "xgemm" else ():
            record = self.record(order, winner.winner_case(precision))
            if record and record.status == "ok":
                tuned[precision] = record.case.parameters
        return wanted_groups(order.suite, order.request.model_copy(update={"tuned": tuned}), order.device)

    def pending(self, order: Order) -> list[Group]:
        groups = (
            group.only(
                [case for case in group.cases if order.forced or not order.is_current(self.record(order, case), case)]
            )
            for group in self.groups(order)
        )
        return [group for group in groups if group.cases]
