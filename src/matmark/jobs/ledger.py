"""Says what an order asks for, and which of that the store still lacks."""

import functools

from matmark.jobs.order import Order
from matmark.measure.group import Group
from matmark.records.case import Case
from matmark.records.record import BAD_STATUSES, Record
from matmark.records.store import Snapshot, Store
from matmark.suites.catalog import wanted_groups
from matmark.suites.request import TunedSet
from matmark.tuning.database import Database
from matmark.tuning.lookup import Lookup
from matmark.tuning.size_classes import size_class
from matmark.tuning.subject import TUNING, Subject


class Ledger:
    """Compares orders with the store, reading each folder once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._open = functools.cache(Database.open)
        self._snapshots: dict[tuple[str, str, str], Snapshot] = {}

    def snapshot(self, order: Order, suite: str) -> Snapshot:
        place = order.run, order.label, suite
        if place not in self._snapshots:
            self._snapshots[place] = self._store.read_suite(*place)
        return self._snapshots[place]

    def record(self, order: Order, case: Case) -> Record | None:
        return self.snapshot(order, case.suite).newest.get((order.run, order.label, case.key))

    def _lookup(self, order: Order, subject: Subject) -> Lookup:
        return Lookup(self._open(order.request.database), order.device, subject.kernel, subject.precision)

    def _to_search(self, order: Order, subject: Subject) -> list[int]:
        lookup, spares_shipped = self._lookup(order, subject), order.trusts_shipped and not order.forced
        return [size for size in order.size_classes if not (spares_shipped and lookup.is_settled_as_shipped(size))]

    def groups(self, order: Order) -> list[Group]:
        """All that the order asks for. A search asks for a winner in each size class."""
        if order.suite == TUNING:
            return [
                Group(bench="", cases=list(map(each.winner, self._to_search(order, each)))) for each in order.subjects
            ]
        tuned: dict[object, TunedSet] = {}
        for subject in order.subjects if order.suite == "xgemm" else ():
            lookup = self._lookup(order, subject)
            answers = {size: lookup.answer(size) for size in order.size_classes}
            tuned |= {
                (subject.kernel, subject.precision, m, n): answers[size_class(m, n)] for m, n, _ in order.request.sizes
            }
        return wanted_groups(order.suite, order.request.model_copy(update={"tuned": tuned}), order.device)

    def _database_has_changed(self, order: Order, record: Record) -> bool:
        """Since a search, its entry may have been lost, or a set imported."""
        subject = next(
            each
            for each in order.subjects
            if each.winner(0).kernel == record.case.kernel and each.precision == record.case.precision
        )
        lookup, size = self._lookup(order, subject), int(record.case.problem["size_class"])
        imported = lookup.entry(size, "unverified")
        is_lost = record.status == "ok" and not lookup.entry(size)
        return is_lost or bool(imported and record.date and imported.date > record.date)

    def _is_stale(self, order: Order, case: Case) -> bool:
        record = self.record(order, case)
        if order.forced or record is None or not order.is_current(record, case):
            return True
        if self.snapshot(order, case.suite).has_later_version(order.run, order.label, case):
            return True  # an edit was undone, and the figures show the version measured last
        return order.suite == TUNING and self._database_has_changed(order, record)

    def _pending_cases(self, order: Order, group: Group) -> list[Case]:
        stale = [case for case in group.cases if self._is_stale(order, case)]
        # After a search or an edit, xgemm and its peers are timed together again; a mere retry goes alone.
        earlier = (self.record(order, case) for case in stale if case.parameters_from)
        return group.cases if any(not record or record.status not in BAD_STATUSES for record in earlier) else stale

    def pending(self, order: Order) -> list[Group]:
        groups = (group.only(self._pending_cases(order, group)) for group in self.groups(order))
        return [group for group in groups if group.cases]

    def due(self, orders: list[Order]) -> list[Order]:
        """Those of one device's orders that need a job."""
        searches = {order.name for order in orders if order.suite == TUNING and self.pending(order)}
        # A search may change the parameters, so its benchmark must look again afterwards.
        return [order for order in orders if self.pending(order) or (order.suite == "xgemm" and order.name in searches)]
