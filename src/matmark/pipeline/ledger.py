"""Says what an order asks for, and which of that the store still lacks."""

from matmark.measure.group import Group
from matmark.pipeline.order import Order
from matmark.records.case import Case
from matmark.records.record import BAD_STATUSES, Record
from matmark.records.store import Snapshot, Store
from matmark.suites.catalog import wanted_groups
from matmark.tuning import winner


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

    def _pending_cases(self, order: Order, group: Group) -> list[Case]:
        stale = [case for case in group.cases if order.forced or not order.is_current(self.record(order, case), case)]
        # After a search or an edit, xgemm's peer is timed beside it again; a mere retry goes alone.
        outdated = (record for case in stale if case.kernel == "xgemm" and (record := self.record(order, case)))
        return group.cases if any(record.status not in BAD_STATUSES for record in outdated) else stale

    def pending(self, order: Order) -> list[Group]:
        groups = (group.only(self._pending_cases(order, group)) for group in self.groups(order))
        return [group for group in groups if group.cases]

    def due(self, orders: list[Order]) -> list[Order]:
        """Those of one device's orders that need a job."""
        searches = {order.name for order in orders if order.suite == winner.SUITE and self.pending(order)}
        # A search may change the parameters, so its benchmark must look again afterwards.
        return [order for order in orders if self.pending(order) or (order.suite == "xgemm" and order.name in searches)]
